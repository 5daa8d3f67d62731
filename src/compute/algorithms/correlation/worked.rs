//! What the worked examples of all dense algorithms begin with, and the example of the definition itself.

use super::tasks;
use crate::compute::plan::PlanBuilder;
use crate::compute::plan::diagram::Reach;
use crate::compute::plan::library::Part;
use crate::compute::plan::worked::{CellId, Formula, Item, Matrix, Tint, WorkedExample, row, sides};
use crate::compute::tensor::Pair;

/// `target = source ⋆ filter` on one plane. In a weight gradient, the output's gradient acts as the filter.
#[derive(Clone)]
pub struct PlaneCorrelation {
    /// With its padding, unless it is spread.
    pub source: Matrix,
    /// As it lies over the source.
    pub filter: Matrix,
    pub target: Matrix,
    bias: Option<Matrix>,
    /// From an output to the source under its taps, down and across.
    pub window: [Reach; 2],
    pub is_weight_gradient: bool,
    /// The padding that is drawn above the source and at its left.
    margin: [i64; 2],
}

impl PlaneCorrelation {
    /// Begins an example with the pass's first result, and the stages that set the task.
    pub fn begin(plan: &PlanBuilder<'_>) -> (Self, WorkedExample) {
        let task = tasks(plan).swap_remove(0);
        let (whole, is_weight_gradient) = (task.correlation(), task.unknown == Part::Filter);
        let [source, mut filter, mut target] = [&whole.source, &whole.filter, &whole.target]
            .map(|tensor| (plan.buffer(tensor.array.buffer).name.as_str(), tensor.size()));
        let mut window = [0, 1].map(|axis| whole.window(axis));
        if is_weight_gradient {
            std::mem::swap(&mut filter, &mut target);
            for (axis, reach) in window.iter_mut().enumerate() {
                (reach.stride, reach.dilation, reach.taps) =
                    (reach.dilation, reach.stride, filter.1.along(axis));
            }
        }
        let is_spread = whole.source.array.is_spread();
        let [[top, rows], [left, columns]] = [0, 1].map(|axis| {
            let (reach, size) = (&window[axis], window[axis].size as i64);
            let end = reach.position(target.1.along(axis) - 1, reach.taps - 1) + 1;
            let before = (-reach.offset).max(0);
            if is_spread { [0, size] } else { [before, before + end.max(size)] }
        });

        let mut example = WorkedExample::default();
        let padded =
            example.known(source.0, Pair { y: rows as usize, x: columns as usize }, |at| {
                match source.1.within([at.y as i64 - top, at.x as i64 - left]) {
                    Some(Pair { y, x }) => Formula::Given(source.0.into(), y * source.1.x + x),
                    None => Formula::Zero,
                }
            });
        let mut this = Self {
            source: padded,
            target: example.blank(target.0, target.1),
            filter: example.given(filter.0, filter.1),
            bias: (task.bias.filter(|_| !is_weight_gradient))
                .map(|bias| example.given(&plan.buffer(bias.buffer).name, Pair::ONE)),
            window,
            is_weight_gradient,
            margin: [top, left],
        };
        if !is_weight_gradient {
            example.matrices[this.filter.number].name = "filter".into();
        }
        let is_flipped = whole.filter.pitch[0] < 0;
        example.stage("The task", this.task(&example, is_flipped), vec![this.equation()]);
        if is_flipped {
            this.flip(&mut example);
        }
        (this, example)
    }

    fn task(&self, example: &WorkedExample, is_flipped: bool) -> String {
        let [source, filter, target] =
            [self.source, self.filter, self.target].map(|matrix| &example.matrices[matrix.number].name);
        let apart = |name: &str, side: fn(&Reach) -> usize| {
            let pair = Pair { y: side(&self.window[0]), x: side(&self.window[1]) };
            if pair == Pair::ONE { String::new() } else { format!(", {name} {pair} apart") }
        };
        let taps = apart("with its taps", |reach| reach.dilation as usize);
        if is_flipped {
            let places = apart("in places", |reach| reach.spread);
            return format!(
                "Each value of the {source} adds its multiple of the {filter} to the {target}{places}{taps}."
            );
        }
        let stride = apart("stopping at places", |reach| reach.stride as usize);
        format!(
            "Slide (⋆) the {filter} over the {source}{stride}{taps}. Each place gives one value of the {target}."
        )
    }

