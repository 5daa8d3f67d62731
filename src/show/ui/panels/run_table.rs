//! Every run on the shown device, in a table that can be sorted.

use std::collections::HashMap;
use std::sync::Arc;

use egui::containers::menu::MenuButton;
use egui::{Align, Button, Layout, Panel, RichText, Ui};

use crate::compute::problem::Problem;
use crate::measure::harness::CacheState;
use crate::measure::profile::{Run, Status};
use crate::show::chart::drawing::{Click, Marker, Palette};
use crate::show::chart::table::{Cell, Column, Table};
use crate::show::chart::{self, LESS_ACCURATE};
use crate::show::ui::state::{RunsKey, Source, State};
use crate::show::ui::table::{Options, TableView};
use crate::show::ui::view::View;
use crate::show::ui::{Command, theme, widgets};
use crate::units;

/// In less than this, no view has room for the table beside it.
const LEAST_HEIGHT: f32 = 460.0;

#[derive(Default)]
pub struct RunTable {
    rows: Vec<Arc<Run>>,
    rows_key: Option<RunsKey>,
    has_names: bool,
    table: TableView<Option<RunsKey>>,
    /// By the view's id, whether the user has collapsed the table or expanded it.
    is_collapsed: HashMap<&'static str, bool>,
}

impl RunTable {
    pub fn show(&mut self, ui: &mut Ui, state: &State, view: &dyn View, commands: &mut Vec<Command>) {
        if self.rows_key.replace(state.runs_key()) != self.rows_key {
            self.rows = rows(state);
            self.has_names = self.rows.iter().any(|run| !state.names.first(&run.problem).is_empty());
        }
        let (id, needs_room) =
            (view.about().id, ui.available_height() < view.wanted_height().max(LEAST_HEIGHT));
        let is_collapsed = self.is_collapsed.get(id).copied().unwrap_or(needs_room);
        let heights = 110.0..=(0.6 * ui.available_height()).max(110.0);
        let panel = match is_collapsed {
            true => Panel::bottom("collapsed runs").resizable(false),
            false => Panel::bottom("runs")
                .resizable(true)
                .default_size(0.23 * ui.available_height())
                .size_range(heights),
        };
        panel.frame(theme::bar(ui).inner_margin(egui::Margin::symmetric(theme::PADDING, 3))).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            ui.horizontal(|ui| self.title(ui, state, id, is_collapsed, commands));
            if !is_collapsed {
                self.table(ui, state, commands);
                ui.take_available_space();
            }
        });
    }

    fn title(
        &mut self,
        ui: &mut Ui,
        state: &State,
        id: &'static str,
        is_collapsed: bool,
        commands: &mut Vec<Command>,
    ) {
        let quiet = |text: &str| Button::new(RichText::new(text).small().weak()).frame_when_inactive(false);
        widgets::title(ui, "Runs");
        ui.weak(self.rows.len().to_string());
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if ui.add(quiet(if is_collapsed { "Expand" } else { "Collapse" })).clicked() {
                self.is_collapsed.insert(id, !is_collapsed);
            }
            let has_others =
                !state.source.is_built_in() && self.rows.iter().any(|run| run.problem != state.problem);
            if has_others && !is_collapsed {
                MenuButton::from_button(quiet("Clear other problems…").small()).ui(ui, |ui| {
                    ui.set_width(240.0);
                    widgets::hint(
                        ui,
                        "The runs of this problem, the sweeps, the suites and the papers' claims stay.",
                    );
                    commands
                        .extend(ui.button("Discard the others").clicked().then_some(Command::ClearOtherRuns));
                });
            }
        });
    }

    fn table(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        if self.rows.is_empty() {
            let advice = if state.is_live {
                "Runs appear here as they are measured."
            } else {
                "Press Run, or switch on Live."
            };
            return drop(ui.weak(advice));
        }
        let focused = state.selected_run();
        let selected = focused.and_then(|focused| self.rows.iter().position(|run| Arc::ptr_eq(focused, run)));
        let options = Options::new("Table of all runs", self.rows_key.clone(), selected);
        let options = Options { is_newest_first: state.source == Source::Machine, ..options };
        let mut table = table(&self.rows, state, theme::palette(ui));
        table.columns.drain(..usize::from(!self.has_names));
        if let Some(Click::Select(row)) = self.table.show(ui, &table, options) {
            commands.push(Command::Revisit(self.rows[row].clone()));
        }
    }
}

