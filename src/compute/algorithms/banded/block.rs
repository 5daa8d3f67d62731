//! What the banded kernels' launches share: a block's channels and regions, its cost, and the search for the best.

use std::rc::Rc;

use super::planes::{Planes, SharedMemory, VECTOR_BYTES, odd_multiple};
use crate::compute::algorithms::grouped::most_splits;
use crate::compute::algorithms::occupancy::{LaunchCost, resident_blocks};
use crate::compute::device::{Gpu, LINE_BYTES, SCHEDULERS, SECTOR_BYTES, WARP};
use crate::compute::plan::diagram::Tiling;
use crate::compute::plan::{Constants, Kernel, Launch, constants};
use crate::compute::tensor::{DType, Layout, Pair, Shape, balanced_tile};

/// No more pixels of one channel are worth having on chip.
const MOST_PIXELS: usize = 1 << 14;
/// Multiples of 16, so that a region and its first wavelet level are both whole strips of 8 columns.
const REGION_SIDES: [usize; 6] = [16, 32, 48, 64, 96, 128];
/// The bytes of `RowProducts::entry` for each matrix.
pub const MATRIX_BYTES: usize = 4 * 165;

/// The tensors that a launch reads and writes.
#[derive(Clone, Copy, Debug)]
pub struct Activations {
    /// The shape of the results, or of their gradient, before any stride.
    pub shape: Shape,
    pub dtype: DType,
    pub layout: Layout,
}

impl Activations {
    /// The regions that are worth trying: the whole plane if its sides are not too long, and parts of it.
    pub fn regions(&self) -> Vec<Pair> {
        let sides = |whole: usize| {
            let mut sides = Vec::from_iter(REGION_SIDES.into_iter().map(|side| side.min(whole)));
            sides.dedup();
            sides
        };
        sides(self.shape.h)
            .into_iter()
            .flat_map(|y| sides(self.shape.w).into_iter().map(move |x| Pair { y, x }))
            .collect()
    }

    /// Empty shared memory for each number of slots that is worth trying. A weight gradient spills registers if
    /// it has to divide by an odd one.
    pub fn slot_choices(
        &self,
        region: Pair,
        is_weight_gradient: bool,
    ) -> impl Iterator<Item = SharedMemory> + use<> {
        let (dtype, most) = (self.dtype, self.all_regions(region).min(MOST_PIXELS / region.area()));
        let is_usable =
            move |&slots: &usize| slots <= most && !(is_weight_gradient && slots > 3 && slots % 2 == 1);
        (1..=16).chain([32]).filter(is_usable).map(move |slots| SharedMemory::new(dtype, slots))
    }

    fn regions_of_a_plane(&self, region: Pair) -> Pair {
        self.shape.plane().zip(region, usize::div_ceil)
    }

    fn all_regions(&self, region: Pair) -> usize {
        self.shape.n * self.regions_of_a_plane(region).area()
    }

    /// `amount` along each side that is cut into regions, and zero along one that is whole.
    pub fn where_cut(&self, region: Pair, amount: Pair) -> Pair {
        self.regions_of_a_plane(region).zip(amount, |regions, amount| if regions > 1 { amount } else { 0 })
    }
}

/// One warp's planes, and its work each time that they are filled.
#[derive(Clone, Debug)]
pub struct Warp {
    pub inputs: Planes,
    pub outputs: Planes,
    pub shared: SharedMemory,
    pub floats_at: usize,
    pub mmas: usize,
    /// The instructions of the arithmetic, MMAs included. Copies to and from global memory are left out.
    pub instructions: usize,
    pub registers: usize,
    /// In a weight gradient, the floats that each split writes. A block then fills its slots several times.
    pub sums: Option<usize>,
    /// The constants that only this kernel has.
    pub constants: Constants,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    pub activations: Activations,
    pub warp: Rc<Warp>,
    channels: usize,
    pub splits: usize,
    blocks_per_sm: usize,
    gpu: Gpu,
    /// A rough model, good only for comparing schedules.
    pub cycles: f64,
}

