//! What the window shows: a problem, the algorithms chosen for it, and runs on one device.

mod choice;

pub use choice::Choice;

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::algorithms::{self, Selection};
use crate::backend::CacheState;
use crate::device::{Ceilings, Device, DeviceChoice};
use crate::problem::Problem;
use crate::profile::{Figures, Run, Settings};
use crate::session::Session;
use crate::worker::{Job, Machine};

const CPU_START: &str = "wtconv 8x96x56x56 levels=5";
const GPU_START: &str = "wtconv 64x96x56x56 levels=5";

pub static RECORDING: LazyLock<Session> = LazyLock::new(Session::recorded);

/// Whose runs are shown. Those of two devices are never mixed.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Machine,
    /// A device of an opened session.
    Saved(Device),
    Recording,
}

pub struct State {
    pub problem: Problem,
    pub choices: Vec<Choice>,
    /// The position of the choice whose run the panel describes.
    pub focus: usize,
    /// A run that was picked from the table, and is shown in place of later ones like it.
    picked: Option<Run>,
    pub cache: CacheState,
    pub is_live: bool,
    pub source: Source,
    pub device_choice: DeviceChoice,
    /// `None` until the worker has opened its device.
    pub machine: Option<Machine>,
    /// The session's runs on every device, oldest first.
    pub runs: Vec<Run>,
    pub path: Option<PathBuf>,
    /// Until the user does something, the problem is ours to choose and its runs are not worth saving.
    pub is_untouched: bool,
    pub has_unsaved_runs: bool,
    pub error: Option<String>,
}

impl State {
    pub fn new(device_choice: DeviceChoice) -> Self {
        let mut state = Self {
            problem: CPU_START.parse().expect("the starting problem is valid"),
            choices: Choice::all(&[]),
            focus: usize::MAX,
            picked: None,
            device_choice,
            cache: CacheState::default(),
            is_live: true,
            source: Source::Machine,
            machine: None,
            runs: Vec::new(),
            path: None,
            is_untouched: true,
            has_unsaved_runs: false,
            error: None,
        };
        state.plan();
        state
    }

    pub fn set_machine(&mut self, machine: Machine) {
        if self.is_untouched && machine.device.gpu().is_some() {
            self.problem = GPU_START.parse().expect("the starting problem is valid");
        }
        if self.source == Source::Saved(machine.device.clone()) {
            self.source = Source::Machine;
        }
        self.machine = Some(machine);
    }

    pub fn load(&mut self, path: PathBuf, session: Session) {
        let problem = session.problem.or(session.runs.first().map(|run| run.problem));
        let shown = session.runs.iter().rfind(|run| Some(run.problem) == problem).or(session.runs.last());
        self.problem = problem.unwrap_or(self.problem);
        self.cache = shown.map_or(self.cache, |run| run.cache);
        let is_elsewhere =
            |run: &&Run| self.machine.as_ref().is_none_or(|machine| machine.device != run.device);
        self.source =
            shown.filter(is_elsewhere).map_or(Source::Machine, |run| Source::Saved(run.device.clone()));
        (self.choices, self.runs, self.path) = (Choice::all(&session.selections), session.runs, Some(path));
        (self.is_untouched, self.has_unsaved_runs) = (false, false);
    }

    pub fn session(&self) -> Session {
        Session::new(Some(self.problem), Choice::saved(&self.choices), self.runs.clone())
    }

    pub fn add(&mut self, run: Run) {
        let is_repeated = |old: &Run| {
            (old.problem, &old.selection, &old.device, old.cache)
                == (run.problem, &run.selection, &run.device, run.cache)
        };
        // A failure to repeat a run does not undo its measurement.
        self.runs.retain(|old| !is_repeated(old) || (old.measurement.is_some() && run.measurement.is_none()));
        self.picked.take_if(|picked| picked.selection.algorithm == run.selection.algorithm);
        self.runs.push(run);
        self.has_unsaved_runs |= !self.is_untouched;
    }

