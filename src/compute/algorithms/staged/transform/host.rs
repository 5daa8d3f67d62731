//! The transform of one plane on the CPU, a row at a time in loops that the compiler vectorises.

use crate::compute::algorithms::planewise::add_multiple;
use crate::compute::tensor::Shape;

/// The low-pass and the high-pass filter.
pub struct Filters(pub [Vec<f32>; 2]);

impl Filters {
    /// Fills as many bands as `bands` holds.
    pub fn analyse(&self, shape: Shape, plane: &[f32], bands: &mut [f32]) {
        if is_whole_haar(self, shape) {
            return analyse_haar(shape, plane, bands);
        }
        let (band, pad) = (shape.at_level(1), self.0[0].len() / 2 - 1);
        let mut line = vec![0.0; 2 * (band.w + pad)];
        for y in 0..band.h {
            for (vertical, down) in self.0.iter().enumerate() {
                line.fill(0.0);
                for (row, &tap) in (2 * y..).zip(down) {
                    if let Some(row) = row.checked_sub(pad).filter(|&row| row < shape.h) {
                        add_multiple(&mut line[pad..], tap, &plane[row * shape.w..][..shape.w]);
                    }
                }
                let targets = bands.chunks_mut(band.pixels()).skip(vertical).step_by(2);
                for (target, across) in targets.zip(&self.0) {
                    let target = &mut target[y * band.w..][..band.w];
                    target.fill(0.0);
                    for (shift, [even, odd]) in across.as_chunks().0.iter().enumerate() {
                        let pairs = &line.as_chunks().0[shift..];
                        target.iter_mut().zip(pairs).for_each(|(sum, [a, b])| *sum += even * a + odd * b);
                    }
                }
            }
        }
    }

    pub fn synthesise(&self, shape: Shape, bands: &[f32], plane: &mut [f32]) {
        if is_whole_haar(self, shape) {
            return synthesise_haar(shape, bands, plane);
        }
        let (band, pad) = (shape.at_level(1), self.0[0].len() / 2 - 1);
        let mut line = vec![0.0; 2 * (band.w + pad)];
        plane.fill(0.0);
        for y in 0..band.h {
            for (vertical, down) in self.0.iter().enumerate() {
                line.fill(0.0);
                let sources = bands.chunks(band.pixels()).skip(vertical).step_by(2);
                for (source, across) in sources.zip(&self.0) {
                    for (shift, [even, odd]) in across.as_chunks().0.iter().enumerate() {
                        let pairs = &mut line.as_chunks_mut().0[shift..];
                        for ([a, b], value) in pairs.iter_mut().zip(&source[y * band.w..][..band.w]) {
                            (*a, *b) = (*a + even * value, *b + odd * value);
                        }
                    }
                }
                for (row, &tap) in (2 * y..).zip(down) {
                    if let Some(row) = row.checked_sub(pad).filter(|&row| row < shape.h) {
                        add_multiple(&mut plane[row * shape.w..][..shape.w], tap, &line[pad..]);
                    }
                }
            }
        }
    }
}

/// `filtered` is the base plane, then the four bands of each level.
pub fn synthesise_all(shape: Shape, filtered: &[&[f32]], plane: &mut [f32]) {
    // For each level, what it and the coarser ones add to the current row of the level above. The last stays
    // zero.
    let mut rows: Vec<Vec<f32>> =
        (1..=filtered.len()).map(|level| vec![0.0; 2 * shape.at_level(level).w]).collect();
    for (y, target) in plane.chunks_mut(shape.w).enumerate() {
        for level in (1..filtered.len().min(y.trailing_zeros() as usize + 2)).rev() {
            let (band, (finer, deeper)) = (shape.at_level(level), rows.split_at_mut(level));
            let row = |s: usize| &filtered[level][s * band.pixels() + (y >> level) * band.w..][..band.w];
            let (ll, lh, hl, hh) = (row(0), row(1), row(2), row(3));
            let sign = if y >> (level - 1) & 1 == 0 { 0.5 } else { -0.5 };
            let (pairs, deeper) = (&mut finer[level - 1].as_chunks_mut().0[..band.w], &deeper[0][..band.w]);
            for x in 0..band.w {
                let (mean, step) = (0.5 * (ll[x] + deeper[x]) + sign * lh[x], 0.5 * hl[x] + sign * hh[x]);
                pairs[x] = [mean + step, mean - step];
            }
        }
        let terms = filtered[0][y * shape.w..].iter().zip(&rows[0]);
        target.iter_mut().zip(terms).for_each(|(pixel, (base, levels))| *pixel = base + levels);
    }
}

/// Haar's blocks do not overlap, so with even sides each is read or written once, in place.
fn is_whole_haar(filters: &Filters, shape: Shape) -> bool {
    filters.0[0].len() == 2 && shape.h.is_multiple_of(2) && shape.w.is_multiple_of(2)
}

fn analyse_haar(shape: Shape, plane: &[f32], bands: &mut [f32]) {
    let band = shape.at_level(1);
    for (index, target) in bands.chunks_mut(band.pixels()).enumerate() {
        let [down, across] = [1, 2].map(|bit| if index & bit == 0 { 1.0 } else { -1.0 });
        for (target, rows) in target.chunks_mut(band.w).zip(plane.as_chunks().0.chunks(shape.w)) {
            for (value, ([a, b], [c, d])) in target.iter_mut().zip(rows.iter().zip(&rows[band.w..])) {
                *value = 0.5 * ((a + down * c) + across * (b + down * d));
            }
        }
    }
}

fn synthesise_haar(shape: Shape, bands: &[f32], plane: &mut [f32]) {
    let band = shape.at_level(1);
    for (y, pairs) in plane.as_chunks_mut().0.chunks_exact_mut(band.w).enumerate() {
        let row = |s: usize| &bands[s * band.pixels() + y / 2 * band.w..][..pairs.len()];
        let (ll, lh, hl, hh, sign) = (row(0), row(1), row(2), row(3), if y % 2 == 0 { 0.5 } else { -0.5 });
        for (x, pair) in pairs.iter_mut().enumerate() {
            let (mean, step) = (0.5 * ll[x] + sign * lh[x], 0.5 * hl[x] + sign * hh[x]);
            *pair = [mean + step, mean - step];
        }
    }
}
