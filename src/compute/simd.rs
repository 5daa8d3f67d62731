//! The widest vectors of f32 that the CPU has. `fearless_simd` supplies all but the AVX-512 of Skylake and
//! Cascade Lake servers, which it passes over although a GEMM runs nearly twice as fast with it.
#![allow(unsafe_code, reason = "intrinsics")]

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x4};

/// One kind of vector. A value of this type proves that the CPU has its instructions.
pub trait Vectors: Copy {
    type Vector: Copy;
    const LANES: usize;

    fn splat(self, value: f32) -> Self::Vector;
    /// Loads the first `LANES` values.
    fn load(self, values: &[f32]) -> Self::Vector;
    fn store(self, vector: Self::Vector, values: &mut [f32]);
    /// `a × b + c`.
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// The same, with the product rounded first.
    fn mul_then_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
}

/// Work that is compiled for each kind of vector. `run`, and all that it calls, must be `#[inline(always)]`.
pub trait Vectorised {
    type Output;

    fn run<V: Vectors>(self, vectors: V) -> Self::Output;
}

pub fn with_widest<Work: Vectorised>(work: Work) -> Work::Output {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        // SAFETY: the CPU has that feature.
        return unsafe { avx512::run(work) };
    }
    with_portable(work)
}

pub fn with_portable<Work: Vectorised>(work: Work) -> Work::Output {
    dispatch!(Level::new(), simd => work.run(Portable(simd)))
}

/// Sets each value of `target` to the sum of the slices' values at that index, each times its slice's weight.
/// No multiply-add is fused, so opposite terms cancel exactly, and every CPU gives the same bits.
pub fn weighted_sum(target: &mut [f32], terms: &[(&[f32], f32)]) {
    with_widest(WeightedSum { target, terms });
}

/// Starts to bring these values into L2, on the CPUs whose instruction for that is stable in Rust.
pub fn prefetch(values: &[f32]) {
    #[cfg(target_arch = "x86_64")]
    for line in values.chunks(16) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 CPU has SSE, and a prefetch changes nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = values;
}

/// Copies rows of values. The target comes with the distance between its rows, and the source with that and
/// the distance between the values that are taken.
pub fn copy_rows(
    (target, target_pitch): (&mut [f32], usize),
    (source, [source_pitch, step]): (&[f32], [usize; 2]),
    [rows, columns]: [usize; 2],
) {
    let rows = target.chunks_mut(target_pitch).zip(source.chunks(source_pitch)).take(rows);
    dispatch!(Level::new(), simd => copy_each_row(simd, rows, columns, step));
}

#[inline(always)]
fn copy_each_row<'a, S: Simd>(
    simd: S,
    rows: impl Iterator<Item = (&'a mut [f32], &'a [f32])>,
    columns: usize,
    step: usize,
) {
    for (target, source) in rows {
        let (target, source) = (&mut target[..columns], &source[..(columns - 1) * step + 1]);
        match step {
            1 => target.copy_from_slice(source),
            2 if columns > S::f32s::LEN => copy_evens::<S, S::f32s>(simd, target, source),
            2 if columns > 4 => copy_evens::<S, f32x4<S>>(simd, target, source),
            _ => target.iter_mut().zip(source.iter().step_by(step)).for_each(|(to, from)| *to = *from),
        }
    }
}

/// Rows are short, so the last vector overlaps the one before it, and no loop is left for single values.
#[inline(always)]
fn copy_evens<S: Simd, V: SimdFloat<S, Element = f32>>(simd: S, target: &mut [f32], source: &[f32]) {
    for (to, from) in target.chunks_exact_mut(V::LEN).zip(source.chunks_exact(2 * V::LEN)) {
        V::from_slice(simd, &from[..V::LEN]).unzip_low(V::from_slice(simd, &from[V::LEN..])).store_slice(to);
    }
    let (from, last) = (&source[source.len() - 2 * V::LEN..], target.len() - V::LEN);
    let evens = V::from_slice(simd, &from[..V::LEN]).unzip_high(V::from_slice(simd, &from[V::LEN..]));
    evens.store_slice(&mut target[last..]);
}

