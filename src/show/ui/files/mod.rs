//! Opening, saving and exporting. Whatever may take long is done in the background.

mod dialogs;
mod leaving;
mod recovery;
mod saving;

pub use recovery::Recovery;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, TryRecvError};

use dialogs::{Answer, Dialog};
use egui::{Context, Rect};

use super::command::{Command, FileAction};
use super::state::{OtherSession, State, Subject};
use super::widgets::file_name;
use super::{background, theme};
use crate::compute::problem::Suite;
use crate::measure::import::document::{self, Document};
use crate::measure::import::picture;
use crate::measure::session::view_state::{KeptRun, Weights};
use crate::measure::session::{self, ConfigFolder, FileError, Session, SessionFile};
use crate::show::chart::drawing::Drawing;
use crate::show::export::study::Remark;
use crate::show::export::{self, Chart};

const MOST_ADDED_RUNS: usize = 24;
/// A closed dialog takes a few frames to fade from over the view.
const FRAMES_BEFORE_SCREENSHOT: u32 = 8;

type Outcome = Result<Done, String>;

enum Done {
    Read(Document),
    Wrote(Remark),
}

pub struct Request {
    action: FileAction,
    path: PathBuf,
    /// The shapes of a model's inputs, with semicolons between them.
    shapes: String,
    /// If so, an error is shown in the dialog where the path was typed.
    was_typed: bool,
}

impl Request {
    pub fn new(action: FileAction, path: PathBuf) -> Self {
        Self { action, path, shapes: String::new(), was_typed: false }
    }
}

pub struct Files {
    pub config: ConfigFolder,
    pub recovery: Recovery,
    pub has_system_dialog: bool,
    /// The session that was last opened or saved before this start, once that is known.
    pub last_session: Option<PathBuf>,
    finding_last_session: Option<Receiver<Option<PathBuf>>>,
    /// An export that waits for the next frame's drawings.
    chart_export: Option<Request>,
    dialog: Option<Dialog>,
    pending: Vec<(Request, Receiver<Outcome>)>,
    saving: Option<saving::Saving>,
    /// The command that ends this session, which waits until its unsaved work is saved or discarded.
    leaving: Option<Command>,
    /// Whether the user has yet to confirm that a crash copy is to go.
    pub is_discard_asked: bool,
    /// The frames that are still to pass before a screenshot is taken.
    screenshot: Option<(u32, Request)>,
}

