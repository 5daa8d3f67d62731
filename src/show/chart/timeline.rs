//! A run's timeline: its steps in a row, and under them each SM's blocks as they ran.

use std::ops::Range;

use super::drawing::{Drawing, Palette};
use super::plot::{Annotation, At, Axis, Geometry, Plot};
use crate::measure::harness::{Span, Timeline};
use crate::measure::profile::Run;
use crate::units;

/// The heights between which the steps are drawn, as multiples of all the SMs' rows.
const STEP_ROW: [f64; 2] = [1.02, 1.08];
/// The part of an SM's row that its lanes fill.
const FILLED: f64 = 0.86;

pub struct TimelineChart {
    pub timeline: Timeline,
    /// Of the steps.
    pub names: Vec<String>,
    pub lanes: Vec<usize>,
    /// For each step, the most spans that one SM had at once.
    lane_counts: Vec<usize>,
}

impl TimelineChart {
    /// The error says why there is none, and what to do.
    pub fn of(run: &Run) -> Result<Self, String> {
        let measurement = run.verified().ok_or("It has no verified measurement")?;
        let refusal = measurement
            .diagnosis
            .as_ref()
            .map(|it| it.refusal.as_deref().unwrap_or("its kernels are not known"));
        let packed = measurement.timeline().ok_or_else(|| match refusal {
            _ if run.device.gpu().is_none() => {
                "Only a GPU's blocks are traced. The recorded H100 runs have some".into()
            }
            Some(cause) => format!("It could not be traced: {cause}"),
            None => "It has not been diagnosed: use the Diagnose button, or `run --diagnose`".to_owned(),
        })?;
        let timeline =
            Timeline::unpack(packed).map_err(|cause| format!("Its timeline cannot be read: {cause}"))?;
        let name = |step: usize| Some(run.figures.as_ref()?.steps.get(step)?.name.clone());
        let names = (0..timeline.steps.len()).map(|step| name(step).unwrap_or_default()).collect();
        let (lanes, mut lane_counts) = (timeline.lanes(), vec![1; timeline.steps.len()]);
        for (span, lane) in timeline.spans.iter().zip(&lanes) {
            lane_counts[span.step] = lane_counts[span.step].max(lane + 1);
        }
        Ok(Self { timeline, names, lanes, lane_counts })
    }

    pub fn plot(&self, palette: &'static Palette) -> Plot {
        let (Timeline { steps, spans, .. }, rows) = (&self.timeline, self.timeline.multiprocessors as f64);
        let (unit_us, unit) = self.unit();
        let end = microseconds(self.timeline.end_ns().max(1)) / unit_us;
        let axes = [
            Axis::linear(format!("Time, {unit}"), [-0.01 * end, 1.01 * end]),
            Axis::linear("SM", [-0.01 * rows, (STEP_ROW[1] + 0.01) * rows]),
        ];
        let mut plot = Plot::new(axes, palette);
        // Neighbours on an SM alternate between two shades, so that they stay apart where no gap shows.
        let mut boxes = vec![[Vec::new(), Vec::new()]; steps.len()];
        for (number, span) in spans.iter().enumerate() {
            boxes[span.step][number / self.lane_counts[span.step] % 2].push(self.corners(number));
        }
        for (step, (traced, shades)) in steps.iter().zip(boxes).enumerate() {
            let (colour, [start, end]) = (palette.group(step), self.along(&traced.time_ns));
            for (boxes, opacity) in shades.into_iter().zip([1.0, 0.6]) {
                plot.add(Geometry::Boxes(boxes), palette.canvas.blend(colour.gamma_multiply(opacity)));
            }
            let corners = [[start, STEP_ROW[0] * rows], [end, STEP_ROW[1] * rows]];
            plot.rectangle(corners, palette.canvas.blend(colour.gamma_multiply(0.35)));
            let lines = vec![self.names[step].clone()];
            plot.annotate(Annotation::Within { corners, marker: None, lines }, palette.strong_text);
            plot.spot(corners, 0.0, format!("Step '{}'", self.names[step])).sentence = self.of_step(step);
        }
        plot
    }

