//! Cases that are drawn at random, the same on every run.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::{Case, is_supported};
use crate::compute::algorithms::{Registry, Selection};
use crate::compute::device::examples;
use crate::compute::problem::{Pass, Problem, Wavelet};
use crate::compute::tensor::{DType, Layout};

/// Random sizes, filters, levels, types, passes and options, the same on every run.
pub fn seeded(count: usize) -> Vec<Case> {
    draw(planewise_problem(), |name| name.starts_with("wt-") || name == "direct", count)
}

/// Transposed and dilated layers, among them those with empty phases and with sizes that no period divides.
pub fn seeded_phases(count: usize) -> Vec<Case> {
    let pair =
        |range: std::ops::RangeInclusive<usize>| (range.clone(), range).prop_map(|(y, x)| format!("{y}x{x}"));
    let geometry =
        (pair(1..=5), pair(1..=4), prop_oneof![pair(1..=1), pair(1..=6)], pair(0..=4), pair(0..=1));
    let layers = (dense_problem(), geometry, any::<bool>()).prop_map(|(base, geometry, is_transposed)| {
        let (base, (k, stride, dilation, pad, outpad)) = (base?, geometry);
        let (operator, outpad) =
            if is_transposed { ("convt", format!("outpad={outpad}")) } else { ("conv", String::new()) };
        let sizes = format!("{} out={} groups={}", base.input, base.output().c, base.groups());
        let text = format!(
            "{operator} {sizes} k={k} stride={stride} dilation={dilation} pad={pad} {outpad} bias=true"
        );
        Some(Problem { operator: text.parse::<Problem>().ok()?.operator, ..base })
    });
    draw(layers, |name| ["split-knit", "zero-insert"].contains(&name), count)
}

/// Depthwise layers and narrow groups of every geometry, on both kinds of cores.
pub fn seeded_grouped(count: usize) -> Vec<Case> {
    let pair = |most: usize| (1..=most, 1..=most).prop_map(|(y, x)| format!("{y}x{x}"));
    let rarely = |most| prop_oneof![3 => Just("1".to_owned()), 1 => Just("2".to_owned()), 1 => pair(most)];
    let k = prop_oneof![2 => Just("3".to_owned()), 2 => pair(7), 1 => pair(19), 1 => Just("1x37".to_owned())];
    let widths = prop_oneof![3 => Just((1, 1)), 1 => (1..4_usize, 1..4_usize), 2 => (1..9_usize, 1..9_usize).prop_map(|(a, b)| (4 * a, 4 * b))];
    let shape = (1..4_usize, select(&[2, 3, 6, 8, 16, 24]), widths, 1..30_usize, 1..45_usize);
    let layer = (
        select(&["conv", "conv", "convt"]),
        k,
        rarely(4),
        rarely(4),
        [0..9_usize, 0..9, 0..9, 0..9],
        any::<bool>(),
    );
    let how = (
        select(&DType::ALL),
        select(&Layout::ALL),
        select(&Pass::ALL),
        select(&["cuda", "tensor", "tensor"]),
    );
    let cases =
        (shape, layer, how).prop_filter_map("an empty output or a slow case", |(shape, layer, how)| {
            let ((n, groups, (sources, targets), h, w), (dtype, layout, pass, cores)) = (shape, how);
            let (operator, k, stride, dilation, [top, left, bottom, right], bias) = layer;
            let text = format!(
                "{operator} {n}x{}x{h}x{w} out={} groups={groups} k={k} stride={stride} dilation={dilation} \
             pad={top},{left},{bottom},{right} bias={bias}",
                groups * sources,
                groups * targets
            );
            let problem = Problem { dtype, layout, pass, ..text.parse().ok()? };
            (problem.flops() < 20_000_000)
                .then(|| (problem, format!("direct:cores={cores}").parse().unwrap()))
        });
    sample(cases).take(count).collect()
}

