//! What an algorithm writes its plan into.

use std::collections::HashMap;
use std::sync::Arc;

use super::diagram::{Diagram, Tiling};
use super::worked::WorkedExample;
use super::{Access, Action, Argument, Buffer, BufferId, OptionSpec, Options, Plan, Role, Step, Unit};
use crate::compute::device::Device;
use crate::compute::problem::Problem;
use crate::compute::tensor::DType;

#[derive(Clone)]
pub struct PlanBuilder<'a> {
    pub problem: &'a Problem,
    pub device: &'a Device,
    pub options: &'a Options,
    plan: Plan,
    operands: HashMap<String, BufferId>,
    tiling: Option<Tiling>,
}

impl<'a> PlanBuilder<'a> {
    /// Starts a plan that holds the problem's operands and no steps.
    pub fn new(
        problem: &'a Problem,
        device: &'a Device,
        options: &'a Options,
        workspace_limit: Option<u64>,
    ) -> Self {
        let plan = Plan { workspace_limit, layout: problem.layout, ..Plan::new(Vec::new(), Vec::new()) };
        let mut builder = Self { problem, device, options, plan, operands: HashMap::new(), tiling: None };
        for operand in problem.operands() {
            let (name, elements) = (operand.name.clone(), operand.elements());
            let id = builder.add_buffer(name.clone(), Role::Operand(operand), problem.dtype, elements);
            builder.operands.insert(name, id);
        }
        builder
    }

    /// The buffer of an operand that the pass is known to have.
    pub fn operand(&self, name: &str) -> BufferId {
        self.operands[name]
    }

    /// Makes later calls of [`Self::operand`] give a stand-in, such as a copy in another layout.
    pub fn redirect_operand(&mut self, name: &str, stand_in: BufferId) {
        self.operands.insert(name.to_owned(), stand_in);
    }

    pub fn workspace(&mut self, name: impl Into<String>, dtype: DType, elements: usize) -> BufferId {
        self.add_buffer(name.into(), Role::Workspace, dtype, elements)
    }

    pub fn zeros(&mut self, name: impl Into<String>, dtype: DType, elements: usize) -> BufferId {
        self.add_buffer(name.into(), Role::Zeros, dtype, elements)
    }

    pub fn buffer(&self, id: BufferId) -> &Buffer {
        self.plan.buffer(id)
    }

    pub fn whole(&self, buffer: BufferId) -> Access {
        Access { buffer, elements: self.buffer(buffer).elements }
    }

    /// An argument that is read once, whole. `None` gives a null pointer.
    pub fn input(&self, buffer: impl Into<Option<BufferId>>) -> Argument {
        buffer.into().map_or(Argument::Null, |buffer| Argument::In(self.whole(buffer)))
    }

    /// An argument that is written once, whole. `None` gives a null pointer.
    pub fn output(&self, buffer: impl Into<Option<BufferId>>) -> Argument {
        buffer.into().map_or(Argument::Null, |buffer| Argument::Out(self.whole(buffer)))
    }

    /// Adds a step that uses no tensor core.
    pub fn step(
        &mut self,
        name: impl Into<String>,
        arguments: impl Into<Vec<Argument>>,
        flops: u64,
        action: Action,
    ) {
        self.push(Step { name: name.into(), arguments: arguments.into(), flops, unit: Unit::Scalar, action });
    }

    pub fn push(&mut self, step: Step) {
        self.plan.steps.push(step);
    }

    /// Counts multiplications, of which only `useful` are not by an inserted zero or by padding.
    pub fn count_multiplications(&mut self, count: f64, useful: f64) {
        let [all, by_zero] = self.plan.multiplications.unwrap_or_default();
        self.plan.multiplications = Some([all + count, by_zero + count - useful]);
    }

    pub fn allow_error_growth(&mut self, factor: f64) {
        self.plan.error_growth = self.plan.error_growth.max(factor);
    }

    pub fn mark_untrusted(&mut self) {
        self.plan.is_untrusted = true;
    }

    /// Offers a value to [`Plan::chosen`]. Only an option's first offer is kept, and none once the first result
    /// is drawn. Offering `auto` says that the step has no use for the option.
    pub fn record_choice(&mut self, spec: &OptionSpec, value: impl ToString) {
        if self.plan.diagram.is_none() && self.options.get(spec) == OptionSpec::AUTO {
            self.plan.chosen.0.entry(spec.name.to_string()).or_insert_with(|| value.to_string());
        }
    }

    /// Offers a step's tiles to the diagram. Only the first offer is kept.
    pub fn draw_tiles(&mut self, tiling: Tiling) {
        self.tiling.get_or_insert(tiling);
    }

    /// Sets the diagram, once a result's steps are planned. Only the first result's is kept.
    pub fn draw(&mut self, diagram: Diagram) {
        self.plan.diagram.get_or_insert(Diagram { tiling: self.tiling.clone(), ..diagram });
    }

    /// Says how to work a result by hand. Only the first result's method is kept.
    pub fn explain(&mut self, method: impl Fn(&PlanBuilder<'_>) -> WorkedExample + Send + Sync + 'static) {
        self.plan.method.get_or_insert_with(|| Arc::new(method));
    }

    /// Builds the first of the variants that keeps within the workspace limit, or else the smallest. If
    /// none can be built, the error is the first one's.
    pub fn first_that_fits<V, E>(
        &mut self,
        variants: impl IntoIterator<Item = V>,
        build: impl Fn(&mut Self, V) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut smallest, mut outcome): (Option<(u64, Self)>, _) = (None, Ok(()));
        for variant in variants {
            let mut trial = self.clone();
            if let Err(error) = build(&mut trial, variant) {
                outcome = outcome.and(Err(error));
                continue;
            }
            let bytes = trial.plan.arena().bytes;
            if smallest.as_ref().is_none_or(|(least, _)| bytes < *least) {
                smallest = Some((bytes, trial));
            }
            if self.plan.workspace_limit.is_none_or(|limit| bytes <= limit) {
                break;
            }
        }
        smallest.map_or(outcome, |(_, trial)| {
            *self = trial;
            Ok(())
        })
    }

    pub fn finish(mut self) -> Plan {
        self.plan.chosen.0.retain(|_, value| value != OptionSpec::AUTO);
        self.plan
    }

    fn add_buffer(&mut self, name: String, role: Role, dtype: DType, elements: usize) -> BufferId {
        self.plan.buffers.push(Buffer { name, role, dtype, elements });
        BufferId(self.plan.buffers.len() - 1)
    }
}
