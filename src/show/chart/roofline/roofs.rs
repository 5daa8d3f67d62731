//! A card's roofs as lines, and axes that hold the points under them.

use crate::compute::plan::Unit;
use crate::compute::tensor::DType;
use crate::measure::analysis::{Basis, Card};
use crate::show::chart::drawing::{Font, Marker, Palette};
use crate::show::chart::plot::{Annotation, At, Axis, Geometry, Plot};
use crate::units;

/// The decades that a roof runs on from its ridge, which is further than anyone pans.
const REACH: f64 = 200.0;
/// The ridge is kept in view if a point is within this many decades of it.
const NEAR_THE_RIDGE: f64 = 1.3;

/// The roofs of a plot: the shown device's, and those of the cards that it is compared with.
pub struct Cards {
    pub own: Card,
    /// The name and the bytes a second of the shown device's last cache.
    pub cache: (&'static str, f64),
    /// Each with the type whose roof is drawn.
    pub others: Vec<(Card, DType)>,
    /// The type whose roof binds, and is drawn solid.
    pub dtype: DType,
}

impl Cards {
    /// The FLOP/s of one unit of the vertical axis, and its name.
    pub fn unit(&self) -> (f64, &'static str) {
        let mut cards = self.others.iter().map(|(card, _)| card).chain([&self.own]);
        units::throughput_unit(cards.any(|card| card.roofs.f32_flops_per_s >= 1e12))
    }

    /// `None` for what has no place on logarithmic axes.
    pub fn place(&self, flops: u64, bytes: u64, time_us: f64) -> Option<At> {
        let values = [flops as f64 / bytes.max(1) as f64, flops as f64 / time_us * 1e6 / self.unit().0];
        values.iter().all(|value| value.is_normal()).then(|| values.map(f64::log10))
    }

    fn meeting(&self, bytes_per_s: f64, flops_per_s: f64) -> At {
        [flops_per_s / bytes_per_s, flops_per_s / self.unit().0].map(f64::log10)
    }

    fn ridge(&self, Card { roofs, .. }: &Card, dtype: DType) -> At {
        self.meeting(roofs.dram_bytes_per_s, roofs.peak_flops_per_s(roofs.unit_for(dtype)))
    }

    /// An empty plot with its roofs, whose axes hold these points and the binding roofs above them. Their
    /// ends move in quarters of a decade, so that they hold still while points move.
    pub fn plot(&self, points: &[At], [x_title, y_title]: [String; 2], palette: &'static Palette) -> Plot {
        let ridge = self.ridge(&self.own, self.dtype);
        let ridges = || self.others.iter().map(|(card, dtype)| self.ridge(card, *dtype)).chain([ridge]);
        let is_near = points.is_empty() || points.iter().any(|at| (at[0] - ridge[0]).abs() < NEAR_THE_RIDGE);
        let held = points.iter().copied().chain(is_near.then_some(ridge)).flat_map(|[x, y]| {
            let on_roof = move |[ridge_x, top]: At| [x, top + (x - ridge_x).min(0.0)];
            ridges().map(on_roof).chain([[x, y]])
        });
        let extremes = held.fold([[f64::MAX, f64::MIN]; 2], |ends, at| {
            [0, 1].map(|axis| [ends[axis][0].min(at[axis]), ends[axis][1].max(at[axis])])
        });
        // The margins at the right and at the top are for labels.
        let [x, y] =
            [(extremes[0], 0.4, 1.5), (extremes[1], 0.12, 1.0)].map(|([low, high], margin, least)| {
                let (low, high) = (low - 0.12, high + margin + 0.04 * (high - low));
                let lacking = (least - (high - low)).max(0.0);
                [(4.0 * (low - 0.6 * lacking)).floor() / 4.0, (4.0 * (high + 0.4 * lacking)).ceil() / 4.0]
            });
        let mut plot = Plot::new([Axis::logarithmic(x_title, x), Axis::logarithmic(y_title, y)], palette);
        self.draw_own(&mut plot);
        self.others.iter().for_each(|(card, dtype)| self.draw_other(&mut plot, card, *dtype));
        plot
    }

