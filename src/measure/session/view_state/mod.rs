//! What the user was looking at, beside the problem and the ticked algorithms. Every field has a default.

mod picture;
mod tiles;

pub use picture::{Drawer, Pane, Picture, PictureView, Weights, Zoom};
pub use tiles::{ReplayColours, TilesState, TilesZoom, TypedValue};

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::compute::algorithms::Selection;
use crate::compute::problem::{Problem, Suite, Sweep};
use crate::measure::harness::CacheState;
use crate::measure::profile::Run;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ViewState {
    /// The shown view's id. It is text, so that a session that names a later release's view still opens.
    pub view: String,
    pub notes: String,
    /// The name of the device whose runs were shown.
    pub device: Option<String>,
    pub shows_recording: bool,
    pub cache: Option<CacheState>,
    pub workspace_limit: Option<u64>,
    pub unticked: Vec<Selection>,
    pub focus: Option<Selection>,
    /// Run A, which the selected run is held against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pinned: Option<Arc<Run>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub beside: Option<Beside>,
    pub roofline: RooflineState,
    pub compare: CompareState,
    pub sweeps: Sweeps,
    pub picture: Picture,
    pub picture_view: PictureView,
    pub tiles: TilesState,
    /// The numbers that were typed into worked examples.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub typed_values: Vec<TypedValue>,
}

/// What shares the window with the shown view.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Beside {
    /// Another view, by its id.
    View(String),
    /// The same view, of the pinned run.
    Pinned,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RooflineState {
    pub flops: Flops,
    pub bytes: Bytes,
    pub shows_steps: bool,
    pub hides_l2: bool,
    /// The name of a second card, whose roofs, bounds and runs are shown too.
    pub overlay: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub typed_ceilings: Option<TypedCeilings>,
}

/// The rates of a card that is neither measured nor built in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TypedCeilings {
    pub dram_bytes_per_s: f64,
    pub f32_flops_per_s: f64,
    pub tensor_flops_per_s: Option<f64>,
}

/// Round figures to start typing from.
impl Default for TypedCeilings {
    fn default() -> Self {
        Self { dram_bytes_per_s: 1e12, f32_flops_per_s: 5e13, tensor_flops_per_s: Some(2e14) }
    }
}

impl TypedCeilings {
    /// Bytes or FLOPs a second, from far below any device's to far above.
    pub const RATES: std::ops::RangeInclusive<f64> = 1e6..=1e20;

    pub fn are_plausible(&self) -> bool {
        let rates = [self.dram_bytes_per_s, self.f32_flops_per_s].into_iter().chain(self.tensor_flops_per_s);
        rates.into_iter().all(|rate| Self::RATES.contains(&rate))
    }
}

/// Which arithmetic the roofline counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Flops {
    #[default]
    Definition,
    Executed,
}

/// Which traffic the roofline counts. Where none was measured, the modelled traffic stands in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Bytes {
    #[default]
    Measured,
    Modelled,
}

/// What a sweep compares its runs by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Metric {
    #[default]
    Time,
    Throughput,
    Memory,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CompareState {
    pub baseline: Option<Baseline>,
    /// While this problem is shown on the device of this name, its baseline is that of every group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub across_groups: Option<(Problem, String)>,
    /// Runs that stay in the table when the problem or the device changes.
    pub kept: Vec<KeptRun>,
    pub suites: Vec<Suite>,
    /// The index of the shown suite.
    pub suite: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Baseline {
    /// This algorithm's run on whichever problem is shown.
    Current(Selection),
    /// This kept run, for every group.
    Kept(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptRun {
    pub run: Arc<Run>,
    /// The name of the file that it came from.
    #[serde(default)]
    pub origin: Option<String>,
    /// Whether it is the baseline of its own group.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_baseline: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sweeps {
    pub all: Vec<Sweep>,
    pub shown: usize,
    pub metric: Metric,
}

impl ViewState {
    /// Adds the other state's suites and sweeps, without duplicates.
    pub fn joined(mut self, mut other: Self) -> Self {
        other.compare.suites.retain(|suite| !self.compare.suites.contains(suite));
        other.sweeps.all.retain(|sweep| !self.sweeps.all.contains(sweep));
        self.compare.suites.extend(other.compare.suites);
        self.sweeps.all.extend(other.sweeps.all);
        self
    }

    /// In a file, the view `compare` with a shown suite means the view of suites, which was once a part of it.
    pub fn opened(mut self) -> Self {
        if self.view == "compare" && self.compare.suite.is_some() {
            self.view = "model".into();
        }
        self
    }

    /// What must be stored so that [`Self::opened`] gives the same view.
    pub fn stored(mut self) -> Self {
        self.compare.suite.take_if(|_| self.view == "compare");
        self
    }
}

impl CompareState {
    /// The shown suite's position, if there are any.
    pub fn shown_suite(&self) -> Option<usize> {
        Some(self.suite.unwrap_or(0).min(self.suites.len().checked_sub(1)?))
    }

    /// Shows the suite, and adds it to the list if it is new.
    pub fn show_suite(&mut self, suite: Suite) {
        self.suite = Some(position_in(&mut self.suites, suite));
    }

    /// If the shown suite is removed, the one before it is shown.
    pub fn remove_suite(&mut self, index: usize) {
        self.suites.remove(index);
        self.suite = self.suite.map(|shown| shown.saturating_sub(usize::from(shown >= index)));
    }

    /// Whether this session's run has been kept, and so has a row already.
    pub fn has_kept(&self, run: &Run) -> bool {
        self.kept.iter().any(|kept| kept.origin.is_none() && *kept.run == *run)
    }

    pub fn remove_kept(&mut self, index: usize) {
        self.kept.remove(index);
        self.baseline = match self.baseline.take() {
            Some(Baseline::Kept(kept)) if kept == index => None,
            Some(Baseline::Kept(kept)) => Some(Baseline::Kept(kept - usize::from(kept > index))),
            other => other,
        };
    }
}

impl Sweeps {
    /// Shows the sweep, and adds it to the list if it is new.
    pub fn show(&mut self, sweep: Sweep) {
        self.shown = position_in(&mut self.all, sweep);
    }

    pub fn remove_shown(&mut self) {
        self.all.remove(self.shown);
        self.shown = self.shown.saturating_sub(1);
    }
}

fn position_in<T: PartialEq>(list: &mut Vec<T>, value: T) -> usize {
    list.iter().position(|other| *other == value).unwrap_or_else(|| {
        list.push(value);
        list.len() - 1
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removing_a_suite_leaves_the_shown_one_shown() {
        let shown_after = |shown, removed| {
            let mut table = CompareState {
                suites: Suite::built_in()[..3].to_vec(),
                suite: Some(shown),
                ..CompareState::default()
            };
            table.remove_suite(removed);
            table.suite.unwrap()
        };
        assert_eq!(
            [shown_after(1, 0), shown_after(1, 2), shown_after(2, 2), shown_after(0, 0)],
            [0, 1, 1, 0]
        );
    }
}
