//! A collection of runs, indexed by problem.

use std::collections::HashMap;
use std::sync::Arc;

use crate::compute::algorithms::Selection;
use crate::compute::device::{Ceilings, Device};
use crate::compute::problem::Problem;
use crate::measure::harness::CacheState;
use crate::measure::profile::{BestCeilings, Conditions, Run};

/// Runs are kept in the order in which they were added.
#[derive(Clone, Default)]
pub struct Runs {
    all: Vec<Arc<Run>>,
    by_problem: HashMap<Problem, Vec<Arc<Run>>>,
    devices: Vec<Device>,
    ceilings: BestCeilings,
}

impl FromIterator<Arc<Run>> for Runs {
    fn from_iter<T: IntoIterator<Item = Arc<Run>>>(all: T) -> Self {
        let mut runs = Self::default();
        all.into_iter().for_each(|run| runs.push(run));
        runs
    }
}

impl Runs {
    pub fn of(runs: Vec<Run>) -> Self {
        runs.into_iter().map(Arc::new).collect()
    }

    pub fn all(&self) -> &[Arc<Run>] {
        &self.all
    }

    pub fn devices(&self) -> &[Device] {
        &self.devices
    }

    /// The one set that all of a device's runs are shown against.
    pub fn ceilings(&self, device: &Device) -> Option<Ceilings> {
        self.ceilings.of(device)
    }

    /// Counts ceilings that no run has recorded yet.
    pub fn raise_ceilings(&mut self, device: &Device, ceilings: Ceilings) {
        self.ceilings.raise(device, ceilings);
    }

    /// Replaces an earlier run with the same settings, except that a run without a measurement never
    /// replaces one that has one.
    pub fn add(&mut self, run: Run) {
        let is_replaced = |old: &Arc<Run>| {
            run.is_repeat_of(old) && (old.measurement.is_none() || run.measurement.is_some())
        };
        for old in self.by_problem.entry(run.problem).or_default().extract_if(.., |old| is_replaced(old)) {
            self.all.retain(|other| !Arc::ptr_eq(other, &old));
        }
        self.push(Arc::new(run));
    }

    fn push(&mut self, run: Arc<Run>) {
        if !self.devices.contains(&run.device) {
            self.devices.push(run.device.clone());
        }
        self.by_problem.entry(run.problem).or_default().push(run.clone());
        self.ceilings.add(&run);
        self.all.push(run);
    }

    /// The runs that this one can be ranked with, and those of other problems beside them.
    pub fn like<'a>(&'a self, run: &'a Run) -> FilteredRuns<'a> {
        self.on(&run.device, run.cache, run.workspace_limit)
    }

    /// Each device, cache state and workspace limit that has runs, by device.
    pub fn by_conditions(&self) -> impl Iterator<Item = FilteredRuns<'_>> {
        self.devices.iter().flat_map(move |device| {
            let own = self.all.iter().filter(|run| run.device == *device);
            let settings = distinct(own.map(|run| (run.cache, run.workspace_limit)));
            settings.into_iter().map(move |(cache, limit)| self.on(device, cache, limit))
        })
    }

    pub fn on<'a>(
        &'a self,
        device: &'a Device,
        cache: CacheState,
        workspace_limit: Option<u64>,
    ) -> FilteredRuns<'a> {
        FilteredRuns { runs: self, device, cache, workspace_limit }
    }
}

/// The runs with one device, cache state and workspace limit, which may therefore be drawn together.
#[derive(Clone, Copy)]
pub struct FilteredRuns<'a> {
    pub runs: &'a Runs,
    pub device: &'a Device,
    pub cache: CacheState,
    pub workspace_limit: Option<u64>,
}

impl<'a> FilteredRuns<'a> {
    pub fn ceilings(&self) -> Option<Ceilings> {
        self.runs.ceilings(self.device)
    }

    pub fn conditions(&self, problem: Problem) -> Conditions<'a> {
        (problem, &self.device.name, self.cache, self.workspace_limit)
    }

    pub fn holds(&self, run: &Run) -> bool {
        (run.cache, run.workspace_limit) == (self.cache, self.workspace_limit) && run.device == *self.device
    }

    pub fn of_problem(self, problem: &Problem) -> impl DoubleEndedIterator<Item = &'a Arc<Run>> + use<'a> {
        self.runs.by_problem.get(problem).into_iter().flatten().filter(move |run| self.holds(run))
    }

    /// The selection's latest run with a measurement or, failing that, its latest run.
    pub fn find(self, problem: &Problem, selection: &Selection) -> Option<&'a Arc<Run>> {
        latest_of(selection, self.of_problem(problem))
    }

    /// The latest run of each selection, in the order in which the selections were first run.
    pub fn latest(self, problem: &Problem) -> Vec<&'a Run> {
        self.latest_shared(problem).into_iter().map(Arc::as_ref).collect()
    }

    pub fn latest_shared(self, problem: &Problem) -> Vec<&'a Arc<Run>> {
        let own = Vec::from_iter(self.of_problem(problem));
        let selections = distinct(own.iter().map(|run| run.asked()));
        selections.iter().filter_map(|selection| latest_of(selection, own.iter().copied())).collect()
    }
}

fn latest_of<'a>(selection: &Selection, runs: impl Iterator<Item = &'a Arc<Run>>) -> Option<&'a Arc<Run>> {
    runs.filter(|run| run.answers(selection)).max_by_key(|run| run.measurement.is_some())
}

/// Drops duplicates, and keeps the order.
pub fn distinct<T: Clone + Eq + std::hash::Hash>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    values.into_iter().filter(|value| seen.insert(value.clone())).collect()
}
