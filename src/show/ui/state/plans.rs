//! The listed algorithms' plans, which are made in the background.

use std::collections::HashMap;
use std::sync::Arc;

use egui::Context;
use rayon::prelude::*;

use super::State;
use crate::compute::algorithms::{Selection, Unsupported};
use crate::compute::device::Device;
use crate::compute::plan::Plan;
use crate::compute::problem::Problem;
use crate::measure::profile::Figures;
use crate::show::ui::background::BackgroundValue;

pub type Plans = BackgroundValue<PlanKey, HashMap<usize, Arc<Planned>>>;

/// Everything that the plans depend on.
#[derive(Clone, PartialEq)]
pub struct PlanKey {
    problem: Problem,
    device: Device,
    workspace_limit: Option<u64>,
    /// Each listed choice's position, and its options with those that the tuner chose for its run.
    selections: Vec<(usize, Selection)>,
}

pub struct Planned {
    pub problem: Problem,
    pub selection: Selection,
    outcome: Result<(Plan, Figures), Unsupported>,
    /// The figures with every switch at its default, if the selection changes one.
    pub usual: Option<Figures>,
}

impl Planned {
    fn new(selection: &Selection, PlanKey { problem, device, workspace_limit, .. }: &PlanKey) -> Self {
        let plan = |selection: &Selection| selection.plan_within(problem, device, *workspace_limit);
        let (mut usual, switches) =
            (selection.clone(), selection.definition().map(|algorithm| &algorithm.switches));
        switches.into_iter().flatten().for_each(|switch| drop(usual.options.0.remove(&*switch.name)));
        let usual = (usual != *selection).then(|| plan(&usual).ok()).flatten().map(|plan| Figures::of(&plan));
        let outcome =
            plan(selection).map(|plan| (Figures::of(&plan), plan)).map(|(figures, plan)| (plan, figures));
        Self { problem: *problem, selection: selection.clone(), outcome, usual }
    }

    pub fn plan(&self) -> Option<&Plan> {
        self.outcome.as_ref().ok().map(|(plan, _)| plan)
    }

    pub fn figures(&self) -> Option<&Figures> {
        self.outcome.as_ref().ok().map(|(_, figures)| figures)
    }

    pub fn reason(&self) -> Option<&str> {
        self.outcome.as_ref().err().map(|unsupported| unsupported.0.as_str())
    }
}

/// Compares by identity, so that a plan can be the key of what a view derives from it.
impl PartialEq for Planned {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl State {
    /// Plans again if anything has changed, and keeps the focus on a ticked choice. Returns whether there
    /// are new plans.
    pub fn follow_plans(&mut self, context: &Context) -> bool {
        let is_new = self.device().cloned().is_some_and(|device| {
            let used = |(index, choice)| {
                (index, self.run_of(choice).map_or(&choice.selection, |run| &run.selection).clone())
            };
            let (problem, workspace_limit, selections) =
                (self.problem, self.settings.workspace_limit, self.listed().map(used).collect());
            self.plans.follow(context, PlanKey { problem, device, workspace_limit, selections }, |key| {
                key.selections
                    .par_iter()
                    .map(|(index, selection)| (*index, Arc::new(Planned::new(selection, &key))))
                    .collect()
            })
        });
        if is_new {
            self.remember_plans();
        }
        // An algorithm that cannot run a new problem folds away, unless it, its run or its options were asked for.
        let is_unfit = self.planned(self.focus).is_some_and(|it| {
            it.reason().is_some() && it.selection.options.0.is_empty() && it.selection.source.is_none()
        });
        let is_picked = self.picked.as_ref().is_some_and(|run| run.problem == self.problem);
        let has_lost_focus =
            (is_new && is_unfit && !is_picked) || self.active().all(|(index, _)| index != self.focus);
        if !self.is_planning() && has_lost_focus {
            let is_shown = |index: usize| {
                self.planned(index).and_then(|planned| planned.figures()).is_some_and(Figures::is_known)
            };
            self.focus = self
                .active()
                .map(|(index, _)| index)
                .max_by_key(|&index| is_shown(index))
                .unwrap_or(usize::MAX);
        }
        is_new
    }

    pub fn is_planning(&self) -> bool {
        self.plans.is_behind()
    }

    /// While planning is behind, this is the plan for the previous problem or options.
    pub fn shared_plan(&self, index: usize) -> Option<&Arc<Planned>> {
        let (planned, choice) = (self.plans.value()?.get(&index)?, self.choices.get(index)?);
        (planned.selection.algorithm == choice.selection.algorithm).then_some(planned)
    }

    pub fn planned(&self, index: usize) -> Option<&Planned> {
        self.shared_plan(index).map(Arc::as_ref)
    }
}
