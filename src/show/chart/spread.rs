//! One run in more detail: how its samples are distributed, and where its error lies.

use emath::{Align2, Rect, Vec2, pos2, vec2};

use super::drawing::{Drawing, Marker, Palette, heat_colour};
use super::plot::{Axis, Plot};
use crate::measure::profile::statistics::{interval, quantile};
use crate::measure::profile::{ErrorMap, Run};
use crate::units;

const BINS: usize = 40;
/// The room that the error map's colour scale takes at its right.
const SCALE_WIDTH: f32 = 86.0;

/// Throttled samples lie on top of the others, in the colour of a warning.
pub fn histogram(run: &Run, palette: &'static Palette) -> Option<Plot> {
    let measurement = run.measurement.as_ref()?;
    let (samples, marker) = (&measurement.samples_us, Marker::of(palette, &run.selection.algorithm));
    let [Some(least), Some(median), Some(upper), Some(slowest)] =
        [0.0, 0.5, 0.75, 1.0].map(|share| quantile(samples, share))
    else {
        return None;
    };
    // A few very slow samples would squeeze the rest into one bar.
    let upper_end = interval(samples).map_or(upper, |[_, high]| high.max(upper));
    let most = slowest.min(upper_end + (4.0 * (upper - least)).max(0.1 * median));
    let (unit_us, unit) = units::time_unit(most);
    let title = match samples.iter().filter(|&&sample| sample > most).count() {
        0 => format!("{unit}, with median and 95% interval"),
        slower => format!("{unit}; the last bar has {slower} more, up to {}", units::time(slowest)),
    };
    let margin = (0.04 * (most - least)).max(0.01 * median);
    let (from, step) = (least - margin, (most - least + 2.0 * margin) / BINS as f64);
    let mut counts = [[0.0; 2]; BINS];
    for (index, sample) in samples.iter().enumerate() {
        let is_throttled =
            measurement.clocks.as_ref().is_some_and(|clocks| clocks.throttled.contains(&index));
        counts[(((sample.min(most) - from) / step) as usize).min(BINS - 1)][usize::from(is_throttled)] += 1.0;
    }
    let top = 1.1 * counts.iter().map(|[usual, throttled]| usual + throttled).fold(4.0, f64::max);
    let across = Axis::linear(title, [from, from + step * BINS as f64].map(|time_us| time_us / unit_us));
    let mut plot = Plot::new([across, Axis::linear("Samples", [0.0, top])], palette);
    let span =
        |[left, right]: [f64; 2], [bottom, top]: [f64; 2]| [[left / unit_us, bottom], [right / unit_us, top]];
    if let Some(ends) = interval(samples) {
        plot.rectangle(span(ends, [0.0, top]), palette.weak_text.gamma_multiply(0.18));
    }
    for (bin, [usual, throttled]) in counts.into_iter().enumerate().filter(|(_, counts)| *counts != [0.0; 2])
    {
        let [sides, edges] =
            [[0.08, 0.92], [0.0, 1.0]].map(|ends| ends.map(|within| from + step * (bin as f64 + within)));
        for (heights, colour) in
            [([0.0, usual], marker.colour), ([usual, usual + throttled], palette.warning)]
        {
            if heights[0] < heights[1] {
                plot.rectangle(span(sides, heights), colour);
            }
        }
        let spot = plot.spot(span(edges, [0.0, usual + throttled]), 0.0, units::time_range(edges));
        spot.figures.push(("Samples", (usual + throttled).to_string()));
        spot.sentence = measurement.throttling_remark().filter(|_| throttled > 0.0).unwrap_or_default();
    }
    plot.segment(span([median; 2], [0.0, top]), 1.0, palette.strong_text);
    Some(plot)
}

pub fn error_map(map: &ErrorMap, side: f32, palette: &'static Palette) -> Drawing {
    let (mut drawing, size) = (Drawing::new(vec2(side + SCALE_WIDTH, 0.0), palette), map.size());
    drawing.heading(&format!("Error over {}", map.tensor));
    let square = Rect::from_min_size(drawing.row(side).min, Vec2::splat(side));
    let cell = square.size() / vec2(size.x.max(1) as f32, size.y.max(1) as f32);
    drawing.fill(square, 0.0, palette.control);
    for (at, share) in map.cells() {
        let corner = square.min + cell * vec2(at.x as f32, at.y as f32);
        drawing.fill(Rect::from_min_size(corner, cell), 0.0, heat_colour(share));
    }
    let scale = Rect::from_min_size(square.right_top() + vec2(10.0, 0.0), vec2(10.0, square.height()));
    for step in 0..10 {
        let top = scale.top() + scale.height() * step as f32 / 10.0;
        drawing.fill(
            scale.with_min_y(top).with_max_y(top + scale.height() / 10.0),
            0.0,
            heat_colour(f64::from(9 - step) / 9.0),
        );
    }
    drawing.note(pos2(scale.right() + 6.0, scale.top()), Align2::LEFT_TOP, units::figure(map.worst));
    drawing.note(pos2(scale.right() + 6.0, scale.bottom()), Align2::LEFT_BOTTOM, "0");
    drawing.spot(square, "Map of the error".into(), None).sentence =
        "The root mean square of the distance from f64, over the checked images and channels. No value was checked in a grey cell.".into();
    drawing
}
