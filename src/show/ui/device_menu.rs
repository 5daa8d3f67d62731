//! Choosing the device that measures, another machine, or a recording.

use egui::{Context, TextEdit, TextStyle, Ui};

use super::state::{Source, State};
use super::{Command, theme, widgets};
use crate::compute::device::DeviceChoice;
use crate::measure::session::RECORDING;
use crate::measure::worker::Launcher;

#[derive(Default)]
pub struct DeviceMenu {
    /// The text of the dialog for other machines, while that is open.
    typed_workers: Option<String>,
}

impl DeviceMenu {
    pub fn show(&mut self, ui: &mut Ui, state: &State, launchers: &[Launcher], commands: &mut Vec<Command>) {
        let name = state.device().map_or("No device", |device| &device.name);
        let suffix = match (&state.source, launchers) {
            (Source::Machine, [only]) if only.is_command() => " (by a command)".to_owned(),
            (Source::Machine, [_, _, ..]) => format!(" ({} workers)", launchers.len()),
            (Source::Machine, _) => String::new(),
            _ => " (recorded)".to_owned(),
        };
        let list = egui::ComboBox::from_id_salt("device")
            .selected_text(format!("{name}{suffix}"))
            .height(480.0)
            .truncate()
            .show_ui(ui, |ui| {
                ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
                let mut item = |ui: &mut Ui, text: &str, is_current, command| {
                    commands.extend(ui.selectable_label(is_current, text).clicked().then_some(command))
                };
                launchers.iter().for_each(|launcher| drop(widgets::hint(ui, format!("On {launcher}"))));
                match &state.machine {
                    Some(machine) => {
                        item(
                            ui,
                            &machine.device.name,
                            state.source == Source::Machine,
                            Command::ViewSource(Source::Machine),
                        );
                        item(ui, "Measure its ceilings again", false, Command::RenewCeilings);
                    }
                    None => item(ui, "Try again", false, Command::UseDevice(state.device_choice)),
                }
                let (gpus, is_on_gpu) = state
                    .machine
                    .as_ref()
                    .map_or((1, None), |machine| (machine.gpu_count, Some(machine.device.gpu().is_some())));
                if is_on_gpu != Some(false) {
                    item(ui, "Use the CPU", false, Command::UseDevice(DeviceChoice::Cpu));
                }
                for ordinal in (0..gpus.min(64)).filter(|_| gpus > 1 || is_on_gpu != Some(true)) {
                    item(
                        ui,
                        &format!("Use GPU {ordinal}"),
                        false,
                        Command::UseDevice(DeviceChoice::Cuda(ordinal)),
                    );
                }
                if launchers.iter().any(Launcher::is_command) {
                    item(ui, "This machine", false, Command::UseWorkers(Vec::new()));
                }
                if ui.selectable_label(false, "Another machine…").clicked() {
                    let given = launchers.iter().filter(|launcher| launcher.is_command());
                    self.typed_workers = Some(given.map(|launcher| format!("{launcher}\n")).collect());
                }

                widgets::hint(ui, "Recordings");
                let saved =
                    state.runs.devices().iter().filter(|device| {
                        state.machine.as_ref().is_none_or(|machine| machine.device != **device)
                    });
                let sources = saved.map(|device| (device, "in this session", Source::Saved(device.clone())));
                let built_in = RECORDING.devices().iter().enumerate();
                let built_in = built_in.map(|(index, device)| (device, "built in", Source::Recording(index)));
                for (device, place, source) in sources.chain(built_in) {
                    item(
                        ui,
                        &format!("{}, {place}", device.name),
                        state.source == source,
                        Command::ViewSource(source),
                    );
                }
            });
        list.response.accessible_name("Device");
    }

    /// Asks for the commands that start workers on other machines.
    pub fn dialog(&mut self, context: &Context, commands: &mut Vec<Command>) {
        let Some(typed) = &mut self.typed_workers else { return };
        let answer = widgets::modal(context, None, |ui| {
            ui.heading("Measure on another machine");
            ui.label(
                "Give a command that starts convscope worker there, on a line of its own for each GPU. \
                 With none, this machine measures.",
            );
            let editor = TextEdit::multiline(typed)
                .font(TextStyle::Monospace)
                .desired_rows(3)
                .margin(6)
                .desired_width(f32::INFINITY);
            let editor = ui
                .add(editor.hint_text("ssh gpu1 convscope worker\nsrun -n1 --gres=gpu:1 convscope worker"))
                .accessible_name("Worker commands");
            if ui.memory(|memory| memory.focused().is_none()) {
                editor.request_focus();
            }
            let launchers: Result<Vec<Launcher>, _> =
                typed.lines().filter(|line| !line.trim().is_empty()).map(str::parse).collect();
            match launchers {
                Err(error) => ui.colored_label(theme::palette(ui).error, error),
                Ok(_) => {
                    ui.weak("The window cannot ask for a password. Commands are never saved in a session.")
                }
            };
            let buttons = ui.horizontal(|ui| {
                [
                    widgets::action(
                        ui,
                        widgets::primary_button(ui, "Connect"),
                        "",
                        launchers.as_ref().err().copied(),
                    ),
                    ui.button("Cancel").clicked(),
                ]
            });
            match buttons.inner {
                [true, _] => Some(launchers.ok()),
                [_, is_cancelled] => is_cancelled.then_some(None),
            }
        });
        if let Some(launchers) = answer {
            self.typed_workers = None;
            commands.extend(launchers.map(Command::UseWorkers));
        }
    }
}
