//! A comparison as a table: each run with its time as a bar and its figures in columns.

use emath::{Align2, Rect, pos2, vec2};

use super::{Comparison, Group, Row};
use crate::measure::analysis::{fastest, most_accurate};
use crate::measure::harness::CacheState;
use crate::measure::profile::statistics::{Outcome, Ratio, interval, quantile};
use crate::measure::profile::{Figures, Run};
use crate::show::chart::LESS_ACCURATE;
use crate::show::chart::drawing::{Click, Drawing, Font, Marker, Palette, ROW_HEIGHT, columns};
use crate::units;

const WIDTHS: [f32; 7] = [66.0, 104.0, 98.0, 72.0, 74.0, 72.0, 56.0];
/// The positions of the columns that can be emphasised.
const TIME: usize = 0;
const SPEED: usize = 1;
const ERROR: usize = 6;
/// The positions of the columns that a narrow table leaves out, in the order in which they go.
const DISPENSABLE: [usize; 5] = [5, 2, 4, 3, ERROR];
const SHORTEST_BAR: f32 = 70.0;

impl Comparison<'_> {
    /// With controls, the baseline can be chosen and kept rows removed.
    pub fn draw(&self, width: f32, has_controls: bool, palette: &'static Palette) -> Drawing {
        let mut drawing = Drawing::new(vec2(width, 0.0), palette);
        match self.summary() {
            Some(summary) => drawing.headline(&summary),
            None => drawing.sentence("The fastest is named here once two have run.", palette.weak_text),
        }
        let longest = self.rows.iter().map(|row| Font::BODY.measure(&row.name()).x).fold(0.0, f32::max);
        // Variants differ at the end of their names, so a name may take all but the bar, the time and the speed.
        let room = (width - SHORTEST_BAR - WIDTHS[TIME] - WIDTHS[SPEED]).max(0.4 * width);
        let (name_width, mut widths) = ((longest + 48.0).min(room), WIDTHS);
        for column in DISPENSABLE {
            if name_width + SHORTEST_BAR + widths.iter().sum::<f32>() > width {
                widths[column] = 0.0;
            }
        }
        let verified = || self.rows.iter().filter_map(|row| row.entry.verified());
        let is_counted = verified().next().is_some() && verified().all(|run| run.counted().is_some());
        header(&mut drawing, widths, is_counted, has_controls);

        for group in &self.groups {
            if self.rows.iter().any(|row| row.is_kept) {
                let anchor = drawing.row(ROW_HEIGHT).left_center() + vec2(0.0, 3.0);
                drawing.note(anchor, Align2::LEFT_CENTER, Font::SMALL.fit(&group.heading(), width));
            }
            let rivals = self.rivals(group);
            let upper_quartiles =
                self.runs_of(&rivals).filter_map(|run| quantile(&run.verified()?.samples_us, 0.75));
            let layout = Layout {
                name_width,
                widths,
                slowest_us: upper_quartiles.fold(0.0, f64::max),
                is_counted,
                has_controls,
                baseline: self.across.or(group.baseline),
                fastest: fastest(self.runs_of(&rivals)),
                most_accurate: most_accurate(self.runs_of(&group.rows)),
            };
            group.rows.iter().for_each(|&index| self.draw_row(&mut drawing, index, &layout));
        }
        drawing
    }

    fn draw_row(&self, drawing: &mut Drawing, index: usize, layout: &Layout<'_>) {
        let (row @ Row { entry, is_kept, .. }, line, palette) =
            (self.rows[index], drawing.row(ROW_HEIGHT), drawing.palette);
        let (left, cells) = columns(line, layout.widths);
        if entry.is_focused {
            drawing.fill(line, 4.0, palette.selected.gamma_multiply(0.6));
        }
        let (name, radio) = (entry.name(), left.with_max_x(22.0));
        let name_cell = left.with_min_x(26.0).with_max_x(layout.name_width + 4.0);
        drawing.named_marker(name_cell, &entry.selection.algorithm, &row.name());
        let track = left.with_min_x(name_cell.right()).with_max_x(left.right() - 18.0);
        let baseline = layout.baseline.and_then(|baseline| self.rows[baseline].entry.verified());
        let ratio = entry.run.zip(baseline).and_then(|(run, baseline)| Ratio::of(run, baseline));
        let speed_up = match ratio {
            _ if entry.is_less_accurate() => LESS_ACCURATE.to_owned(),
            _ if layout.baseline == Some(index) => "baseline".to_owned(),
            Some(ratio) => {
                let times =
                    if ratio.outcome() == Outcome::Slower { ratio.estimate } else { 1.0 / ratio.estimate };
                format!("{}× {}", units::figure(times), ratio.outcome().name())
            }
            None => String::new(),
        };

        match entry.verified() {
            Some(run) => {
                layout.draw_time(drawing, track, run);
                layout.draw_figures(drawing, cells, run, speed_up.clone());
            }
            None => {
                let colour =
                    if entry.run.is_some_and(Run::has_failed) { palette.error } else { palette.weak_text };
                let text =
                    Font::SMALL.fit(&entry.verdict().replace('\n', " "), line.right() - track.left() - 4.0);
                drawing.text(track.left_center(), Align2::LEFT_CENTER, text, Font::SMALL, colour);
            }
        }
        let spot = drawing.spot(
            line,
            format!("{name} on {}: {speed_up}", entry.problem),
            Some(Click::Select(index)),
        );
        spot.sentence = entry.verdict();
        let median = entry.measurement().and_then(|measurement| interval(&measurement.samples_us));
        spot.figures.extend(median.map(|ends| ("Median, 95% interval", units::time_range(ends))));
        let speed_ups = ratio
            .and_then(|ratio| ratio.interval)
            .map(|[low, high]| format!("{:.3} to {:.3}", 1.0 / high, 1.0 / low));
        spot.figures.extend(speed_ups.map(|ends| ("Speed-up, 95% interval", ends)));
        let method = |ratio: Ratio| if ratio.is_paired { "each round's ratio" } else { "the two medians" };
        spot.figures.extend(ratio.map(|ratio| ("Speed-up from", method(ratio).into())));
        if entry.verified().is_some() && layout.has_controls {
            drawing.marker(Marker::dot(palette.weak_text), radio.center(), 5.0, false);
            if layout.baseline == Some(index) {
                drawing.marker(Marker::dot(palette.strong_text), radio.center(), 2.75, true);
            }
            let kept = if is_kept { "the kept " } else { "" };
            drawing.spot(
                radio,
                format!("Use {kept}{name} as the baseline"),
                Some(Click::UseAsBaseline(index)),
            );
        }
        if is_kept && layout.has_controls {
            let cross = left.with_min_x(track.right());
            drawing.text(cross.center(), Align2::CENTER_CENTER, "×", Font::BODY, palette.weak_text);
            drawing.spot(cross, format!("Remove the kept {name}"), Some(Click::Remove(index)));
        }
    }
}

