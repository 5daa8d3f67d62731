//! The Diff view: this session's runs against those of a saved one, paired as `convscope diff` pairs them.

use std::sync::Arc;

use egui::{Ui, vec2};

use crate::measure::analysis::diff;
use crate::measure::profile::Run;
use crate::show::chart::changes::{self, Change};
use crate::show::chart::drawing::{Click, Drawing};
use crate::show::ui::background::{BackgroundValue, Identity};
use crate::show::ui::command::FileAction;
use crate::show::ui::state::{RunsKey, State, Subject};
use crate::show::ui::table::{Options, TableView};
use crate::show::ui::view::{About, View};
use crate::show::ui::{Command, canvas, theme, widgets};

#[derive(Default)]
pub struct DiffView {
    /// The pairs, and a line that counts them.
    changes: BackgroundValue<RunsKey, (Vec<Change>, String)>,
    table: TableView<RunsKey>,
    /// The session that the table was scrolled and sorted for.
    old: Option<Identity>,
    clicked: Option<Arc<Run>>,
}

impl View for DiffView {
    fn about(&self) -> About {
        About {
            id: "diff",
            title: "Diff",
            summary: "What is faster or slower than in another session.",
            subjects: &[Subject::OtherSession],
        }
    }

    fn chart_title(&self, state: &State) -> Option<String> {
        Some(format!("Changes since {}", state.other_session.as_ref()?.name))
    }

    #[cfg(test)]
    fn is_behind(&self) -> bool {
        self.changes.is_behind()
    }

    fn show(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        self.changes.catch_up();
        ui.horizontal(|ui| {
            commands.extend(
                ui.button("Choose the old session…").clicked().then_some(Command::choose(FileAction::Diff)),
            );
            let new = if state.source.is_built_in() { "the built-in recording" } else { "this session" };
            let names = state.other_session.iter().map(|other| format!("Old: {}. New: {new}.", other.name));
            names.for_each(|names| {
                drop(ui.add(egui::Label::new(egui::RichText::new(names).weak()).truncate()))
            });
        });
        let Some(other) = state.other_session.clone() else {
            let advice = "Choose a saved session, and each run here is held against its counterpart there.";
            return widgets::empty(ui, "No session to compare with", advice);
        };
        if self.changes.is_due(&state.runs_key()) {
            // A second recorded card's runs would all count as added, or take the first card's counterparts.
            let new = match state.source.is_built_in() {
                true => state.shown_runs().cloned().collect(),
                false => state.runs.all().to_vec(),
            };
            let other = other.clone();
            self.changes.follow(ui.ctx(), state.runs_key(), move |_| {
                let changes = diff::pair(&other.runs, &new);
                let summary = changes::summary(&changes);
                (changes, summary)
            });
        }
        let (Some((key, (changes, summary))), palette) = (self.changes.latest(), theme::palette(ui)) else {
            return;
        };
        if self.old.replace(Identity::of(&other)) != self.old {
            self.table = TableView::default();
        }
        let mut headline = Drawing::new(vec2(ui.available_width(), 0.0), palette);
        headline.headline(summary);
        canvas::show(ui, "Summary of the changes", &headline);

        let is_clicked =
            |change: &Change| self.clicked.as_ref().is_some_and(|run| Arc::ptr_eq(run, &change.either));
        let selected = changes.iter().position(is_clicked);
        let options = Options {
            usual_order: Some(changes::worst_first()),
            ..Options::new("Changes", key.clone(), selected)
        };
        if let Some(Click::Select(row)) =
            self.table.show(ui, &changes::table(changes, &state.names, palette), options)
        {
            let Change { either, old, new, .. } = changes[row].clone();
            self.clicked = Some(either);
            let Some(new) = new else { return };
            if !state.source.is_built_in() {
                commands.push(Command::ViewSource(state.source_of(&new.device)));
            }
            commands.push(Command::Revisit(new));
            let old = old.filter(|old| old.measurement.is_some());
            commands.extend(old.map(|old| Command::edit(|view_state| view_state.pinned = Some(old))));
        }
    }
}
