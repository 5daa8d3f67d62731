//! Every run on the shown device, in a table that can be sorted.

use std::cmp::Ordering;

use egui::{Align, Button, Label, Layout, RichText, Sense, Ui};
use egui_extras::{Column, TableBuilder, TableRow};

use super::state::{Source, State};
use super::widgets::{self, Marker};
use super::{Command, theme};
use crate::backend::CacheState;
use crate::profile::{Run, Status};
use crate::units;

/// A column of figures: its heading, its width and its value.
type Figure = (&'static str, f32, fn(&Run) -> Option<f64>);

const MIB: f64 = (1 << 20) as f64;
const TEXT_COLUMNS: [&str; 2] = ["Algorithm", "Problem"];
const FIGURES: [Figure; 4] = [
    ("Time, µs", 68.0, Run::time_us),
    ("GFLOP/s", 68.0, |run| Some(run.flops_per_s()? / 1e9)),
    ("Modelled MiB", 96.0, |run| Some(run.figures.as_ref()?.traffic_bytes() as f64 / MIB)),
    ("Error", 58.0, |run| run.measurement.as_ref()?.error),
];

#[derive(Default)]
pub struct RunTable {
    /// A column, and whether it descends. `None` has this machine's newest run first.
    order: Option<(usize, bool)>,
}

impl RunTable {
    pub fn show(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        let mut runs: Vec<&Run> = state.shown_runs().collect();
        match self.order {
            Some((column, descends)) => {
                runs.sort_by(|a, b| if descends { compare(column, b, a) } else { compare(column, a, b) })
            }
            None if state.source == Source::Machine => runs.reverse(),
            None => {}
        }
        ui.horizontal(|ui| {
            widgets::title(ui, "Runs");
            ui.weak(runs.len().to_string());
            if state.source != Source::Recording && runs.iter().any(|run| run.problem != state.problem) {
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    let button = ui.add(
                        Button::new(RichText::new("Clear other problems").small().weak())
                            .frame_when_inactive(false),
                    );
                    commands.extend(button.clicked().then_some(Command::ClearOtherRuns));
                });
            }
        });
        if runs.is_empty() {
            ui.weak(if state.is_live {
                "Runs appear here as they are measured."
            } else {
                "Press Run, or switch on Live."
            });
            return ui.take_available_space();
        }

        let focused = state.focused().and_then(|choice| state.run_of(choice));
        ui.spacing_mut().item_spacing.y = 0.0;
        let table = TableBuilder::new(ui).auto_shrink(false).min_scrolled_height(0.0).sense(Sense::click());
        let table = table.cell_layout(Layout::left_to_right(Align::Center));
        let table = table
            .column(Column::exact(136.0).clip(true))
            .column(Column::remainder().at_least(60.0).clip(true));
        let table = FIGURES.iter().fold(table, |table, (_, width, _)| table.column(Column::exact(*width)));
        table.header(theme::ROW_HEIGHT, |row| self.headings(row)).body(|body| {
            body.rows(theme::ROW_HEIGHT, runs.len(), |mut row| {
                let run = runs[row.index()];
                row.set_selected(focused.is_some_and(|focused| std::ptr::eq(focused, run)));
                cells(&mut row, run, run.problem == state.problem);
                commands.extend(row.response().clicked().then(|| Command::Revisit(Box::new(run.clone()))));
            });
        });
    }

    fn headings(&mut self, mut row: TableRow<'_, '_>) {
        for (column, heading) in
            TEXT_COLUMNS.into_iter().chain(FIGURES.map(|(heading, ..)| heading)).enumerate()
        {
            let descends = self.order.filter(|(sorted, _)| *sorted == column).map(|(_, descends)| descends);
            let arrow = descends.map_or("", |descends| if descends { " ↓" } else { " ↑" });
            let button = Button::new(RichText::new(format!("{heading}{arrow}")).small().weak()).frame(false);
            let layout =
                if column < TEXT_COLUMNS.len() { Layout::left_to_right } else { Layout::right_to_left };
            row.col(|ui| {
                if ui.with_layout(layout(Align::Center), |ui| ui.add(button)).inner.clicked() {
                    self.order = (descends != Some(true)).then_some((column, descends.is_some()));
                }
            });
        }
    }
}

fn compare(column: usize, a: &Run, b: &Run) -> Ordering {
    match column {
        0 => a.selection.to_string().cmp(&b.selection.to_string()),
        1 => (a.problem.input.dims(), a.problem.to_string())
            .cmp(&(b.problem.input.dims(), b.problem.to_string())),
        _ => {
            let value = |run| FIGURES[column - TEXT_COLUMNS.len()].2(run).unwrap_or(f64::INFINITY);
            value(a).total_cmp(&value(b))
        }
    }
}

fn cells(row: &mut TableRow<'_, '_>, run: &Run, is_current: bool) {
    let text = |ui: &Ui, text: String| {
        let palette = theme::palette(ui);
        RichText::new(text).color(if is_current { palette.strong_text } else { palette.weak_text })
    };
    row.col(|ui| {
        ui.add_space(4.0);
        Marker::of(ui, &run.selection.algorithm).show(ui);
        ui.add(Label::new(text(ui, run.selection.to_string())).truncate());
    });
    let warm = if run.cache == CacheState::Warm { ", warm" } else { "" };
    row.col(|ui| drop(ui.add(Label::new(text(ui, format!("{}{warm}", run.problem))).truncate())));
    for (index, (.., value)) in FIGURES.into_iter().enumerate() {
        row.col(|ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| match (&run.status, index) {
                (Status::Unsupported(reason), 0) => ui.weak("n/a").on_hover_text(reason),
                (Status::Wrong(cause) | Status::Failed(cause), 0) => {
                    ui.colored_label(theme::palette(ui).error, run.status.name()).on_hover_text(cause)
                }
                _ => ui.label(text(ui, value(run).map_or("–".into(), units::figure))),
            });
        });
    }
}
