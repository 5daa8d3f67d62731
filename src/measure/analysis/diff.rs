//! The runs of two sessions in pairs, and what became of each.

use std::borrow::Borrow;
use std::collections::{HashMap, VecDeque};

use crate::measure::profile::statistics::{Outcome, Ratio};
use crate::measure::profile::{Run, Status};

/// A run and its counterpart, of which at least one exists.
#[derive(Clone, Copy)]
pub struct Change<R> {
    /// The new run if there is one, and else the old.
    pub either: R,
    pub old: Option<R>,
    pub new: Option<R>,
    /// The new time over the old, if both are verified.
    pub ratio: Option<Ratio>,
}

/// Pairs runs by problem, cache state, workspace limit and the options that were asked for, whatever the tuner
/// chose and whichever version of a user's file it was. Where several fit, one on the same device is preferred, and then the latest.
pub fn pair<R: Borrow<Run> + Clone>(old: &[R], new: &[R]) -> Vec<Change<R>> {
    let key = |run: &Run| (run.problem, run.cache, run.workspace_limit, run.asked().to_string());
    let mut waiting = HashMap::<_, VecDeque<usize>>::new();
    for (index, run) in old.iter().enumerate() {
        waiting.entry(key(run.borrow())).or_default().push_back(index);
    }
    let added = |run: &R| Change { either: run.clone(), old: None, new: Some(run.clone()), ratio: None };
    let mut changes: Vec<Change<R>> = new.iter().map(added).collect();
    for is_any_device in [false, true] {
        for change in changes.iter_mut().rev().filter(|change| change.old.is_none()) {
            let run: &Run = change.either.borrow();
            let Some(indices) = waiting.get_mut(&key(run)) else { continue };
            let fits = |&index: &usize| is_any_device || old[index].borrow().device == run.device;
            let Some(index) = indices.iter().rposition(fits).and_then(|at| indices.remove(at)) else {
                continue;
            };
            (change.ratio, change.old) = (Ratio::of(run, old[index].borrow()), Some(old[index].clone()));
        }
    }
    let mut left: Vec<usize> = waiting.into_values().flatten().collect();
    left.sort_unstable();
    let removed = |run: &R| Change { either: run.clone(), old: Some(run.clone()), new: None, ratio: None };
    changes.extend(left.into_iter().map(|index| removed(&old[index])));
    changes
}

impl<R: Borrow<Run>> Change<R> {
    fn statuses(&self) -> [Option<&Status>; 2] {
        [&self.old, &self.new].map(|run| run.as_ref().map(|run| &run.borrow().status))
    }

    /// Whether the run is wrong or failed, and was absent or did not apply before.
    pub fn is_new_failure(&self) -> bool {
        matches!(
            self.statuses(),
            [None | Some(Status::Unsupported(_)), Some(Status::Wrong(_) | Status::Failed(_))]
        )
    }

    /// Whether both runs are verified, and only the new one is less accurate than its type.
    pub fn has_lost_accuracy(&self) -> bool {
        let is_less_accurate =
            |run: &Option<R>| run.as_ref().is_some_and(|run| run.borrow().is_less_accurate());
        self.ratio.is_some() && is_less_accurate(&self.new) && !is_less_accurate(&self.old)
    }

    /// One word, which scripts rely on. Times within the margin are the same.
    pub fn verdict(&self, margin: f64) -> &'static str {
        match (self.ratio, self.statuses()) {
            (Some(ratio), _) => ratio.outcome_within(margin).name(),
            (_, [Some(Status::Unsupported(_)), Some(Status::Unsupported(_))]) => "unsupported",
            (_, [_, None]) => "removed",
            (_, [None, _]) => "added",
            (_, [Some(Status::Ok), _]) => "broken",
            (_, [_, Some(Status::Ok)]) => "mended",
            _ => Outcome::Unclear.name(),
        }
    }
}
