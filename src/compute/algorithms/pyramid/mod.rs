//! Depthwise filtering of planes and of their Haar pyramids, on chip. With no levels it is a
//! depthwise convolution, with one level and no base it is one step of the paper's fused WTConv, and
//! with everything it is the whole layer.

mod diagram;
mod gpu;
mod host;

pub use diagram::Layer;
pub use gpu::{LowScale, ROWS, THREADS, TILE_TUNING, TUNING};

use super::Unsupported;
use crate::compute::plan::diagram::Tiling;
use crate::compute::plan::{Argument, BufferId, PlanBuilder};
use crate::compute::problem::{FilterNames, Operator, Pass, Wavelet, gradient_of, names};
use crate::compute::tensor::{Layout, Pair, Shape};
use crate::compute::wavelet::FilterBank;

const MAX_K: usize = 15;
const MAX_LEVELS: usize = 8;

/// One depthwise convolution's parameters, or their gradients: `scale · (weight ⋆ x + bias)`.
/// A level has four filters and scales for each channel, and no bias.
#[derive(Clone, Copy, Debug)]
pub struct Filters {
    pub weight: BufferId,
    pub bias: Option<BufferId>,
    pub scale: Option<BufferId>,
}

impl Filters {
    pub fn named(plan: &PlanBuilder<'_>, names: &FilterNames) -> Self {
        Self::look_up(names, |name| plan.operand(name))
    }

    pub fn gradients_named(plan: &PlanBuilder<'_>, names: &FilterNames) -> Self {
        Self::look_up(names, |name| plan.operand(&gradient_of(name)))
    }

    fn look_up(names: &FilterNames, find: impl Fn(&str) -> BufferId) -> Self {
        Self {
            weight: find(&names.weight),
            bias: names.bias.as_deref().map(&find),
            scale: names.scale.as_deref().map(&find),
        }
    }
}

/// The filters of the plane itself and of each Haar level, finest first.
#[derive(Clone, Debug)]
pub struct FilterSet {
    pub base: Option<Filters>,
    pub levels: Vec<Filters>,
}

impl FilterSet {
    fn iter(&self) -> impl Iterator<Item = &Filters> {
        self.base.iter().chain(&self.levels)
    }

    /// The set's buffers in the order of `FilterSet` in `cuda/pyramid/parameters.cuh`, `None` for those
    /// that it lacks.
    fn buffers(&self) -> impl Iterator<Item = Option<BufferId>> {
        let of = |filters: Filters| [Some(filters.weight), filters.bias, filters.scale];
        self.base.map_or([None; 3], of).into_iter().chain(self.levels.iter().copied().flat_map(of))
    }

    pub fn inputs(&self, plan: &PlanBuilder<'_>) -> Vec<Argument> {
        self.buffers().map(|buffer| plan.input(buffer)).collect()
    }

    fn outputs(&self, plan: &PlanBuilder<'_>) -> Vec<Argument> {
        self.buffers().map(|buffer| plan.output(buffer)).collect()
    }

    /// The base and the first `levels` levels.
    pub fn down_to(&self, levels: usize) -> Self {
        Self { base: self.base, levels: self.levels[..levels].to_vec() }
    }

