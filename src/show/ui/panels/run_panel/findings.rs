//! Why the selected run is slow, and a button to try each remedy.

use std::sync::Arc;

use egui::{Align, Button, Layout, RichText, Ui};

use super::source::SourceWindow;
use crate::measure::analysis::findings::{self, Evidence, Finding, Remedy};
use crate::measure::harness::Diagnosis;
use crate::measure::profile::Run;
use crate::measure::profile::statistics::Ratio;
use crate::show::chart::figures::times;
use crate::show::chart::findings as words;
use crate::show::ui::background::{BackgroundValue, Identity};
use crate::show::ui::state::{State, Subject};
use crate::show::ui::{Command, theme, widgets};

#[derive(Default)]
pub struct Findings {
    /// One for each finding of the key's run. Choosing them plans many variants, which is too slow for a frame.
    remedies: BackgroundValue<(Identity, Vec<Finding>), Vec<Option<Remedy>>>,
    trial: Option<Trial>,
}

/// A remedy that was clicked, with the run and the finding that it is meant for.
struct Trial {
    before: Arc<Run>,
    finding: Finding,
    remedy: Remedy,
}

impl Findings {
    /// A click on a step's finding puts that step's name in `step`.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        state: &State,
        (step, source): (&mut String, &mut SourceWindow),
        commands: &mut Vec<Command>,
    ) {
        let run = state.selected_run();
        let Some(run) = run.filter(|run| run.verified().is_some() && !state.preliminary.contains(run)) else {
            return;
        };
        widgets::section_with(ui, "Findings", |ui| diagnose_button(ui, state, commands));
        self.outcome(ui, run, commands);

        let findings = findings::of(run, state.ceilings_of(run));
        let (key, own) = ((Identity::of(run), findings.clone()), run.clone());
        self.remedies.follow(ui.ctx(), key.clone(), move |(_, findings)| Remedy::for_each(&own, &findings));
        let remedies =
            self.remedies.latest().filter(|(of, _)| *of == key).map(|(_, remedies)| remedies.clone());

        for (index, finding) in findings.iter().enumerate() {
            if (describe(ui, finding, run) | links(ui, finding, run, source, commands))
                && let Some(own) =
                    finding.main_step(run).and_then(|index| run.figures.as_ref()?.steps.get(index))
            {
                step.clone_from(&own.name);
            }
            let Some(remedy) = remedies.as_ref().and_then(|remedies| remedies[index].clone()) else {
                continue;
            };
            let button = widgets::small_button(format!("Try {}", words::change(&remedy, run)));
            // A recording can show a remedy only if it has its run.
            let is_recorded = || {
                state
                    .filtered_runs()
                    .is_some_and(|runs| runs.find(&remedy.problem, &remedy.selection).is_some())
            };
            let why_not = state.why_not_runnable().filter(|_| !is_recorded());
            if widgets::action(ui, button, "Measure it, and show what it gains", why_not) {
                commands.push(Command::Try(remedy.clone()));
                self.trial = Some(Trial { before: run.clone(), finding: finding.clone(), remedy });
            }
        }
        match run.verified().and_then(|measurement| measurement.diagnosis.as_ref()) {
            Some(Diagnosis { refusal: Some(cause), .. }) => {
                drop(widgets::hint(ui, format!("Not fully diagnosed: {cause}.")))
            }
            None if findings.is_empty() => drop(widgets::hint(ui, "Its plan and its times show no cause.")),
            Some(_) if findings.is_empty() => drop(widgets::hint(ui, "Its counters show no single cause.")),
            _ => {}
        }
    }

    /// If this run is that of the last remedy, shows what it gained beside the estimate.
    fn outcome(&self, ui: &mut Ui, run: &Run, commands: &mut Vec<Command>) {
        let Some(Trial { before, finding, remedy }) = &self.trial else { return };
        let is_its =
            run.problem == remedy.problem && run.answers(&remedy.selection) && run.device == before.device;
        let Some(ratio) = Ratio::of(run, before).filter(|_| is_its) else { return };
        let estimate =
            words::gain(finding).map(|gain| format!(" The estimate was {gain}.")).unwrap_or_default();
        let (change, gain) = (words::change(remedy, before), times(1.0 / ratio.estimate));
        let text = format!("With {change} it measures {gain} the speed of {}.{estimate}", before.asked());
        ui.colored_label(theme::palette(ui).strong_text, text);
        if ui.add(widgets::small_button("Go back")).clicked() {
            commands.push(Command::Revisit(before.clone()));
        }
    }

    /// Takes in remedies that have arrived, also while no run is shown.
    pub fn catch_up(&mut self) {
        self.remedies.catch_up();
    }

    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        self.remedies.is_behind()
    }
}

fn diagnose_button(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    if state.shows_gpu() {
        let help = "Measure it again, with the GPU's deeper counters for each step";
        if widgets::action(ui, widgets::small_button("Diagnose"), help, state.why_not_runnable()) {
            commands.push(Command::Diagnose);
        }
    }
}

/// Buttons for its lines and its timeline, where the run has those. Returns whether a line was clicked.
fn links(
    ui: &mut Ui,
    finding: &Finding,
    run: &Run,
    source: &mut SourceWindow,
    commands: &mut Vec<Command>,
) -> bool {
    let is_of_the_grid = matches!(finding.evidence, Evidence::IdleSms { .. } | Evidence::TailWave { .. });
    let (lines, has_timeline) =
        (finding.lines(run), run.verified().is_some_and(|it| it.timeline().is_some()));
    if lines.is_empty() && !(is_of_the_grid && has_timeline) {
        return false;
    }
    let row = ui.horizontal_wrapped(|ui| {
        if is_of_the_grid && has_timeline && ui.add(widgets::small_button("See the timeline")).clicked() {
            commands.push(Command::Reveal(Subject::Timeline));
        }
        lines.into_iter().filter(|hot| source.link(ui, hot)).count() > 0
    });
    row.inner
}

/// Returns whether its title was clicked.
fn describe(ui: &mut Ui, finding: &Finding, run: &Run) -> bool {
    let palette = theme::palette(ui);
    ui.add_space(2.0);
    let title = ui.horizontal(|ui| {
        let title = RichText::new(words::title(finding)).color(palette.strong_text);
        let is_clicked = match finding.step {
            Some(_) => ui.add(Button::new(title).frame(false)).on_hover_text("Show its step below").clicked(),
            None => ui.label(title).clicked(),
        };
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            words::gain(finding).into_iter().for_each(|gain| drop(ui.colored_label(palette.accent, gain)));
        });
        is_clicked
    });
    widgets::hint(ui, format!("{} ({})", words::message(finding, run), words::source(finding)));
    title.inner
}
