//! Zero insertion worked by hand. It goes phase by phase, since a phase's windows waste the same products.

use crate::compute::algorithms::correlation::phases::{crossing, grid_size};
use crate::compute::algorithms::correlation::worked::{PlaneCorrelation, by_windows, products};
use crate::compute::plan::PlanBuilder;
use crate::compute::plan::worked::{CellId, Formula, Matrix, Tint, WorkedExample, row, sides};
use crate::compute::tensor::Pair;

pub fn example(plan: &PlanBuilder<'_>) -> WorkedExample {
    let (whole, mut example) = PlaneCorrelation::begin(plan);
    if whole.is_weight_gradient {
        return by_windows(plan);
    }
    let phases = whole.phases(&mut example);
    let (source, filter) = insert_zeros(&whole, &mut example);
    let under = |output: Pair, tap: Pair| {
        let [y, x] =
            [0, 1].map(|axis| output.along(axis) * whole.window[axis].stride as usize + tap.along(axis));
        source.map_or_else(
            || whole.source_at([y as i64 + whole.window[0].offset, x as i64 + whole.window[1].offset]),
            |source| Some(source.at(Pair { y, x })),
        )
    };
    let terms = |output: Pair| {
        filter.size.positions().filter_map(move |tap| Some(vec![under(output, tap)?, filter.at(tap)]))
    };

    for phase in &phases {
        let mut outputs = grid_size(&phase.outputs).positions().map(|at| crossing(&phase.outputs, at));
        let first = outputs.next().expect("a phase has an output");
        let window = example.derive("window", filter.size, |tap| Formula::copy(under(first, tap)));
        let products = products(&mut example, window, filter);
        let wasted = products.cells().filter(|&cell| example.cells[cell].tint == Tint::Wasted).count();
        let cut_from = source.map(|source| row![source, "→"]).unwrap_or_default();
        let rows = vec![whole.equation(), [cut_from, row![window, "⊙", filter, "=", products]].concat()];
        let sentence = format!(
            "Multiply one {} window: {wasted} of its {} products are by a zero.",
            sides(filter.size),
            filter.size.area()
        );
        example.stage(&phase.name, sentence, rows.clone());
        whole.finish(&mut example, first, products.cells().map(|product| vec![product]));
        example.stage(
            &phase.name,
            "Add up the products, zeros and all, and that is one output.",
            rows.clone(),
        );
        outputs.for_each(|output| whole.finish(&mut example, output, terms(output)));
        example.stage(
            &phase.name,
            "Every window of this colour has inserted zeros in the same places.",
            rows,
        );
    }

    let is_useful = |term: &Vec<CellId>| term.iter().all(|&cell| example.cells[cell].tint != Tint::Zero);
    let useful = whole.target.size.positions().flat_map(terms).filter(is_useful).count();
    let all = whole.target.size.area() * filter.size.area();
    example.summary = format!("It takes {all} multiplications, of which {} are by a zero.", all - useful);
    example
}

/// The source with its zeros and padding, if it is spread, and the filter with any zeros of its own.
fn insert_zeros(whole: &PlaneCorrelation, example: &mut WorkedExample) -> (Option<Matrix>, Matrix) {
    let (last_output, last_tap) =
        [whole.target, whole.filter].map(|it| it.size.zip(Pair::ONE, usize::saturating_sub)).into();
    let first = whole.position(Pair::both(0), Pair::both(0));
    let extent =
        |last: [i64; 2]| Pair { y: (last[0] - first[0] + 1) as usize, x: (last[1] - first[1] + 1) as usize };
    let source = whole.is_spread().then(|| {
        example.derive("with zeros", extent(whole.position(last_output, last_tap)), |at| {
            Formula::copy(whole.source_at([first[0] + at.y as i64, first[1] + at.x as i64]))
        })
    });
    let (span, [down, across]) = (extent(whole.position(Pair::both(0), last_tap)), &whole.window);
    let dilation = Pair { y: down.dilation as usize, x: across.dilation as usize };
    let filter = (span != whole.filter.size).then(|| {
        example.derive("filter with zeros", span, |at| {
            let is_tap = at.y.is_multiple_of(dilation.y) && at.x.is_multiple_of(dilation.x);
            Formula::copy(is_tap.then(|| whole.filter.at(at.zip(dilation, |at, apart| at / apart))))
        })
    });
    let written = Vec::from_iter(source.into_iter().chain(filter));
    written.iter().for_each(|&matrix| example.place(matrix, true));
    let sentence = match (source, filter) {
        (Some(_), Some(_)) => "Write zeros between the pixels and between the taps, for a dense convolution.",
        (Some(_), None) => "Write zeros between the pixels, so that a dense convolution does the job.",
        (None, Some(_)) => "Write zeros between the taps, so that a dense convolution does the job.",
        (None, None) => "There are no gaps here to write zeros into.",
    };
    example.stage(
        "The zeros",
        sentence,
        vec![whole.equation(), written.into_iter().map(Into::into).collect()],
    );
    (source, filter.unwrap_or(whole.filter))
}
