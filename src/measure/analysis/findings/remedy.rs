//! What to try against a finding. No rule names an algorithm or an option: the neighbouring plans are made, and
//! the one in which the cause is smallest is offered.

use rayon::prelude::*;

use super::{Evidence, Finding, Limiter, launch};
use crate::compute::algorithms::{Registry, Selection};
use crate::compute::plan::{Action, Launch, Plan};
use crate::compute::problem::Problem;
use crate::compute::tensor::Layout;
use crate::measure::profile::{Figures, Run};

/// A plan must lessen the cause by this factor to be worth trying.
const LEAST_CHANGE: f64 = 0.92;

#[derive(Clone, Debug, PartialEq)]
pub struct Remedy {
    pub problem: Problem,
    pub selection: Selection,
}

impl Remedy {
    /// One for each finding, where a value of one option, the other layout or another algorithm addresses it.
    pub fn for_each(run: &Run, findings: &[Finding]) -> Vec<Option<Self>> {
        let plan_of =
            |it: &Self| it.selection.plan_within(&it.problem, &run.device, run.workspace_limit).ok();
        let own = Self { problem: run.problem, selection: run.selection.clone() };
        let Some(own_plan) = plan_of(&own) else { return vec![None; findings.len()] };
        // A plan that is less accurate, or that does not say what it does, is no cure.
        let is_fair =
            |plan: &Plan| plan.error_growth <= own_plan.error_growth.max(2.0) && Figures::of(plan).is_known();
        let neighbours: Vec<(Self, Plan)> = (own.neighbours().into_par_iter())
            .filter_map(|remedy| plan_of(&remedy).filter(is_fair).map(|plan| (remedy, plan)))
            .collect();
        let best_for = |finding: &Finding| {
            let step = finding
                .step
                .and_then(|step| run.figures.as_ref()?.steps.get(step))
                .map(|it| it.name.as_str());
            let size = |plan: &Plan| size_of_cause(&finding.evidence, step, plan, run);
            let bar = LEAST_CHANGE * size(&own_plan)?;
            // Another algorithm's or layout's step of the same name is no longer the same kernel.
            let is_comparable = |it: &Self| {
                step.is_none()
                    || (it.problem, &it.selection.algorithm) == (own.problem, &own.selection.algorithm)
            };
            let sized = neighbours
                .iter()
                .filter(|(it, _)| is_comparable(it))
                .filter_map(|(it, plan)| Some((it, size(plan)?)));
            sized.filter(|&(_, size)| size < bar).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(it, _)| it.clone())
        };
        findings.iter().map(best_for).collect()
    }

    /// The smallest changes come first, and so win a tie.
    fn neighbours(&self) -> Vec<Self> {
        let Self { problem, selection } = self;
        let specs = selection.definition().into_iter().flat_map(|algorithm| algorithm.options());
        let options = specs.flat_map(|spec| {
            spec.values().map(|value| {
                let mut selection = selection.clone();
                selection.options.set(spec, value);
                Self { problem: *problem, selection }
            })
        });
        let layouts = Layout::ALL
            .map(|layout| Self { problem: Problem { layout, ..*problem }, selection: selection.clone() });
        let algorithms = Registry::built_in()
            .all_for(problem)
            .into_iter()
            .map(|selection| Self { problem: *problem, selection });
        options.chain(layouts).chain(algorithms).filter(|other| other != self).collect()
    }
}

/// How much of a cause a plan has, in any unit. `None` if a plan does not show it.
fn size_of_cause(evidence: &Evidence, step: Option<&str>, plan: &Plan, run: &Run) -> Option<f64> {
    let kernel = || -> Option<(&Launch, u64)> {
        let step = plan.steps.iter().find(|it| Some(it.name.as_str()) == step)?;
        if let Action::Launch(launch) = &step.action { Some((launch, step.flops)) } else { None }
    };
    match evidence {
        Evidence::ExtraTraffic { .. } => Some(Figures::of(plan).traffic_bytes() as f64),
        Evidence::WastedWork { .. } => {
            Some(Figures::of(plan).executed_flops().max(run.problem.flops()) as f64)
        }
        Evidence::LaunchOverhead { .. } => Some(plan.steps.len() as f64),
        // A fuller grid is no gain if its tiles hang further over the edges.
        Evidence::IdleSms { .. } | Evidence::TailWave { .. } => {
            let (launch, flops) = kernel()?;
            Some(flops.max(1) as f64 / launch::fill(launch.blocks, 1, run.device.gpu()?))
        }
        Evidence::LowOccupancy { limiter: Limiter::SharedBytes(_), .. } => {
            let (launch, _) = kernel()?;
            Some(launch.shared_bytes as f64 / launch.threads as f64)
        }
        _ => None,
    }
}
