//! WTConv worked by hand: the base filter, down the levels, and up again. A level's four bands are one matrix,
//! with LL at its top left.

use super::Fusions;
use crate::compute::plan::PlanBuilder;
use crate::compute::plan::worked::{Formula, Item, Matrix, WorkedExample, row};
use crate::compute::problem::{FilterNames, Operator, WtConv, names};
use crate::compute::tensor::Pair;
use crate::compute::wavelet::{FilterBank, FilterPair};

/// In the order of the layer's channels. The first letter is the filter across, and the second the one down.
const BANDS: [&str; 4] = ["LL", "LH", "HL", "HH"];

struct Working {
    example: WorkedExample,
    layer: WtConv,
    fusions: Fusions,
    /// Whether the layer is several kernels, which hand their results on through DRAM.
    is_staged: bool,
    unit: String,
}

/// `fusions` is `None` for a layer that stays on chip between one read and one write.
pub fn example(plan: &PlanBuilder<'_>, fusions: Option<Fusions>) -> WorkedExample {
    let Operator::WtConv(layer) = plan.problem.operator else { unreachable!("checked against `operators`") };
    let mut example = WorkedExample::default();
    let input = example.given(names::INPUT, plan.problem.input.plane());
    let output = example.blank(names::OUTPUT, plan.problem.output().plane());
    let sentence = "WTConv filters the input, and also its wavelet bands, where a small filter sees further.";
    example.stage("The task", sentence, vec![row![input, "→", output]]);
    let is_staged = fusions.is_some();
    let fusions = fusions.unwrap_or(Fusions { analysis: true, synthesis: true, scales: true });
    let mut working = Working { example, layer, fusions, is_staged, unit: "The base filter".into() };

    let base = working.filter(input, 0);
    let (mut plane, mut size, mut levels) = (input, input.size, Vec::new());
    for level in 1..=layer.levels {
        working.unit = format!("Level {level} of {}", layer.levels);
        let bands = working.analyse(plane, size, level);
        levels.push((level, size, working.filter(bands, level)));
        (plane, size) = (bands, halved(bands.size));
    }
    working.unit = "Synthesis".into();
    let detail = levels.into_iter().rev().fold(None, |deeper, (level, size, filtered)| {
        let bands = working.add_to_low_band(filtered, deeper, level);
        Some(working.synthesise(bands, size, level))
    });
    working.finish(base, detail.expect("there is a level"), output);
    let mut example = working.example;
    (example.summary, example.groups) = (summary(&example), &BANDS);
    example
}

fn summary(example: &WorkedExample) -> String {
    let stored = || example.matrices.iter().filter(|it| it.in_dram.is_some_and(|count| count > 0));
    match stored().filter_map(|it| it.in_dram).sum::<usize>() {
        0 => "All stays on chip between reading the input and writing the output.".into(),
        count => {
            let names = Vec::from_iter(stored().map(|it| it.name.as_str())).join(", ");
            format!("{count} values go through DRAM on the way: {names}. The rest stays on chip.")
        }
    }
}

impl Working {
    /// The four bands of the top left `size` of a plane.
    fn analyse(&mut self, plane: Matrix, size: Pair, level: usize) -> Matrix {
        let (taps, side) = (self.layer.wavelet.taps(), size.zip(Pair::both(2), usize::div_ceil));
        let wavelet = self.wavelet(&FilterBank::of(self.layer.wavelet).analysis);
        let bands = self.example.derive(format!("bands {level}"), doubled(side), |at| {
            let (band, at) = split(at, side);
            let term = |tap: Pair| {
                let position = [0, 1].map(|axis| 2 * at.signed()[axis] + tap.signed()[axis] - margin(taps));
                Some(vec![plane.at(size.within(position)?), wavelet.at(joined(band, tap, Pair::both(taps)))])
            };
            Formula::Sum(Pair::both(taps).positions().filter_map(term).collect())
        });
        self.mark_bands(bands);
        self.example.place(bands, !self.fusions.analysis);
        if self.fusions.analysis && self.is_staged && level < self.layer.levels {
            // The next level's kernel needs LL.
            self.example.matrices[bands.number].in_dram = Some(side.area());
        }
        let of = if level == 1 { "the input" } else { "LL" };
        let sentence = format!(
            "Analysis: four filters step over {of} by two, for its local sums (LL) and its differences down \
             (LH), across (HL) and diagonally (HH)."
        );
        self.stage(sentence, row![plane, "⋆", wavelet, "=", bands]);
        bands
    }

