//! `convscope explain`.

mod card;
mod text;

pub use card::parse_real_device;

use std::collections::HashMap;

use clap::Args;
use rayon::prelude::*;
use serde::Serialize;

use card::{CardArgs, DeviceWithRoofs};

use super::output::{self, Format};
use super::problems::ProblemArgs;
use super::{Failure, LimitArgs};
use crate::compute::algorithms::{Selection, Unsupported};
use crate::compute::problem::{Problem, Suite};
use crate::measure::profile::Figures;
use crate::show::export::table::{NamesField, OptionsField};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    problems: ProblemArgs,
    /// An algorithm and its options; repeatable [default: all for this operator]
    #[arg(long)]
    algo: Vec<Selection>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    limit: LimitArgs,
    #[command(flatten)]
    card: CardArgs,
}

/// A suite, or with no name the problems that were listed outside any.
struct Section {
    suite: Option<String>,
    entries: Vec<Entry>,
}

struct Entry {
    problem: Problem,
    /// The names of the suite's layers that are this problem, and how often they occur in all.
    layers: Vec<String>,
    count: usize,
    explanations: Vec<Explanation>,
}

struct Explanation {
    selection: Selection,
    figures: Result<Figures, Unsupported>,
}

/// Scripts rely on these names.
#[derive(Serialize)]
struct Row<'a> {
    problem: String,
    algorithm: &'a str,
    options: OptionsField<'a>,
    device: &'a str,
    supported: bool,
    reason: Option<&'a str>,
    flops: u64,
    flops_executed: Option<u64>,
    bytes_model: Option<u64>,
    workspace_bytes: Option<u64>,
    peak_bytes: Option<u64>,
    parameters: u64,
    receptive_field_rows: usize,
    receptive_field_columns: usize,
    zero_share: Option<f64>,
    time_at_roof_us: Option<f64>,
    layer_time_at_roof_us: f64,
    layers: NamesField<'a>,
    count: usize,
    suite: Option<&'a str>,
    roofs_from: &'static str,
}

pub fn explain(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { problems, algo, format, limit, card } = arguments;
    let mut sections = sections(problems)?;
    let card = card.open()?;
    for Section { suite, entries } in &mut sections {
        // A suite's table has a column only for the algorithms that are asked for.
        if suite.is_some() && *format == Format::Table && algo.is_empty() {
            continue;
        }
        entries.par_iter_mut().for_each(|Entry { problem, explanations, .. }| {
            let explain = |selection: Selection| {
                let plan = selection.plan_within(problem, &card.device, limit.workspace_limit);
                Explanation { figures: plan.map(|plan| Figures::of(&plan)), selection }
            };
            *explanations = Selection::or_all_for(algo, problem).into_par_iter().map(explain).collect();
        });
    }
    let mut rows = Vec::new();
    for Section { suite, entries } in &sections {
        for entry in entries {
            rows.extend(entry.explanations.iter().map(|it| entry.row(it, suite.as_deref(), &card, *format)));
        }
    }
    Ok(output::print(*format, &rows, || text::report(&sections, algo, &card))?)
}

fn sections(arguments: &ProblemArgs) -> Result<Vec<Section>, Failure> {
    let mut entries = Vec::new();
    for problem in arguments.listed()? {
        entries.extend(arguments.variation().of(problem)?.into_iter().map(|problem| Entry::new(problem, 1)));
    }
    let mut sections = vec![Section { suite: None, entries }];
    for name in &arguments.suite {
        sections.extend(arguments.variants(name)?.into_iter().map(Section::of));
    }
    Ok(sections)
}

impl Section {
    fn of(suite: Suite) -> Self {
        let (mut entries, mut places) = (Vec::new(), HashMap::new());
        for layer in suite.layers {
            let place = *places.entry(layer.problem).or_insert_with(|| {
                entries.push(Entry::new(layer.problem, 0));
                entries.len() - 1
            });
            let entry = &mut entries[place];
            entry.layers.extend(Some(layer.name).filter(|name| !name.is_empty()));
            entry.count = entry.count.saturating_add(layer.count);
        }
        Self { suite: Some(suite.name), entries }
    }
}

impl Entry {
    fn new(problem: Problem, count: usize) -> Self {
        Self { problem, layers: Vec::new(), count, explanations: Vec::new() }
    }

    fn row<'a>(
        &'a self,
        explanation: &'a Explanation,
        suite: Option<&'a str>,
        card: &'a DeviceWithRoofs,
        format: Format,
    ) -> Row<'a> {
        let (Explanation { selection, figures: outcome }, is_nested) = (explanation, format == Format::Json);
        let (figures, field) = (outcome.as_ref().ok(), self.problem.receptive_field());
        let known = figures.and_then(Figures::if_known);
        Row {
            problem: self.problem.to_string(),
            algorithm: &selection.algorithm,
            options: OptionsField::new(&selection.options, is_nested),
            device: &card.device.name,
            supported: figures.is_some(),
            reason: outcome.as_ref().err().map(|unsupported| unsupported.0.as_str()),
            flops: self.problem.flops(),
            flops_executed: known.map(Figures::executed_flops),
            bytes_model: known.map(Figures::traffic_bytes),
            workspace_bytes: known.map(|figures| figures.workspace_bytes),
            peak_bytes: known.map(|figures| figures.peak_bytes),
            parameters: self.problem.parameter_count(),
            receptive_field_rows: field.y,
            receptive_field_columns: field.x,
            zero_share: figures.and_then(|figures| figures.zero_share),
            time_at_roof_us: figures
                .map(|figures| card.roofs.bound_of_plan(&self.problem, figures).time_us()),
            layer_time_at_roof_us: card.roofs.bound_of_layer(&self.problem).time_us(),
            layers: NamesField::new(self.layers.iter().map(String::as_str).collect(), is_nested),
            count: self.count,
            suite,
            roofs_from: card.basis.name(),
        }
    }
}
