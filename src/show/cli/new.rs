//! `convscope new`.

use std::path::PathBuf;

use clap::Args;

use super::{Failure, output, problems};
use crate::measure::session::write_start;

#[derive(Args)]
pub struct Arguments {
    /// A new file that ends in .cu or .py
    file: PathBuf,
    /// The problem that it is to compute
    #[arg(long = "for", value_name = "PROBLEM", default_value = "conv 32x64x56x56 out=64 k=3 pad=1")]
    problem: String,
}

pub fn new(Arguments { file, problem }: &Arguments) -> Result<(), Failure> {
    let problem = problems::parse(problem)?;
    write_start(file, &problem).map_err(|error| Failure::Usage(error.to_string()))?;
    let name = file.to_string_lossy();
    let quoted = shlex::try_quote(&name).unwrap_or_default();
    output::note(&format!("try it with: convscope run \"{problem}\" --algo {quoted}"));
    Ok(())
}
