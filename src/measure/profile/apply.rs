//! Computing a problem on the user's own tensors.

use super::check_memory;
use super::cross_check::cross_check;
use super::expected::Inputs;
use crate::compute::backend::BackendError;
use crate::compute::plan::Plan;
use crate::compute::problem::Problem;
use crate::compute::reference::flatten;
use crate::compute::tensor::{Layout, Tensor, Tensors};
use crate::measure::harness::{Backend, CacheState, LoadedPlan};

/// `given` has the values of each operand that is not a result, by its name.
pub fn apply<'a>(
    backend: &dyn Backend,
    plan: &Plan,
    problem: &Problem,
    given: impl Fn(&str) -> &'a [f32] + Sync,
) -> Result<Tensors, BackendError> {
    let layout = problem.layout;
    let fill = |loaded: &mut dyn LoadedPlan, plan: &Plan| {
        plan.operands().filter(|(_, operand)| !operand.is_result).try_for_each(|(id, operand)| {
            let values = given(&operand.name);
            if layout == Layout::Nchw {
                return loaded.write(id, values);
            }
            let mut in_memory = vec![0.0; values.len()];
            for (index, value) in values.iter().enumerate() {
                in_memory[operand.offset(layout, index)] = *value;
            }
            loaded.write(id, &in_memory)
        })
    };
    check_memory(backend, plan)?;
    let mut loaded = backend.load(plan)?;
    fill(loaded.as_mut(), plan)?;
    loaded.execute(0..plan.steps.len(), CacheState::Warm)?;
    if let Some(name) = loaded.overrun_buffer()? {
        return Err(BackendError::Fault(format!("a kernel wrote outside {name}")));
    }
    if plan.is_untrusted {
        let inputs: &Inputs<'_> = &|operand| {
            let (values, operand) = (given(&operand.name), operand.clone());
            let index = move |position| flatten(operand.shape(), operand.indices(layout, position));
            Box::new(move |position| f64::from(problem.dtype.round(values[index(position)])))
        };
        let found = cross_check(backend, problem, (plan, loaded.as_ref()), &fill, inputs)?;
        if let Some(fault) = found.and_then(|found| found.fault) {
            return Err(BackendError::Unverified(fault));
        }
    }
    let results = plan.operands().filter(|(_, operand)| operand.is_result).map(|(id, operand)| {
        let in_memory = loaded.read(id, 0..operand.elements())?;
        let values = match layout {
            Layout::Nchw => in_memory,
            Layout::Nhwc => {
                (0..in_memory.len()).map(|index| in_memory[operand.offset(layout, index)]).collect()
            }
        };
        Ok((operand.name.clone(), Tensor { dims: operand.dims.clone(), values }))
    });
    results.collect()
}
