//! The selected run: its figures, its steps and their kernels, each beside run A's if one is pinned.

mod findings;
mod heading;
mod source;
mod versions;

use egui::{Rect, Sense, Ui, vec2};
use source::SourceWindow;

use crate::compute::algorithms::Selection;
use crate::compute::backend::cuda::Sources;
use crate::compute::device::Device;
use crate::compute::plan::{Action, Kernel, Launch};
use crate::measure::analysis::Roofs;
use crate::measure::harness::Listing;
use crate::measure::profile::Figures;
use crate::measure::worker::Launcher;
use crate::show::chart::drawing::Marker;
use crate::show::chart::figures::{self, Figure};
use crate::show::chart::findings::{counters, stall_name};
use crate::show::chart::{Entry, pairs, spread};
use crate::show::ui::background::{BackgroundValue, Identity};
use crate::show::ui::state::State;
use crate::show::ui::{Command, canvas, theme, widgets};
use crate::units;

const MOST_HOT_LINES: usize = 3;

/// The run, the selection, the planned kernel and the step that the source window shows.
type ListingsKey = (Option<Identity>, Selection, Option<Kernel>, usize);

pub struct RunPanel {
    sources: Sources,
    findings: findings::Findings,
    /// The step that was clicked, by its name.
    step: String,
    source: SourceWindow,
    listings: BackgroundValue<ListingsKey, Result<Vec<Listing>, String>>,
}

impl RunPanel {
    pub fn new(kernels: Option<&std::path::Path>) -> Self {
        Self {
            sources: Sources::new(kernels).unwrap_or_default(),
            findings: findings::Findings::default(),
            step: String::new(),
            source: SourceWindow::default(),
            listings: BackgroundValue::default(),
        }
    }

