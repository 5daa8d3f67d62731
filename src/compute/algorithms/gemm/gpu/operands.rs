//! What an algorithm supplies to the GEMM kernels: its operands, cut to fit a tile shape.

use super::{Mainloop, TileShape, TiledView, scheduler};
use crate::compute::algorithms::gemm::{Gemm, Modes, View};

/// The widths of the swizzles, one of which a row of a K-major B must have.
pub const SWIZZLE_BYTES: [usize; 3] = [32, 64, 128];

pub trait Operands {
    /// The sizes to try for a tile's K.
    fn k_bytes(&self) -> &'static [usize] {
        &SWIZZLE_BYTES
    }

    /// The counts that a tile shape would give, or `None` if it cannot be used. This is called for every
    /// candidate, so it must be quick.
    fn partition(&self, shape: &TileShape) -> Option<Partition>;

    fn tiled(&self, partition: &Partition) -> TiledOperands;
}

/// How a GEMM divides into tiles. A is loaded in patches, each of which serves one K iteration or, in an
/// implicit GEMM, one for each of several filter taps. K is cut into K blocks, which all have the same
/// patches and iterations.
#[derive(Clone, Copy, Debug)]
pub struct Partition {
    pub shape: TileShape,
    pub batches: usize,
    pub m_tiles: usize,
    pub n_tiles: usize,
    pub k_blocks: usize,
    pub patches_per_k_block: usize,
    pub iterations_per_k_block: usize,
    /// The fewest K iterations that any one patch serves.
    pub least_patch_uses: usize,
    /// A patch's rows and columns, and the bytes from one row to the next.
    pub patch: [usize; 2],
    pub patch_pitch: usize,
    /// Set if those rows are cut into panels.
    pub panels: Option<Panels>,
    /// Whether a patch's rows run along K, and its columns along M.
    pub is_m_major: bool,
    /// Whether a tile's patch begins at its first window, wherever that is, so that patches overlap.
    pub is_sliding: bool,
    /// Set if each tap has a patch of its own, and work tiles skip the taps that are or touch only padding.
    pub tap_share: Option<TapShare>,
}

#[derive(Clone, Copy, Debug)]
pub struct Panels {
    pub count: usize,
    /// From one to the next.
    pub bytes: usize,
}

/// The share of the filter's taps that a work tile runs, on average and at most.
#[derive(Clone, Copy, Debug)]
pub struct TapShare {
    pub mean: f64,
    pub most: f64,
}

pub struct TiledOperands {
    /// A's tiles are the patches. B has one tile for each K iteration.
    pub gemm: Gemm,
    /// Where in a patch each row of the block tile begins, in values. For sliding patches: at which row of A
    /// each row of C begins.
    pub window_starts: Modes,
    /// From there to each value of a K iteration, if A is M-major.
    pub k_offsets: Modes,
    /// The iterations of one K block, with those of each patch together.
    pub schedule: Vec<KIteration>,
    /// If padding is skipped: for each M tile of each batch, a bit for each tap that it runs.
    pub tap_masks: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct KIteration {
    /// Both are counted within the K block.
    pub patch: usize,
    pub b_tile: usize,
    /// From each row's start in the patch to this iteration's values.
    pub offset: usize,
}

impl Partition {
    pub fn tiles(&self) -> usize {
        (self.batches * self.m_tiles).saturating_mul(self.n_tiles)
    }

    pub fn most_work_tiles(&self) -> usize {
        if self.tap_share.is_some() { scheduler::MOST_WORK_TILES } else { i32::MAX as usize }
    }

    /// Rules out scalar loads of A that the compiler can prove aligned: it would merge them into vectors
    /// anyway, in worse code than that of `a_vector = 4`.
    pub fn is_sensible(&self) -> bool {
        (self.shape.a_vector > 1 || self.least_patch_uses > 1 || !self.patch_pitch.is_multiple_of(16))
            && self.tiles() <= self.most_work_tiles()
    }

    pub fn patches(&self, a: &View) -> TiledView {
        TiledView {
            is_reused: (self.iterations_per_k_block > 1 && self.tap_share.is_none())
                || self.patch[0] > self.shape.block_m
                // The producer's threads have too few registers for a loop that is wholly unrolled.
                || self.shape.mainloop == Mainloop::Mixed,
            is_sliding: self.is_sliding,
            ..TiledView::new(a, self.patch)
        }
    }

    pub fn panels(&self) -> Panels {
        self.panels.unwrap_or(Panels { count: 1, bytes: self.patch[0] * self.patch_pitch })
    }

    /// The tiles that the TMA would copy.
    pub fn a_panels(&self, a: &View) -> TiledView {
        TiledView::new(a, [self.patch[0], self.patch[1] / self.panels().count])
    }
}

/// A plain GEMM: a patch is a tile of A, and serves one K iteration.
impl Operands for Gemm {
    fn partition(&self, shape: &TileShape) -> Option<Partition> {
        let [batches, m, n] = self.c.counts();
        Some(Partition {
            shape: *shape,
            batches,
            m_tiles: m.div_ceil(shape.block_m),
            n_tiles: n.div_ceil(shape.block_n),
            k_blocks: self.k().div_ceil(shape.block_k),
            patches_per_k_block: 1,
            iterations_per_k_block: 1,
            least_patch_uses: 1,
            patch: [shape.block_m, shape.block_k],
            patch_pitch: shape.a_pitch(shape.block_k, self.a.array.dtype.bytes()),
            panels: None,
            is_m_major: false,
            is_sliding: false,
            tap_share: None,
        })
    }

    fn tiled(&self, partition: &Partition) -> TiledOperands {
        let pitch = partition.patch_pitch / self.a.array.dtype.bytes();
        TiledOperands {
            gemm: self.clone(),
            window_starts: Modes::of_offsets([(partition.shape.block_m, pitch)]),
            k_offsets: Modes::NONE,
            schedule: vec![KIteration { patch: 0, b_tile: 0, offset: 0 }],
            tap_masks: Vec::new(),
        }
    }
}

/// A plain GEMM whose A is column-major, and so is copied to shared memory in vectors down its columns.
pub struct MMajor<'a>(pub &'a Gemm);

impl Operands for MMajor<'_> {
    fn partition(&self, shape: &TileShape) -> Option<Partition> {
        let is_served =
            matches!(shape.mainloop, Mainloop::Mma | Mainloop::Mixed) && self.0.a.is_column_major();
        is_served.then_some(Partition {
            patch: [shape.block_k, shape.block_m],
            patch_pitch: shape.m_major_pitch(shape.block_m, self.0.a.array.dtype.bytes()),
            is_m_major: true,
            ..self.0.partition(shape)?
        })
    }

    fn tiled(&self, partition: &Partition) -> TiledOperands {
        let pitch = partition.patch_pitch / self.0.a.array.dtype.bytes();
        TiledOperands {
            gemm: Gemm { a: self.0.a.clone().transposed(), ..self.0.clone() },
            window_starts: Modes::of_offsets([(partition.shape.block_m, 1)]),
            k_offsets: Modes::of_offsets([(partition.shape.block_k, pitch)]),
            ..self.0.tiled(partition)
        }
    }
}
