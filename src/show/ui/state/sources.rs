//! Whose runs are shown: this machine's, a saved device's or the built-in recording's.

use std::sync::Arc;

use super::{State, starting_problem};
use crate::compute::device::{Ceilings, Device};
use crate::measure::analysis::{LayerNames, nearest};
use crate::measure::harness::CacheState;
use crate::measure::profile::Run;
use crate::measure::session::{FilteredRuns, RECORDING, Runs};

/// Two devices' runs are never mixed.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Machine,
    /// A device of an opened session.
    Saved(Device),
    /// The device at this position in the built-in recording.
    Recording(usize),
}

impl Source {
    /// The device with the most recorded runs, which is offered first.
    pub const H100: Self = Self::Recording(0);

    /// The built-in recording of the device with this name, or else that of the H100.
    pub fn recording_of(name: &str) -> Self {
        RECORDING.devices().iter().position(|device| device.name == name).map_or(Self::H100, Self::Recording)
    }

    pub fn is_built_in(&self) -> bool {
        matches!(self, Self::Recording(_))
    }
}

/// Changes whenever the shown runs or the suites do, and so tells when what was derived from them is stale.
#[derive(Clone, PartialEq)]
pub struct RunsKey {
    revision: u64,
    source: Source,
    conditions: (CacheState, Option<u64>),
    has_machine: bool,
}

/// A saved session that this one is held against.
pub struct OtherSession {
    pub name: String,
    pub runs: Vec<Arc<Run>>,
}

impl State {
    /// Where the session's own runs of a device are shown.
    pub fn source_of(&self, device: &Device) -> Source {
        match &self.machine {
            Some(machine) if machine.device == *device => Source::Machine,
            _ => Source::Saved(device.clone()),
        }
    }

    /// Into and out of the built-in recording, the starting problem takes the new device's batch size. A CPU's
    /// is not recorded, and a GPU's would keep a CPU busy.
    pub fn view_source(&mut self, source: Source) {
        let follows = self.problem == starting_problem(self.shows_gpu())
            && self.source.is_built_in() != source.is_built_in();
        self.source = source;
        if follows {
            self.problem = starting_problem(self.shows_gpu());
        }
    }

    pub fn shows_gpu(&self) -> bool {
        self.device().is_some_and(|device| device.gpu().is_some())
    }

    pub fn device(&self) -> Option<&Device> {
        match &self.source {
            Source::Machine => self.machine.as_ref().map(|machine| &machine.device),
            Source::Saved(device) => Some(device),
            Source::Recording(position) => RECORDING.devices().get(*position),
        }
    }

    /// The one set that the shown device's runs are held against, in every view.
    pub fn ceilings(&self) -> Option<Ceilings> {
        self.store().ceilings(self.device()?)
    }

    pub fn ceilings_of(&self, run: &Run) -> Option<Ceilings> {
        self.store_of(run).ceilings(&run.device).or(run.ceilings)
    }

    pub fn store(&self) -> &Runs {
        if self.source.is_built_in() { &RECORDING } else { &self.runs }
    }

    /// A pinned run may be of a device that is not shown.
    fn store_of(&self, run: &Run) -> &Runs {
        let has_device = |runs: &&Runs| runs.devices().contains(&run.device);
        [self.store(), &self.runs].into_iter().find(has_device).unwrap_or_else(|| &RECORDING)
    }

    /// The latest run of each algorithm that this run can be ranked with, ticked or not.
    pub fn rivals_of<'a>(&'a self, run: &'a Run) -> Vec<&'a Run> {
        self.store_of(run).like(run).latest(&run.problem)
    }

    /// The runs on the shown device, with the chosen cache state and workspace limit.
    pub fn filtered_runs(&self) -> Option<FilteredRuns<'_>> {
        Some(self.store().on(self.device()?, self.settings.cache, self.settings.workspace_limit))
    }

    pub fn shown_runs(&self) -> impl DoubleEndedIterator<Item = &Arc<Run>> {
        self.store().all().iter().filter(|run| Some(&run.device) == self.device())
    }

    pub fn runs_key(&self) -> RunsKey {
        let conditions = (self.settings.cache, self.settings.workspace_limit);
        RunsKey {
            revision: self.revision,
            source: self.source.clone(),
            conditions,
            has_machine: self.machine.is_some(),
        }
    }

    /// Brings the layers' names and the nearest recorded problem up to date.
    pub fn follow_runs(&mut self) {
        let old = self.followed.replace((self.runs_key(), self.problem));
        if old == self.followed {
            return;
        }
        if old.is_none_or(|(key, _)| key.revision != self.revision) {
            self.names = Arc::new(LayerNames::of(&self.view_state.compare.suites));
        }
        let is_missing =
            self.filtered_runs().is_some_and(|runs| runs.of_problem(&self.problem).next().is_none());
        let is_wanted = is_missing && self.source != Source::Machine;
        self.nearest = is_wanted.then(|| nearest(&self.problem, self.shown_runs()).cloned()).flatten();
    }
}
