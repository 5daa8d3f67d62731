//! Leaving a session, for another one or for good, without losing its unsaved work.

use std::path::PathBuf;

use egui::{Context, ViewportCommand};

use super::dialogs;
use crate::session::Session;
use crate::ui::Command;
use crate::ui::app::App;

impl App {
    /// This must work while the window is minimised, when it is not drawn.
    pub fn guard_unsaved_work(&mut self, context: &Context) {
        if context.input(|input| input.viewport().close_requested()) && self.state.is_unsaved {
            for command in
                [ViewportCommand::CancelClose, ViewportCommand::Minimized(false), ViewportCommand::Focus]
            {
                context.send_viewport_cmd(command);
            }
            (self.files.leaving, self.files.dialog) = (Some(None), None);
        }
    }

    pub(super) fn ask_before_leaving(&mut self, context: &Context, commands: &mut Vec<Command>) {
        let Some(next) = self.files.leaving.take() else { return };
        match if self.state.is_unsaved {
            dialogs::ask_to_leave(context, next.is_some())
        } else {
            Some(dialogs::Leave::Discard)
        } {
            None => return self.files.leaving = Some(next),
            Some(dialogs::Leave::Cancel) => {}
            Some(dialogs::Leave::SaveFirst) => {
                self.files.leaving = Some(next);
                commands.push(Command::Save);
            }
            Some(dialogs::Leave::Discard) => {
                self.state.is_unsaved = false;
                match next {
                    Some((path, session)) => self.load(path, *session),
                    None => commands.push(Command::Quit),
                }
            }
        }
        context.request_repaint();
    }

    pub(super) fn load(&mut self, path: Option<PathBuf>, session: Session) {
        self.pool.want(Vec::new());
        if path.is_none() {
            self.files.recovery.adopt_offer();
        }
        self.state.load(path, session);
        self.give_up_mosaic();
        self.has_changed = true;
    }

    pub fn recover(&mut self, is_wanted: bool) {
        match self.files.recovery.answer(is_wanted) {
            Some(Ok(session)) => self.files.leaving = Some(Some((None, Box::new(session)))),
            Some(Err(error)) => self.state.fail(error),
            None => {}
        }
    }
}