impl Files {
    pub fn new(context: &Context, config: ConfigFolder) -> Self {
        let is_session = |path: &PathBuf| Session::is_start_of_one(&session::start_of(path));
        let folder = config.clone();
        Self {
            last_session: None,
            finding_last_session: Some(background::spawn(context, move || {
                folder.recent().into_iter().find(is_session)
            })),
            chart_export: None,
            recovery: Recovery::new(config.clone()),
            config,
            has_system_dialog: true,
            dialog: None,
            pending: Vec::new(),
            saving: None,
            leaving: None,
            is_discard_asked: false,
            screenshot: None,
        }
    }

    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        !self.pending.is_empty()
            || self.screenshot.is_some()
            || self.wants_chart()
            || self.is_saving()
            || self.finding_last_session.is_some()
            || self.recovery.is_discarding()
    }

    pub fn is_saving(&self) -> bool {
        self.saving.is_some()
    }

    pub fn wants_chart(&self) -> bool {
        self.chart_export.is_some()
    }

    /// `None` is a view with nothing to export.
    pub fn export_chart(&mut self, context: &Context, chart: Option<Drawing>) {
        let Some(request) = self.chart_export.take() else { return };
        let (path, chart) = (request.path.clone(), chart.ok_or("This view has no chart to export"));
        self.pending.push((
            request,
            background::spawn(context, move || written(export::write_drawing(&chart?, &path))),
        ));
    }

    pub fn ask(&mut self, context: &Context, state: &State, action: FileAction, is_typed: bool) {
        if self.dialog.is_none() {
            let is_typed = is_typed || !self.has_system_dialog;
            self.dialog = Some(Dialog::new(context, action, state, is_typed));
        }
    }

    /// `view` is the part of the screen that a screenshot takes.
    pub fn show_dialogs(
        &mut self,
        context: &Context,
        state: &mut State,
        view: Rect,
        commands: &mut Vec<Command>,
    ) {
        context.input(|input| {
            let dropped = input.raw.dropped_files.iter();
            commands.extend(dropped.map(|file| Command::Use(FileAction::Open, file.path().to_owned())));
        });
        self.take_screenshot(context, view);

        self.ask_before_discarding(context);
        let Some(dialog) = &mut self.dialog else { return self.ask_before_leaving(context, state, commands) };
        let Some(answer) = dialog.show(context, state) else { return };
        self.dialog = None;
        context.request_repaint();
        match answer {
            Answer::Request(request) => self.start(context, state, request),
            Answer::Cancelled => self.leaving = None,
        }
    }

    pub fn start(&mut self, context: &Context, state: &mut State, request: Request) {
        let (action, path) = (request.action, request.path.clone());
        let palette = theme::palette_of(context.theme() == egui::Theme::Dark);
        let outcome = match action {
            FileAction::Open => {
                let shapes = request.shapes.split(';').filter(|shape| !shape.trim().is_empty());
                let shapes: Result<_, &str> = shapes.map(|shape| shape.trim().parse()).collect();
                background::spawn(context, move || document::open(&path, shapes?).map(Done::Read))
            }
            FileAction::NewKernel { .. } => {
                let problem = state.problem;
                background::spawn(context, move || {
                    session::write_start(&path, &problem).map_err(|error| error.to_string())?;
                    document::open(&path, Vec::new()).map(Done::Read)
                })
            }
            FileAction::OpenReference => background::spawn(context, move || {
                picture::check(&path)
                    .map(|()| Done::Read(Document::Picture))
                    .map_err(|error| error.to_string())
            }),
            FileAction::Compare | FileAction::Diff => background::spawn(context, move || {
                let session = Session::open(&path).map_err(|error| error.to_string())?;
                Ok(Done::Read(Document::Session(Box::new(session))))
            }),
            FileAction::Save => return self.save(context, state, request),
            FileAction::ExportChart => return self.chart_export = Some(request),
            FileAction::ExportTable | FileAction::ExportReport => {
                let snapshot = state.shown_snapshot();
                background::spawn(context, move || {
                    written(export::write(&snapshot.session(), &path, Chart::Roofline, palette))
                })
            }
            FileAction::ExportTrace => {
                let run = state.selected_run().cloned();
                background::spawn(context, move || written(export::write_trace(run.as_deref(), &path)))
            }
            FileAction::ExportStudy(_) | FileAction::ExportLayerOutput => {
                let part = if let FileAction::ExportStudy(part) = action { Some(part) } else { None };
                let export = state.picture_export(part);
                background::spawn(context, move || export(&path).map(Done::Wrote))
            }
            FileAction::ExportSteps(steps) => {
                let (examples, shown) = (state.examples(), state.view_state.tiles.on(&state.problem).step);
                background::spawn(context, move || {
                    let slides = examples.ok_or("No algorithm is selected")?.slides()?;
                    let remark = export::slides::write(&slides, (steps, shown), &path, palette);
                    remark.map(Done::Wrote).map_err(|error| error.to_string())
                })
            }
            FileAction::Screenshot => return self.screenshot = Some((FRAMES_BEFORE_SCREENSHOT, request)),
        };
        self.pending.push((request, outcome));
    }

    fn take_screenshot(&mut self, context: &Context, view: Rect) {
        let Some((frames, request)) = self.screenshot.take() else { return };
        context.request_repaint();
        if frames > 0 {
            return self.screenshot = Some((frames - 1, request));
        }
        let (sender, outcome) = std::sync::mpsc::channel();
        let (path, scale, waker) = (request.path.clone(), context.pixels_per_point(), context.clone());
        context.request_screenshot(move |screen| {
            let view = screen.region(&view.intersect(waker.content_rect()), Some(scale));
            let _ = sender.send(written(export::write_png(&path, view.resolution(), view.as_raw())));
            waker.request_repaint();
        });
        self.pending.push((request, outcome));
    }

    /// Reports on the background operations that have ended. Returns the commands that show what they read.
    pub fn finish_pending(&mut self, context: &Context, state: &mut State) -> Vec<Command> {
        self.finish_saving(context, state);
        if let Some(found) = self.finding_last_session.as_ref().and_then(|finding| finding.try_recv().ok()) {
            (self.last_session, self.finding_last_session) = (found, None);
        }
        let mut commands = Vec::new();
        for (request, receiver) in std::mem::take(&mut self.pending) {
            let path = &request.path;
            match receiver.try_recv() {
                Err(TryRecvError::Empty) => self.pending.push((request, receiver)),
                Err(TryRecvError::Disconnected) => {
                    self.report(state, &request, format!("the work on '{}' ended early", path.display()))
                }
                Ok(Err(error)) => self.report(state, &request, error),
                Ok(Ok(Done::Wrote(remark))) => {
                    let remark = remark.map(|remark| format!(": {remark}")).unwrap_or_default();
                    state.note(format!("Wrote {}{remark}", path.display()))
                }
                Ok(Ok(_)) if request.action == FileAction::OpenReference => {
                    let path = std::path::absolute(path).unwrap_or(request.path);
                    state.picture.openings += 1;
                    commands.push(Command::edit(|view_state| view_state.picture.reference = Some(path)));
                }
                Ok(Ok(Done::Read(Document::Session(session)))) if request.action == FileAction::Compare => {
                    commands.extend(compare_with(state, path, *session))
                }
                Ok(Ok(Done::Read(Document::Session(session)))) if request.action == FileAction::Diff => {
                    let runs = session.runs.into_iter().map(Arc::new).collect();
                    state.other_session = Some(Arc::new(OtherSession { name: file_name(path), runs }));
                    state.revision += 1;
                }
                Ok(Ok(Done::Read(document))) => commands.extend(self.open(state, request.path, document)),
            }
        }
        commands
    }

    fn report(&mut self, state: &mut State, request: &Request, error: String) {
        if request.was_typed || request.action.opens_model(&request.path) {
            self.dialog = Some(Dialog::refused(request, error));
        } else {
            self.leaving = None;
            state.fail(error);
        }
    }

    /// Returns the commands that show the document.
    pub fn open(&mut self, state: &mut State, path: PathBuf, document: Document) -> Vec<Command> {
        let path = std::path::absolute(&path).unwrap_or(path);
        self.config.remember(&path);
        state.message = None;
        let edit = match document {
            Document::Session(session) => {
                let file = Some(Arc::new(SessionFile::new(path, &session)));
                let load = Command::Load { file, session, is_unsaved: false };
                if state.is_unsaved || self.is_saving() {
                    self.leaving = Some(load);
                    return Vec::new();
                }
                return vec![load];
            }
            Document::Suite(suite) => {
                return vec![Command::AddSuite(Suite { name: file_name(&path), ..suite })];
            }
            Document::Code(selection) => {
                state.note(format!("Edit {} and save it, and it runs again", path.display()));
                return vec![Command::OpenFile(selection)];
            }
            // A file that is opened again may have changed, and is still the same picture.
            Document::Picture if state.view_state.picture.path.as_ref() == Some(&path) => {
                Command::edit(|_| ())
            }
            Document::Picture => Command::edit(|view_state| {
                view_state.picture.replace_file(Some(path));
                view_state.picture_view.reset();
            }),
            Document::Weights => Command::edit(|view_state| {
                view_state.picture.layer = Some(Weights::File { path, layer: None, channel: 0 })
            }),
        };
        state.picture.openings += 1;
        vec![edit, Command::Reveal(Subject::Picture)]
    }
}

/// Keeps the file's runs of the shown problem or, if it has none, of the problem that it was saved on.
fn compare_with(state: &mut State, path: &Path, session: Session) -> Option<Command> {
    let has_ours = session.runs.iter().any(|run| run.problem == state.problem);
    let problem = if has_ours { Some(state.problem) } else { session.shown_run().map(|run| run.problem) };
    let runs =
        session.runs.into_iter().filter(|run| Some(run.problem) == problem && run.verified().is_some());
    let kept: Vec<KeptRun> = runs
        .take(MOST_ADDED_RUNS)
        .map(|run| KeptRun { run: Arc::new(run), origin: Some(file_name(path)), is_baseline: false })
        .collect();
    if kept.is_empty() {
        state.fail(format!("'{}' has no verified run to compare with", path.display()));
        return None;
    }
    Some(Command::edit(|view_state| view_state.compare.kept.extend(kept)))
}

fn written(outcome: Result<(), FileError>) -> Outcome {
    outcome.map(|()| Done::Wrote(None)).map_err(|error| error.to_string())
}
