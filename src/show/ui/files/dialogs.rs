//! Asking for a path, in the system's dialog or by having it typed, and asking before work is lost.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, TryRecvError};
use std::time::{Duration, Instant};

use egui::{Context, Key, TextEdit, Ui};

use super::Request;
use crate::measure::session::FileKind;
use crate::measure::session::paths::is_same_file;
use crate::show::export::slides::Steps;
use crate::show::export::study::Part;
use crate::show::ui::command::FileAction;
use crate::show::ui::state::State;
use crate::show::ui::widgets::{self, modal};
use crate::show::ui::{background, theme};

/// rfd reports a missing system dialog as a cancelled one. One that closes faster than this was never shown.
const QUICKEST_CANCEL: Duration = Duration::from_millis(400);

pub struct Dialog {
    pub action: FileAction,
    /// The answer of the system's dialog, with how long that was open. `None` while the path is typed.
    system: Option<Receiver<(Option<PathBuf>, Duration)>>,
    text: String,
    /// The shapes of a model's inputs, as they are typed.
    shapes: String,
    error: Option<String>,
}

pub enum Answer {
    Request(Request),
    Cancelled,
}

impl FileAction {
    fn title(self) -> &'static str {
        match self {
            Self::Open => "Open a session, a picture, a model or a kernel",
            Self::NewKernel { .. } => "Start your own kernel, in CUDA or Python",
            Self::Compare => "Compare with a saved session",
            Self::Diff => "Choose the old session",
            Self::Save => "Save the session",
            Self::ExportChart => "Export the chart",
            Self::ExportTable => "Export the runs as a table",
            Self::ExportReport => "Export a report",
            Self::ExportTrace => "Export the timeline for Perfetto",
            Self::OpenReference => "Open a clean reference",
            Self::ExportStudy(Part::Reconstruction) => "Export the reconstruction",
            Self::ExportStudy(Part::Difference) => "Export the difference",
            Self::ExportStudy(Part::Bands) => "Export the bands",
            Self::ExportLayerOutput => "Export the layer's output",
            Self::ExportSteps(Steps::Shown) => "Export this step",
            Self::ExportSteps(Steps::Each) => "Export a numbered file for each step",
            Self::ExportSteps(Steps::Animated) => "Export an animation",
            Self::Screenshot => "Save the view as a picture",
        }
    }

    /// A model may leave the sizes of its inputs open, which the dialog then asks for.
    pub(super) fn opens_model(self, path: &Path) -> bool {
        self == Self::Open && path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("onnx"))
    }

    fn heading(self, state: &State) -> &'static str {
        match self {
            Self::Save if state.has_own_code() => "Save the session, with the text of your files",
            _ => self.title(),
        }
    }

    /// The extensions that a written file may have, the default first. Empty for a file that is read.
    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Open | Self::OpenReference | Self::Compare | Self::Diff => &[],
            Self::Save => &["ron"],
            Self::NewKernel { suggests_cuda: true } => &["cu", "py"],
            Self::NewKernel { suggests_cuda: false } => &["py", "cu"],
            Self::ExportSteps(Steps::Animated) => &["gif"],
            Self::ExportChart | Self::ExportSteps(_) => &["svg", "png"],
            Self::ExportTable => &["csv", "json", "md"],
            Self::ExportReport => &["html"],
            Self::ExportTrace => &["json"],
            Self::ExportStudy(_) | Self::ExportLayerOutput => &["tif", "tiff", "png", "safetensors"],
            Self::Screenshot => &["png"],
        }
    }

    /// A name with no ending gets the usual one, and one with another format's is refused. A session
    /// may have any ending that names no other format.
    fn completed(self, mut path: PathBuf) -> Result<PathBuf, String> {
        let all @ [usual, ..] = self.extensions() else { return Ok(path) };
        match path.extension() {
            _ if path.is_dir() => {}
            None => _ = path.add_extension(usual),
            Some(own)
                if self == Self::Save
                    && FileKind::named_by(&path).is_none()
                    && !own.eq_ignore_ascii_case("pdf") => {}
            Some(own) if all.iter().any(|known| own.eq_ignore_ascii_case(known)) => {}
            Some(own) => {
                return Err(format!(
                    "This cannot be written as .{}: end the name in .{}.",
                    own.display(),
                    all.join(" or .")
                ));
            }
        }
        Ok(path)
    }
}

impl Dialog {
    pub fn new(context: &Context, action: FileAction, state: &State, is_typed: bool) -> Self {
        let (title, suggestion) =
            (action.heading(state), state.path().filter(|_| action == FileAction::Save));
        let ask = move || {
            let (dialog, since) = (rfd::FileDialog::new().set_title(title), Instant::now());
            let path = match action.extensions() {
                [] => dialog.pick_file(),
                all @ [usual, ..] => dialog
                    .add_filter(all.join(", "), all)
                    .set_file_name(format!("convscope.{usual}"))
                    .save_file(),
            };
            (path, since.elapsed())
        };
        let text = suggestion.map(|path| path.display().to_string()).unwrap_or_default();
        Self {
            action,
            system: (!is_typed).then(|| background::spawn(context, ask)),
            text,
            shapes: String::new(),
            error: None,
        }
    }

    pub fn refused(Request { action, path, shapes, .. }: &Request, error: String) -> Self {
        Self {
            action: *action,
            system: None,
            text: path.display().to_string(),
            shapes: shapes.clone(),
            error: Some(error),
        }
    }