    /// Convolves and scales the input, at level 0, or a level's bands.
    fn filter(&mut self, source: Matrix, level: usize) -> Matrix {
        let (k, is_base) = (Pair::both(self.layer.k), level == 0);
        let (names, suffix, side) = match is_base {
            true => (FilterNames::wtconv_base(self.layer.bias), "base".into(), source.size),
            false => (FilterNames::wtconv_level(level - 1), level.to_string(), halved(source.size)),
        };
        let mut parameter = |name: &str, operand: &str, each: Pair| {
            let matrix = self.example.known(name, if is_base { each } else { doubled(each) }, |at| {
                let (band, at) = split(at, each);
                Formula::Given(operand.into(), (band * each.y + at.y) * each.x + at.x)
            });
            (!is_base).then(|| self.mark_bands(matrix));
            matrix
        };
        let mut weights = parameter(if is_base { "filter" } else { "filters" }, &names.weight, k);
        let scales = parameter("scale", &names.scale.expect("each filter has a scale"), Pair::ONE);
        let mut bias = names.bias.map(|operand| parameter("bias", &operand, Pair::ONE));

        if self.fusions.scales {
            let folded = self.scaled("folded", weights, scales);
            let mut equation = row![scales, "×", weights, "=", folded];
            if let Some(bias) = &mut bias {
                let folded = self.scaled("folded bias", *bias, scales);
                equation.extend(row!["and", std::mem::replace(bias, folded), "→", folded]);
            }
            self.stage(
                "Fold the scale into the few taps, so that no plane has to be scaled.".into(),
                equation,
            );
            weights = folded;
        }
        let name = format!("{} {suffix}", if self.fusions.scales { "filtered" } else { "unscaled" });
        let before = (self.layer.k as i64 - 1) / 2;
        let convolved = self.example.derive(name, source.size, |at| {
            let (band, at) = split(at, side);
            let term = |tap: Pair| {
                let at = side.within([0, 1].map(|axis| at.signed()[axis] + tap.signed()[axis] - before))?;
                Some(vec![source.at(joined(band, at, side)), weights.at(joined(band, tap, k))])
            };
            Formula::Sum(
                k.positions().filter_map(term).chain(bias.map(|bias| bias.cells().collect())).collect(),
            )
        });
        (!is_base).then(|| self.mark_bands(convolved));
        self.example.place(convolved, self.is_staged);
        let sentence = match is_base {
            true => "Slide the base filter over the input, which is padded with zeros.".into(),
            false => format!(
                "Each band has a filter of its own, whose {0} taps a side now span {1} pixels of the input.",
                k.y,
                k.y << level
            ),
        };
        let plus_bias = bias.map(|bias| row!["+", bias]).unwrap_or_default();
        self.stage(sentence, [row![source, "⋆", weights], plus_bias, row!["=", convolved]].concat());
        if self.fusions.scales {
            return convolved;
        }
        let filtered = self.scaled(&format!("filtered {suffix}"), convolved, scales);
        self.example.place(filtered, true);
        let sentence = "Multiply by the learned scale, in a pass of its own over the whole plane.";
        self.stage(sentence.into(), row![scales, "×", convolved, "=", filtered]);
        filtered
    }

    /// Each band of a matrix times its scale.
    fn scaled(&mut self, name: &str, matrix: Matrix, scales: Matrix) -> Matrix {
        let each = matrix.size.zip(scales.size, |side, bands| side / bands);
        let scale = |at: Pair| scales.at(at.zip(each, |position, side| position / side));
        let scaled = self.example.derive(name, matrix.size, |at| Formula::product(scale(at), matrix.at(at)));
        (scales.size != Pair::ONE).then(|| self.mark_bands(scaled));
        scaled
    }

    fn add_to_low_band(&mut self, filtered: Matrix, deeper: Option<Matrix>, level: usize) -> Matrix {
        let side = halved(filtered.size);
        let (addend, sentence) = match deeper {
            Some(deeper) => {
                (deeper, "Add what came up from the level below to LL, and keep the other bands.")
            }
            None if self.fusions.synthesis => return filtered,
            None => (
                self.example.known("zeros", side, |_| Formula::Zero),
                "A framework adds zeros to the deepest LL, and copies all four bands together.",
            ),
        };
        let low = self.example.derive(format!("LL {level}"), side, |at| {
            Formula::Sum(vec![vec![filtered.at(at)], vec![addend.at(at)]])
        });
        self.example.colour(low, |_| Some(0));
        let bands = self.example.derive(format!("joined {level}"), filtered.size, |at| {
            Formula::copy(if split(at, side).0 == 0 { low.at(at) } else { filtered.at(at) })
        });
        self.mark_bands(bands);
        [low, bands].into_iter().for_each(|matrix| self.example.place(matrix, !self.fusions.synthesis));
        self.stage(sentence.into(), row![filtered, "+", addend, "→", low, "→", bands]);
        bands
    }

