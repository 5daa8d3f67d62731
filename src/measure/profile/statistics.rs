//! Medians, their intervals, and whether two runs differ. Nothing here assumes a distribution.

use super::Run;

/// Times that differ by less than this share are the same.
pub const MARGIN: f64 = 0.03;

/// The value below which this share of the samples lies, interpolated between neighbours.
pub fn quantile(samples: &[f64], share: f64) -> Option<f64> {
    let sorted = sorted(samples);
    let position = share * sorted.len().checked_sub(1)? as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    Some(below + (above - below) * position.fract())
}

/// The two samples between which the true median lies with 95% confidence. It needs at least five
/// samples, which give 94%.
pub fn interval(samples: &[f64]) -> Option<[f64; 2]> {
    let (sorted, count) = (sorted(samples), samples.len() as f64);
    let rank = ((count - 1.96 * count.sqrt()) / 2.0 + 0.5) as usize;
    (samples.len() >= 5).then(|| [sorted[rank.max(1) - 1], sorted[samples.len() - rank.max(1)]])
}

/// Half of that interval, as a share of the median.
pub fn noise(samples: &[f64]) -> Option<f64> {
    let [low, high] = interval(samples)?;
    Some((high - low) / 2.0 / quantile(samples, 0.5)?)
}

fn sorted(samples: &[f64]) -> Vec<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

/// A run's time over its baseline's.
#[derive(Clone, Copy, Debug)]
pub struct Ratio {
    pub estimate: f64,
    pub interval: Option<[f64; 2]>,
    /// Whether it is the median of each round's ratio, and not the ratio of two medians.
    pub is_paired: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Faster,
    Slower,
    Same,
    Unclear,
}

impl Ratio {
    /// `None` unless both are verified. Runs that were interleaved are compared round by round.
    pub fn of(run: &Run, baseline: &Run) -> Option<Self> {
        let (ours, theirs) = (run.verified()?, baseline.verified()?);
        let is_paired = ours.benchmark_id.is_some() && ours.benchmark_id == theirs.benchmark_id;
        Self::of_samples(&ours.samples_us, &theirs.samples_us, is_paired)
    }

    pub fn of_samples(ours: &[f64], theirs: &[f64], is_paired: bool) -> Option<Self> {
        let estimate = quantile(ours, 0.5)? / quantile(theirs, 0.5)?;
        if is_paired {
            let ratios: Vec<f64> = ours.iter().zip(theirs).map(|(ours, theirs)| ours / theirs).collect();
            return Some(Self { estimate: quantile(&ratios, 0.5)?, interval: interval(&ratios), is_paired });
        }
        let spread = noise(ours).zip(noise(theirs)).map(|(ours, theirs)| ours.hypot(theirs).exp());
        Some(Self {
            estimate,
            interval: spread.map(|spread| [estimate / spread, estimate * spread]),
            is_paired,
        })
    }

    pub fn outcome(self) -> Outcome {
        self.outcome_within(MARGIN)
    }

    pub fn outcome_within(self, margin: f64) -> Outcome {
        let (least, most) = (1.0 / (1.0 + margin), 1.0 + margin);
        match self.interval {
            Some([low, high]) if low >= least && high <= most => Outcome::Same,
            Some([low, _]) if low > 1.0 && self.estimate > most => Outcome::Slower,
            Some([_, high]) if high < 1.0 && self.estimate < least => Outcome::Faster,
            _ => Outcome::Unclear,
        }
    }
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Faster => "faster",
            Self::Slower => "slower",
            Self::Same => "same",
            Self::Unclear => "unclear",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::tensor::Noise;

    fn samples(key: u64, count: usize, centre: f32, amplitude: f32) -> Vec<f64> {
        (0..count).map(|index| f64::from(Noise { key, centre, amplitude }.at(index))).collect()
    }

    #[test]
    fn the_interval_holds_the_true_median_19_times_in_20() {
        assert_eq!([interval(&[1.0; 4]), interval(&[3.0, 1.0, 5.0, 2.0, 4.0])], [None, Some([1.0, 5.0])]);
        for count in [6, 9, 15, 40, 200] {
            let holds = |&key: &u64| {
                interval(&samples(key, count, 1.0, 0.5))
                    .is_some_and(|[low, high]| (low..=high).contains(&1.0))
            };
            assert!((1880..1990).contains(&(0..2000).filter(holds).count()), "{count}");
        }
    }

    #[test]
    fn each_outcome_has_its_case() {
        let outcome = |centre, amplitude| {
            Ratio::of_samples(&samples(1, 15, centre, amplitude), &samples(2, 15, 1.0, amplitude), false)
                .unwrap()
                .outcome()
        };
        assert_eq!(
            [outcome(0.9, 0.01), outcome(1.1, 0.01), outcome(1.01, 0.01), outcome(1.0, 0.3)],
            [Outcome::Faster, Outcome::Slower, Outcome::Same, Outcome::Unclear]
        );
    }

    #[test]
    fn pairing_cancels_a_drift_that_both_runs_share() {
        let drift = samples(3, 15, 1.0, 0.5);
        let outcome = |factor: f64, is_paired| {
            let ours: Vec<f64> =
                drift.iter().zip(samples(4, 15, 1.0, 0.01)).map(|(a, b)| a * b * factor).collect();
            Ratio::of_samples(&ours, &drift, is_paired).unwrap().outcome()
        };
        assert_eq!(
            [outcome(1.0, true), outcome(1.1, true), outcome(1.1, false)],
            [Outcome::Same, Outcome::Slower, Outcome::Unclear]
        );
    }
}
