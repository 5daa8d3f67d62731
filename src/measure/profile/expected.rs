//! The f64 values that a run should give: all of them for a small problem, and for
//! a large one whole planes of the first, the last and some seeded channels and images. Where even one
//! image of one group is too much, as in a dense layer, they are the corners and seeded single values.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::inputs;
use crate::compute::backend::{self, BackendError};
use crate::compute::problem::{Operand, OperandKind, Problem};
use crate::compute::reference;
use crate::compute::tensor::{Noise, Shape};
use crate::units;

/// The sample grows beyond its minimum until the reference costs about this much.
const AFFORDABLE_FLOPS: u64 = 40_000_000;
/// If the smallest sample of whole planes would cost more than this, single values are checked instead.
const PLANES_FLOPS: u64 = 400_000_000;
/// How many products the single values of one result may take, within these counts of values.
const SINGLE_PRODUCTS: u64 = 20_000_000;
const SINGLE_VALUES: RangeInclusive<u64> = 48..=16_384;
const LEAST_PICKS: usize = 3;
/// One draw of random signs may cancel by chance too, in a result of very few values.
pub const SIGN_DRAWS: u64 = 4;
/// The reference keeps about this many bytes for each value of its input.
const REFERENCE_BYTES_PER_VALUE: u64 = 120;

/// Gives an operand's value at a position in memory.
pub type Reader<'a> = Box<dyn Fn(usize) -> f64 + Sync + 'a>;
/// Gives a reader for each operand that a pass reads.
pub type Inputs<'a> = dyn Fn(&Operand) -> Reader<'a> + Sync + 'a;

pub struct Expected {
    pub problem: Problem,
    pub seed: u64,
    /// By result: positions in memory, ascending, with their values.
    pub values: BTreeMap<String, Vec<(usize, f64)>>,
}

impl Expected {
    /// The largest root mean square among the results.
    pub fn largest_root_mean_square(&self) -> f64 {
        let mean_square = |values: &Vec<(usize, f64)>| {
            values.iter().map(|(_, value)| value * value).sum::<f64>() / values.len() as f64
        };
        self.values.values().map(mean_square).fold(0.0, f64::max).sqrt()
    }

    /// For a run's seeded inputs.
    pub fn compute(problem: &Problem, seed: u64) -> Result<Self, BackendError> {
        Self::for_inputs(problem, &seeded(problem, seed), seed)
    }

    /// `seed` picks the sample.
    pub fn for_inputs(problem: &Problem, inputs: &Inputs<'_>, seed: u64) -> Result<Self, BackendError> {
        let affordable = |flops: u64| (AFFORDABLE_FLOPS / flops.max(1)) as usize;
        // A parameter's gradient is a sum over every image.
        let images = match problem.pass.wants_parameter_gradients() {
            true => (0..problem.input.n).collect(),
            false => pick(problem.input.n, affordable(problem.one_group(LEAST_PICKS).flops()), seed),
        };
        let part = problem.one_group(images.len());
        if let Some(values) =
            (part.flops() > PLANES_FLOPS).then(|| single_values(problem, inputs, seed)).flatten()
        {
            return Ok(Self { problem: *problem, seed, values });
        }
        let groups = pick(problem.groups(), affordable(part.flops()), !seed);
        // A few large images go to a thread each, unless they are summed.
        let is_split = images.len() <= LEAST_PICKS && !problem.pass.wants_parameter_gradients();
        let part = if is_split { problem.one_group(1) } else { part };
        let pieces: Vec<(usize, &[usize])> = groups
            .iter()
            .flat_map(|&group| images.chunks(part.input.n).map(move |images| (group, images)))
            .collect();
        check_memory(&part, pieces.len().min(rayon::current_num_threads()))?;

        let of_piece = |&(group, images): &(usize, &[usize])| of_group(problem, inputs, group, images);
        let mut values = BTreeMap::<String, Vec<(usize, f64)>>::new();
        for (name, placed) in pieces.par_iter().flat_map_iter(of_piece).collect::<Vec<_>>() {
            values.entry(name).or_default().extend(placed);
        }
        values.values_mut().for_each(|placed| placed.par_sort_by_key(|(offset, _)| *offset));
        Ok(Self { problem: *problem, seed, values })
    }
}

pub fn seeded(problem: &Problem, seed: u64) -> impl Fn(&Operand) -> Reader<'static> + Sync + use<> {
    let dtype = problem.dtype;
    move |operand| {
        let noise = inputs::noise(operand, seed);
        Box::new(move |position| f64::from(dtype.round(noise.at(position))))
    }
}

/// The same inputs, each value with a random sign. Rounding errors scale with the terms of a sum. Where those cancel,
/// as in an edge filter on a flat image, the sum with random signs shows their size.
pub fn with_signs<'a, 'b: 'a>(
    inputs: &'a Inputs<'b>,
    draw: u64,
) -> impl Fn(&Operand) -> Reader<'a> + Sync + 'a {
    move |operand| {
        let (read, noise) = (inputs(operand), Noise { centre: 0.0, ..inputs::noise(operand, draw) });
        Box::new(move |position| read(position) * f64::from(noise.at(position).signum()))
    }
}

