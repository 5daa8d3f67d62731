//! The order of work tiles that differ in length, because they skip the taps that touch only padding.

use std::cmp::Reverse;

use super::config::KernelConfig;
use super::{Partition, TapShare};
use crate::compute::device::Gpu;
use crate::compute::plan::Constant;

/// Their table is in constant memory.
pub const MOST_WORK_TILES: usize = 4096;

/// Each work tile's index and its mask of taps, in the order of launch. The longest go first, and the waves
/// go back and forth over the SMs, so that an SM with a long tile gets a short one next.
pub fn tile_order(config: &KernelConfig, tap_masks: &[u32], gpu: Gpu) -> Constant {
    let Partition { batches, m_tiles, n_tiles, .. } = config.partition;
    let taps_of = |tile: usize| tap_masks[tile / n_tiles % tap_masks.len()];
    let mut work_tiles = Vec::from_iter(0..config.work_tiles());
    // The batches may be phases that read the same input. They take it a wave at a time, so that L2 still has it.
    let in_batch = m_tiles * n_tiles;
    let rounds = if batches > 1 { (in_batch / gpu.multiprocessors).max(1) } else { 1 };
    let round_of = |tile: usize| (tile % in_batch / gpu.multiprocessors).min(rounds - 1);
    work_tiles.sort_by_key(|&tile| (round_of(tile), Reverse(taps_of(tile).count_ones())));
    // The last wave may be short, and goes to the first SMs.
    work_tiles.chunks_mut(gpu.multiprocessors).rev().skip(1).step_by(2).for_each(<[usize]>::reverse);
    Constant::Table(work_tiles.into_iter().flat_map(|tile| [tile as i32, taps_of(tile) as i32]).collect())
}

/// About what share of its work tiles' K iterations the busiest SM runs.
pub fn busiest_share(config: &KernelConfig, gpu: Gpu) -> f64 {
    let Some(TapShare { mean, most }) = config.partition.tap_share else { return 1.0 };
    let evenly = config.work_tiles() as f64 / gpu.multiprocessors as f64;
    ((evenly + 0.25) * mean).max(most) / evenly.ceil()
}
