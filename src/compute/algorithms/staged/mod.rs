//! WTConv one operation at a time, through memory: down the pyramid, filtering each level, and up again. The
//! input's gradient takes the same path with the adjoint of each step. With no fusion this is
//! `wt-reference`'s plan, and with all three it is `wt-fused`'s.

mod descent;
mod elementwise;
mod transform;
pub mod worked;

use descent::LevelBuffers;

use super::Unsupported;
use super::pyramid::{Direction, Layer, Pyramid};
use crate::compute::plan::{Action, Argument, BufferId, Launch, PlanBuilder};
use crate::compute::problem::{Operator, WtConv, names};
use crate::compute::tensor::{Pair, Shape};
use crate::compute::wavelet::{FilterBank, FilterPair};

#[derive(Clone, Copy, Debug)]
pub struct Fusions {
    pub analysis: bool,
    pub synthesis: bool,
    pub scales: bool,
}

pub fn build(plan: &mut PlanBuilder<'_>, fusions: Fusions) -> Result<(), Unsupported> {
    let Operator::WtConv(layer) = plan.problem.operator else { unreachable!("checked against `operators`") };
    Pyramid::check_limits(layer.k, 1)?;
    if fusions.analysis || fusions.synthesis {
        Pyramid::check_wavelet(layer.wavelet)?;
    }
    plan.explain(move |small| worked::example(small, Some(fusions)));
    // Every step rounds what it writes.
    plan.allow_error_growth(2.5);
    let (pass, is_strided) = (plan.problem.pass, layer.stride != Pair::ONE);

    let mut forward = Vec::new();
    if pass.wants_output() || pass.wants_parameter_gradients() {
        let mut planner = Planner { plan, layer, fusions, direction: Direction::Forward };
        forward = planner.descend(planner.plan.operand(names::INPUT), &[])?;
        if pass.wants_output() {
            let output = planner.plan.operand(names::OUTPUT);
            let every_pixel =
                if is_strided { planner.buffer("unstrided output", planner.shape(0)) } else { output };
            planner.ascend(&forward, every_pixel);
            if is_strided {
                planner.stride(every_pixel, output);
            }
        }
    }
    if pass.wants_input_gradient() || pass.wants_parameter_gradients() {
        let mut planner = Planner { plan, layer, fusions, direction: Direction::Adjoint };
        let output_grad = planner.plan.operand(names::OUTPUT_GRAD);
        let every_pixel =
            if is_strided { planner.buffer("unstrided output", planner.shape(0)) } else { output_grad };
        if is_strided {
            planner.stride(output_grad, every_pixel);
        }
        let levels = planner.descend(every_pixel, &forward)?;
        if pass.wants_input_gradient() {
            planner.ascend(&levels, planner.plan.operand(names::INPUT_GRAD));
        }
    }
    let (WtConv { k, stride, levels, .. }, bank) = (layer, FilterBank::of(layer.wavelet));
    Layer { k, pad_before: (k - 1) / 2, stride, levels, bank, are_levels_in_memory: true }.draw(plan);
    Ok(())
}

/// Adds the steps of one direction.
struct Planner<'a, 'plan> {
    plan: &'a mut PlanBuilder<'plan>,
    layer: WtConv,
    fusions: Fusions,
    direction: Direction,
}

/// Planes that have a buffer to themselves, or are the LL bands in a buffer of all four.
#[derive(Clone, Copy)]
enum Planes {
    Alone(BufferId),
    LowBands(BufferId),
}

impl Planes {
    /// The buffer, and how many planes apart these lie in it.
    fn placement(self) -> (BufferId, usize) {
        match self {
            Self::Alone(buffer) => (buffer, 1),
            Self::LowBands(buffer) => (buffer, 4),
        }
    }
}

impl Planner<'_, '_> {
    /// Synthesises the filtered levels, and adds them to the filtered base, into `target`.
    fn ascend(&mut self, levels: &[LevelBuffers], target: BufferId) {
        let filtered: Vec<BufferId> = levels.iter().filter_map(|buffers| buffers.filtered).collect();
        if self.fusions.synthesis {
            return self.synthesise_all(&filtered, target);
        }
        // A framework starts from zeros below the deepest level, and adds them like any other.
        let (dtype, deepest) = (self.plan.problem.dtype, self.shape(self.layer.levels));
        let mut deeper = self.plan.zeros("zeros", dtype, deepest.elements());
        for level in (1..=self.layer.levels).rev() {
            let low = self.buffer(&format!("summed LL{level}"), self.shape(level));
            self.add(level, Planes::LowBands(filtered[level]), deeper, low);
            let bands = self.concatenate(level, low, filtered[level]);
            deeper = self.synthesise(level, bands);
        }
        self.add(0, Planes::Alone(filtered[0]), deeper, target);
    }

    /// The shape of one band of a level; level 0 is the input.
    fn shape(&self, level: usize) -> Shape {
        self.plan.problem.input.at_level(level)
    }

    /// The shape of all that a level's filters slide over.
    fn filtered_shape(&self, level: usize) -> Shape {
        if level == 0 { self.shape(0) } else { self.shape(level - 1).bands() }
    }

    /// The wavelet's filters for the way down and for the way up. In the adjoint direction they change
    /// places.
    fn filters(&self) -> (FilterPair, FilterPair) {
        let FilterBank { analysis, synthesis } = FilterBank::of(self.layer.wavelet);
        match self.direction {
            Direction::Forward => (analysis, synthesis),
            Direction::Adjoint => (synthesis, analysis),
        }
    }

    fn buffer(&mut self, name: &str, shape: Shape) -> BufferId {
        let suffix = if self.direction == Direction::Adjoint { ".grad" } else { "" };
        self.plan.workspace(format!("{name}{suffix}"), self.plan.problem.dtype, shape.elements())
    }

    fn step_name(&self, level: usize, what: &str) -> String {
        let prefix = if self.direction == Direction::Adjoint { "backward, " } else { "" };
        if level == 0 { format!("{prefix}{what}") } else { format!("{prefix}level {level} {what}") }
    }

    /// Adds a step that is `launch` on a GPU and `host` on the CPU.
    fn step(&mut self, name: String, arguments: &[Argument], flops: u64, launch: Launch, host: Action) {
        let action = if self.plan.device.gpu().is_some() { Action::Launch(launch) } else { host };
        self.plan.step(name, arguments, flops, action);
    }
}
