//! The problems that were shown before, which the roofline draws as a trail.

use super::{Choice, State};
use crate::compute::algorithms::Selection;
use crate::compute::problem::Problem;
use crate::measure::profile::Figures;
use crate::show::chart::Entry;

/// How many changes the trail goes back. A whole drag is one change, and visits many problems.
const MOST_CHANGES: usize = 6;
const MOST_VISITS: usize = 40;

/// The latest visit first.
#[derive(Default)]
pub struct Trail(Vec<Visit>);

struct Visit {
    problem: Problem,
    gesture: u64,
    /// Its place among all visits, including those that were thinned out, so that gaps can be measured.
    number: u64,
    /// The modelled figures, which are drawn if the problem was left before it was measured.
    planned: Vec<(Selection, Figures)>,
}

impl State {
    pub fn set_problem(&mut self, problem: Problem) {
        let (left, mut visits) =
            (std::mem::replace(&mut self.problem, problem), std::mem::take(&mut self.trail.0));
        if left != problem {
            let number = visits.first().map_or(0, |visit| visit.number + 1);
            visits.retain(|visit| visit.problem != problem);
            visits.insert(
                0,
                Visit { problem: left, gesture: self.history.gesture, number, planned: Vec::new() },
            );
        }
        let recent = visits.chunk_by(|a, b| a.gesture == b.gesture).take(MOST_CHANGES).flatten().count();
        visits.truncate(recent);
        // A long drag is thinned evenly, and its measured problems go last.
        let loss = |&index: &usize| {
            let is_measured = self
                .filtered_runs()
                .is_some_and(|runs| runs.of_problem(&visits[index].problem).next().is_some());
            (is_measured, visits[index - 1].number - visits[index + 1].number)
        };
        if let Some(index) =
            (1..visits.len().saturating_sub(1)).filter(|_| visits.len() > MOST_VISITS).min_by_key(loss)
        {
            visits.remove(index);
        }
        self.trail.0 = visits;
        self.remember_plans();
    }

    /// Plans are made in the background, and may arrive after their problem has been left.
    pub(super) fn remember_plans(&mut self) {
        let plans = || self.plans.value().into_iter().flat_map(|plans| plans.values());
        let Some(problem) = plans().next().map(|planned| planned.problem) else { return };
        let planned =
            plans().filter_map(|planned| Some((planned.selection.clone(), planned.figures()?.clone())));
        if let Some(visit) = self.trail.0.iter_mut().find(|visit| visit.problem == problem) {
            visit.planned = planned.collect();
        }
    }

    /// The other versions of the ticked files, and the ticked algorithms on the earlier problems that have this
    /// one's operator, type, layout and pass.
    pub fn trail_entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let kind = |problem: &Problem| (problem.operator.name(), problem.dtype, problem.layout, problem.pass);
        let visits = self.trail.0.iter().filter(move |visit| kind(&visit.problem) == kind(&self.problem));
        let versions = self.active().flat_map(move |(_, Choice { selection, .. })| {
            let others = self
                .versions_of(selection)
                .into_iter()
                .rev()
                .filter(|run| !run.selection.is_same_code(selection));
            others.map(|run| Entry::of(run, self.ceilings()))
        });
        versions.chain(visits.flat_map(move |Visit { problem, planned, .. }| {
            self.active().filter_map(move |(_, choice)| {
                match self.filtered_runs()?.find(problem, &choice.selection) {
                    Some(run) => Some(Entry::of(run, self.ceilings())),
                    None => {
                        let (selection, figures) =
                            planned.iter().find(|(selection, _)| *selection == choice.selection)?;
                        Some(Entry {
                            figures: Some(figures),
                            ..Entry::unmeasured(problem, selection, self.ceilings())
                        })
                    }
                }
            })
        }))
    }
}
