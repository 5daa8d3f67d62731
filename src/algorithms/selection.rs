//! An algorithm with its options, written `wt-fused:analysis=off,scales=off`.

use serde::{Deserialize, Serialize};

use super::Unsupported;
use crate::device::Device;
use crate::plan::{Options, Plan};
use crate::problem::Problem;

/// The name is a string, so that a file from a newer version still shows its rows.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Selection {
    pub algorithm: String,
    #[serde(default)]
    pub options: Options,
}

impl Selection {
    pub fn with_defaults(algorithm: &str) -> Self {
        Self { algorithm: algorithm.to_owned(), options: Options::default() }
    }

    pub fn plan(&self, problem: &Problem, device: &Device) -> Result<Plan, Unsupported> {
        let algorithm = super::find(&self.algorithm)
            .ok_or_else(|| Unsupported(format!("this version has no algorithm '{}'", self.algorithm)))?;
        algorithm.plan(problem, device, &self.options)
    }
}

impl std::fmt::Display for Selection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.options.0.is_empty() {
            true => f.write_str(&self.algorithm),
            false => write!(f, "{}:{}", self.algorithm, self.options),
        }
    }
}
