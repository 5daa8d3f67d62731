//! One way to run a GEMM: its partition into tiles, its pipeline stages and its split-K, and the resources
//! that those take.

use super::{Mainloop, Partition};
use crate::compute::device::{Gpu, REGISTERS_PER_SM, WARP};

/// Swizzled tiles begin on such a boundary.
const STAGE_ALIGNMENT: usize = 1024;
/// A pipeline stage has a full and an empty mbarrier, of 8 bytes each.
const BARRIER_BYTES: usize = 16;
const MOST_TMA_STAGES: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct KernelConfig {
    pub partition: Partition,
    pub value_bytes: usize,
    pub a_stages: usize,
    pub b_stages: usize,
    /// The first so many tiles take all of K at once. The others use split-K.
    pub whole_tiles: usize,
    pub k_blocks_per_split: usize,
    pub accesses: Accesses,
}

/// How the kernel reaches its operands in global memory.
#[derive(Clone, Copy, Debug)]
pub struct Accesses {
    /// How many values one instruction moves.
    pub a_alignment: usize,
    pub b_alignment: usize,
    pub c_alignment: usize,
    pub is_b_n_major: bool,
    /// Whether the epilogue transposes its results, to store vectors down the columns of C.
    pub is_c_transposed: bool,
    /// How many sectors the epilogue writes only a part of, for each that it fills.
    pub partial_sectors: f64,
    /// The size of B's packed copy, if it has one.
    pub packed_bytes: Option<u64>,
    /// DRAM traffic, with each value counted once.
    pub read_bytes: u64,
    pub written_bytes: u64,
}

impl KernelConfig {
    /// A configuration for each number of B's stages that is worth trying, or only for `stages`. With the TMA
    /// that is the most that fit.
    pub fn all(
        partition: Partition,
        value_bytes: usize,
        accesses: Accesses,
        stages: Option<usize>,
        gpu: Gpu,
    ) -> impl Iterator<Item = Self> {
        let (mainloop, k_blocks) = (partition.shape.mainloop, partition.k_blocks);
        let with_stages = move |stages: usize| {
            let patches = k_blocks * partition.patches_per_k_block;
            let in_flight = 1 + (stages - 1).div_ceil(partition.least_patch_uses);
            let a_stages = if mainloop.is_warp_specialized() { in_flight } else { in_flight.min(patches) };
            let (whole_tiles, k_blocks_per_split) = (partition.tiles(), k_blocks);
            Self {
                partition,
                value_bytes,
                a_stages,
                b_stages: stages,
                whole_tiles,
                k_blocks_per_split,
                accesses,
            }
        };
        let choices = match (stages, mainloop) {
            (Some(stages), _) => stages..=stages,
            (None, Mainloop::Tma | Mainloop::Mixed) => 3..=MOST_TMA_STAGES,
            (None, _) if gpu.sm < 80 => 2..=2,
            (None, _) => 2..=3,
        };
        let fitting = choices
            .rev()
            .map(with_stages)
            .filter(move |config| config.shared_bytes() <= gpu.shared_bytes_per_block);
        fitting.take(if mainloop.is_warp_specialized() { 1 } else { 2 })
    }

    /// With K cut into at most this many parts, in all but the first `whole_tiles` tiles.
    pub fn split(self, whole_tiles: usize, splits: usize) -> Self {
        let split =
            Self { whole_tiles, k_blocks_per_split: self.partition.k_blocks.div_ceil(splits), ..self };
        if split.splits() > 1 { split } else { self }
    }

    pub fn split_tiles(&self) -> usize {
        self.partition.tiles() - self.whole_tiles
    }

    pub fn splits(&self) -> usize {
        self.partition.k_blocks.div_ceil(self.k_blocks_per_split)
    }

    pub fn work_tiles(&self) -> usize {
        self.whole_tiles + self.split_tiles().saturating_mul(self.splits())
    }

    /// The workspace for split-K's partial results, which are f32.
    pub fn partial_bytes(&self) -> u64 {
        let tile = 4 * self.partition.shape.block_m * self.partition.shape.block_n;
        (self.work_tiles() - self.whole_tiles) as u64 * tile as u64
    }

    /// Whether each patch is one tile with rows as long as B's, which wgmma can read from shared memory itself.
    /// TF32 still goes through registers, where it is rounded.
    pub fn may_read_a_in_place(&self) -> bool {
        let Partition { shape, patch, patch_pitch, is_m_major, is_sliding, .. } = self.partition;
        (shape.mainloop, shape.warp_m, self.value_bytes) == (Mainloop::Tma, 16, 2)
            && !(is_m_major || is_sliding)
            && self.partition.patches_per_k_block == self.partition.iterations_per_k_block
            && (patch[0] <= shape.block_m && patch_pitch == shape.block_k * self.value_bytes)
    }

    pub fn threads(&self) -> usize {
        let producer_warps = if self.partition.shape.mainloop.is_warp_specialized() { 4 } else { 0 };
        (self.partition.shape.warps() + producer_warps) * WARP
    }

    /// The shared memory of one pipeline stage of A, and of one of B.
    pub fn stage_bytes(&self) -> [usize; 2] {
        let (shape, panels) = (self.partition.shape, self.partition.panels());
        let alignment = if shape.mainloop == Mainloop::Fma { 16 } else { STAGE_ALIGNMENT };
        [panels.count * panels.bytes, shape.b_bytes(self.value_bytes)]
            .map(|bytes| bytes.next_multiple_of(alignment))
    }

    pub fn shared_bytes(&self) -> usize {
        let ([a, b], is_persistent) =
            (self.stage_bytes(), self.partition.shape.mainloop.is_warp_specialized());
        let (stages, shape) = (self.a_stages * a + self.b_stages * b, self.partition.shape);
        let staging = |group| {
            if self.accesses.is_c_transposed { shape.warps() / group * shape.staging_bytes(group) } else { 0 }
        };
        // A persistent block loads during its epilogue, so that cannot take over the stages.
        match is_persistent {
            true => stages + BARRIER_BYTES * (self.a_stages + self.b_stages) + staging(4),
            false => stages.max(staging(1)),
        }
    }

    /// The occupancy, if each thread gets about the registers that it needs.
    pub fn blocks_per_sm(&self, gpu: Gpu) -> usize {
        let shape = &self.partition.shape;
        let [rows, columns] = shape.lane_tile();
        let operands = match shape.mainloop {
            Mainloop::Tma | Mainloop::Mixed => return 1,
            Mainloop::Fma => columns * shape.a_vector.max(2) + 2 * rows + 24,
            Mainloop::Mma | Mainloop::Wgmma => shape.warp_m / 2 + 48,
        };
        let by_registers =
            REGISTERS_PER_SM / (self.threads() * (shape.accumulators() + operands).next_multiple_of(8));
        let by_memory = gpu.blocks_that_fit(self.shared_bytes());
        by_registers.min(by_memory).min(gpu.threads_per_multiprocessor / self.threads()).clamp(1, 6)
    }
}
