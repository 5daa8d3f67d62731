//! A GEMM kernel's mainloop and its block and warp tiles, and the options that pin them.

use serde::{Deserialize, Serialize};

use crate::compute::device::{Gpu, WARP};
use crate::compute::plan::{Constants, OptionSpec, Options, Unit, constants};
use crate::compute::tensor::{DType, gcd};

const TILE_ROWS: OptionSpec = OptionSpec::new(
    "tile-rows",
    "On a GPU, the M of the GEMM's block tile: the rows that one block computes",
    "auto 16 32 64 96 128 192 256 384 512",
);
const TILE_COLUMNS: OptionSpec = OptionSpec::new(
    "tile-columns",
    "On a GPU, the N of the GEMM's block tile: the columns that one block computes",
    "auto 16 32 48 64 96 128 160 192 256",
);
const TILE_DEPTH: OptionSpec = OptionSpec::new(
    "tile-depth",
    "On a GPU, the K of the GEMM's block tile: how much of K one pipeline stage holds",
    "auto 8 16 32 64",
);
const WARPS: OptionSpec =
    OptionSpec::new("warps", "On a GPU, the warps of a block that do the MMAs", "auto 4 8 12");
pub const STAGES: OptionSpec =
    OptionSpec::new("stages", "On a GPU, the pipeline stages in shared memory", "auto 2 3 4");
pub const SPLIT: OptionSpec = OptionSpec::new(
    "split",
    "On a GPU, split-K: over at most how many blocks K is split, at the price of a workspace",
    "auto 1 2 3 4 8",
);
pub const TUNING: [OptionSpec; 6] = [TILE_ROWS, TILE_COLUMNS, TILE_DEPTH, WARPS, STAGES, SPLIT];
pub const KERNEL: OptionSpec = OptionSpec::new(
    "kernel",
    "On a GPU: CUDA cores, mma.sync, or Hopper's wgmma fed by cp.async, the TMA or both",
    "auto fma mma wgmma tma mixed",
);

/// Which instruction multiplies, and how the tiles reach shared memory. The first three are `multistage.cu`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mainloop {
    /// Multiply-adds on CUDA cores.
    Fma,
    /// `mma.sync`.
    Mma,
    /// `wgmma`.
    Wgmma,
    /// `wgmma`, fed by the TMA in `warp_specialized.cu`.
    Tma,
    /// The same with A from `cp.async`, which takes any layout.
    Mixed,
}

