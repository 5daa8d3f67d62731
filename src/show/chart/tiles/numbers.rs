//! The values in a diagram's planes: one channel of the layer, on a photograph if the planes are large.

use image::imageops::{self, FilterType};

use crate::compute::plan::diagram::{Diagram, Reach};
use crate::compute::problem::{Operand, OperandKind, Problem};
use crate::compute::reference::{self, Exact};
use crate::compute::tensor::Pair;
use crate::measure::import::samples;

/// Beyond these, a plane's values would take seconds, and only the input has any.
const MOST_PIXELS: usize = 4 << 20;
const MOST_FLOPS: u64 = 400_000_000;

/// Each plane's values, row by row, or `None` for a plane whose values are not worked out.
pub fn numbers(problem: &Problem, diagram: &Diagram) -> Vec<Option<Vec<f64>>> {
    let problem = problem.one_plane();
    let mut tensors = given(&problem, diagram);
    if problem.flops() <= MOST_FLOPS && problem.input.pixels().max(problem.output().pixels()) <= MOST_PIXELS {
        tensors.extend(reference::evaluate(&problem, &tensors));
    }
    let mut planes: Vec<Option<Vec<f64>>> = Vec::new();
    for plane in &diagram.planes {
        let derived = || {
            let [link] = &plane.sources[..] else { return None };
            let source = planes[link.plane].as_ref().filter(|_| plane.size.area() <= MOST_PIXELS)?;
            let mut hops = link.hops.iter().zip(link.sizes(plane.size)).rev();
            hops.try_fold(source.clone(), |source, (hop, size)| weighted_sums(&source, hop, size))
        };
        let values = tensors.remove(&plane.name).or_else(derived);
        planes.push(values);
    }
    // Planes that are only copied into a later one have its values.
    for (index, plane) in diagram.planes.iter().enumerate().rev() {
        if let [link] = &plane.sources[..]
            && diagram.planes[link.plane].is_split
            && planes[link.plane].is_none()
        {
            planes[link.plane] = planes[index].clone();
        }
    }
    planes
}

/// The given operands of a problem of one plane. Bands that the diagram leaves out are zero.
pub fn given(problem: &Problem, diagram: &Diagram) -> Exact {
    let values = |operand: &Operand| match operand.kind {
        OperandKind::Activation(_) if diagram.planes.iter().all(|plane| plane.name != operand.name) => {
            vec![0.0; operand.elements()]
        }
        OperandKind::Activation(shape) if !problem.has_small_planes() => photograph(shape.plane()),
        // A strong middle tap keeps the photograph recognisable.
        OperandKind::Weight if !problem.has_small_planes() => {
            let (taps, count) = (operand.shape().plane(), operand.shape().pixels());
            let boost =
                |index| if index % count == taps.y / 2 * taps.x + taps.x / 2 { count as f64 } else { 0.0 };
            (0..operand.elements()).map(|index| problem.whole_number(operand, index) + boost(index)).collect()
        }
        _ => (0..operand.elements()).map(|index| problem.whole_number(operand, index)).collect(),
    };
    let operands = problem.operands().into_iter().filter(|operand| !operand.is_result);
    operands.map(|operand| (operand.name.clone(), values(&operand))).collect()
}

/// Grey levels from 0 to 255, of the largest part of the photograph that has this shape.
fn photograph(size: Pair) -> Vec<f64> {
    let whole =
        image::load_from_memory(samples::find("camera").file).expect("the samples are whole").into_luma8();
    let (side, longest) = (whole.width().min(whole.height()), size.y.max(size.x) as f64);
    let [height, width] = [size.y, size.x].map(|own| (f64::from(side) * own as f64 / longest).ceil() as u32);
    let part = imageops::crop_imm(&whole, (side - width) / 2, (side - height) / 2, width, height).to_image();
    let resized = imageops::resize(&part, size.x as u32, size.y as u32, FilterType::Triangle);
    resized.into_raw().into_iter().map(f64::from).collect()
}

/// `None` where the weights are the layer's parameters.
fn weighted_sums(source: &[f64], hop: &[Reach; 2], size: Pair) -> Option<Vec<f64>> {
    let terms = |axis: usize| -> Option<Vec<Vec<(usize, f64)>>> {
        let of =
            |position| hop[axis].of(position).map(|(at, weight)| Some((at, f64::from(weight?)))).collect();
        (!hop[axis].weights.is_empty()).then(|| (0..size.along(axis)).map(of).collect())?
    };
    let (down, across, mut sums) = (terms(0)?, terms(1)?, Vec::with_capacity(size.area()));
    for rows in down {
        let column = |x: usize| rows.iter().map(|(y, weight)| weight * source[y * hop[1].size + x]).sum();
        let row: Vec<f64> = (0..hop[1].size).map(column).collect();
        sums.extend(across.iter().map(|terms| terms.iter().map(|&(x, weight)| weight * row[x]).sum::<f64>()));
    }
    Some(sums)
}
