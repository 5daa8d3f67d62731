//! A correlation of NCHW planes on the CPU. A thread copies the input under a box of outputs into a patch, once,
//! and multiplies from there.
//!
//! The patch has a plane for each channel and each phase of the stride. The box is computed with those planes'
//! pitch, so one tap of all its outputs is one run of the patch. The columns past the box's edge are dropped.
//!
//! ```text
//! a plane of the patch, for 3×3 taps      tap (0, 0) reads from a on, and tap (1, 2) from b on
//! a · · · · ·                             o o o o - -
//! · · b · · ·                             o o o o       the box of outputs, with two columns dropped
//! · · · · · ·
//! · · · · · ·
//! ```

use std::ops::Range;

use rayon::prelude::*;

use super::Correlation;
use crate::compute::algorithms::gemm::host::implicit::{ImplicitGemm, Offsets, ROW_MULTIPLE, TILE_ROWS};
use crate::compute::algorithms::gemm::host::store_run;
use crate::compute::algorithms::gemm::{Array, CHANNEL, Coord, GROUP, OUTER, X, Y};
use crate::compute::device::DeviceKind;
use crate::compute::plan::diagram::Tiling;
use crate::compute::plan::{Action, PlanBuilder, Unit};
use crate::compute::simd;
use crate::compute::tensor::{Layout, Pair, SharedValues, Values, balanced_tile};

/// A patch of this many values stays in any core's L2, beside the filter rows that pass through.
const PATCH_VALUES: usize = 64 << 10;
/// With very many channels a patch is larger, since a box has at least this many outputs if the plane has.
const LEAST_BOX: usize = 192;
const MOST_PATCH_VALUES: usize = 4 << 20;
const WIDEST_BOX: usize = 256;
/// A smaller box is one or two vectors, too few to reuse a value of the filter. Many channels are then faster gathered.
const LEAST_BOX_OF_DENSE: usize = 33;
/// Where fewer of the computed columns are outputs, gathering the windows is faster.
const LEAST_USEFUL_SHARE: f64 = 0.6;

struct Patches {
    whole: Correlation,
    /// The outputs of a box.
    size: Pair,
    /// The phases of the stride that some tap reads.
    phases: Pair,
    /// The rows and columns of each of the patch's planes.
    plane: Pair,
    /// How many output channels a thread computes from one patch.
    channels_at_once: usize,
}

/// One thread's work.
struct WorkTile {
    image: usize,
    group: usize,
    corner: Pair,
    channels: Range<usize>,
}

struct Parameters<'a> {
    filters: &'a [f32],
    offsets: Offsets,
    bias: Vec<f32>,
}

#[derive(Default)]
struct Patch {
    values: Vec<f32>,
    /// The box that it was last loaded for. That of another image has its padding in the same places.
    corner: Option<Pair>,
    /// For a source that is not f32.
    converted: Vec<f32>,
}

impl Correlation {
    /// Plans the correlation of a layer's own tensors in patches, and returns whether that suits it.
    pub fn plan_on_host(&self, plan: &mut PlanBuilder<'_>, name: &str) -> bool {
        let Some(patches) = Patches::of(self, plan) else { return false };
        plan.draw_tiles(Tiling::boxes("thread", self.outputs, patches.size, Pair::ONE));
        let action =
            Action::host(move |reads, mut writes| patches.run(reads, writes.remove(0).into_shared()));
        plan.push(self.gemm().step(name.into(), Unit::Scalar, action));
        true
    }
}

impl Patches {
    fn of(whole: &Correlation, plan: &PlanBuilder<'_>) -> Option<Self> {
        let Correlation { source, filter, outputs, taps, stride, dilation, layout, .. } = whole;
        let DeviceKind::Cpu { threads } = plan.device.kind else { return None };
        let filters = plan.buffer(filter.array.buffer).elements;
        let fits = *layout == Layout::Nchw && !source.array.is_spread() && u32::try_from(filters).is_ok();
        whole.gemm().check_range().ok().filter(|()| fits)?;
        let reach = taps.zip(*dilation, |taps, dilation| (taps - 1) * dilation);
        let (halo, phases) =
            (reach.zip(*stride, |reach, by| reach / by), reach.zip(*stride, |reach, by| by.min(reach + 1)));

        let (planes, x) =
            (source.inner.count.saturating_mul(phases.area()), balanced_tile(outputs.x, WIDEST_BOX));
        let rows = (PATCH_VALUES / planes / (x + halo.x)).saturating_sub(halo.y);
        let size = Pair { y: balanced_tile(outputs.y, rows.max(LEAST_BOX.div_ceil(x))), x };
        let (boxes, channels) = (outputs.zip(size, usize::div_ceil).area(), filter.outer.count);
        let shares = (2 * threads).div_ceil(boxes.saturating_mul(source.outer.count * source.batches.count));
        let channels_at_once = channels.div_ceil(shares).next_multiple_of(TILE_ROWS);
        let plane = size.zip(halo, usize::saturating_add);
        let patches = Self { whole: whole.clone(), size, phases, plane, channels_at_once };

        let (values, windows) =
            (planes as f64 * plane.area() as f64, (source.inner.count * taps.area()) as f64);
        let is_compact = values <= (MOST_PATCH_VALUES as f64).min(2.0 * windows * size.area() as f64);
        let is_useful = size.area() as f64 >= LEAST_USEFUL_SHARE * patches.run_length(size) as f64;
        // Gathering pays for itself only over many output channels.
        let is_faster = channels <= TILE_ROWS || (is_useful && size.area() >= LEAST_BOX_OF_DENSE);
        (is_compact && is_faster).then_some(patches)
    }

