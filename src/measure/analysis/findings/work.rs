//! What a whole run does beyond what its problem needs: traffic, arithmetic and launches.

use super::step::{Step, launches};
use super::{Cause, Evidence};
use crate::compute::device::Ceilings;
use crate::measure::profile::Run;

/// A run may do this much more than it must before that is named.
const TOLERATED: f64 = 1.1;

pub fn causes(run: &Run, steps: &[Step<'_>], ceilings: &Ceilings) -> Vec<Cause> {
    if steps.is_empty() {
        return Vec::new();
    }
    let causes =
        [extra_traffic(run, steps), wasted_work(run, steps), launch_overhead(run, steps.len(), ceilings)];
    causes.into_iter().flatten().collect()
}

/// What a step would save with `share` less of one kind of work, where `cut_us` and `other_us` are its two bounds.
/// A step that is held back by that kind shrinks in proportion, and any other only as far as it has room.
fn saving(step: &Step<'_>, share: f64, cut_us: f64, other_us: f64) -> f64 {
    let spent_us = if cut_us >= other_us { step.work_us } else { cut_us };
    (share * spent_us).min(step.work_us - other_us).max(0.0)
}

fn extra_traffic(run: &Run, steps: &[Step<'_>]) -> Option<Cause> {
    let (figures, counted) = (run.figures.as_ref()?, run.counted().filter(|_| !run.lacks_cached_writes()));
    let (bytes, least_bytes) =
        (counted.map_or(figures.traffic_bytes(), |it| it.dram()), figures.minimum_bytes);
    let share = 1.0 - least_bytes as f64 / bytes as f64;
    // Without counters, a library's own traffic is not known.
    let is_known = counted.is_some() || figures.is_known();
    (is_known && bytes as f64 > TOLERATED * least_bytes as f64).then(|| Cause {
        evidence: Evidence::ExtraTraffic { bytes, least_bytes },
        saved_us: Some(steps.iter().map(|step| saving(step, share, step.dram_us, step.arithmetic_us)).sum()),
        is_measured: counted.is_some(),
    })
}

fn wasted_work(run: &Run, steps: &[Step<'_>]) -> Option<Cause> {
    let (executed_flops, needed_flops) =
        (run.figures.as_ref()?.if_known()?.executed_flops(), run.problem.flops());
    let share = 1.0 - needed_flops as f64 / executed_flops as f64;
    (executed_flops as f64 > TOLERATED * needed_flops as f64).then(|| Cause {
        evidence: Evidence::WastedWork { executed_flops, needed_flops },
        saved_us: Some(steps.iter().map(|step| saving(step, share, step.arithmetic_us, step.dram_us)).sum()),
        is_measured: false,
    })
}

fn launch_overhead(run: &Run, steps: usize, ceilings: &Ceilings) -> Option<Cause> {
    let empty_step_us = ceilings.launch_us;
    // A single launch cannot be saved, but it explains a very short run.
    let saved_us = (steps > 1).then(|| (launches(steps) - 1.0) * empty_step_us);
    let evidence = Evidence::LaunchOverhead { steps, empty_step_us };
    (steps > 1 || run.time_us()? < 2.0 * empty_step_us).then_some(Cause {
        evidence,
        saved_us,
        is_measured: false,
    })
}
