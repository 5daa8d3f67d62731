//! Saving the session. It is done in the background, since it may wait for another process's save.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, TryRecvError};

use egui::Context;

use super::dialogs::Dialog;
use super::{Files, Request};
use crate::measure::session::paths::is_same_file;
use crate::measure::session::{FileError, Session, SessionFile};
use crate::show::ui::background;
use crate::show::ui::state::State;

pub struct Saving {
    request: Request,
    /// The state's revision when the save began. Later changes are still unsaved when it ends.
    revision: u64,
    /// The file, and whether it also holds runs that another process saved.
    outcome: Receiver<Result<(SessionFile, bool), FileError>>,
    /// A save that was asked for meanwhile.
    next: Option<Request>,
}

impl Files {
    pub(super) fn save(&mut self, context: &Context, state: &State, request: Request) {
        if let Some(saving) = &mut self.saving {
            return saving.next = Some(request);
        }
        let (own, path, snapshot) = (state.file.clone(), request.path.clone(), state.snapshot());
        let config = self.config.clone();
        let outcome = background::spawn(context, move || {
            write(own, &path, &snapshot.session()).inspect(|_| config.remember(&path))
        });
        self.saving = Some(Saving { request, revision: state.revision, outcome, next: None });
    }

    pub(super) fn finish_saving(&mut self, context: &Context, state: &mut State) {
        let Some(saving) = self.saving.take() else { return };
        let path = &saving.request.path;
        match saving.outcome.try_recv() {
            Err(TryRecvError::Empty) => return self.saving = Some(saving),
            Ok(Ok((file, has_other_runs))) => {
                (state.file, state.message) = (Some(Arc::new(file)), None);
                state.is_unsaved &= state.revision != saving.revision;
                if has_other_runs {
                    state.note(
                        "Saved, with the runs that were added to the file meanwhile. Open it to see them.",
                    );
                }
            }
            // A dialog cannot be overlooked, and takes another path.
            failure => {
                let error = failure.ok().and_then(Result::err);
                let error = error.unwrap_or_else(|| FileError::writing(path, "the save ended early"));
                self.dialog = Some(Dialog::refused(&saving.request, error.to_string()));
            }
        }
        saving.next.into_iter().for_each(|next| self.save(context, state, next));
    }
}

/// The session's own file is merged with. Any other is replaced, which the user has agreed to.
fn write(
    own: Option<Arc<SessionFile>>,
    path: &Path,
    session: &Session,
) -> Result<(SessionFile, bool), FileError> {
    match own.filter(|own| is_same_file(own.path(), path)).map(Arc::unwrap_or_clone) {
        Some(mut file) => file.save(session).map(|merged| (file, merged.runs != session.runs)),
        None => {
            let whole = std::path::absolute(path).map_err(|error| FileError::writing(path, error))?;
            session.save(path).map(|()| (SessionFile::new(whole, session), false))
        }
    }
}