/// The list of algorithms says which of ours do not apply, so those have no row. The built-in recording is joined
/// from many files, so its runs are grouped by problem.
fn rows(state: &State) -> Vec<Arc<Run>> {
    let has_row =
        |run: &&Arc<Run>| !matches!(run.status, Status::Unsupported(_)) || run.selection.source.is_some();
    let mut rows = Vec::from_iter(state.shown_runs().filter(has_row).cloned());
    if state.source.is_built_in() {
        let mut order = HashMap::new();
        rows.sort_by_cached_key(|run| {
            let next = order.len();
            *order.entry(run.problem).or_insert(next)
        });
    }
    rows
}

fn table<'a>(rows: &'a [Arc<Run>], state: &'a State, palette: &'static Palette) -> Table<'a, Arc<Run>> {
    let algorithm = move |run: &Arc<Run>| Cell {
        marker: Some(Marker::of(palette, &run.selection.algorithm)),
        ..run.asked().to_string().into()
    };
    let problem = move |run: &Arc<Run>| {
        let remark = match run.status {
            Status::Ok => run.is_less_accurate().then_some((LESS_ACCURATE, palette.warning)),
            Status::Unsupported(_) => Some(("does not apply", palette.weak_text)),
            Status::Wrong(_) | Status::Failed(_) => Some((run.status.name(), palette.error)),
        };
        let warm = if run.cache == CacheState::Warm { ", warm" } else { "" };
        let layer = Problem::with_defaults(run.problem.operator, run.problem.input);
        Cell { remark, ..format!("{layer}{warm}").into() }
    };
    // These have their own column, since they end a problem's text and would be cut off first.
    let conditions = |run: &Arc<Run>| widgets::type_layout_pass(&run.problem).into();
    // Writing out thousands of problems, only to sort them, would take longer than a frame.
    let by_size = |run: &Arc<Run>| Some((run.problem.operator.name().to_owned(), run.problem.flops()));
    let by_name =
        |run: &Arc<Run>| Some((run.selection.algorithm.clone(), run.asked().options.0.len() as u64));
    let modelled_bytes = |run: &Arc<Run>| Some(run.figures.as_ref()?.if_known()?.traffic_bytes() as f64);
    let columns = [
        Column::text("Layer", 108.0, move |run: &Arc<Run>| state.names.first(&run.problem).to_owned().into()),
        Column::text("Algorithm", 120.0, algorithm).sorted_by(by_name),
        Column::text("Problem", 230.0, problem).sorted_by(by_size),
        Column::text("Type, layout, pass", 120.0, conditions),
        Column::figure("Time", |run: &Arc<Run>| run.verified().and(run.time_us()), units::time),
        Column::figure(
            "Throughput",
            |run: &Arc<Run>| run.verified().and(run.flops_per_s()),
            |rate| units::rate(rate, "FLOP"),
        )
        .at_least(100.0)
        .dispensable(1),
        Column::figure("Modelled traffic", modelled_bytes, |bytes| units::bytes(bytes as u64)).dispensable(3),
        Column::figure(
            "Error",
            |run: &Arc<Run>| run.measurement.as_ref()?.error,
            |error| format!("{error:.1e}"),
        )
        .dispensable(2),
    ];
    let style = move |run: &Arc<Run>, cell| {
        let colour = if run.problem == state.problem { palette.strong_text } else { palette.weak_text };
        Cell { colour: Some(colour), ..cell }
    };
    let describe = |run: &Arc<Run>| {
        let remark = chart::accuracy(run).or(run.status.reason().map(str::to_owned));
        (
            format!("Run of {} on {}", run.asked(), run.problem),
            widgets::capitalised(&remark.unwrap_or_default()),
        )
    };
    Table {
        rows,
        columns: columns.map(|column| column.styled(style)).into(),
        describe: Box::new(describe),
        palette,
    }
}
