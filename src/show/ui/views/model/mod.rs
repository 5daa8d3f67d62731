//! The Model view: a whole suite on one roofline, and in a table of where its time could be recovered.

mod analysed;
mod controls;
mod recorded;

use analysed::{Analysed, Key};
use egui::{Button, ScrollArea, Ui, vec2};

use crate::measure::analysis::network::Network;
use crate::show::chart::drawing::Click;
use crate::show::chart::network;
use crate::show::ui::background::BackgroundValue;
use crate::show::ui::plot::{self, Wheel};
use crate::show::ui::state::{State, Subject};
use crate::show::ui::table::{Options, TableView};
use crate::show::ui::view::{About, View};
use crate::show::ui::{Command, canvas, theme, widgets};

/// In less height than this, the table and the plot take turns.
const HEIGHT_FOR_BOTH: f32 = 400.0;

#[derive(Default)]
pub struct ModelView {
    /// What is above the table. `None` until the user chooses.
    part: Option<Part>,
    analysed: BackgroundValue<Key, Analysed>,
    table: TableView<Key>,
    /// The layer that was clicked, which tells apart two that have one problem.
    clicked: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Roofline,
    Totals,
    Table,
}

impl View for ModelView {
    fn about(&self) -> About {
        About {
            id: "model",
            title: "Model",
            summary: "Where a whole network's time goes, and how much could be recovered.",
            subjects: &[Subject::Suites],
        }
    }

    fn chart_title(&self, state: &State) -> Option<String> {
        let compare = &state.view_state.compare;
        Some(compare.suites[compare.shown_suite()?].title())
    }

    fn controls(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        widgets::left_panel(ui, "suites", |ui| controls::show(ui, state, commands));
    }

    #[cfg(test)]
    fn is_behind(&self) -> bool {
        self.analysed.is_behind()
    }

    fn show(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        self.analysed.catch_up();
        let Some(shown) = state.view_state.compare.shown_suite() else {
            return recorded::all(ui, state, commands);
        };
        self.follow(ui, state, shown);
        let Some((key, Analysed { networks, other_card, on_other_card, plot })) = self.analysed.latest()
        else {
            return;
        };
        let (network, palette) = (&networks[key.shown], theme::palette(ui));
        let mut headline = network::headline(network, other_card.as_ref(), ui.available_width(), palette);
        if let Some((card, there)) = other_card.as_ref().zip(on_other_card.as_ref()) {
            let text = format!("Measured on {}: {}.", card.name, network::total_in_words(there));
            headline.sentence(&text, palette.other_card);
        }
        canvas::show(ui, "Summary of the model", &headline);
        if state.source.is_built_in() || network.layers.iter().any(|layer| layer.best().is_none()) {
            recorded::variants(ui, state, &state.view_state.compare.suites[shown], commands);
        }
        let has_room = ui.available_height() >= HEIGHT_FOR_BOTH;
        let part = self.part.unwrap_or(if has_room { Part::Roofline } else { Part::Table });
        let chosen = ui.horizontal(|ui| toolbar(ui, part, network, key.selected.is_some(), commands)).inner;
        self.part = chosen.or(self.part);

        let (size, mut click) = (ui.available_size() * vec2(1.0, if has_room { 0.56 } else { 1.0 }), None);
        match (part, plot) {
            (Part::Roofline, Some(plot)) => {
                let id = ui.scope_id().with((state.device().map(|device| &device.name), &network.title));
                click = plot::show(ui, "Roofline of the model", id, plot, size, Wheel::Zooms);
            }
            (Part::Totals, _) => {
                _ = ScrollArea::vertical()
                    .max_height(size.y)
                    .show(ui, |ui| totals(ui, networks, key.shown, commands))
            }
            _ => {}
        }
        if has_room || part == Part::Table {
            let options = Options::new("Layers", key.clone(), key.selected);
            let options = Options { usual_order: Some(network::by_recoverable_time()), ..options };
            click = click.or(self.table.show(
                ui,
                &network::table(network, other_card.as_ref(), palette),
                options,
            ));
        }
        if let Some(click @ (Click::Select(index) | Click::Open(index))) = click {
            self.clicked = index;
            commands.push(Command::OpenBest(network.layers[index].problem));
            commands.extend((click == Click::Open(index)).then_some(Command::Reveal(Subject::Problem)));
        }
    }
}

impl ModelView {
    fn follow(&mut self, ui: &Ui, state: &State, shown: usize) {
        let layers = &state.view_state.compare.suites[shown].layers;
        let is_selected =
            |&index: &usize| layers.get(index).is_some_and(|layer| layer.problem == state.problem);
        let key = Key {
            runs: state.runs_key(),
            shown,
            settings: state.view_state.roofline.clone(),
            selected: [self.clicked].into_iter().chain(0..layers.len()).find(is_selected),
            is_dark: ui.visuals().dark_mode,
        };
        if self.analysed.is_due(&key)
            && let Some(work) = analysed::work(state)
        {
            self.analysed.follow(ui.ctx(), key, work);
        }
    }
}

/// Returns the part that was just chosen.
fn toolbar(
    ui: &mut Ui,
    mut part: Part,
    network: &Network,
    has_selection: bool,
    commands: &mut Vec<Command>,
) -> Option<Part> {
    let parts = [(Part::Roofline, "Plot"), (Part::Totals, "Totals"), (Part::Table, "Table only")];
    let is_changed = widgets::segments(ui, &mut part, &parts);
    let why_not = (!has_selection).then_some("Click a layer first");
    if widgets::action(
        ui,
        Button::new("Open the layer"),
        "Show it with every algorithm. A double click does too",
        why_not,
    ) {
        commands.push(Command::Reveal(Subject::Problem));
    }
    if !network.skipped.is_empty() {
        let warning =
            ui.colored_label(theme::palette(ui).warning, format!("{} skipped", network.skipped.len()));
        warning.on_hover_ui(|ui| network.skipped.iter().take(20).for_each(|layer| drop(ui.label(layer))));
    }
    is_changed.then_some(part)
}

fn totals(ui: &mut Ui, networks: &[Network], shown: usize, commands: &mut Vec<Command>) {
    let totals = network::totals(networks, shown, ui.available_width(), theme::palette(ui));
    if let Some(Click::Select(index)) = canvas::show(ui, "Totals of the suites", &totals) {
        commands.push(Command::adjust(move |view_state| view_state.compare.suite = Some(index)));
    }
}
