//! Winograd worked by hand: Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A, one tile at a time.

use super::Variant;
use super::scheme::{self, Scheme};
use crate::compute::algorithms::correlation::worked::PlaneCorrelation;
use crate::compute::plan::PlanBuilder;
use crate::compute::plan::worked::{CellId, Formula, Item, Matrix, WorkedExample, row, sides};
use crate::compute::tensor::Pair;

struct Working<'a> {
    whole: PlaneCorrelation,
    example: WorkedExample,
    scheme: &'a Scheme,
    variant: Variant,
    unit: String,
    /// The outputs of the tile in hand.
    tile: Vec<CellId>,
}

pub fn example(plan: &PlanBuilder<'_>, scheme: &Scheme, variant: Variant) -> WorkedExample {
    let (whole, example) = PlaneCorrelation::begin(plan);
    let mut working =
        Working { whole, example, scheme, variant, unit: "The filter".into(), tile: Vec::new() };
    if working.whole.is_weight_gradient {
        working.sum_over_tiles()
    } else {
        working.fill_tiles()
    }
    let (points, direct) =
        (scheme.data.rows().pow(2), (scheme.result.rows() * scheme.filter.columns()).pow(2));
    working.example.summary = format!(
        "A tile takes {points} multiplications against the definition's {direct}. The transforms cost little, \
         since all of a real layer's channels share them."
    );
    working.example
}

