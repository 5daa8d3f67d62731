//! The pyramid's CUDA steps. A pyramid that does not fit on chip is cut after level 2: the deeper
//! levels are a pyramid of their own, on an LL band a sixteenth the size.

mod choice;
mod cost;
mod schedule;
mod small;
mod storage;

pub use choice::{ROWS, THREADS};
use schedule::{Output, Schedule, Work};

use super::{BandTargets, Direction, FilterSet, Planner, Pyramid, Steps};
use crate::compute::algorithms::Unsupported;
use crate::compute::device::{Gpu, WARP};
use crate::compute::plan::{Action, BufferId, Kernel, Launch, OptionSpec, PlanBuilder, constants};
use crate::compute::tensor::{DType, Layout, Pair};

const DEEP: OptionSpec = OptionSpec::new(
    "deep",
    "On a GPU, whether the levels from 3 on get launches of their own even where they fit on chip",
    "auto apart together",
);
/// The tuning options of an algorithm whose pyramids have at most one level.
pub const TILE_TUNING: &[OptionSpec] = &[ROWS, THREADS];
pub const TUNING: &[OptionSpec] = &[ROWS, THREADS, DEEP];

const SHALLOW_LEVELS: usize = 2;

/// How an LL band is scaled: as in Haar's orthogonal transform, or to the mean of its pixels.
#[derive(Clone, Copy)]
pub enum LowScale {
    Haar,
    Means,
}

/// The buffers of `pyramid_filter`, beside the filters.
struct FilterBuffers {
    source: BufferId,
    target: BufferId,
    low: Option<BufferId>,
    deep: Option<BufferId>,
}

impl Pyramid {
    /// Whether a GPU would filter the problem's planes each in one lane's registers, with no transposition. For
    /// such small planes, that is faster than any other kernel.
    pub fn fits_in_registers(&self, plan: &PlanBuilder<'_>) -> bool {
        plan.problem.layout == Layout::Nchw && plan.device.gpu().is_some_and(|gpu| small::suits(self, gpu))
    }
}

impl Planner<'_, '_> {
    pub(super) fn filter_on_gpu(
        mut self,
        gpu: Gpu,
        direction: Direction,
        source: BufferId,
        target: BufferId,
    ) -> Result<(), Unsupported> {
        let work = self.work(direction, source, Output::Planes);
        let is_pinned = TUNING.iter().any(|spec| self.plan.options.is_set(spec));
        if !is_pinned && small::suits(self.pyramid, gpu) {
            TUNING.iter().for_each(|spec| self.plan.record_choice(spec, OptionSpec::AUTO));
            self.launch_small(&work, direction, [source, target]);
            return Ok(());
        }
        let schedule = self.choose(gpu, work)?;
        self.pyramid.draw_regions(
            self.plan,
            "block",
            schedule.block.region,
            schedule.block.margin(&schedule.work),
        );
        let mut deep = None;
        if let Some(deep_pyramid) = self.deep_pyramid(&schedule) {
            let [low, result] = self.deep_buffers(["LL2", "deep levels"]);
            let stride = if direction == Direction::Adjoint { self.pyramid.stride } else { Pair::ONE };
            self.shrink(LowScale::Haar, stride, [source, low]);
            let name = format!("{}, deep levels", self.name);
            deep_pyramid.filter(self.plan, &name, direction, [low, result])?;
            deep = Some(result);
        }
        self.launch_filter(&schedule, direction, FilterBuffers { source, target, low: None, deep });
        Ok(())
    }

    pub(super) fn filter_bands_on_gpu(
        mut self,
        gpu: Gpu,
        direction: Direction,
        source: BufferId,
        targets: BandTargets,
    ) -> Result<(), Unsupported> {
        let schedule = self.choose(gpu, self.work(direction, source, Output::Bands))?;
        let buffers = FilterBuffers { source, target: targets.bands, low: targets.low, deep: None };
        self.launch_filter(&schedule, direction, buffers);
        Ok(())
    }

