//! Winograd's transforms and GEMMs in one step. `cuda/winograd/fused.cu` is its kernel.

use super::{WinogradGemm, host, separate};
use crate::compute::algorithms::Unsupported;
use crate::compute::algorithms::correlation::Task;
use crate::compute::algorithms::gemm::gpu::{Mainloop, TileShape, TiledView, b_in_shared_memory};
use crate::compute::algorithms::gemm::host::WorkTile;
use crate::compute::algorithms::gemm::{Gemm, View};
use crate::compute::device::{Gpu, WARP};
use crate::compute::plan::{Action, Kernel, Launch, PlanBuilder, Step, Unit, constants};
use crate::compute::tensor::DType;

const PRODUCER_WARPS: usize = 4;
/// M × N, the largest first.
const BLOCK_TILES: [[usize; 2]; 4] = [[32, 64], [32, 32], [16, 32], [16, 16]];
/// A block has no registers for the accumulators of more.
pub const MOST_POINTS: usize = 36;

pub fn plan(
    plan: &mut PlanBuilder<'_>,
    task: &Task,
    mut winograd: WinogradGemm,
    is_b_transformed: bool,
) -> Result<(), Unsupported> {
    let dtype = plan.problem.dtype;
    let block = plan.device.gpu().map(|gpu| Block::largest(&winograd, dtype, gpu)).transpose()?;
    if is_b_transformed {
        let is_column_major = block.is_some_and(|block| block.shape.mainloop == Mainloop::Fma);
        let name = separate::b_name(task);
        winograd.corners.b =
            separate::transform_operand(plan, task, name, winograd.corners.b, winograd.b, is_column_major)?;
    }
    let (tile, unit, action) = match block {
        Some(block @ Block { shape, gpu, .. }) => {
            let launch = block.launch(&winograd, is_b_transformed)?;
            winograd.corners.c.draw_tiles(plan, move |[m, n]| [m / shape.block_m, n / shape.block_n]);
            let tile = [shape.block_m, shape.block_n, shape.block_k];
            (tile, shape.mainloop.unit(dtype, gpu), Action::Launch(launch))
        }
        None => {
            WorkTile::draw(plan, &winograd.corners.c, [host::FUSED_TILE[0], host::FUSED_TILE[1]]);
            (host::FUSED_TILE, Unit::Scalar, host::fused(winograd.clone(), is_b_transformed))
        }
    };
    let flops = flops(&winograd, tile, block.is_some(), is_b_transformed);
    let step = winograd.corners.step(task.step_name("transform and multiply"), unit, action);
    plan.push(Step { flops, ..step });
    Ok(())
}

/// A and B are transformed again by each block tile that needs them.
fn flops(winograd: &WinogradGemm, tile: [usize; 3], pads_tiles: bool, is_b_transformed: bool) -> u64 {
    let [batches, m, n] = winograd.corners.c.counts();
    let counts = [m, n, winograd.corners.k()];
    let tiles = [0, 1].map(|index| counts[index].div_ceil(tile[index]) as f64);
    let [m, n, k] = [0, 1, 2]
        .map(|index| counts[index].next_multiple_of(if pads_tiles { tile[index] } else { 1 }) as f64);
    let b = if is_b_transformed { 0.0 } else { winograd.b.flops() as f64 * n * k * tiles[0] };
    let others = winograd.a.flops() as f64 * m * k * tiles[1] + winograd.c.flops() as f64 * m * n;
    (batches as f64 * (2.0 * winograd.points() as f64 * m * n * k + b + others)) as u64
}

/// Each consumer warp has the whole block tile, at a few of the points.
#[derive(Clone, Copy)]
struct Block {
    shape: TileShape,
    points: usize,
    value_bytes: usize,
    gpu: Gpu,
    blocks_per_sm: usize,
}

