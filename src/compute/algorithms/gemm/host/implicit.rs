//! The CPU's implicit GEMM. Each row of B is a run of one buffer, such as a patch of the input shifted by a
//! tap, so nothing is packed. A tile of C stays in registers for the whole of K.

use crate::compute::simd::{self, Vectorised, Vectors};

/// The most rows of C in a tile.
pub const TILE_ROWS: usize = 6;
/// C's rows are multiples of this, which is the widest vector.
pub const ROW_MULTIPLE: usize = 16;

/// For each K, where its value lies in a row of A, and where its row begins in B.
pub struct Offsets {
    pairs: Vec<[u32; 2]>,
    greatest: [usize; 2],
}

impl FromIterator<[u32; 2]> for Offsets {
    fn from_iter<I: IntoIterator<Item = [u32; 2]>>(pairs: I) -> Self {
        let pairs = Vec::from_iter(pairs);
        let greatest = [0, 1].map(|side| pairs.iter().map(|pair| pair[side] as usize).max().unwrap_or(0));
        Self { pairs, greatest }
    }
}

/// `c[i][j] = bias[i] + Σ a[i × a_pitch + p] × b[q + j]`, over each pair of offsets `[p, q]`.
pub struct ImplicitGemm<'a> {
    pub a: &'a [f32],
    pub a_pitch: usize,
    pub b: &'a [f32],
    pub offsets: &'a Offsets,
    /// One for each row of C, of which there are at most [`TILE_ROWS`].
    pub bias: &'a [f32],
    pub c: &'a mut [f32],
}

impl ImplicitGemm<'_> {
    pub fn compute(self) {
        simd::with_widest(self);
    }

    #[inline(always)]
    fn rows<V: Vectors, const ROWS: usize>(mut self, vectors: V) {
        let (n, mut left) = (self.c.len() / ROWS, 0);
        while left < n {
            // A single row needs eight sums to hide an FMA's latency. Only AVX-512 has registers for 6 × 4.
            left += match (n - left) / V::LANES {
                8.. if ROWS == 1 => self.tile::<V, ROWS, 8>(vectors, left),
                4.. if ROWS <= 2 || V::LANES == 16 => self.tile::<V, ROWS, 4>(vectors, left),
                2.. => self.tile::<V, ROWS, 2>(vectors, left),
                _ => self.tile::<V, ROWS, 1>(vectors, left),
            };
        }
    }

    /// Returns its width.
    #[inline(always)]
    #[allow(unsafe_code, reason = "a bounds check for each load would crowd out the FMAs")]
    fn tile<V: Vectors, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        vectors: V,
        left: usize,
    ) -> usize {
        let ([greatest_a, greatest_b], width) = (self.offsets.greatest, VECTORS * V::LANES);
        let a: [&[f32]; ROWS] = std::array::from_fn(|row| &self.a[row * self.a_pitch..][..=greatest_a]);
        let b = &self.b[left..][..greatest_b + width];
        let zero = vectors.splat(0.0);
        let mut accumulators = [[zero; VECTORS]; ROWS];
        for (sums, &bias) in accumulators.iter_mut().zip(self.bias) {
            *sums = [vectors.splat(bias); VECTORS];
        }
        for &[p, q] in &self.offsets.pairs {
            // SAFETY: `b` was cut to hold this width from the greatest offset on.
            let values = unsafe { b.get_unchecked(q as usize..q as usize + width) };
            let mut b = [zero; VECTORS];
            for (at, b) in b.iter_mut().enumerate() {
                *b = vectors.load(&values[at * V::LANES..]);
            }
            for (sums, a) in accumulators.iter_mut().zip(a) {
                // SAFETY: each row of `a` was cut to end with the greatest offset.
                let a = vectors.splat(unsafe { *a.get_unchecked(p as usize) });
                for (sum, b) in sums.iter_mut().zip(&b) {
                    *sum = vectors.mul_add(a, *b, *sum);
                }
            }
        }
        let n = self.c.len() / ROWS;
        for (row, sums) in accumulators.iter().enumerate() {
            let c = &mut self.c[row * n + left..][..width];
            for (at, &sum) in sums.iter().enumerate() {
                vectors.store(sum, &mut c[at * V::LANES..]);
            }
        }
        width
    }
}

impl Vectorised for ImplicitGemm<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vectors>(self, vectors: V) {
        match self.bias.len() {
            1 => self.rows::<V, 1>(vectors),
            2 => self.rows::<V, 2>(vectors),
            3 => self.rows::<V, 3>(vectors),
            4 => self.rows::<V, 4>(vectors),
            5 => self.rows::<V, 5>(vectors),
            _ => self.rows::<V, TILE_ROWS>(vectors),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tile_and_tail_is_exact_on_small_integers_with_each_kind_of_vector() {
        let values =
            |count: usize, seed| Vec::from_iter((0..count).map(|i| ((i * i + seed) % 13) as f32 - 6.0));
        let (a, b, n) = (values(40, 1), values(300, 2), 15 * ROW_MULTIPLE);
        let offsets = Offsets::from_iter([[3, 0], [0, 17], [4, 58], [1, 1]]);
        for rows in 1..=TILE_ROWS {
            let bias = values(rows, 3);
            let entry = |index: usize| {
                let product = |&[p, q]: &[u32; 2]| a[index / n * 7 + p as usize] * b[q as usize + index % n];
                bias[index / n] + offsets.pairs.iter().map(product).sum::<f32>()
            };
            let (mut widest, mut portable) = (vec![f32::NAN; rows * n], vec![f32::NAN; rows * n]);
            let gemm = |c| ImplicitGemm { a: &a, a_pitch: 7, b: &b, offsets: &offsets, bias: &bias, c };
            gemm(&mut widest).compute();
            simd::with_portable(gemm(&mut portable));
            let expected = Vec::from_iter((0..rows * n).map(entry));
            assert!(widest == expected && portable == expected, "{rows} rows");
        }
    }
}
