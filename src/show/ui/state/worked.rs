//! What the worked examples are made from, taken so that they can be made on another thread.

use std::sync::Arc;

use super::{Planned, State};
use crate::compute::algorithms::teaching::Preset;
use crate::compute::device::Device;
use crate::measure::session::view_state::{TilesState, TypedValue};
use crate::show::chart::worked::{Sheet, Slides};

#[derive(Clone, PartialEq)]
pub struct Examples {
    own: Arc<Planned>,
    beside: Option<Arc<Planned>>,
    device: Device,
    typed: Vec<TypedValue>,
}

impl Examples {
    pub fn slides(&self) -> Result<Slides, String> {
        let sheet = |planned: &Planned| {
            let plan =
                planned.plan().ok_or_else(|| format!("It {}.", planned.reason().unwrap_or_default()))?;
            Sheet::of((&planned.problem, &planned.selection, plan), &self.device, &self.typed)
        };
        let beside = self.beside.as_deref().and_then(|planned| sheet(planned).ok());
        Ok(Slides([sheet(&self.own)?].into_iter().chain(beside).collect()))
    }
}

impl State {
    /// `None` while no algorithm is selected, or its plan is not ready.
    pub fn examples(&self) -> Option<Examples> {
        let is_beside = |planned: &&Arc<Planned>| {
            Some(&planned.selection.algorithm) == self.view_state.tiles.beside.as_ref()
        };
        Some(Examples {
            own: self.shared_plan(self.focus)?.clone(),
            beside: self.other_examples().find(is_beside).cloned(),
            device: self.device()?.clone(),
            // A file may hold any number, and a key that is not equal to itself would be worked for ever.
            typed: self
                .view_state
                .typed_values
                .iter()
                .filter(|typed| !typed.value.is_nan())
                .cloned()
                .collect(),
        })
    }

    /// The plans that can be worked beside the selected one.
    pub fn other_examples(&self) -> impl Iterator<Item = &Arc<Planned>> {
        let others = self.listed().filter(|(index, _)| *index != self.focus);
        let plans = others.filter_map(|(index, _)| self.shared_plan(index));
        plans.filter(|planned| planned.plan().is_some_and(|plan| plan.method.is_some()))
    }

    pub fn teach(&mut self, preset: &Preset) {
        self.set_problem(preset.problem());
        self.select(preset.selection());
        self.view_state.tiles = TilesState::default();
        self.view_state.tiles.beside = preset.beside.map(String::from);
        self.to_reveal = Some(super::Subject::Example);
    }
}
