//! A plan is data: buffers with roles, and the steps that read and write them. Back ends execute it,
//! and traffic, workspace and peak memory are all read from it.

mod builder;
mod constant;
pub mod diagram;
mod launch;
mod ledger;
pub mod library;
mod options;
pub mod signature;
mod step;
pub mod worked;

pub use builder::PlanBuilder;
pub(crate) use constant::constants;
pub use constant::{Constant, Constants};
pub use launch::{Kernel, Launch, TensorMap};
pub use ledger::Arena;
pub use library::LibraryCall;
pub use options::{OptionSpec, Options};
pub use signature::Signature;
pub use step::{Access, Action, Argument, PythonCall, Step, Unit};

use crate::compute::device::Device;
use crate::compute::problem::{Operand, Problem};
use crate::compute::tensor::{DType, Layout};

#[derive(Clone)]
pub struct Plan {
    pub buffers: Vec<Buffer>,
    pub steps: Vec<Step>,
    /// How its activations and filters lie in memory.
    pub layout: Layout,
    /// Its tolerance as a multiple of direct convolution's, for an algorithm that magnifies rounding errors.
    pub error_growth: f64,
    /// Whether it runs a user's code, which is verified more strictly and gets no time if it is wrong.
    pub is_untrusted: bool,
    /// For an algorithm that inserts zeros: all its multiplications, and those by an inserted zero or by
    /// padding.
    pub multiplications: Option<[f64; 2]>,
    /// In bytes, for the arena and for what libraries take beside it.
    pub workspace_limit: Option<u64>,
    /// How the pass's first result is computed, for the Tiles view.
    pub diagram: Option<diagram::Diagram>,
    /// How to work that result by hand. `None` for a library, which does not say how it computes.
    pub method: Option<worked::Method>,
    /// What each option that is `auto` came to, in the main step of the pass's first result. A value need not
    /// be one that the option lists. Options that the step does not use are left out.
    pub chosen: Options,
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
    /// Zeros that no step writes. The executable owns them, since a caller's workspace may be dirty.
    Zeros,
}

impl Buffer {
    pub fn bytes(&self) -> u64 {
        self.elements as u64 * self.dtype.bytes() as u64
    }
}

impl Plan {
    pub fn new(buffers: Vec<Buffer>, steps: Vec<Step>) -> Self {
        Self {
            buffers,
            steps,
            layout: Layout::default(),
            error_growth: 1.0,
            is_untrusted: false,
            multiplications: None,
            workspace_limit: None,
            diagram: None,
            method: None,
            chosen: Options::default(),
        }
    }

    pub fn buffer(&self, id: BufferId) -> &Buffer {
        &self.buffers[id.0]
    }

    /// This plan's method, with the choices that it made, on a [miniature](Problem::miniature) of its problem.
    pub fn worked_example(&self, miniature: &Problem, device: &Device) -> Option<worked::WorkedExample> {
        Some(self.method.as_ref()?(&PlanBuilder::new(miniature, device, &Options::default(), None)))
    }

    /// The same steps with the chosen operands in f32. `None` unless each step that has one is a kernel with a
    /// constant for its type: `Parameter` for the parameters and their gradients, and `Argument0`, `Argument1` and so
    /// on for the activation in that place.
    pub fn with_f32(&self, is_chosen: impl Fn(&Operand) -> bool) -> Option<Self> {
        let mut plan = self.clone();
        for (id, operand) in self.operands().filter(|(_, operand)| is_chosen(operand)) {
            plan.buffers[id.0].dtype = DType::F32;
            for Step { arguments, action, .. } in &mut plan.steps {
                for (place, _) in arguments.iter().enumerate().filter(|(_, it)| it.buffer() == Some(id)) {
                    let Action::Launch(launch) = action else { return None };
                    let wanted =
                        if operand.is_parameter() { "Parameter".into() } else { format!("Argument{place}") };
                    launch.kernel.constants.iter_mut().find(|(name, _)| *name == wanted)?.1 =
                        DType::F32.into();
                }
            }
        }
        Some(plan)
    }

    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.steps.iter().filter_map(|step| match &step.action {
            Action::Launch(launch) => Some(launch),
            _ => None,
        })
    }

    pub fn library_calls(&self) -> impl Iterator<Item = &LibraryCall> {
        self.steps.iter().filter_map(|step| match &step.action {
            Action::Library(call) => Some(call),
            _ => None,
        })
    }

    pub fn python_call(&self) -> Option<&PythonCall> {
        if let Action::Python(call) = &self.steps.first()?.action { Some(call) } else { None }
    }

    /// The problem's own tensors and the buffers that hold them.
    pub fn operands(&self) -> impl Iterator<Item = (BufferId, &Operand)> {
        self.buffers.iter().enumerate().filter_map(|(index, buffer)| match &buffer.role {
            Role::Operand(operand) => Some((BufferId(index), operand)),
            Role::Workspace | Role::Zeros => None,
        })
    }
}