impl Row<'_> {
    fn name(&self) -> String {
        self.origin.map_or(self.entry.name(), |origin| format!("{} ({origin})", self.entry.name()))
    }
}

impl Group<'_> {
    fn heading(&self) -> String {
        let (problem, device, cache, limit) = self.conditions;
        let cache = (cache == CacheState::Warm).then(|| "warm cache".to_owned());
        let limit = limit.map(|bytes| format!("at most {} of workspace", units::bytes(bytes)));
        cache
            .into_iter()
            .chain(limit)
            .fold(format!("{problem}  ·  {device}"), |text, part| format!("{text}  ·  {part}"))
    }
}

fn header(drawing: &mut Drawing, widths: [f32; 7], is_counted: bool, has_controls: bool) {
    let headings = [
        ["Time", "median"],
        ["Speed", "against baseline"],
        ["Throughput", "effective"],
        ["Traffic", if is_counted { "measured" } else { "modelled" }],
        ["Workspace", ""],
        ["Memory", "peak"],
        ["Error", "relative"],
    ];
    let header = drawing.row(34.0);
    if has_controls {
        drawing.note(header.left_bottom() - vec2(0.0, 4.0), Align2::LEFT_BOTTOM, "Baseline");
    }
    for (cell, [name, kind]) in
        columns(header, widths).1.into_iter().zip(headings).filter(|(cell, _)| cell.is_positive())
    {
        drawing.text(
            cell.right_top() - vec2(4.0, 0.0),
            Align2::RIGHT_TOP,
            name,
            Font::SMALL,
            drawing.palette.text,
        );
        drawing.note(cell.right_bottom() - vec2(4.0, 4.0), Align2::RIGHT_BOTTOM, kind);
    }
    drawing.rule(header.bottom());
}

