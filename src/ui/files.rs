//! Opening and saving sessions: the system's dialog or a typed path, and a question before runs are lost.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use egui::{Context, Id, Key, Modal, TextEdit, Ui, ViewportCommand};

use super::state::State;
use super::{theme, widgets};
use crate::session::Session;

/// A dialog that closes sooner than a person could close it was never shown.
const QUICKEST_CANCEL: Duration = Duration::from_millis(400);

#[derive(Clone, Copy, PartialEq)]
pub enum Request {
    Open,
    Save,
    SaveAs,
    /// By a typed path, even where there is a dialog.
    Type {
        is_saving: bool,
    },
    Quit,
}

enum Phase {
    Idle,
    Requested(Request),
    /// The answer comes with how long the dialog was open.
    Choosing {
        is_saving: bool,
        answer: Receiver<(Option<PathBuf>, Duration)>,
    },
    Typing {
        is_saving: bool,
        text: String,
        error: Option<String>,
    },
    /// What takes the session's place once the user agrees: another one, or nothing.
    Leaving(Option<Box<(PathBuf, Session)>>),
}

pub struct Files {
    phase: Phase,
    /// What the user was about to do when they chose to save first.
    after_saving: Option<Phase>,
    pub has_system_dialog: bool,
}

impl Files {
    pub fn new() -> Self {
        Self { phase: Phase::Idle, after_saving: None, has_system_dialog: true }
    }

    pub fn request(&mut self, context: &Context, request: Request) {
        match (&self.phase, request) {
            (_, Request::Quit) => context.send_viewport_cmd(ViewportCommand::Close),
            (Phase::Idle, _) => self.phase = Phase::Requested(request),
            _ => {}
        }
    }

    /// Returns whether another session was loaded.
    pub fn show(&mut self, context: &Context, state: &mut State) -> bool {
        if context.input(|input| input.viewport().close_requested()) && state.has_unsaved_runs {
            context.send_viewport_cmd(ViewportCommand::CancelClose);
            self.phase = Phase::Leaving(None);
        }
        if let Some(path) =
            context.input(|input| input.raw.dropped_files.first().map(|file| file.path().to_owned()))
        {
            self.phase = use_path(&path, false, state).unwrap_or_else(|error| report(state, error));
        }
        let before = std::mem::discriminant(&self.phase);
        let mut has_loaded = false;
        self.phase = match std::mem::replace(&mut self.phase, Phase::Idle) {
            Phase::Idle => {
                self.after_saving.take().filter(|_| !state.has_unsaved_runs).unwrap_or(Phase::Idle)
            }
            Phase::Requested(request) => match (request, state.path.clone()) {
                (Request::Save, Some(path)) => {
                    use_path(&path, true, state).unwrap_or_else(|error| report(state, error))
                }
                (Request::Type { is_saving }, _) => typing(is_saving, state),
                _ => self.ask_for_path(context, request != Request::Open, state),
            },
            Phase::Choosing { is_saving, answer } => match answer.try_recv() {
                Err(mpsc::TryRecvError::Empty) => Phase::Choosing { is_saving, answer },
                Ok((Some(path), _)) => {
                    use_path(&path, is_saving, state).unwrap_or_else(|error| report(state, error))
                }
                Ok((None, open_for)) if open_for > QUICKEST_CANCEL => Phase::Idle,
                Ok((None, _)) | Err(mpsc::TryRecvError::Disconnected) => typing(is_saving, state),
            },
            Phase::Typing { is_saving, text, error } => {
                dialog(context, |ui| type_path(ui, is_saving, text, error, state))
            }
            Phase::Leaving(next) if state.has_unsaved_runs => {
                dialog(context, |ui| ask_to_leave(ui, next, state, &mut self.after_saving))
            }
            Phase::Leaving(next) => {
                has_loaded = next.is_some();
                next.map_or_else(
                    || context.send_viewport_cmd(ViewportCommand::Close),
                    |next| state.load(next.0, next.1),
                );
                Phase::Idle
            }
        };
        if std::mem::discriminant(&self.phase) != before || has_loaded {
            context.request_repaint();
        }
        has_loaded
    }

