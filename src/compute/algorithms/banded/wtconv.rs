//! WTConv as launches of `cuda/banded/wtconv_filter.cu` and `wtconv_correlate.cu`. Planes that do not fit on
//! chip are cut into regions, which have room for two levels. The deeper ones are then a pyramid of their own.

use super::block::{Activations, MATRIX_BYTES, Schedule, Warp, row_product_turns};
use super::planes::{Plane, Planes, SharedMemory, Strips};
use crate::compute::algorithms::pyramid::{Direction, FilterSet, LowScale, Pyramid, Steps};
use crate::compute::algorithms::{Cores, Unsupported};
use crate::compute::device::{Gpu, WARP};
use crate::compute::plan::{
    Action, Argument, BufferId, Constants, Launch, PlanBuilder, Step, Unit, constants,
};
use crate::compute::problem::Pass;
use crate::compute::tensor::{DType, Pair};

/// A wider filter's band does not fit the K of one MMA.
const MOST_K: usize = 5;
/// Regions of deeper pyramids would be mostly margin.
const MOST_LEVELS_IN_A_REGION: usize = 2;
/// The pixels that a level's filters reach on the level before.
const REACH: usize = 4;
/// Beside the results, the merged taps and each level's means and results are rounded to the type.
const ERROR_GROWTH: f64 = 1.6;
/// The overhead of one more launch.
const LAUNCH_CYCLES: f64 = 5000.0;

/// A pyramid's steps on tensor cores.
pub struct Banded<'a> {
    pyramid: &'a Pyramid,
    activations: Activations,
    gpu: Gpu,
    /// How many levels other launches have taken off the layer's input.
    levels_before: usize,
}

impl<'a> Banded<'a> {
    /// `None` if the filter is too wide, or if the card has no tensor cores for the type's 16 bits.
    pub fn of(pyramid: &'a Pyramid, plan: &PlanBuilder<'_>) -> Option<Self> {
        let (gpu, problem) = (plan.device.gpu()?, plan.problem);
        let activations = Activations { shape: pyramid.shape, dtype: problem.dtype, layout: pyramid.layout };
        (Unit::for_gemm(problem.dtype, gpu) == Unit::Tensor && pyramid.k <= MOST_K).then_some(Self {
            pyramid,
            activations,
            gpu,
            levels_before: 0,
        })
    }

    /// The best schedule that `warp` can make of a region and a number of levels.
    fn choose(
        &self,
        is_weight_gradient: bool,
        warp: impl Fn(Pair, usize, SharedMemory) -> Warp,
    ) -> Result<(Schedule, usize), Unsupported> {
        let (activations, all) = (self.activations, self.pyramid.filters.levels.len());
        let with_levels = |levels: usize| {
            let is_usable =
                |region: &Pair| levels <= MOST_LEVELS_IN_A_REGION || *region == activations.shape.plane();
            let warps = activations.regions().into_iter().filter(is_usable).flat_map(|region| {
                let warp = &warp;
                activations
                    .slot_choices(region, is_weight_gradient)
                    .map(move |shared| warp(region, levels, shared))
            });
            Some((Schedule::best(activations, warps, self.gpu)?, levels))
        };
        // Deep levels take two more launches, for a sixteenth of the input. A filter must first read all of it again.
        let with_deep = if is_weight_gradient { 1.15 } else { 1.4 };
        let cycles = |(schedule, levels): &(Schedule, usize)| match *levels < all {
            true => 2.0 * LAUNCH_CYCLES + with_deep * schedule.cycles,
            false => schedule.cycles,
        };
        let counts =
            [all].into_iter().chain((all > MOST_LEVELS_IN_A_REGION).then_some(MOST_LEVELS_IN_A_REGION));
        let best = counts.filter_map(with_levels).min_by(|a, b| cycles(a).total_cmp(&cycles(b)));
        best.ok_or_else(|| Unsupported("has too many planes for its kernels on tensor cores".into()))
    }

    /// Places a level of a pyramid whose first `filtered` levels need margins.
    fn place(
        &self,
        shared: &mut SharedMemory,
        region: Pair,
        level: usize,
        filtered: usize,
        spare: usize,
    ) -> Plane {
        let reach = if level < filtered { REACH << (filtered - 1 - level) } else { 0 };
        let margin = self.activations.where_cut(region, Pair::both(reach));
        shared.plane(
            self.activations.shape.plane().at_level(level),
            region.at_level(level),
            [margin; 2],
            spare,
        )
    }

