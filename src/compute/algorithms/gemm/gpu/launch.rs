//! The launches of one configuration: `multistage.cu` or `warp_specialized.cu`, and `reduce.cu` after
//! split-K.

use super::config::KernelConfig;
use super::{
    GemmPolicy, KIteration, Mainloop, TileShape, TiledOperands, TiledView, b_in_shared_memory, scheduler,
};
use crate::compute::algorithms::gemm::{Array, Gemm, Modes, View};
use crate::compute::device::{Gpu, WARP};
use crate::compute::plan::{Constant, Constants, Kernel, Launch, constants};
use crate::compute::tensor::gcd;

const OPENS_PATCH: usize = 1;
const CLOSES_PATCH: usize = 2;

pub fn launch(config: &KernelConfig, tiled: &TiledOperands, policy: GemmPolicy, gpu: Gpu) -> Launch {
    let (partition, Gemm { a, b, .. }) = (config.partition, &tiled.gemm);
    let (shape, is_b_n_major) = (partition.shape, config.accesses.is_b_n_major);
    let mut constants = output_tile_constants(config, &shape, &tiled.gemm);
    let layouts = [partition.is_m_major, is_b_n_major];
    constants.extend(constants!(Tile = shape.constants(config.value_bytes, policy.is_zigzag, layouts)));
    constants.extend(work_tile_constants(config, tiled, gpu));
    let (patches, skips_padding) = (partition.patches(a), partition.tap_share.is_some());
    let (work_tiles, threads, shared_bytes) = (config.work_tiles(), config.threads(), config.shared_bytes());
    if !shape.mainloop.is_warp_specialized() {
        let (a, b) = (patches, TiledView::new(b, [shape.block_n, shape.block_k]));
        let has_tables = policy.has_offset_tables
            && shape.mainloop == Mainloop::Mma
            && !skips_padding
            && !partition.is_m_major;
        let [a_offsets, b_offsets] = [&a, &b].map(|view| view.offsets().filter(|_| has_tables));
        constants.extend(constants!(
            ViewA = a.constants(),
            ViewB = b_in_shared_memory(b, is_b_n_major).constants(),
            BLOCKS_PER_SM = config.blocks_per_sm(gpu),
            USES_CP_ASYNC = policy.uses_cp_async && gpu.sm >= 80,
            HAS_A_OFFSETS = a_offsets.is_some(),
            HAS_B_OFFSETS = b_offsets.is_some(),
            A_OFFSETS = a_offsets.unwrap_or(Constant::Table(Vec::new())),
            B_OFFSETS = b_offsets.unwrap_or(Constant::Table(Vec::new())),
        ));
        let kernel = Kernel::new("gemm/multistage.cu", "gemm_multistage", constants);
        return Launch::new(kernel, work_tiles, threads, shared_bytes);
    }
    let boxes = |tiles: TiledView| tiles.as_boxes().expect("the search has seen that the TMA can copy it");
    let (b_map, b) = boxes(b_panels(b, &shape, is_b_n_major));
    let (a_map, a) = (shape.mainloop == Mainloop::Tma).then(|| boxes(partition.a_panels(a))).unzip();
    constants.extend(constants!(
        IS_A_BY_TMA = a.is_some(),
        IS_A_IN_PLACE = config.may_read_a_in_place() && has_rows_in_order(config, tiled),
        ViewA = a.unwrap_or_else(|| patches.constants()),
        ViewB = b,
        WORK_TILES = work_tiles,
    ));
    // Tiles of equal length take a whole number of waves, so the fewest blocks that need no more are used.
    let are_equal = !skips_padding && (config.whole_tiles == 0 || config.split_tiles() == 0);
    let waves = work_tiles.div_ceil(gpu.multiprocessors);
    let blocks = if are_equal { work_tiles.div_ceil(waves) } else { work_tiles.min(gpu.multiprocessors) };
    let kernel = Kernel::new("gemm/warp_specialized.cu", "gemm_warp_specialized", constants);
    let tensor_maps = [b_map].into_iter().chain(a_map).collect();
    Launch { tensor_maps, work_tiles: Some(work_tiles), ..Launch::new(kernel, blocks, threads, shared_bytes) }
}

/// Whether row `i` of a block tile is row `i` of its patch.
fn has_rows_in_order(config: &KernelConfig, tiled: &TiledOperands) -> bool {
    let pitch = config.partition.patch_pitch / config.value_bytes;
    tiled.schedule.iter().all(|iteration| iteration.offset == 0)
        && tiled
            .window_starts
            .list
            .iter()
            .all(|mode| mode.size == 1 || mode.stride as usize == mode.span * pitch)
}

/// The tiles of B that the TMA would copy: whole if it is K-major, or else in panels.
pub fn b_panels(b: &View, shape: &TileShape, is_n_major: bool) -> TiledView {
    let columns = if is_n_major { shape.panel_n() } else { shape.block_n };
    b_in_shared_memory(TiledView::new(b, [columns, shape.block_k]), is_n_major)
}

