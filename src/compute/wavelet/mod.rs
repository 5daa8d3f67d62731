//! Wavelet filter banks, and the geometry and arithmetic of one level of the transform.

mod level;
mod rows;

pub use level::Level;
pub use rows::RowBuffers;

use crate::compute::problem::Wavelet;

/// A low-pass and a high-pass filter, in the order in which they lie over the signal.
#[derive(Clone, Debug)]
pub struct FilterPair {
    pub low: Vec<f64>,
    pub high: Vec<f64>,
}

#[derive(Clone, Debug)]
pub struct FilterBank {
    /// PyWavelets' decomposition filters, reversed.
    pub analysis: FilterPair,
    /// PyWavelets' reconstruction filters.
    pub synthesis: FilterPair,
}

impl FilterBank {
    pub fn of(wavelet: Wavelet) -> Self {
        let (analysis, synthesis) = (wavelet.dual().synthesis_low_pass(), wavelet.synthesis_low_pass());
        // The analysis's high-pass filter is the synthesis's low-pass one, mirrored and with alternating
        // signs, and the other way round.
        let mirror = |low: &[f64]| {
            low.iter().rev().zip([1.0, -1.0].iter().cycle()).map(|(tap, sign)| tap * sign).collect()
        };
        Self {
            analysis: FilterPair { low: analysis.to_vec(), high: mirror(synthesis) },
            synthesis: FilterPair { low: synthesis.to_vec(), high: mirror(analysis) },
        }
    }
}

impl FilterPair {
    /// The low-pass and the high-pass filter, as the kernels take them.
    pub fn in_f32(&self) -> [Vec<f32>; 2] {
        [&self.low, &self.high].map(|filter| filter.iter().map(|&tap| tap as f32).collect())
    }

    /// The scaling function and the wavelet function, sampled `2^refinements` times for each tap. This is the
    /// cascade algorithm: it synthesises a single coefficient through that many levels.
    pub fn functions(&self, refinements: usize) -> [Vec<f64>; 2] {
        let refined = |coarse: Vec<f64>, filter: &Vec<f64>| {
            let mut fine = vec![0.0; 2 * coarse.len() + filter.len() - 2];
            for (index, value) in coarse.iter().enumerate() {
                let terms = fine[2 * index..].iter_mut().zip(filter);
                terms.for_each(|(sum, tap)| *sum += std::f64::consts::SQRT_2 * tap * value);
            }
            fine
        };
        [&self.low, &self.high].map(|first| {
            [first].into_iter().chain(std::iter::repeat(&self.low)).take(refinements).fold(vec![1.0], refined)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bank_but_meyers_reconstructs_perfectly() {
        for wavelet in Wavelet::all() {
            let FilterBank { analysis, synthesis } = FilterBank::of(wavelet);
            assert_eq!([analysis.low.len(), synthesis.low.len()], [wavelet.taps(); 2]);
            let errors = (0..wavelet.taps()).step_by(2).flat_map(|shift| {
                let dot = |a: &[f64], b: &[f64]| a[shift..].iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
                let same = f64::from(shift == 0);
                [
                    dot(&analysis.low, &synthesis.low) - same,
                    dot(&analysis.high, &synthesis.high) - same,
                    dot(&analysis.low, &synthesis.high),
                    dot(&analysis.high, &synthesis.low),
                ]
            });
            let worst = errors.map(f64::abs).fold(0.0, f64::max);
            let expected = if wavelet.reconstructs_perfectly() { 0.0..1e-10 } else { 1e-3..3e-3 };
            assert!(expected.contains(&worst), "{wavelet:?}: {worst}");
        }
    }

    #[test]
    fn the_cascade_finds_the_known_values_of_db2() {
        let [scaling, wavelet] = FilterBank::of(Wavelet::named("db2").unwrap()).synthesis.functions(10);
        // The scaling function peaks at (1 + √3) / 2, and the wavelet at √3.
        let peak = |values: &[f64]| values.iter().copied().fold(0.0, f64::max);
        assert!((peak(&scaling) - 1.366).abs() < 0.01 && (peak(&wavelet) - 1.732).abs() < 0.01);
        let integral = |values: &[f64]| values.iter().sum::<f64>() / 1024.0;
        assert!((integral(&scaling) - 1.0).abs() < 1e-9 && integral(&wavelet).abs() < 1e-9);
    }
}