impl Block {
    fn largest(winograd: &WinogradGemm, dtype: DType, gpu: Gpu) -> Result<Self, Unsupported> {
        let (points, value_bytes, [_, _, n]) =
            (winograd.points(), dtype.bytes(), winograd.corners.c.counts());
        // With a single K iteration, a block cannot overlap its loads with its own MMAs, so two blocks share
        // an SM if they can.
        let is_k_short = winograd.corners.k() <= 4;
        let (simt_ks, occupancies) =
            if is_k_short { (&[4][..], &[2, 1][..]) } else { (&[8, 4][..], &[1][..]) };
        let block = |mainloop, [m, n]: [usize; 2], k, blocks_per_sm| {
            let warp = TileShape::of_warp(mainloop, [m, n, k], (n / 4).min(8));
            // Longer vectors would not fit in the registers beside the accumulators.
            Self { shape: TileShape { a_vector: 2, ..warp }, points, value_bytes, gpu, blocks_per_sm }
        };
        let mut blocks = Vec::new();
        if !Unit::for_gemm(dtype, gpu).is_scalar() {
            blocks.extend(BLOCK_TILES.map(|tile| block(Mainloop::Mma, tile, 32 / value_bytes, 1)));
        }
        for (&blocks_per_sm, tile) in
            occupancies.iter().flat_map(|blocks_per_sm| BLOCK_TILES.map(|tile| (blocks_per_sm, tile)))
        {
            blocks.extend(simt_ks.iter().map(|&k| block(Mainloop::Fma, tile, k, blocks_per_sm)));
        }
        blocks
            .into_iter()
            .find(|block| {
                let is_too_wide = block.shape.block_n / 2 >= n.max(9);
                !is_too_wide
                    && block.shape.accumulators() * block.warp_points() * block.blocks_per_sm <= 128
                    && gpu.blocks_that_fit(block.shared_bytes()) >= block.blocks_per_sm
            })
            .ok_or_else(|| {
                Unsupported("needs more shared memory than this GPU has: choose variant=separate".into())
            })
    }

    fn warp_points(&self) -> usize {
        if self.points.is_multiple_of(3) { 3 } else { 2 }
    }

    fn a_pitch(&self) -> usize {
        self.shape.a_pitch(self.shape.block_k, self.value_bytes)
    }

    fn c_pitch(&self) -> usize {
        self.shape.block_n + 4
    }

    fn shared_bytes(&self) -> usize {
        let stages = 2 * (self.shape.block_m * self.a_pitch() + self.shape.b_bytes(self.value_bytes));
        self.points * stages.max(4 * self.shape.block_m * self.c_pitch())
    }

    fn launch(&self, winograd: &WinogradGemm, is_b_transformed: bool) -> Result<Launch, Unsupported> {
        let (Gemm { a, b, bias, c }, shape) = (&winograd.corners, self.shape);
        let b = if is_b_transformed { separate::by_point(b) } else { b.clone() };
        let [batches, m, n] = c.counts();
        let (m_tiles, n_tiles) = (m.div_ceil(shape.block_m), n.div_ceil(shape.block_n));
        let blocks = batches * m_tiles * n_tiles;
        i32::try_from(blocks).map_err(|_| Unsupported("needs more blocks than a GPU can launch".into()))?;
        let result = |view: &View| TiledView::new(view, [shape.block_m, shape.block_n]).constants();
        let constants = constants!(
            Value = a.array.dtype,
            Tile = shape.constants(self.value_bytes, false, [false; 2]),
            MatrixA = winograd.a.constants(),
            MatrixB = winograd.b.constants(),
            MatrixC = winograd.c.constants(),
            ViewA = TiledView::new(a, [shape.block_m, shape.block_k]).constants(),
            ViewB = b_in_shared_memory(
                TiledView::new(&b, [shape.block_n, shape.block_k]),
                shape.mainloop == Mainloop::Fma
            )
            .constants(),
            ViewBias = result(bias.as_ref().unwrap_or(c)),
            ViewC = result(c),
            HAS_BIAS = bias.is_some(),
            IS_B_TRANSFORMED = is_b_transformed,
            USES_CP_ASYNC = self.gpu.sm >= 80,
            BLOCKS_PER_SM = self.blocks_per_sm,
            PRODUCER_WARPS = PRODUCER_WARPS,
            WARP_POINTS = self.warp_points(),
            M_TILES = m_tiles,
            N_TILES = n_tiles,
            K_ITERATIONS = winograd.corners.k().div_ceil(shape.block_k),
            A_PITCH = self.a_pitch(),
            A_TILE_BYTES = shape.block_m * self.a_pitch(),
            B_TILE_BYTES = shape.b_bytes(self.value_bytes),
            C_PITCH = self.c_pitch(),
        );
        let threads = (PRODUCER_WARPS + self.points / self.warp_points()) * WARP;
        let kernel = Kernel::new("winograd/fused.cu", "convolve", constants);
        Ok(Launch::new(kernel, blocks, threads, self.shared_bytes()))
    }
}
