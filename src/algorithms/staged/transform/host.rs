//! The transform of one plane on the CPU, a row at a time in loops that the compiler vectorises.

use crate::tensor::Shape;
use crate::wavelet::FilterPair;

pub struct Filters {
    pub low: Vec<f32>,
    pub high: Vec<f32>,
}

impl From<&FilterPair> for Filters {
    fn from(pair: &FilterPair) -> Self {
        let narrow = |taps: &[f64]| taps.iter().map(|&tap| tap as f32).collect();
        Self { low: narrow(&pair.low), high: narrow(&pair.high) }
    }
}

impl Filters {
    /// Fills as many bands as `bands` holds.
    pub fn analyse(&self, shape: Shape, plane: &[f32], bands: &mut [f32]) {
        let (band, pad) = (shape.at_level(1), self.low.len() / 2 - 1);
        let mut line = vec![0.0; 2 * (band.w + pad)];
        for y in 0..band.h {
            for (vertical, down) in [&self.low, &self.high].into_iter().enumerate() {
                line.fill(0.0);
                for (row, &tap) in (2 * y..).zip(down) {
                    if let Some(row) = row.checked_sub(pad).filter(|&row| row < shape.h) {
                        add_scaled(&mut line[pad..], &plane[row * shape.w..][..shape.w], tap);
                    }
                }
                let targets = bands.chunks_mut(band.pixels()).skip(vertical).step_by(2);
                for (target, across) in targets.zip([&self.low, &self.high]) {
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
        let (band, pad) = (shape.at_level(1), self.low.len() / 2 - 1);
        let mut line = vec![0.0; 2 * (band.w + pad)];
        plane.fill(0.0);
        for y in 0..band.h {
            for (vertical, down) in [&self.low, &self.high].into_iter().enumerate() {
                line.fill(0.0);
                let sources = bands.chunks(band.pixels()).skip(vertical).step_by(2);
                for (source, across) in sources.zip([&self.low, &self.high]) {
                    for (shift, [even, odd]) in across.as_chunks().0.iter().enumerate() {
                        let pairs = &mut line.as_chunks_mut().0[shift..];
                        for ([a, b], value) in pairs.iter_mut().zip(&source[y * band.w..][..band.w]) {
                            (*a, *b) = (*a + even * value, *b + odd * value);
                        }
                    }
                }
                for (row, &tap) in (2 * y..).zip(down) {
                    if let Some(row) = row.checked_sub(pad).filter(|&row| row < shape.h) {
                        add_scaled(&mut plane[row * shape.w..][..shape.w], &line[pad..], tap);
                    }
                }
            }
        }
    }
}

/// `filtered` is the base plane, then the four bands of each level.
pub fn synthesise_all(shape: Shape, filtered: &[&[f32]], plane: &mut [f32]) {
    let width = 2 * shape.at_level(1).w;
    let (mut coarse, mut fine) = (vec![0.0; width], vec![0.0; width]);
    for (y, target) in plane.chunks_mut(shape.w).enumerate() {
        coarse[..shape.at_level(filtered.len() - 1).w].fill(0.0);
        for level in (1..filtered.len()).rev() {
            let band = shape.at_level(level);
            let [ll, lh, hl, hh] =
                [0, 1, 2, 3].map(|s| &filtered[level][s * band.pixels() + (y >> level) * band.w..][..band.w]);
            let sign = if y >> (level - 1) & 1 == 0 { 0.5 } else { -0.5 };
            let (pairs, deeper) = (&mut fine.as_chunks_mut().0[..band.w], &coarse[..band.w]);
            for x in 0..band.w {
                let (mean, step) = (0.5 * (ll[x] + deeper[x]) + sign * lh[x], 0.5 * hl[x] + sign * hh[x]);
                pairs[x] = [mean + step, mean - step];
            }
            std::mem::swap(&mut coarse, &mut fine);
        }
        let terms = filtered[0][y * shape.w..].iter().zip(&coarse);
        target.iter_mut().zip(terms).for_each(|(pixel, (base, levels))| *pixel = base + levels);
    }
}

fn add_scaled(sums: &mut [f32], values: &[f32], factor: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}
