//! Going through steps: by buttons, by the keys that a presenter's remote sends, or by playing them.

use std::time::Duration;

use egui::{Button, Context, Key, Modifiers, Ui, vec2};

use crate::show::ui::widgets;

#[derive(Clone, Copy)]
enum Move {
    Back,
    On,
    UnitBack,
    UnitOn,
    First,
    Last,
}

/// egui lets a key without Shift match one with it, so those with Shift come first.
const KEYS: [(Modifiers, Key, Move); 9] = [
    (Modifiers::SHIFT, Key::ArrowLeft, Move::UnitBack),
    (Modifiers::SHIFT, Key::ArrowRight, Move::UnitOn),
    (Modifiers::NONE, Key::ArrowLeft, Move::Back),
    (Modifiers::NONE, Key::PageUp, Move::Back),
    (Modifiers::NONE, Key::ArrowRight, Move::On),
    (Modifiers::NONE, Key::PageDown, Move::On),
    (Modifiers::NONE, Key::Space, Move::On),
    (Modifiers::NONE, Key::Home, Move::First),
    (Modifiers::NONE, Key::End, Move::Last),
];

#[derive(Default)]
pub struct Stepper {
    /// What this frame's keys ask for.
    moves: Vec<Move>,
    /// When the next step is due, while they are played.
    due: Option<f64>,
}

pub struct Steps<'a> {
    pub count: usize,
    /// The steps that begin a unit, such as a tile. Empty if each step is one.
    pub unit_starts: &'a [usize],
    pub pace: Duration,
}

impl Stepper {
    pub fn take_keys(&mut self, context: &Context) {
        self.moves.clear();
        let (has_focus, has_dialog) =
            context.memory(|memory| (memory.focused().is_some(), memory.top_modal_layer().is_some()));
        if context.text_edit_focused() || context.any_popup_open() || has_dialog {
            return;
        }
        // Space presses the control that has the keyboard's focus.
        for (modifiers, key, step) in KEYS.into_iter().filter(|(_, key, _)| !has_focus || *key != Key::Space)
        {
            let presses = context.input_mut(|input| input.count_and_consume_key(modifiers, key));
            self.moves.extend(std::iter::repeat_n(step, presses));
        }
    }

    /// Adds the buttons, and returns the step to show.
    pub fn show(&mut self, ui: &mut Ui, step: usize, steps: Steps<'_>) -> usize {
        let (last, now) = (steps.count - 1, ui.input(|input| input.time));
        let (mut step, mut moves) = (step.min(last), std::mem::take(&mut self.moves));
        let why_not = (last == 0).then_some("There is only one step");
        let mut button = |text: &str, help: &str| {
            let width = if text.chars().count() > 1 { 52.0 } else { 26.0 };
            widgets::action(ui, Button::new(text).min_size(vec2(width, 0.0)), help, why_not)
        };
        let has_units = !steps.unit_starts.is_empty();
        moves.extend(
            (has_units && button("«", "Back by a whole tile, window, phase or level (Shift+Left)"))
                .then_some(Move::UnitBack),
        );
        moves.extend(button("Previous", "Left or PageUp").then_some(Move::Back));
        let is_toggled =
            button(if self.due.is_some() { "Pause" } else { "Play" }, "Go through all the steps");
        moves.extend(button("Next", "Right, PageDown or Space").then_some(Move::On));
        moves.extend(
            (has_units && button("»", "On by a whole tile, window, phase or level (Shift+Right)"))
                .then_some(Move::UnitOn),
        );

        let is_due = self.due.is_some_and(|due| now >= due);
        if !moves.is_empty() || (is_toggled && self.due.is_some()) || last == 0 {
            self.due = None;
        } else if is_toggled || is_due {
            (step, self.due) = ((step + 1) % steps.count, Some(now + steps.pace.as_secs_f64()));
        }
        if let Some(due) = self.due {
            ui.ctx().request_repaint_after(Duration::from_secs_f64((due - now).max(0.0)));
        }
        moves.into_iter().fold(step, |step, by| match by {
            Move::UnitBack if has_units => {
                *steps.unit_starts.iter().rfind(|&&start| start < step).unwrap_or(&0)
            }
            Move::UnitOn if has_units => {
                *steps.unit_starts.iter().find(|&&start| start > step).unwrap_or(&last)
            }
            Move::Back | Move::UnitBack => step.saturating_sub(1),
            Move::On | Move::UnitOn => (step + 1).min(last),
            Move::First => 0,
            Move::Last => last,
        })
    }
}
