//! Undo and redo. They bring back what the user changed, and leave alone the runs that were measured since.

use std::collections::HashSet;
use std::sync::Arc;

use egui::{Context, Key};

use super::{Choice, Source, State};
use crate::compute::problem::Problem;
use crate::measure::harness::CacheState;
use crate::measure::profile::Run;
use crate::measure::session::ViewState;
use crate::measure::session::view_state::RooflineState;

const MOST_STEPS: usize = 200;

#[derive(Default)]
pub struct History {
    past: Vec<Step>,
    future: Vec<Step>,
    /// Counts drags, clicks and spells of typing. All the changes of one are undone together.
    pub gesture: u64,
    /// The gesture that the last step was made by.
    last_recorded: Option<u64>,
}

struct Step {
    /// The state before the change while this step is in the past, and after it while it is in the future.
    moment: Moment,
    subject: &'static str,
    /// The runs that the change discarded, each with the position that it had.
    discarded: Vec<(usize, Arc<Run>)>,
}

/// The part of the state that undo restores.
pub struct Moment {
    problem: Problem,
    choices: Vec<Choice>,
    focus: usize,
    picked: Option<Arc<Run>>,
    conditions: (CacheState, Option<u64>),
    source: Source,
    view_state: ViewState,
}

impl History {
    /// Ends the gesture, unless a drag, a held key or a spell of typing goes on.
    pub fn follow(&mut self, context: &Context) {
        let (is_new, is_held) = context.input(|input| {
            let is_stepping = [Key::ArrowUp, Key::ArrowDown, Key::PageUp, Key::PageDown]
                .into_iter()
                .any(|key| input.key_down(key));
            (
                input.pointer.any_pressed(),
                is_stepping || input.pointer.any_down() || input.pointer.is_decidedly_dragging(),
            )
        });
        self.gesture += u64::from(is_new || !(is_held || context.text_edit_focused()));
    }

    /// What undoing would bring back, and what redoing would.
    pub fn subjects(&self) -> [Option<&'static str>; 2] {
        [&self.past, &self.future].map(|steps| steps.last().map(|step| step.subject))
    }

    fn push(&mut self, step: Step) {
        self.past.push(step);
        self.past.drain(..self.past.len().saturating_sub(MOST_STEPS));
        self.future.clear();
        self.last_recorded = Some(self.gesture);
    }
}

impl State {
    fn moment(&self) -> Moment {
        Moment {
            problem: self.problem,
            choices: self.choices.clone(),
            focus: self.focus,
            picked: self.picked.clone(),
            conditions: (self.settings.cache, self.settings.workspace_limit),
            source: self.source.clone(),
            view_state: self.view_state.clone(),
        }
    }

    /// The moment before a change, unless the change belongs to a step that has begun already.
    pub fn before_change(&self) -> Option<Moment> {
        (self.history.last_recorded != Some(self.history.gesture)).then(|| self.moment())
    }

    /// Makes a step of whatever differs from that moment, if anything does.
    pub fn after_change(&mut self, moment: Moment) {
        let (old, new) = (&moment.view_state, &self.view_state);
        let differences = [
            (old.compare.suites != new.compare.suites, "the suites"),
            (old.compare.kept.len() != new.compare.kept.len(), "the kept runs"),
            (old.sweeps.all != new.sweeps.all, "the sweeps"),
            (moment.source != self.source, "the device"),
            (moment.problem != self.problem, "the problem"),
            (moment.choices != self.choices, "the algorithms"),
            (moment.conditions != (self.settings.cache, self.settings.workspace_limit), "the conditions"),
            (old.compare != new.compare, "the baseline"),
            (old.pinned != new.pinned, "the pinned run"),
            (old.notes != new.notes, "the notes"),
            (old.picture != new.picture, "the picture"),
            (old.typed_values != new.typed_values, "the example's numbers"),
            (old.roofline.typed_ceilings != new.roofline.typed_ceilings, "the typed ceilings"),
        ];
        if let Some((_, subject)) = differences.into_iter().find(|(differs, _)| *differs) {
            self.history.push(Step { moment, subject, discarded: Vec::new() });
        }
    }

    pub fn discard_runs(&mut self, is_unwanted: impl Fn(&Run) -> bool) {
        let unwanted = self.runs.all().iter().cloned().enumerate().filter(|(_, run)| is_unwanted(run));
        let step = Step { moment: self.moment(), subject: "the runs", discarded: unwanted.collect() };
        if !step.discarded.is_empty() {
            self.remove_runs(&step.discarded);
            self.history.push(step);
            self.mark_changed();
        }
    }

    fn remove_runs(&mut self, discarded: &[(usize, Arc<Run>)]) {
        let discarded: HashSet<*const Run> = discarded.iter().map(|(_, run)| Arc::as_ptr(run)).collect();
        let kept = self.runs.all().iter().filter(|run| !discarded.contains(&Arc::as_ptr(run)));
        self.set_runs(kept.cloned().collect());
    }

    pub fn undo(&mut self) {
        let Some(mut step) = self.history.past.pop() else { return };
        if !step.discarded.is_empty() {
            let is_replaced = |old: &Run| {
                let mut newer = self.runs.like(old).of_problem(&old.problem);
                newer.any(|new| new.selection == old.selection && new.measurement.is_some())
            };
            let mut runs = self.runs.all().to_vec();
            for (position, run) in step.discarded.iter().filter(|(_, run)| !is_replaced(run)) {
                runs.insert(runs.len().min(*position), run.clone());
            }
            self.set_runs(runs.into_iter().collect());
        }
        step.moment = self.go_to(step.moment);
        self.note(format!("Undid the change to {}.", step.subject));
        self.history.future.push(step);
    }

    pub fn redo(&mut self) {
        let Some(mut step) = self.history.future.pop() else { return };
        if !step.discarded.is_empty() {
            self.remove_runs(&step.discarded);
        }
        step.moment = self.go_to(step.moment);
        self.note(format!("Redid the change to {}.", step.subject));
        self.history.past.push(step);
    }

    /// Returns the moment that it left. How things are shown stays as it is.
    fn go_to(&mut self, moment: Moment) -> Moment {
        let (left, Moment { problem, choices, focus, picked, conditions, source, view_state }) =
            (self.moment(), moment);
        let shown = left.view_state.clone();
        let roofline = RooflineState { typed_ceilings: view_state.roofline.typed_ceilings, ..shown.roofline };
        let ViewState { view, beside, picture_view, tiles, .. } = shown;
        self.view_state = ViewState { view, beside, roofline, picture_view, tiles, ..view_state };
        self.set_problem(problem);
        (self.choices, self.focus, self.picked) = (choices, focus, picked);
        (self.settings.cache, self.settings.workspace_limit) = conditions;
        // The device of a recording may have been opened since.
        self.source = if let Source::Saved(device) = &source { self.source_of(device) } else { source };
        self.history.last_recorded = None;
        self.mark_changed();
        left
    }
}
