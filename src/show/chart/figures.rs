//! One run's figures, by name, so that they can be listed or held against another run's.

use super::Entry;
use crate::compute::algorithms::Registry;
use crate::compute::backend::KernelReport;
use crate::compute::device::Gpu;
use crate::compute::plan::Launch;
use crate::measure::analysis::{Roofs, by_speed};
use crate::measure::profile::statistics::{Outcome, Ratio, interval};
use crate::measure::profile::{Figures, Run, quantile};
use crate::units;

pub struct Figure {
    pub name: String,
    pub text: String,
    /// What its change is computed from.
    pub value: Option<f64>,
}

#[derive(Default)]
struct List(Vec<Figure>);

impl List {
    fn text(&mut self, name: &str, text: Option<String>) {
        self.0.extend(text.map(|text| Figure { name: name.into(), text, value: None }));
    }

    fn number(&mut self, name: &str, value: Option<f64>, write: impl Fn(f64) -> String) {
        self.0.extend(value.map(|value| Figure {
            name: name.into(),
            text: write(value),
            value: Some(value),
        }));
    }

    fn size(&mut self, name: &str, bytes: Option<u64>) {
        self.number(name, bytes.map(|bytes| bytes as f64), |bytes| units::bytes(bytes as u64));
    }

    fn count(&mut self, name: &str, count: Option<usize>) {
        self.number(name, count.map(|count| count as f64), |count| count.to_string());
    }
}

/// `rivals` are the runs that it can be ranked with.
pub fn measured(run: &Run, rivals: &[&Run]) -> Vec<Figure> {
    let Some(measurement) = &run.measurement else { return Vec::new() };
    let (mut list, samples, counted) = (List::default(), &measurement.samples_us, run.counted());
    list.number("Time, median", run.time_us(), units::time);
    list.text("95% confidence", Some(interval(samples).map_or("too few samples".into(), units::time_range)));
    let quartiles = quantile(samples, 0.25).zip(quantile(samples, 0.75));
    list.text("Quartiles", quartiles.map(|ends| units::time_range(ends.into())));
    list.number("Effective throughput", run.flops_per_s(), |rate| units::rate(rate, "FLOP"));
    let baseline_of = |name: &&str| Registry::built_in().find(name)?.baseline.as_deref();
    for name in std::iter::successors(run.selection.baseline(), baseline_of).filter(|_| run.can_win()) {
        // Of several variants, the name stands for the one that is nearest to the defaults.
        let variants = rivals.iter().filter(|rival| rival.selection.algorithm == name);
        let ratio = variants
            .min_by_key(|rival| rival.asked().options.0.len())
            .and_then(|rival| Ratio::of(run, rival));
        list.number(&format!("Speed-up over {name}"), ratio.map(|ratio| 1.0 / ratio.estimate), times);
    }
    list.size("DRAM traffic", counted.map(|counted| counted.dram()));
    list.size("L2 traffic", counted.map(|counted| counted.l2));
    list.size("Memory allocated", Some(measurement.allocated_bytes));
    list.number("Error against f64", Some(measurement.error.unwrap_or(f64::NAN)), units::figure);
    list.number("Largest element error", measurement.largest_error, units::figure);
    list.count("Samples", Some(samples.len()));
    if let Some(clocks) = &measurement.clocks {
        let [least, most] = clocks.multiprocessor_mhz;
        let from = if least == most { String::new() } else { format!("{least} to ") };
        list.number("SM clock", Some(most.into()), |most| format!("{from}{most} MHz"));
        list.number("Memory clock", Some(clocks.memory_mhz.into()), |clock| format!("{clock} MHz"));
    }
    list.0
}

