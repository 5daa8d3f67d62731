//! The pyramid's CPU steps. A thread takes one plane at a time through every level.

mod levels;
mod parameters;
mod plane;

use levels::{Levels, store};
use parameters::Parameters;
use plane::Plane;
use rayon::prelude::*;

use super::{BandTargets, Direction, FilterSet, Planner, Pyramid};
use crate::compute::plan::{Action, BufferId};
use crate::compute::tensor::{Pair, Values};

/// The least number of pieces that gradients are summed in. It is fixed, so that the order of
/// summation does not depend on the number of threads.
const PIECES: usize = 64;

impl Planner<'_, '_> {
    pub(super) fn filter_on_host(self, direction: Direction, source: BufferId, target: BufferId) {
        let Self { pyramid, plan, name } = self;
        pyramid.draw_regions(plan, "thread", pyramid.shape.plane(), Pair::both(0));
        let stride = if direction == Direction::Forward { pyramid.stride } else { Pair::ONE };
        let arguments =
            [vec![plan.input(source), plan.output(target)], pyramid.filters.inputs(plan)].concat();
        let (flops, pyramid) = (flops(pyramid, 2), pyramid.clone());
        let action = Action::host(move |reads, mut writes| {
            let planes = writes.remove(0).into_chunks(pyramid.shape.strided(stride).pixels());
            for_each_filtered(&pyramid, direction, reads, planes, |_, filtered, mut target| {
                if pyramid.filters.base.is_none() {
                    filtered.plane.clear();
                }
                filtered.synthesise();
                store(&filtered.plane, stride, 1.0, &mut target, 0);
            });
        });
        plan.step(name, arguments, flops, action);
    }

    pub(super) fn filter_bands_on_host(self, direction: Direction, source: BufferId, targets: BandTargets) {
        let Self { pyramid, plan, name } = self;
        let planes = vec![plan.input(source), plan.output(targets.bands), plan.output(targets.low)];
        let arguments = [planes, pyramid.filters.inputs(plan)].concat();
        let (flops, pyramid) = (flops(pyramid, 1), pyramid.clone());
        let action = Action::host(move |reads, mut writes| {
            let pixels = pyramid.shape.at_level(1).pixels();
            let bands = writes.remove(0).into_chunks(4 * pixels);
            let mut lows = writes.into_iter().flat_map(|low| low.into_chunks(pixels));
            let planes = bands.into_iter().map(|bands| (bands, lows.next())).collect();
            for_each_filtered(
                &pyramid,
                direction,
                reads,
                planes,
                |unfiltered, filtered, (mut bands, low)| {
                    // The filters include the synthesis's factor of 1/2, which must not be in the bands.
                    for (index, band) in filtered.bands[0].iter().enumerate() {
                        store(band, Pair::ONE, 2.0, &mut bands, index * pixels);
                    }
                    if let Some(mut low) = low {
                        store(&unfiltered.bands[0][0], Pair::ONE, 0.5, &mut low, 0);
                    }
                },
            );
        });
        plan.step(name, arguments, flops, action);
    }

    pub(super) fn gradients_on_host(self, sources: [BufferId; 2], gradients: &FilterSet) {
        let Self { pyramid, plan, name } = self;
        let sources = sources.map(|source| plan.input(source)).to_vec();
        let arguments = [sources, pyramid.filters.inputs(plan), gradients.outputs(plan)].concat();
        let flops = flops(pyramid, 2);
        let Pyramid { shape, k, pad_before, stride, filters, .. } = pyramid.clone();
        let action = Action::host(move |reads, writes| {
            let parameters = Parameters::read(&filters, shape.c, k, &reads[2..]);
            let (splits, has_base) = (PIECES.div_ceil(shape.c).min(shape.n), filters.base.is_some());
            let mut sums = vec![0.0; splits * shape.c * parameters.values_per_channel()];
            let start = || {
                [(k, pad_before), (1, 0)]
                    .map(|(k, before)| Levels::new(shape, filters.levels.len(), k, before))
            };
            let pieces = sums.par_chunks_mut(parameters.values_per_channel()).enumerate();
            pieces.for_each_init(start, |[input, grad], (first_plane, sums)| {
                for plane in (first_plane..shape.planes()).step_by(splits * shape.c) {
                    input.load(reads[0], plane, Pair::ONE);
                    grad.load(reads[1], plane, stride);
                    let pairs = input.filtered(has_base).zip(grad.filtered(has_base));
                    pairs
                        .zip(sums.chunks_mut(k * k + 1))
                        .for_each(|((input, grad), sums)| input.correlate(k, grad, sums));
                }
            });
            let (totals, others) = sums.split_at_mut(shape.c * parameters.values_per_channel());
            for split in others.chunks(totals.len()) {
                totals.iter_mut().zip(split).for_each(|(total, sum)| *total += sum);
            }
            parameters.write_gradients(totals, writes);
        });
        plan.step(name, arguments, flops, action);
    }
}

/// Gives `finish` each plane's pyramid before and after its filters, and that plane's target.
fn for_each_filtered<Target: Send>(
    pyramid: &Pyramid,
    direction: Direction,
    reads: &[Values<'_>],
    targets: Vec<Target>,
    finish: impl Fn(&Levels, &mut Levels, Target) + Sync,
) {
    let Pyramid { shape, k, ref filters, .. } = *pyramid;
    let folded = Parameters::read(filters, shape.c, k, &reads[1..]).folded(direction);
    let spread = if direction == Direction::Adjoint { pyramid.stride } else { Pair::ONE };
    let (has_base, per_channel) = (filters.base.is_some(), folded.len() / shape.c);
    let margins = [(k, pyramid.reach_before(direction)), (1, 0)];
    let start = || margins.map(|(k, before)| Levels::new(shape, filters.levels.len(), k, before));
    // Each piece allocates its planes anew, so there are only enough to balance the threads.
    let piece = shape.planes().div_ceil(4 * rayon::current_num_threads());
    let planes = targets.into_par_iter().enumerate().with_min_len(piece);
    planes.for_each_init(start, |[unfiltered, filtered], (plane, target)| {
        unfiltered.load(reads[0], plane, spread);
        let weights = folded[plane % shape.c * per_channel..].chunks(k * k + 1);
        for ((source, result), weights) in
            unfiltered.filtered(has_base).zip(filtered.filtered_mut(has_base)).zip(weights)
        {
            source.convolve(k, weights, weights[k * k], result);
        }
        finish(unfiltered, filtered, target);
    });
}

/// The FLOPs of the filters, over whole SIMD vectors, and of this many Haar transforms of each level.
fn flops(pyramid: &Pyramid, transforms: usize) -> u64 {
    let Pyramid { shape, k, ref filters, .. } = *pyramid;
    let filter =
        |level| 2 * k * k * Plane::filtered_pixels(shape.at_level(level).h, shape.at_level(level).w, k);
    let level = |level| 4 * filter(level) + 8 * transforms * shape.at_level(level).pixels();
    let plane = filters.base.map_or(0, |_| filter(0)) + (1..=filters.levels.len()).map(level).sum::<usize>();
    shape.planes() as u64 * plane as u64
}