    pub(super) fn gradients_on_gpu(
        mut self,
        gpu: Gpu,
        sources: [BufferId; 2],
        gradients: &FilterSet,
    ) -> Result<(), Unsupported> {
        let schedule = self.choose(gpu, self.work(Direction::Forward, sources[0], Output::Sums))?;
        let deep =
            self.deep_pyramid(&schedule).map(|pyramid| (pyramid, self.deep_buffers(["LL2", "LL2 of dy"])));
        let lows = deep.as_ref().map_or([None; 2], |(_, lows)| lows.map(Some));
        let sums = self.plan.workspace("partial sums", DType::F32, schedule.splits * schedule.work.sums());

        let constants = constants!(HAS_DEEP = deep.is_some());
        let launch = schedule.launch(Kernel::new("pyramid/correlate.cu", "pyramid_correlate", constants));
        let inputs = sources.map(|source| self.plan.input(source));
        let outputs = [Some(sums), lows[0], lows[1]].map(|buffer| self.plan.output(buffer));
        self.plan.step(self.name, [&inputs[..], &outputs].concat(), schedule.flops(), Action::Launch(launch));
        self.finish(schedule.work.levels, schedule.splits, sums, gradients);

        let Some((pyramid, lows)) = deep else { return Ok(()) };
        let name = format!("{}, deep levels", self.name);
        pyramid.filter_gradients(self.plan, &name, lows, &gradients.below(SHALLOW_LEVELS))
    }

    fn work(&self, direction: Direction, source: BufferId, output: Output) -> Work {
        let Pyramid { shape, layout, k, stride, ref filters, .. } = *self.pyramid;
        let (dtype, levels) = (self.plan.buffer(source).dtype, filters.levels.len());
        let before = self.pyramid.reach_before(direction);
        Work { shape, dtype, layout, k, before, stride, has_base: filters.base.is_some(), levels, output }
    }

    /// Schedules all the levels, or only the shallow ones where that is faster or nothing more fits.
    fn choose(&mut self, gpu: Gpu, work: Work) -> Result<Schedule, Unsupported> {
        let Work { k, levels, .. } = work;
        let choose = |levels| choice::choose(Work { levels, ..work }, gpu, self.plan.options);
        let shallow = if levels > SHALLOW_LEVELS { choose(SHALLOW_LEVELS) } else { None };
        let schedule = match (choose(levels), shallow) {
            (Some(together), Some(shallow)) => {
                let is_apart = match self.plan.options.get(&DEEP) {
                    "auto" => shallow.cycles + Self::cycles_of_deep_launches(&shallow, gpu) < together.cycles,
                    // A pyramid with no base was itself split off a larger one, and is not split again.
                    choice => choice == "apart" && work.has_base,
                };
                Some(if is_apart { shallow } else { together })
            }
            (together, shallow) => together.or(shallow),
        };
        let schedule = schedule
            .ok_or_else(|| Unsupported(format!("k={k} needs more shared memory than this GPU has")))?;
        self.plan.record_choice(&ROWS, schedule.block.tile_rows.tall);
        self.plan.record_choice(&THREADS, schedule.block.threads(&schedule.work));
        if levels > SHALLOW_LEVELS {
            self.plan.record_choice(&DEEP, if schedule.work.levels < levels { "apart" } else { "together" });
        }
        Ok(schedule)
    }

    fn cycles_of_deep_launches(shallow: &Schedule, gpu: Gpu) -> f64 {
        const LAUNCHES: f64 = 12_000.0;
        const BYTES_PER_SM_CYCLE: f64 = 12.0;
        let Work { shape, dtype, output, .. } = shallow.work;
        let read_again = if output == Output::Sums { 0 } else { shape.elements() * dtype.bytes() };
        let reading = read_again as f64 / gpu.multiprocessors as f64 / BYTES_PER_SM_CYCLE;
        LAUNCHES + reading + shallow.cycles / 16.0
    }

    /// The levels that this schedule leaves to other launches, if any.
    fn deep_pyramid(&self, schedule: &Schedule) -> Option<Pyramid> {
        (schedule.work.levels < self.pyramid.filters.levels.len()).then(|| self.pyramid.below(SHALLOW_LEVELS))
    }

    fn deep_buffers(&mut self, names: [&str; 2]) -> [BufferId; 2] {
        let elements = self.pyramid.shape.at_level(SHALLOW_LEVELS).elements();
        names.map(|name| self.plan.workspace(name, DType::F32, elements))
    }

