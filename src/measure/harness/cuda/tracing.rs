//! Recording a timeline with the traced builds of a plan's kernels.

use super::diagnose::Builds;
use super::guarded::Guarded;
use super::loaded::Loaded;
use crate::compute::backend::BackendError;
use crate::compute::plan::Kernel;
use crate::compute::problem::OperandKind;
use crate::compute::tensor::Noise;
use crate::measure::harness::{CacheState, LoadedPlan, OutputMap, Record, Timeline, TracedStep};

/// A larger grid is timed only from outside. Its records would take 100 MB.
pub const MOST_RECORDS: usize = 1 << 22;
/// The last one is kept. The others bring the clocks back up after the pause for compiling.
const EXECUTIONS: usize = 5;

pub fn trace(
    loaded: &mut Loaded<'_>,
    builds: &[Builds<'_>],
    cache: CacheState,
) -> Result<Timeline, BackendError> {
    let (backend, count) = (loaded.backend, loaded.plan.steps.len());
    let traced = Vec::from_iter(
        (0..count).map(|step| builds.iter().find(|it| it.step == step && it.traced.is_some())),
    );
    for (builds, cubin) in builds.iter().filter_map(|it| Some((it, it.traced.as_ref()?))) {
        loaded.replace_kernel(builds.step, builds.launch, cubin)?;
    }
    let mut stamps_ns = vec![[0_u64; 2]; count];
    let stamps = Guarded::poisoned(&backend.stream, size_of_val(&stamps_ns[..]) as u64)?;
    let stamp = |number: usize| {
        let kernel = Kernel::new("measure/timestamp.cu", "timestamp", Vec::new());
        backend.launch_utility(kernel, 1, &[stamps.memory().address + 8 * number as u64])
    };
    // A kernel cannot be loaded while a graph is captured.
    stamp(0)?;
    let graph = backend.capture(&|| {
        (0..count).try_for_each(|step| match traced[step] {
            Some(_) => loaded.enqueue(step..step + 1),
            None => stamp(2 * step)
                .and_then(|()| loaded.enqueue(step..step + 1))
                .and_then(|()| stamp(2 * step + 1)),
        })
    })?;
    (0..EXECUTIONS).try_for_each(|_| backend.time(&graph, cache).map(drop))?;

    stamps.read(0, bytemuck::cast_slice_mut(&mut stamps_ns))?;
    let (mut steps, mut records) = (Vec::new(), Vec::new());
    for (step, [start, end]) in stamps_ns.into_iter().enumerate() {
        let launch = traced[step].map(|builds| builds.launch);
        let mut own = vec![Record::default(); launch.map_or(0, |launch| launch.traced_count())];
        if let Some(function) = launch.and(loaded.executable.function(step)) {
            function.read_global(&backend.stream, "trace_records", bytemuck::cast_slice_mut(&mut own))?;
        }
        let has_work_tiles = launch.is_some_and(|launch| launch.work_tiles.is_some());
        steps.push(TracedStep { time_ns: start..end, has_work_tiles, blocks_per_span: 0 });
        records.push(own);
    }
    let multiprocessors = backend.gpu.device.gpu().map_or(1, |gpu| gpu.multiprocessors);
    let (timeline, span_of_block) = Timeline::of(steps, &records, multiprocessors);
    let separable = Vec::from_iter(traced.into_iter().flatten().filter(|it| !it.may_synchronise_blocks()));
    Ok(Timeline { output: find_writers(loaded, &separable, &span_of_block)?, ..timeline })
}

/// Finds which block writes each sampled value of the first result, for any kernel at all. The step is executed once
/// for each bit of a block's number, counted from one, and only the blocks that have that bit run. The executions
/// in which a value is written then spell its block's number.
fn find_writers(
    loaded: &mut Loaded<'_>,
    kernels: &[&Builds<'_>],
    span_of_block: &[Vec<usize>],
) -> Result<Option<OutputMap>, BackendError> {
    let (plan, stream) = (loaded.plan, &loaded.backend.stream);
    let first_result = plan.operands().find_map(|(id, operand)| match operand.kind {
        OperandKind::Activation(shape) if operand.is_result => Some((id, operand, shape)),
        _ => None,
    });
    let Some((result, operand, shape)) = first_result else { return Ok(None) };
    let mut map = OutputMap::of(&operand.name, shape);
    let mut order = Vec::from_iter((0..map.writers.len()).map(|value| {
        let [n, c, y, x] = map.coordinates(value);
        (operand.offset(plan.layout, ((n * shape.c + c) * shape.h + y) * shape.w + x), value)
    }));
    order.sort_unstable();
    let positions = Vec::from_iter(order.iter().map(|&(position, _)| position));

    let writes_result = |step: &usize| plan.steps[*step].writes().any(|access| access.buffer == result);
    for step in kernels.iter().map(|kernel| kernel.step).filter(writes_result) {
        // Later steps have reused the workspace that this one reads.
        loaded.enqueue(0..step)?;
        let set_mask = |loaded: &Loaded<'_>, mask: u32| {
            let function = loaded.executable.function(step).expect("a traced step is a kernel");
            function.write_global(stream, "trace_mask", &mask.to_ne_bytes())
        };
        let mut numbers = vec![0_usize; positions.len()];
        for bit in 0..=span_of_block[step].len().ilog2() {
            set_mask(loaded, 1 << bit)?;
            loaded.fill(result, Noise::POISON)?;
            loaded.enqueue(step..step + 1)?;
            let values = loaded.inspect(result, operand.elements(), &positions)?.picked;
            numbers.iter_mut().zip(values).for_each(|(it, value)| *it |= usize::from(!value.is_nan()) << bit);
        }
        set_mask(loaded, !0)?;
        for (number, &(_, value)) in numbers.into_iter().zip(&order) {
            if let Some(&span) = span_of_block[step].get(number.wrapping_sub(1)) {
                map.writers[value] = span as u32 + 1;
            }
        }
    }
    Ok(map.writers.iter().any(|&writer| writer > 0).then_some(map))
}