    fn flip(&mut self, example: &mut WorkedExample) {
        let (filter, size) = (self.filter, self.filter.size);
        let opposite = |at: Pair| filter.at(size.zip(at, |side, position| side - 1 - position));
        self.filter = example.derive("flipped", size, |at| Formula::copy(opposite(at)));
        let sentence = "To collect each output in one sum instead, slide the filter turned by 180°.";
        example.stage("The task", sentence, vec![self.equation(), row![filter, "→", self.filter]]);
    }

    /// The row that stays at the top of every stage.
    pub fn equation(&self) -> Vec<Item> {
        let bias = self.bias.map(|bias| row!["+", bias]).unwrap_or_default();
        [row![self.source, "⋆", self.filter], bias, row!["=", self.target]].concat()
    }

    /// Where a tap of an output's window lies on the source, with any spreading counted.
    pub fn position(&self, output: Pair, tap: Pair) -> [i64; 2] {
        [0, 1].map(|axis| self.window[axis].position(output.along(axis), tap.along(axis)))
    }

    /// `None` for a zero that is not drawn.
    pub fn source_at(&self, position: [i64; 2]) -> Option<CellId> {
        let [y, x] = [0, 1].map(|axis| {
            let spread = self.window[axis].spread as i64;
            (position[axis] % spread == 0).then(|| position[axis] / spread + self.margin[axis])
        });
        self.source.size.within([y?, x?]).map(|at| self.source.at(at))
    }

    /// Has the next stage fill in an output, with the sum of these terms and the bias.
    pub fn finish(
        &self,
        example: &mut WorkedExample,
        output: Pair,
        terms: impl Iterator<Item = Vec<CellId>>,
    ) {
        let bias = self.bias.map(|bias| vec![bias.at(Pair::both(0))]);
        example.set(self.target.at(output), Formula::Sum(terms.chain(bias).collect()));
    }

    /// The definition's, with those by padding and by inserted zeros.
    pub fn multiplications(&self) -> usize {
        self.target.size.area() * self.filter.size.area()
    }

    /// Such as "Window 2 of 9".
    pub fn window_name(&self, output: Pair) -> String {
        format!("Window {} of {}", output.y * self.target.size.x + output.x + 1, self.target.size.area())
    }
}

/// Two matrices multiplied value by value, with the products by zeros marked as wasted.
pub fn products(example: &mut WorkedExample, window: Matrix, filter: Matrix) -> Matrix {
    let products =
        example.derive("products", window.size, |at| Formula::product(window.at(at), filter.at(at)));
    for at in window.size.positions() {
        if [window, filter].iter().any(|factor| example.cells[factor.at(at)].tint == Tint::Zero) {
            example.cells[products.at(at)].tint = Tint::Wasted;
        }
    }
    products
}

/// The definition: a window at a time, multiplied and summed.
pub fn by_windows(plan: &PlanBuilder<'_>) -> WorkedExample {
    let (whole, mut example) = PlaneCorrelation::begin(plan);
    let taps = whole.filter.size;
    for output in whole.target.size.positions() {
        let window =
            example.derive("window", taps, |tap| Formula::copy(whole.source_at(whole.position(output, tap))));
        let products = products(&mut example, window, whole.filter);
        let rows = vec![whole.equation(), row![window, "⊙", whole.filter, "=", products]];
        let (unit, size) = (whole.window_name(output), sides(taps));
        let sentence = format!("Multiply (⊙) each value of the {size} window by the tap that lies over it.");
        example.stage(&unit, sentence, rows.clone());
        whole.finish(&mut example, output, products.cells().map(|product| vec![product]));
        example.stage(&unit, format!("Add up the {} products, and that is one output.", taps.area()), rows);
    }
    example.summary = format!(
        "{} windows of {} products make {} multiplications, and nothing is stored on the way.",
        whole.target.size.area(),
        taps.area(),
        whole.multiplications()
    );
    example
}