/// What every row needs to know about its group and the whole table.
struct Layout<'a> {
    name_width: f32,
    widths: [f32; 7],
    slowest_us: f64,
    is_counted: bool,
    has_controls: bool,
    baseline: Option<usize>,
    fastest: Option<&'a Run>,
    most_accurate: Vec<&'a Run>,
}

impl Layout<'_> {
    /// A bar to the median, and a whisker between the quartiles.
    fn draw_time(&self, drawing: &mut Drawing, track: Rect, run: &Run) {
        let share = |at: f64| {
            run.verified().and_then(|of| quantile(&of.samples_us, at)).unwrap_or(0.0) / self.slowest_us
        };
        let opacity = if run.is_less_accurate() { 0.35 } else { 1.0 };
        let marker = Marker::of(drawing.palette, &run.selection.algorithm).faded(opacity);
        drawing.bar(track.shrink2(vec2(0.0, 7.0)), share(0.5), marker.colour);
        let [low, high] = [0.25, 0.75].map(|at| track.left() + track.width() * share(at) as f32);
        let (y, colour) = (track.center().y, drawing.palette.strong_text);
        drawing.line([pos2(low, y), pos2(high, y)], 1.0, colour);
        [low, high].into_iter().for_each(|x| drawing.line([pos2(x, y - 3.0), pos2(x, y + 3.0)], 1.0, colour));
    }

    fn draw_figures(&self, drawing: &mut Drawing, cells: [Rect; 7], run: &Run, speed_up: String) {
        let (figures, palette) = (run.figures.as_ref(), drawing.palette);
        let modelled = figures.and_then(Figures::if_known).map(Figures::traffic_bytes);
        let texts = [
            run.time_us().map(units::time),
            Some(speed_up),
            run.flops_per_s().map(|rate| units::rate(rate, "FLOP")),
            if self.is_counted { run.counted().map(|counted| counted.dram()) } else { modelled }
                .map(units::bytes),
            figures.and_then(Figures::if_memory_is_known).map(|it| units::bytes(it.workspace_bytes)),
            figures.and_then(Figures::if_memory_is_known).map(|it| units::bytes(it.peak_bytes)),
            run.verified().and_then(|measurement| measurement.error).map(|error| format!("{error:.1e}")),
        ];
        let is_it = |other: &Run| std::ptr::eq(other, run);
        for (column, (cell, text)) in
            cells.into_iter().zip(texts).enumerate().filter(|(_, (cell, _))| cell.is_positive())
        {
            let (font, colour) = match column {
                TIME if self.fastest.is_some_and(is_it) => (Font::STRONG, palette.strong_text),
                ERROR if self.most_accurate.iter().copied().any(is_it) => (Font::STRONG, palette.strong_text),
                SPEED | ERROR if run.is_less_accurate() => (Font::BODY, palette.warning),
                _ => (Font::BODY, palette.text),
            };
            let text = font.fit(text.as_deref().unwrap_or("–"), cell.width() - 4.0);
            drawing.text(cell.right_center() - vec2(4.0, 0.0), Align2::RIGHT_CENTER, text, font, colour);
        }
    }
}