    fn synthesise(&mut self, bands: Matrix, size: Pair, level: usize) -> Matrix {
        let (taps, side) = (self.layer.wavelet.taps(), halved(bands.size));
        let wavelet = self.wavelet(&FilterBank::of(self.layer.wavelet).synthesis);
        let plane = self.example.derive(format!("synthesised {level}"), size, |at| {
            let term = |band: usize, tap: Pair| {
                let twice = [0, 1].map(|axis| at.signed()[axis] - tap.signed()[axis] + margin(taps));
                let at = side
                    .within(twice.map(|twice| twice / 2))
                    .filter(|_| twice.iter().all(|it| it % 2 == 0))?;
                Some(vec![bands.at(joined(band, at, side)), wavelet.at(joined(band, tap, Pair::both(taps)))])
            };
            let of_band = |band| Pair::both(taps).positions().filter_map(move |tap| term(band, tap));
            Formula::Sum((0..BANDS.len()).flat_map(of_band).collect())
        });
        self.example.place(plane, !self.fusions.synthesis);
        let sentence = "Synthesis: the four bands weigh the four filters, for a plane of twice the size.";
        self.stage(sentence.into(), row![bands, "×", wavelet, "→", plane]);
        plane
    }

    fn finish(&mut self, base: Matrix, detail: Matrix, output: Matrix) {
        let stride = self.layer.stride;
        let sum = if stride == Pair::ONE { output } else { self.example.blank("unstrided", base.size) };
        for at in sum.size.positions() {
            self.example.set(sum.at(at), Formula::Sum(vec![vec![base.at(at)], vec![detail.at(at)]]));
        }
        let sentence = "Add what all the levels made to what the base filter made.";
        self.stage(sentence.into(), row![base, "+", detail, "=", sum]);
        if sum != output {
            self.example.place(sum, self.is_staged);
            for at in output.size.positions() {
                self.example.set(output.at(at), Formula::copy(sum.at(at.zip(stride, usize::saturating_mul))));
            }
            self.stage(
                format!("The stride keeps the pixels that are {stride} apart."),
                row![sum, "→", output],
            );
        }
    }

    /// The wavelet's four filters in two dimensions.
    fn wavelet(&mut self, pair: &FilterPair) -> Matrix {
        let (each, filters) = (Pair::both(pair.low.len()), [&pair.low, &pair.high]);
        let wavelet = self.example.known(self.layer.wavelet.name(), doubled(each), |at| {
            let (band, tap) = split(at, each);
            Formula::Constant(filters[band % 2][tap.y] * filters[band / 2][tap.x])
        });
        self.mark_bands(wavelet);
        wavelet
    }

    fn mark_bands(&mut self, matrix: Matrix) {
        self.example.divide(matrix, halved(matrix.size));
        self.example.colour(matrix, |at| Some(split(at, halved(matrix.size)).0));
    }

    fn stage(&mut self, sentence: String, equation: Vec<Item>) {
        self.example.stage(&self.unit, sentence, vec![equation]);
    }
}

/// How far a wavelet filter of this many taps begins before its pair of pixels.
fn margin(taps: usize) -> i64 {
    taps as i64 / 2 - 1
}

fn halved(size: Pair) -> Pair {
    Pair { y: size.y / 2, x: size.x / 2 }
}

fn doubled(size: Pair) -> Pair {
    Pair { y: 2 * size.y, x: 2 * size.x }
}

/// The band at a position in a matrix of bands of this size, and the position within that band.
fn split(at: Pair, side: Pair) -> (usize, Pair) {
    (at.y / side.y + 2 * (at.x / side.x), at.zip(side, |position, side| position % side))
}

fn joined(band: usize, at: Pair, side: Pair) -> Pair {
    Pair { y: band % 2 * side.y + at.y, x: band / 2 * side.x + at.x }
}
