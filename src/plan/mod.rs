//! A plan is data: buffers with roles, and the steps that read and write them. Back ends execute it,
//! and traffic, workspace and peak memory are all read from it.

mod builder;
mod launch;
mod ledger;
mod options;

pub use builder::PlanBuilder;
pub(crate) use launch::constants;
pub use launch::{Constant, Kernel, Launch};
pub use ledger::Arena;
pub use options::{OptionSpec, Options};

use std::sync::Arc;

use crate::problem::Operand;
use crate::tensor::{DType, Values, ValuesMut};

#[derive(Clone)]
pub struct Plan {
    pub buffers: Vec<Buffer>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BufferId(pub usize);

#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: String,
    pub role: Role,
    pub dtype: DType,
    pub elements: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// One of the problem's own tensors, alive throughout.
    Operand(Operand),
    /// Alive from the first step that touches it to the last; its memory is shared with others.
    Workspace,
    /// Workspace that the back end zeroes once, and that no step writes.
    Zeros,
}

/// One kernel launch or host function. No step both reads and writes one buffer.
#[derive(Clone)]
pub struct Step {
    pub name: String,
    pub reads: Vec<Access>,
    pub writes: Vec<Access>,
    /// The arithmetic that it executes, which may differ from the definition's.
    pub flops: u64,
    pub action: Action,
}

/// How much of a buffer a step moves between DRAM and the chip.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub buffer: BufferId,
    pub elements: usize,
}

#[derive(Clone)]
pub enum Action {
    Launch(Launch),
    Host(HostFunction),
}

/// Called with the whole buffers of a step's reads and of its writes, in the step's order.
pub type HostFunction = Arc<dyn Fn(&[Values<'_>], Vec<ValuesMut<'_>>) + Send + Sync>;

impl Action {
    pub fn host(function: impl Fn(&[Values<'_>], Vec<ValuesMut<'_>>) + Send + Sync + 'static) -> Self {
        Self::Host(Arc::new(function))
    }
}

impl Buffer {
    pub fn bytes(&self) -> u64 {
        self.elements as u64 * self.dtype.bytes() as u64
    }
}

impl Plan {
    pub fn buffer(&self, id: BufferId) -> &Buffer {
        &self.buffers[id.0]
    }

    /// One for each step of a GPU's plan, and none in a CPU's.
    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.steps.iter().filter_map(|step| match &step.action {
            Action::Launch(launch) => Some(launch),
            Action::Host(_) => None,
        })
    }

    /// The problem's own tensors and the buffers that hold them.
    pub fn operands(&self) -> impl Iterator<Item = (BufferId, &Operand)> {
        self.buffers.iter().enumerate().filter_map(|(index, buffer)| match &buffer.role {
            Role::Operand(operand) => Some((BufferId(index), operand)),
            Role::Workspace | Role::Zeros => None,
        })
    }
}
