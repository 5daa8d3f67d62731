//! The algorithms for the problem, each with its options or the reason why it does not apply.

use egui::{Align, Button, CollapsingHeader, ComboBox, Layout, RichText, Ui};

use crate::compute::algorithms::{Algorithm, Selection};
use crate::compute::plan::{OptionSpec, Options};
use crate::show::chart::drawing::Font;
use crate::show::ui::command::FileAction;
use crate::show::ui::state::{Choice, State};
use crate::show::ui::{Command, widgets};
use crate::units;

const LIMITS: [Option<u64>; 6] =
    [None, Some(0), Some(16 << 20), Some(64 << 20), Some(256 << 20), Some(1 << 30)];

pub fn show(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    widgets::section_with(ui, "Algorithms", |ui| workspace_limit(ui, state, commands));
    ui.spacing_mut().item_spacing.y = 2.0;
    // A user's file stays in sight, and so does an algorithm whose own options rule it out.
    let (unfit, fit): (Vec<_>, Vec<_>) = state.listed().partition(|(index, choice)| {
        choice.selection.options.0.is_empty()
            && choice.selection.source.is_none()
            && state.planned(*index).is_some_and(|planned| planned.reason().is_some())
    });
    let mut list = |ui: &mut Ui, choices: &[(usize, &Choice)]| {
        choices.iter().for_each(|&(index, _)| _ = ui.push_id(index, |ui| entry(ui, state, index, commands)))
    };
    list(ui, &fit);
    if !unfit.is_empty() {
        let heading = RichText::new(format!("{} that cannot run this", unfit.len())).weak();
        let fold = CollapsingHeader::new(heading).id_salt("unfit").open(fit.is_empty().then_some(true));
        fold.show_unindented(ui, |ui| list(ui, &unfit));
    }
    ui.add_space(4.0);
    let new = ui.add(widgets::small_button("New kernel…")).accessible_name("Start your own kernel");
    let new =
        new.on_hover_text("Create a CUDA or Python file for this problem, which runs whenever you save it");
    commands.extend(new.clicked().then(|| Command::new_kernel(state)));
}

fn workspace_limit(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let name = |limit: Option<u64>| {
        limit.map_or("Any workspace".into(), |bytes| format!("At most {}", units::bytes(bytes)))
    };
    let mut limit = state.settings.workspace_limit;
    let list = ComboBox::from_id_salt("limit").selected_text(RichText::new(name(limit)).small());
    let list = list.show_ui(ui, |ui| {
        LIMITS.into_iter().for_each(|other| drop(ui.selectable_value(&mut limit, other, name(other))))
    });
    list.response
        .accessible_name("Workspace limit")
        .on_hover_text("The most workspace that an algorithm may take");
    commands.extend((limit != state.settings.workspace_limit).then_some(Command::SetWorkspaceLimit(limit)));
}

fn entry(ui: &mut Ui, state: &State, index: usize, commands: &mut Vec<Command>) {
    let (choice, reason) = (&state.choices[index], state.planned(index).and_then(|planned| planned.reason()));
    let (name, mut is_enabled, mut selection) =
        (&choice.selection.algorithm, choice.is_enabled, choice.selection.clone());
    let (algorithm, id) = (choice.selection.definition(), ui.make_persistent_id("is open"));
    let mut is_open = ui.data(|data| data.get_temp(id)).unwrap_or(false);
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        ui.checkbox(&mut is_enabled, ()).accessible_name(format!("Run {name}"));
        widgets::marker(ui, name);
        let text = if reason.is_some() { RichText::new(name).weak() } else { RichText::new(name) };
        let summary = algorithm.map_or("From another version of convscope", |algorithm| &algorithm.summary);
        if ui
            .add(Button::selectable(index == state.focus, text))
            .accessible_name(format!("Select {name}"))
            .on_hover_text(summary)
            .clicked()
        {
            is_enabled = true;
            commands.push(Command::Focus(index));
        }
        if algorithm.is_some_and(|algorithm| algorithm.options().next().is_some()) {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                is_open ^= ui
                    .add(Button::selectable(is_open, RichText::new("Options").small().weak()))
                    .accessible_name(format!("Options of {name}"))
                    .clicked();
            });
        }
    });
    ui.data_mut(|data| data.insert_temp(id, is_open));

    ui.visuals_mut().indent_has_left_vline = false;
    if let Some(reason) = reason {
        ui.indent("reason", |ui| widgets::hint(ui, format!("It {reason}.")));
    }
    if !choice.selection.may_run() {
        ui.indent("permission", |ui| ask_for_the_file(ui, state, name, commands));
    }
    algorithm
        .into_iter()
        .for_each(|algorithm| options(ui, algorithm, is_open, &chosen(state, index), &mut selection));
    commands.extend((is_enabled != choice.is_enabled).then_some(Command::SetEnabled(index, is_enabled)));
    commands.extend((selection != choice.selection).then_some(Command::SetSelection(index, selection)));
}

