//! What the window shows: a problem, the algorithms chosen for it, and runs on one device.

mod choice;
mod history;
mod jobs;
mod own_files;
mod picture;
mod plans;
mod saving;
mod sources;
mod trail;
mod worked;

pub use choice::Choice;
pub use picture::{Opened, Picture};
pub use plans::Planned;
pub use sources::{OtherSession, RunsKey, Source};
pub use worked::Examples;

use std::path::Path;
use std::sync::Arc;

use crate::compute::algorithms::Selection;
use crate::compute::device::DeviceChoice;
use crate::compute::problem::Problem;
use crate::measure::analysis::LayerNames;
use crate::measure::harness::CacheState;
use crate::measure::profile::{Run, Settings};
use crate::measure::session::{Runs, SessionFile, ViewState};
use crate::measure::worker::Machine;
use crate::show::chart::Entry;

/// The problem that the window opens on, with a batch that the device measures in about a second.
fn starting_problem(is_gpu: bool) -> Problem {
    let batch = if is_gpu { 64 } else { 8 };
    format!("wtconv {batch}x96x56x56 levels=5").parse().expect("the starting problem is valid")
}

/// What a view can be about. This is all that the state and the commands know of views.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    /// The problem in the editor, and its runs.
    Problem,
    /// The problem worked by hand.
    Example,
    /// The selected run's blocks.
    Timeline,
    Suites,
    /// The changes since another session.
    OtherSession,
    Picture,
}

pub enum Message {
    Note(String),
    Error(String),
}

pub struct State {
    pub problem: Problem,
    pub trail: trail::Trail,
    pub history: history::History,
    pub choices: Vec<Choice>,
    /// The latest version of each file that the user has opened. Only these may run, and they are watched.
    pub opened_files: Vec<Selection>,
    /// The position of the choice whose run the panel describes.
    pub focus: usize,
    /// A run that was clicked, or has just failed. It is shown in place of its algorithm's latest measured run.
    picked: Option<Arc<Run>>,
    /// The window sets only the cache state and the workspace limit.
    pub settings: Settings,
    pub is_live: bool,
    /// Set when the user opens something, until the tabs have switched to a view that shows it.
    pub to_reveal: Option<Subject>,
    pub view_state: ViewState,
    pub source: Source,
    pub device_choice: DeviceChoice,
    /// `None` until a worker has opened its device.
    pub machine: Option<Machine>,
    /// Why there is no machine, once the last worker has gone.
    pub device_error: Option<String>,
    pub runs: Runs,
    /// The names of the layers of the session's suites.
    pub names: Arc<LayerNames>,
    /// On a recording that lacks the problem, a run of the nearest one that it has.
    pub nearest: Option<Arc<Run>>,
    /// The runs and the problem that `names` and `nearest` were worked out for.
    followed: Option<(RunsKey, Problem)>,
    pub other_session: Option<Arc<OtherSession>>,
    /// Results from a few samples, which are shown until their job has finished timing.
    pub preliminary: Vec<Arc<Run>>,
    pub queue: jobs::Queue,
    plans: plans::Plans,
    pub picture: Picture,
    /// The file that the session was opened from or last saved to.
    pub file: Option<Arc<SessionFile>>,
    /// True until the user changes something. Until then the starting problem follows the device, and its
    /// runs do not count as unsaved work.
    pub is_untouched: bool,
    pub is_unsaved: bool,
    /// Goes up whenever the runs, or anything else that is worth saving, change.
    pub revision: u64,
    pub message: Option<Message>,
}

impl State {
    pub fn new(device_choice: DeviceChoice) -> Self {
        Self {
            problem: starting_problem(false),
            trail: Default::default(),
            history: Default::default(),
            choices: Choice::all(&[], &[]),
            opened_files: Vec::new(),
            focus: usize::MAX,
            picked: None,
            settings: Settings::default(),
            is_live: true,
            to_reveal: None,
            view_state: ViewState::default(),
            source: Source::Machine,
            device_choice,
            machine: None,
            device_error: None,
            runs: Runs::default(),
            names: Arc::default(),
            nearest: None,
            followed: None,
            other_session: None,
            preliminary: Vec::new(),
            queue: jobs::Queue::default(),
            plans: plans::Plans::default(),
            picture: Picture::default(),
            file: None,
            is_untouched: true,
            is_unsaved: false,
            revision: 0,
            message: None,
        }
    }

    pub fn set_machine(&mut self, machine: Machine) {
        if self.is_untouched && machine.device.gpu().is_some() {
            self.problem = starting_problem(true);
        }
        if self.source == Source::Saved(machine.device.clone()) {
            self.source = Source::Machine;
        }
        self.runs.raise_ceilings(&machine.device, machine.ceilings);
        (self.machine, self.revision) = (Some(machine), self.revision + 1);
    }

    /// The open device's ceilings count too, since they may have been measured after all of its runs.
    pub fn set_runs(&mut self, mut runs: Runs) {
        self.machine.iter().for_each(|machine| runs.raise_ceilings(&machine.device, machine.ceilings));
        self.runs = runs;
    }

    pub fn path(&self) -> Option<&Path> {
        self.file.as_deref().map(SessionFile::path)
    }

    /// The last worker has gone. Its device's runs stay in view, as a recording.
    pub fn lose_machine(&mut self, cause: String) {
        self.fail(format!("Cannot measure: {cause}. The device menu can try again."));
        self.device_error = Some(cause);
        let device = self
            .machine
            .take()
            .map(|machine| machine.device)
            .filter(|device| self.runs.devices().contains(device));
        if let (Source::Machine, Some(device)) = (&self.source, device) {
            self.source = Source::Saved(device);
        }
        (self.queue, self.preliminary) = Default::default();
    }

