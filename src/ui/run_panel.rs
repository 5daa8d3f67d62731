//! The selected run: what limits it, its figures, its steps and their kernels.

use egui::{Rect, RichText, Sense, Ui, vec2};

use super::state::{Choice, State};
use super::theme;
use super::widgets::{self, Marker};
use crate::algorithms;
use crate::backend::{CacheState, KernelReport};
use crate::chart::{self, roofline::Bound};
use crate::device::DeviceChoice;
use crate::profile::{Figures, Measurement, Run, Status, quantile};
use crate::units;

pub fn show(ui: &mut Ui, state: &State) {
    let Some(choice) = state.focused() else {
        widgets::title(ui, "Selected run");
        ui.weak("Tick an algorithm on the left to see what limits it.");
        return;
    };
    let run = state.run_of(choice);
    heading(ui, state, choice, run);
    let planned = choice.figures.as_ref().and_then(|figures| figures.as_ref().ok());
    let Some(figures) = run.and_then(|run| run.figures.as_ref()).or(planned) else { return };

    let measured = run.and_then(|run| Some((run, run.measurement.as_ref()?)));
    if let Some((run, measurement)) = measured {
        widgets::section(ui, "Measured");
        measured_figures(ui, state, run, measurement);
    }
    widgets::section(
        ui,
        if figures.is_known() { "Modelled from the plan" } else { "Modelled from the definition" },
    );
    modelled_figures(ui, state, figures);
    let measurement = measured.map(|(_, measurement)| measurement);
    widgets::section(
        ui,
        if measurement.is_some() { "Steps, each timed alone" } else { "Steps, with modelled traffic" },
    );
    steps(ui, Marker::of(ui, &choice.selection.algorithm), figures, measurement);
}

fn heading(ui: &mut Ui, state: &State, choice: &Choice, run: Option<&Run>) {
    let palette = theme::palette(ui);
    let selection = run.map_or(&choice.selection, |run| &run.selection);
    ui.horizontal(|ui| {
        Marker::of(ui, &selection.algorithm).show(ui);
        ui.label(RichText::new(&selection.algorithm).heading().color(palette.strong_text));
        if let Some(run) = run {
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                if ui
                    .button(RichText::new("Copy command").small())
                    .on_hover_text(command(state, run))
                    .clicked()
                {
                    ui.ctx().copy_text(command(state, run));
                }
            });
        }
    });
    if !selection.options.0.is_empty() {
        widgets::hint(ui, selection.options.to_string().replace(',', ", "));
    }
    match (run, &choice.figures) {
        (Some(run), _) => {
            let is_bad = matches!(run.status, Status::Wrong(_) | Status::Failed(_));
            ui.colored_label(
                if is_bad { palette.error } else { palette.strong_text },
                chart::verdict(run, state.ceilings()),
            )
        }
        (None, Some(Err(reason))) => ui.label(format!("Does not apply: it {reason}.")),
        (None, None) => ui.weak("Waiting for a device."),
        (None, Some(Ok(_))) => ui.weak("Not measured. Its hollow point is where the roof would let it be."),
    };
}

fn command(state: &State, run: &Run) -> String {
    let device = match (run.device.gpu(), state.device_choice) {
        (None, _) => "cpu".to_owned(),
        (Some(_), choice @ DeviceChoice::Cuda(_)) => format!("{choice} --untuned"),
        (Some(_), _) => "cuda --untuned".to_owned(),
    };
    let cache = if run.cache == CacheState::Warm { " --cache warm" } else { "" };
    let seed = if run.seed == 0 { String::new() } else { format!(" --seed {}", run.seed) };
    let limit = run.workspace_limit.map_or(String::new(), |bytes| format!(" --workspace-limit {bytes}"));
    // A selection from a file may hold anything, and this is meant for a shell.
    let selection =
        run.selection.to_string().replace(|c: char| !c.is_ascii_alphanumeric() && !"-:=,._".contains(c), "");
    format!("convscope run \"{}\" --algo {selection} --device {device}{cache}{seed}{limit}", run.problem)
}