    /// For an export.
    pub fn draw(&self, size: emath::Vec2, palette: &'static Palette) -> Drawing {
        let (mut drawing, plot) = (Drawing::new(emath::vec2(size.x, 0.0), palette), self.plot(palette));
        drawing.headline(&self.headline());
        drawing.append(plot.draw(size, &plot.fitted()));
        drawing
    }

    fn unit(&self) -> (f64, &'static str) {
        units::time_unit(microseconds(self.timeline.end_ns()))
    }

    fn along(&self, time_ns: &Range<u64>) -> [f64; 2] {
        let unit_us = self.unit().0;
        [time_ns.start, time_ns.end].map(|time| microseconds(time) / unit_us)
    }

    fn corners(&self, number: usize) -> [At; 2] {
        let span = &self.timeline.spans[number];
        let ([start, end], height) = (self.along(&span.time_ns), FILLED / self.lane_counts[span.step] as f64);
        let bottom = span.sm as f64 + self.lanes[number] as f64 * height;
        [[start, bottom], [end, bottom + height]]
    }

    pub fn span_at(&self, [x, y]: At) -> Option<&Span> {
        let is_there = |&number: &usize| {
            let [[left, bottom], [right, top]] = self.corners(number);
            (left..=right).contains(&x) && (bottom..=top).contains(&y)
        };
        let spans = &self.timeline.spans;
        (0..spans.len())
            .filter(|&number| spans[number].sm == y as usize)
            .find(is_there)
            .map(|number| &spans[number])
    }

    /// About the longest step.
    pub fn headline(&self) -> String {
        let steps = &self.timeline.steps;
        let longest =
            (0..steps.len()).max_by_key(|&step| steps[step].time_ns.end - steps[step].time_ns.start);
        match longest {
            Some(step) if steps.len() > 1 => {
                format!(
                    "'{}' is the longest of {} steps. {}",
                    self.names[step],
                    steps.len(),
                    self.of_step(step)
                )
            }
            step => step.map(|step| self.of_step(step)).unwrap_or_default(),
        }
    }

    fn of_step(&self, step: usize) -> String {
        let (timeline, traced) = (&self.timeline, &self.timeline.steps[step]);
        if traced.blocks_per_span == 0 {
            return format!("It takes {}, timed from outside.", length(&traced.time_ns));
        }
        let used = timeline.by_step_and_sm().filter(|spans| spans[0].step == step).count();
        let unused = match timeline.multiprocessors.saturating_sub(used) {
            0 => String::new(),
            unused => format!(", and {unused} of the {} have none", timeline.multiprocessors),
        };
        let (busy, time) = (100.0 * timeline.busy_share(step), length(&traced.time_ns));
        format!("The SMs have work for {busy:.0}% of its {time}{unused}.")
    }

    /// Such as "Block 7" or "8 blocks from 112".
    pub fn name_of(&self, span: &Span) -> String {
        let traced = &self.timeline.steps[span.step];
        match (traced.blocks_per_span, traced.has_work_tiles) {
            (1, false) => format!("Block {}", span.index),
            (1, true) => format!("Work tile {}", span.index),
            (count, false) => format!("Up to {count} blocks from block {}", span.index),
            (count, true) => format!("Up to {count} work tiles from tile {}", span.index),
        }
    }

    pub fn describe(&self, span: &Span) -> String {
        let (name, step, start) =
            (self.name_of(span), &self.names[span.step], length(&(0..span.time_ns.start)));
        format!("{name} of '{step}' ran on SM {} for {}, from {start}.", span.sm, length(&span.time_ns))
    }
}

pub fn microseconds(time_ns: u64) -> f64 {
    time_ns as f64 / 1e3
}

fn length(time_ns: &Range<u64>) -> String {
    units::time(microseconds(time_ns.end - time_ns.start))
}
