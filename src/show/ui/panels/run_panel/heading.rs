//! The top of the panel: which run it is, what limits it, and how it stands to the fastest and to run A.

use std::sync::Arc;

use egui::{Align, Label, Layout, RichText, Ui};

use crate::compute::algorithms::Selection;
use crate::compute::device::DeviceChoice;
use crate::measure::harness::CacheState;
use crate::measure::profile::Run;
use crate::measure::worker::Launcher;
use crate::show::chart::{self, Entry, figures};
use crate::show::ui::state::State;
use crate::show::ui::{Command, theme, widgets};

pub fn show(
    ui: &mut Ui,
    state: &State,
    entry: Entry<'_>,
    launchers: &[Launcher],
    commands: &mut Vec<Command>,
) {
    let (palette, selection, pinned) =
        (theme::palette(ui), entry.selection, state.view_state.pinned.as_deref());
    let is_pinned = pinned.is_some() && pinned == entry.run;
    if let Some(pinned) = pinned.filter(|_| !is_pinned) {
        run_a(ui, state, pinned, commands);
    }
    ui.horizontal(|ui| {
        pinned.into_iter().for_each(|_| widgets::title(ui, if is_pinned { "A" } else { "B" }));
        widgets::marker(ui, &selection.algorithm);
        ui.label(RichText::new(&selection.algorithm).heading().color(palette.strong_text));
        ui.add(Label::new(RichText::new(state.names.first(entry.problem)).weak()).truncate());
    });
    if !selection.options.0.is_empty() {
        widgets::hint(ui, selection.options.to_string().replace(',', ", "));
    }
    ui.horizontal(|ui| buttons(ui, state, entry, is_pinned, launchers, commands));
    if is_pinned {
        widgets::hint(ui, "Select another run, of any problem or device, to hold it against this one.");
    }
    let against_a =
        pinned.zip(entry.run).and_then(|(a, b)| figures::against(b, a, "A").filter(|_| !is_pinned));
    let standing = entry.run.and_then(|run| figures::standing(run, &state.rivals_of(run)));
    for sentence in against_a.map(|against| format!("B is {against}.")).into_iter().chain(standing) {
        ui.colored_label(palette.strong_text, sentence);
    }

    let verdict = entry.verdict();
    // A compiler's messages follow on lines of their own.
    let (sentence, messages) = verdict.split_once('\n').unwrap_or((&verdict, ""));
    let colour = match entry.run {
        None => palette.weak_text,
        Some(run) if run.has_failed() => palette.error,
        Some(run) if run.is_less_accurate() => palette.warning,
        Some(_) => palette.text,
    };
    ui.colored_label(colour, sentence);
    if let Some(run) = &state.nearest {
        let button = ui
            .add(widgets::small_button("Show the nearest recorded problem"))
            .on_hover_text(run.problem.to_string());
        commands.extend(button.clicked().then(|| Command::Revisit(run.clone())));
    }
    if !messages.is_empty() {
        ui.add(Label::new(RichText::new(messages).monospace().color(palette.text)).selectable(true));
    }
    let remarks = entry.run.into_iter().flat_map(|run| chart::remarks(run, entry.ceilings));
    remarks.for_each(|remark| drop(widgets::hint(ui, remark)));
}

fn pin(run: Option<Arc<Run>>) -> Command {
    Command::edit(|view_state| view_state.pinned = run)
}

fn run_a(ui: &mut Ui, state: &State, run: &Run, commands: &mut Vec<Command>) {
    ui.horizontal(|ui| {
        widgets::title(ui, "A");
        widgets::marker(ui, &run.selection.algorithm);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            commands.extend(ui.add(widgets::small_button("Unpin")).clicked().then(|| pin(None)));
            let name = RichText::new(run.asked().to_string()).color(theme::palette(ui).strong_text);
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.add(Label::new(name).truncate()));
        });
    });
    let differences = state
        .filtered_runs()
        .map(|runs| chart::differences(run.conditions(), runs.conditions(state.problem)));
    differences
        .into_iter()
        .filter(|words| !words.is_empty())
        .for_each(|words| drop(widgets::hint(ui, words.join(", "))));
    ui.separator();
}

fn buttons(
    ui: &mut Ui,
    state: &State,
    entry: Entry<'_>,
    is_pinned: bool,
    launchers: &[Launcher],
    commands: &mut Vec<Command>,
) {
    let run = state.selected_run();
    let why_not = match run {
        Some(run) if state.preliminary.contains(run) => Some("It is still being timed"),
        Some(run) if run.measurement.is_some() => None,
        _ => Some("It has no measurement"),
    };
    if is_pinned {
        commands.extend(ui.add(widgets::small_button("Unpin")).clicked().then(|| pin(None)));
    } else if widgets::action(
        ui,
        widgets::small_button("Pin as A"),
        "Hold each run that is selected next against this one",
        why_not,
    ) {
        commands.push(pin(run.cloned()));
    }
    let command = command(state, entry, launchers);
    if widgets::action(ui, widgets::small_button("Copy command"), &command, None) {
        ui.ctx().copy_text(command);
    }
}

/// The line that repeats the entry's run, or that would give it one.
fn command(state: &State, entry: Entry<'_>, launchers: &[Launcher]) -> String {
    let untuned = if entry.run.is_some() { " --untuned" } else { "" };
    let device = match (state.device().and_then(|device| device.gpu()), state.device_choice) {
        (None, _) => "cpu".to_owned(),
        (Some(_), choice @ DeviceChoice::Cuda(_)) => format!("{choice}{untuned}"),
        (Some(_), _) => format!("cuda{untuned}"),
    };
    let worker =
        launchers.first().filter(|launcher| launcher.is_command() && state.why_not_runnable().is_none());
    let flags = [
        (state.settings.cache == CacheState::Warm).then(|| " --cache warm".to_owned()),
        entry.run.filter(|run| run.seed != 0).map(|run| format!(" --seed {}", run.seed)),
        state.settings.workspace_limit.map(|bytes| format!(" --workspace-limit {bytes}")),
        worker.and_then(|launcher| {
            Some(format!(" --worker {}", shlex::try_quote(&launcher.to_string()).ok()?))
        }),
    ];
    // A selection from a session may hold anything, and this is meant for a shell.
    let name = entry.selection.algorithm.as_str();
    let path = state.opened_files.iter().find(|file| file.algorithm == name).and_then(|file| file.path());
    let named = path.map_or(name.into(), |path| path.to_string_lossy());
    let selection =
        Selection { options: entry.selection.options.clone(), ..Selection::with_defaults(&named) }
            .to_string();
    let is_plain = selection.chars().all(|c| c.is_ascii_alphanumeric() || "-:=,._/".contains(c));
    let quoted =
        || shlex::try_quote(&selection.replace(char::is_control, "")).unwrap_or_default().into_owned();
    let selection = if is_plain { selection.clone() } else { quoted() };
    let flags = String::from_iter(flags.into_iter().flatten());
    format!("convscope run \"{}\" --algo {selection} --device {device}{flags}", state.problem)
}