impl Working<'_> {
    fn fill_tiles(&mut self) {
        let (filter, target, tile) = (self.whole.filter, self.whole.target, self.scheme.result.rows());
        self.example.divide(target, Pair::both(tile));
        let g = self.example.derive("g", filter.size, |at| Formula::copy(filter.at(at)));
        let u = self.transform_filter(g, "Transform the filter g with the constants G, once for all tiles.");
        for (unit, corner) in tiles(target.size, tile) {
            let outputs =
                Pair::both(tile).positions().map(|at| corner.zip(at, usize::saturating_add).signed());
            self.tile = outputs.filter_map(|at| Some(target.at(target.size.within(at)?))).collect();
            self.unit = unit;
            let d = self.cut(corner);
            let (square, tile) = (sides(d.size), sides(Pair::both(tile)));
            self.stage(
                format!("The dashed {tile} tile of outputs needs a {square} square d of inputs."),
                row![d],
            );
            let v = self.transform_data(d);
            let m = self.example.derive("M", v.size, |at| Formula::product(u.at(at), v.at(at)));
            self.example.place(m, self.variant == Variant::Separate);
            let sentence = format!(
                "Multiply (⊙) value by value: these {} products are all that the tile takes.",
                m.size.area()
            );
            self.stage(sentence, row![u, "⊙", v, "=", m]);
            self.transform_back(
                m,
                corner,
                format!("Transform M back with the constants A, to the {tile} tile."),
            );
        }
    }

    /// Each tile of the output's gradient acts as a small filter, and the tiles' products are summed.
    fn sum_over_tiles(&mut self) {
        let (gradient, tile) = (self.whole.filter, self.scheme.filter.columns());
        self.example.divide(gradient, Pair::both(tile));
        let mut sum: Option<Matrix> = None;
        for ((unit, corner), count) in tiles(gradient.size, tile).zip(1..) {
            self.unit = unit;
            let d = self.cut(corner);
            let g = self.example.derive("g", Pair::both(tile), |at| {
                let at = gradient.size.within(corner.zip(at, usize::saturating_add).signed());
                Formula::copy(at.map(|at| gradient.at(at)))
            });
            let (square, tile) = (sides(d.size), sides(g.size));
            let sentence =
                format!("A {tile} tile g of the gradient acts as a filter on a {square} square d.");
            self.stage(sentence, row![d, "⋆", g]);
            let u = self.transform_filter(g, "Transform g with the constants G.");
            let v = self.transform_data(d);
            let m = self.example.derive(format!("sum of {count}"), v.size, |at| {
                let before = sum.map(|sum| vec![sum.at(at)]);
                Formula::Sum([vec![u.at(at), v.at(at)]].into_iter().chain(before).collect())
            });
            let before = sum.replace(m).map(|before| row!["+", before]);
            let sentence = format!(
                "Multiply (⊙) value by value, and add these {} products to the earlier tiles'.",
                m.size.area()
            );
            self.stage(sentence, [row![u, "⊙", v], before.unwrap_or_default(), row!["=", m]].concat());
        }
        let m = sum.expect("a plane has a tile");
        self.example.place(m, self.variant == Variant::Separate);
        self.example.matrices[m.number].name = "M".into();
        self.unit = "The sum".into();
        self.transform_back(
            m,
            Pair::both(0),
            "Transform the whole sum M back with the constants A, just once.".into(),
        );
    }

    /// The square of the source under the tile that begins at this output.
    fn cut(&mut self, corner: Pair) -> Matrix {
        let (whole, size) = (&self.whole, Pair::both(self.scheme.data.columns()));
        self.example.derive("d", size, |at| Formula::copy(whole.source_at(whole.position(corner, at))))
    }

    fn transform_filter(&mut self, g: Matrix, sentence: &str) -> Matrix {
        let (u, equation) = self.transform(self.scheme.filter, ["G", "Gᵀ", "GgGᵀ"], g);
        self.example.place(u, self.variant != Variant::Fused);
        self.stage(sentence.into(), equation);
        u
    }

    fn transform_data(&mut self, d: Matrix) -> Matrix {
        let (v, equation) = self.transform(self.scheme.data, ["Bᵀ", "B", "BᵀdB"], d);
        self.example.place(v, self.variant == Variant::Separate);
        self.stage(
            "Transform d with the constants B, which mix its rows and then its columns.".into(),
            equation,
        );
        v
    }

    fn transform_back(&mut self, m: Matrix, corner: Pair, sentence: String) {
        let (tile, equation) = self.transform(self.scheme.result, ["Aᵀ", "A", "AᵀMA"], m);
        for at in tile.size.positions() {
            if let Some(output) =
                self.whole.target.size.within(corner.zip(at, usize::saturating_add).signed())
            {
                self.whole.finish(&mut self.example, output, std::iter::once(vec![tile.at(at)]));
            }
        }
        self.stage(sentence, equation);
    }

    /// `constants × middle × constantsᵀ`, and its equation. The names are of the outer factors and the product.
    fn transform(
        &mut self,
        constants: scheme::Matrix,
        names: [&str; 3],
        middle: Matrix,
    ) -> (Matrix, Vec<Item>) {
        let (rows, columns) = (constants.rows(), constants.columns());
        let constant = |y, x| Formula::Constant(constants.exactly_at(y, x));
        let left = self.example.known(names[0], Pair { y: rows, x: columns }, |at| constant(at.y, at.x));
        let right = self.example.known(names[1], Pair { y: columns, x: rows }, |at| constant(at.x, at.y));
        let product = self.example.derive(names[2], Pair::both(rows), |Pair { y, x }| {
            let counts = |at: &Pair| constants.at(y, at.y) != 0.0 && constants.at(x, at.x) != 0.0;
            let term =
                |at: Pair| vec![left.at(Pair { y, x: at.y }), middle.at(at), right.at(Pair { y: at.x, x })];
            Formula::Sum(middle.size.positions().filter(counts).map(term).collect())
        });
        (product, row![left, "×", middle, "×", right, "=", product])
    }

    fn stage(&mut self, sentence: String, equation: Vec<Item>) {
        self.example.stage(&self.unit, sentence, vec![self.whole.equation(), equation]).dashed =
            self.tile.clone();
    }
}

/// Each tile's name and first pixel.
fn tiles(plane: Pair, tile: usize) -> impl Iterator<Item = (String, Pair)> {
    let count = plane.zip(Pair::both(tile), usize::div_ceil);
    count.positions().enumerate().map(move |(index, at)| {
        (format!("Tile {} of {}", index + 1, count.area()), Pair { y: at.y * tile, x: at.x * tile })
    })
}