    /// The columns that are computed for a box of this size.
    fn run_length(&self, size: Pair) -> usize {
        ((size.y - 1) * self.plane.x + size.x).next_multiple_of(ROW_MULTIPLE)
    }

    /// An odd number of cache lines, so that the planes do not compete for the same sets of L1.
    fn plane_pitch(&self) -> usize {
        (self.plane.area().div_ceil(ROW_MULTIPLE) | 1) * ROW_MULTIPLE
    }

    fn offsets(&self) -> Offsets {
        let Correlation { source, filter, taps, stride, dilation, .. } = &self.whole;
        let filters = self.whole.gemm().b;
        let first_tap = (filter.origin[Y] * filter.array.strides[Y] as i64) + filter.origin[X];
        let pair = |k: usize| {
            let (channel, at) =
                (k / taps.area(), taps.position(k % taps.area()).zip(*dilation, |tap, by| tap * by));
            let (phase, at) = (at.zip(*stride, |at, by| at % by), at.zip(*stride, |at, by| at / by));
            let plane = (channel * self.phases.y + phase.y) * self.phases.x + phase.x;
            let in_filter = first_tap + Coord::of(&filters, &filters.columns, k).offset;
            [in_filter as u32, (plane * self.plane_pitch() + at.y * self.plane.x + at.x) as u32]
        };
        (0..source.inner.count * taps.area()).map(pair).collect()
    }

