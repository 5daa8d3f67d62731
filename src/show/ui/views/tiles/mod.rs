//! The Tiles view: the selected algorithm worked by hand on a small plane, its tiles on the whole planes, or its
//! blocks as they ran.

mod by_hand;
mod pane;
mod planes;
mod replay;
mod stepper;
mod textures;

use egui::{ComboBox, Context, Ui};

use crate::measure::session::view_state::{TilesState, TilesZoom};
use crate::show::ui::panels::problem_editor;
use crate::show::ui::state::{State, Subject};
use crate::show::ui::view::{About, View};
use crate::show::ui::{Command, presentation, widgets};
use by_hand::ByHand;
use pane::NUMBERS_SCALE;
use planes::Planes;
use replay::ReplayPane;
use stepper::Stepper;

/// Larger planes open on a part of them.
const MOST_SHOWN_WHOLE: usize = 512;
const ZOOMS: [(TilesZoom, &str); 5] = [
    (TilesZoom::Planes(0.0), "Whole"),
    (TilesZoom::Planes(9.0), "Close"),
    (TilesZoom::Planes(NUMBERS_SCALE + 2.0), "Numbers"),
    (TilesZoom::ByHand, "By hand"),
    (TilesZoom::Replay, "Replay"),
];

#[derive(Default)]
pub struct TilesView {
    by_hand: ByHand,
    planes: Planes,
    replay: ReplayPane,
    stepper: Stepper,
}

impl View for TilesView {
    fn about(&self) -> About {
        About {
            id: "tiles",
            title: "Tiles",
            summary: "How the algorithm works, step by step, and how its work is tiled.",
            subjects: &[Subject::Problem, Subject::Example],
        }
    }

    fn is_of_one_run(&self) -> bool {
        true
    }

    fn wanted_height(&self) -> f32 {
        f32::INFINITY
    }

    fn is_wide(&self, state: &State) -> bool {
        zoom(state) == TilesZoom::ByHand
    }

    #[cfg(test)]
    fn is_behind(&self) -> bool {
        self.by_hand.slides.is_behind()
            || self.planes.textures.is_behind()
            || self.replay.source.0.is_behind()
    }

    fn take_keys(&mut self, context: &Context) {
        self.stepper.take_keys(context);
    }

    fn show(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        // Finished work is collected before any early return, or it would count as pending for ever.
        self.by_hand.slides.catch_up();
        self.planes.textures.catch_up();
        self.replay.source.0.catch_up();
        let Some(planned) = state.shared_plan(state.focus) else { return widgets::nothing_ticked(ui) };
        if let Some(reason) = planned.reason() {
            return widgets::empty(
                ui,
                &format!("{} does not apply", planned.selection.algorithm),
                &format!("It {reason}. Select another algorithm."),
            );
        }
        let (before, shown) = (state.view_state.tiles.on(&state.problem), zoom(state));
        let (mut tiles, mut taught) = (before.clone(), Vec::new());
        // Each mode's row of controls begins with these.
        let zooms = |ui: &mut Ui, tiles: &mut TilesState| {
            let mut chosen = shown;
            if !presentation::is_on(ui.ctx()) && widgets::segments(ui, &mut chosen, &ZOOMS) {
                tiles.zoom = Some(chosen);
            }
            examples(ui, state, &mut taught);
        };
        match shown {
            TilesZoom::ByHand => self.by_hand.show(ui, state, &mut tiles, &mut self.stepper, zooms, commands),
            TilesZoom::Replay => self.replay.show(ui, state, &mut tiles, &mut self.stepper, zooms, commands),
            TilesZoom::Planes(scale) => {
                self.planes.show(ui, state, (&mut tiles, scale), &mut self.stepper, zooms, commands)
            }
        }
        if tiles != before {
            commands.push(Command::adjust(|view_state| view_state.tiles = tiles));
        }
        commands.extend(taught);
    }
}

fn examples(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    widgets::make_room(ui, 90.0);
    let list = ComboBox::from_id_salt("examples").selected_text("Examples").width(40.0).height(400.0);
    let list = list.show_ui(ui, |ui| problem_editor::teaching_presets(ui, state, commands));
    list.response.accessible_name("Examples").on_hover_text("Small problems, worked by hand step by step");
}

fn zoom(state: &State) -> TilesZoom {
    let (problem, plan) = (&state.problem, state.planned(state.focus).and_then(|planned| planned.plan()));
    match state.view_state.tiles.on(problem).zoom {
        // A file may hold any number.
        Some(TilesZoom::Planes(scale)) => TilesZoom::Planes(0_f32.max(scale).min(2.0 * NUMBERS_SCALE)),
        Some(other) => other,
        None if problem.has_small_planes()
            && problem.miniature().is_ok()
            && plan.is_none_or(|it| it.method.is_some()) =>
        {
            TilesZoom::ByHand
        }
        None => ZOOMS[usize::from(problem.input.h.max(problem.input.w) > MOST_SHOWN_WHOLE)].0,
    }
}
