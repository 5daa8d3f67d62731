//! The Compare view: runs side by side, and the selected one's samples and error.

use egui::{Button, ScrollArea, Ui, vec2};

use crate::measure::profile::Run;
use crate::show::chart::comparison::Comparison;
use crate::show::chart::drawing::{Click, Drawing, ROW_HEIGHT};
use crate::show::chart::spread;
use crate::show::ui::command::FileAction;
use crate::show::ui::plot::{self, Wheel};
use crate::show::ui::state::{State, Subject};
use crate::show::ui::view::{About, View};
use crate::show::ui::{Command, canvas, theme, widgets};

#[derive(Default)]
pub struct CompareView;

impl View for CompareView {
    fn about(&self) -> About {
        About {
            id: "compare",
            title: "Compare",
            summary: "Runs side by side.",
            subjects: &[Subject::Problem],
        }
    }

    fn chart_title(&self, state: &State) -> Option<String> {
        Some(state.problem.to_string())
    }

    fn wanted_height(&self) -> f32 {
        760.0
    }

    fn show(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        let (table, Some(filtered)) = (&state.view_state.compare, state.filtered_runs()) else { return };
        let is_kept =
            |index: usize| state.run_of(&state.choices[index]).is_some_and(|run| table.has_kept(run));
        // Algorithms that do not apply get no row, since the list on the left gives their reasons.
        let active = state.active().map(|(index, _)| index);
        let active = Vec::from_iter(active.filter(|&index| state.entry(index).applies() && !is_kept(index)));
        let current = Vec::from_iter(active.iter().map(|&index| state.entry(index)));
        let comparison = Comparison::of(table, state.problem, &current, filtered);
        ui.horizontal_wrapped(|ui| controls(ui, state, &comparison, commands));
        if comparison.rows.is_empty() {
            return widgets::nothing_ticked(ui);
        }
        let bottom = ui.max_rect().bottom() - ui.cursor().top();
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            let drawing = comparison.draw(ui.available_width(), true, theme::palette(ui));
            commands.extend(canvas::show(ui, "Table of runs", &drawing).and_then(|click| match click {
                Click::Select(row) | Click::Open(row) => match table.kept.get(row) {
                    None => Some(Command::Focus(active[row - table.kept.len()])),
                    Some(kept) => {
                        (Some(&kept.run.device) == state.device()).then(|| Command::Revisit(kept.run.clone()))
                    }
                },
                Click::UseAsBaseline(row) => Some(choose(&comparison, row, comparison.is_across_groups())),
                Click::Remove(row) => {
                    Some(Command::edit(move |view_state| view_state.compare.remove_kept(row)))
                }
            }));
            if let Some(run) = state.selected_run() {
                details(ui, run, (bottom - drawing.size.y - 48.0).clamp(130.0, 320.0));
            }
        });
    }
}

fn choose(comparison: &Comparison<'_>, row: usize, is_across: bool) -> Command {
    let edit = comparison.choose(row, is_across);
    Command::edit(|view_state| edit(&mut view_state.compare))
}

fn controls(ui: &mut Ui, state: &State, comparison: &Comparison<'_>, commands: &mut Vec<Command>) {
    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
    let no_runs = state
        .active()
        .all(|(index, _)| state.entry(index).verified().is_none())
        .then_some("There is no verified run yet")
        .or((!state.preliminary.is_empty()).then_some("These runs are still being timed"));
    let help = "Leave them in the table while the problem, the options or the device change";
    commands.extend(
        widgets::action(ui, Button::new("Keep these runs"), help, no_runs).then_some(Command::KeepRuns),
    );
    let help = "Keep these runs, and hold them against the layer that WTConv replaces";
    if let Some(depthwise) = state.problem.replaced_layer()
        && widgets::action(ui, Button::new("Add the depthwise 7×7"), help, no_runs)
    {
        commands.extend([Command::KeepRuns, Command::SetProblem(depthwise)]);
    }
    commands
        .extend(ui.button("Add a saved session…").clicked().then_some(Command::choose(FileAction::Compare)));
    if !state.view_state.compare.kept.is_empty() && ui.button("Clear kept").clicked() {
        commands.push(Command::edit(|view_state| {
            (0..view_state.compare.kept.len()).for_each(|_| view_state.compare.remove_kept(0))
        }));
    }
    if let Some(baseline) = comparison.baseline().filter(|_| comparison.has_several_groups()) {
        let mut is_across = comparison.is_across_groups();
        let tick = ui.checkbox(&mut is_across, "One baseline for all");
        if tick.on_hover_text("Rank runs of different problems or devices against each other").changed() {
            commands.push(choose(comparison, baseline, is_across));
        }
    }
}

/// The run's samples, and beside them where its error lies.
fn details(ui: &mut Ui, run: &Run, height: f32) {
    let palette = theme::palette(ui);
    let Some((measurement, histogram)) = run.measurement.as_ref().zip(spread::histogram(run, palette)) else {
        return;
    };
    let side = height.min(0.28 * ui.available_width()) - 8.0;
    let map = measurement.error_map.as_ref().map(|map| spread::error_map(map, side, palette));
    let width = ui.available_width() - map.as_ref().map_or(0.0, |map| map.size.x + 16.0);
    ui.horizontal_top(|ui| {
        ui.allocate_ui_with_layout(
            vec2(width, height + ROW_HEIGHT),
            egui::Layout::top_down(egui::Align::Min),
            |ui| {
                let mut heading = Drawing::new(vec2(width, 0.0), palette);
                heading.heading(&format!("{} samples of {}", measurement.samples_us.len(), run.asked()));
                canvas::show(ui, "Title of the histogram", &heading);
                // One zoom serves until the samples change.
                let id = ui.scope_id().with(measurement.samples_us.first().map(|time_us| time_us.to_bits()));
                plot::show(
                    ui,
                    "Distribution of the samples",
                    id,
                    &histogram,
                    vec2(width, height),
                    Wheel::ScrollsThePage,
                );
            },
        );
        map.iter().for_each(|map| _ = canvas::show(ui, "Error of the selected run", map));
    });
}
