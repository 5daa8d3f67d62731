//! A line for each algorithm, and above them the best at each value. Less accurate runs are hollow.

use super::{lead_in_a_sentence, lead_in_a_word, why_no_winner};
use crate::compute::problem::Range;
use crate::measure::analysis::sweep::Results;
use crate::measure::profile::{Run, quantile};
use crate::measure::session::view_state::Metric;
use crate::show::chart::drawing::{Click, Marker, Palette};
use crate::show::chart::plot::{Annotation, Axis, Plot};
use crate::show::chart::{LESS_ACCURATE, verdict};
use crate::units;

/// The share of the vertical axis that is added above the lines, for the winners.
const HEADROOM: f64 = 0.1;

pub fn plot(results: &Results<'_>, palette: &'static Palette) -> Plot {
    let (across, count) = (&results.sweep.across, results.selections.len());
    // The metric at a quantile of a run's times.
    let metric = |run: &Run, share| {
        let time_us = quantile(&run.verified()?.samples_us, share)?;
        Some(match results.metric {
            Metric::Time => time_us,
            Metric::Throughput => run.problem.flops() as f64 / time_us * 1e6,
            Metric::Memory => run.figures.as_ref()?.if_memory_is_known()?.peak_bytes as f64,
        })
    };
    let runs = || results.runs.iter().flatten();
    let medians = Vec::from_iter(runs().filter_map(|run| metric(run, 0.5)));
    let most = medians.iter().copied().fold(0.0, f64::max);
    let (name, (unit, unit_name)) = match results.metric {
        Metric::Time => ("Time", units::time_unit(most)),
        Metric::Throughput => {
            ("Effective throughput", units::throughput_unit(runs().any(|run| run.device.gpu().is_some())))
        }
        Metric::Memory => ("Peak memory", units::size_unit(most)),
    };
    let mut up = Axis::covering(
        format!("{name}, {unit_name}"),
        &Vec::from_iter(medians.iter().map(|value| value / unit)),
    );
    up.ends[1] += HEADROOM * (up.ends[1] - up.ends[0]);
    let (axis, positions) = axis_of(across);
    let mut plot = Plot::new([axis, up.clone()], palette);
    let place =
        |point: usize, run: &Run, share| Some([positions[point], up.position(metric(run, share)? / unit)]);

    for (column, selection) in results.selections.iter().enumerate() {
        let own = |point: usize| Some((point, (*results.runs.get(point * count + column)?)?));
        let verified =
            Vec::from_iter((0..positions.len()).filter_map(own).filter(|(_, run)| run.verified().is_some()));
        let series = match verified.iter().filter(|(_, run)| run.is_less_accurate()).count() {
            _ if verified.is_empty() => continue,
            0 => selection.to_string(),
            count if count == verified.len() => format!("{selection}, {LESS_ACCURATE}"),
            _ => format!("{selection}, {LESS_ACCURATE} at some points"),
        };
        let marker = Marker::of(palette, &selection.algorithm);
        plot.begin_series(&series, marker);
        for &[(point, run), (next, next_run)] in verified.array_windows() {
            if let (Some(from), Some(to), true) =
                (place(point, run, 0.5), place(next, next_run, 0.5), next == point + 1)
            {
                plot.segment([from, to], 1.75, marker.faded(0.85).colour);
            }
        }
        for (point, run) in verified {
            let [Some(low), Some(at), Some(high)] = [0.25, 0.5, 0.75].map(|share| place(point, run, share))
            else {
                continue;
            };
            if low != high {
                plot.segment([low, high], 1.5, marker.colour);
            }
            plot.point(at, marker, 4.5, !run.is_less_accurate());
            let spot =
                plot.spot([at; 2], 6.5, format!("{selection} at {} {}", across.field, across.values[point]));
            (spot.click, spot.sentence) =
                (Some(Click::Select(point * count + column)), verdict(run, results.ceilings));
            spot.figures.push((name, format!("{} {unit_name}", units::figure(up.value(at[1])))));
        }
    }
    plot.end_series();
    positions.iter().enumerate().for_each(|(point, &x)| name_the_winner(&mut plot, results, point, x));
    plot
}

fn name_the_winner(plot: &mut Plot, results: &Results<'_>, point: usize, x: f64) {
    let (across, palette) = (&results.sweep.across, plot.palette);
    if let Some(winner) = results.winner(point) {
        let marker = Some(Marker::of(palette, &winner.run.selection.algorithm));
        plot.annotate(Annotation::Above { x, marker, text: lead_in_a_word(&winner) }, palette.text);
        let top = [x, plot.axes[1].ends[1]];
        let spot = plot.spot([top; 2], 18.0, format!("Best at {} {}", across.field, across.values[point]));
        (spot.click, spot.sentence) = (Some(Click::Select(winner.index)), lead_in_a_sentence(&winner));
    } else if let Some((why, colour)) = why_no_winner(results, point, palette) {
        plot.annotate(Annotation::Above { x, marker: None, text: why.into() }, colour);
    }
}

/// Numbers lie to scale, and words at even steps.
fn axis_of(Range { field, values }: &Range) -> (Axis, Vec<f64>) {
    let numbers: Option<Vec<f64>> =
        values.iter().map(|value| value.parse::<u32>().ok().map(f64::from)).collect();
    let numbers = numbers.filter(|numbers| numbers.is_sorted_by(|a, b| a < b));
    // Values that span a wide range, and lie further and further apart, are taken to grow by a factor.
    let is_logarithmic = match numbers.as_deref() {
        Some(&[first, second, .., last]) if first > 0.0 => {
            let last_at_even_steps = first + values.len() as f64 * (second - first);
            last >= 8.0 * first && second >= 1.4 * first && last > last_at_even_steps
        }
        _ => false,
    };
    let positions: Vec<f64> = match numbers {
        Some(numbers) if is_logarithmic => numbers.into_iter().map(f64::log10).collect(),
        Some(numbers) => numbers,
        None => (0..values.len()).map(|index| index as f64).collect(),
    };
    let [first, last] = [positions.first(), positions.last()].map(|end| end.copied().unwrap_or(0.0));
    let margin = (0.06 * (last - first)).max(1e-3);
    let ticks = Some(positions.iter().copied().zip(values.iter().cloned()).collect());
    let scale = if is_logarithmic { ", on a logarithmic scale" } else { "" };
    let title = format!("{field}{scale}, with the best and its lead at the top");
    (Axis { title, ends: [first - margin, last + margin], is_logarithmic, ticks }, positions)
}