struct WeightedSum<'a> {
    target: &'a mut [f32],
    terms: &'a [(&'a [f32], f32)],
}

impl WeightedSum<'_> {
    /// Computes `COUNT` vectors at a time from `start` on, while they fit. Returns where it stopped.
    #[inline(always)]
    fn in_vectors<V: Vectors, const COUNT: usize>(&mut self, vectors: V, mut start: usize) -> usize {
        while let Some(target) = self.target.get_mut(start..start + COUNT * V::LANES) {
            let mut sums = [vectors.splat(0.0); COUNT];
            for &(values, weight) in self.terms {
                let (values, weight) = (&values[start..start + COUNT * V::LANES], vectors.splat(weight));
                for (index, sum) in sums.iter_mut().enumerate() {
                    *sum = vectors.mul_then_add(vectors.load(&values[index * V::LANES..]), weight, *sum);
                }
            }
            for (index, sum) in sums.into_iter().enumerate() {
                vectors.store(sum, &mut target[index * V::LANES..]);
            }
            start += COUNT * V::LANES;
        }
        start
    }
}

impl Vectorised for WeightedSum<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vectors>(mut self, vectors: V) {
        // Four independent sums hide the latency of an addition.
        let done = self.in_vectors::<V, 4>(vectors, 0);
        let done = self.in_vectors::<V, 1>(vectors, done);
        for (index, sum) in self.target.iter_mut().enumerate().skip(done) {
            *sum = self.terms.iter().fold(0.0, |sum, (values, weight)| values[index] * weight + sum);
        }
    }
}

#[derive(Clone, Copy)]
struct Portable<S>(S);

impl<S: Simd> Vectors for Portable<S> {
    type Vector = S::f32s;
    const LANES: usize = S::f32s::LEN;

    #[inline(always)]
    fn splat(self, value: f32) -> S::f32s {
        S::f32s::splat(self.0, value)
    }

    #[inline(always)]
    fn load(self, values: &[f32]) -> S::f32s {
        S::f32s::from_slice(self.0, &values[..Self::LANES])
    }

    #[inline(always)]
    fn store(self, vector: S::f32s, values: &mut [f32]) {
        vector.store_slice(&mut values[..Self::LANES]);
    }

    #[inline(always)]
    fn mul_add(self, a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
        a.mul_add(b, c)
    }

    #[inline(always)]
    fn mul_then_add(self, a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
        a * b + c
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::{__m512, _mm512_add_ps, _mm512_fmadd_ps, _mm512_mul_ps};

    use super::{Vectorised, Vectors};

    #[derive(Clone, Copy)]
    struct Avx512;

    #[target_feature(enable = "avx512f")]
    pub fn run<Work: Vectorised>(work: Work) -> Work::Output {
        work.run(Avx512)
    }

    impl Vectors for Avx512 {
        type Vector = __m512;
        const LANES: usize = 16;

        #[inline(always)]
        fn splat(self, value: f32) -> __m512 {
            // SAFETY: only `run` makes an `Avx512`, and it needs the feature too.
            unsafe { std::arch::x86_64::_mm512_set1_ps(value) }
        }

        #[inline(always)]
        fn load(self, values: &[f32]) -> __m512 {
            // SAFETY: as in `splat`, and the slice holds a whole vector.
            unsafe { std::arch::x86_64::_mm512_loadu_ps(values[..16].as_ptr()) }
        }

        #[inline(always)]
        fn store(self, vector: __m512, values: &mut [f32]) {
            // SAFETY: as in `load`.
            unsafe { std::arch::x86_64::_mm512_storeu_ps(values[..16].as_mut_ptr(), vector) }
        }

        #[inline(always)]
        fn mul_add(self, a: __m512, b: __m512, c: __m512) -> __m512 {
            // SAFETY: as in `splat`.
            unsafe { _mm512_fmadd_ps(a, b, c) }
        }

        #[inline(always)]
        fn mul_then_add(self, a: __m512, b: __m512, c: __m512) -> __m512 {
            // SAFETY: as in `splat`.
            unsafe { _mm512_add_ps(_mm512_mul_ps(a, b), c) }
        }
    }
}
