//! `convscope export`.

use std::path::PathBuf;

use clap::Args;

use super::{Failure, OverwriteArgs, problems};
use crate::measure::session::{FileKind, Session};
use crate::show::chart::drawing::{DARK, LIGHT};
use crate::show::export::{self, Chart};

#[derive(Args)]
pub struct Arguments {
    /// A saved session
    file: PathBuf,
    /// A chart for .svg or .png, a table for .csv, .json or .md, and a report for .html
    #[arg(long)]
    out: PathBuf,
    /// Which chart a picture has. A timeline in .json is a trace for Perfetto [default: roofline]
    #[arg(long, value_enum)]
    chart: Option<Chart>,
    /// Only this problem's runs [default: all, and in a chart the one that the session shows]
    #[arg(long)]
    problem: Option<String>,
    /// Light on dark
    #[arg(long)]
    dark: bool,
    #[command(flatten)]
    overwrite: OverwriteArgs,
}

pub fn export(Arguments { file, out, chart, problem, dark, overwrite }: &Arguments) -> Result<(), Failure> {
    let kind = export::kind_of(out, chart.unwrap_or(Chart::Roofline)).map_err(Failure::Usage)?;
    if !matches!(kind, FileKind::Svg | FileKind::Png | FileKind::Trace) && chart.is_some() {
        return Err(Failure::Usage(
            "--chart is for a file that ends in .svg or .png, or for a timeline in .json".into(),
        ));
    }
    super::keep_apart([file], out)?;
    overwrite.check(out, kind)?;
    let mut session = Session::open(file)?;
    if let Some(problem) = problem.as_deref().map(problems::parse).transpose()? {
        session.keep_only(problem);
        if session.runs.is_empty() {
            return Err(Failure::Usage(format!(
                "'{}' has no run of {problem}: `convscope show` lists them",
                file.display()
            )));
        }
    }
    Ok(export::write(&session, out, chart.unwrap_or(Chart::Roofline), if *dark { &DARK } else { &LIGHT })?)
}
