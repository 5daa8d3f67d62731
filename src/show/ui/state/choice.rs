//! One line of the list of algorithms.

use crate::compute::algorithms::{Registry, Selection};
use crate::compute::problem::Problem;

#[derive(Clone, PartialEq)]
pub struct Choice {
    pub selection: Selection,
    pub is_enabled: bool,
}

impl Choice {
    /// A session's selections, and every other algorithm unticked. A session with none ticks all the usual ones.
    pub fn all(ticked: &[Selection], unticked: &[Selection]) -> Vec<Self> {
        let saved = || {
            ticked
                .iter()
                .map(|selection| (selection, true))
                .chain(unticked.iter().map(|selection| (selection, false)))
        };
        let others = Registry::built_in()
            .iter()
            .filter(|algorithm| saved().all(|(selection, _)| selection.algorithm != algorithm.name));
        let others = others.map(|algorithm| Self {
            selection: Selection::with_defaults(&algorithm.name),
            is_enabled: saved().next().is_none() && !algorithm.is_on_request,
        });
        let mut choices: Vec<Self> = saved()
            .map(|(selection, is_enabled)| Self { selection: selection.clone(), is_enabled })
            .chain(others)
            .collect();
        choices.sort_by_key(|choice| {
            Registry::built_in().position(&choice.selection.algorithm).unwrap_or(usize::MAX)
        });
        choices
    }

    /// An algorithm that this version does not know is listed for every problem.
    pub fn is_meant_for(&self, problem: &Problem) -> bool {
        self.selection.definition().is_none_or(|algorithm| algorithm.is_meant_for(problem))
    }
}
