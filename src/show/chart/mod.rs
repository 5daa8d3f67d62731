//! Runs turned into drawings and sentences, once, for both the window and exported figures.

pub mod changes;
pub mod comparison;
mod differences;
pub mod drawing;
pub mod figures;
pub mod findings;
pub mod network;
pub mod pairs;
pub mod papers;
pub mod plot;
pub mod replay;
pub mod roofline;
pub mod spread;
pub mod study;
pub mod sweep;
pub mod table;
pub mod tiles;
pub mod timeline;
pub mod traffic;
mod verdict;
pub mod worked;

pub use differences::differences;
pub use verdict::{LESS_ACCURATE, accuracy, remarks, verdict};

use crate::compute::algorithms::Selection;
use crate::compute::device::Ceilings;
use crate::compute::problem::Problem;
use crate::measure::profile::{Figures, Measurement, Run, Status};

/// One algorithm on one problem, as a chart shows it: with its plan's figures and its run, if it has them.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub problem: &'a Problem,
    pub selection: &'a Selection,
    pub figures: Option<&'a Figures>,
    pub run: Option<&'a Run>,
    /// The ceilings that it is shown against, which may be higher than those recorded in its run.
    pub ceilings: Option<Ceilings>,
    /// Why it does not apply, where that is known without a run.
    pub reason: Option<&'a str>,
    pub is_focused: bool,
    /// Whether it is of a recording, where a missing run will never come.
    pub is_recorded: bool,
}

impl<'a> Entry<'a> {
    pub fn unmeasured(problem: &'a Problem, selection: &'a Selection, ceilings: Option<Ceilings>) -> Self {
        Self {
            problem,
            selection,
            figures: None,
            run: None,
            ceilings,
            reason: None,
            is_focused: false,
            is_recorded: false,
        }
    }

    pub fn of(run: &'a Run, ceilings: Option<Ceilings>) -> Self {
        Self {
            figures: run.figures.as_ref(),
            run: Some(run),
            ..Self::unmeasured(&run.problem, &run.selection, ceilings)
        }
    }

    /// The algorithm with the options that the user set, and not the tuner's.
    pub fn asked(&self) -> Selection {
        self.run.map_or_else(|| self.selection.clone(), Run::asked)
    }

    pub fn name(&self) -> String {
        self.asked().to_string()
    }

    pub fn measurement(&self) -> Option<&'a Measurement> {
        self.run?.measurement.as_ref()
    }

    pub fn is_less_accurate(&self) -> bool {
        self.run.is_some_and(Run::is_less_accurate)
    }

    /// Its run, if that is verified.
    pub fn verified(&self) -> Option<&'a Run> {
        self.run.filter(|run| run.verified().is_some())
    }

    pub fn applies(&self) -> bool {
        self.reason.is_none() && self.run.is_none_or(|run| !matches!(run.status, Status::Unsupported(_)))
    }

    pub fn verdict(&self) -> String {
        match (self.run, self.reason) {
            (Some(run), _) => verdict(run, self.ceilings),
            (None, Some(reason)) => format!("Does not apply: it {reason}."),
            (None, None) if self.is_recorded => "Not recorded.".into(),
            (None, None) => "Not measured yet.".into(),
        }
    }
}
