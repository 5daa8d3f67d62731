//! One plan, step by step.

use emath::{Align2, vec2};

use super::{Flow, step_figures};
use crate::measure::profile::StepFigures;
use crate::show::chart::drawing::{Drawing, Font, Marker, Palette, ROW_HEIGHT, columns};
use crate::units;

/// A row for each step. The last column has the memory that is in use during the step.
pub fn steps(flow: &Flow<'_>, width: f32, palette: &'static Palette) -> Drawing {
    let mut drawing = Drawing::new(vec2(width, 0.0), palette);
    let (Some(figures), measurement) = (flow.entry.figures, flow.entry.measurement()) else { return drawing };
    let is_counted = measurement.is_some_and(|measurement| measurement.counters.is_some());
    // A narrow table leaves out the bars, and then the memory and the multiples.
    let (spare, if_wide) = ((width - 540.0).max(0.0), |own: f32| if width > 500.0 { own } else { 0.0 });
    let bars = if spare > 100.0 { spare } else { 0.0 };
    let widths = [
        0.45 * bars,
        70.0,
        if_wide(60.0),
        if is_counted { 70.0 } else { 0.0 },
        66.0,
        0.3 * bars,
        if_wide(72.0),
    ];
    let headings = [
        ["Reads, writes", ""],
        ["Traffic", "modelled"],
        ["Times", "the input"],
        ["Traffic", "measured"],
        ["Time", "alone"],
        ["", ""],
        ["Memory", "held"],
    ];
    let header = drawing.row(34.0);
    let (left, cells) = columns(header, widths);
    let title = Font::STRONG.fit(&format!("Steps of {}", flow.entry.name()), left.width());
    drawing.text(
        left.left_bottom() - vec2(0.0, 4.0),
        Align2::LEFT_BOTTOM,
        title,
        Font::STRONG,
        palette.strong_text,
    );
    drawing.note(
        cells[0].left_bottom() - vec2(0.0, 4.0),
        Align2::LEFT_BOTTOM,
        if cells[0].width() > 80.0 { headings[0][0] } else { "" },
    );
    for (cell, [name, unit]) in cells.into_iter().zip(headings).skip(1).filter(|(cell, _)| cell.width() > 0.0)
    {
        drawing.text(cell.right_top(), Align2::RIGHT_TOP, name, Font::SMALL, palette.text);
        drawing.note(cell.right_bottom() - vec2(0.0, 4.0), Align2::RIGHT_BOTTOM, unit);
    }
    drawing.rule(header.bottom());

    let largest = figures.steps.iter().map(StepFigures::traffic_bytes).max().unwrap_or(0).max(1) as f64;
    let own = Marker::of(palette, &flow.entry.selection.algorithm).colour;
    for (number, step) in figures.steps.iter().enumerate() {
        let (line, bytes) = (drawing.row(ROW_HEIGHT), step.traffic_bytes() as f64);
        let (left, [flows, modelled, inputs, counted, time, holding, held]) = columns(line, widths);
        let (colour, ink) =
            if flow.is_added(step) { (palette.error, palette.error) } else { (own, palette.text) };
        drawing.text(
            left.left_center(),
            Align2::LEFT_CENTER,
            Font::BODY.fit(&step.name, left.width() - 8.0),
            Font::BODY,
            ink,
        );
        drawing.bar(flows.shrink2(vec2(0.0, 7.0)), bytes / largest, colour.gamma_multiply(0.5));
        drawing.bar(flows.shrink2(vec2(0.0, 7.0)), step.read_bytes as f64 / largest, colour);
        let held_bytes = step.live_bytes.map(|live| live.saturating_add(figures.minimum_bytes) as f64);
        // The tensors' part is painted twice, and so is darker than the workspace's.
        for bytes in held_bytes.into_iter().flat_map(|held| [held, figures.minimum_bytes as f64]) {
            let track = holding.with_min_x((holding.left() + 14.0).min(holding.right()));
            let width = track.width() * (bytes / figures.peak_bytes.max(1) as f64).min(1.0) as f32;
            drawing.fill(track.with_max_x(track.left() + width), 0.0, palette.weak_text.gamma_multiply(0.3));
        }
        let texts = [
            (modelled, Some(units::bytes(bytes as u64))),
            (inputs, Some(flow.in_inputs(bytes))),
            (
                counted,
                measurement.and_then(|of| of.counted_of(number)).map(|counted| units::bytes(counted.dram())),
            ),
            (
                time,
                measurement.and_then(|of| of.step_times_us.get(number)).map(|&time_us| units::time(time_us)),
            ),
            (held, held_bytes.map(|bytes| units::bytes(bytes as u64))),
        ];
        for (cell, text) in texts.into_iter().filter(|(cell, _)| cell.width() > 0.0) {
            drawing.text(
                cell.right_center(),
                Align2::RIGHT_CENTER,
                text.unwrap_or("–".into()),
                Font::BODY,
                palette.text,
            );
        }
        let added = if flow.is_added(step) { "Added step" } else { "Step" };
        drawing.spot(line, format!("{added}: {}", step.name), None).figures =
            step_figures(flow, number, step);
    }
    drawing
}
