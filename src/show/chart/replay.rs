//! A result's planes at one moment of a timeline, each value in the colour of the block that wrote it.

use ecolor::Color32;

use super::drawing::{Palette, distinct_colour, heat_colour};
use crate::measure::harness::{OutputMap, Span, Timeline};
use crate::measure::session::view_state::ReplayColours;

pub struct Replay<'a> {
    timeline: &'a Timeline,
    pub map: &'a OutputMap,
    /// From the start of the first step that writes the result to the end of the last.
    pub time_ns: [u64; 2],
}

impl<'a> Replay<'a> {
    pub fn of(timeline: &'a Timeline) -> Option<Self> {
        let map = timeline.output.as_ref()?;
        let writers = map.writers.chunk_by(u32::eq).filter_map(|same| (same[0] as usize).checked_sub(1));
        let steps = writers.map(|span| &timeline.steps[timeline.spans[span].step].time_ns);
        let time_ns =
            steps.map(|time| [time.start, time.end]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
        Some(Self { timeline, map, time_ns })
    }

    /// The moment at this share of the replay.
    pub fn moment_ns(&self, share: f64) -> u64 {
        let [start, end] = self.time_ns;
        start + (share * (end - start) as f64).round() as u64
    }

    pub fn writer_of(&self, value: usize) -> Option<&'a Span> {
        self.timeline.spans.get((*self.map.writers.get(value)? as usize).checked_sub(1)?)
    }

    /// In the order of the map. A value is blank until its block starts, and pale while that runs.
    pub fn colours(&self, now_ns: u64, colours: ReplayColours, palette: &Palette) -> Vec<Color32> {
        let [start, end] = self.time_ns;
        let of_span = |span: &Span| {
            let colour = match colours {
                ReplayColours::Sm => distinct_colour(span.sm),
                ReplayColours::Time => {
                    heat_colour(span.time_ns.start.saturating_sub(start) as f64 / (end - start).max(1) as f64)
                }
            };
            match now_ns {
                _ if now_ns >= span.time_ns.end => colour,
                _ if now_ns > span.time_ns.start => colour.lerp_to_gamma(Color32::WHITE, 0.6),
                _ => palette.control,
            }
        };
        let by_writer =
            Vec::from_iter([palette.panel].into_iter().chain(self.timeline.spans.iter().map(of_span)));
        self.map.writers.iter().map(|&writer| by_writer[writer as usize]).collect()
    }

    /// How many SMs have a block at this moment.
    pub fn busy_sms(&self, now_ns: u64) -> usize {
        self.timeline
            .by_step_and_sm()
            .filter(|spans| spans.iter().any(|span| span.time_ns.contains(&now_ns)))
            .count()
    }
}
