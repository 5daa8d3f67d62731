//! Where a study's transforms are computed.

use std::sync::LazyLock;

use crate::compute::algorithms::Registry;
use crate::compute::backend::{Executable, cpu};
use crate::compute::device::Device;
use crate::compute::plan::Plan;
use crate::compute::problem::{Operator, Problem};
use crate::compute::tensor::{Shape, Tensor, Tensors};
use crate::measure::harness::Backend;
use crate::measure::profile::apply;
use crate::units;

static CPU: LazyLock<Device> = LazyLock::new(cpu::describe);

#[derive(Clone, Copy)]
pub enum Processor<'a> {
    /// It reads the picture in place, without the copies that a [`Backend`] makes.
    Cpu,
    Gpu(&'a dyn Backend),
}

impl Processor<'_> {
    /// The plan of the last algorithm that applies, which is the most fused.
    pub fn plan(self, problem: &Problem) -> Result<Plan, String> {
        let device = if let Self::Gpu(backend) = self { backend.device() } else { &CPU };
        let selections = Registry::built_in().all_for(problem).into_iter();
        let plans = selections.map(|it| it.plan_within(problem, device, None));
        let plan = plans.reduce(|earlier, later| later.or(earlier)).expect("each operator has an algorithm");
        plan.map_err(|reason| format!("no algorithm applies: it {reason}"))
    }

    /// `given` has the values of each operand that is not a result, by its name.
    pub(super) fn compute<'a>(
        self,
        problem: &Problem,
        given: impl Fn(&str) -> &'a [f32] + Sync,
    ) -> Result<Tensors, String> {
        let plan = self.plan(problem)?;
        if let Self::Gpu(backend) = self {
            return apply(backend, &plan, problem, given).map_err(|error| error.to_string());
        }
        let executable = Executable::for_cpu(&plan).map_err(|error| error.to_string())?;
        let (results, workspace_bytes) = (executable.outputs(), executable.workspace_bytes());
        let (need, free) =
            (workspace_bytes + results.iter().map(|it| it.bytes).sum::<u64>(), cpu::free_bytes());
        if need > free {
            let [need, free] = [need, free].map(units::bytes);
            return Err(format!(
                "it needs {need} more of memory, and {free} is free: take one page or channel"
            ));
        }
        let zeros = |bytes: u64| vec![0.0_f32; bytes.div_ceil(4) as usize];
        let inputs = Vec::from_iter(executable.inputs().iter().map(|spec| given(&spec.name)));
        let mut outputs = Vec::from_iter(results.iter().map(|spec| zeros(spec.bytes)));
        let mut targets = Vec::from_iter(outputs.iter_mut().map(Vec::as_mut_slice));
        executable
            .execute(&inputs, &mut targets, bytemuck::cast_slice_mut(&mut zeros(workspace_bytes)))
            .map_err(|error| error.to_string())?;
        let named = results.iter().zip(outputs);
        Ok(named
            .map(|(spec, values)| (spec.name.clone(), Tensor { dims: spec.shape.clone(), values }))
            .collect())
    }
}

/// The problem of applying an operator to a picture of this shape.
pub fn problem_on(shape: Shape, operator: Operator) -> Result<Problem, String> {
    let problem = Problem::with_defaults(operator, shape);
    problem.validate().map(|()| problem).map_err(|error| error.to_string())
}
