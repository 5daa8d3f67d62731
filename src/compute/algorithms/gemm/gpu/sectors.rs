//! How well an epilogue's stores fill the 32-byte sectors of L2, which is slow to write a part of one.

use super::config::KernelConfig;
use crate::compute::algorithms::gemm::{Coord, Modes, View};
use crate::compute::device::{SECTOR_BYTES, WARP};

const SAMPLES: usize = 12;

/// The sectors that a warp's stores write only in part, for each sector's worth of C, over a sample of them.
pub fn partial_share(config: &KernelConfig, c: &View) -> f64 {
    let (shape, accesses, bytes) = (config.partition.shape, config.accesses, c.array.dtype.bytes());
    // One instruction stores so many rows, and in each so many runs of columns, which are so far apart.
    let (rows, runs, run, apart) = match (accesses.is_c_transposed, accesses.c_alignment) {
        (true, vector) => {
            let group = if shape.mainloop.is_warp_specialized() { 4 } else { 1 };
            ((WARP * vector.min(4)).min(group * shape.warp_m), 1, 1, 1)
        }
        (false, 8) => (8, 4, 8, 8),
        (false, vector) => (8, 4, vector.min(2), 2),
    };
    let origin: i64 = c.origin.iter().zip(c.array.strides).map(|(&at, stride)| at * stride as i64).sum();
    let offsets = |modes: &Modes, indices: &mut dyn Iterator<Item = usize>| {
        let coords = indices.filter(|&index| index < modes.count).map(|index| Coord::of(c, modes, index));
        Vec::from_iter(coords.filter(|coord| !coord.is_invalid).map(|coord| coord.offset))
    };
    let (mut stored, mut partial) = (0, 0);
    for sample in 0..SAMPLES {
        let first = |modes: &Modes, width: usize| sample * width % modes.count.next_multiple_of(width);
        let (top, left) = (first(&c.rows, rows), first(&c.columns, runs * apart));
        let down = offsets(&c.rows, &mut (top..top + rows));
        let across = offsets(&c.columns, &mut (0..runs * run).map(|i| left + i / run * apart + i % run));
        let values = down.iter().flat_map(|row| across.iter().map(move |column| origin + row + column));
        let mut sectors = Vec::from_iter(values.map(|value| value.div_euclid((SECTOR_BYTES / bytes) as i64)));
        sectors.sort_unstable();
        stored += sectors.len() * bytes;
        partial += sectors.chunk_by(i64::eq).filter(|values| values.len() * bytes < SECTOR_BYTES).count();
    }
    (partial * SECTOR_BYTES) as f64 / stored.max(1) as f64
}
