//! Finding a run, a layer or a preset by a few words.

mod index;

use std::sync::mpsc::Receiver;

use egui::{Align2, Context, Id, Key, Modal, Modifiers, TextEdit, Ui, vec2};
use index::{Contents, Item, Target};

use super::state::{State, Subject};
use super::table::{Options, TableView};
use super::{Command, background, theme, widgets};
use crate::show::chart::drawing::{Click, Marker};
use crate::show::chart::table::{Cell, Column, Table};
use crate::units;

/// An open search.
pub struct Search {
    query: String,
    indexing: Option<Receiver<Vec<Item>>>,
    items: Vec<Item>,
    /// The query that was last looked up, and the positions of the items that it found.
    found: Option<(String, Vec<usize>)>,
    /// A position among those that were found.
    selected: usize,
    table: TableView<String>,
}

impl Search {
    pub fn open(context: &Context, state: &State) -> Self {
        let contents = Contents::of(state);
        let indexing = Some(background::spawn(context, || contents.index()));
        Self {
            query: String::new(),
            indexing,
            items: Vec::new(),
            found: None,
            selected: 0,
            table: TableView::default(),
        }
    }

    #[cfg(test)]
    pub fn is_behind(&self) -> bool {
        self.indexing.is_some()
    }

    /// Returns whether it stays open.
    pub fn show(&mut self, context: &Context, commands: &mut Vec<Command>) -> bool {
        if let Some(items) = self.indexing.as_ref().and_then(|indexing| indexing.try_recv().ok()) {
            (self.items, self.indexing, self.found) = (items, None, None);
        }
        let (id, screen) = (Id::unique("search"), context.content_rect().size());
        let area = Modal::default_area(id).anchor(Align2::CENTER_TOP, vec2(0.0, 0.08 * screen.y));
        let frame = egui::Frame::popup(&context.global_style()).inner_margin(theme::PADDING);
        let modal = Modal::new(id).area(area).frame(frame).show(context, |ui| {
            let size = vec2(1040.0, 400.0).min(screen * vec2(0.9, 0.75));
            ui.set_min_size(size);
            ui.set_max_size(size);
            self.contents(ui)
        });
        commands.extend(modal.inner.into_iter().flat_map(|index| go_to(&self.items[index])));
        modal.inner.is_none() && !modal.should_close()
    }

    /// Returns the position of the item that was chosen.
    fn contents(&mut self, ui: &mut Ui) -> Option<usize> {
        let is_entered = ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Enter));
        let editor = TextEdit::singleline(&mut self.query)
            .hint_text("A layer, a shape, a type or an algorithm, such as cv5 f16 nhwc");
        ui.add(editor.margin(6).desired_width(f32::INFINITY)).accessible_name("Search for").request_focus();
        if self.found.take_if(|(query, _)| *query != self.query).is_some() {
            self.selected = 0;
        }
        let (_, found) =
            self.found.get_or_insert_with(|| (self.query.clone(), index::matches(&self.items, &self.query)));
        let count = match found.len() {
            _ if self.indexing.is_some() => "Reading the runs…".to_owned(),
            0 => "No run, layer or preset has all of these words.".to_owned(),
            count => format!("{count} found. The arrow keys choose, Enter opens, and Escape closes."),
        };
        widgets::hint(ui, count);

        let (rows, palette) =
            (Vec::from_iter(found.iter().map(|&index| &self.items[index])), theme::palette(ui));
        let kind = move |item: &&Item| match &item.target {
            Target::Run(_, run) => Cell {
                marker: Some(Marker::of(palette, &run.selection.algorithm)),
                remark: run.has_failed().then_some((run.status.name(), palette.error)),
                ..run.asked().to_string().into()
            },
            Target::Layer(_) => Cell { remark: Some(("layer", palette.weak_text)), ..Cell::default() },
            Target::Preset => Cell { remark: Some(("preset", palette.weak_text)), ..Cell::default() },
            Target::Example(preset) => Cell {
                marker: Some(Marker::of(palette, &preset.selection().algorithm)),
                ..preset.selection().to_string().into()
            },
        };
        let time_us = |item: &&Item| {
            if let Target::Run(_, run) = &item.target { run.verified().and(run.time_us()) } else { None }
        };
        let describe = |item: &&Item| match &item.target {
            Target::Run(_, run) => (format!("Found {} on {}", run.asked(), item.problem), String::new()),
            _ => (format!("Found {} of {}", item.layer, item.place), String::new()),
        };
        let columns = vec![
            Column::text("Layer", 150.0, |item: &&Item| item.layer.clone().into()),
            Column::text("Algorithm", 140.0, kind),
            Column::text("Problem", 440.0, |item: &&Item| item.problem.to_string().into()),
            Column::text("Device or suite", 110.0, |item: &&Item| item.place.clone().into()).dispensable(1),
            Column::figure("Time", time_us, units::time),
        ];
        let table = Table { rows: &rows, columns, describe: Box::new(describe), palette };
        let options = Options::new("Results", self.query.clone(), Some(self.selected));
        if let Some(Click::Select(row) | Click::Open(row)) =
            self.table.show(ui, &table, Options { always_has_keys: true, ..options })
        {
            self.selected = row;
            ui.ctx().request_repaint();
            if ui.input(|input| input.keys_down.is_empty() && input.pointer.any_click()) {
                return found.get(row).copied();
            }
        }
        found.get(self.selected).copied().filter(|_| is_entered)
    }
}

fn go_to(item: &Item) -> Vec<Command> {
    match item.target {
        Target::Run(ref source, ref run) => {
            vec![
                Command::ViewSource(source.clone()),
                Command::Revisit(run.clone()),
                Command::Reveal(Subject::Problem),
            ]
        }
        Target::Layer(suite) => vec![
            Command::adjust(move |view_state| view_state.compare.suite = Some(suite)),
            Command::OpenBest(item.problem),
            Command::Reveal(Subject::Suites),
        ],
        Target::Example(preset) => vec![Command::Teach(preset)],
        Target::Preset => vec![Command::SetProblem(item.problem), Command::Reveal(Subject::Problem)],
    }
}
