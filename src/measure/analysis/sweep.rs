//! A sweep's runs in a grid, and the winner at each of its points.

use crate::compute::algorithms::Selection;
use crate::compute::device::Ceilings;
use crate::compute::problem::{Problem, Sweep};
use crate::measure::profile::Run;
use crate::measure::profile::statistics::{Outcome, Ratio};
use crate::measure::session::FilteredRuns;
use crate::measure::session::view_state::Metric;

pub struct Results<'a> {
    pub sweep: &'a Sweep,
    pub selections: Vec<Selection>,
    /// A row for each of the sweep's problems, and in it a column for each selection.
    pub runs: Vec<Option<&'a Run>>,
    pub metric: Metric,
    pub ceilings: Option<Ceilings>,
}

/// The best run at one point, and its lead over the next.
pub struct Winner<'a> {
    /// Its position among the runs.
    pub index: usize,
    pub run: &'a Run,
    /// The next best, by how many times it is worse, and whether that is a real difference.
    pub rival: Option<(&'a Run, f64, Outcome)>,
}

impl<'a> Results<'a> {
    /// `problems` are the points of the sweep, in order.
    pub fn of(
        sweep: &'a Sweep,
        problems: &[Problem],
        selections: Vec<Selection>,
        metric: Metric,
        filtered: FilteredRuns<'a>,
    ) -> Self {
        let runs = problems.iter().flat_map(|problem| {
            selections.iter().map(|selection| filtered.find(problem, selection).map(AsRef::as_ref))
        });
        Self { sweep, runs: runs.collect(), selections, metric, ceilings: filtered.ceilings() }
    }

    /// The runs at one point, with their positions.
    pub fn at(&self, point: usize) -> impl Iterator<Item = (usize, &'a Run)> {
        let count = self.selections.len();
        let runs = self.runs.iter().enumerate().skip(point * count).take(count);
        runs.filter_map(|(index, run)| Some((index, (*run)?)))
    }

    pub fn winner(&self, point: usize) -> Option<Winner<'a>> {
        let cost = |run: &Run| match self.metric {
            Metric::Memory => run.figures.as_ref().map_or(0.0, |figures| figures.peak_bytes as f64),
            Metric::Time | Metric::Throughput => run.time_us().unwrap_or(f64::MAX),
        };
        let has_cost = |run: &Run| {
            self.metric != Metric::Memory || run.figures.as_ref().is_some_and(|it| !it.has_uncounted_memory)
        };
        let mut runs = Vec::from_iter(self.at(point).filter(|(_, run)| run.can_win() && has_cost(run)));
        runs.sort_by(|a, b| cost(a.1).total_cmp(&cost(b.1)));
        let (index, run) = *runs.first()?;
        let rival = runs.get(1).map(|&(_, rival)| {
            let (lead, outcome) = match (self.metric, Ratio::of(rival, run)) {
                (Metric::Memory, _) if cost(rival) == cost(run) => (1.0, Outcome::Same),
                (Metric::Memory, _) => (cost(rival) / cost(run), Outcome::Slower),
                (_, Some(ratio)) => (ratio.estimate, ratio.outcome()),
                (_, None) => (1.0, Outcome::Unclear),
            };
            (rival, lead, outcome)
        });
        Some(Winner { index, run, rival })
    }
}
