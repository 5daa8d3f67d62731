//! im2win worked by hand: a row of overlapping windows for each row of the output.

use crate::compute::algorithms::correlation::worked::{PlaneCorrelation, by_windows};
use crate::compute::plan::PlanBuilder;
use crate::compute::plan::worked::{CellId, Formula, WorkedExample, row};
use crate::compute::tensor::Pair;

pub fn example(plan: &PlanBuilder<'_>, is_in_dram: bool) -> WorkedExample {
    let (whole, mut example) = PlaneCorrelation::begin(plan);
    if whole.is_weight_gradient {
        return by_windows(plan);
    }
    let (outputs, taps, across) = (whole.target.size, whole.filter.size, &whole.window[1]);
    let column_of = |output: usize, tap: usize| (across.position(output, tap) - across.offset) as usize;
    let size = Pair { y: outputs.y, x: (column_of(outputs.x - 1, taps.x - 1) + 1) * taps.y };
    let windows = example.blank("window rows", size);
    example.place(windows, is_in_dram);
    example.divide(windows, Pair { y: 1, x: taps.y });

    for y in 0..outputs.y {
        for x in 0..size.x {
            let position = [whole.window[0].position(y, x % taps.y), across.offset + (x / taps.y) as i64];
            example.set(windows.at(Pair { y, x }), Formula::copy(whole.source_at(position)));
        }
        let sentence =
            format!("Copy the {} rows that output row {y} needs into one row, column by column.", taps.y);
        example.stage("Copying", sentence, vec![whole.equation(), row![windows]]);
    }

    let tap_at = |index: usize| Pair { y: index % taps.y, x: index / taps.y };
    let column = example
        .derive("taps", Pair { y: taps.area(), x: 1 }, |at| Formula::copy(whole.filter.at(tap_at(at.y))));
    let rows = vec![whole.equation(), row![windows, "×", column]];
    example.stage("Copying", "The filter is read in the same order, column by column.", rows.clone());
    let window = |Pair { y, x }: Pair| -> Vec<CellId> {
        let cell = |tap: Pair| windows.at(Pair { y, x: column_of(x, tap.x) * taps.y + tap.y });
        (0..taps.area()).map(tap_at).map(cell).collect()
    };
    for output in outputs.positions() {
        let own = window(output);
        whole.finish(
            &mut example,
            output,
            own.iter().zip(column.cells()).map(|(&value, tap)| vec![value, tap]),
        );
        let before = output.x.checked_sub(1).map(|x| window(Pair { x, ..output })).unwrap_or_default();
        let sentence = match own.iter().filter(|cell| before.contains(cell)).count() {
            0 => "A window lies along one row, and times the filter it is one output.".into(),
            shared => format!("This window shares {shared} of its {} values with the dashed one.", own.len()),
        };
        example.stage(&whole.window_name(output), sentence, rows.clone()).dashed = before;
    }
    example.summary = format!(
        "It stores {} values where a matrix of whole windows has {1}, and does the same {1} multiplications.",
        size.area(),
        whole.multiplications()
    );
    example
}