fn ask_for_the_file(ui: &mut Ui, state: &State, name: &str, commands: &mut Vec<Command>) {
    let (text, button, command) = match state.opened_files.iter().find(|file| file.algorithm == name) {
        Some(latest) => {
            ("This is an earlier version.", "Back to the latest".into(), Command::OpenFile(latest.clone()))
        }
        None => (
            "A session's code is shown, and never run.",
            format!("Open {name}…"),
            Command::choose(FileAction::Open),
        ),
    };
    widgets::hint(ui, text);
    commands.extend(ui.add(widgets::small_button(button)).clicked().then_some(command));
}

/// The values that the planner, or the tuner before it, took for the options that the user left open.
fn chosen(state: &State, index: usize) -> Options {
    let Some(planned) = state.planned(index) else { return Options::default() };
    let by_planner = planned.plan().into_iter().flat_map(|plan| &plan.chosen.0);
    Options(
        by_planner
            .chain(&planned.selection.options.0)
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect(),
    )
}

/// When collapsed, it shows only the options that are set, and the switches if they are all on/off.
fn options(ui: &mut Ui, algorithm: &Algorithm, is_open: bool, chosen: &Options, selection: &mut Selection) {
    let are_plain = algorithm.switches.iter().all(OptionSpec::is_switch);
    let shown = algorithm
        .options()
        .filter(|spec| is_open || (are_plain && spec.is_switch()) || selection.options.is_set(spec));
    let (switches, lists): (Vec<&OptionSpec>, Vec<_>) = shown.partition(|spec| spec.is_switch());
    if switches.is_empty() && lists.is_empty() {
        return;
    }
    ui.indent("options", |ui| {
        if !switches.is_empty() {
            ui.horizontal_wrapped(|ui| {
                switches.into_iter().for_each(|spec| switch(ui, spec, selection));
            });
        }
        for spec in lists {
            widgets::field(ui, &spec.name, |ui| list(ui, spec, chosen, selection, None));
        }
    });
}

pub fn switch(ui: &mut Ui, spec: &OptionSpec, selection: &mut Selection) {
    let mut is_on = selection.options.is_on(spec);
    if ui.checkbox(&mut is_on, &*spec.name).on_hover_text(&*spec.help).changed() {
        selection.options.set(spec, if is_on { "on" } else { "off" });
    }
}

/// The selected algorithm's tuning options, side by side.
pub fn tuning_row(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let Some(choice) = state.focused() else { return };
    let (mut selection, chosen) = (choice.selection.clone(), chosen(state, state.focus));
    for spec in choice.selection.definition().into_iter().flat_map(|algorithm| &algorithm.tuning) {
        list(ui, spec, &chosen, &mut selection, Some(&*spec.name));
    }
    commands.extend((selection != choice.selection).then_some(Command::SetSelection(state.focus, selection)));
}

/// A drop-down list of an option's values. It is narrow if it carries a label, and else fills its row.
fn list(ui: &mut Ui, spec: &OptionSpec, chosen: &Options, selection: &mut Selection, label: Option<&str>) {
    let value = selection.options.get(spec).to_owned();
    let taken = chosen.0.get(&*spec.name).filter(|_| !selection.options.is_set(spec));
    let (text, width) = match (label, taken) {
        (Some(label), Some(taken)) => (RichText::new(format!("{label} {taken}")).small().weak(), 40.0),
        (Some(label), None) if value == spec.default_value() => (RichText::new(label).small().weak(), 40.0),
        (Some(label), None) => (RichText::new(format!("{label} {value}")).small(), 40.0),
        (None, Some(taken)) => (RichText::new(format!("{value}: {taken}")), ui.available_width()),
        (None, None) => (RichText::new(&value), ui.available_width()),
    };
    widgets::make_room(ui, Font::SMALL.measure(text.text()).x + 44.0);
    let list = ComboBox::from_id_salt(&*spec.name).selected_text(text).width(width).height(400.0).show_ui(
        ui,
        |ui| {
            spec.values()
                .filter(|&other| ui.selectable_label(value == other, other).clicked())
                .for_each(|other| selection.options.set(spec, other));
        },
    );
    list.response.accessible_name(&*spec.name).on_hover_text(&*spec.help);
}