    fn has_deep(&self, levels: usize) -> bool {
        levels < self.pyramid.filters.levels.len()
    }

    fn constants(&self, levels: usize, direction: Direction) -> Constants {
        constants!(
            Argument0 = self.activations.dtype,
            Argument1 = self.activations.dtype,
            Parameter = self.activations.dtype,
            K = self.pyramid.k,
            BEFORE = self.pyramid.reach_before(direction),
            HAS_BASE = self.pyramid.filters.base.is_some(),
            LEVELS = levels,
            HAS_DEEP = self.has_deep(levels),
        )
    }

    fn filtering(&self, direction: Direction, region: Pair, levels: usize, mut shared: SharedMemory) -> Warp {
        let k = self.pyramid.k;
        let (mut inputs, mut outputs, mut mmas, mut instructions) = (Vec::new(), Vec::new(), 0, 0);
        let mut strip_pairs = Vec::new();
        for level in 0..levels {
            let shift = Strips::shift(region.at_level(level), shared.slots);
            let input = self.place(&mut shared, region, level, levels, shift);
            let above = 2 * self.pyramid.reach_before(direction) as i64;
            let strips = Strips::new(&input, input.region, shared.slots, 2 * k, above);
            strip_pairs.push(strips.pairs);
            mmas += strips.mmas;
            instructions += 50 + strips.instructions;
            inputs.push(input);
            outputs.push(input.overwritten(input.size, input.region, shift));
        }
        outputs.extend(self.has_deep(levels).then(|| self.place(&mut shared, region, levels, 0, 0)));
        let is_adjoint = direction == Direction::Adjoint;
        let strides = [self.pyramid.stride, Pair::ONE];
        Warp {
            instructions: instructions + pooling_instructions(&inputs, shared.slots),
            inputs: Planes { stride: strides[usize::from(!is_adjoint)], levels: inputs },
            outputs: Planes { stride: strides[usize::from(is_adjoint)], levels: outputs },
            floats_at: shared.allocate(16 * k * (k + 1) * (levels + 1)),
            shared,
            mmas,
            registers: if region.y <= 16 { 80 } else { 96 },
            sums: None,
            constants: [
                self.constants(levels, direction),
                constants!(IS_ADJOINT = is_adjoint, STRIP_PAIRS = strip_pairs),
            ]
            .concat(),
        }
    }

    fn correlating(&self, region: Pair, levels: usize, mut shared: SharedMemory) -> Warp {
        let (k, has_base) = (self.pyramid.k, self.pyramid.filters.base.is_some());
        let matrices = |level: usize| 2 * k + if level == 0 && has_base { 3 } else { 0 };
        let (mut inputs, mut grads) = (Vec::new(), Vec::new());
        for level in 0..levels + usize::from(self.has_deep(levels)) {
            inputs.push(self.place(&mut shared, region, level, levels, 0));
            grads.push(self.place(&mut shared, region, level, 0, 0));
            // The matrices take the place of level 0, which is used first.
            shared.allocate((matrices(0) * MATRIX_BYTES).saturating_sub(shared.bytes));
        }
        let turns =
            |level: usize| row_product_turns(grads[level].region, shared.slots, self.activations.dtype);
        let mmas = (0..levels).map(|level| turns(level) * 4 * matrices(level)).sum();
        let of_levels: usize = (0..levels).map(|level| 160 + turns(level) * 160).sum();
        let further = constants!(SCRATCH_AT = 0_usize, LEVELS_BEFORE = self.levels_before);
        Warp {
            instructions: mmas
                + of_levels
                + pooling_instructions(&inputs, shared.slots)
                + pooling_instructions(&grads, shared.slots),
            inputs: Planes { stride: Pair::ONE, levels: inputs },
            outputs: Planes { stride: self.pyramid.stride, levels: grads },
            shared,
            floats_at: 0,
            mmas,
            registers: if levels > 4 { 168 } else { 128 },
            sums: Some(self.pyramid.sums(levels)),
            constants: [self.constants(levels, Direction::Forward), further].concat(),
        }
    }

