//! The wavelet transform as steps of its own: one level down, one level up, or every level up at once.

mod host;

use super::{Planes, Planner};
use crate::compute::algorithms::planewise;
use crate::compute::plan::{Access, Argument, BufferId, Constants, Kernel, Launch, constants};
use crate::compute::tensor::Shape;
use crate::compute::wavelet::FilterPair;

impl Planner<'_, '_> {
    /// Writes a level's four bands, or the LL band alone if that is all that `target` holds.
    pub(super) fn analyse(&mut self, level: usize, planes: Planes, target: BufferId) {
        let (shape, (source, spacing)) = (self.shape(level - 1), planes.placement());
        let bands = self.plan.buffer(target).elements / self.shape(level).elements();
        let filters = host::Filters(self.filters().0.in_f32());
        let constants = [constants!(SPACING = spacing, BANDS = bands), taps(&self.filters().0)].concat();
        let launch = self.bands_launch("analyse", shape, constants);
        let host = planewise::action(bands * self.shape(level).pixels(), move |reader, plane, target| {
            let [source] = reader.each([(plane * spacing, shape.pixels())]);
            filters.analyse(shape, source, target);
        });
        let source = Argument::In(Access { buffer: source, elements: shape.elements() });
        let flops = self.transform_flops(level) / 4 * bands as u64;
        self.step(
            self.step_name(level, "analysis"),
            &[source, self.plan.output(target)],
            flops,
            launch,
            host,
        );
    }

    /// Synthesises one level, and returns the buffer of the resulting planes.
    pub(super) fn synthesise(&mut self, level: usize, bands: BufferId) -> BufferId {
        let shape = self.shape(level - 1);
        let target = self.buffer(&format!("synthesised level {level}"), shape);
        let filters = host::Filters(self.filters().1.in_f32());
        let launch = self.bands_launch("synthesise", shape, taps(&self.filters().1));
        let host = planewise::action(shape.pixels(), move |reader, plane, target| {
            let [bands] = reader.each([(plane, 4 * shape.at_level(1).pixels())]);
            filters.synthesise(shape, bands, target);
        });
        let arguments = [self.plan.input(bands), self.plan.output(target)];
        self.step(self.step_name(level, "synthesis"), &arguments, self.transform_flops(level), launch, host);
        target
    }

    /// The filtered base plus the Haar synthesis of all the filtered levels.
    pub(super) fn synthesise_all(&mut self, filtered: &[BufferId], target: BufferId) {
        let (shape, levels) = (self.shape(0), self.layer.levels);
        let launch = self.bands_launch("synthesise_all", shape, constants!(LEVELS = levels));
        let lengths: Vec<usize> =
            (0..=levels).map(|level| self.filtered_shape(level).elements() / shape.planes()).collect();
        let host = planewise::action(shape.pixels(), move |reader, plane, target| {
            let sources: Vec<&[f32]> = reader.slices(lengths.iter().map(|&length| (plane, length))).collect();
            host::synthesise_all(shape, &sources, target);
        });
        let flops = (self.shape(1).elements() * (16 + 8 * (levels - 1))) as u64;
        let inputs = filtered.iter().map(|&level| self.plan.input(level));
        let arguments = Vec::from_iter(inputs.chain([self.plan.output(target)]));
        self.step(self.step_name(0, "one-pass synthesis"), &arguments, flops, launch, host);
    }

    /// A multiplication and an addition for each tap, along each side.
    fn transform_flops(&self, level: usize) -> u64 {
        (4 * self.layer.wavelet.taps() * self.filtered_shape(level).elements()) as u64
    }

    /// The launch of a kernel built on `cuda/staged/bands.cuh`, between planes of this shape and their bands.
    fn bands_launch(&self, entry: &str, shape: Shape, mut constants: Constants) -> Launch {
        let (dtype, band) = (self.plan.problem.dtype, shape.at_level(1));
        let vector = if self.layer.wavelet.taps() == 2 { dtype.vector_width(2 * band.w) / 2 } else { 1 };
        constants.extend(constants!(
            Value = dtype,
            PLANES = shape.planes(),
            HEIGHT = shape.h,
            WIDTH = shape.w,
            VECTOR = vector
        ));
        Launch::flat(Kernel::new(format!("staged/{entry}.cu"), entry, constants), band.elements() / vector)
    }
}

fn taps(pair: &FilterPair) -> Constants {
    let [low, high] = pair.in_f32();
    constants!(TAPS = low.len(), LOW = low, HIGH = high)
}
