//! Saved runs, and what the user was looking at. The file is RON, and begins with its format's version.

mod file;
pub mod tensors;

pub use file::{FileError, check_writable, write};

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::algorithms::Selection;
use crate::problem::Problem;
use crate::profile::Run;

const VERSION: u32 = 1;

const RECORDED_H100: [&str; 5] = [
    include_str!("../../sessions/h100-wtconv.ron"),
    include_str!("../../sessions/h100-vgg-e.ron"),
    include_str!("../../sessions/h100-im2win.ron"),
    include_str!("../../sessions/h100-transposed.ron"),
    include_str!("../../sessions/h100-dilated.ron"),
];

/// A field added later needs a default, and none may be renamed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    version: u32,
    /// What the problem editor holds.
    pub problem: Option<Problem>,
    /// The algorithms that the window runs; empty means all that apply.
    pub selections: Vec<Selection>,
    pub runs: Vec<Run>,
}

impl Session {
    pub fn new(problem: Option<Problem>, selections: Vec<Selection>, runs: Vec<Run>) -> Self {
        Self { version: VERSION, problem, selections, runs }
    }

    /// The built-in suites on an H100.
    pub fn recorded() -> Self {
        let runs = |text| Self::parse(text).expect("the embedded sessions are valid").runs;
        Self::new(None, Vec::new(), RECORDED_H100.into_iter().flat_map(runs).collect())
    }

    pub fn open(path: &Path) -> Result<Self, FileError> {
        Self::parse(&crate::text::decode(&file::read(path)?)).map_err(|cause| FileError::reading(path, cause))
    }

    /// Leaves an older file whole if it fails.
    pub fn save(&self, path: &Path) -> Result<(), FileError> {
        // One line for each run keeps files small and their differences readable.
        let style = ron::ser::PrettyConfig::new().depth_limit(2).new_line("\n").separator("");
        let text =
            ron::ser::to_string_pretty(self, style).map_err(|error| FileError::writing(path, error))?;
        file::write(path, (text + "\n").as_bytes())
    }

    fn parse(text: &str) -> Result<Self, String> {
        let session: Self = ron::from_str(text).map_err(|error| match declared_version(text) {
            Some(version) if version != VERSION => wrong_version(version),
            Some(_) => {
                format!("it is cut short, damaged or from a later release ({error}); open another copy, or update convscope")
            }
            None if text.trim().is_empty() => "it is empty".to_owned(),
            None => {
                "it is not a convscope session; `convscope run --save` and the window write those".to_owned()
            }
        })?;
        if session.version != VERSION {
            return Err(wrong_version(session.version));
        }
        match session.runs.iter().zip(1..).find_map(|(run, number)| Some((run.defect()?, number))) {
            Some((defect, number)) => Err(format!("run {number} is damaged: {defect}")),
            None => Ok(session),
        }
    }
}

/// Read on its own, since the rest may be in a form that this version does not know.
fn declared_version(text: &str) -> Option<u32> {
    let rest = text.trim_start().strip_prefix('(')?.trim_start().strip_prefix("version")?;
    rest.trim_start().strip_prefix(':')?.split(',').next()?.trim().parse().ok()
}

fn wrong_version(version: u32) -> String {
    format!("its format is version {version} and this convscope reads version {VERSION}: update convscope")
}

#[cfg(test)]
mod tests;
