//! The algorithms for the problem, each with its options or the reason why it does not apply.

use egui::{Align, Button, Layout, Ui};

use super::Command;
use super::state::{Choice, State};
use super::widgets::{self, Marker};
use crate::algorithms::{self, Algorithm, Selection};
use crate::plan::OptionSpec;

pub fn show(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    widgets::section(ui, "Algorithms");
    for (index, choice) in state.listed() {
        let (mut is_enabled, mut selection) = (choice.is_enabled, choice.selection.clone());
        ui.push_id(index, |ui| entry(ui, choice, &mut is_enabled, &mut selection));
        commands.extend((is_enabled != choice.is_enabled).then_some(Command::SetEnabled(index, is_enabled)));
        commands.extend((selection != choice.selection).then_some(Command::SetSelection(index, selection)));
    }
}

fn entry(ui: &mut Ui, choice: &Choice, is_enabled: &mut bool, selection: &mut Selection) {
    let algorithm = algorithms::find(&selection.algorithm);
    let id = ui.make_persistent_id("shows tuning");
    let mut shows_tuning = ui.data(|data| data.get_temp(id)).unwrap_or(false);
    ui.horizontal(|ui| {
        let summary = algorithm.map_or("From another version of convscope", |algorithm| algorithm.summary);
        ui.checkbox(is_enabled, &selection.algorithm).on_hover_text(summary);
        Marker::of(ui, &selection.algorithm).show(ui);
        if algorithm.is_some_and(|algorithm| !algorithm.tuning.is_empty()) {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                let button =
                    ui.add(Button::selectable(shows_tuning, egui::RichText::new("Tuning").small().weak()));
                shows_tuning ^=
                    button.accessible_name(format!("Tuning options of {}", selection.algorithm)).clicked();
            });
        }
    });
    ui.data_mut(|data| data.insert_temp(id, shows_tuning));

    ui.visuals_mut().indent_has_left_vline = false;
    if let Some(Err(reason)) = &choice.figures {
        ui.indent("reason", |ui| widgets::hint(ui, format!("Does not apply: it {reason}.")));
    }
    if let Some(algorithm) = algorithm {
        options(ui, algorithm, shows_tuning, selection);
    }
}

/// A tuning option that is set is always shown.
fn options(ui: &mut Ui, algorithm: &Algorithm, shows_tuning: bool, selection: &mut Selection) {
    let tuning =
        algorithm.tuning.iter().filter(|spec| shows_tuning || selection.options.0.contains_key(spec.name));
    let (switches, lists): (Vec<&OptionSpec>, Vec<_>) =
        algorithm.switches.iter().chain(tuning).partition(|spec| spec.is_switch());
    if switches.is_empty() && lists.is_empty() {
        return;
    }
    ui.indent("options", |ui| {
        if !switches.is_empty() {
            ui.horizontal_wrapped(|ui| {
                for spec in switches {
                    let mut is_on = selection.options.is_on(spec);
                    if ui.checkbox(&mut is_on, spec.name).on_hover_text(spec.help).changed() {
                        selection.options.set(spec, if is_on { "on" } else { "off" });
                    }
                }
            });
        }
        for spec in lists {
            let before = spec
                .values
                .iter()
                .copied()
                .find(|&value| value == selection.options.get(spec))
                .unwrap_or("?");
            let mut value = before;
            widgets::field(ui, spec.name, |ui| {
                widgets::choice(ui, spec.name, &mut value, spec.values, |text| text)
            })
            .on_hover_text(spec.help);
            if value != before {
                selection.options.set(spec, value);
            }
        }
    });
}
