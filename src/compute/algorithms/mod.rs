//! The algorithms. Each turns a problem into a plan, and is one line of [`Registry::built_in`].

mod banded;
mod cores;
mod correlation;
mod cudnn;
mod direct;
mod dwt;
pub mod gemm;
mod grouped;
mod im2col;
mod im2win;
mod layout;
mod occupancy;
pub mod paper;
mod planewise;
mod pyramid;
mod registry;
mod selection;
mod split_knit;
mod staged;
pub mod teaching;
pub mod user;
mod winograd;
mod wt_fused;
mod wt_onepass;
mod wt_reference;
mod zero_insert;

use cores::Cores;
pub use registry::Registry;
pub use selection::Selection;

use crate::compute::device::Device;
use crate::compute::plan::{OptionSpec, Options, Plan, PlanBuilder};
use crate::compute::problem::{Operator, Pass, Problem};
use crate::compute::tensor::{Layout, Pair};
use crate::units;

pub static PAPERS: &[&paper::Paper] =
    &[&wt_fused::paper::PAPER, &winograd::paper::PAPER, &im2win::paper::PAPER, &split_knit::paper::PAPER];

/// The algorithms that are usually the fastest for a problem of this kind and as accurate as its type, best first.
/// Some may not apply to it.
pub fn recommended(problem: &Problem, device: &Device) -> Vec<Selection> {
    let names: &[&str] = match problem.operator {
        Operator::Dwt(_) => &["dwt"],
        Operator::WtConv(_) => &["wt-onepass", "wt-reference"],
        _ if grouped::suits(problem) => &["direct"],
        Operator::Conv(_) if device.gpu().is_none() => &["direct"],
        Operator::Conv(conv) if conv.stride == Pair::ONE && conv.dilation == Pair::ONE => {
            &["im2win", "direct"]
        }
        // `split-knit` would load such an input one value at a time, where `im2win` copies it to NHWC.
        Operator::Conv(conv)
            if conv.stride == Pair::ONE && problem.dtype.bytes() == 2 && problem.layout == Layout::Nchw =>
        {
            &["im2win", "split-knit", "direct"]
        }
        Operator::Conv(conv) if conv.dilation == Pair::ONE && problem.pass != Pass::Dgrad => {
            &["im2win", "split-knit", "direct"]
        }
        Operator::Conv(_) | Operator::ConvTransposed { .. } => &["split-knit", "im2win", "direct"],
    };
    names.iter().map(|name| Selection::with_defaults(name)).collect()
}

pub struct Algorithm {
    pub name: String,
    pub summary: String,
    /// The first words of the problems that it is meant for.
    pub operators: Vec<&'static str>,
    /// The algorithm that this one reformulates.
    pub baseline: Option<String>,
    /// Options that change what is computed where. The tuner leaves them alone.
    pub switches: Vec<OptionSpec>,
    /// Options that change only the speed. The tuner searches them.
    pub tuning: Vec<OptionSpec>,
    /// Whether it runs only when it is named, and not among all that apply.
    pub is_on_request: bool,
    build: Box<Build>,
}

type Build = dyn Fn(&mut PlanBuilder<'_>) -> Result<(), Unsupported> + Send + Sync;

/// Why an algorithm does not apply to a problem or a device. Of several reasons it is the hardest to cure: the
/// operator, then the layer's geometry, then its pass and type, the device, and last the workspace limit.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Unsupported(pub String);

impl Algorithm {
    /// One with no baseline and no options. `build` adds its steps to a plan, or says why it cannot.
    pub fn new(
        name: &str,
        summary: &str,
        operators: &[&'static str],
        build: impl Fn(&mut PlanBuilder<'_>) -> Result<(), Unsupported> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.to_owned(),
            summary: summary.to_owned(),
            operators: operators.to_vec(),
            baseline: None,
            switches: Vec::new(),
            tuning: Vec::new(),
            is_on_request: false,
            build: Box::new(build),
        }
    }

    pub fn with_baseline(self, name: &str) -> Self {
        Self { baseline: Some(name.to_owned()), ..self }
    }

    pub fn only_on_request(self) -> Self {
        Self { is_on_request: true, ..self }
    }

    pub fn with_switches(mut self, options: &[OptionSpec]) -> Self {
        self.switches.extend_from_slice(options);
        self
    }

    pub fn with_tuning(mut self, options: &[OptionSpec]) -> Self {
        self.tuning.extend_from_slice(options);
        self
    }

    /// Whether it computes this problem's operator, whatever the sizes.
    pub fn is_meant_for(&self, problem: &Problem) -> bool {
        self.operators.contains(&problem.operator.name())
    }

    pub fn options(&self) -> impl Iterator<Item = &OptionSpec> {
        self.switches.iter().chain(&self.tuning)
    }

    pub fn plan(
        &self,
        problem: &Problem,
        device: &Device,
        options: &Options,
        workspace_limit: Option<u64>,
    ) -> Result<Plan, Unsupported> {
        if !self.is_meant_for(problem) {
            return Err(Unsupported(format!(
                "computes {}, not {}",
                self.operators.join(" and "),
                problem.operator.name()
            )));
        }
        // A file may hold any text as an option's value.
        if let Some(spec) = self.options().find(|spec| spec.values().all(|value| value != options.get(spec)))
        {
            return Err(Unsupported(format!("has no {}={}", spec.name, options.get(spec))));
        }
        let mut builder = PlanBuilder::new(problem, device, options, workspace_limit);
        (self.build)(&mut builder)?;
        let mut plan = builder.finish();
        // A shared planner also records options that this algorithm does not offer.
        plan.chosen.0.retain(|name, _| self.options().any(|spec| spec.name == *name));
        match (plan.arena().bytes, workspace_limit) {
            (need, Some(limit)) if need > limit => {
                let is_close = units::bytes(need) == units::bytes(limit);
                let [need, limit] = [need, limit]
                    .map(|bytes| if is_close { format!("{bytes} B") } else { units::bytes(bytes) });
                Err(Unsupported(format!("needs {need} of workspace, and the limit is {limit}")))
            }
            _ => Ok(plan),
        }
    }
}
