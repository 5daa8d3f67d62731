//! A plan's modelled figures. Sessions store these types.

use serde::{Deserialize, Serialize};

use crate::compute::plan::{Plan, Unit};

/// What the plan says, kept with the run so that it outlives changes to the algorithm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    /// The traffic if each of the problem's tensors is moved once.
    pub minimum_bytes: u64,
    pub workspace_bytes: u64,
    pub peak_bytes: u64,
    /// Whether it also allocates memory that those two do not count, as Python does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_uncounted_memory: bool,
    /// Of the multiplications, those by a zero that the algorithm inserted, or by padding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zero_share: Option<f64>,
    pub steps: Vec<StepFigures>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepFigures {
    pub name: String,
    pub read_bytes: u64,
    pub written_bytes: u64,
    pub executed_flops: u64,
    #[serde(default, skip_serializing_if = "Unit::is_scalar")]
    pub unit: Unit,
    /// The workspace that is alive during the step, where that was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub live_bytes: Option<u64>,
}

impl Figures {
    pub fn of(plan: &Plan) -> Self {
        let steps = plan.steps.iter().zip(plan.live_bytes()).map(|(step, live_bytes)| StepFigures {
            name: step.name.clone(),
            read_bytes: plan.bytes_of(step.reads()),
            written_bytes: plan.bytes_of(step.writes()),
            executed_flops: step.flops,
            unit: step.unit,
            live_bytes: Some(live_bytes),
        });
        Self {
            minimum_bytes: plan.operand_bytes(),
            workspace_bytes: plan.arena().bytes,
            peak_bytes: plan.peak_bytes(),
            has_uncounted_memory: plan.python_call().is_some(),
            zero_share: plan.multiplications.map(|[all, by_zero]| by_zero / all),
            steps: steps.collect(),
        }
    }

    /// Adds a library's own workspace, which stays allocated during every step.
    pub fn add_workspace(&mut self, bytes: u64) {
        self.workspace_bytes += bytes;
        self.peak_bytes += bytes;
        self.steps.iter_mut().flat_map(|step| &mut step.live_bytes).for_each(|live| *live += bytes);
    }

    /// The traffic between DRAM and the chip, were nothing to stay in cache from step to step.
    pub fn traffic_bytes(&self) -> u64 {
        self.steps.iter().map(StepFigures::traffic_bytes).fold(0, u64::saturating_add)
    }

    /// False if a step calls a library that does not say what it executes. Its figures are then the definition's.
    pub fn is_known(&self) -> bool {
        self.steps.iter().all(|step| step.unit != Unit::Unknown)
    }

    pub fn if_known(&self) -> Option<&Self> {
        self.is_known().then_some(self)
    }

    pub fn if_memory_is_known(&self) -> Option<&Self> {
        (!self.has_uncounted_memory).then_some(self)
    }

    pub fn executed_flops(&self) -> u64 {
        self.steps.iter().map(|step| step.executed_flops).fold(0, u64::saturating_add)
    }
}

impl StepFigures {
    pub fn traffic_bytes(&self) -> u64 {
        self.read_bytes.saturating_add(self.written_bytes)
    }
}
