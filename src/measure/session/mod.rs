//! Saved runs, and what the user was looking at. The file is RON, and begins with its format's version.

mod config_folder;
mod file;
mod kind;
mod merge;
pub mod paths;
mod replacement;
mod runs;
mod saving;
mod start;
pub mod tensors;
mod text;
pub mod view_state;

pub use config_folder::{ConfigFolder, CrashCopy};
pub use file::{FileError, check_writable, start_of, write};
pub use kind::FileKind;
pub use runs::{FilteredRuns, Runs, distinct};
pub use saving::{Contents, SessionFile};
pub use start::write_start;
pub use view_state::ViewState;

use std::path::Path;
use std::sync::LazyLock;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::compute::algorithms::Selection;
use crate::compute::problem::Problem;
use crate::measure::profile::Run;

const VERSION: u32 = 1;

/// The H100 comes first, since it is the card that is shown by default.
const RECORDED: [&str; 10] = [
    include_str!("../../../sessions/h100-wtconv.ron"),
    include_str!("../../../sessions/h100-vgg-e.ron"),
    include_str!("../../../sessions/h100-im2win.ron"),
    include_str!("../../../sessions/h100-transposed.ron"),
    include_str!("../../../sessions/h100-dilated.ron"),
    include_str!("../../../sessions/h100-papers.ron"),
    include_str!("../../../sessions/h100-diagnosed.ron"),
    include_str!("../../../sessions/h100-everyday.ron"),
    include_str!("../../../sessions/h100-networks.ron"),
    include_str!("../../../sessions/h200.ron"),
];

/// The runs of [`Session::recorded`].
pub static RECORDING: LazyLock<Runs> = LazyLock::new(|| Runs::of(Session::recorded().runs));

/// A field added later needs a default, and none may be renamed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    version: u32,
    /// What the problem editor holds.
    pub problem: Option<Problem>,
    /// The algorithms that the window runs; empty means all that apply.
    pub selections: Vec<Selection>,
    #[serde(default, rename = "desk", skip_serializing_if = "is_default")]
    pub view_state: ViewState,
    pub runs: Vec<Run>,
}

impl Session {
    pub fn new(problem: Option<Problem>, selections: Vec<Selection>, runs: Vec<Run>) -> Self {
        Self { version: VERSION, problem, selections, view_state: ViewState::default(), runs }
    }

    /// The built-in suites, the further runs that the papers' claims take, and some diagnosed runs, on an H100.
    /// Then a few of those layers on an H200.
    pub fn recorded() -> Self {
        let runs = |text| text::parse(text).expect("the embedded sessions are valid").session.runs;
        let mut runs: Vec<Run> = RECORDED.into_par_iter().flat_map_iter(runs).collect();
        // A diagnosed run takes the place of the same run in a suite's file.
        let is_diagnosed = |run: &Run| run.verified().is_some_and(|it| it.diagnosis.is_some());
        let diagnosed = Vec::from_iter(runs.iter().filter(|run| is_diagnosed(run)).cloned());
        runs.retain(|run| is_diagnosed(run) || !diagnosed.iter().any(|other| other.is_repeat_of(run)));
        Self::new(None, Vec::new(), runs)
    }

    /// Whether a session of any version begins with these bytes.
    pub fn is_start_of_one(start: &[u8]) -> bool {
        text::declared_version(&crate::text::decode(start)).is_some()
    }

    /// The run that best matches the saved device, problem and cache state. Ties go to the latest.
    pub fn shown_run(&self) -> Option<&Run> {
        let problem = self.problem.or(self.runs.first().map(|run| run.problem));
        self.runs.iter().max_by_key(|run| {
            (
                Some(&run.device.name) == self.view_state.device.as_ref(),
                Some(run.problem) == problem,
                Some(run.cache) == self.view_state.cache,
                self.view_state.cache.is_some() && run.workspace_limit == self.view_state.workspace_limit,
            )
        })
    }

    /// Drops the runs of every other problem, and the sweeps and suites that need them.
    pub fn keep_only(&mut self, problem: Problem) {
        self.problem = Some(problem);
        self.runs.retain(|run| run.problem == problem);
        (self.view_state.sweeps, self.view_state.compare.suites) = Default::default();
    }

    pub fn open(path: &Path) -> Result<Self, FileError> {
        let bytes = file::read_at_most(path, text::MOST_BYTES)?;
        let parsed =
            text::parse(&crate::text::decode(&bytes)).map_err(|cause| FileError::reading(path, cause))?;
        Ok(paths::as_opened(parsed.session, path))
    }
}

impl Default for Session {
    fn default() -> Self {
        Self::new(None, Vec::new(), Vec::new())
    }
}

fn is_default(view_state: &ViewState) -> bool {
    *view_state == ViewState::default()
}

#[cfg(test)]
mod tests;
