//! What a view is. It owns what only it needs, reads the rest from the state, and changes that by commands.

use egui::{Context, Ui};

use super::Command;
use super::state::{State, Subject};

pub struct About {
    /// The name that sessions store, which therefore never changes.
    pub id: &'static str,
    pub title: &'static str,
    /// The question that the view answers.
    pub summary: &'static str,
    /// A view of [`Subject::Problem`] gets the problem editor, the selected run and the table of runs.
    pub subjects: &'static [Subject],
}

pub trait View {
    fn about(&self) -> About;

    /// Fills the middle of the window.
    fn show(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>);

    /// Takes the keys that the view acts on, before a panel can.
    fn take_keys(&mut self, _context: &Context) {}

    /// Adds a panel of the view's own, whose commands are carried out before the view is drawn.
    fn controls(&mut self, _ui: &mut Ui, _state: &State, _commands: &mut Vec<Command>) {}

    /// Adds a panel of the view's own that describes what the view shows.
    fn details(&mut self, _ui: &mut Ui, _state: &State, _commands: &mut Vec<Command>) {}

    /// The title of the page that "Export the chart" makes of the drawings and plots in this view.
    fn chart_title(&self, _state: &State) -> Option<String> {
        None
    }

    /// Whether it shows the selected run in detail, so that it is worth showing again for run A.
    fn is_of_one_run(&self) -> bool {
        false
    }

    /// The table of runs starts collapsed where the window has less than this height for it and the view.
    fn wanted_height(&self) -> f32 {
        0.0
    }

    /// Whether it needs the width of two views, so that the right panel folds in a small window.
    fn is_wide(&self, _state: &State) -> bool {
        false
    }

    /// Whether it still waits for work in the background.
    #[cfg(test)]
    fn is_behind(&self) -> bool {
        false
    }

    /// Whether some of that work is for the main part of the view, and not only for figures beside it.
    #[cfg(test)]
    fn is_redrawing(&self) -> bool {
        false
    }
}

impl About {
    pub fn show_command(&self) -> Command {
        let id = self.id;
        Command::adjust(move |view_state| view_state.view = id.into())
    }
}
