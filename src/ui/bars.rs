//! The bar of menus and controls above the views, and the status line below them.

use egui::{
    Align, Button, Key, KeyboardShortcut, Label, Layout, MenuBar, Modifiers, RichText, ThemePreference, Ui,
};

use super::files::Request;
use super::runner::Runner;
use super::state::{RECORDING, Source, State};
use super::{Command, theme, widgets};
use crate::backend::CacheState;
use crate::device::DeviceChoice;

const fn shortcut(key: Key) -> KeyboardShortcut {
    KeyboardShortcut::new(Modifiers::COMMAND, key)
}

const FILE_MENU: [(&str, KeyboardShortcut, Request); 4] = [
    ("Open…", shortcut(Key::O), Request::Open),
    ("Save", shortcut(Key::S), Request::Save),
    ("Save as…", KeyboardShortcut::new(Modifiers::COMMAND.plus(Modifiers::SHIFT), Key::S), Request::SaveAs),
    ("Quit", shortcut(Key::Q), Request::Quit),
];

pub fn menus(ui: &mut Ui, state: &State, runner: &Runner, commands: &mut Vec<Command>) {
    // Backwards, because a shortcut also answers to the same keys with Shift.
    for (_, shortcut, request) in FILE_MENU.into_iter().rev() {
        commands.extend(
            ui.input_mut(|input| input.consume_shortcut(&shortcut)).then_some(Command::File(request)),
        );
    }
    commands.extend(ui.input_mut(|input| input.consume_shortcut(&shortcut(Key::R))).then_some(Command::Run));

    let padding = ui.spacing().button_padding;
    MenuBar::new().ui(ui, |ui| {
        ui.spacing_mut().button_padding = padding;
        widgets::title(ui, "convscope");
        ui.menu_button("File", |ui| {
            for (name, shortcut, request) in FILE_MENU {
                if request == Request::Quit {
                    typed_path_items(ui, commands);
                }
                let button = Button::new(name).shortcut_text(ui.ctx().format_shortcut(&shortcut));
                commands.extend(ui.add(button).clicked().then_some(Command::File(request)));
            }
        });
        ui.menu_button("View", theme_menu);
        ui.menu_button("Help", help_menu);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            run_controls(ui, state, runner, commands);
            ui.separator();
            device_menu(ui, state, commands);
        });
    });
}

fn typed_path_items(ui: &mut Ui, commands: &mut Vec<Command>) {
    ui.separator();
    for (name, is_saving) in [("Open a typed path…", false), ("Save to a typed path…", true)] {
        commands.extend(ui.button(name).clicked().then_some(Command::File(Request::Type { is_saving })));
    }
    ui.separator();
}

fn theme_menu(ui: &mut Ui) {
    let current = ui.ctx().options(|options| options.theme_preference);
    for (name, preference) in [
        ("Dark", ThemePreference::Dark),
        ("Light", ThemePreference::Light),
        ("As the system", ThemePreference::System),
    ] {
        if ui.radio(current == preference, name).clicked() {
            ui.ctx().set_theme(preference);
        }
    }
}

fn help_menu(ui: &mut Ui) {
    ui.set_width(320.0);
    widgets::title(ui, concat!("convscope ", env!("CARGO_PKG_VERSION")));
    ui.label("Drag a field or type a problem, and each algorithm is verified against f64 and timed.");
    ui.label("A point's height is its speed, and it lies further right the fewer bytes it moves. It cannot pass the roof unless its data stays in cache.");
    ui.label("Drag the plot to pan, hold Ctrl and scroll to zoom, and double-click to fit it again.");
    widgets::hint(ui, "In a terminal, convscope doctor lists the devices and libraries that were found.");
}