    pub fn mark_changed(&mut self) {
        self.revision += 1;
        self.is_unsaved |= !self.is_untouched;
    }

    pub fn fail(&mut self, error: impl ToString) {
        self.message = Some(Message::Error(error.to_string()));
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.message = Some(Message::Note(text.into()));
    }

    pub fn add(&mut self, run: Run) {
        self.picked.take_if(|picked| picked.selection.algorithm == run.selection.algorithm);
        let is_shown = run.problem == self.problem
            && self.focused().is_some_and(|choice| run.answers(&choice.selection));
        let has_failed = run.has_failed();
        self.runs.add(run);
        // An older measurement is kept, and must not hide that this attempt failed.
        if is_shown && has_failed {
            self.picked = self.runs.all().last().cloned();
        }
        self.mark_changed();
    }

    pub fn revisit(&mut self, run: &Arc<Run>) {
        // The table of runs knows its rows by identity, and this may be a copy of one.
        let run =
            &self.store().like(run).of_problem(&run.problem).find(|own| *own == run).unwrap_or(run).clone();
        self.set_problem(run.problem);
        (self.settings.cache, self.settings.workspace_limit, self.picked) =
            (run.cache, run.workspace_limit, Some(run.clone()));
        let showing = self.choices.iter().find(|choice| run.answers(&choice.selection));
        self.select(showing.map_or_else(|| run.asked(), |choice| choice.selection.clone()));
    }

    /// Ticks and selects the line that has this selection, or else gives it to its algorithm's line.
    pub fn select(&mut self, selection: Selection) {
        let selection = self.permitted(selection);
        let exact = self.choices.iter().position(|choice| choice.selection == selection);
        let its_own =
            self.choices.iter().position(|choice| choice.selection.algorithm == selection.algorithm);
        self.focus = exact.or(its_own).unwrap_or(self.choices.len());
        let choice = Choice { selection, is_enabled: true };
        match self.choices.get_mut(self.focus) {
            Some(line) => *line = choice,
            None => self.choices.push(choice),
        }
    }

    /// Makes this a copy of `main` whose selected run is the pinned one, so that any view can draw run A.
    pub fn follow_pinned(&mut self, main: &Self, run: &Arc<Run>, are_runs_stale: bool) {
        if are_runs_stale {
            let rivals = main.rivals_of(run).into_iter().filter(|rival| rival.asked() != run.asked());
            self.runs = rivals.cloned().map(Arc::new).chain([run.clone()]).collect();
            main.ceilings_of(run)
                .into_iter()
                .for_each(|ceilings| self.runs.raise_ceilings(&run.device, ceilings));
            self.source = Source::Saved(run.device.clone());
        }
        (self.choices, self.view_state.roofline) = (main.choices.clone(), main.view_state.roofline.clone());
        self.view_state.tiles = main.view_state.tiles.clone();
        self.view_state.typed_values = main.view_state.typed_values.clone();
        self.revisit(run);
        self.trail = Default::default();
    }

    /// The choices that are meant for the problem, with their positions.
    pub fn listed(&self) -> impl DoubleEndedIterator<Item = (usize, &Choice)> {
        self.choices.iter().enumerate().filter(|(_, choice)| choice.is_meant_for(&self.problem))
    }

    /// The listed choices that are ticked.
    pub fn active(&self) -> impl DoubleEndedIterator<Item = (usize, &Choice)> {
        self.listed().filter(|(_, choice)| choice.is_enabled)
    }

    pub fn focused(&self) -> Option<&Choice> {
        self.choices.get(self.focus)
    }

    pub fn selected_run(&self) -> Option<&Arc<Run>> {
        self.run_of(self.focused()?)
    }

    /// This choice's run on the problem: the picked one, or else the latest, or else a preliminary one.
    pub fn run_of(&self, choice: &Choice) -> Option<&Arc<Run>> {
        let filtered = self.filtered_runs()?;
        let is_its = |run: &&Arc<Run>| {
            run.problem == self.problem && filtered.holds(run) && run.answers(&choice.selection)
        };
        self.picked
            .as_ref()
            .filter(is_its)
            .or_else(|| filtered.find(&self.problem, &choice.selection))
            .or(self.preliminary.iter().find(is_its))
    }

    /// What the charts draw for a choice. Until its plan is ready, that of the previous problem stands in.
    pub fn entry(&self, index: usize) -> Entry<'_> {
        let (choice, planned) = (&self.choices[index], self.planned(index));
        let entry = match (self.run_of(choice), planned) {
            (Some(run), _) => Entry::of(run, self.ceilings()),
            (None, _) => {
                let problem = planned.map_or(&self.problem, |planned| &planned.problem);
                let entry = Entry::unmeasured(problem, &choice.selection, self.ceilings());
                Entry { reason: planned.and_then(Planned::reason), ..entry }
            }
        };
        let planned_figures =
            planned.filter(|planned| planned.problem == *entry.problem).and_then(Planned::figures);
        let (is_focused, is_recorded) = (index == self.focus, self.source != Source::Machine);
        Entry { figures: entry.figures.or(planned_figures), is_focused, is_recorded, ..entry }
    }

    pub fn is_cold(&self) -> bool {
        self.settings.cache == CacheState::Cold
    }
}
