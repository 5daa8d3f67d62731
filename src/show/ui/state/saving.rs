//! From the state to a session, and back.

use std::sync::Arc;

use super::{Choice, Source, State};
use crate::compute::device::Ceilings;
use crate::measure::profile::Run;
use crate::measure::session::{Runs, Session, SessionFile, ViewState};

/// A session whose runs are still shared, so that it is quick to take and can be finished on another thread.
pub struct Snapshot {
    session: Session,
    runs: Vec<Arc<Run>>,
    /// If set, these replace the ceilings that each run recorded.
    ceilings: Option<Ceilings>,
}

impl Snapshot {
    pub fn session(self) -> Session {
        let Self { mut session, runs, ceilings } = self;
        session.runs = runs.into_iter().map(Arc::unwrap_or_clone).collect();
        session.runs.iter_mut().for_each(|run| run.ceilings = ceilings.or(run.ceilings));
        session
    }
}

impl State {
    pub fn snapshot(&self) -> Snapshot {
        let those = |is_enabled: bool| {
            Vec::from_iter(
                self.choices
                    .iter()
                    .filter(|choice| choice.is_enabled == is_enabled)
                    .map(|choice| choice.selection.clone()),
            )
        };
        let mut session = Session::new(Some(self.problem), those(true), Vec::new());
        session.view_state = ViewState {
            device: self.device().map(|device| device.name.clone()),
            shows_recording: self.source.is_built_in(),
            cache: Some(self.settings.cache),
            workspace_limit: self.settings.workspace_limit,
            unticked: those(false),
            focus: self.focused().map(|choice| choice.selection.clone()),
            ..self.view_state.clone().stored()
        };
        Snapshot { session, runs: self.runs.all().to_vec(), ceilings: None }
    }

    /// A snapshot for exports: only the shown device's runs, against the ceilings that they are shown with.
    pub fn shown_snapshot(&self) -> Snapshot {
        Snapshot { runs: self.shown_runs().cloned().collect(), ceilings: self.ceilings(), ..self.snapshot() }
    }

    pub fn load(&mut self, file: Option<Arc<SessionFile>>, session: Session, is_unsaved: bool) {
        let (shown, view_state) = (session.shown_run(), &session.view_state);
        self.problem = session.problem.or(shown.map(|run| run.problem)).unwrap_or(self.problem);
        (self.settings.cache, self.settings.workspace_limit) = match (view_state.cache, shown) {
            (None, Some(run)) => (run.cache, run.workspace_limit),
            (cache, _) => (cache.unwrap_or_default(), view_state.workspace_limit),
        };
        let is_elsewhere =
            |run: &&Run| self.machine.as_ref().is_none_or(|machine| machine.device != run.device);
        self.source = match shown.filter(is_elsewhere) {
            _ if view_state.shows_recording => {
                Source::recording_of(view_state.device.as_deref().unwrap_or_default())
            }
            Some(run) => Source::Saved(run.device.clone()),
            None => Source::Machine,
        };
        self.choices = Choice::all(&session.selections, &view_state.unticked);
        self.focus = self
            .choices
            .iter()
            .position(|choice| Some(&choice.selection) == view_state.focus.as_ref())
            .unwrap_or(usize::MAX);
        self.view_state = session.view_state.opened();
        self.set_runs(Runs::of(session.runs));
        (self.trail, self.picked, self.preliminary, self.queue, self.message) = Default::default();
        (self.history, self.opened_files) = Default::default();
        (self.is_untouched, self.is_unsaved, self.revision) = (false, is_unsaved, self.revision + 1);
        self.file = file;
        self.picture.openings += 1;
    }
}