/// From right to left.
fn run_controls(ui: &mut Ui, state: &State, runner: &Runner, commands: &mut Vec<Command>) {
    let cannot_run = state.why_not_runnable();
    let cannot_tune = cannot_run.or(state
        .device()
        .and_then(|device| device.gpu())
        .is_none()
        .then_some("Only GPU kernels have tuning options"));
    for (button, help, why_not, command) in [
        (
            Button::new("Stop"),
            "Stop measuring",
            (!runner.has_jobs()).then_some("Nothing is running"),
            Command::Stop,
        ),
        (
            Button::new("Tune"),
            "Search each algorithm's tuning options, and remember the fastest",
            cannot_tune,
            Command::Tune,
        ),
        (widgets::primary_button(ui, "Run"), "Measure this problem again", cannot_run, Command::Run),
    ] {
        let response = ui.add_enabled(why_not.is_none(), button).on_hover_text(help);
        commands.extend(
            response.on_disabled_hover_text(why_not.unwrap_or_default()).clicked().then_some(command),
        );
    }
    let (mut is_live, mut is_cold) = (state.is_live, state.cache == CacheState::Cold);
    if ui.checkbox(&mut is_live, "Live").on_hover_text("Measure whenever something changes").changed() {
        commands.push(Command::SetLive(is_live));
    }
    if ui
        .checkbox(&mut is_cold, "Cold cache")
        .on_hover_text("Clear the last-level cache before each sample")
        .changed()
    {
        commands.push(Command::SetCache(if is_cold { CacheState::Cold } else { CacheState::Warm }));
    }
}

fn device_menu(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let name = state.device().map_or("No device", |device| &device.name);
    let suffix = if state.source == Source::Machine { "" } else { " (recorded)" };
    let list =
        egui::ComboBox::from_id_salt("device").selected_text(format!("{name}{suffix}")).show_ui(ui, |ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            let mut item = |ui: &mut Ui, text: &str, is_current, command| {
                commands.extend(ui.selectable_label(is_current, text).clicked().then_some(command));
            };
            widgets::hint(ui, "This machine");
            let open = state.machine.as_ref();
            if let Some(machine) = open {
                item(ui, &machine.device.name, state.source == Source::Machine, Command::ViewMachine);
                item(ui, "Measure its ceilings again", false, Command::RenewCeilings);
            }
            let (gpus, is_on_gpu) =
                open.map_or((1, None), |machine| (machine.gpu_count, Some(machine.device.gpu().is_some())));
            if is_on_gpu != Some(false) {
                item(ui, "Use the CPU", false, Command::UseDevice(DeviceChoice::Cpu));
            }
            for ordinal in (0..gpus).filter(|_| gpus > 1 || is_on_gpu != Some(true)) {
                item(
                    ui,
                    &format!("Use GPU {ordinal}"),
                    false,
                    Command::UseDevice(DeviceChoice::Cuda(ordinal)),
                );
            }

            widgets::hint(ui, "Recordings");
            let mut listed: Vec<_> = open.map(|machine| &machine.device).into_iter().collect();
            for run in &state.runs {
                if !listed.contains(&&run.device) {
                    listed.push(&run.device);
                    let is_current = state.source == Source::Saved(run.device.clone());
                    item(
                        ui,
                        &format!("{}, in this session", run.device.name),
                        is_current,
                        Command::ViewSaved(run.device.clone()),
                    );
                }
            }
            if let Some(run) = RECORDING.runs.first() {
                item(
                    ui,
                    &format!("{}, built in", run.device.name),
                    state.source == Source::Recording,
                    Command::ViewRecording,
                );
            }
        });
    list.response.accessible_name("Device");
}

pub fn status(ui: &mut Ui, state: &State, runner: &Runner, commands: &mut Vec<Command>) {
    ui.horizontal(|ui| {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let name =
                state.path.as_ref().and_then(|path| path.file_name()).map(|name| name.to_string_lossy());
            let unsaved = if state.has_unsaved_runs { " (unsaved runs)" } else { "" };
            ui.weak(format!("{}{unsaved}", name.as_deref().unwrap_or("New session")));
            if state.error.is_some() && ui.button("Dismiss").clicked() {
                commands.push(Command::DismissError);
            }
            let text = match (&state.error, runner.activity()) {
                (Some(error), _) => RichText::new(error).color(theme::palette(ui).error),
                (None, Some(activity)) => RichText::new(activity + "…"),
                (None, None) => RichText::new("Ready").weak(),
            };
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.add(Label::new(text).truncate()));
        });
    });
}