    pub fn show(&mut self, context: &Context, state: &State) -> Option<Answer> {
        match self.system.as_ref().map(Receiver::try_recv) {
            Some(Err(TryRecvError::Empty)) => return None,
            Some(Ok((Some(path), _))) => {
                // The system's dialog confirmed replacing the name as given, but not one with an added extension.
                match self.action.completed(path.clone()) {
                    Ok(completed) if completed == path || !completed.exists() => {
                        return Some(Answer::Request(Request::new(self.action, completed)));
                    }
                    Ok(completed) => self.text = completed.display().to_string(),
                    Err(error) => (self.text, self.error) = (path.display().to_string(), Some(error)),
                }
            }
            Some(Ok((None, open_for))) if open_for > QUICKEST_CANCEL => return Some(Answer::Cancelled),
            _ => {}
        }
        self.system = None;
        modal(context, Answer::Cancelled, |ui| self.type_path(ui, state))
    }

    fn type_path(&mut self, ui: &mut Ui, state: &State) -> Option<Answer> {
        let (extensions, palette) = (self.action.extensions(), theme::palette(ui));
        ui.heading(self.action.heading(state));
        let editor = TextEdit::singleline(&mut self.text)
            .hint_text(format!("path/to/file.{}", extensions.first().unwrap_or(&"ron")));
        let editor = ui.add(editor.margin(6).desired_width(f32::INFINITY)).accessible_name("Path");
        let shapes = self.action.opens_model(self.text.trim().as_ref()).then(|| {
            let editor = TextEdit::singleline(&mut self.shapes)
                .hint_text("Input shapes, such as 1x3x640x640; mask=1x640");
            ui.add(editor.margin(6).desired_width(f32::INFINITY)).accessible_name("Input shapes")
        });
        let has_left = editor.lost_focus() || shapes.is_some_and(|shapes| shapes.lost_focus());
        let is_entered = has_left && ui.input(|input| input.key_pressed(Key::Enter));
        if ui.memory(|memory| memory.focused().is_none()) {
            editor.request_focus();
        }
        self.error.take_if(|_| editor.changed());

        let text = self.text.trim();
        let in_home = text.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
        let typed = in_home.unwrap_or_else(|| text.into());
        let (path, refusal) = self
            .action
            .completed(typed.clone())
            .map_or_else(|error| (typed, Some(error)), |path| (path, None));
        let is_own =
            self.action == FileAction::Save && state.path().is_some_and(|own| is_same_file(own, &path));
        let never_replaces =
            matches!(self.action, FileAction::ExportSteps(Steps::Each) | FileAction::NewKernel { .. });
        let replaces =
            !extensions.is_empty() && path.is_file() && !is_own && !never_replaces && refusal.is_none();
        match &self.error {
            Some(error) => ui.colored_label(palette.error, error),
            None if replaces => ui.colored_label(palette.warning, "A file of this name exists."),
            None if extensions.len() > 1 => {
                ui.weak(format!("Type the file's path, ending in .{}.", extensions.join(" or .")))
            }
            None => ui.weak("Type the file's path, which may start with ~/."),
        };
        let verb = match extensions {
            [] => "Open",
            _ if replaces => "Replace",
            _ => "Save",
        };
        let buttons = ui.horizontal(|ui| {
            [ui.add(widgets::primary_button(ui, verb)).clicked(), ui.button("Cancel").clicked()]
        });
        match buttons.inner {
            [_, true] => Some(Answer::Cancelled),
            [is_confirmed, _] if refusal.is_some() => {
                self.error = refusal.filter(|_| is_confirmed || is_entered).or(self.error.take());
                None
            }
            [is_confirmed, _] => {
                ((is_confirmed || (is_entered && !replaces)) && !text.is_empty()).then(|| {
                    Answer::Request(Request {
                        action: self.action,
                        path,
                        shapes: self.shapes.clone(),
                        was_typed: true,
                    })
                })
            }
        }
    }
}

pub enum Leave {
    SaveFirst,
    Discard,
    Cancel,
}

pub fn ask_to_leave(context: &Context, is_opening: bool) -> Option<Leave> {
    modal(context, Leave::Cancel, |ui| {
        ui.heading("This session has unsaved work");
        ui.label(if is_opening { "Opening another one discards it." } else { "Quitting discards it." });
        let buttons = ui.horizontal(|ui| {
            [ui.add(widgets::primary_button(ui, "Save first")), ui.button("Discard"), ui.button("Cancel")]
        });
        let answers = buttons.inner.into_iter().zip([Leave::SaveFirst, Leave::Discard, Leave::Cancel]);
        answers.into_iter().find_map(|(button, answer)| button.clicked().then_some(answer))
    })
}

/// Returns whether the work that a crash left behind is to go.
pub fn ask_to_discard(context: &Context) -> Option<bool> {
    modal(context, false, |ui| {
        ui.heading("Discard the work that was kept?");
        ui.label("It cannot be brought back. To see what it is, recover it first.");
        let buttons =
            ui.horizontal(|ui| [ui.add(widgets::primary_button(ui, "Keep it")), ui.button("Discard")]);
        buttons
            .inner
            .into_iter()
            .zip([false, true])
            .find_map(|(button, answer)| button.clicked().then_some(answer))
    })
}
