//! Along one axis, the positions in a source that a position in a target reads.

use crate::compute::problem::Mode;

/// Position `group · q + r` reads `q · stride + r · step + offset + tap · dilation` for each tap.
#[derive(Clone, Debug)]
pub struct Reach {
    /// The source's size along the axis.
    pub size: usize,
    pub group: usize,
    pub stride: i64,
    pub step: i64,
    pub offset: i64,
    pub taps: usize,
    pub dilation: i64,
    /// Above 1, the source's values are this far apart, with implicit zeros between them.
    pub spread: usize,
    /// What lies beyond the source's ends.
    pub edge: Mode,
    /// By `r` and then by tap. Empty where they are parameters of the layer.
    pub weights: Vec<f32>,
}

impl Reach {
    pub fn copy(size: usize) -> Self {
        Self { weights: vec![1.0], ..Self::filter(size, 1, 0) }
    }

    pub fn filter(size: usize, taps: usize, before: usize) -> Self {
        Self {
            size,
            group: 1,
            stride: 1,
            step: 0,
            offset: -(before as i64),
            taps,
            dilation: 1,
            spread: 1,
            edge: Mode::Zero,
            weights: Vec::new(),
        }
    }

    /// A wavelet analysis: from the low band to the plane that it is computed from.
    pub fn analysis(size: usize, low_pass: &[f64], before: usize) -> Self {
        let weights = low_pass.iter().map(|&tap| tap as f32).collect();
        Self { stride: 2, weights, ..Self::filter(size, low_pass.len(), before) }
    }

    /// A wavelet synthesis: from a plane to the bands that it is computed from.
    pub fn synthesis(size: usize, taps: usize, before: usize) -> Self {
        Self { offset: before as i64, dilation: -1, spread: 2, ..Self::filter(size, taps, 0) }
    }

    /// Where a tap lies on the source, with the zeros of any spreading counted.
    pub fn position(&self, position: usize, tap: usize) -> i64 {
        let (whole, rest) = ((position / self.group) as i64, (position % self.group) as i64);
        whole * self.stride + rest * self.step + self.offset + tap as i64 * self.dilation
    }

    /// Each position that is read, with its weight if that is known.
    pub fn of(&self, position: usize) -> impl Iterator<Item = (usize, Option<f32>)> {
        let (rest, spread) = (position % self.group, self.spread as i64);
        let positions = (0..self.taps).map(move |tap| (tap, self.position(position, tap)));
        positions.filter(move |(_, at)| at % spread == 0).flat_map(move |(tap, at)| {
            let weight = (rest * self.taps + tap).checked_rem(self.weights.len()).map(|it| self.weights[it]);
            let terms = self.edge.terms(at / spread, self.size);
            terms.map(move |(source, factor)| (source, weight.map(|weight| factor * weight)))
        })
    }
}
