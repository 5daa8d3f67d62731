//! One execution as it really ran: each step, each SM's blocks within it, and the outputs that they wrote.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Packed;
use crate::compute::tensor::Shape;

/// A run keeps about this many spans. A step with more than its share has several blocks in each.
const MOST_SPANS: usize = 12_288;
const LEAST_SPANS_PER_SM: usize = 3;
const MOST_MULTIPROCESSORS: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    pub multiprocessors: usize,
    pub steps: Vec<TracedStep>,
    /// By step, then by SM, then by start.
    pub spans: Vec<Span>,
    pub output: Option<OutputMap>,
}

/// Times count from the start of the first step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TracedStep {
    pub time_ns: Range<u64>,
    /// Whether its spans are a persistent kernel's work tiles, and not blocks.
    pub has_work_tiles: bool,
    /// Zero for a step that was timed only from outside, as a library's is.
    pub blocks_per_span: usize,
}

/// A block or a work tile on its SM, or several that ran there one after another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[u64; 5]", into = "[u64; 5]")]
pub struct Span {
    pub step: usize,
    /// The number of its first block or work tile.
    pub index: usize,
    pub sm: usize,
    pub time_ns: Range<u64>,
}

/// Which span wrote each of a sample of a result's values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputMap {
    pub tensor: String,
    /// Images, channels, rows and columns: all of them, and how many are in the sample.
    pub dims: [usize; 4],
    pub sampled: [usize; 4],
    /// In NCHW order: one more than the span's position, or zero where the writer is not known.
    pub writers: Vec<u32>,
}

/// `TraceRecord` of `cuda/measure/trace.cuh`: the start and the end by the GPU's clock, and the SM.
pub type Record = [u64; 3];

impl Timeline {
    /// Each step has its records, in the order of its blocks. Also returns each block's span.
    pub fn of(
        mut steps: Vec<TracedStep>,
        records: &[Vec<Record>],
        multiprocessors: usize,
    ) -> (Self, Vec<Vec<usize>>) {
        let share =
            share_of_spans(records.iter().map(Vec::len).collect()).max(LEAST_SPANS_PER_SM * multiprocessors);
        let (mut spans, mut span_of_block) = (Vec::new(), Vec::new());
        for (step, (traced, records)) in steps.iter_mut().zip(records).enumerate() {
            traced.blocks_per_span = records.len().div_ceil(share);
            let (mut order, mut own) = (Vec::from_iter(0..records.len()), vec![0; records.len()]);
            order.sort_by_key(|&block| (records[block][2], records[block][0]));
            let by_sm = order.chunk_by(|&a, &b| records[a][2] == records[b][2]);
            for blocks in by_sm.flat_map(|blocks| blocks.chunks(traced.blocks_per_span)) {
                blocks.iter().for_each(|&block| own[block] = spans.len());
                let time_ns = extent(blocks.iter().map(|&block| &records[block]));
                spans.push(Span { step, index: blocks[0], sm: records[blocks[0]][2] as usize, time_ns });
            }
            if !records.is_empty() {
                traced.time_ns = extent(records.iter());
            }
            span_of_block.push(own);
        }
        let origin = steps.iter().map(|step| step.time_ns.start).min().unwrap_or(0);
        let of_steps = steps.iter_mut().map(|step| &mut step.time_ns);
        for time in of_steps.chain(spans.iter_mut().map(|span| &mut span.time_ns)) {
            *time = time.start - origin..time.end.max(time.start) - origin;
        }
        // Some cards number their SMs with gaps.
        let multiprocessors = spans.iter().map(|span| span.sm + 1).fold(multiprocessors, usize::max);
        (Self { multiprocessors, steps, spans, output: None }, span_of_block)
    }

    /// Refuses one whose parts do not fit together, since a file may hold anything.
    pub fn unpack(packed: &Packed<Self>) -> Result<Self, String> {
        let timeline = packed.unpack()?;
        let Self { multiprocessors, steps, spans, output } = &timeline;
        let is_map_whole = |map: &OutputMap| {
            map.sampled.iter().try_fold(1, |all: usize, &side| all.checked_mul(side))
                == Some(map.writers.len())
                && map
                    .sampled
                    .iter()
                    .zip(map.dims)
                    .all(|(&side, all)| (1..=all).contains(&side) && all < 1 << 32)
                && map.writers.iter().all(|&writer| writer as usize <= spans.len())
        };
        let is_whole = (1..=MOST_MULTIPROCESSORS).contains(multiprocessors)
            && steps.iter().all(|step| step.time_ns.start <= step.time_ns.end)
            && spans.iter().all(|span| span.step < steps.len() && span.sm < *multiprocessors)
            && output.iter().all(is_map_whole);
        is_whole.then_some(timeline).ok_or_else(|| "it is damaged in the file (its parts do not fit)".into())
    }

    pub fn end_ns(&self) -> u64 {
        self.steps.iter().map(|step| step.time_ns.end).max().unwrap_or(0)
    }

    /// The spans of each step on each SM.
    pub fn by_step_and_sm(&self) -> impl Iterator<Item = &[Span]> {
        self.spans.chunk_by(|a, b| (a.step, a.sm) == (b.step, b.sm))
    }

