//! One line of the list of algorithms.

use crate::algorithms::{REGISTRY, Selection, Unsupported};
use crate::profile::Figures;

pub struct Choice {
    pub selection: Selection,
    pub is_enabled: bool,
    /// What its plan for the current problem says; `None` while there is no device to plan for.
    pub figures: Option<Result<Figures, Unsupported>>,
}

impl Choice {
    pub fn new(selection: Selection, is_enabled: bool) -> Self {
        Self { selection, is_enabled, figures: None }
    }

    /// A session's selections, and the rest of the registry. No selection means all of them.
    pub fn all(saved: &[Selection]) -> Vec<Self> {
        let others = REGISTRY
            .iter()
            .filter(|algorithm| saved.iter().all(|selection| selection.algorithm != algorithm.name));
        let others =
            others.map(|algorithm| Self::new(Selection::with_defaults(algorithm.name), saved.is_empty()));
        let mut choices: Vec<Self> =
            saved.iter().map(|selection| Self::new(selection.clone(), true)).chain(others).collect();
        choices.sort_by_key(|choice| {
            REGISTRY.iter().position(|algorithm| algorithm.name == choice.selection.algorithm)
        });
        choices
    }

    pub fn saved(choices: &[Self]) -> Vec<Selection> {
        choices.iter().filter(|choice| choice.is_enabled).map(|choice| choice.selection.clone()).collect()
    }
}
