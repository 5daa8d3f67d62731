//! The Papers view: each paper's claims, beside the recording's figures and the shown device's.

use egui::{RichText, ScrollArea, Ui};

use crate::compute::algorithms::PAPERS;
use crate::measure::analysis::papers::{Evidence, NEARNESS, Verdict};
use crate::measure::profile::statistics::MARGIN;
use crate::measure::session::RECORDING;
use crate::show::chart::drawing::Click;
use crate::show::chart::papers::{Table, colour_of};
use crate::show::ui::state::{Source, State};
use crate::show::ui::view::{About, View};
use crate::show::ui::{Command, canvas, theme, widgets};

#[derive(Default)]
pub struct PapersView {
    /// The position of the shown paper.
    shown: usize,
    /// The position of the claim whose details are expanded.
    opened: Option<usize>,
}

impl View for PapersView {
    fn about(&self) -> About {
        About {
            id: "papers",
            title: "Papers",
            summary: "Whether the papers' claims hold here.",
            subjects: &[],
        }
    }

    fn chart_title(&self, _: &State) -> Option<String> {
        Some("Claims".into())
    }

    fn controls(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        widgets::left_panel(ui, "papers", |ui| self.list(ui, state, commands));
    }

    fn show(&mut self, ui: &mut Ui, state: &State, _: &mut Vec<Command>) {
        let paper = PAPERS[self.shown];
        // Only the H100's recording is meant to cover every claim, so another card has a column while it is shown.
        let recorded = RECORDING.devices().first().into_iter();
        let recorded =
            recorded.map(|device| (format!("{}, recorded", device.name), Evidence::of(&RECORDING, device)));
        let own = state.device().filter(|_| state.source != Source::H100).map(|device| {
            let batch = if device.gpu().is_some() { "" } else { "Batch 1 on " };
            (format!("{batch}{}", device.name), Evidence::of(state.store(), device))
        });
        let columns = recorded.chain(own).map(|(name, evidence)| (name, evidence.assess(paper))).collect();
        let table = Table { paper, columns, opened: self.opened };
        ScrollArea::vertical().id_salt(paper.name).auto_shrink(false).show(ui, |ui| {
            let drawing = table.draw(ui.available_width(), theme::palette(ui));
            if let Some(Click::Select(index)) = canvas::show(ui, "Claims", &drawing) {
                self.opened = Some(index).filter(|_| self.opened != Some(index));
            }
        });
    }
}

impl PapersView {
    fn list(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        widgets::title(ui, "Papers");
        ui.with_layout(egui::Layout::top_down_justified(egui::Align::Min), |ui| {
            for (index, paper) in PAPERS.iter().enumerate() {
                if ui
                    .selectable_value(&mut self.shown, index, paper.name)
                    .on_hover_text(paper.title)
                    .changed()
                {
                    self.opened = None;
                }
            }
        });
        widgets::section(ui, "On this device");
        let button = widgets::primary_unless(ui, "Measure this paper's claims", state.why_not_runnable());
        if widgets::action(ui, button, "", state.why_not_runnable()) {
            commands.push(Command::RunClaims(PAPERS[self.shown]));
        }
        widgets::hint(
            ui,
            "That takes minutes on a GPU. A CPU gets one image of each layer, and may take an hour.",
        );

        widgets::section(ui, "Verdicts");
        let palette = theme::palette(ui);
        let [margin, nearness] = [MARGIN, NEARNESS].map(|share| 100.0 * share);
        for (verdict, meaning) in [
            (
                Verdict::Holds,
                format!(
                    "The paper's gain is reached to within {margin:.0}%, or its value to within {nearness:.0}%."
                ),
            ),
            (Verdict::HoldsInPart, "There is a gain, but a smaller one, or on other layers.".into()),
            (
                Verdict::DoesNotHold,
                format!("There is no gain of more than {margin:.0}%, or the value differs."),
            ),
        ] {
            ui.label(RichText::new(widgets::capitalised(verdict.name())).color(colour_of(verdict, palette)));
            widgets::hint(ui, meaning);
        }
        ui.separator();
        widgets::hint(
            ui,
            "Click a claim for its layers and its method. Grey rows are for comparison, and are not judged.",
        );
    }
}