/// The value of a result at this position in memory.
pub fn value_at(problem: &Problem, inputs: &Inputs<'_>, result: &Operand, position: usize) -> f64 {
    let indices = result.indices(problem.layout, position);
    if let Some(value) = reference::single_values(problem, result, |name| by_index(problem, inputs, name)) {
        return value(reference::flatten(result.shape(), indices));
    }
    let (images, channel, channels) = match result.kind {
        OperandKind::Activation(shape) => (vec![indices[0]], indices[1], shape.c),
        OperandKind::Scale => (Vec::from_iter(0..problem.input.n), indices[1], result.dims[1]),
        _ => (Vec::from_iter(0..problem.input.n), indices[0], result.dims[0]),
    };
    let values = &of_group(problem, inputs, channel * problem.groups() / channels, &images)[&result.name];
    values.iter().find(|(at, _)| *at == position).expect("the group has the position").1
}

/// Every result of one group of channels on these images: each value with its position in memory.
pub fn of_group(
    problem: &Problem,
    inputs: &Inputs<'_>,
    group: usize,
    images: &[usize],
) -> BTreeMap<String, Vec<(usize, f64)>> {
    let (results, given): (Vec<_>, Vec<_>) = problem.operands().into_iter().partition(|it| it.is_result);
    let offsets = |operand| offsets(problem, operand, group, images);
    let given = given.iter().map(|it| (it.name.clone(), offsets(it).map(inputs(it)).collect()));
    let mut exact = reference::evaluate(&problem.one_group(images.len()), &given.collect());
    let placed = results
        .iter()
        .filter_map(|it| Some((it.name.clone(), offsets(it).zip(exact.remove(&it.name)?).collect())));
    placed.collect()
}

/// Reads a given operand by the index in PyTorch's order.
fn by_index<'a>(problem: &Problem, inputs: &Inputs<'a>, name: &str) -> Reader<'a> {
    let operand = problem.operands().into_iter().find(|operand| operand.name == name);
    let (operand, layout) = (operand.expect("the pass is given it"), problem.layout);
    let read = inputs(&operand);
    Box::new(move |index| read(operand.offset(layout, index)))
}

fn single_values(
    problem: &Problem,
    inputs: &Inputs<'_>,
    seed: u64,
) -> Option<BTreeMap<String, Vec<(usize, f64)>>> {
    let (operands, given) = (problem.operands(), |name: &str| by_index(problem, inputs, name));
    let of_result = |result: &Operand| {
        let value = reference::single_values(problem, result, given)?;
        let count =
            (SINGLE_PRODUCTS / problem.terms(result)).clamp(*SINGLE_VALUES.start(), *SINGLE_VALUES.end());
        let indices = pick_values(result.shape(), count as usize, seed).into_par_iter();
        let mut placed: Vec<_> =
            indices.map(|index| (result.offset(problem.layout, index), value(index))).collect();
        placed.sort_by_key(|(offset, _)| *offset);
        Some((result.name.clone(), placed))
    };
    operands.iter().filter(|operand| operand.is_result).map(of_result).collect()
}

/// The corners, and seeded others of which each coordinate is at an edge about one time in four.
fn pick_values(shape: Shape, count: usize, seed: u64) -> BTreeSet<usize> {
    let noise = Noise { key: seed, centre: 0.5, amplitude: 0.65 };
    let coordinate = |number: usize, dimension: usize| {
        let share =
            if number < 16 { (number >> dimension & 1) as f32 } else { noise.at(4 * number + dimension) };
        ((f64::from(share) * shape.dims()[dimension] as f64) as usize).min(shape.dims()[dimension] - 1)
    };
    (0..count)
        .map(|number| {
            reference::flatten(shape, std::array::from_fn(|dimension| coordinate(number, dimension)))
        })
        .collect()
}

/// The first, the last and seeded others: `wanted` in all, but no fewer than the least sample.
fn pick(count: usize, wanted: usize, seed: u64) -> Vec<usize> {
    if wanted.max(LEAST_PICKS) >= count {
        return (0..count).collect();
    }
    let noise = Noise { key: seed, centre: 0.5, amplitude: 0.5 };
    let others =
        (0..wanted.max(LEAST_PICKS) - 2).map(|i| 1 + (f64::from(noise.at(i)) * (count - 2) as f64) as usize);
    others.chain([0, count - 1]).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Where one group's share of an operand lies in memory, in the order of the reference's tensors.
pub fn offsets<'a>(
    problem: &'a Problem,
    operand: &'a Operand,
    group: usize,
    images: &'a [usize],
) -> impl Iterator<Item = usize> + 'a {
    let (images, per_image) = match operand.kind {
        OperandKind::Activation(shape) => (images, shape.elements() / shape.n),
        _ => (&[0][..], operand.elements()),
    };
    let share = per_image / problem.groups();
    let indices =
        images.iter().flat_map(move |image| (0..share).map(move |i| image * per_image + group * share + i));
    indices.map(|index| operand.offset(problem.layout, index))
}

fn check_memory(part: &Problem, at_once: usize) -> Result<(), BackendError> {
    let values = part.input.elements().max(part.output().elements()) as u64;
    let (need, free) = (REFERENCE_BYTES_PER_VALUE * values * at_once as u64, backend::cpu::free_bytes());
    if need > free {
        return Err(BackendError::OutOfMemory(format!(
            "verifying it needs {} of host memory and {} is free: choose smaller planes or a smaller batch",
            units::bytes(need),
            units::bytes(free)
        )));
    }
    Ok(())
}