impl Schedule {
    /// The best of these warps with the best number of them in a block. `None` if none fits on chip.
    pub fn best(activations: Activations, warps: impl Iterator<Item = Warp>, gpu: Gpu) -> Option<Self> {
        let blocks_of = |warp: Rc<Warp>| {
            let counts: &[usize] =
                if activations.layout == Layout::Nchw { &[1, 4] } else { &[1, 2, 4, 8, 16] };
            counts.iter().filter(|&&channels| channels < 2 * activations.shape.c).flat_map(move |&channels| {
                let warp = warp.clone();
                Self { activations, warp, channels, splits: 1, blocks_per_sm: 0, gpu, cycles: 0.0 }
                    .with_grid()
            })
        };
        warps.map(Rc::new).flat_map(blocks_of).min_by(|a, b| a.cycles.total_cmp(&b.cycles))
    }

    /// With each number of splits that is worth trying.
    fn with_grid(mut self) -> Vec<Self> {
        let Activations { shape, dtype, .. } = self.activations;
        self.blocks_per_sm =
            resident_blocks(self.gpu, self.channels * WARP, self.warp.registers, self.shared_bytes());
        let fillings = self.fillings();
        // The kernels count regions and blocks in 31 bits.
        if self.blocks_per_sm == 0 || fillings * self.warp.shared.slots.max(self.channel_blocks()) >= 1 << 31
        {
            return Vec::new();
        }
        // The fewest splits that give no block more fillings than `wanted` splits would.
        let even = |wanted: usize| balanced_tile(fillings, wanted.max(1));
        let mut counts = match self.warp.sums {
            Some(sums) => {
                vec![even(self.resident_splits().min(most_splits(sums, shape.elements() * dtype.bytes())))]
            }
            None => vec![fillings, even(self.resident_splits())],
        };
        counts.dedup();
        let with = |splits: usize| {
            let schedule = Self { splits, ..self.clone() };
            Self { cycles: schedule.cost().cycles(self.gpu), ..schedule }
        };
        counts.into_iter().map(with).collect()
    }

    fn cost(&self) -> LaunchCost {
        let (Activations { shape, dtype, layout }, warp) = (self.activations, &self.warp);
        let ([input, output], bytes) = ([warp.inputs.levels[0], warp.outputs.levels[0]], dtype.bytes());
        let values = |size: Pair| (size.area() * warp.shared.slots) as f64;
        let (read, own) = (values(input.stored.zip(input.size, usize::min)), values(output.region));
        // A warp's instructions for each value that it copies, and the bytes of one request to L2.
        let (copying, request) = match layout {
            Layout::Nchw => (20.0 / dtype.vector_width(shape.w) as f64, LINE_BYTES),
            Layout::Nhwc if self.is_transposed() => (10.0, self.channels * bytes),
            Layout::Nhwc => (32.0, self.channels * bytes),
        };
        let copied = (values(input.stored) + values(output.stored)) / WARP as f64;
        let instructions = 48.0 + warp.instructions as f64 + copied * copying;
        // A weight gradient also moves its operands between registers.
        let moves = if warp.sums.is_some() { 0.6 * warp.instructions as f64 } else { 0.0 };
        let computing = 0.43 * (instructions + moves) / SCHEDULERS as f64 + 1.6 * warp.mmas as f64;
        // L2 is slow to write part of a sector.
        let in_parts = if warp.sums.is_none() && request < SECTOR_BYTES { own } else { 0.0 };
        let requesting = (1.5 * (read + own) + 1.8 * in_parts) * bytes as f64 / request as f64;

        let (fillings, blocks) =
            (self.fillings().div_ceil(self.splits) as f64, self.channel_blocks() * self.splits);
        let team = if layout == Layout::Nhwc { self.channels } else { 1 };
        // Margins come partly from L2.
        let moved = 2.0 * own + 0.68 * (read - own).max(0.0);
        // An SM is as slow as the scheduler that has the most of its warps. With fewer warps than schedulers, their
        // latency is what counts.
        let resident = blocks.div_ceil(self.gpu.multiprocessors).min(self.blocks_per_sm);
        let warps = (resident * self.channels).max(SCHEDULERS);
        let computing = computing * warps.next_multiple_of(SCHEDULERS) as f64 / warps as f64;
        // Only other blocks on the SM can hide a block's reading of its filters, and its last stores.
        let exposed = 3300.0 / self.blocks_per_sm.pow(2) as f64;
        LaunchCost {
            blocks,
            resident_blocks: self.blocks_per_sm,
            block_warps: self.channels,
            busy_cycles: self.channels as f64 * (19.0 + fillings * computing.hypot(requesting)) + exposed,
            latency_cycles: fillings * (950.0 + 1.5 * instructions + 0.37 * team as f64 * requesting),
            start_cycles: 150.0,
            dram_bytes: fillings * (blocks * self.channels * bytes) as f64 * moved,
            partial_sums: warp.sums.unwrap_or(0) * self.splits,
        }
    }