    fn ask_for_path(&self, context: &Context, is_saving: bool, state: &State) -> Phase {
        if !self.has_system_dialog {
            return typing(is_saving, state);
        }
        let ((sender, answer), context) = (mpsc::channel(), context.clone());
        std::thread::spawn(move || {
            let dialog = rfd::FileDialog::new().add_filter("Session", &["ron"]);
            let since = Instant::now();
            let path =
                if is_saving { dialog.set_file_name("session.ron").save_file() } else { dialog.pick_file() };
            let _ = sender.send((path, since.elapsed()));
            context.request_repaint();
        });
        Phase::Choosing { is_saving, answer }
    }
}

fn use_path(path: &Path, is_saving: bool, state: &mut State) -> Result<Phase, String> {
    let next = if is_saving {
        state.session().save(path).map_err(|error| error.to_string())?;
        (state.path, state.has_unsaved_runs) = (Some(path.to_owned()), false);
        Phase::Idle
    } else {
        Phase::Leaving(Some(Box::new((
            path.to_owned(),
            Session::open(path).map_err(|error| error.to_string())?,
        ))))
    };
    state.error = None;
    Ok(next)
}

fn report(state: &mut State, error: String) -> Phase {
    state.error = Some(error);
    Phase::Idle
}

fn typing(is_saving: bool, state: &State) -> Phase {
    let text = state.path.as_ref().map(|path| path.display().to_string()).unwrap_or_default();
    Phase::Typing { is_saving, text, error: None }
}

fn dialog(context: &Context, contents: impl FnOnce(&mut Ui) -> Phase) -> Phase {
    let frame = egui::Frame::popup(&context.global_style()).inner_margin(16);
    let modal = Modal::new(Id::unique("file dialog")).frame(frame).show(context, |ui| {
        ui.set_width(440.0);
        ui.spacing_mut().item_spacing.y = 10.0;
        contents(ui)
    });
    if modal.should_close() { Phase::Idle } else { modal.inner }
}

fn type_path(
    ui: &mut Ui,
    is_saving: bool,
    mut text: String,
    mut error: Option<String>,
    state: &mut State,
) -> Phase {
    ui.heading(if is_saving { "Save the session" } else { "Open a session" });
    let editor = TextEdit::singleline(&mut text)
        .hint_text("path/to/session.ron")
        .margin(6)
        .desired_width(f32::INFINITY);
    let editor = ui.add(editor).accessible_name("Path");
    let is_entered = editor.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
    if ui.memory(|memory| memory.focused().is_none()) {
        editor.request_focus();
    }
    error.take_if(|_| editor.changed());

    let in_home = text.trim().strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
    let path = in_home.unwrap_or_else(|| text.trim().into());
    let replaces = is_saving && path.is_file() && state.path.as_ref() != Some(&path);
    match &error {
        Some(error) => ui.colored_label(theme::palette(ui).error, error),
        None if replaces => ui.colored_label(theme::palette(ui).warning, "A file of this name exists."),
        None => ui.weak("Type the file's path, which may start with ~/."),
    };
    let verb = if replaces {
        "Replace"
    } else if is_saving {
        "Save"
    } else {
        "Open"
    };
    let buttons = ui.horizontal(|ui| {
        [ui.add(widgets::primary_button(ui, verb)).clicked(), ui.button("Cancel").clicked()]
    });
    let [is_confirmed, is_cancelled] = buttons.inner;
    if is_cancelled {
        Phase::Idle
    } else if (is_confirmed || (is_entered && !replaces)) && !text.trim().is_empty() {
        use_path(&path, is_saving, state).unwrap_or_else(|error| Phase::Typing {
            is_saving,
            text,
            error: Some(error),
        })
    } else {
        Phase::Typing { is_saving, text, error }
    }
}

fn ask_to_leave(
    ui: &mut Ui,
    next: Option<Box<(PathBuf, Session)>>,
    state: &mut State,
    after_saving: &mut Option<Phase>,
) -> Phase {
    ui.heading("This session has unsaved runs");
    ui.label(if next.is_some() { "Opening another one discards them." } else { "Quitting discards them." });
    let buttons = ui.horizontal(|ui| {
        [ui.add(widgets::primary_button(ui, "Save first")), ui.button("Discard"), ui.button("Cancel")]
            .map(|button| button.clicked())
    });
    match buttons.inner {
        [true, ..] => {
            *after_saving = Some(Phase::Leaving(next));
            Phase::Requested(Request::Save)
        }
        [.., true] => Phase::Idle,
        [_, is_discarded, _] => {
            state.has_unsaved_runs &= !is_discarded;
            Phase::Leaving(next)
        }
    }
}
