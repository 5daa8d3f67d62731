//! What a step's traffic and its deeper counters show: the roof that it is at, wasteful accesses, and stalls.

use super::step::Step;
use super::{Cause, Evidence};
use crate::compute::device::SECTOR_BYTES;

/// From this share of its peak on, a unit is saturated.
const SATURATED: f64 = 0.8;
/// A warp that reads 16 bytes in each lane touches this many sectors, so no coalesced access touches more.
const MOST_COALESCED_SECTORS: f64 = 16.0;

/// The saturated unit, if there is one.
pub fn roof(step: &Step<'_>) -> Option<Cause> {
    let share = |bound_us: f64| bound_us / step.work_us;
    let dram = (step.is_measured || step.is_known()).then(|| share(step.dram_us));
    let l2 = step.metric("l2").or(step.l2_us.map(share));
    let pipe = step.metrics.and_then(|metrics| metrics.greatest("pipe_"));
    let arithmetic = pipe.map(|(_, share)| share).or(step.is_known().then(|| share(step.arithmetic_us)));
    // Modelled traffic beyond the roof has partly stayed in cache, and what the step waits for is then not known.
    let dram = dram.filter(|&share| step.is_measured || share < 1.2);
    let pipe_name = pipe.map(|(name, _)| name.to_owned());
    let units = [
        dram.map(|share| (share, Evidence::DramBound { share }, step.is_measured)),
        l2.map(|share| (share, Evidence::L2Bound { share }, true)),
        arithmetic.map(|share| (share, Evidence::ComputeBound { share, pipe: pipe_name }, pipe.is_some())),
    ];
    let (share, evidence, is_measured) = units.into_iter().flatten().max_by(|a, b| a.0.total_cmp(&b.0))?;
    (share >= SATURATED).then_some(Cause { evidence, saved_us: None, is_measured })
}

/// How far the step's time follows from the number of its memory accesses, from 0 to 1.
fn memory_pressure(step: &Step<'_>) -> f64 {
    let signs = ["l1", "l2", "stall_long_scoreboard", "stall_lg_throttle"];
    signs.into_iter().filter_map(|name| step.metric(name)).fold(0.0, f64::max).min(1.0)
}

pub fn access_faults(step: &Step<'_>) -> Vec<Cause> {
    [bank_conflicts(step), uncoalesced(step), spills(step)].into_iter().flatten().collect()
}

fn bank_conflicts(step: &Step<'_>) -> Option<Cause> {
    let (conflicts, wavefronts) = (step.metric("bank_conflicts")?, step.metric("shared_wavefronts")?);
    let share_of_wavefronts = (conflicts / wavefronts.max(1.0)).min(1.0);
    // Shared memory serves a wavefront in each cycle, and conflicts cost time in so far as it is busy.
    let busy = (step.metric("l1")?).min(1.0);
    let saved_us = Some(step.saving(share_of_wavefronts * busy));
    (share_of_wavefronts >= 0.1).then_some(Cause {
        evidence: Evidence::BankConflicts { share_of_wavefronts },
        saved_us,
        is_measured: true,
    })
}

fn uncoalesced(step: &Step<'_>) -> Option<Cause> {
    let (sectors, requests) = (step.metric("global_sectors")?, step.metric("global_requests")?);
    let sectors_per_request = sectors / requests.max(1.0);
    // A request of the narrowest usual kind needs four sectors, and the step needs at least those of its tensors.
    let needed = (4.0 * requests).max(step.figures.traffic_bytes() as f64 / SECTOR_BYTES as f64);
    let saved_us = Some(step.saving((1.0 - needed / sectors.max(1.0)) * memory_pressure(step)));
    (sectors_per_request > MOST_COALESCED_SECTORS + 0.5).then_some(Cause {
        evidence: Evidence::Uncoalesced { sectors_per_request },
        saved_us,
        is_measured: true,
    })
}

/// The compiler's report shows that there are some, and only the counters what they cost.
fn spills(step: &Step<'_>) -> Option<Cause> {
    let local_bytes = step.kernel?.0.local_bytes;
    // A wavefront of shared memory moves up to four sectors.
    let share_of_accesses = step.metric("local_sectors").map(|local| {
        let others = step.metric("global_sectors").unwrap_or(0.0)
            + 4.0 * step.metric("shared_wavefronts").unwrap_or(0.0);
        local / (local + others).max(1.0)
    });
    let saved_us = share_of_accesses.map(|share| step.saving(share * memory_pressure(step)));
    let evidence = Evidence::Spills { local_bytes, share_of_accesses };
    (local_bytes > 0).then_some(Cause { evidence, saved_us, is_measured: saved_us.is_some() })
}

pub fn stall(step: &Step<'_>) -> Option<Cause> {
    let ((reason, share), issue_rate) = (step.metrics?.greatest("stall_")?, step.metric("issue")?);
    let evidence = Evidence::Stall { reason: reason.to_owned(), share, issue_rate };
    (issue_rate < 0.8 && share > 0.3).then_some(Cause { evidence, saved_us: None, is_measured: true })
}
