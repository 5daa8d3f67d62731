//! The problems and options that each back end is tried on.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::algorithms::{self, REGISTRY, Selection};
use crate::device::examples;
use crate::problem::{Pass, Problem, Wavelet};
use crate::tensor::{DType, Layout};

pub type Case = (Problem, Selection);

/// Each algorithm, with its defaults, on the problems where mistakes are likeliest.
pub fn corners() -> Vec<Case> {
    let problems = [
        "wtconv 1x1x1x1 levels=2 pass=train",
        "wtconv 3x5x7x7 levels=2 pass=train",
        "wtconv 5x3x14x14 levels=3 dtype=f16 pass=train",
        "wtconv 2x2x56x56 levels=5 pass=train",
        "wtconv 1x2x5x5 k=7 levels=6 dtype=bf16",
        "wtconv 1x2x15x18 k=4 levels=2 stride=2x3 layout=nhwc pass=train",
        "wtconv 1x1x20x24 k=15 levels=2 bias=false pass=wgrad",
        "wtconv 2x1x9x12 k=1 levels=3 pass=dgrad",
        "wtconv 1x1x150x262 levels=4 pass=train",
        "wtconv 1x2x200x192 k=3 levels=3 dtype=f16 pass=train",
        "wtconv 1x2x21x18 k=3 levels=2 wavelet=bior4.4 pass=train",
        "conv 2x6x14x14 out=6 k=7 pad=3 groups=6 bias=true pass=train",
        "conv 1x2x130x171 out=2 k=3 pad=0,0,2,2 stride=2 groups=2 dtype=f16 pass=train",
    ];
    let with_each_algorithm = |text: &str| {
        let problem: Problem = text.parse().unwrap();
        Selection::or_all_for(&[], &problem).into_iter().map(move |selection| (problem, selection))
    };
    problems.into_iter().flat_map(with_each_algorithm).filter(is_supported).collect()
}

/// Every value of every option, one at a time.
pub fn option_values() -> Vec<Case> {
    let problems =
        ["wtconv 3x2x30x28 levels=4 pass=train", "conv 3x2x30x28 out=2 k=5 pad=2 groups=2 pass=train"];
    let mut cases = Vec::new();
    for algorithm in REGISTRY {
        let problem =
            problems.iter().find(|text| algorithm.operators.iter().any(|name| text.starts_with(name)));
        for spec in algorithm.options() {
            for value in &spec.values[1..] {
                let mut selection = Selection::with_defaults(algorithm.name);
                selection.options.set(spec, value);
                cases.push((problem.unwrap().parse().unwrap(), selection));
            }
        }
    }
    cases
}

/// Random sizes, filters, levels, types, passes and options, the same on every run.
pub fn seeded(count: usize) -> Vec<Case> {
    let strategy = problem().prop_flat_map(|problem| (Just(problem), selection(problem)));
    let mut runner = TestRunner::deterministic();
    std::iter::repeat_with(|| strategy.new_tree(&mut runner).unwrap().current())
        .filter(is_supported)
        .take(count)
        .collect()
}

fn is_supported((problem, selection): &Case) -> bool {
    selection.plan(problem, &examples::cpu()).is_ok()
}

fn problem() -> impl Strategy<Value = Problem> {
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
            Problem {
                dtype,
                layout,
                pass,
                ..format!("{layer} k={k} stride={stride} bias={bias}").parse().unwrap()
            }
        },
    )
}

fn selection(problem: Problem) -> impl Strategy<Value = Selection> {
    let names: Vec<&str> = algorithms::meant_for(&problem).map(|algorithm| algorithm.name).collect();
    (select(names), any::<[prop::sample::Index; 8]>()).prop_map(|(name, picks)| {
        let mut selection = Selection::with_defaults(name);
        for (spec, pick) in algorithms::find(name).unwrap().options().zip(picks) {
            selection.options.set(spec, spec.values[pick.index(spec.values.len())]);
        }
        selection
    })
}
