//! Leaving a session, for another one or for good, without losing its unsaved work.

use std::sync::Arc;

use egui::{Context, ViewportCommand};

use super::Files;
use super::dialogs::{self, Leave};
use crate::show::ui::Command;
use crate::show::ui::state::State;

impl Files {
    /// This must work while the window is minimised, when it is not drawn.
    pub fn guard_unsaved_work(&mut self, context: &Context, state: &State) {
        if context.input(|input| input.viewport().close_requested()) && (state.is_unsaved || self.is_saving())
        {
            for command in
                [ViewportCommand::CancelClose, ViewportCommand::Minimized(false), ViewportCommand::Focus]
            {
                context.send_viewport_cmd(command);
            }
            (self.leaving, self.dialog) = (Some(Command::Quit), None);
        }
    }

    pub(super) fn ask_before_leaving(
        &mut self,
        context: &Context,
        state: &mut State,
        commands: &mut Vec<Command>,
    ) {
        let Some(next) = self.leaving.take_if(|_| self.saving.is_none()) else { return };
        let answer = match state.is_unsaved {
            true => dialogs::ask_to_leave(context, !matches!(next, Command::Quit)),
            false => Some(Leave::Discard),
        };
        match answer {
            None => return self.leaving = Some(next),
            Some(Leave::Cancel) => {}
            Some(Leave::SaveFirst) => {
                self.leaving = Some(next);
                // Runs that arrived during the save would leave the session unsaved again.
                commands.extend([Command::Stop, Command::Save]);
            }
            Some(Leave::Discard) => {
                state.is_unsaved = false;
                // Only a crash copy is unsaved as soon as it is loaded.
                if matches!(next, Command::Load { is_unsaved: true, .. }) {
                    self.recovery.adopt_offer();
                }
                commands.push(next);
            }
        }
        context.request_repaint();
    }

    pub(super) fn ask_before_discarding(&mut self, context: &Context) {
        let Some(is_sure) = self.is_discard_asked.then(|| dialogs::ask_to_discard(context)).flatten() else {
            return;
        };
        if is_sure {
            self.recovery.discard_offer();
        }
        self.is_discard_asked = false;
        context.request_repaint();
    }

    pub fn recover(&mut self, state: &mut State) {
        match self.recovery.open_offer() {
            Some(Ok((file, session))) => {
                let (file, session) = (file.map(Arc::new), Box::new(session));
                self.leaving = Some(Command::Load { file, session, is_unsaved: true });
            }
            Some(Err(error)) => state.fail(error),
            None => {}
        }
    }
}
