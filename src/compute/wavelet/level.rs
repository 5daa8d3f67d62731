//! One level of the image transform: a plane, its four bands, and the filters between them.

use super::FilterBank;
use crate::compute::problem::{Dwt, Mode};
use crate::compute::tensor::Shape;

/// Coefficient `i` and tap `t` meet sample `2i + t − before`, in both directions.
#[derive(Clone)]
pub struct Level {
    pub dwt: Dwt,
    pub plane: Shape,
    pub band: Shape,
    pub before: usize,
    /// The low-pass one and the high-pass one.
    pub filters: [Vec<f32>; 2],
}

impl Level {
    /// Level 1 is the finest.
    pub fn new(dwt: Dwt, image: Shape, number: usize) -> Self {
        let (bank, taps) = (FilterBank::of(dwt.wavelet), dwt.wavelet.taps());
        let pair = if dwt.is_inverse { bank.synthesis } else { bank.analysis };
        Self {
            dwt,
            plane: dwt.shape(image, number - 1),
            band: dwt.shape(image, number),
            before: if dwt.mode == Mode::Periodization { taps / 2 - 1 } else { taps - 2 },
            filters: pair.in_f32(),
        }
    }

    pub fn taps(&self) -> usize {
        self.filters[0].len()
    }

    /// The rows of the plane that a row of the bands is made from, each with its weight in the two filters.
    pub fn analysis_rows(&self, band_row: usize) -> impl Iterator<Item = (usize, [f32; 2])> {
        (0..self.taps()).flat_map(move |tap| {
            let terms = self.dwt.mode.terms((2 * band_row + tap) as i64 - self.before as i64, self.plane.h);
            terms.map(move |(row, weight)| (row, self.filters.each_ref().map(|filter| weight * filter[tap])))
        })
    }

    /// The rows of the bands that a row of the plane is made from, each with the tap that joins them. They
    /// wrap around, which only periodization needs.
    pub fn synthesis_rows(&self, row: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let (position, height) = (row + self.before, self.band.h as isize);
        let band_row = move |tap: usize| ((position as isize - tap as isize) / 2).rem_euclid(height) as usize;
        (position % 2..self.taps()).step_by(2).map(move |tap| (band_row(tap), tap))
    }
}