pub fn reduction(config: &KernelConfig, gemm: &Gemm, gpu: Gpu) -> Launch {
    /// So many warps keep an SM's loads in flight.
    const WARPS_PER_SM: usize = 24;
    let shape = config.partition.shape;
    // The smallest warp tile whose accumulators lie as the GEMM's do, and that is stored in whole vectors.
    let [warp_m, warp_n] = match shape.mainloop {
        Mainloop::Fma => [WARP / shape.lanes_n, 4 * shape.lanes_n],
        _ if config.accesses.is_c_transposed => [gcd(shape.block_m, 32), 16],
        _ => [16, gcd(shape.block_n, 32)],
    };
    let mainloop = if shape.mainloop == Mainloop::Fma { Mainloop::Fma } else { Mainloop::Mma };
    let fragment = TileShape { mainloop, warp_m, warp_n, block_k: 32 / config.value_bytes, ..shape };
    let blocks = config.split_tiles() * fragment.warps();
    let warps = (WARPS_PER_SM * gpu.multiprocessors / blocks).clamp(1, config.splits().div_ceil(2).min(16));
    let mut constants = output_tile_constants(config, &fragment, gemm);
    constants.extend(constants!(
        Tile = fragment.constants(config.value_bytes, false, [false; 2]),
        SPLITS = config.splits(),
        REDUCING_WARPS = warps
    ));
    let shared_bytes = (warps * warp_m * warp_n * 4).max(fragment.staging_bytes(1));
    Launch::new(
        Kernel::new("gemm/reduce.cu", "split_k_reduce", constants),
        blocks,
        warps * WARP,
        shared_bytes,
    )
}

/// The constants at the head of `output_tile.cuh`, but for `Tile`.
fn output_tile_constants(config: &KernelConfig, shape: &TileShape, Gemm { a, c, .. }: &Gemm) -> Constants {
    let (partition, is_transposed) = (config.partition, config.accesses.is_c_transposed);
    let tiles = TiledView::new(c, [shape.block_m, shape.block_n]);
    constants!(
        Value = a.array.dtype,
        Result = c.array.dtype,
        STAGED_COLUMNS = shape.staged_columns(),
        ViewC = if is_transposed { tiles.transposed() } else { tiles }.constants(),
        IS_C_TRANSPOSED = is_transposed,
        BATCHES = partition.batches,
        M_TILES = partition.m_tiles,
        N_TILES = partition.n_tiles,
        WHOLE_TILES = config.whole_tiles,
    )
}

/// The constants at the head of `work_tile.cuh`, but for A's and B's views.
fn work_tile_constants(config: &KernelConfig, tiled: &TiledOperands, gpu: Gpu) -> Constants {
    let (partition, Gemm { a, bias, c, .. }) = (config.partition, &tiled.gemm);
    let (shape, [a_bytes, b_bytes]) = (partition.shape, config.stage_bytes());
    let patch = Array { sizes: [a_bytes, 1, 1, 1, 1], strides: [1; _], spreads: [1; _], ..a.array };
    let windows = View::new(patch, Modes::NONE, tiled.window_starts.clone(), tiled.k_offsets.clone());
    constants!(
        Windows = TiledView::new(&windows, [shape.block_m, 1]).constants(),
        ViewBias = TiledView::new(bias.as_ref().unwrap_or(c), [shape.block_m, shape.block_n]).constants(),
        HAS_BIAS = bias.is_some(),
        K_BLOCKS = partition.k_blocks,
        K_BLOCKS_PER_SPLIT = config.k_blocks_per_split,
        PATCHES_PER_K_BLOCK = partition.patches_per_k_block,
        ITERATIONS_PER_K_BLOCK = partition.iterations_per_k_block,
        K_SCHEDULE = schedule(&tiled.schedule),
        IS_SLIDING = partition.is_sliding,
        SKIPS_PADDING = partition.tap_share.is_some(),
        TILE_ORDER = partition
            .tap_share
            .map_or(Constant::Table(Vec::new()), |_| scheduler::tile_order(config, &tiled.tap_masks, gpu)),
        A_STAGES = config.a_stages,
        A_STAGE_BYTES = a_bytes,
        A_PITCH = partition.patch_pitch,
        A_PANELS = partition.panels().count,
        A_PANEL_BYTES = partition.panels().bytes,
        B_STAGES = config.b_stages,
        B_STAGE_BYTES = b_bytes,
    )
}

fn schedule(iterations: &[KIteration]) -> Constant {
    let entries = iterations.chunk_by(|a, b| a.patch == b.patch).flat_map(|of_patch| {
        of_patch.iter().enumerate().flat_map(|(index, iteration)| {
            let flags = OPENS_PATCH * usize::from(index == 0)
                + CLOSES_PATCH * usize::from(index + 1 == of_patch.len());
            [iteration.patch, iteration.b_tile, iteration.offset, flags].map(|number| number as i32)
        })
    });
    Constant::Table(entries.collect())
}
