//! What `explain` prints for people.

use super::card::DeviceWithRoofs;
use super::{Entry, Explanation, Section};
use crate::compute::algorithms::Selection;
use crate::compute::problem::Problem;
use crate::measure::analysis::{Basis, Bound, Roofs};
use crate::show::chart::figures::zeros_remark;
use crate::show::cli::output;
use crate::units;

/// A suite's entries are explained for exactly the `asked` algorithms.
pub fn report(sections: &[Section], asked: &[Selection], card: &DeviceWithRoofs) -> String {
    let mut parts = Vec::new();
    for Section { suite, entries } in sections {
        match suite {
            Some(name) => parts.push(suite_table(name, entries, asked, card)),
            None => {
                for Entry { problem, explanations, .. } in entries {
                    parts.push(heading(problem, card));
                    parts.extend(explanations.iter().map(|it| steps(it, problem, &card.roofs)));
                }
            }
        }
    }
    parts.push(legend(card));
    parts.join("\n")
}

fn legend(DeviceWithRoofs { device, roofs, basis }: &DeviceWithRoofs) -> String {
    let basis = match basis {
        Basis::Measured => format!("the ceilings measured on {}", device.name),
        Basis::Recorded => format!("the ceilings measured on {} for the built-in recording", device.name),
        Basis::DataSheet(source) => format!("the data-sheet rates of the {} ({source})", device.name),
        Basis::Typed => "the rates that you typed".into(),
    };
    let tensor = roofs.tensor_flops_per_s.map(|rate| format!(", tensor cores {}", units::rate(rate, "FLOP")));
    format!(
        "A time at the roof is a bound, not a measurement.\nIt is from {basis}:\nDRAM {}, f32 {}{}.\n",
        units::rate(roofs.dram_bytes_per_s, "B"),
        units::rate(roofs.f32_flops_per_s, "FLOP"),
        tensor.unwrap_or_default()
    )
}

fn binding_roof(bound: Bound, arithmetic: &'static str) -> &'static str {
    if bound.memory_us >= bound.arithmetic_us { "DRAM" } else { arithmetic }
}

/// A layer's time at the roof, and which roof that is.
fn layer_bound(problem: &Problem, roofs: &Roofs) -> (f64, &'static str) {
    let arithmetic =
        if roofs.unit_for(problem.dtype).is_scalar() { "f32 arithmetic" } else { "tensor cores" };
    let bound = roofs.bound_of_layer(problem);
    (bound.time_us(), binding_roof(bound, arithmetic))
}

fn suite_table(
    name: &str,
    entries: &[Entry],
    asked: &[Selection],
    DeviceWithRoofs { device, roofs, basis }: &DeviceWithRoofs,
) -> String {
    let of_layer = |entry: &Entry| layer_bound(&entry.problem, roofs);
    let of_plan = |entry: &Entry, index: usize| {
        let figures = entry.explanations[index].figures.as_ref().ok()?;
        Some(roofs.bound_of_plan(&entry.problem, figures).time_us())
    };
    let cell = |time_us: Option<f64>| time_us.map_or("n/a".into(), units::time);
    let total_us: f64 = entries.iter().map(|entry| entry.count as f64 * of_layer(entry).0).sum();
    let line = |entry: &Entry| {
        let (time_us, roof) = of_layer(entry);
        let share = format!("{:.1}%", 100.0 * entry.count as f64 * time_us / total_us);
        let names = match &entry.layers[..] {
            [] => "–".into(),
            [only] => only.clone(),
            [first, others @ ..] => format!("{first} and {} more", others.len()),
        };
        let mut cells = vec![names, entry.count.to_string(), units::time(time_us), roof.into(), share];
        cells.extend((0..asked.len()).map(|index| cell(of_plan(entry, index))));
        cells.push(entry.problem.to_string());
        cells
    };
    let count = entries.iter().map(|entry| entry.count).fold(0, usize::saturating_add);
    let mut total = vec![
        "total, by counts".into(),
        count.to_string(),
        units::time(total_us),
        String::new(),
        String::new(),
    ];
    total.extend((0..asked.len()).map(|index| {
        cell(entries.iter().map(|entry| Some(entry.count as f64 * of_plan(entry, index)?)).sum())
    }));

    let plans = Vec::from_iter(asked.iter().map(|selection| format!("{selection} at the roof")));
    let mut headings = vec!["layer", "count", "time at the roof", "bound by", "share"];
    headings.extend(plans.iter().map(String::as_str).chain([""]));
    let card = if matches!(basis, Basis::Typed) { "the typed rates" } else { &device.name };
    let lines = entries.iter().map(line).chain([total]).collect();
    format!("{name}: bounds for {card}, on its convolutions alone\n{}", output::table(&headings, lines))
}

fn heading(problem: &Problem, card: &DeviceWithRoofs) -> String {
    let (field, (time_us, roof)) = (problem.receptive_field(), layer_bound(problem, &card.roofs));
    format!(
        "{problem}  ({})\noutput {}, {}, {} parameters, receptive field {}×{}\n\
         The layer's time at the roof is {}, bound by {roof}.\n\
         Bytes are modelled from the plans. N is the input's size, {}.\n",
        card.device.name,
        problem.output(),
        units::count(problem.flops() as f64, "FLOP"),
        problem.parameter_count(),
        field.y,
        field.x,
        units::time(time_us),
        units::bytes(problem.input_bytes())
    )
}

fn steps(Explanation { selection, figures }: &Explanation, problem: &Problem, roofs: &Roofs) -> String {
    let figures = match figures {
        Ok(figures) => figures,
        Err(reason) => return format!("{selection} does not apply: it {reason}\n"),
    };
    if !figures.is_known() {
        return format!("{selection}: its kernels and its workspace are known only once it has run\n");
    }
    let bound = roofs.bound_of_plan(problem, figures);
    let in_inputs = |bytes: u64| format!("{:.2} N", bytes as f64 / problem.input_bytes() as f64);
    let steps = figures.steps.iter().map(|step| {
        let (read, written) = (units::bytes(step.read_bytes), units::bytes(step.written_bytes));
        vec![
            step.name.clone(),
            read,
            written,
            in_inputs(step.traffic_bytes()),
            units::count(step.executed_flops as f64, "FLOP"),
        ]
    });
    format!(
        "{selection}: traffic {} = {}, workspace {}, peak memory {}{}\n  time at the roof {}, bound by {}\n{}",
        units::bytes(figures.traffic_bytes()),
        in_inputs(figures.traffic_bytes()),
        units::bytes(figures.workspace_bytes),
        units::bytes(figures.peak_bytes),
        zeros_remark(figures).map_or(String::new(), |remark| format!("; {remark}")),
        units::time(bound.time_us()),
        binding_roof(bound, "arithmetic"),
        output::table(&["step", "reads", "writes", "traffic", "executes"], steps.collect())
    )
}
