//! What `--diagnose` adds to a run: counters, source lines and a timeline. Sessions store these types.

mod metrics;
mod packed;
mod source_profile;
mod timeline;

pub use metrics::Metrics;
pub use packed::Packed;
pub use source_profile::{Frame, HotLine, LineSamples, Listing, Sample, SourceProfile};
pub use timeline::{OutputMap, Record, Span, Timeline, TracedStep};

use serde::{Deserialize, Serialize};

use crate::compute::backend::BackendError;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diagnosis {
    /// The deeper counters of each step, executed on its own. Empty if they could not be read.
    pub metrics: Vec<Metrics>,
    /// One for each step that launches a kernel whose source is known.
    pub sources: Vec<SourceProfile>,
    pub timeline: Option<Packed<Timeline>>,
    /// Why any of these is missing, with the cure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
}

impl Diagnosis {
    /// A part that cannot be had is left empty, and the first such cause is kept. Only a device's fault is an error.
    pub(super) fn unless_refused<T: Default>(
        &mut self,
        part: Result<T, BackendError>,
    ) -> Result<T, BackendError> {
        part.or_else(|error| match error {
            BackendError::Fault(_) => Err(error),
            cause => {
                self.refusal.get_or_insert(cause.to_string());
                Ok(T::default())
            }
        })
    }
}
