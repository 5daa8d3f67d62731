//! The built-in suites that the recording covers, and the buttons that show them.

use std::cmp::Reverse;
use std::sync::LazyLock;

use egui::{RichText, ScrollArea, Ui};

use crate::compute::problem::{Problem, Suite};
use crate::measure::harness::CacheState;
use crate::measure::session::{FilteredRuns, RECORDING, distinct};
use crate::show::ui::state::{Source, State};
use crate::show::ui::{Command, widgets};

/// By the device's position in the recording. The suites with the most convolutions come first.
static RECORDED: LazyLock<Vec<Vec<RecordedSuite>>> = LazyLock::new(|| {
    let mut suites = Suite::built_in();
    suites.sort_by_key(|suite| Reverse(suite.layers.iter().map(|layer| layer.count).sum::<usize>()));
    let of_device = |device| {
        let runs = RECORDING.on(device, CacheState::Cold, None);
        suites.iter().filter_map(|suite| RecordedSuite::among(runs, suite)).collect()
    };
    RECORDING.devices().iter().map(of_device).collect()
});

struct RecordedSuite {
    name: String,
    /// The suite in each type, layout and pass in which every layer has a run, with those three in words.
    variants: Vec<(String, Suite)>,
}

impl RecordedSuite {
    fn among(runs: FilteredRuns<'_>, suite: &Suite) -> Option<Self> {
        let first = suite.layers.first()?.problem;
        let of_first_layer = runs.runs.all().iter().map(|run| run.problem);
        let of_first_layer =
            of_first_layer.filter(|it| (it.operator, it.input) == (first.operator, first.input));
        let variant = |recorded @ Problem { dtype, layout, pass, .. }| {
            let suite = suite.with(|problem| *problem = Problem { dtype, layout, pass, ..*problem }).ok()?;
            let is_covered =
                suite.layers.iter().all(|layer| runs.of_problem(&layer.problem).any(|run| run.can_win()));
            is_covered.then(|| (widgets::type_layout_pass(&recorded), suite))
        };
        let mut variants = Vec::from_iter(distinct(of_first_layer).into_iter().filter_map(variant));
        variants.sort_by(|a, b| a.0.cmp(&b.0));
        (!variants.is_empty()).then(|| Self { name: suite.name.clone(), variants })
    }

    /// Returns the variant that was clicked.
    fn buttons(&self, ui: &mut Ui, shown: Option<&Suite>) -> Option<Suite> {
        let mut clicked = None;
        for (conditions, suite) in &self.variants {
            let is_shown = shown.is_some_and(|shown| shown.layers == suite.layers);
            let button = widgets::small_button(conditions).selected(is_shown);
            let button = ui.add(button.wrap_mode(egui::TextWrapMode::Extend));
            if button.accessible_name(format!("Recorded {}, {conditions}", self.name)).clicked() {
                clicked = Some(suite.clone());
            }
        }
        clicked
    }
}

/// The recorded device whose suites are offered: the shown one, or else the H100.
fn offered_device(state: &State) -> usize {
    match state.source {
        Source::Recording(position) if !RECORDED[position].is_empty() => position,
        _ => 0,
    }
}

fn heading(device: usize) -> String {
    format!("Recorded on {}", RECORDING.devices()[device].name.trim_start_matches("NVIDIA "))
}

fn show_recording(device: usize) -> [Command; 3] {
    [
        Command::ViewSource(Source::Recording(device)),
        Command::SetCache(CacheState::Cold),
        Command::SetWorkspaceLimit(None),
    ]
}

/// Fills the view while the session has no suite.
pub fn all(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let device = offered_device(state);
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        ui.add_space(8.0);
        ui.heading("No model yet");
        ui.weak("Drop an ONNX model on the window, add a built-in suite on the left, or open one of these.");
        widgets::section(ui, &heading(device));
        for recorded in &RECORDED[device] {
            let row = ui.horizontal_top(|ui| {
                ui.horizontal(|ui| {
                    ui.set_min_width(100.0);
                    ui.label(&recorded.name);
                });
                ui.horizontal_wrapped(|ui| recorded.buttons(ui, None)).inner
            });
            if let Some(suite) = row.inner {
                commands.extend(show_recording(device));
                commands.push(Command::AddSuite(suite));
            }
        }
    });
}

/// A row of the conditions in which this suite is recorded, if there are any.
pub fn variants(ui: &mut Ui, state: &State, shown: &Suite, commands: &mut Vec<Command>) {
    let name = shown.bare_name();
    let on = |device: usize| Some((device, RECORDED[device].iter().find(|it| it.name == name)?));
    let Some((device, recorded)) = on(offered_device(state)).or_else(|| on(0)) else { return };
    ui.horizontal_wrapped(|ui| {
        ui.label(RichText::new(heading(device)).small().weak());
        let is_its_device = state.source == Source::Recording(device) && state.is_cold();
        if let Some(suite) = recorded.buttons(ui, is_its_device.then_some(shown)) {
            commands.extend(show_recording(device));
            commands.push(Command::ReplaceSuite(shown.clone(), Ok(suite)));
        }
    });
}
