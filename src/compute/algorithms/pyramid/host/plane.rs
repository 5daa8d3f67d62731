//! A plane with a margin of zeros, and the arithmetic on it.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x4, f32x8};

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
    before: usize,
    origin: usize,
    values: Vec<f32>,
}

impl Plane {
    /// Zeros, with room for whole vectors under a `k`×`k` filter that reaches `before` up and left.
    pub fn new(h: usize, w: usize, k: usize, before: usize) -> Self {
        let pitch = w.next_multiple_of(LANES) + k - 1;
        // One more row completes the last 2×2 blocks of an odd height.
        let rows = h + k;
        Self { h, w, pitch, before, origin: before * pitch + before, values: vec![0.0; rows * pitch] }
    }

    /// The multiply-adds for one tap. Rows are whole vectors, and each strip reads `k - 1` rows of the one
    /// before.
    pub fn filtered_pixels(h: usize, w: usize, k: usize) -> usize {
        (h + (h - 1) / STRIP_ROWS * (k - 1)) * w.next_multiple_of(LANES)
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

    /// Adds each tap's correlation with `grad` to its accumulator, and the sum of `grad` to the last one.
    pub fn correlate(&self, k: usize, grad: &Self, accumulators: &mut [f64]) {
        with_size!(k, self.correlate_with(grad, accumulators));
    }

    fn convolve_with<const K: usize>(&self, weights: &[f32], bias: f32, target: &mut Self) {
        dispatch!(Level::new(), simd => self.convolve_columns::<_, K>(simd, weights, bias, target));
    }

    fn correlate_with<const K: usize>(&self, grad: &Self, accumulators: &mut [f64]) {
        dispatch!(Level::new(), simd => self.correlate_strips::<_, K>(simd, grad, accumulators));
    }

    /// Past the plane's edges zeros give zeros, so the bands' margins stay zero.
    #[inline(always)]
    fn analyse_rows<S: Simd>(&self, simd: S, [ll, lh, hl, hh]: &mut [Self; 4]) {
        let count = ll.w.div_ceil(4);
        for y in 0..ll.h {
            let (top, bottom) = (self.quads(2 * y, 2 * count), self.quads(2 * y + 1, 2 * count));
            let (ll, lh) = (ll.quads_mut(y, count), lh.quads_mut(y, count));
            let (hl, hh) = (hl.quads_mut(y, count), hh.quads_mut(y, count));
            for i in 0..count {
                let vector = |row: &[[f32; 4]], half: usize| f32x4::from_slice(simd, &row[2 * i + half]);
                let (a, b) = vector(top, 0).deinterleave(vector(top, 1));
                let (c, d) = vector(bottom, 0).deinterleave(vector(bottom, 1));
                ((a + b) + (c + d)).store_slice(&mut ll[i]);
                ((a + b) - (c + d)).store_slice(&mut lh[i]);
                ((a - b) + (c - d)).store_slice(&mut hl[i]);
                ((a - b) - (c - d)).store_slice(&mut hh[i]);
            }
        }
    }

    #[inline(always)]
    fn synthesise_rows<S: Simd>(&mut self, simd: S, [ll, lh, hl, hh]: &[Self; 4]) {
        let count = ll.w.div_ceil(4);
        for y in 0..ll.h {
            let (ll, lh, hl, hh) =
                (ll.quads(y, count), lh.quads(y, count), hl.quads(y, count), hh.quads(y, count));
            let (top, bottom) = self.values[self.origin + 2 * y * self.pitch..].split_at_mut(self.pitch);
            let (top, bottom) = (&mut top.as_chunks_mut().0[..count], &mut bottom.as_chunks_mut().0[..count]);
            for i in 0..count {
                let vector = |band: &[[f32; 4]]| f32x4::from_slice(simd, &band[i]);
                let (ll, lh, hl, hh) = (vector(ll), vector(lh), vector(hl), vector(hh));
                add_pairs(&mut top[i], ll + lh, hl + hh);
                add_pairs(&mut bottom[i], ll - lh, hl - hh);
            }
        }
    }

    /// The start of a row in vectors of four, the widest that every CPU can interleave cheaply.
    #[inline(always)]
    fn quads(&self, y: usize, count: usize) -> &[[f32; 4]] {
        &self.values[self.origin + y * self.pitch..].as_chunks().0[..count]
    }

    #[inline(always)]
    fn quads_mut(&mut self, y: usize, count: usize) -> &mut [[f32; 4]] {
        &mut self.values[self.origin + y * self.pitch..].as_chunks_mut().0[..count]
    }

    /// Where the CPU has wider vectors, they take as many columns as they fill.
    #[inline(always)]
    fn convolve_columns<S: Simd, const K: usize>(
        &self,
        simd: S,
        weights: &[f32],
        bias: f32,
        target: &mut Self,
    ) {
        let all = self.w.next_multiple_of(LANES);
        let wide = if S::f32s::LEN > LANES { all - all % S::f32s::LEN } else { 0 };
        if wide > 0 {
            self.convolve_strips::<S, S::f32s, K>(simd, 0..wide, weights, bias, target);
        }
        if wide < all {
            self.convolve_strips::<S, f32x8<S>, K>(simd, wide..all, weights, bias, target);
        }
    }

    /// Going down a column of vectors, each row is read once and added to the `K` sums that it touches.
    #[inline(always)]
    fn convolve_strips<S: Simd, V: SimdFloat<S, Element = f32>, const K: usize>(
        &self,
        simd: S,
        columns: Range<usize>,
        weights: &[f32],
        bias: f32,
        target: &mut Self,
    ) {
        let bias = V::splat(simd, bias);
        let mut taps = [[bias; K]; K];
        for (tap, weight) in taps.as_flattened_mut().iter_mut().zip(&weights[..K * K]) {
            *tap = V::splat(simd, *weight);
        }
        for top in (0..self.h).step_by(STRIP_ROWS) {
            // The margins above and below the plane add nothing, and are left out.
            let bottom = self.h.min(top + STRIP_ROWS);
            let rows = top.max(self.before)..(bottom + K - 1).min(self.before + self.h);
            for x in columns.clone().step_by(V::LEN) {
                // After row `y`, `accumulators[ky]` belongs to the output row `y - ky`.
                let mut accumulators = [bias; K];
                for y in rows.clone() {
                    let window = self.window::<S, V, K>(simd, y * self.pitch + x);
                    for ky in (0..K).rev() {
                        accumulators[ky] = if ky == 0 { bias } else { accumulators[ky - 1] };
                        for kx in 0..K {
                            accumulators[ky] = window[kx].mul_add(taps[ky][kx], accumulators[ky]);
                        }
                    }
                    if y + 1 >= top + K {
                        target.set(y + 1 - K, x, accumulators[K - 1]);
                    }
                }
                for (ky, &sum) in accumulators[..K - 1].iter().enumerate() {
                    if (top + ky..bottom + ky).contains(&(rows.end - 1)) {
                        target.set(rows.end - 1 - ky, x, sum);
                    }
                }
            }
        }
    }

    /// Each strip's sums move to f64, which keeps the error of a tall plane as small as a short one's.
    #[inline(always)]
    fn correlate_strips<S: Simd, const K: usize>(&self, simd: S, grad: &Self, accumulators: &mut [f64]) {
        let zero = f32x8::splat(simd, 0.0);
        for top in (0..self.h).step_by(STRIP_ROWS) {
            for ky in 0..K {
                let (mut products, mut total) = ([zero; K], zero);
                for y in top..self.h.min(top + STRIP_ROWS) {
                    for x in (0..self.w).step_by(LANES) {
                        let [grads] = grad.window::<S, f32x8<S>, 1>(simd, grad.origin + y * grad.pitch + x);
                        let window = self.window::<S, f32x8<S>, K>(simd, (y + ky) * self.pitch + x);
                        for kx in 0..K {
                            products[kx] = window[kx].mul_add(grads, products[kx]);
                        }
                        total += grads;
                    }
                }
                for (sum, products) in accumulators[ky * K..].iter_mut().zip(products) {
                    *sum += f64::from(products.reduce_sum());
                }
                if ky == 0 {
                    accumulators[K * K] += f64::from(total.reduce_sum());
                }
            }
        }
    }

    #[inline(always)]
    fn set<S: Simd, V: SimdFloat<S, Element = f32>>(&mut self, y: usize, x: usize, vector: V) {
        let start = self.origin + y * self.pitch + x;
        vector.store_slice(&mut self.values[start..start + V::LEN]);
    }

    /// The vectors that start at each of `K` neighbouring values.
    #[inline(always)]
    fn window<S: Simd, V: SimdFloat<S, Element = f32>, const K: usize>(
        &self,
        simd: S,
        start: usize,
    ) -> [V; K] {
        let values = &self.values[start..start + V::LEN + K - 1];
        let mut window = [V::splat(simd, 0.0); K];
        for kx in 0..K {
            window[kx] = V::from_slice(simd, &values[kx..kx + V::LEN]);
        }
        window
    }
}

/// Adds `mean + step` and `mean - step` to each pair of neighbours.
#[inline(always)]
fn add_pairs<S: Simd>(pixels: &mut [f32; 8], mean: f32x4<S>, step: f32x4<S>) {
    let ((left, right), addends) = (pixels.split_at_mut(4), (mean + step).interleave(mean - step));
    (f32x4::from_slice(mean.simd, left) + addends.0).store_slice(left);
    (f32x4::from_slice(mean.simd, right) + addends.1).store_slice(right);
}