    /// Is called in every frame, since the panel may be hidden when its work ends.
    pub fn catch_up(&mut self) {
        self.findings.catch_up();
        self.listings.catch_up();
    }

    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        self.findings.is_busy() || self.listings.is_behind()
    }

    pub fn show(&mut self, ui: &mut Ui, state: &State, launchers: &[Launcher], commands: &mut Vec<Command>) {
        if state.focused().is_none() {
            return placeholder(ui, "Tick an algorithm on the left to see what limits it.");
        }
        let entry = state.entry(state.focus);
        heading::show(ui, state, entry, launchers, commands);
        if let Some(map) = entry
            .run
            .filter(|run| run.has_failed())
            .and_then(|run| run.measurement.as_ref()?.error_map.as_ref())
        {
            canvas::show(ui, "Where it is wrong", &spread::error_map(map, 96.0, theme::palette(ui)));
        }
        if entry.selection.source.is_some() {
            self.source.is_open ^= ui.add(widgets::small_button("Read this version")).clicked();
        }
        versions::show(ui, state, commands);
        let shown_step = entry.figures.map(|figures| self.figures(ui, state, entry, figures, commands));
        if self.source.is_open {
            self.source_window(ui, state, entry, shown_step.unwrap_or(0));
        }
    }

    /// Returns the step whose kernel is described.
    fn figures(
        &mut self,
        ui: &mut Ui,
        state: &State,
        entry: Entry<'_>,
        figures: &Figures,
        commands: &mut Vec<Command>,
    ) -> usize {
        let pinned = state.view_state.pinned.as_deref().filter(|&pinned| Some(pinned) != entry.run);
        let a = pinned.map(|run| Entry::of(run, state.ceilings_of(run)));
        // Whoever pins a run wants the two runs' figures first.
        if a.is_none() {
            self.findings.show(ui, state, (&mut self.step, &mut self.source), commands);
        }

        let measured = |entry: Entry<'_>| {
            entry.run.map(|run| figures::measured(run, &state.rivals_of(run))).unwrap_or_default()
        };
        if entry.measurement().is_some() || a.is_some() {
            widgets::section(ui, "Measured");
            list(ui, "Measured figures", a.map(measured), measured(entry));
            entry
                .measurement()
                .and_then(|of| of.engines())
                .into_iter()
                .for_each(|engines| drop(widgets::hint(ui, engines)));
        }
        let modelled = |entry: Entry<'_>| {
            let device: Option<&Device> = entry.run.map(|run| &run.device).or(state.device());
            figures::modelled(
                entry,
                device.zip(entry.ceilings).map(|(device, ceilings)| Roofs::measured(device, &ceilings)),
            )
        };
        widgets::section(
            ui,
            if figures.is_known() { "Modelled from the plan" } else { "Modelled from the definition" },
        );
        list(ui, "Modelled figures", a.map(modelled), modelled(entry));
        if a.is_some() {
            self.findings.show(ui, state, (&mut self.step, &mut self.source), commands);
        }

        let kernel_of_a = a.map(|a| {
            let step = a.figures.map(|figures| self.steps(ui, a, figures, " of A"));
            let report = step.and_then(|step| a.measurement()?.kernel_of(step));
            pinned
                .and_then(|run| run.device.gpu())
                .map(|gpu| figures::of_kernel(None, report, gpu))
                .unwrap_or_default()
        });
        let step = self.steps(ui, entry, figures, if a.is_some() { " of B" } else { "" });
        self.kernel(ui, state, entry, step, kernel_of_a);
        if let Some(metrics) = entry.measurement().and_then(|measurement| measurement.metrics_of(step)) {
            widgets::section(ui, "Counters of this step");
            list(ui, "Counters of the step", None, counters(metrics));
        }
        if let Some(provenance) = entry.measurement().and_then(|measurement| measurement.provenance.as_ref())
        {
            ui.separator();
            let hash = provenance.kernels_hash.as_ref().map(|hash| format!(", kernels {hash}"));
            widgets::hint(ui, provenance.software.join(", ") + &hash.unwrap_or_default());
        }
        step
    }

    /// Draws a bar for each step's time, or for its traffic if it was not timed. Returns the position of the
    /// clicked step, or else of the largest.
    fn steps(&mut self, ui: &mut Ui, entry: Entry<'_>, figures: &Figures, whose: &str) -> usize {
        let time_us = |index: usize| entry.measurement()?.step_times_us.get(index).copied();
        widgets::section(
            ui,
            &format!(
                "Steps{whose}, {}",
                if time_us(0).is_some() { "each timed alone" } else { "with modelled traffic" }
            ),
        );
        let size = |index: usize| time_us(index).unwrap_or(figures.steps[index].traffic_bytes() as f64);
        let largest = (0..figures.steps.len()).max_by(|&a, &b| size(a).total_cmp(&size(b))).unwrap_or(0);
        let (chosen, palette) = (
            figures.steps.iter().position(|step| step.name == self.step).unwrap_or(largest),
            theme::palette(ui),
        );
        let colour = Marker::of(palette, &entry.selection.algorithm).colour;
        for (index, step) in figures.steps.iter().enumerate() {
            let row = ui.scope(|ui| {
                ui.spacing_mut().item_spacing.y = 2.0;
                widgets::figure(
                    ui,
                    &step.name,
                    time_us(index).map_or(units::bytes(step.traffic_bytes()), units::time),
                );
                let (track, _) = ui.allocate_exact_size(vec2(ui.available_width(), 3.0), Sense::hover());
                let bar = Rect::from_min_size(
                    track.min,
                    vec2(track.width() * (size(index) / size(largest).max(f64::MIN_POSITIVE)) as f32, 3.0),
                );
                ui.painter().rect_filled(track, 1.5, palette.control);
                ui.painter().rect_filled(
                    bar,
                    1.5,
                    colour.gamma_multiply(if index == chosen { 1.0 } else { 0.55 }),
                );
            });
            let row = ui
                .interact(row.response.rect, row.response.id.with("click"), Sense::click())
                .accessible_name(format!("Kernel of {}{whose}", step.name));
            if row.clicked() {
                self.step.clone_from(&step.name);
            }
        }
        chosen
    }

    fn kernel(
        &mut self,
        ui: &mut Ui,
        state: &State,
        entry: Entry<'_>,
        step: usize,
        of_a: Option<Vec<Figure>>,
    ) {
        let name = entry.figures.and_then(|figures| figures.steps.get(step)).map_or("", |step| &step.name);
        let launch = launch_of(state, entry, step);
        let report = entry.measurement().and_then(|measurement| measurement.kernel_of(step));
        let own = state
            .device()
            .and_then(Device::gpu)
            .map(|gpu| figures::of_kernel(launch, report, gpu))
            .unwrap_or_default();
        if own.is_empty() && of_a.as_ref().is_none_or(Vec::is_empty) {
            return;
        }
        let profile = entry.measurement().and_then(|measurement| measurement.source_of(step));
        let why_not = (launch.is_none() && profile.is_none())
            .then_some("This step is no kernel of this version of convscope");
        widgets::section_with(ui, "Kernel", |ui| {
            self.source.is_open ^= widgets::action(
                ui,
                widgets::small_button("Show source"),
                "With its constants and, once it is diagnosed, its samples, PTX and SASS",
                why_not,
            )
        });
        widgets::hint(
            ui,
            if of_a.is_some() { "Of each run's marked step".into() } else { format!("Of the step '{name}'") },
        );
        list(ui, "Figures of the kernel", of_a, own);
        for hot in profile.into_iter().flat_map(|profile| &profile.hot_lines).take(MOST_HOT_LINES) {
            let share = format!("{:.0}%, {}", 100.0 * hot.samples.share, stall_name(&hot.samples.stall));
            egui::Sides::new().shrink_right().truncate().show(
                ui,
                |ui| self.source.link(ui, hot),
                |ui| ui.weak(share),
            );
        }
    }

    /// A diagnosed run has the source that it ran. For any other it is this version's.
    fn source_window(&mut self, ui: &Ui, state: &State, entry: Entry<'_>, step: usize) {
        let (kernel, selection) =
            (launch_of(state, entry, step).map(|it| it.kernel.clone()), entry.selection.clone());
        let run = state.selected_run().cloned();
        let (key, sources) =
            ((run.as_ref().map(Identity::of), selection, kernel, step), self.sources.clone());
        self.listings.follow(ui.ctx(), key.clone(), move |(_, selection, kernel, step)| {
            match (run.as_ref().and_then(|run| run.verified()?.source_of(step)), kernel) {
                (Some(profile), _) => {
                    profile.listings.unpack().map_err(|cause| format!("It cannot be shown: {cause}."))
                }
                (None, Some(kernel)) => {
                    let files = sources.of_kernel(&kernel).map_err(|error| error.to_string())?;
                    Ok(files.into_iter().map(|(name, text)| Listing::new(name, text)).collect())
                }
                (None, None) => match selection.source {
                    Some(source) => Ok(vec![Listing::new(selection.algorithm, &*source.text)]),
                    None => Err("This step is no kernel whose source is known.".into()),
                },
            }
        });
        if let Some((_, listings)) = self.listings.latest().filter(|(of, _)| *of == key) {
            self.source.show(ui, listings);
        }
    }
}

/// The step's launch in the current plan. It is found by name, since a recorded run may have had other steps.
fn launch_of<'a>(state: &'a State, entry: Entry<'_>, step: usize) -> Option<&'a Launch> {
    let name = &entry.figures?.steps.get(step)?.name;
    let plan = state.planned(state.focus).filter(|planned| planned.problem == *entry.problem)?.plan()?;
    if let Action::Launch(launch) = &plan.steps.iter().find(|step| step.name == *name)?.action {
        Some(launch)
    } else {
        None
    }
}

pub fn placeholder(ui: &mut Ui, advice: &str) {
    widgets::title(ui, "Selected run");
    ui.weak(advice);
}

fn list(ui: &mut Ui, name: &str, of_a: Option<Vec<Figure>>, own: Vec<Figure>) {
    match of_a {
        Some(of_a) => {
            _ = canvas::show(ui, name, &pairs::draw(&of_a, &own, ui.available_width(), theme::palette(ui)))
        }
        None => own.into_iter().for_each(|figure| drop(widgets::figure(ui, &figure.name, figure.text))),
    }
}