    /// Has `build` add the steps of the levels after these, with two buffers of their size.
    fn with_deep_levels(
        &self,
        plan: &mut PlanBuilder<'_>,
        levels: usize,
        names: [&str; 2],
        build: impl FnOnce(&mut PlanBuilder<'_>, &Banded<'_>, [BufferId; 2]) -> Result<(), Unsupported>,
    ) -> Result<(), Unsupported> {
        let (pyramid, levels_before) = (&self.pyramid.below(levels), self.levels_before + levels);
        let activations = Activations { shape: pyramid.shape, ..self.activations };
        let buffers = names.map(|name| {
            plan.workspace(format!("{name} {levels_before}"), activations.dtype, pyramid.shape.elements())
        });
        build(plan, &Banded { pyramid, activations, gpu: self.gpu, levels_before }, buffers)
    }

    fn push(
        &self,
        plan: &mut PlanBuilder<'_>,
        name: &str,
        arguments: Vec<Argument>,
        flops: u64,
        launch: Launch,
    ) {
        Cores::record(plan, Unit::Tensor);
        plan.allow_error_growth(ERROR_GROWTH);
        plan.push(Step {
            name: name.into(),
            arguments,
            flops,
            unit: Unit::Tensor,
            action: Action::Launch(launch),
        });
    }
}

impl Steps for Banded<'_> {
    fn filter(
        &self,
        plan: &mut PlanBuilder<'_>,
        name: &str,
        direction: Direction,
        [source, target]: [BufferId; 2],
    ) -> Result<(), Unsupported> {
        let (schedule, levels) =
            self.choose(false, |region, levels, shared| self.filtering(direction, region, levels, shared))?;
        let stride = if plan.problem.pass == Pass::Dgrad { Pair::ONE } else { self.pyramid.stride };
        plan.draw_tiles(
            schedule.tiling(stride).with_margin(schedule.region(), schedule.warp.inputs.levels[0].before),
        );
        let mut deep = None;
        if self.has_deep(levels) {
            self.with_deep_levels(
                plan,
                levels,
                ["means of level", "result of level"],
                |plan, below, [means, result]| {
                    self.pyramid.planner(plan, name).shrink(
                        LowScale::Means,
                        schedule.warp.inputs.stride,
                        [source, means],
                    );
                    deep = Some(result);
                    below.filter(plan, &format!("{name}, deep levels"), direction, [means, result])
                },
            )?;
        }
        let planes = vec![plan.input(source), plan.output(target), plan.input(deep)];
        let arguments = [planes, self.pyramid.filters.down_to(levels).inputs(plan)].concat();
        self.push(plan, name, arguments, schedule.flops(), schedule.launch("wtconv_filter"));
        Ok(())
    }

    fn filter_gradients(
        &self,
        plan: &mut PlanBuilder<'_>,
        name: &str,
        sources: [BufferId; 2],
        gradients: &FilterSet,
    ) -> Result<(), Unsupported> {
        let (schedule, levels) =
            self.choose(true, |region, levels, shared| self.correlating(region, levels, shared))?;
        let correlate = |plan: &mut PlanBuilder<'_>, means: [Option<BufferId>; 2]| {
            let sums =
                plan.workspace("partial sums", DType::F32, schedule.splits * self.pyramid.sums(levels));
            let outputs = [Some(sums), means[0], means[1]].map(|buffer| plan.output(buffer));
            let arguments = [&sources.map(|source| plan.input(source))[..], &outputs].concat();
            self.push(plan, name, arguments, schedule.flops(), schedule.launch("wtconv_correlate"));
            self.pyramid.planner(plan, name).finish(levels, schedule.splits, sums, gradients);
        };
        if !self.has_deep(levels) {
            correlate(plan, [None; 2]);
            return Ok(());
        }
        self.with_deep_levels(
            plan,
            levels,
            ["means of level", "means of dy of level"],
            |plan, below, means| {
                correlate(plan, means.map(Some));
                below.filter_gradients(plan, &format!("{name}, deep levels"), means, &gradients.below(levels))
            },
        )
    }
}

/// What a warp spends on making each of these planes but the first from the one before.
fn pooling_instructions(planes: &[Plane], slots: usize) -> usize {
    planes[1..]
        .iter()
        .map(|plane| (slots * plane.stored.x).div_ceil(WARP) * (20 + 8 * plane.stored.y.div_ceil(4)))
        .sum()
}
