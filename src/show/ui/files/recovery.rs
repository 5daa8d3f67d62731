//! Keeping a copy of unsaved work, and offering the one that a crash left behind.

use std::sync::mpsc::Receiver;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use egui::Context;

use crate::measure::session::{ConfigFolder, CrashCopy, FileError, Session, SessionFile};
use crate::show::ui::background;
use crate::show::ui::state::State;

const LEAST_PAUSE: Duration = Duration::from_secs(1);

pub struct Recovery {
    config: ConfigFolder,
    offer: Option<CrashCopy>,
    /// This window's crash copy. The writing thread has it while it is being written.
    copy: Option<CrashCopy>,
    writing: Option<Receiver<Written>>,
    discarding: Option<JoinHandle<()>>,
    /// Why the latest copy could not be written.
    pub failure: Option<FileError>,
    revision: u64,
    not_before: Instant,
}

struct Written {
    copy: Option<CrashCopy>,
    failure: Option<FileError>,
    took: Duration,
}

impl Recovery {
    pub fn new(config: ConfigFolder) -> Self {
        Self {
            offer: config.abandoned_copy(),
            config,
            copy: None,
            writing: None,
            discarding: None,
            failure: None,
            revision: 0,
            not_before: Instant::now(),
        }
    }

    pub fn has_offer(&self) -> bool {
        self.offer.is_some()
    }

    /// The offer stands until its work has been loaded.
    pub fn open_offer(&self) -> Option<Result<(Option<SessionFile>, Session), FileError>> {
        self.offer.as_ref().map(CrashCopy::open)
    }

    /// An earlier crash's work is offered next, if there is any.
    pub fn discard_offer(&mut self) {
        self.offer.take().into_iter().for_each(CrashCopy::discard);
        self.offer = self.config.abandoned_copy();
    }

    pub fn adopt_offer(&mut self) {
        self.discard_copy();
        self.copy = self.offer.take();
    }

    pub fn keep_copy(&mut self, context: &Context, state: &State) {
        if let Some(written) = self.writing.as_ref().and_then(|writing| writing.try_recv().ok()) {
            (self.copy, self.failure, self.writing) = (written.copy, written.failure, None);
            // A long session is written less often, since that competes with what is being timed.
            self.not_before = Instant::now() + LEAST_PAUSE.max(20 * written.took);
        }
        if !state.is_unsaved {
            return self.discard_copy();
        }
        match self.not_before.checked_duration_since(Instant::now()) {
            _ if self.writing.is_some() || self.revision == state.revision => {}
            Some(wait) => context.request_repaint_after(wait),
            None => {
                self.revision = state.revision;
                let (config, mut copy) = (self.config.clone(), self.copy.take());
                let (file, snapshot) = (state.file.clone(), state.snapshot());
                self.writing = Some(background::spawn(context, move || {
                    let since = Instant::now();
                    let write = || {
                        if copy.is_none() {
                            copy = config.new_copy()?;
                        }
                        copy.as_ref().map_or(Ok(()), |copy| copy.save(file.as_deref(), &snapshot.session()))
                    };
                    let failure = write().err();
                    Written { copy, failure, took: since.elapsed() }
                }));
            }
        }
    }

    /// It is done in the background, since it may have to wait for the copy to be written first.
    pub fn discard_copy(&mut self) {
        self.failure = None;
        self.discarding.take_if(|thread| thread.is_finished());
        if self.writing.is_some() || self.copy.is_some() {
            let (writing, copy, earlier) = (self.writing.take(), self.copy.take(), self.discarding.take());
            self.discarding = Some(std::thread::spawn(move || {
                let written = writing.and_then(|writing| writing.recv().ok()?.copy);
                written.into_iter().chain(copy).for_each(CrashCopy::discard);
                earlier.into_iter().for_each(|thread| drop(thread.join()));
            }));
        }
    }

    /// Before the program ends, or the copy would be offered at the next start.
    pub fn finish_discarding(&mut self) {
        self.discarding.take().into_iter().for_each(|thread| drop(thread.join()));
    }

    #[cfg(test)]
    pub fn is_discarding(&self) -> bool {
        self.discarding.as_ref().is_some_and(|thread| !thread.is_finished())
    }
}