    /// The levels after the first `levels`.
    pub fn below(&self, levels: usize) -> Self {
        Self { base: None, levels: self.levels[levels..].to_vec() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    /// The adjoint, which gives the input's gradient: filters flipped, no bias, and the source spread
    /// with zeros where the forward pass strides.
    Adjoint,
}

/// `y = base(x) + Σ levels`, every `stride`-th pixel.
#[derive(Clone, Debug)]
pub struct Pyramid {
    /// The shape of `x`.
    pub shape: Shape,
    /// On the CPU it must be NCHW.
    pub layout: Layout,
    /// The side of the square filters.
    pub k: usize,
    /// Zeros above and to the left; `k - 1 - pad_before` lie below and to the right.
    pub pad_before: usize,
    pub stride: Pair,
    pub filters: FilterSet,
}

impl Pyramid {
    /// Says why this size of filter or pyramid cannot be planned, if it cannot.
    pub fn check_limits(k: usize, levels: usize) -> Result<(), Unsupported> {
        if k > MAX_K {
            return Err(Unsupported(format!("takes k up to {MAX_K}, not {k}")));
        }
        if levels > MAX_LEVELS {
            return Err(Unsupported(format!("takes up to {MAX_LEVELS} levels, not {levels}")));
        }
        Ok(())
    }

    pub fn check_wavelet(wavelet: Wavelet) -> Result<(), Unsupported> {
        let name = wavelet.name();
        match wavelet.is_haar() {
            true => Ok(()),
            false => Err(Unsupported(format!(
                "needs Haar, whose blocks do not overlap; {name} runs in wt-reference"
            ))),
        }
    }

    /// How far the filter, flipped in the adjoint direction, reaches up and to the left.
    pub fn reach_before(&self, direction: Direction) -> usize {
        match direction {
            Direction::Forward => self.pad_before,
            Direction::Adjoint => self.k - 1 - self.pad_before,
        }
    }

    /// The pyramid of the levels after the first `levels`, on the last of those.
    pub fn below(&self, levels: usize) -> Self {
        Self {
            shape: self.shape.at_level(levels),
            stride: Pair::ONE,
            filters: self.filters.below(levels),
            ..*self
        }
    }

    /// The floats of partial sums that the base and the first `levels` levels have: each filter's taps and bias.
    pub fn sums(&self, levels: usize) -> usize {
        self.shape.c * (usize::from(self.filters.base.is_some()) + 4 * levels) * (self.k * self.k + 1)
    }

    /// For adding steps of this name.
    pub fn planner<'a, 'plan>(
        &'a self,
        plan: &'a mut PlanBuilder<'plan>,
        name: &'a str,
    ) -> Planner<'a, 'plan> {
        Planner { pyramid: self, plan, name }
    }

    /// Adds whatever the problem's pass asks for, where this pyramid is the whole layer.
    pub fn plan_layer(
        &self,
        plan: &mut PlanBuilder<'_>,
        steps: &dyn Steps,
        gradients: impl FnOnce(&PlanBuilder<'_>) -> FilterSet,
    ) -> Result<(), Unsupported> {
        let pass = plan.problem.pass;
        if pass.wants_output() {
            let planes = [names::INPUT, names::OUTPUT].map(|name| plan.operand(name));
            steps.filter(plan, "forward", Direction::Forward, planes)?;
        }
        if pass.wants_input_gradient() {
            let planes = [names::OUTPUT_GRAD, names::INPUT_GRAD].map(|name| plan.operand(name));
            steps.filter(plan, "input gradient", Direction::Adjoint, planes)?;
        }
        if pass.wants_parameter_gradients() {
            let sources = [names::INPUT, names::OUTPUT_GRAD].map(|name| plan.operand(name));
            let gradients = gradients(plan);
            steps.filter_gradients(plan, "filter gradients", sources, &gradients)?;
        }
        let Self { k, pad_before, stride, .. } = *self;
        let (levels, bank) = (self.filters.levels.len(), FilterBank::of(Wavelet::HAAR));
        Layer { k, pad_before, stride, levels, bank, are_levels_in_memory: false }.draw(plan);
        Ok(())
    }

    /// Offers the regions as the diagram's tiles, if this pyramid filters the layer's own input.
    fn draw_regions(
        &self,
        plan: &mut PlanBuilder<'_>,
        computed_by: &'static str,
        region: Pair,
        margin: Pair,
    ) {
        let stride = match plan.problem.operator {
            _ if plan.problem.pass == Pass::Dgrad => Pair::ONE,
            Operator::WtConv(layer) => layer.stride,
            _ => self.stride,
        };
        if self.shape == plan.problem.input && self.filters.base.is_some() {
            plan.draw_tiles(
                Tiling::boxes(computed_by, self.shape.plane(), region, stride).with_margin(region, margin),
            );
        }
    }
}

/// One way to compute a pyramid. Each method adds steps whose names begin with `name`.
pub trait Steps {
    /// From the first of `planes` to the second: `y` from `x` or, in the adjoint direction, `dx` from `dy`.
    fn filter(
        &self,
        plan: &mut PlanBuilder<'_>,
        name: &str,
        direction: Direction,
        planes: [BufferId; 2],
    ) -> Result<(), Unsupported>;

    /// The gradient of every weight, bias and scale from `[x, dy]`, summed in the same order on every run.
    fn filter_gradients(
        &self,
        plan: &mut PlanBuilder<'_>,
        name: &str,
        sources: [BufferId; 2],
        gradients: &FilterSet,
    ) -> Result<(), Unsupported>;
}

/// On CUDA cores or the CPU.
impl Steps for Pyramid {
    fn filter(
        &self,
        plan: &mut PlanBuilder<'_>,
        name: &str,
        direction: Direction,
        [source, target]: [BufferId; 2],
    ) -> Result<(), Unsupported> {
        match plan.device.gpu() {
            Some(gpu) => self.planner(plan, name).filter_on_gpu(gpu, direction, source, target)?,
            None => self.planner(plan, name).filter_on_host(direction, source, target),
        }
        Ok(())
    }

    fn filter_gradients(
        &self,
        plan: &mut PlanBuilder<'_>,
        name: &str,
        sources: [BufferId; 2],
        gradients: &FilterSet,
    ) -> Result<(), Unsupported> {
        match plan.device.gpu() {
            Some(gpu) => self.planner(plan, name).gradients_on_gpu(gpu, sources, gradients)?,
            None => self.planner(plan, name).gradients_on_host(sources, gradients),
        }
        Ok(())
    }
}

/// Adds one pyramid's steps to a plan. Its methods for each device are in `gpu/` and `host/`.
pub struct Planner<'a, 'plan> {
    pyramid: &'a Pyramid,
    plan: &'a mut PlanBuilder<'plan>,
    name: &'a str,
}

/// Where [`Planner::filter_bands`] writes.
#[derive(Clone, Copy, Debug)]
pub struct BandTargets {
    /// The four filtered bands.
    pub bands: BufferId,
    /// The unfiltered LL band, from which the next level is made.
    pub low: Option<BufferId>,
}

impl Planner<'_, '_> {
    /// Stops before the synthesis. The pyramid must be in NCHW, with one level, no base and no stride.
    pub fn filter_bands(
        self,
        direction: Direction,
        source: BufferId,
        to: BandTargets,
    ) -> Result<(), Unsupported> {
        match self.plan.device.gpu() {
            Some(gpu) => self.filter_bands_on_gpu(gpu, direction, source, to)?,
            None => self.filter_bands_on_host(direction, source, to),
        }
        Ok(())
    }
}
