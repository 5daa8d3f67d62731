//! Why a run takes as long as it does, and what curing each cause would gain. A finding knows more than a
//! general profiler can: the least traffic and arithmetic that the problem needs.

mod counted;
mod launch;
mod remedy;
mod step;
#[cfg(test)]
mod tests;
mod work;

pub use remedy::Remedy;

use step::Step;

use crate::compute::device::Ceilings;
use crate::measure::harness::HotLine;
use crate::measure::profile::{Run, StepFigures};

/// Smaller gains are lost in the noise of the estimates.
const LEAST_GAIN: f64 = 1.05;
const MOST_FINDINGS: usize = 4;
/// A step with less of the run's time is not worth a finding that has no estimate.
const LARGE_STEP: f64 = 0.25;

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub evidence: Evidence,
    /// `None` if it is about the whole run.
    pub step: Option<usize>,
    /// The estimated speed-up of the whole run if it were cured. A roof has none, nor has a cause whose cost is
    /// not known.
    pub gain: Option<f64>,
    /// Whether its evidence comes from the hardware's counters, and not from the plan.
    pub is_measured: bool,
}

/// Shares are from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    DramBound {
        share: f64,
    },
    L2Bound {
        share: f64,
    },
    /// `pipe` is the busiest one, if the counters tell.
    ComputeBound {
        share: f64,
        pipe: Option<String>,
    },
    LaunchOverhead {
        steps: usize,
        empty_step_us: f64,
    },
    IdleSms {
        blocks: usize,
        multiprocessors: usize,
    },
    TailWave {
        blocks: usize,
        wave: usize,
    },
    LowOccupancy {
        warps: usize,
        most_warps: usize,
        limiter: Limiter,
    },
    Spills {
        local_bytes: usize,
        share_of_accesses: Option<f64>,
    },
    BankConflicts {
        share_of_wavefronts: f64,
    },
    Uncoalesced {
        sectors_per_request: f64,
    },
    Stall {
        reason: String,
        share: f64,
        issue_rate: f64,
    },
    ExtraTraffic {
        bytes: u64,
        least_bytes: u64,
    },
    WastedWork {
        executed_flops: u64,
        needed_flops: u64,
    },
}

/// What keeps an SM from holding more blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limiter {
    Registers(usize),
    SharedBytes(usize),
    BlockThreads(usize),
}

impl Finding {
    /// Its own step or, for the traffic or the arithmetic of a whole run, the step that has most of that.
    pub fn main_step(&self, run: &Run) -> Option<usize> {
        let size: fn(&StepFigures) -> u64 = match self.evidence {
            Evidence::ExtraTraffic { .. } => StepFigures::traffic_bytes,
            Evidence::WastedWork { .. } => |step| step.executed_flops,
            _ => return self.step,
        };
        let steps = &run.figures.as_ref()?.steps;
        (0..steps.len()).max_by_key(|&step| size(&steps[step]))
    }

    /// The hottest lines of its main step whose stalls this cause explains. A cause with no stall of its own gets the hottest.
    pub fn lines<'a>(&self, run: &'a Run) -> Vec<&'a HotLine> {
        const MOST_LINES: usize = 2;
        const LEAST_SHARE: f32 = 0.01;
        let stalls: &[&str] = match &self.evidence {
            // The sampler has its own name for waiting on `wgmma`.
            Evidence::Stall { reason, .. } if reason == "gmma" => &["gmma", "warpgroup_arrive"],
            Evidence::Stall { reason, .. } => &[reason],
            Evidence::BankConflicts { .. } => &["short_scoreboard", "mio_throttle"],
            Evidence::ComputeBound { .. } => {
                &["math_pipe_throttle", "gmma", "warpgroup_arrive", "not_selected", "selected"]
            }
            Evidence::DramBound { .. }
            | Evidence::L2Bound { .. }
            | Evidence::Uncoalesced { .. }
            | Evidence::Spills { .. } => &["long_scoreboard", "lg_throttle", "tex_throttle", "drain"],
            _ => &[],
        };
        let source = self.main_step(run).and_then(|step| run.verified()?.source_of(step));
        let hot = source
            .into_iter()
            .flat_map(|source| &source.hot_lines)
            .filter(|it| it.samples.share >= LEAST_SHARE);
        match stalls {
            [] => hot.take(1).collect(),
            _ => hot
                .filter(|it| stalls.iter().any(|stall| it.samples.stall.starts_with(stall)))
                .take(MOST_LINES)
                .collect(),
        }
    }
}

impl Evidence {
    /// Scripts rely on these names.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::DramBound { .. } => "dram-bound",
            Self::L2Bound { .. } => "l2-bound",
            Self::ComputeBound { .. } => "compute-bound",
            Self::LaunchOverhead { .. } => "launch-overhead",
            Self::IdleSms { .. } => "idle-sms",
            Self::TailWave { .. } => "tail-wave",
            Self::LowOccupancy { .. } => "low-occupancy",
            Self::Spills { .. } => "spills",
            Self::BankConflicts { .. } => "bank-conflicts",
            Self::Uncoalesced { .. } => "uncoalesced",
            Self::Stall { .. } => "stall",
            Self::ExtraTraffic { .. } => "extra-traffic",
            Self::WastedWork { .. } => "wasted-work",
        }
    }
}

/// What a rule has found, with the time that a cure would save if it can tell.
struct Cause {
    evidence: Evidence,
    saved_us: Option<f64>,
    is_measured: bool,
}

/// A verified run's findings, the most valuable first.
pub fn of(run: &Run, ceilings: Option<Ceilings>) -> Vec<Finding> {
    let Some((ceilings, time_us)) = ceilings.zip(run.time_us()) else { return Vec::new() };
    let steps = Step::all(run, &ceilings);
    let of_run = work::causes(run, &steps, &ceilings).into_iter().map(|cause| (None, cause));
    let of_steps = steps.iter().enumerate().flat_map(|(index, step)| {
        let is_large = step.work_us >= LARGE_STEP * time_us;
        let causes = causes_of(step).into_iter().filter(move |cause| is_large || cause.saved_us.is_some());
        causes.map(move |cause| (Some(index), cause))
    });
    let mut findings =
        Vec::from_iter(of_run.chain(of_steps).map(|(step, cause)| {
            Finding {
                evidence: cause.evidence,
                step,
                gain: cause
                    .saved_us
                    .map(|saved_us| time_us / (time_us - saved_us).max(ceilings.launch_us.min(time_us))),
                is_measured: cause.is_measured,
            }
        }));
    findings.retain(|finding| finding.gain.is_none_or(|gain| gain >= LEAST_GAIN));
    findings.sort_by(|a, b| b.gain.unwrap_or(0.0).total_cmp(&a.gain.unwrap_or(0.0)));
    findings.truncate(MOST_FINDINGS);
    findings
}

/// A step at a roof is told so and nothing else, since its occupancy and its stalls then cost nothing.
fn causes_of(step: &Step<'_>) -> Vec<Cause> {
    let faults = counted::access_faults(step);
    let is_costly = |cause: &Cause| cause.saved_us.is_some_and(|saved_us| saved_us > 0.1 * step.work_us);
    // Wasteful accesses can fill a unit too, and then they are the news.
    if let Some(roof) = counted::roof(step).filter(|_| !faults.iter().any(is_costly)) {
        return vec![roof];
    }
    let mut causes = Vec::from_iter(launch::causes(step).into_iter().chain(faults));
    // A stall is only a symptom, which matters if no cause is known.
    if !causes.iter().any(is_costly) {
        causes.extend(counted::stall(step));
    }
    causes
}
