//! A plane with a margin of zeros, and the arithmetic on it.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};

/// A tile's sums and the values under one tap fill the sixteen registers of AVX2.
const TILE_ROWS: usize = 7;
const LANES: usize = 8;

type Tile<S> = [f32x8<S>; TILE_ROWS];

#[derive(Clone)]
pub struct Plane {
    pub h: usize,
    pub w: usize,
    pitch: usize,
    origin: usize,
    values: Vec<f32>,
}

impl Plane {
    /// Zeros, with room for whole tiles under a `k`×`k` filter that reaches `before` up and left.
    pub fn new(h: usize, w: usize, k: usize, before: usize) -> Self {
        let pitch = w.next_multiple_of(LANES) + k - 1;
        // One more row completes the last 2×2 blocks of an odd height.
        let rows = h.next_multiple_of(TILE_ROWS) + k;
        Self { h, w, pitch, origin: before * pitch + before, values: vec![0.0; rows * pitch] }
    }

    /// The multiply-adds of one tap over whole tiles.
    pub fn tiled_pixels(h: usize, w: usize) -> usize {
        h.next_multiple_of(TILE_ROWS) * w.next_multiple_of(LANES)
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
        dispatch!(Level::new(), _ => self.analyse_rows(bands));
    }

    /// Adds the inverse of [`Self::analyse`], times four. It may write past an odd side.
    pub fn add_synthesis(&mut self, bands: &[Self; 4]) {
        dispatch!(Level::new(), _ => self.synthesise_rows(bands));
    }

    /// `weights` are `k`×`k`, as this plane's margin was made for. It may write past `target`'s sides.
    pub fn convolve(&self, k: usize, weights: &[f32], bias: f32, target: &mut Self) {
        // The common sizes get loops that are unrolled.
        dispatch!(Level::new(), simd => match k {
            3 => self.convolve_tiles(simd, 3, weights, bias, target),
            5 => self.convolve_tiles(simd, 5, weights, bias, target),
            7 => self.convolve_tiles(simd, 7, weights, bias, target),
            _ => self.convolve_tiles(simd, k, weights, bias, target),
        });
    }

    /// Adds each tap's correlation with `grad` to `sums`, and to the last of them the sum of `grad`.
    pub fn correlate(&self, k: usize, grad: &Self, sums: &mut [f64]) {
        dispatch!(Level::new(), simd => match k {
            3 => self.correlate_tiles(simd, 3, grad, sums),
            5 => self.correlate_tiles(simd, 5, grad, sums),
            7 => self.correlate_tiles(simd, 7, grad, sums),
            _ => self.correlate_tiles(simd, k, grad, sums),
        });
    }

    #[inline(always)]
    fn analyse_rows(&self, bands: &mut [Self; 4]) {
        let [ll, lh, hl, hh] = bands;
        let width = ll.w;
        for y in 0..ll.h {
            let pairs =
                |row: usize| &self.values[self.origin + row * self.pitch..].as_chunks::<2>().0[..width];
            let (top, bottom) = (pairs(2 * y), pairs(2 * y + 1));
            let (ll, lh) = (&mut ll.row_mut(y)[..width], &mut lh.row_mut(y)[..width]);
            let (hl, hh) = (&mut hl.row_mut(y)[..width], &mut hh.row_mut(y)[..width]);
            for x in 0..width {
                let ([a, b], [c, d]) = (top[x], bottom[x]);
                (ll[x], lh[x]) = ((a + b) + (c + d), (a + b) - (c + d));
                (hl[x], hh[x]) = ((a - b) + (c - d), (a - b) - (c - d));
            }
        }
    }

