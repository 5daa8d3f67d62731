//! Every change that a view, a panel or a menu can ask for.

use std::path::PathBuf;
use std::sync::Arc;

use super::state::{Source, State, Subject};
use crate::compute::algorithms::Selection;
use crate::compute::algorithms::paper::Paper;
use crate::compute::algorithms::teaching::Preset;
use crate::compute::device::DeviceChoice;
use crate::compute::problem::{Problem, ProblemError, Suite, Sweep};
use crate::measure::analysis::findings::Remedy;
use crate::measure::harness::CacheState;
use crate::measure::profile::Run;
use crate::measure::session::{Session, SessionFile, ViewState};
use crate::measure::worker::Launcher;
use crate::show::export::slides::Steps;
use crate::show::export::study::Part;

/// A `usize` is a position in the state's list of choices.
pub enum Command {
    SetProblem(Problem),
    /// Shows a teaching preset, worked by hand from its first step.
    Teach(&'static Preset),
    SetSelection(usize, Selection),
    SetEnabled(usize, bool),
    /// Adds a user's file to the list, or replaces its earlier version.
    OpenFile(Selection),
    Focus(usize),
    /// Brings back a run's problem and options.
    Revisit(Arc<Run>),
    /// Shows a problem with its fastest run selected.
    OpenBest(Problem),
    Undo,
    Redo,
    ClearTrail,
    SetCache(CacheState),
    SetWorkspaceLimit(Option<u64>),
    SetLive(bool),
    /// Turns to a view that shows this.
    Reveal(Subject),
    /// Changes how things are shown, which does not make the session unsaved.
    Adjust(Box<dyn FnOnce(&mut ViewState)>),
    /// Changes something that the user would miss, such as the notes, and makes the session unsaved.
    Edit(Box<dyn FnOnce(&mut ViewState)>),
    KeepRuns,
    AddSuite(Suite),
    /// Puts the second suite in the place of the first, or says why it cannot be changed.
    ReplaceSuite(Suite, Result<Suite, ProblemError>),
    Run,
    Tune,
    /// Measures the selected algorithm again, with its deeper counters.
    Diagnose,
    /// Selects a finding's remedy, and measures it unless it has a run.
    Try(Remedy),
    RunSuites,
    RunSweep(Sweep),
    RunClaims(&'static Paper),
    Stop,
    ClearOtherRuns,
    UseDevice(DeviceChoice),
    /// An empty list means this machine.
    UseWorkers(Vec<Launcher>),
    RenewCeilings,
    ViewSource(Source),
    /// Asks for a path: in the system's dialog if there is one, unless it is to be typed.
    Choose {
        action: FileAction,
        is_typed: bool,
    },
    Use(FileAction, PathBuf),
    Save,
    /// Replaces the session without asking.
    Load {
        file: Option<Arc<SessionFile>>,
        session: Box<Session>,
        is_unsaved: bool,
    },
    Quit,
    /// Opens the work that a crash left behind.
    Recover,
    /// Asks whether that work is to go.
    AskToDiscard,
    /// Says why something that was typed is not taken.
    Refuse(String),
    DismissMessage,
}

/// What is to be done with a path.
#[derive(Clone, Copy, PartialEq)]
pub enum FileAction {
    Open,
    /// Writes a kernel for the shown problem that the user can edit, and opens it.
    NewKernel {
        /// Otherwise the suggested file is Python, since only that runs on a CPU.
        suggests_cuda: bool,
    },
    /// A clean picture, for the Wavelets view.
    OpenReference,
    /// Shows another session's runs beside this one's.
    Compare,
    /// Pairs all of another session's runs with this one's.
    Diff,
    Save,
    ExportChart,
    ExportTable,
    ExportReport,
    /// The selected run's timeline, for Perfetto.
    ExportTrace,
    ExportStudy(Part),
    ExportLayerOutput,
    /// Of the worked example.
    ExportSteps(Steps),
    /// Saves the view as it is on the screen.
    Screenshot,
}

impl Command {
    /// Whether it changes the session or what is measured, and so ends a pause.
    pub fn is_a_change(&self) -> bool {
        let only_looks = matches!(
            self,
            Self::Focus(_)
                | Self::Reveal(_)
                | Self::Adjust(_)
                | Self::ClearTrail
                | Self::Refuse(_)
                | Self::DismissMessage
        );
        let is_of_files = matches!(
            self,
            Self::Choose { .. } | Self::Use(..) | Self::Save | Self::Recover | Self::AskToDiscard
        );
        !(only_looks || is_of_files || matches!(self, Self::Quit | Self::Stop))
    }

    /// Whether what it changes becomes a step that can be undone.
    pub fn is_undoable(&self) -> bool {
        self.is_a_change()
            && !matches!(
                self,
                Self::Undo
                    | Self::Redo
                    | Self::Load { .. }
                    | Self::UseDevice(_)
                    | Self::UseWorkers(_)
                    | Self::RenewCeilings
            )
    }

    pub fn adjust(change: impl FnOnce(&mut ViewState) + 'static) -> Self {
        Self::Adjust(Box::new(change))
    }

    pub fn edit(change: impl FnOnce(&mut ViewState) + 'static) -> Self {
        Self::Edit(Box::new(change))
    }

    pub fn new_kernel(state: &State) -> Self {
        let suggests_cuda = state.machine.as_ref().is_none_or(|machine| machine.device.gpu().is_some());
        Self::choose(FileAction::NewKernel { suggests_cuda })
    }

    pub fn choose(action: FileAction) -> Self {
        Self::Choose { action, is_typed: false }
    }
}
