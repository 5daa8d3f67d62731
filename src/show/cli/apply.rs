//! `convscope apply`.

use std::path::PathBuf;

use clap::Args;

use super::{Failure, LimitArgs, OverwriteArgs, TargetArgs, output, problems};
use crate::compute::algorithms::Selection;
use crate::measure::import::weights;
use crate::measure::profile::{self, user_values};
use crate::measure::session::{FileKind, tensors};

#[derive(Args)]
pub struct Arguments {
    /// Such as "wtconv 1x3x224x224 levels=3"
    #[arg(required = true)]
    problem: Vec<String>,
    /// The algorithm and its options
    #[arg(long)]
    algo: Selection,
    /// A safetensors file with the input and the parameters, in PyTorch's names and shapes; repeatable
    #[arg(long, value_name = "IN", required = true)]
    tensors: Vec<PathBuf>,
    /// The layer's name in a whole checkpoint, such as layer1.0.conv2
    #[arg(long)]
    prefix: Option<String>,
    /// The safetensors file to write the results to, in f32
    #[arg(long)]
    out: PathBuf,
    #[command(flatten)]
    overwrite: OverwriteArgs,
    #[command(flatten)]
    limit: LimitArgs,
    #[command(flatten)]
    target: TargetArgs,
}

pub fn apply(arguments: &Arguments) -> Result<(), Failure> {
    let text = arguments.problem.join(" ");
    let stated = problems::parse(&text)?;
    super::keep_apart(
        arguments.tensors.iter().map(PathBuf::as_path).chain(arguments.algo.path()),
        &arguments.out,
    )?;
    arguments.overwrite.check(&arguments.out, FileKind::Safetensors)?;
    let prefix = arguments.prefix.as_deref().unwrap_or_default();
    let given = weights::read(&arguments.tensors, prefix, stated, &text)?;
    let problem = given.problem;
    if problem != stated {
        output::note(&format!("by its tensors, the layer is {problem}"));
    }
    if given.drops_bias {
        output::note("the layer's bias is left out, as bias=false asks");
    }
    user_values::check_range(problem.dtype, &given.tensors).map_err(Failure::Failed)?;
    let backend = arguments.target.open()?;
    let plan = arguments.algo.plan_within(&problem, backend.device(), arguments.limit.workspace_limit);
    let plan =
        plan.map_err(|reason| Failure::Usage(format!("{} does not apply: it {reason}", arguments.algo)))?;
    let results = profile::apply(backend.as_ref(), &plan, &problem, |name| &given.tensors[name].values)?;
    let verified = user_values::verify(&plan, &problem, &given.tensors, &results);
    let remarks = verified
        .map_err(|fault| Failure::Failed(format!("{}'s result is not written: {fault}", arguments.algo)))?;
    remarks.iter().for_each(|remark| output::note(remark));
    Ok(tensors::write(&arguments.out, &given.as_stored(results))?)
}