impl Mainloop {
    /// Its value of the `kernel` option.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fma => "fma",
            Self::Mma => "mma",
            Self::Wgmma => "wgmma",
            Self::Tma => "tma",
            Self::Mixed => "mixed",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Fma, Self::Mma, Self::Wgmma, Self::Tma, Self::Mixed].into_iter().find(|it| it.name() == name)
    }

    /// The mainloops that a card has for this type, the fastest first.
    pub fn all(dtype: DType, gpu: Gpu) -> &'static [Self] {
        match (Unit::for_gemm(dtype, gpu), gpu.sm) {
            (Unit::Scalar, _) => &[Self::Fma],
            // wgmma truncates B to TF32, so it is used only behind the TMA, which rounds.
            (Unit::TensorTf32, 90) => &[Self::Tma, Self::Mixed, Self::Mma, Self::Fma],
            (_, 90) => &[Self::Tma, Self::Mixed, Self::Wgmma, Self::Mma, Self::Fma],
            _ => &[Self::Mma, Self::Fma],
        }
    }

    pub fn is_wgmma(self) -> bool {
        self == Self::Wgmma || self.is_warp_specialized()
    }

    pub fn is_warp_specialized(self) -> bool {
        matches!(self, Self::Tma | Self::Mixed)
    }

    pub fn unit(self, dtype: DType, gpu: Gpu) -> Unit {
        if self == Self::Fma { Unit::Scalar } else { Unit::for_gemm(dtype, gpu) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TileShape {
    pub mainloop: Mainloop,
    pub block_m: usize,
    pub block_n: usize,
    pub block_k: usize,
    pub warp_m: usize,
    pub warp_n: usize,
    /// On CUDA cores: a warp's lanes along N, and how many values of A one load takes.
    pub lanes_n: usize,
    pub a_vector: usize,
}

impl TileShape {
    pub const OPTIONS: [OptionSpec; 4] = [TILE_ROWS, TILE_COLUMNS, TILE_DEPTH, WARPS];

    /// In the order of [`Self::OPTIONS`].
    pub fn option_values(&self) -> [usize; 4] {
        [self.block_m, self.block_n, self.block_k, self.warps()]
    }

    /// A block of one warp.
    pub const fn of_warp(mainloop: Mainloop, [m, n, k]: [usize; 3], lanes_n: usize) -> Self {
        Self { mainloop, block_m: m, block_n: n, block_k: k, warp_m: m, warp_n: n, lanes_n, a_vector: 4 }
    }

    pub fn candidates(mainloop: Mainloop, dtype: DType, k_bytes: &[usize], options: &Options) -> Vec<Self> {
        let grids: &[[usize; 2]] = match mainloop {
            Mainloop::Fma | Mainloop::Mma => &[[4, 1], [2, 2], [1, 4], [8, 1], [4, 2], [2, 4]],
            Mainloop::Wgmma => &[[4, 1], [8, 1], [4, 2]],
            Mainloop::Tma | Mainloop::Mixed => &[[4, 1], [8, 1], [4, 2], [12, 1]],
        };
        let blocks = Self::warp_tiles(mainloop, dtype, k_bytes).into_iter().flat_map(|warp| {
            grids.iter().map(move |[down, across]| Self {
                block_m: down * warp.block_m,
                block_n: across * warp.block_n,
                ..warp
            })
        });
        let wanted = Self::OPTIONS.map(|spec| options.number(&spec));
        let is_wanted = |shape: &Self| {
            wanted
                .iter()
                .zip(shape.option_values())
                .all(|(wanted, value)| wanted.is_none_or(|wanted| wanted == value))
        };
        // The TMA's boxes end at 256.
        blocks.filter(|shape| shape.block_n <= 256 && shape.a_register_sets() > 0).filter(is_wanted).collect()
    }

    fn warp_tiles(mainloop: Mainloop, dtype: DType, k_bytes: &[usize]) -> Vec<Self> {
        let mut tiles = Vec::new();
        if mainloop == Mainloop::Fma {
            for (lanes_n, n) in
                [(2, 8), (4, 16), (4, 32), (4, 48), (4, 64), (8, 32), (8, 64), (8, 96), (8, 128)]
            {
                for m in [2, 4, 5, 6, 7, 8, 9, 10, 13, 16].map(|each| each * WARP / lanes_n) {
                    for (k, a_vector) in [(4, 4), (8, 4), (16, 4), (32, 4), (8, 1), (16, 1), (32, 1)] {
                        tiles.push(Self { a_vector, ..Self::of_warp(mainloop, [m, n, k], lanes_n) });
                    }
                }
            }
        } else {
            for n in [16, 32, 48, 64, 96, 128, 160, 192, 256] {
                for m in [16, 32, 48, 64] {
                    tiles.extend(
                        k_bytes.iter().map(|bytes| Self::of_warp(mainloop, [m, n, bytes / dtype.bytes()], 4)),
                    );
                }
            }
        }
        tiles
    }

    pub fn warps(&self) -> usize {
        self.block_m / self.warp_m * (self.block_n / self.warp_n)
    }

    /// Per thread.
    pub fn accumulators(&self) -> usize {
        self.warp_m * self.warp_n / WARP
    }

    /// On CUDA cores, the M and N of one lane's tile.
    pub fn lane_tile(&self) -> [usize; 2] {
        [self.warp_m * self.lanes_n / WARP, self.warp_n / self.lanes_n]
    }

    /// The shared memory of one tile of B, laid out as `LayoutB` in `cuda/gemm/*_mma.cuh`.
    pub fn b_bytes(&self, value_bytes: usize) -> usize {
        match self.mainloop {
            Mainloop::Fma => self.block_k * (self.block_n * value_bytes + 16),
            _ => self.block_n * self.block_k * value_bytes,
        }
    }

    /// The bytes between rows of `length` values of A. The TMA swizzles them, and otherwise an odd number of
    /// 16-byte chunks avoids bank conflicts.
    pub fn a_pitch(&self, length: usize, value_bytes: usize) -> usize {
        if self.mainloop == Mainloop::Tma {
            length * value_bytes
        } else {
            (length * value_bytes).next_multiple_of(16) | 16
        }
    }

    /// The same for an M-major patch that `cp.async` fills. TF32 is read by four lanes along K and eight
    /// along M, so its rows are eight banks apart.
    pub fn m_major_pitch(&self, length: usize, value_bytes: usize) -> usize {
        if value_bytes == 4 { 4 * (length + 8) } else { self.a_pitch(length, value_bytes) }
    }

    /// The columns in a panel of an N-major B: as many as a swizzle covers, and a divisor of the warp's.
    pub fn panel_n(&self) -> usize {
        gcd(self.warp_n, 64)
    }

    /// How many columns of a column-major C the epilogue transposes at a time.
    pub fn staged_columns(&self) -> usize {
        if self.warp_m == 16 { 16 } else { 8 }
    }

    /// The shared memory in which a group of this many warps does that.
    pub fn staging_bytes(&self, group: usize) -> usize {
        4 * self.staged_columns() * (group * self.warp_m + 4)
    }

    /// How many sets of fragments of A fit in a thread's registers beside its accumulators, up to two. With
    /// one, a warpgroup waits for its own wgmma while the others keep the tensor cores busy.
    pub fn a_register_sets(&self) -> usize {
        let room: usize = match (self.mainloop.is_warp_specialized(), self.warps()) {
            (false, _) => return if self.accumulators() <= 128 { 2 } else { 0 },
            // Of a consumer's 160 or 232 registers, the compiler lets wgmma use all but 26.
            (true, 12) => 134,
            (true, _) => 206,
        };
        (room.saturating_sub(self.accumulators()) / self.warp_m.div_ceil(4)).min(2)
    }

    /// How many 32-byte slices of K go in one wgmma commit group. Two need twice the registers for A.
    pub fn slices_per_commit(&self, value_bytes: usize) -> usize {
        let room = if self.warps() == 12 { 128 } else { 192 };
        let has_room = self.mainloop.is_warp_specialized() && self.accumulators() + self.warp_m <= room;
        if has_room && self.block_k * value_bytes >= 128 { 2 } else { 1 }
    }

    pub fn constants(
        &self,
        value_bytes: usize,
        is_zigzag: bool,
        [is_a_m_major, is_b_n_major]: [bool; 2],
    ) -> Constants {
        constants!(
            BLOCK_M = self.block_m,
            BLOCK_N = self.block_n,
            BLOCK_K = self.block_k,
            WARP_M = self.warp_m,
            WARP_N = self.warp_n,
            LANES_N = self.lanes_n,
            A_VECTOR = self.a_vector,
            IS_SIMT = self.mainloop == Mainloop::Fma,
            IS_WGMMA = self.mainloop.is_wgmma(),
            IS_ZIGZAG = is_zigzag && self.mainloop == Mainloop::Mma && !is_a_m_major && !is_b_n_major,
            SLICES_PER_COMMIT = self.slices_per_commit(value_bytes),
            A_REGISTER_SETS = self.a_register_sets(),
            IS_A_M_MAJOR = is_a_m_major,
            IS_B_N_MAJOR = is_b_n_major && self.mainloop != Mainloop::Fma,
            PANEL_N = self.panel_n(),
        )
    }
}
