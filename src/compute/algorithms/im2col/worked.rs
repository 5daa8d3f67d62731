//! im2col worked by hand: the matrix of windows, and its product with the filter.

use crate::compute::algorithms::correlation::worked::PlaneCorrelation;
use crate::compute::plan::PlanBuilder;
use crate::compute::plan::worked::{Formula, WorkedExample, row};
use crate::compute::tensor::Pair;

pub fn example(plan: &PlanBuilder<'_>) -> WorkedExample {
    let (whole, mut example) = PlaneCorrelation::begin(plan);
    let (outputs, taps) = (whole.target.size, whole.filter.size);
    let matrix = example.blank("matrix of windows", Pair { y: outputs.area(), x: taps.area() });
    example.place(matrix, true);
    example.divide(matrix, Pair { y: outputs.x, x: taps.area() });
    let entry = |output: Pair, tap: usize| matrix.at(Pair { y: output.y * outputs.x + output.x, x: tap });

    for y in 0..outputs.y {
        for output in (0..outputs.x).map(|x| Pair { y, x }) {
            for (index, tap) in taps.positions().enumerate() {
                example
                    .set(entry(output, index), Formula::copy(whole.source_at(whole.position(output, tap))));
            }
        }
        let sentence = format!(
            "Copy each of the {} windows of output row {y} into a row of the matrix, whole.",
            outputs.x
        );
        example.stage("Copying", sentence, vec![whole.equation(), row![matrix]]);
    }

    let column = example.derive("taps", Pair { y: taps.area(), x: 1 }, |at| {
        Formula::copy(whole.filter.at(taps.position(at.y)))
    });
    let rows = vec![whole.equation(), row![matrix, "×", column]];
    example.stage("Copying", "The filter is read as one column, row after row.", rows.clone());
    for output in outputs.positions() {
        let terms = column.cells().enumerate().map(|(index, tap)| vec![entry(output, index), tap]);
        whole.finish(&mut example, output, terms);
        let sentence = "One row of the matrix times the filter is one output: a plain matrix product.";
        example.stage(&whole.window_name(output), sentence, rows.clone());
    }
    let (stored, given) = (matrix.size.area(), whole.window[0].size * whole.window[1].size);
    example.summary = format!(
        "It stores {stored} values for {given} pixels, and does the definition's {} multiplications.",
        whole.multiplications()
    );
    example
}