    fn draw_own(&self, plot: &mut Plot) {
        let (roofs, ridge, palette) = (&self.own.roofs, self.ridge(&self.own, self.dtype), plot.palette);
        let [[left, floor], [right, _]] = [slope(ridge)[0], level(ridge)[1]];
        let under = vec![[left, floor], ridge, [right, ridge[1]], [right, floor]];
        plot.add(Geometry::Area(under), palette.weak_text.gamma_multiply(0.07));

        let binding = roofs.unit_for(self.dtype);
        let dram = format!("DRAM {}", units::rate(roofs.dram_bytes_per_s, "B"));
        roof(plot, slope(ridge), dram, palette.text, false);
        roof(plot, level(ridge), String::new(), palette.text, false);
        // The cache's roof goes on at the same height, which leaves room for the name where the ridge is near the edge.
        let (name, bytes_per_s) = self.cache;
        let top = self.meeting(bytes_per_s, roofs.peak_flops_per_s(binding));
        let text = peak_name(&self.own, binding);
        plot.annotate(Annotation::Along { ends: level(top), is_from_left: false, text }, palette.text);
        plot.point(ridge, Marker::dot(palette.text), 3.0, true);

        let other_unit = if binding.is_scalar() { roofs.unit_for(DType::F16) } else { Unit::Scalar };
        if other_unit != binding {
            let other = self.meeting(roofs.dram_bytes_per_s, roofs.peak_flops_per_s(other_unit));
            if other[1] > ridge[1] {
                roof(plot, [ridge, other], String::new(), palette.weak_text, true);
            }
            roof(plot, level(other), peak_name(&self.own, other_unit), palette.weak_text, true);
        }
        roof(plot, slope(top), format!("{name} {}", units::rate(bytes_per_s, "B")), palette.weak_text, true);
        roof(plot, [top, ridge], String::new(), palette.weak_text, true);
    }

    fn draw_other(&self, plot: &mut Plot, card: &Card, dtype: DType) {
        let (ridge, colour, title) = (self.ridge(card, dtype), plot.palette.other_card, title(card));
        let dram = format!("{}: DRAM {}", card.name, units::rate(card.roofs.dram_bytes_per_s, "B"));
        let peak = format!("{title}: {}", peak_name(card, card.roofs.unit_for(dtype)));
        roof(plot, slope(ridge), dram, colour, false);
        roof(plot, level(ridge), peak, colour, false);
    }

    /// It comes after the points' labels, which need the room more.
    pub fn label_ridge(&self, plot: &mut Plot) {
        let at = self.ridge(&self.own, self.dtype);
        let text = format!("Ridge {} FLOP/B", units::figure(10_f64.powf(at[0])));
        plot.end_series();
        plot.annotate(Annotation::Beside { at, gap: 8.0, text, font: Font::SMALL }, plot.palette.weak_text);
    }
}

/// A card's name, which says if its rates were not measured.
fn title(card: &Card) -> String {
    match card.basis {
        Basis::DataSheet(_) => format!("{}, data sheet", card.name),
        Basis::Measured | Basis::Recorded | Basis::Typed => card.name.clone(),
    }
}

/// Where a card's rates are from, to follow the word "from".
pub fn source(card: &Card) -> &'static str {
    match card.basis {
        Basis::Measured | Basis::Recorded => "its measured ceilings",
        Basis::DataSheet(source) => source,
        Basis::Typed => "the ceilings that were typed",
    }
}

fn peak_name(card: &Card, unit: Unit) -> String {
    let name = match unit {
        Unit::Tensor => format!("{}, 16-bit", card.tensor_roof_name),
        Unit::TensorTf32 => format!("{}, TF32", card.tensor_roof_name),
        Unit::Scalar | Unit::Unknown => "f32".into(),
    };
    format!("{name} {}", units::rate(card.roofs.peak_flops_per_s(unit), "FLOP"))
}

fn slope([x, y]: At) -> [At; 2] {
    [[x - REACH, y - REACH], [x, y]]
}

fn level([x, y]: At) -> [At; 2] {
    [[x, y], [x + REACH, y]]
}

fn roof(plot: &mut Plot, ends: [At; 2], text: String, colour: ecolor::Color32, is_dashed: bool) {
    plot.add(Geometry::Segment { ends, width: if is_dashed { 1.0 } else { 1.75 }, is_dashed }, colour);
    if !text.is_empty() {
        plot.annotate(Annotation::Along { ends, is_from_left: ends[0][1] != ends[1][1], text }, colour);
    }
}
