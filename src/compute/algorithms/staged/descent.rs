//! The way down: each level's analysis, convolution and scale, and their parameters' gradients.

use super::{Planes, Planner};
use crate::compute::algorithms::Unsupported;
use crate::compute::algorithms::pyramid::{BandTargets, Direction, FilterSet, Filters, Pyramid, Steps};
use crate::compute::plan::BufferId;
use crate::compute::problem::FilterNames;
use crate::compute::tensor::{Layout, Pair};

/// The tensors around one level's filters. Level 0 is the base convolution.
#[derive(Clone, Copy)]
pub struct LevelBuffers {
    /// The level's bands or, where the analysis is fused, the planes that they come from.
    input: BufferId,
    /// The intermediate tensor, if the convolution and the scale are separate steps.
    between: Option<BufferId>,
    /// `None` when only the parameters' gradients are wanted.
    pub filtered: Option<BufferId>,
}

impl Planner<'_, '_> {
    /// Analyses and filters each level, from the finest down. If the parameters' gradients are wanted too,
    /// `forward_levels` has the forward pass's buffers. Otherwise it is empty.
    pub(super) fn descend(
        &mut self,
        source: BufferId,
        forward_levels: &[LevelBuffers],
    ) -> Result<Vec<LevelBuffers>, Unsupported> {
        let mut levels = Vec::new();
        let mut low = Planes::Alone(source);
        for level in 0..=self.layer.levels {
            let buffers = if level == 0 {
                self.filter_level(level, source)?
            } else if self.fusions.analysis {
                let next = (level < self.layer.levels)
                    .then(|| self.buffer(&format!("LL{level}"), self.shape(level)));
                let buffers = self.analyse_and_filter_level(level, low.placement().0, next)?;
                low = next.map_or(low, Planes::Alone);
                buffers
            } else {
                let bands = self.buffer(&format!("level {level} bands"), self.filtered_shape(level));
                self.analyse(level, low, bands);
                low = Planes::LowBands(bands);
                self.filter_level(level, bands)?
            };
            if let Some(&forward) = forward_levels.get(level) {
                self.parameter_gradients(level, forward, buffers)?;
            }
            levels.push(buffers);
        }
        Ok(levels)
    }

    /// A depthwise convolution and a scale, of planes that are in memory.
    fn filter_level(&mut self, level: usize, input: BufferId) -> Result<LevelBuffers, Unsupported> {
        let between = (!self.fusions.scales).then(|| self.level_buffer(level, "unfinished"));
        let filtered = self.wants_result().then(|| self.level_buffer(level, "filtered"));
        let (to_convolve, to_scale) = match (between, self.direction) {
            (None, _) => ((input, filtered), None),
            (Some(between), Direction::Forward) => ((input, Some(between)), filtered.map(|to| (between, to))),
            (Some(between), Direction::Adjoint) => {
                self.scale(level, input, between);
                ((between, filtered), None)
            }
        };
        if let (source, Some(target)) = to_convolve {
            let name = self.step_name(level, if level == 0 { "base convolution" } else { "convolution" });
            let pyramid = self.pyramid(level, self.parameters(level, self.fusions.scales));
            pyramid.filter(self.plan, &name, self.direction, [source, target])?;
        }
        if let Some((source, target)) = to_scale {
            self.scale(level, source, target);
        }
        Ok(LevelBuffers { input, between, filtered })
    }

    /// The same with the analysis fused in: it reads the level above, and of the unfiltered bands writes only
    /// `low`.
    fn analyse_and_filter_level(
        &mut self,
        level: usize,
        input: BufferId,
        low: Option<BufferId>,
    ) -> Result<LevelBuffers, Unsupported> {
        let mut buffers = LevelBuffers { input, between: None, filtered: None };
        if !self.wants_result() {
            if let Some(low) = low {
                self.analyse(level, Planes::Alone(input), low);
            }
            return Ok(buffers);
        }
        let filtered = *buffers.filtered.insert(self.level_buffer(level, "filtered"));
        let bands = if self.fusions.scales { filtered } else { self.level_buffer(level, "unfinished") };
        let name = self.step_name(level, "analysis and convolution");
        let pyramid = self.pyramid(level, self.parameters(level, self.fusions.scales));
        let targets = BandTargets { bands, low };
        pyramid.planner(self.plan, &name).filter_bands(self.direction, input, targets)?;
        if bands != filtered {
            self.scale(level, bands, filtered);
        }
        Ok(buffers)
    }

    fn parameter_gradients(
        &mut self,
        level: usize,
        forward: LevelBuffers,
        backward: LevelBuffers,
    ) -> Result<(), Unsupported> {
        let mut gradients = Filters::gradients_named(self.plan, &self.names(level));
        let separate_scale = forward.between.zip(self.parameters(level, true).scale).zip(gradients.scale);
        if let Some(((unscaled, scale), scale_grad)) = separate_scale {
            // A scale is a depthwise filter of one tap.
            let one_tap = |weight| Filters { weight, bias: None, scale: None };
            let pyramid = Pyramid { k: 1, pad_before: 0, ..self.pyramid(level, one_tap(scale)) };
            let (name, set) = (self.step_name(level, "scale gradient"), self.set(level, one_tap(scale_grad)));
            pyramid.filter_gradients(self.plan, &name, [unscaled, backward.input], &set)?;
            gradients.scale = None;
        }
        let pyramid = self.pyramid(level, self.parameters(level, separate_scale.is_none()));
        let (name, set) = (self.step_name(level, "filter gradients"), self.set(level, gradients));
        let sources = [forward.input, backward.between.unwrap_or(backward.input)];
        pyramid.filter_gradients(self.plan, &name, sources, &set)
    }

    fn wants_result(&self) -> bool {
        match self.direction {
            Direction::Forward => self.plan.problem.pass.wants_output(),
            Direction::Adjoint => self.plan.problem.pass.wants_input_gradient(),
        }
    }

    fn level_buffer(&mut self, level: usize, state: &str) -> BufferId {
        let name = if level == 0 { format!("{state} base") } else { format!("{state} level {level}") };
        self.buffer(&name, self.filtered_shape(level))
    }

    fn names(&self, level: usize) -> FilterNames {
        level.checked_sub(1).map_or(FilterNames::wtconv_base(self.layer.bias), FilterNames::wtconv_level)
    }

    pub(super) fn parameters(&self, level: usize, with_scale: bool) -> Filters {
        let filters = Filters::named(self.plan, &self.names(level));
        Filters { scale: filters.scale.filter(|_| with_scale), ..filters }
    }

    fn analyses_in_filter(&self, level: usize) -> bool {
        level > 0 && self.fusions.analysis
    }

    fn set(&self, level: usize, filters: Filters) -> FilterSet {
        match self.analyses_in_filter(level) {
            true => FilterSet { base: None, levels: vec![filters] },
            false => FilterSet { base: Some(filters), levels: Vec::new() },
        }
    }

    fn pyramid(&self, level: usize, filters: Filters) -> Pyramid {
        let shape =
            if self.analyses_in_filter(level) { self.shape(level - 1) } else { self.filtered_shape(level) };
        let k = self.layer.k;
        Pyramid {
            shape,
            layout: Layout::Nchw,
            k,
            pad_before: (k - 1) / 2,
            stride: Pair::ONE,
            filters: self.set(level, filters),
        }
    }
}