    /// For each span, the first of its SM's lanes that was free when it started. Spans on a lane do not overlap.
    pub fn lanes(&self) -> Vec<usize> {
        let of_sm = |spans: &[Span]| {
            let mut ends = Vec::<u64>::new();
            let lane = |span: &Span| {
                let lane = ends.iter().position(|&end| end <= span.time_ns.start).unwrap_or(ends.len());
                ends.resize(ends.len().max(lane + 1), 0);
                ends[lane] = span.time_ns.end;
                lane
            };
            Vec::from_iter(spans.iter().map(lane))
        };
        self.by_step_and_sm().flat_map(of_sm).collect()
    }

    /// The share of the SMs' time in which they had a block of this step, while it ran.
    pub fn busy_share(&self, step: usize) -> f64 {
        let mut busy_ns = 0.0;
        for spans in self.by_step_and_sm().filter(|spans| spans[0].step == step) {
            let mut counted_until = 0;
            for Range { start, end } in spans.iter().map(|span| span.time_ns.clone()) {
                busy_ns += end.saturating_sub(start.max(counted_until)) as f64;
                counted_until = counted_until.max(end);
            }
        }
        let Range { start, end } = self.steps[step].time_ns;
        busy_ns / ((end - start).max(1) as f64 * self.multiprocessors as f64)
    }
}

/// The most spans that one step may keep. What small steps leave goes to the large ones.
fn share_of_spans(mut counts: Vec<usize>) -> usize {
    counts.sort_unstable();
    let mut left = MOST_SPANS;
    for (position, &count) in counts.iter().enumerate() {
        let even = left / (counts.len() - position);
        if count > even {
            return even;
        }
        left -= count;
    }
    MOST_SPANS
}

fn extent<'a>(records: impl Iterator<Item = &'a Record> + Clone) -> Range<u64> {
    records.clone().map(|record| record[0]).min().unwrap_or(0)
        ..records.map(|record| record[1]).max().unwrap_or(0)
}

impl OutputMap {
    /// With no writers yet. The sample is some planes from all over the tensor, each thinned if it is large.
    pub fn of(tensor: &str, shape: Shape) -> Self {
        const MOST_PLANES: usize = 32;
        const MOST_VALUES: usize = 1 << 17;
        let images = shape.n.min((MOST_PLANES / shape.c).max(8));
        let channels = shape.c.min(MOST_PLANES / images);
        let pixels = MOST_VALUES / (images * channels);
        let rows = shape.h.min(pixels.isqrt().max(pixels / shape.w)).min(1024);
        let sampled = [images, channels, rows, shape.w.min(pixels / rows).min(1024)];
        Self {
            tensor: tensor.into(),
            dims: shape.dims(),
            sampled,
            writers: vec![0; sampled.iter().product()],
        }
    }

    /// The image, channel, row and column of a value of the sample.
    pub fn coordinates(&self, mut value: usize) -> [usize; 4] {
        let mut coordinates = [0; 4];
        for axis in (0..4).rev() {
            // From end to end. A round stride would often meet only blocks of one wave.
            let steps = (self.sampled[axis] - 1).max(1);
            coordinates[axis] = value % self.sampled[axis] * (self.dims[axis] - 1) / steps;
            value /= self.sampled[axis];
        }
        coordinates
    }
}

impl From<[u64; 5]> for Span {
    fn from([step, index, sm, start, length]: [u64; 5]) -> Self {
        let [step, index, sm] = [step, index, sm].map(|number| number as u32 as usize);
        Self { step, index, sm, time_ns: start..start.saturating_add(length) }
    }
}

impl From<Span> for [u64; 5] {
    fn from(Span { step, index, sm, time_ns }: Span) -> Self {
        [step as u64, index as u64, sm as u64, time_ns.start, time_ns.end - time_ns.start]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(time_ns: Range<u64>) -> TracedStep {
        TracedStep { time_ns, has_work_tiles: false, blocks_per_span: 0 }
    }

    #[test]
    fn blocks_keep_their_sms_and_times_and_a_library_keeps_its_place() {
        let records = [vec![], vec![[1100, 1300, 1], [1100, 1200, 0], [1150, 1400, 0], [1200, 1500, 0]]];
        let (timeline, span_of_block) = Timeline::of(vec![step(1000..1090), step(0..0)], &records, 4);
        assert_eq!(Vec::from_iter(timeline.steps.iter().map(|it| it.time_ns.clone())), [0..90, 100..500]);
        assert_eq!(timeline.spans[span_of_block[1][0]], Span { step: 1, index: 0, sm: 1, time_ns: 100..300 });
        assert_eq!(timeline.lanes(), [0, 1, 0, 0]);
        assert_eq!(timeline.busy_share(1), (400.0 + 200.0) / (4.0 * 400.0));
        assert_eq!(Timeline::unpack(&Packed::of(&timeline)), Ok(timeline.clone()));
        assert!(Timeline::unpack(&Packed::of(&Timeline { multiprocessors: 1, ..timeline })).is_err());
    }

    #[test]
    fn a_huge_grid_is_kept_in_few_spans_that_cover_every_block() {
        let huge =
            Vec::from_iter((0..200_000).map(|block| [block / 100 * 10, block / 100 * 10 + 9, block % 100]));
        let records = [huge.clone(), huge[..5000].to_vec()];
        let (timeline, span_of_block) = Timeline::of(vec![step(0..0); 2], &records, 100);
        assert!(timeline.spans.len() <= MOST_SPANS + 100 && timeline.steps[1].blocks_per_span == 1);
        for ([start, end, sm], &span) in huge.into_iter().zip(&span_of_block[0]) {
            let span = &timeline.spans[span];
            assert!(span.sm == sm as usize && span.time_ns.start <= start && end <= span.time_ns.end);
        }
    }
}