pub fn modelled(entry: Entry<'_>, roofs: Option<Roofs>) -> Vec<Figure> {
    let Some(figures) = entry.figures else { return Vec::new() };
    let (mut list, bytes) = (List::default(), figures.traffic_bytes());
    if figures.is_known() {
        list.size("DRAM traffic", Some(bytes));
        list.number("Times the input", Some(bytes as f64 / entry.problem.input_bytes() as f64), times);
    } else {
        list.text("DRAM traffic", Some(format!("at least {}", units::bytes(bytes))));
    }
    let flops = figures.if_known().map(|figures| figures.executed_flops() as f64);
    list.number("FLOPs executed", flops, |flops| units::count(flops, "FLOP"));
    list.number("Multiplications by zero", figures.zero_share, units::percent);
    let bound = roofs.map(|roofs| roofs.bound_of_plan(entry.problem, figures));
    list.number("Time at the roof, a bound", bound.map(|bound| bound.time_us()), units::time);
    list.size("Workspace", figures.if_memory_is_known().map(|figures| figures.workspace_bytes));
    list.size("Peak memory", figures.if_memory_is_known().map(|figures| figures.peak_bytes));
    list.0
}

/// The launch shape comes from the plan until the kernel has run and there is a report.
pub fn of_kernel(launch: Option<&Launch>, report: Option<&KernelReport>, gpu: Gpu) -> Vec<Figure> {
    let planned = launch.map(|it| (it.kernel.entry.as_str(), it.blocks, it.threads, it.shared_bytes));
    let reported = report.map(|it| (it.entry.as_str(), it.blocks, it.threads, it.shared_bytes));
    let Some((entry, blocks, threads, shared_bytes)) = reported.or(planned) else { return Vec::new() };
    let mut list = List::default();
    list.text("Kernel name", Some(entry.into()));
    list.count("Blocks", Some(blocks));
    list.count("Threads per block", Some(threads));
    list.size("Shared memory per block", Some(shared_bytes as u64));
    list.count("Registers per thread", report.map(|report| report.registers));
    list.size(
        "Local memory per thread",
        report.map(|report| report.local_bytes as u64).filter(|&bytes| bytes > 0),
    );
    let resident = report.map(|report| report.blocks_per_multiprocessor);
    list.count("Resident blocks per SM", resident);
    let occupancy =
        resident.map(|blocks| blocks as f64 * threads as f64 / gpu.threads_per_multiprocessor as f64);
    list.number("Theoretical occupancy", occupancy, units::percent);
    list.0
}

pub fn zeros_remark(figures: &Figures) -> Option<String> {
    Some(format!("{:.1}% of its multiplications are by zero", 100.0 * figures.zero_share?))
}

pub fn times(ratio: f64) -> String {
    format!("{}×", units::figure(ratio))
}

/// Such as "1.31× slower than cudnn". `None` unless both are verified.
pub fn against(run: &Run, other: &Run, name: &str) -> Option<String> {
    let ratio = Ratio::of(run, other)?;
    Some(match ratio.outcome() {
        Outcome::Slower => format!("{} slower than {name}", times(ratio.estimate)),
        Outcome::Faster => format!("{} faster than {name}", times(1.0 / ratio.estimate)),
        Outcome::Same => format!("as fast as {name}"),
        Outcome::Unclear => format!("not clearly different from {name}"),
    })
}

/// How a run stands to the fastest of its rivals or, if it is the fastest, to the next.
pub fn standing(run: &Run, rivals: &[&Run]) -> Option<String> {
    let others = by_speed(rivals.iter().copied().filter(|rival| rival.asked() != run.asked()));
    let best = others.first().filter(|_| run.can_win())?;
    // The algorithm's name alone would be read as that of whichever of its variants is shown.
    let is_variant =
        |other: &&Run| other.selection.algorithm == best.selection.algorithm && other.asked() != best.asked();
    let is_ambiguous = best.asked().options.0.is_empty() && rivals.iter().any(is_variant);
    let name = format!("{}{}", if is_ambiguous { "the default " } else { "" }, best.asked());
    let against = against(run, best, &name)?;
    Some(match Ratio::of(run, best)?.outcome() {
        Outcome::Faster => format!("It is the fastest, {against}."),
        _ if run.time_us() <= best.time_us() => format!("It has the least time, and is {against}."),
        _ => format!("It is {against}, the fastest."),
    })
}
