//! NHWC problems for algorithms that work on whole planes. The transpositions are steps like any
//! other, so they count in the time and the traffic.

use super::{Unsupported, planewise};
use crate::compute::plan::{Action, BufferId, Kernel, Launch, PlanBuilder, constants};
use crate::compute::problem::OperandKind;
use crate::compute::tensor::{Layout, Shape};

const TILE: usize = 64;
const THREADS: usize = 256;

/// Whether this tensor's order in memory differs from NCHW. With one channel or one pixel, NHWC is the same.
pub fn needs_transposing(layout: Layout, shape: Shape) -> bool {
    layout == Layout::Nhwc && shape.c > 1 && shape.pixels() > 1
}

/// Has `build` add its steps for activations in NCHW, whatever the problem's layout.
pub fn in_nchw(
    plan: &mut PlanBuilder<'_>,
    build: impl FnOnce(&mut PlanBuilder<'_>) -> Result<(), Unsupported>,
) -> Result<(), Unsupported> {
    let mut results = Vec::new();
    for operand in plan.problem.operands() {
        let OperandKind::Activation(shape) = operand.kind else { continue };
        if !needs_transposing(plan.problem.layout, shape) {
            continue;
        }
        let (name, original) = (&operand.name, plan.operand(&operand.name));
        let copy = plan.workspace(format!("{name} in NCHW"), plan.problem.dtype, shape.elements());
        plan.redirect_operand(name, copy);
        if operand.is_result {
            results.push((format!("{name} to NHWC"), copy, original, [shape.c, shape.pixels()]));
        } else {
            transpose(plan, format!("{name} to NCHW"), original, copy, [shape.pixels(), shape.c]);
        }
    }
    build(plan)?;
    for (name, source, target, sides) in results {
        transpose(plan, name, source, target, sides);
    }
    Ok(())
}

/// Transposes each image, which is a matrix of these rows and columns.
fn transpose(
    plan: &mut PlanBuilder<'_>,
    name: String,
    source: BufferId,
    target: BufferId,
    sides: [usize; 2],
) {
    let [rows, columns] = sides;
    let action = if plan.device.gpu().is_some() {
        let constants = constants!(
            Value = plan.problem.dtype,
            ROWS = rows,
            COLUMNS = columns,
            TILE = TILE,
            THREADS = THREADS
        );
        let blocks = plan.problem.input.n * rows.div_ceil(TILE) * columns.div_ceil(TILE);
        let kernel = Kernel::new("transpose.cu", "transpose", constants);
        Action::Launch(Launch::new(kernel, blocks, THREADS, 4 * TILE * (TILE + 1)))
    } else {
        planewise::action(rows * columns, move |reader, image, target| {
            let [source] = reader.each([(image, rows * columns)]);
            // A strip of rows at a time, so that its cache lines are used up before they are evicted.
            for first in (0..rows).step_by(TILE) {
                for (column, target) in target.chunks_mut(rows).enumerate() {
                    let strip = source[first * columns + column..].iter().step_by(columns).take(TILE);
                    target[first..].iter_mut().zip(strip).for_each(|(target, source)| *target = *source);
                }
            }
        })
    };
    plan.step(name, [plan.input(source), plan.output(target)], 0, action);
}