    pub fn revisit(&mut self, run: &Run) {
        (self.problem, self.cache, self.picked) = (run.problem, run.cache, Some(run.clone()));
        let is_its = |choice: &Choice| choice.selection.algorithm == run.selection.algorithm;
        let showing = self.choices.iter().position(|choice| self.run_of(choice) == Some(run));
        self.focus = showing.or(self.choices.iter().position(is_its)).unwrap_or(self.choices.len());
        match self.choices.get_mut(self.focus) {
            Some(choice) if showing.is_some() => choice.is_enabled = true,
            Some(choice) => *choice = Choice::new(run.asked(), true),
            None => self.choices.push(Choice::new(run.asked(), true)),
        }
    }

    /// Brings each choice's modelled figures up to date, and keeps the focus on one that is shown.
    pub fn plan(&mut self) {
        let (problem, device) = (self.problem, self.device().cloned());
        for choice in &mut self.choices {
            choice.figures = device
                .as_ref()
                .map(|device| choice.selection.plan(&problem, device).map(|plan| Figures::of(&plan)));
        }
        if self.active().all(|(index, _)| index != self.focus) {
            let last = self.active().next_back().map(|(index, _)| index);
            self.focus = last.unwrap_or(usize::MAX);
        }
    }

    pub fn device(&self) -> Option<&Device> {
        match &self.source {
            Source::Machine => self.machine.as_ref().map(|machine| &machine.device),
            Source::Saved(device) => Some(device),
            Source::Recording => RECORDING.runs.first().map(|run| &run.device),
        }
    }

    pub fn ceilings(&self) -> Option<Ceilings> {
        match self.source {
            Source::Machine => self.machine.as_ref().map(|machine| machine.ceilings),
            Source::Saved(_) | Source::Recording => self.shown_runs().rev().find_map(|run| run.ceilings),
        }
    }

    pub fn shown_runs(&self) -> impl DoubleEndedIterator<Item = &Run> {
        let runs = if self.source == Source::Recording { &RECORDING.runs } else { &self.runs };
        runs.iter().filter(|run| Some(&run.device) == self.device())
    }

    /// The choices that are meant for the problem, with their positions.
    pub fn listed(&self) -> impl DoubleEndedIterator<Item = (usize, &Choice)> {
        self.choices.iter().enumerate().filter(|(_, choice)| {
            let algorithm = algorithms::find(&choice.selection.algorithm);
            algorithm.is_none_or(|algorithm| algorithm.operators.contains(&self.problem.operator.name()))
        })
    }

    pub fn active(&self) -> impl DoubleEndedIterator<Item = (usize, &Choice)> {
        self.listed().filter(|(_, choice)| choice.is_enabled)
    }

    /// This choice's run on the problem: the picked one, or the latest that was measured, or the latest.
    pub fn run_of(&self, choice: &Choice) -> Option<&Run> {
        let is_current = |run: &&Run| (run.problem, run.cache) == (self.problem, self.cache);
        let is_its = |run: &&Run| run.selection == choice.selection || run.asked() == choice.selection;
        let its_runs = self.shown_runs().filter(is_current).filter(is_its);
        its_runs.max_by_key(|run| (self.picked.as_ref() == Some(run), run.measurement.is_some()))
    }

    pub fn focused(&self) -> Option<&Choice> {
        self.choices.get(self.focus)
    }

    /// Why nothing can be measured now, if that is so.
    pub fn why_not_runnable(&self) -> Option<&'static str> {
        match (&self.source, &self.machine) {
            (Source::Machine, Some(_)) => None,
            (Source::Machine, None) => Some("No device is open"),
            _ => Some("These runs are a recording: go back to this machine to measure"),
        }
    }

    /// One for each active choice that applies and that `is_wanted`. Baselines, the slowest, come last.
    pub fn jobs(&self, tuning_budget_s: Option<f64>, is_wanted: impl Fn(&Choice) -> bool) -> Vec<Job> {
        let settings = Settings { cache: self.cache, tuning_budget_s, ..Settings::default() };
        let job =
            |selection: &Selection| Job { problem: self.problem, selection: selection.clone(), settings };
        let applies =
            |choice: &&Choice| self.why_not_runnable().is_none() && matches!(choice.figures, Some(Ok(_)));
        let choices = self.active().rev().map(|(_, choice)| choice).filter(applies);
        choices.filter(|choice| is_wanted(choice)).map(|choice| job(&choice.selection)).collect()
    }
}