    /// Adds the step that makes the LL band of level 2 from a tensor that has every `stride`-th pixel.
    pub fn shrink(&mut self, scale: LowScale, stride: Pair, [source, low]: [BufferId; 2]) {
        let Pyramid { shape, layout, .. } = *self.pyramid;
        let (dtype, count) = (self.plan.buffer(low).dtype, self.plan.buffer(low).elements);
        let depth = if layout == Layout::Nhwc { dtype.vector_width(shape.c) } else { 1 };
        let (name, divisor) = match scale {
            LowScale::Haar => ("LL2", 4),
            LowScale::Means => ("means", 16),
        };
        let constants = constants!(
            Value = dtype,
            Argument0 = self.plan.buffer(source).dtype,
            IS_NHWC = layout == Layout::Nhwc,
            IMAGES = shape.n,
            CHANNELS = shape.c,
            HEIGHT = shape.h,
            WIDTH = shape.w,
            STRIDE_Y = stride.y,
            STRIDE_X = stride.x,
            DEPTH = depth,
            DIVISOR = divisor,
        );
        let launch =
            Launch::flat(Kernel::new("pyramid/shrink.cu", "pyramid_shrink", constants), count / depth);
        let arguments = [self.plan.input(source), self.plan.output(low)];
        self.plan.step(
            format!("{}, {name}", self.name),
            arguments,
            32 * count as u64,
            Action::Launch(launch),
        );
    }

    fn launch_filter(&mut self, schedule: &Schedule, direction: Direction, buffers: FilterBuffers) {
        let FilterBuffers { source, target, low, deep } = buffers;
        let filters = self.pyramid.filters.down_to(schedule.work.levels);
        let constants = constants!(
            Parameter = self.plan.problem.dtype,
            IS_ADJOINT = direction == Direction::Adjoint,
            WRITES_BANDS = schedule.work.output == Output::Bands,
            HAS_DEEP = deep.is_some(),
        );
        let kernel = Kernel::new("pyramid/filter.cu", "pyramid_filter", constants);
        let plan = &mut *self.plan;
        let planes = vec![plan.input(source), plan.output(target), plan.output(low), plan.input(deep)];
        let arguments = [planes, filters.inputs(plan)].concat();
        plan.step(self.name, arguments, schedule.flops(), Action::Launch(schedule.launch(kernel)));
    }

    fn launch_small(&mut self, work: &Work, direction: Direction, [source, target]: [BufferId; 2]) {
        self.pyramid.draw_regions(self.plan, "thread", work.shape.plane(), Pair::both(0));
        let constants =
            constants!(Parameter = self.plan.problem.dtype, IS_ADJOINT = direction == Direction::Adjoint);
        let planes = vec![self.plan.input(source), self.plan.output(target)];
        let arguments = [planes, self.pyramid.filters.inputs(self.plan)].concat();
        self.plan.step(
            self.name,
            arguments,
            small::flops(work),
            Action::Launch(small::launch(work, constants)),
        );
    }

    /// Adds up the `splits` partial sums of the base and the first `levels` levels, and gives their gradients.
    pub fn finish(&mut self, levels: usize, splits: usize, sums: BufferId, gradients: &FilterSet) {
        let (pyramid, plan) = (self.pyramid, &mut *self.plan);
        let (filters, gradients) = (pyramid.filters.down_to(levels), gradients.down_to(levels));
        let constants = constants!(
            Parameter = plan.problem.dtype,
            CHANNELS = pyramid.shape.c,
            K = pyramid.k,
            HAS_BASE = filters.base.is_some(),
            LEVELS = levels,
            SPLITS = splits,
        );
        let kernel = Kernel::new("pyramid/finish.cu", "pyramid_finish", constants);
        let launch = Launch::flat(kernel, WARP * pyramid.sums(levels) / (pyramid.k * pyramid.k + 1));
        let arguments = [vec![plan.input(sums)], filters.inputs(plan), gradients.outputs(plan)].concat();
        let flops = ((splits + 3) * pyramid.sums(levels)) as u64;
        plan.step(format!("{}, sum", self.name), arguments, flops, Action::Launch(launch));
    }
}