    #[inline(always)]
    fn synthesise_rows(&mut self, bands: &[Self; 4]) {
        let width = bands[0].w;
        for y in 0..bands[0].h {
            let row = |band: usize| &bands[band].row(y)[..width];
            let (ll, lh, hl, hh) = (row(0), row(1), row(2), row(3));
            let (top, bottom) = self.values[self.origin + 2 * y * self.pitch..].split_at_mut(self.pitch);
            let (top, bottom) = (&mut top.as_chunks_mut().0[..width], &mut bottom.as_chunks_mut().0[..width]);
            for x in 0..width {
                let ([a, b], [c, d]) = (top[x], bottom[x]);
                top[x] = [a + (ll[x] + lh[x]) + (hl[x] + hh[x]), b + (ll[x] + lh[x]) - (hl[x] + hh[x])];
                bottom[x] = [c + (ll[x] - lh[x]) + (hl[x] - hh[x]), d + (ll[x] - lh[x]) - (hl[x] - hh[x])];
            }
        }
    }

    #[inline(always)]
    fn convolve_tiles<S: Simd>(&self, simd: S, k: usize, weights: &[f32], bias: f32, target: &mut Self) {
        let weights = &weights[..k * k];
        for y in (0..self.h).step_by(TILE_ROWS) {
            for x in (0..self.w).step_by(LANES) {
                let mut sums = [f32x8::splat(simd, bias); TILE_ROWS];
                for kx in 0..k {
                    let mut window = self.tile(simd, y * self.pitch + x + kx);
                    for ky in 0..k {
                        for (sum, values) in sums.iter_mut().zip(window) {
                            *sum = values.mul_add(weights[ky * k + kx], *sum);
                        }
                        window = self.slid_down(simd, window, (y + ky) * self.pitch + x + kx);
                    }
                }
                for (row, sum) in sums.iter().enumerate() {
                    sum.store_slice(
                        &mut target.values[target.origin + (y + row) * target.pitch + x..][..LANES],
                    );
                }
            }
        }
    }

    #[inline(always)]
    fn correlate_tiles<S: Simd>(&self, simd: S, k: usize, grad: &Self, sums: &mut [f64]) {
        let zero = f32x8::splat(simd, 0.0);
        let mut strip_sums = vec![zero; k * k + 1];
        for y in (0..self.h).step_by(TILE_ROWS) {
            for x in (0..self.w).step_by(LANES) {
                let grads = grad.tile(simd, grad.origin + y * grad.pitch + x);
                for kx in 0..k {
                    let mut window = self.tile(simd, y * self.pitch + x + kx);
                    for ky in 0..k {
                        let mut sum = strip_sums[ky * k + kx];
                        for (values, grads) in window.into_iter().zip(grads) {
                            sum = values.mul_add(grads, sum);
                        }
                        strip_sums[ky * k + kx] = sum;
                        window = self.slid_down(simd, window, (y + ky) * self.pitch + x + kx);
                    }
                }
                for grads in grads {
                    strip_sums[k * k] += grads;
                }
            }
            // Moving each strip's sums to f64 keeps the error of a large plane as small as a small one's.
            for (sum, strip_sum) in sums.iter_mut().zip(&mut strip_sums) {
                *sum += f64::from(std::mem::replace(strip_sum, zero).reduce_sum());
            }
        }
    }

    #[inline(always)]
    fn tile<S: Simd>(&self, simd: S, corner: usize) -> Tile<S> {
        let mut tile = [f32x8::splat(simd, 0.0); TILE_ROWS];
        for (row, values) in tile.iter_mut().enumerate() {
            *values = f32x8::from_slice(simd, &self.values[corner + row * self.pitch..][..LANES]);
        }
        tile
    }

    /// The tile one row below the one at `corner`, for one read.
    #[inline(always)]
    fn slid_down<S: Simd>(&self, simd: S, tile: Tile<S>, corner: usize) -> Tile<S> {
        let [_, a, b, c, d, e, f] = tile;
        [a, b, c, d, e, f, f32x8::from_slice(simd, &self.values[corner + TILE_ROWS * self.pitch..][..LANES])]
    }
}