/// Depthwise filters whose bands all stay in registers, with strips that are whole, cut or end within a slot.
pub fn seeded_strips(count: usize) -> Vec<Case> {
    let side = || prop_oneof![4 => 1..34_usize, 1 => 34..150_usize];
    let shape = (1..12_usize, select(&[2, 8, 16, 40]), side(), side());
    let layer = (1..=9_usize, 1..=9_usize, [0..6_usize, 0..6, 0..6, 0..6]);
    let how = (select(&[Layout::Nhwc, Layout::Nhwc, Layout::Nchw]), select(&[Pass::Forward, Pass::Dgrad]));
    let cases = (shape, layer, how).prop_filter_map(
        "an empty output or a slow case",
        |((n, c, h, w), (ky, kx, [top, left, bottom, right]), (layout, pass))| {
            let text = format!(
                "conv {n}x{c}x{h}x{w} out={c} groups={c} k={ky}x{kx} pad={top},{left},{bottom},{right} dtype=f16"
            );
            let problem = Problem { layout, pass, ..text.parse().ok()? };
            (problem.input.elements() < 150_000).then(|| (problem, "direct:cores=tensor".parse().unwrap()))
        },
    );
    sample(cases).take(count).collect()
}

/// WTConv on tensor cores: small and large planes, in both layouts, with and without whole vectors of channels.
pub fn seeded_banded(count: usize) -> Vec<Case> {
    seeded_wtconv(count, &[DType::F16, DType::Bf16], &Layout::ALL)
}

/// The same on CUDA cores, with the channels interleaved.
pub fn seeded_interleaved(count: usize) -> Vec<Case> {
    seeded_wtconv(count, &[DType::F32], &[Layout::Nhwc])
}

fn seeded_wtconv(count: usize, dtypes: &'static [DType], layouts: &'static [Layout]) -> Vec<Case> {
    let side = || prop_oneof![4 => 1..34_usize, 1 => 34..170_usize];
    let shape = (1..6_usize, select(&[1, 3, 8, 16, 24]), side(), side());
    let layer =
        (prop_oneof![Just(5), 1..=5_usize], 1..=6_usize, select(&["1", "1", "1", "2", "3x2"]), any::<bool>());
    let how = (select(dtypes), select(layouts), select(&Pass::ALL));
    let cases = (shape, layer, how).prop_filter_map(
        "a slow case",
        |((n, c, h, w), (k, levels, stride, bias), how)| {
            let (text, (dtype, layout, pass)) =
                (format!("wtconv {n}x{c}x{h}x{w} k={k} levels={levels} stride={stride} bias={bias}"), how);
            let problem = Problem { dtype, layout, pass, ..text.parse().ok()? };
            (problem.input.elements() < 150_000).then(|| (problem, Selection::with_defaults("wt-onepass")))
        },
    );
    sample(cases).take(count).collect()
}

/// Dense layers with random options, whose sides leave every remainder of every tile.
pub fn seeded_dense(count: usize) -> Vec<Case> {
    draw(dense_problem(), |_| true, count)
}

fn draw(
    problems: impl Strategy<Value = Option<Problem>>,
    is_wanted: fn(&str) -> bool,
    count: usize,
) -> Vec<Case> {
    let problems = problems.prop_filter_map("an empty output", |problem| problem);
    let strategy = problems.prop_flat_map(move |problem| (Just(problem), selection(problem, is_wanted)));
    sample(strategy)
        .filter(|case| is_supported(case) && case.1.plan(&case.0, &examples::h100()).is_ok())
        .take(count)
        .collect()
}

/// The same endless cases on every run.
fn sample(strategy: impl Strategy<Value = Case>) -> impl Iterator<Item = Case> {
    let mut runner = TestRunner::deterministic();
    std::iter::repeat_with(move || strategy.new_tree(&mut runner).unwrap().current())
}

