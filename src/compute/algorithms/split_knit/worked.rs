//! Split-knit worked by hand: each phase is split off, convolved densely, and knitted into the result.

use crate::compute::algorithms::correlation::phases::{Phase, crossing, grid_size};
use crate::compute::algorithms::correlation::worked::{PlaneCorrelation, by_windows};
use crate::compute::plan::PlanBuilder;
use crate::compute::plan::worked::{Formula, Tint, WorkedExample, row, sides};
use crate::compute::tensor::Pair;

pub fn example(plan: &PlanBuilder<'_>, knits_apart: bool) -> WorkedExample {
    let (whole, mut example) = PlaneCorrelation::begin(plan);
    if whole.is_weight_gradient {
        return by_windows(plan);
    }
    let phases = whole.phases(&mut example);
    phases.iter().for_each(|phase| colour_what_is_split(&whole, phase, &mut example));
    let sentence = match whole.is_spread() {
        true => "Each output meets only the taps of its own colour. The outputs of one colour are a phase.",
        false => {
            "Each output meets only the pixels of its own colour. The outputs of one colour are a phase."
        }
    };
    example.stage("The phases", sentence, vec![whole.equation()]);
    phases.iter().for_each(|phase| work(&whole, phase, knits_apart, &mut example));

    let outputs = |phase: &Phase| grid_size(&phase.outputs).area();
    let needed: usize = phases.iter().map(|phase| outputs(phase) * grid_size(&phase.taps).area()).sum();
    example.summary = format!("The phases take {needed} multiplications, and none by an inserted zero.");
    if phases.iter().any(|phase| grid_size(&phase.taps) != grid_size(&phases[0].taps)) {
        example.summary += " The kernels do some more, since they pad the phases' filters to one size.";
    }
    example
}

/// The rows and the columns of the source that a phase's windows cover.
fn covered(whole: &PlaneCorrelation, phase: &Phase) -> [Vec<i64>; 2] {
    [0, 1].map(|axis| {
        let of = |&output: &usize| {
            phase.taps[axis].iter().map(move |&tap| whole.window[axis].position(output, tap))
        };
        let mut positions = Vec::from_iter(phase.outputs[axis].iter().flat_map(of));
        positions.sort_unstable();
        positions.dedup();
        positions
    })
}

/// A transposed layer splits its filter, and a dilated one its source.
fn colour_what_is_split(whole: &PlaneCorrelation, phase: &Phase, example: &mut WorkedExample) {
    if whole.is_spread() {
        let is_its = |at: Pair| phase.taps[0].contains(&at.y) && phase.taps[1].contains(&at.x);
        return example.colour(whole.filter, |at| is_its(at).then_some(phase.number));
    }
    let [rows, columns] = covered(whole, phase);
    for cell in rows.iter().flat_map(|&y| columns.iter().filter_map(move |&x| whole.source_at([y, x]))) {
        if example.cells[cell].tint == Tint::Plain {
            example.cells[cell].tint = Tint::Group(phase.number);
        }
    }
}

fn work(whole: &PlaneCorrelation, phase: &Phase, knits_apart: bool, example: &mut WorkedExample) {
    let (covered, outputs, taps) = (covered(whole, phase), grid_size(&phase.outputs), grid_size(&phase.taps));
    if taps.area() == 0 {
        outputs
            .positions()
            .for_each(|at| whole.finish(example, crossing(&phase.outputs, at), std::iter::empty()));
        example.stage(&phase.name, "No tap reaches these outputs.", vec![whole.equation()]);
        return;
    }
    let source = example.derive("its pixels", grid_size(&covered), |at| {
        Formula::copy(whole.source_at([covered[0][at.y], covered[1][at.x]]))
    });
    let filter =
        example.derive("its taps", taps, |at| Formula::copy(whole.filter.at(crossing(&phase.taps, at))));
    let result = example.blank("its outputs", outputs);
    example.colour(result, |_| Some(phase.number));
    example.place(result, knits_apart);
    let rows = vec![whole.equation(), row![source, "⋆", filter, "=", result]];
    let sentence = match whole.is_spread() {
        true => format!("Split: this phase's taps close up into a {} filter.", sides(taps)),
        false => format!("Split: this phase's pixels close up into a {} plane.", sides(source.size)),
    };
    example.stage(&phase.name, sentence, rows.clone());

    for output in outputs.positions() {
        let term = |tap: Pair| {
            let position = whole.position(crossing(&phase.outputs, output), crossing(&phase.taps, tap));
            let [y, x] = [0, 1].map(|axis| covered[axis].partition_point(|&other| other < position[axis]));
            vec![source.at(Pair { y, x }), filter.at(tap)]
        };
        example.set(result.at(output), Formula::Sum(taps.positions().map(term).collect()));
    }
    example.stage(&phase.name, "Convolve: it is an ordinary dense convolution, with no gaps.", rows.clone());

    for at in outputs.positions() {
        whole.finish(example, crossing(&phase.outputs, at), std::iter::once(vec![result.at(at)]));
    }
    example.stage(&phase.name, "Knit: its outputs go to their places, between the other phases'.", rows);
}
