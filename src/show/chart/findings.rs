//! A run's findings and deeper counters in words.

use super::figures::{Figure, times};
use crate::measure::analysis::findings::{Evidence, Finding, Limiter, Remedy};
use crate::measure::harness::{HotLine, LineSamples, Metrics};
use crate::measure::profile::Run;
use crate::units;

pub fn title(finding: &Finding) -> &'static str {
    match finding.evidence {
        Evidence::DramBound { .. } => "At the DRAM roof",
        Evidence::L2Bound { .. } => "At the L2 roof",
        Evidence::ComputeBound { .. } => "At the arithmetic roof",
        Evidence::LaunchOverhead { .. } => "Launch overhead",
        Evidence::IdleSms { .. } => "Idle SMs",
        Evidence::TailWave { .. } => "A tail wave",
        Evidence::LowOccupancy { .. } => "Low occupancy",
        Evidence::Spills { .. } => "Register spills",
        Evidence::BankConflicts { .. } => "Bank conflicts",
        Evidence::Uncoalesced { .. } => "Uncoalesced accesses",
        Evidence::Stall { .. } => "Stalled warps",
        Evidence::ExtraTraffic { .. } => "Extra traffic",
        Evidence::WastedWork { .. } => "Wasted arithmetic",
    }
}

pub fn step_name<'a>(finding: &Finding, run: &'a Run) -> Option<&'a str> {
    Some(&run.figures.as_ref()?.steps.get(finding.step?)?.name)
}

/// The evidence, and where it is not plain, what helps.
pub fn message(finding: &Finding, run: &Run) -> String {
    let has_several = run.figures.as_ref().is_some_and(|figures| figures.steps.len() > 1);
    let it = step_name(finding, run).filter(|_| has_several).map_or("It".into(), |name| format!("'{name}'"));
    let percent = |share: &f64| format!("{:.0}%", 100.0 * share);
    match &finding.evidence {
        Evidence::DramBound { share } => format!(
            "{it} uses {} of DRAM's bandwidth, so only less traffic can make it much faster.",
            percent(share)
        ),
        Evidence::L2Bound { share } => {
            format!("{it} uses {} of L2's bandwidth. Larger tiles would read less from it.", percent(share))
        }
        Evidence::ComputeBound { share, pipe } => {
            let unit = pipe
                .as_ref()
                .map_or("the arithmetic peak".into(), |pipe| format!("the {} pipe", pipe_name(pipe)));
            format!(
                "{it} uses {} of {unit}, so only less arithmetic can make it much faster.",
                percent(share)
            )
        }
        Evidence::LaunchOverhead { steps: 1, empty_step_us } => {
            format!("An empty step takes {}. A larger problem says more.", units::time(*empty_step_us))
        }
        Evidence::LaunchOverhead { steps, empty_step_us } => {
            format!("It has {steps} steps, and an empty one takes {}.", units::time(*empty_step_us))
        }
        Evidence::IdleSms { blocks, multiprocessors } => {
            format!("{it} has blocks for only {blocks} of the {multiprocessors} SMs.")
        }
        Evidence::TailWave { blocks, wave } => match blocks % wave {
            0 => format!("{it} has {blocks} blocks of uneven length, so some SMs finish early."),
            last => format!("{it} runs {wave} blocks at a time, and its last wave has only {last}."),
        },
        Evidence::LowOccupancy { warps, most_warps, limiter } => {
            let cause = match limiter {
                Limiter::Registers(count) => format!("{count} registers per thread"),
                Limiter::SharedBytes(bytes) => {
                    format!("{} of shared memory per block", units::bytes(*bytes as u64))
                }
                Limiter::BlockThreads(count) => format!("blocks of only {count} threads"),
            };
            format!("{it} has {warps} warps on an SM that can hold {most_warps}, because of {cause}.")
        }
        Evidence::Spills { local_bytes, share_of_accesses } => {
            let share =
                share_of_accesses.map(|share| format!(", which gets {} of its accesses", percent(&share)));
            format!("{it} keeps {local_bytes} bytes per thread in local memory{}.", share.unwrap_or_default())
        }
        Evidence::BankConflicts { share_of_wavefronts } => format!(
            "{it} spends {} of its shared-memory cycles on bank conflicts. Pad or swizzle the rows.",
            percent(share_of_wavefronts)
        ),
        Evidence::Uncoalesced { sectors_per_request } => format!(
            "{it} touches {sectors_per_request:.0} sectors per request. Adjacent lanes should read adjacent addresses."
        ),
        Evidence::Stall { reason, share, issue_rate } => format!(
            "{it} issues in {} of its cycles. Its warps spend {} of their time waiting for {}.",
            percent(issue_rate),
            percent(share),
            awaited(reason)
        ),
        Evidence::ExtraTraffic { bytes, least_bytes } => {
            format!("It moves {}, where {} would do.", units::bytes(*bytes), units::bytes(*least_bytes))
        }
        Evidence::WastedWork { executed_flops, needed_flops } => {
            let [executed, needed] =
                [executed_flops, needed_flops].map(|&flops| units::count(flops as f64, "FLOP"));
            format!("It executes {executed} where the layer needs {needed}.")
        }
    }
}

