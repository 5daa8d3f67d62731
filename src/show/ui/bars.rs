//! The banner above the views, the status bar below them, and the window for notes.

use std::sync::Arc;

use egui::{Align, Button, Context, Id, Label, Layout, Panel, RichText, TextEdit, Ui};

use super::command::FileAction;
use super::controller::Controller;
use super::files::Files;
use super::state::{Message, Source, State};
use super::widgets::file_name;
use super::{Command, theme, widgets};
use crate::show::chart::drawing::Font;

/// Offers the work that a crash left behind, or else says which device the figures come from.
pub fn banner(ui: &mut Ui, state: &State, files: &Files, shows_problem: bool, commands: &mut Vec<Command>) {
    let (recovery, can_recover) = (&files.recovery, files.recovery.has_offer());
    let (name, why_no_gpu) = (
        state.device().map_or("", |device| &device.name),
        state.machine.as_ref().and_then(|machine| machine.why_no_gpu.as_deref()),
    );
    let recorded = || vec![("Show recorded H100 runs", Command::ViewSource(Source::H100))];
    let (mut text, mut offers) = match (&state.source, state.device()) {
        _ if can_recover => (
            "convscope did not close properly, and has kept your unsaved work.".to_owned(),
            vec![("Recover it", Command::Recover), ("Discard it…", Command::AskToDiscard)],
        ),
        (Source::Machine, Some(device)) if device.gpu().is_some() => {
            (format!("Measured on {name}. Hollow points are modelled."), Vec::new())
        }
        (Source::Machine, Some(_)) if why_no_gpu.is_some() => {
            ("No usable NVIDIA GPU, so this measures the CPU.".to_owned(), recorded())
        }
        (Source::Machine, Some(_)) => ("This measures the CPU.".to_owned(), recorded()),
        (Source::Machine, None) if state.device_error.is_some() => {
            ("No device is open.".to_owned(), recorded())
        }
        (Source::Machine, None) => ("No device is open yet.".to_owned(), recorded()),
        _ => (
            format!("A recording of {name}."),
            vec![("Back to this machine", Command::ViewSource(Source::Machine))],
        ),
    };
    let last = files.last_session.as_ref().filter(|_| state.is_untouched && !can_recover);
    let last = last.map(|path| (format!("Open the last session, {}", file_name(path)), path));
    offers.extend(
        last.iter().map(|(offer, path)| (offer.as_str(), Command::Use(FileAction::Open, path.to_path_buf()))),
    );
    let nearest = state.nearest.as_ref().filter(|_| shows_problem && !can_recover).map(|run| {
        let cache = if run.cache == state.settings.cache {
            String::new()
        } else {
            format!(", {} cache", run.cache.name())
        };
        (format!("Nearest: {}{cache}", run.problem), run)
    });
    if let Some((offer, run)) = &nearest {
        text = format!("This problem is not recorded for {name}.");
        offers.insert(0, (offer, Command::Revisit(Arc::clone(run))));
    }
    let frame = theme::bar(ui).inner_margin(egui::Margin::symmetric(theme::PADDING, 2));
    Panel::top("banner")
        .frame(if can_recover { frame.fill(theme::palette(ui).selected) } else { frame })
        .show(ui, |ui| {
            ui.horizontal_wrapped(|ui| {
                ui.spacing_mut().item_spacing.y = 0.0;
                let line = ui.label(RichText::new(text).small());
                why_no_gpu
                    .filter(|_| state.source == Source::Machine)
                    .into_iter()
                    .for_each(|reason| drop(line.clone().on_hover_text(reason)));
                for (offer, command) in offers {
                    let link = RichText::new(offer).small().color(theme::palette(ui).strong_text);
                    widgets::make_room(ui, Font::SMALL.measure(offer).x + 16.0);
                    commands
                        .extend(ui.add(Button::new(link).small().truncate()).clicked().then_some(command));
                }
            });
            if let Some(failure) = &recovery.failure {
                let text =
                    format!("Save your work, since no copy of it can be kept in case of a crash: {failure}");
                ui.label(RichText::new(text).small().color(theme::palette(ui).error));
            }
        });
}

pub fn status(
    ui: &mut Ui,
    state: &State,
    controller: &Controller,
    shows_notes: &mut bool,
    commands: &mut Vec<Command>,
) {
    ui.horizontal(|ui| {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let lines = state.view_state.notes.lines().count();
            let notes = Button::selectable(
                *shows_notes,
                if lines == 0 { "Notes".to_owned() } else { format!("Notes ({lines})") },
            );
            *shows_notes ^= ui.add(notes).clicked();
            let name = state.path().map_or("New session".into(), file_name);
            let name = Font::BODY.fit(&name, ui.available_width() / 4.0);
            ui.weak(name + if state.is_unsaved { " (unsaved)" } else { "" });
            if state.message.is_some() && ui.button("Dismiss").clicked() {
                commands.push(Command::DismissMessage);
            }
            let more = controller.pool
                .job_count()
                .checked_sub(1)
                .filter(|&more| more > 0)
                .map(|more| format!(" ({more} more to follow)"));
            let text = match (&state.message, controller.activity()) {
                (Some(Message::Error(error)), _) => {
                    RichText::new(error.replace('\n', " ")).color(theme::palette(ui).error)
                }
                (_, Some(activity)) => {
                    RichText::new(format!("Working: {activity}{}…", more.unwrap_or_default()))
                }
                (Some(Message::Note(note)), None) => RichText::new(note.replace('\n', " ")),
                (None, None) if state.queue.is_paused => RichText::new(
                    "Stopped. Press Run to measure this problem, or run the sweep or the suites again to finish them.",
                )
                .weak(),
                (None, None) => RichText::new("Ready").weak(),
            };
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.add(Label::new(text).truncate()));
        });
    });
}

pub fn notes(context: &Context, state: &State, is_open: &mut bool, commands: &mut Vec<Command>) {
    *is_open &= !widgets::is_escaped(context);
    // A new window's first frame is only measured, so the focus is asked for until it has been taken.
    let wants_focus = Id::unique("the notes want the focus");
    if !*is_open {
        context.data_mut(|data| data.insert_temp(wants_focus, true));
    }
    let window =
        egui::Window::new("Notes on this session").open(is_open).collapsible(false).default_width(340.0);
    window
        .pivot(egui::Align2::RIGHT_BOTTOM)
        .default_pos(context.content_rect().max - egui::vec2(16.0, 44.0))
        .show(context, |ui| {
            let mut notes = state.view_state.notes.clone();
            let editor = TextEdit::multiline(&mut notes)
                .hint_text("Saved with the session, and shown in its report")
                .desired_rows(6)
                .margin(6);
            let editor = ui.add(editor.desired_width(f32::INFINITY)).accessible_name("Text of the notes");
            if editor.has_focus() {
                ui.data_mut(|data| data.insert_temp(wants_focus, false));
            } else if ui.data(|data| data.get_temp(wants_focus)) == Some(true) {
                editor.request_focus();
            }
            if editor.changed() {
                commands.push(Command::edit(|view_state| view_state.notes = notes));
            }
        });
}
