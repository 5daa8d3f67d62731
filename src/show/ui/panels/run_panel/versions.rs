//! The versions of the selected file that have been run.

use egui::{Button, RichText, Ui};

use crate::show::ui::state::State;
use crate::show::ui::{Command, theme, widgets};
use crate::units;

const MOST_LISTED: usize = 8;

pub fn show(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let Some(choice) = state.focused() else { return };
    let versions = state.versions_of(&choice.selection);
    if versions.len() < 2 {
        return;
    }
    widgets::section(ui, "Versions, the latest first");
    for (index, run) in versions.iter().enumerate().rev().take(MOST_LISTED) {
        let version = run.selection.source.as_ref().map(|source| source.version()).unwrap_or_default();
        let name = format!("{}: {version} {}", index + 1, run.asked().options);
        let outcome = match run.verified().and(run.time_us()) {
            Some(time_us) => RichText::new(units::time(time_us)),
            None => RichText::new(run.status.name()).color(theme::palette(ui).error),
        };
        let button = Button::selectable(run.answers(&choice.selection), name).right_text(outcome).truncate();
        let button = ui
            .add_sized([ui.available_width(), 18.0], button)
            .accessible_name(format!("Version {}", index + 1));
        commands.extend(
            button
                .on_hover_text("Select it, to read it or to pin it")
                .clicked()
                .then(|| Command::Revisit((*run).clone())),
        );
    }
}