pub fn gain(finding: &Finding) -> Option<String> {
    finding.gain.map(|gain| format!("up to {}", times(gain)))
}

pub fn source(finding: &Finding) -> &'static str {
    if finding.is_measured { "from counters" } else { "modelled" }
}

/// All of a finding in one line, for the terminal and the report.
pub fn line(finding: &Finding, run: &Run) -> String {
    let notes = Vec::from_iter(gain(finding).into_iter().chain([source(finding).to_owned()])).join(", ");
    let places = Vec::from_iter(finding.lines(run).into_iter().map(place)).join(" and ");
    let pointer = if places.is_empty() { places } else { format!(" See {places}.") };
    format!("{} ({notes}). {}{pointer}", title(finding), message(finding, run))
}

/// As compilers and editors write it.
pub fn place(hot: &HotLine) -> String {
    format!("{}:{}", hot.file, hot.line)
}

pub fn line_samples(LineSamples { share, stall }: &LineSamples) -> String {
    let state = match stall.as_str() {
        "selected" => "issuing an instruction".to_owned(),
        reason => format!("waiting for {}", awaited(reason)),
    };
    format!("{:.1}% of the samples, mostly {state}", 100.0 * share)
}

pub fn stall_name(reason: &str) -> String {
    if reason == "selected" { "issuing".into() } else { reason.replace('_', " ") }
}

/// What a remedy changes: an option, the layout or the algorithm.
pub fn change(remedy: &Remedy, run: &Run) -> String {
    let (new, old) = (&remedy.selection.options.0, &run.selection.options.0);
    if remedy.problem != run.problem {
        format!("layout={}", remedy.problem.layout.name())
    } else if let Some((name, value)) = new.iter().find(|(name, value)| old.get(*name) != Some(value)) {
        format!("{name}={value}")
    } else {
        remedy.selection.to_string()
    }
}

/// A step's deeper counters, as far as its chip has them.
pub fn counters(metrics: &Metrics) -> Vec<Figure> {
    let ratio = |part, whole| Some(metrics.get(part)? / metrics.get(whole).filter(|&whole| whole > 0.0)?);
    let plain = [
        ("SM throughput", "sm"),
        ("L1 throughput", "l1"),
        ("L2 throughput", "l2"),
        ("DRAM throughput", "dram"),
        ("Issue slots used", "issue"),
        ("Achieved occupancy", "occupancy"),
    ];
    let mut shares = Vec::from(plain.map(|(name, key)| (name.to_owned(), metrics.get(key))));
    shares.extend(
        metrics
            .greatest("pipe_")
            .map(|(pipe, share)| (format!("Busiest pipe, {}", pipe_name(pipe)), Some(share))),
    );
    shares.extend(
        metrics
            .greatest("stall_")
            .map(|(reason, share)| (format!("Stalled on {}", stall_name(reason)), Some(share))),
    );
    shares.push(("Bank conflicts".into(), ratio("bank_conflicts", "shared_wavefronts")));
    let figure = |name: String, value: Option<f64>, write: fn(f64) -> String| {
        Some(Figure { name, text: write(value?), value })
    };
    let sectors =
        figure("Sectors per request".into(), ratio("global_sectors", "global_requests"), units::figure);
    shares
        .into_iter()
        .filter_map(|(name, share)| figure(name, share, units::percent))
        .chain(sectors)
        .collect()
}

fn pipe_name(pipe: &str) -> String {
    if pipe == "tensor" { pipe.to_owned() } else { pipe.to_uppercase() }
}

/// What a warp waits for, by NVIDIA's name for the stall.
fn awaited(reason: &str) -> &str {
    match reason {
        "long_scoreboard" => "loads from global memory",
        "short_scoreboard" => "loads from shared memory",
        "barrier" => "other warps at a barrier",
        "membar" => "a memory fence",
        "lg_throttle" | "tex_throttle" => "room in the queue of global accesses",
        "mio_throttle" => "room in the queue of shared-memory accesses",
        "math_pipe_throttle" => "a busy arithmetic pipe",
        "gmma" | "warpgroup_arrive" => "the tensor cores",
        "wait" => "the result of the instruction before",
        "no_instruction" | "no_instructions" => "the instruction cache",
        "imc_miss" => "the constant cache",
        "branch_resolving" => "a branch",
        "drain" => "their last stores",
        "not_selected" => "their turn to issue",
        "dispatch_stall" => "the dispatcher",
        "sleeping" => "the end of a sleep",
        other => other,
    }
}