    pub fn region(&self) -> Pair {
        self.warp.outputs.levels[0].region
    }

    /// How often the slots must be filled to cover one channel. The splits share these out.
    fn fillings(&self) -> usize {
        self.activations.all_regions(self.region()).div_ceil(self.warp.shared.slots)
    }

    fn channel_blocks(&self) -> usize {
        self.activations.shape.c.div_ceil(self.channels)
    }

    /// How many blocks with the same channels the card holds at once.
    fn resident_splits(&self) -> usize {
        self.blocks_per_sm * self.gpu.multiprocessors / self.channel_blocks()
    }

    /// Whether it copies squares of eight channels by eight pixels.
    fn is_transposed(&self) -> bool {
        let Activations { shape, dtype, layout } = self.activations;
        layout == Layout::Nhwc && dtype.bytes() == 2 && (shape.c | self.channels).is_multiple_of(8)
    }

    fn channel_bytes(&self) -> usize {
        match self.is_transposed() {
            // A warp's squares take this much of each channel, and those of two channels then fill the banks.
            true => odd_multiple(self.warp.shared.bytes, 512 / self.channels),
            false => odd_multiple(self.warp.shared.bytes, VECTOR_BYTES),
        }
    }

    fn shared_bytes(&self) -> usize {
        self.channels * self.channel_bytes() + (self.channels - 1) / 8 * 64
    }

    /// The FLOPs of its MMAs, the zeros beside the band included.
    pub fn flops(&self) -> u64 {
        let of_mma = 2 * 16 * 8 * 32 / self.activations.dtype.bytes();
        (self.fillings() * self.activations.shape.c) as u64 * (self.warp.mmas * of_mma) as u64
    }

    /// The regions, of which the result has every `stride`-th pixel.
    pub fn tiling(&self, stride: Pair) -> Tiling {
        Tiling::boxes("warp", self.activations.shape.plane(), self.region(), stride)
    }

    /// `name` is that of the kernel's file in `cuda/banded/`.
    pub fn launch(&self, name: &str) -> Launch {
        let (Activations { shape, dtype, layout }, warp) = (self.activations, &self.warp);
        let regions = self.activations.regions_of_a_plane(self.region());
        let mut constants = constants!(
            Value = dtype,
            IS_NHWC = layout == Layout::Nhwc,
            IMAGES = shape.n,
            CHANNELS = shape.c,
            BLOCK_CHANNELS = self.channels,
            SLOTS = warp.shared.slots,
            REGIONS_Y = regions.y,
            REGIONS_X = regions.x,
            CHANNEL_BYTES = self.channel_bytes(),
            FLOATS_AT = warp.floats_at,
            IS_TRANSPOSED = self.is_transposed(),
            SPLITS = self.splits,
            RESIDENT_SPLITS = self.resident_splits().min(self.splits),
            HAS_CP_ASYNC = self.gpu.sm >= 80,
            BLOCKS_PER_SM = self.blocks_per_sm,
            Inputs = warp.inputs.constants(),
            Outputs = warp.outputs.constants(),
        );
        constants.extend(warp.constants.clone());
        let kernel = Kernel::new(format!("banded/{name}.cu"), format!("banded_{name}"), constants);
        Launch::new(kernel, self.channel_blocks() * self.splits, self.channels * WARP, self.shared_bytes())
    }
}

/// The iterations of `RowProducts::accumulate` over a gradient's regions. Each has four MMAs for each matrix.
pub fn row_product_turns(region: Pair, slots: usize, dtype: DType) -> usize {
    (region.y.div_ceil(8) * slots * region.x.div_ceil(dtype.vector_width(0))).div_ceil(8)
}