    /// The step reads the source, the filter and any bias.
    fn run(&self, reads: &[Values<'_>], target: SharedValues<'_>) {
        let Correlation { source, filter, outputs, .. } = &self.whole;
        let (groups, channels, mut converted) = (source.batches.count, filter.outer.count, Vec::new());
        let parameters = Parameters {
            filters: reads[1].as_f32(0..reads[1].len(), &mut converted),
            offsets: self.offsets(),
            bias: reads.get(2).map_or_else(|| vec![0.0; groups * channels], |bias| bias.to_vec()),
        };
        let (boxes, shares) =
            (outputs.zip(self.size, usize::div_ceil), channels.div_ceil(self.channels_at_once));
        let count = source.outer.count * groups * boxes.area() * shares;
        // Each piece allocates its patch anew, so there are only enough to balance the threads.
        let tiles =
            (0..count).into_par_iter().with_min_len(count.div_ceil(16 * rayon::current_num_threads()));
        tiles.for_each_init(<(Patch, Vec<f32>)>::default, |(patch, sums), index| {
            let (first, plane) = (index % shares * self.channels_at_once, index / shares / boxes.area());
            let work = WorkTile {
                image: plane / groups,
                group: plane % groups,
                corner: boxes.position(index / shares % boxes.area()).zip(self.size, |at, side| at * side),
                channels: first..channels.min(first + self.channels_at_once),
            };
            self.multiply(&work, self.load(&work, reads[0], patch), &parameters, sums, target);
        });
    }

    /// Copies the source under a box into the patch, with zeros for the padding.
    fn load<'a>(&self, work: &WorkTile, values: Values<'_>, patch: &'a mut Patch) -> &'a [f32] {
        let Correlation { source, stride, outputs, .. } = &self.whole;
        let (size, pitch) = (source.size(), self.plane_pitch());
        let is_moved = patch.corner.replace(work.corner) != Some(work.corner);
        // The last run goes past the last plane's end, by less than a vector.
        let planes =
            aligned(&mut patch.values, source.inner.count * self.phases.area() * pitch + ROW_MULTIPLE);
        let phases = self.phases.positions().map(|phase| [0, 1].map(|axis| self.inside(work, phase, axis)));
        let phases = Vec::from_iter(phases);
        let top = phases[0][0].1.saturating_sub(stride.y).min(size.y);
        let covered = top * size.x..size.y.min(top + (self.plane.y + 1) * stride.y) * size.x;

        for (channel, planes) in
            planes.chunks_exact_mut(phases.len() * pitch).take(source.inner.count).enumerate()
        {
            let first = work.plane_in(&source.array, channel);
            // Phases skip rows, which defeats the CPU's own prefetching, so the next plane is asked for.
            if let Values::F32(values) = values
                && phases.len() > 1
                && self.size.x == outputs.x
            {
                simd::prefetch(values[first + size.area()..].get(covered.clone()).unwrap_or_default());
            }
            for ([(rows, top), (columns, left)], plane) in phases.iter().zip(planes.chunks_exact_mut(pitch)) {
                if is_moved && rows.len() * columns.len() < self.plane.area() {
                    plane.fill(0.0);
                }
                if rows.is_empty() || columns.is_empty() {
                    continue;
                }
                let start = first + top * size.x + left;
                let end = start + (rows.len() - 1) * stride.y * size.x + (columns.len() - 1) * stride.x + 1;
                let to = (&mut plane[rows.start * self.plane.x + columns.start..], self.plane.x);
                let from = (values.as_f32(start..end, &mut patch.converted), [stride.y * size.x, stride.x]);
                simd::copy_rows(to, from, [rows.len(), columns.len()]);
            }
        }
        planes
    }

    /// Which of a phase's rows or columns lie inside the source, and where the first of those is there.
    fn inside(&self, work: &WorkTile, phase: Pair, axis: usize) -> (Range<usize>, usize) {
        let (source, step) = (&self.whole.source, self.whole.stride.signed()[axis]);
        let first = source.origin[Y + axis] + work.corner.signed()[axis] * step + phase.signed()[axis];
        let reaching =
            |edge: i64| (edge - first + step - 1).div_euclid(step).clamp(0, self.plane.signed()[axis]);
        let (start, end) = (reaching(0), reaching(source.size().signed()[axis]));
        (start as usize..end as usize, (first + start * step).max(0) as usize)
    }

    /// Computes a few channels of the box at a time, and stores them while they are in L1.
    fn multiply(
        &self,
        work: &WorkTile,
        patch: &[f32],
        Parameters { filters, offsets, bias }: &Parameters<'_>,
        sums: &mut Vec<f32>,
        target: SharedValues<'_>,
    ) {
        let Correlation { filter, outputs, .. } = &self.whole;
        let size = self.size.zip(outputs.zip(work.corner, |all, before| all - before), usize::min);
        let (length, a_pitch) = (self.run_length(size), filter.array.strides[filter.outer.list[0].dimension]);
        for first in work.channels.clone().step_by(TILE_ROWS) {
            let bias =
                &bias[work.group * filter.outer.count..][first..work.channels.end.min(first + TILE_ROWS)];
            let a = &filters[work.group * filter.array.strides[GROUP] + first * a_pitch..];
            let c = aligned(sums, bias.len() * length);
            ImplicitGemm { a, a_pitch, b: patch, offsets, bias, c }.compute();
            for (channel, sums) in (first..).zip(c.chunks(length)) {
                let plane = work.plane_in(&self.whole.target.array, channel);
                for (y, row) in (work.corner.y..).zip(sums.chunks(self.plane.x).take(size.y)) {
                    store_run(target, plane + y * outputs.x + work.corner.x, &row[..size.x]);
                }
            }
        }
    }
}

impl WorkTile {
    /// Where a channel of its image and group begins.
    fn plane_in(&self, array: &Array, channel: usize) -> usize {
        self.image * array.strides[OUTER]
            + self.group * array.strides[GROUP]
            + channel * array.strides[CHANNEL]
    }
}

/// This many values of a reused buffer, from the start of a cache line.
fn aligned(buffer: &mut Vec<f32>, length: usize) -> &mut [f32] {
    buffer.resize(buffer.len().max(length + ROW_MULTIPLE), 0.0);
    let skipped = buffer.as_ptr().align_offset(64).min(ROW_MULTIPLE);
    &mut buffer[skipped..][..length]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::algorithms::correlation::tasks;
    use crate::compute::device::examples;
    use crate::compute::plan::Options;

    #[test]
    fn the_cases_for_patches_take_them_and_a_sparse_window_does_not() {
        let (device, options) = (examples::cpu(), Options::default());
        let takes_patches = |problem| {
            let plan = PlanBuilder::new(&problem, &device, &options, None);
            Patches::of(&tasks(&plan)[0].correlation(), &plan).is_some()
        };
        assert!(crate::tests::patches().into_iter().all(|(problem, _)| takes_patches(problem)));
        assert!(!takes_patches("conv 1x8x16x16 out=8 k=3 dilation=100 pad=100".parse().unwrap()));
    }
}