fn planewise_problem() -> impl Strategy<Value = Option<Problem>> {
    let side =
        || prop_oneof![4 => 1..40_usize, 2 => (1..17_usize).prop_map(|fours| 4 * fours), 1 => 40..200_usize];
    let k = prop_oneof![3 => select(&[3, 5, 7]), 1 => 1..=15_usize];
    let stride = prop_oneof![4 => Just("1"), 1 => select(&["2", "3x1", "2x5"])];
    let wavelet = prop_oneof![4 => Just(Wavelet::HAAR), 1 => select(Wavelet::all().to_vec())];
    let layout = prop_oneof![3 => Just(Layout::Nchw), 1 => Just(Layout::Nhwc)];
    let shape = (1..4_usize, 1..6_usize, side(), side());
    let layer = (k, 0..=6_usize, stride, any::<bool>(), wavelet);
    (shape, layer, select(&DType::ALL), layout, select(&Pass::ALL)).prop_map(
        |(shape, layer, dtype, layout, pass)| {
            let ((n, c, h, w), (k, levels, stride, bias, wavelet)) = (shape, layer);
            let (before, after) = ((k - 1) / 2, k / 2);
            let layer = match levels {
                0 => format!("conv {n}x{c}x{h}x{w} out={c} groups={c} pad={before},{before},{after},{after}"),
                _ => format!("wtconv {n}x{c}x{h}x{w} levels={levels} wavelet={}", wavelet.name()),
            };
            Some(Problem {
                dtype,
                layout,
                pass,
                ..format!("{layer} k={k} stride={stride} bias={bias}").parse().ok()?
            })
        },
    )
}

fn dense_problem() -> impl Strategy<Value = Option<Problem>> {
    let channels =
        || prop_oneof![2 => 1..8_usize, 2 => (1..6_usize).prop_map(|eights| 8 * eights), 1 => 8..70_usize];
    let pair = |most: usize| (1..=most, 1..=most).prop_map(|(y, x)| format!("{y}x{x}"));
    let rarely = |most| prop_oneof![2 => Just("1".to_owned()), 1 => pair(most)];
    let any_filter = (pair(5), rarely(4), rarely(4))
        .prop_map(|(k, stride, dilation)| format!("k={k} stride={stride} dilation={dilation}"));
    let filter = prop_oneof![1 => Just("k=3".to_owned()), 2 => any_filter];
    let shape = (1..4_usize, channels(), 1..15_usize, 1..19_usize, channels(), select(&[1, 1, 1, 2, 3]));
    let layer =
        (select(&["conv", "conv", "conv", "convt"]), filter, [0..3_usize, 0..3, 0..3, 0..3], any::<bool>());
    (shape, layer, select(&DType::ALL), select(&Layout::ALL), select(&Pass::ALL)).prop_map(
        |(shape, layer, dtype, layout, pass)| {
            let ((n, c, h, w, out, groups), (operator, filter, [top, left, bottom, right], bias)) =
                (shape, layer);
            let sizes = format!("{n}x{}x{h}x{w} out={} groups={groups}", c * groups, out * groups);
            let text = format!("{operator} {sizes} {filter} pad={top},{left},{bottom},{right} bias={bias}");
            Some(Problem { dtype, layout, pass, ..text.parse().ok()? })
        },
    )
}

fn selection(problem: Problem, is_wanted: fn(&str) -> bool) -> impl Strategy<Value = Selection> {
    let names: Vec<&str> = Registry::built_in()
        .iter()
        .filter(|algorithm| algorithm.is_meant_for(&problem) && !algorithm.is_on_request)
        .map(|algorithm| algorithm.name.as_str())
        .filter(|name| is_wanted(name))
        .collect();
    (select(names), any::<[prop::sample::Index; 12]>()).prop_map(|(name, picks)| {
        let (mut selection, algorithm) =
            (Selection::with_defaults(name), Registry::built_in().find(name).unwrap());
        // Few kernels satisfy many options at once, so on average at most three are set.
        let odds = algorithm.options().count().div_ceil(3);
        for (spec, pick) in algorithm.options().zip(picks) {
            selection.options.set(
                spec,
                spec.values().nth(pick.index(odds * spec.values().count())).unwrap_or(spec.default_value()),
            );
        }
        selection
    })
}