fn measured_figures(ui: &mut Ui, state: &State, run: &Run, measurement: &Measurement) {
    let [Some(low), Some(time_us), Some(high)] =
        [0.25, 0.5, 0.75].map(|share| quantile(&measurement.samples_us, share))
    else {
        return;
    };
    widgets::figure(ui, &format!("Time, median of {}", measurement.samples_us.len()), units::time(time_us));
    widgets::figure(ui, "Quartiles", format!("{} to {}", units::time(low), units::time(high)));
    widgets::figure(
        ui,
        "Effective throughput",
        run.flops_per_s().map(|rate| units::rate(rate, "FLOP")).unwrap_or_default(),
    );
    let baseline_of = |name: &&str| algorithms::find(name)?.baseline;
    for name in std::iter::successors(baseline_of(&run.selection.algorithm.as_str()), baseline_of) {
        let baseline = state.active().find(|(_, choice)| choice.selection.algorithm == name);
        let baseline =
            baseline.and_then(|(_, choice)| state.run_of(choice)).filter(|run| run.status == Status::Ok);
        if let Some(baseline_us) = baseline.and_then(Run::time_us).filter(|_| run.status == Status::Ok) {
            widgets::figure(
                ui,
                &format!("Speed-up over {name}"),
                format!("{}×", units::figure(baseline_us / time_us)),
            );
        }
    }
    widgets::figure(ui, "Error against f64", measurement.error.map_or("not finite".into(), units::figure));
    if let Some(largest) = measurement.largest_error {
        widgets::figure(ui, "Largest error of a value", units::figure(largest));
    }
    widgets::figure(ui, "Memory allocated", units::bytes(measurement.allocated_bytes));
    measurement.engines().into_iter().for_each(|engines| drop(widgets::hint(ui, engines)));
}

fn modelled_figures(ui: &mut Ui, state: &State, figures: &Figures) {
    let inputs = figures.traffic_bytes() as f64 / state.problem.input_bytes() as f64;
    widgets::figure(ui, "Traffic", units::bytes(figures.traffic_bytes()));
    widgets::figure(ui, "Traffic over input size", format!("{}×", units::figure(inputs)));
    if figures.is_known() {
        widgets::figure(ui, "Arithmetic executed", units::count(figures.executed_flops() as f64, "FLOP"));
    }
    if let Some(share) = figures.zero_share {
        widgets::figure(ui, "Multiplications by zero", format!("{:.1}%", 100.0 * share));
    }
    if let Some(bound) = state.ceilings().map(|ceilings| Bound::of(&state.problem, figures, &ceilings)) {
        widgets::figure(ui, "Time at the roof", units::time(bound.time_us()));
    }
    widgets::figure(ui, "Workspace", units::bytes(figures.workspace_bytes));
    widgets::figure(ui, "Peak memory", units::bytes(figures.peak_bytes));
}

/// Each step has a bar for its time or, where there is none, its traffic.
fn steps(ui: &mut Ui, marker: Marker, figures: &Figures, measurement: Option<&Measurement>) {
    let time_us = |index: usize| measurement?.step_times_us.get(index).copied();
    let size = |index: usize| time_us(index).unwrap_or(figures.steps[index].traffic_bytes() as f64);
    let largest = (0..figures.steps.len()).map(size).fold(f64::MIN_POSITIVE, f64::max);
    for (index, step) in figures.steps.iter().enumerate() {
        let kernel = measurement.and_then(|measurement| measurement.kernel_of(index));
        let row = ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            widgets::figure(
                ui,
                &step.name,
                time_us(index).map_or(units::bytes(step.traffic_bytes()), units::time),
            );
            let (track, _) = ui.allocate_exact_size(vec2(ui.available_width(), 3.0), Sense::hover());
            let bar =
                Rect::from_min_size(track.min, vec2(track.width() * (size(index) / largest) as f32, 3.0));
            ui.painter().rect_filled(track, 1.5, theme::palette(ui).control);
            ui.painter().rect_filled(bar, 1.5, marker.colour);
        });
        row.response.on_hover_ui(|ui| {
            ui.set_width(260.0);
            widgets::title(ui, &step.name);
            widgets::figure(ui, "Reads, modelled", units::bytes(step.read_bytes));
            widgets::figure(ui, "Writes, modelled", units::bytes(step.written_bytes));
            widgets::figure(ui, "Arithmetic executed", units::count(step.executed_flops as f64, "FLOP"));
            kernel.into_iter().for_each(|kernel| kernel_figures(ui, kernel));
        });
    }
    let slowest = (0..figures.steps.len()).max_by(|&a, &b| size(a).total_cmp(&size(b)));
    if let Some(kernel) = slowest.and_then(|index| measurement?.kernel_of(index)) {
        widgets::section(ui, if figures.steps.len() == 1 { "Kernel" } else { "Kernel of the slowest step" });
        kernel_figures(ui, kernel);
    }
}

fn kernel_figures(ui: &mut Ui, kernel: &KernelReport) {
    widgets::figure(ui, "Entry", &kernel.entry);
    widgets::figure(ui, "Blocks × threads", format!("{} × {}", kernel.blocks, kernel.threads));
    widgets::figure(ui, "Registers a thread", kernel.registers.to_string());
    if kernel.local_bytes > 0 {
        widgets::figure(ui, "Local memory a thread", units::bytes(kernel.local_bytes as u64));
    }
    widgets::figure(ui, "Shared memory a block", units::bytes(kernel.shared_bytes as u64));
    widgets::figure(ui, "Blocks a multiprocessor", kernel.blocks_per_multiprocessor.to_string());
}
