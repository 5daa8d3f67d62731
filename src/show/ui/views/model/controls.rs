//! The left panel of the Model view: the suites, the shown one's conditions, and what to measure it with.

use egui::{Align, Button, ComboBox, DragValue, Layout, Ui};

use crate::compute::problem::{Pass, Problem, ProblemError, Suite};
use crate::compute::tensor::{DType, Layout as MemoryLayout};
use crate::show::ui::command::FileAction;
use crate::show::ui::panels::card_menu;
use crate::show::ui::state::State;
use crate::show::ui::{Command, widgets};

pub fn show(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let compare = &state.view_state.compare;
    widgets::title(ui, "Models and suites");
    ui.horizontal(|ui| {
        let list =
            ComboBox::from_id_salt("suites").selected_text("Add a suite").height(400.0).show_ui(ui, |ui| {
                let chosen =
                    Suite::names().into_iter().filter(|name| ui.selectable_label(false, *name).clicked());
                commands.extend(chosen.filter_map(|name| Suite::find(name.as_ref())).map(Command::AddSuite));
            });
        list.response.accessible_name("Add a suite");
        commands.extend(ui.button("Open a model…").clicked().then_some(Command::choose(FileAction::Open)));
    });
    let Some(shown) = compare.shown_suite() else { return };
    for (index, suite) in compare.suites.iter().enumerate() {
        ui.push_id(index, |ui| ui.horizontal(|ui| entry(ui, suite, index, index == shown, commands)));
    }
    let suite = &compare.suites[shown];
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 3.0;
        commands.extend(conditions(ui, suite).map(|changed| Command::ReplaceSuite(suite.clone(), changed)));
    });
    let (button, help) = (
        widgets::primary_unless(ui, "Run the suites", state.why_not_runnable()),
        "Measure each layer with the ticked algorithms",
    );
    commands
        .extend(widgets::action(ui, button, help, state.why_not_runnable()).then_some(Command::RunSuites));

    widgets::section(ui, "Bound on another card");
    card_menu::show(ui, state, ui.available_width(), commands);
    card_menu::typed_ceilings(ui, state, commands);

    widgets::section(ui, "Algorithms");
    ui.spacing_mut().item_spacing.y = 2.0;
    let mut kinds = Vec::from_iter(suite.layers.iter().map(|layer| &layer.problem));
    kinds.dedup_by_key(|problem| problem.operator.name());
    for (index, choice) in state.choices.iter().enumerate() {
        if kinds.iter().any(|problem| choice.is_meant_for(problem)) {
            let (mut is_enabled, name) = (choice.is_enabled, choice.selection.to_string());
            ui.horizontal(|ui| {
                ui.spacing_mut().item_spacing.x = 2.0;
                let tick = ui.checkbox(&mut is_enabled, ()).accessible_name(format!("Run {name}"));
                commands.extend(tick.changed().then_some(Command::SetEnabled(index, is_enabled)));
                widgets::marker(ui, &choice.selection.algorithm);
                ui.add_space(6.0);
                ui.add(egui::Label::new(name).truncate());
            });
        }
    }
}

fn entry(ui: &mut Ui, suite: &Suite, index: usize, is_shown: bool, commands: &mut Vec<Command>) {
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        let cross = ui
            .add(Button::new("×").frame_when_inactive(false))
            .accessible_name(format!("Remove {}", suite.name));
        if cross.on_hover_text("Remove it from the list. Its runs stay").clicked() {
            commands.push(Command::edit(move |view_state| view_state.compare.remove_suite(index)));
        }
        ui.with_layout(Layout::top_down_justified(Align::Min), |ui| {
            if ui.add(Button::selectable(is_shown, &suite.name).truncate()).clicked() {
                commands.push(Command::adjust(move |view_state| view_state.compare.suite = Some(index)));
            }
        });
    });
}

/// Returns the suite as the user has just changed it.
fn conditions(ui: &mut Ui, suite: &Suite) -> Option<Result<Suite, ProblemError>> {
    let old = suite.batch();
    let mut batch = old.or(suite.layers.first().map(|layer| layer.problem.input.n))?;
    let speed = (batch as f64 / 100.0).max(0.05);
    let number = DragValue::new(&mut batch).range(1..=65536).clamp_existing_to_range(false).speed(speed);
    let number = number.update_while_editing(false).suffix(if old.is_some() { "" } else { " and others" });
    let number = widgets::field(ui, "Batch", |ui| ui.add_sized([ui.available_width(), 22.0], number));
    // Where the layers differ, entering the shown number is a change too.
    let is_entered =
        old.is_none() && number.lost_focus() && ui.input(|input| input.key_pressed(egui::Key::Enter));
    let changes = [
        (number.accessible_name("Batch of the suite").changed() || is_entered)
            .then(|| suite.with_batch(batch)),
        condition(ui, suite, "Type", &DType::ALL, DType::name, |problem| &mut problem.dtype),
        condition(ui, suite, "Layout", &MemoryLayout::ALL, MemoryLayout::name, |problem| &mut problem.layout),
        condition(ui, suite, "Pass", &Pass::ALL, Pass::name, |problem| &mut problem.pass),
    ];
    changes.into_iter().flatten().next()
}

fn condition<T: Copy + PartialEq>(
    ui: &mut Ui,
    suite: &Suite,
    name: &str,
    all: &[T],
    text: fn(T) -> &'static str,
    field: fn(&mut Problem) -> &mut T,
) -> Option<Result<Suite, ProblemError>> {
    let old = suite.common(|&(mut problem)| *field(&mut problem));
    let (mut new, all) = (old, Vec::from_iter(all.iter().copied().map(Some)));
    let label = format!("{name} of the suite");
    widgets::field(ui, name, |ui| {
        widgets::choice(ui, &label, &mut new, &all, |value| value.map_or("mixed", text))
    });
    new.filter(|_| new != old).map(|value| suite.with(|problem| *field(problem) = value))
}
