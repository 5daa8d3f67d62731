//! A plane with a margin of zeros, and the arithmetic on it.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};

const LANES: usize = 8;
/// How many rows are finished before the next are begun, so that they stay in cache.
const STRIP_ROWS: usize = 64;

/// Calls a method with the filter's size as a constant, so that its loops are unrolled.
macro_rules! with_size {
    ($k:expr, $plane:ident.$method:ident $arguments:tt) => {
        with_size!($k, $plane.$method $arguments, 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($k:expr, $plane:ident.$method:ident $arguments:tt, $($size:literal)*) => {
        match $k {
            $($size => $plane.$method::<$size> $arguments,)*
            k => unreachable!("{k} is above `MAX_K`"),
        }
    };
}

#[derive(Clone)]
pub struct Plane {
    pub h: usize,
    pub w: usize,
    pitch: usize,
    origin: usize,
    values: Vec<f32>,
}

impl Plane {
    /// Zeros, with room for whole pairs of vectors under a `k`×`k` filter that reaches `before` up and left.
    pub fn new(h: usize, w: usize, k: usize, before: usize) -> Self {
        let pitch = w.next_multiple_of(2 * LANES) + k - 1;
        // One more row completes the last 2×2 blocks of an odd height.
        let rows = h + k;
        Self { h, w, pitch, origin: before * pitch + before, values: vec![0.0; rows * pitch] }
    }

    /// The multiply-adds of one tap, over whole vectors and each strip's run-in.
    pub fn filtered_pixels(h: usize, w: usize, k: usize) -> usize {
        (h + h.div_ceil(STRIP_ROWS) * (k - 1)) * w.next_multiple_of(LANES)
    }

    pub fn row(&self, y: usize) -> &[f32] {
        &self.values[self.origin + y * self.pitch..][..self.w]
    }

    pub fn row_mut(&mut self, y: usize) -> &mut [f32] {
        &mut self.values[self.origin + y * self.pitch..][..self.w]
    }

    pub fn clear(&mut self) {
        self.values.fill(0.0);
    }

    /// The Haar bands without their factor of one half.
    pub fn analyse(&self, bands: &mut [Self; 4]) {
        dispatch!(Level::new(), simd => self.analyse_rows(simd, bands));
    }

    /// Adds the inverse of [`Self::analyse`], times four. It may write past the sides.
    pub fn add_synthesis(&mut self, bands: &[Self; 4]) {
        dispatch!(Level::new(), simd => self.synthesise_rows(simd, bands));
    }

    /// `weights` are `k`×`k`, as this plane's margin was made for. It may write past `target`'s sides.
    pub fn convolve(&self, k: usize, weights: &[f32], bias: f32, target: &mut Self) {
        with_size!(k, self.convolve_with(weights, bias, target));
    }

    /// Adds each tap's correlation with `grad` to `sums`, and to the last of them the sum of `grad`.
    pub fn correlate(&self, k: usize, grad: &Self, sums: &mut [f64]) {
        with_size!(k, self.correlate_with(grad, sums));
    }

    fn convolve_with<const K: usize>(&self, weights: &[f32], bias: f32, target: &mut Self) {
        dispatch!(Level::new(), simd => self.convolve_strips::<_, K>(simd, weights, bias, target));
    }

    fn correlate_with<const K: usize>(&self, grad: &Self, sums: &mut [f64]) {
        dispatch!(Level::new(), simd => self.correlate_strips::<_, K>(simd, grad, sums));
    }

    /// Past the sides, zeros give zeros, so the bands' margins stay as they are.
    #[inline(always)]
    fn analyse_rows<S: Simd>(&self, simd: S, bands: &mut [Self; 4]) {
        for y in 0..bands[0].h {
            for x in (0..bands[0].w).step_by(LANES) {
                let (a, b) = self.get(simd, 2 * y, 2 * x).deinterleave(self.get(simd, 2 * y, 2 * x + LANES));
                let (c, d) =
                    self.get(simd, 2 * y + 1, 2 * x).deinterleave(self.get(simd, 2 * y + 1, 2 * x + LANES));
                let values = [(a + b) + (c + d), (a + b) - (c + d), (a - b) + (c - d), (a - b) - (c - d)];
                for (band, values) in bands.iter_mut().zip(values) {
                    band.set(y, x, values);
                }
            }
        }
    }

    #[inline(always)]
    fn synthesise_rows<S: Simd>(&mut self, simd: S, [ll, lh, hl, hh]: &[Self; 4]) {
        for y in 0..ll.h {
            for x in (0..ll.w).step_by(LANES) {
                let (ll, lh) = (ll.get(simd, y, x), lh.get(simd, y, x));
                let (hl, hh) = (hl.get(simd, y, x), hh.get(simd, y, x));
                for (row, mean, step) in [(2 * y, ll + lh, hl + hh), (2 * y + 1, ll - lh, hl - hh)] {
                    let (left, right) = (mean + step).interleave(mean - step);
                    self.set(row, 2 * x, self.get(simd, row, 2 * x) + left);
                    self.set(row, 2 * x + LANES, self.get(simd, row, 2 * x + LANES) + right);
                }
            }
        }
    }

    /// Going down a column of vectors, each row is read once and added to the `K` sums that it touches.
    #[inline(always)]
    fn convolve_strips<S: Simd, const K: usize>(
        &self,
        simd: S,
        weights: &[f32],
        bias: f32,
        target: &mut Self,
    ) {
        let bias = f32x8::splat(simd, bias);
        let mut taps = [[bias; K]; K];
        for (tap, weight) in taps.as_flattened_mut().iter_mut().zip(&weights[..K * K]) {
            *tap = f32x8::splat(simd, *weight);
        }
        for top in (0..self.h).step_by(STRIP_ROWS) {
            for x in (0..self.w).step_by(LANES) {
                let mut sums = [bias; K];
                for y in top..self.h.min(top + STRIP_ROWS) + K - 1 {
                    let window = self.window::<S, K>(simd, y * self.pitch + x);
                    for ky in (0..K).rev() {
                        sums[ky] = if ky == 0 { bias } else { sums[ky - 1] };
                        for kx in 0..K {
                            sums[ky] = window[kx].mul_add(taps[ky][kx], sums[ky]);
                        }
                    }
                    if y + 1 >= top + K {
                        target.set(y + 1 - K, x, sums[K - 1]);
                    }
                }
            }
        }
    }

    /// Each strip's sums move to f64, which keeps the error of a tall plane as small as a short one's.
    #[inline(always)]
    fn correlate_strips<S: Simd, const K: usize>(&self, simd: S, grad: &Self, sums: &mut [f64]) {
        let zero = f32x8::splat(simd, 0.0);
        for top in (0..self.h).step_by(STRIP_ROWS) {
            for ky in 0..K {
                let (mut products, mut total) = ([zero; K], zero);
                for y in top..self.h.min(top + STRIP_ROWS) {
                    for x in (0..self.w).step_by(LANES) {
                        let grads = grad.get(simd, y, x);
                        let window = self.window::<S, K>(simd, (y + ky) * self.pitch + x);
                        for kx in 0..K {
                            products[kx] = window[kx].mul_add(grads, products[kx]);
                        }
                        total += grads;
                    }
                }
                for (sum, products) in sums[ky * K..].iter_mut().zip(products) {
                    *sum += f64::from(products.reduce_sum());
                }
                if ky == 0 {
                    sums[K * K] += f64::from(total.reduce_sum());
                }
            }
        }
    }

    #[inline(always)]
    fn get<S: Simd>(&self, simd: S, y: usize, x: usize) -> f32x8<S> {
        let start = self.origin + y * self.pitch + x;
        f32x8::from_slice(simd, &self.values[start..start + LANES])
    }

    #[inline(always)]
    fn set<S: Simd>(&mut self, y: usize, x: usize, vector: f32x8<S>) {
        let start = self.origin + y * self.pitch + x;
        vector.store_slice(&mut self.values[start..start + LANES]);
    }

    /// The vectors that start at each of `K` neighbouring values.
    #[inline(always)]
    fn window<S: Simd, const K: usize>(&self, simd: S, start: usize) -> [f32x8<S>; K] {
        let values = &self.values[start..start + LANES + K - 1];
        let mut window = [f32x8::splat(simd, 0.0); K];
        for kx in 0..K {
            window[kx] = f32x8::from_slice(simd, &values[kx..kx + LANES]);
        }
        window
    }
}
