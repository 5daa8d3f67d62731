//! Findings and counters on a real GPU, for kernels with planted faults.

use super::gpu_tests::profiler;
use crate::compute::algorithms::Selection;
use crate::compute::problem::Problem;
use crate::measure::analysis::findings;
use crate::measure::harness::{Listing, Timeline};
use crate::measure::profile::{Profiler, Run, Settings, Status};

fn planted(options: &str) -> Selection {
    format!("{}/src/tests/planted.cu:{options}", env!("CARGO_MANIFEST_DIR")).parse().unwrap()
}

fn diagnosed(profiler: &mut Profiler, problem: &Problem, selection: &Selection) -> Run {
    let run = profiler.run(
        problem,
        selection,
        &Settings { diagnoses: true, sampling_budget_s: 0.05, ..Settings::default() },
    );
    assert_eq!(run.status, Status::Ok, "{problem}, {selection}");
    run
}

#[test]
#[ignore = "needs a GPU of 132 SMs whose counters may be read"]
fn gpu_tests_a_planted_fault_is_the_first_finding_and_its_cure_gains_about_the_estimate() {
    let (mut profiler, problem) = (profiler(), "conv 1x1x4096x4096 out=1 k=1".parse().unwrap());
    let mut faults = Vec::new();
    for (kind, faulty, mended) in [
        ("bank-conflicts", "SHARED_TRIPS=4,BANK_STRIDE=16", "SHARED_TRIPS=4"),
        ("uncoalesced", "LANE_STRIDE=256", ""),
        ("spills", "LOCAL_TRIPS=16", ""),
        ("idle-sms", "DELAYS=400,THREADS=1024,BLOCKS=33", "DELAYS=400,THREADS=1024,BLOCKS=132"),
        ("tail-wave", "DELAYS=400,THREADS=1024,BLOCKS=136", "DELAYS=400,THREADS=1024,BLOCKS=132"),
    ] {
        let [before, after] = [faulty, mended].map(|it| diagnosed(&mut profiler, &problem, &planted(it)));
        let [found, left] = [&before, &after].map(|run| findings::of(run, run.ceilings));
        let gain = before.time_us().unwrap() / after.time_us().unwrap();
        let first = found.first().filter(|finding| finding.evidence.kind() == kind);
        let is_close = first
            .and_then(|finding| finding.gain)
            .is_some_and(|estimate| (0.5..=2.0).contains(&(estimate / gain)));
        let [counters, counters_after] = [&before, &after].map(|run| run.verified().unwrap().metrics_of(0));
        let report =
            format!("{kind}: gained {gain:.2}; {found:?}, {counters:?}; then {left:?}, {counters_after:?}");
        println!("{report}");
        faults.extend(
            (!is_close || left.iter().any(|finding| finding.evidence.kind() == kind)).then_some(kind),
        );
    }
    assert!(faults.is_empty(), "{faults:?}");
}

#[test]
#[ignore = "needs an NVIDIA GPU whose counters may be read"]
fn gpu_tests_cold_traffic_is_never_below_what_must_be_moved() {
    let mut profiler = profiler();
    for (problem, algorithm) in [
        ("conv 128x96x24x24 out=256 k=5 dtype=f16 layout=nhwc", "im2win"),
        ("conv 4x64x32x32 out=64 k=3 pad=1 groups=64", "direct"),
        ("wtconv 64x96x56x56 levels=5 pass=train", "wt-onepass"),
    ] {
        let run = diagnosed(&mut profiler, &problem.parse().unwrap(), &algorithm.parse().unwrap());
        let (figures, counted) = (run.figures.as_ref().unwrap(), run.counted().unwrap());
        println!("{problem}: {counted:?} of {}", figures.minimum_bytes,);
        assert!((figures.minimum_bytes..2 * figures.traffic_bytes()).contains(&counted.dram()), "{problem}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU whose counters may be read"]
fn gpu_tests_a_finding_links_to_the_lines_of_its_fault() {
    let problem = "conv 1x1x4096x4096 out=1 k=1".parse().unwrap();
    let run = diagnosed(&mut profiler(), &problem, &planted("SHARED_TRIPS=4,BANK_STRIDE=16"));
    let listings = run.verified().unwrap().source_of(0).unwrap().listings.unpack().unwrap();
    let first = findings::of(&run, run.ceilings).remove(0);
    let line = listings[0].text.lines().nth(first.lines(&run)[0].line - 1).unwrap();
    assert!(line.contains("*own"), "{line}");
    let total: f32 = listings[0].samples.values().map(|samples| samples.share).sum();
    assert!((total - 1.0).abs() < 0.01, "{total}");
    assert!(listings.iter().any(|it| it.name == Listing::PTX && it.text.contains("st.volatile.shared")));
}

/// These two have kernels of one name, and the second's may be loaded where the first's were.
#[test]
#[ignore = "needs an NVIDIA GPU whose counters may be read"]
fn gpu_tests_an_earlier_kernel_takes_no_samples_from_a_later_one() {
    let (mut profiler, problem) = (profiler(), "wtconv 64x96x56x56 levels=5".parse().unwrap());
    let mut hottest = |algorithm: &str| {
        let run = diagnosed(&mut profiler, &problem, &algorithm.parse().unwrap());
        run.verified().unwrap().source_of(0).unwrap().hot_lines[0].clone()
    };
    let alone = hottest("wt-onepass");
    for _ in 0..5 {
        hottest("wt-fused");
        let later = hottest("wt-onepass");
        assert_eq!((&later.file, later.line), (&alone.file, alone.line));
        assert!((later.samples.share - alone.samples.share).abs() < 0.02);
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_tests_a_timeline_has_every_block_and_the_outputs_that_it_wrote() {
    let (mut profiler, problem) = (profiler(), "conv 1x1x64x512 out=1 k=1".parse().unwrap());
    let timeline = |run: Run| Timeline::unpack(run.verified().unwrap().timeline().unwrap()).unwrap();
    let own = timeline(diagnosed(&mut profiler, &problem, &planted("BLOCKS=33")));
    let mut blocks = Vec::from_iter(own.spans.iter().map(|span| span.index));
    blocks.sort_unstable();
    assert_eq!(blocks, Vec::from_iter(0..33));
    assert!(own.end_ns() < 1_000_000);
    for (value, &writer) in own.output.unwrap().writers.iter().enumerate() {
        assert_eq!(own.spans[writer as usize - 1].index, value / 256 % 33);
    }

    // A persistent kernel, a split one with its reduction, and a longer pipeline.
    for (problem, algorithm) in [
        ("conv 32x64x56x56 out=64 k=3 pad=1 dtype=f16 layout=nhwc", "im2win"),
        ("conv 1x512x7x7 out=512 k=3 pad=1 dtype=f16 layout=nhwc", "im2win"),
        ("wtconv 4x16x56x56 levels=2", "wt-fused"),
    ] {
        let own = timeline(diagnosed(&mut profiler, &problem.parse().unwrap(), &algorithm.parse().unwrap()));
        assert!(own.output.unwrap().writers.iter().all(|&writer| writer > 0), "{problem}");
        assert!(own.steps.is_sorted_by(|a, b| a.time_ns.end <= b.time_ns.start + 1024), "{problem}");
    }
}

#[test]
#[ignore = "a benchmark, on an NVIDIA GPU whose counters may be read"]
fn gpu_benchmarks_diagnosing_a_run() {
    for (problem, selection) in [
        ("wtconv 64x96x56x56 levels=5", "wt-onepass"),
        ("conv 64x512x14x14 out=512 k=3 pad=1 dtype=bf16 layout=nhwc", "im2win"),
    ] {
        let (problem, selection) = (problem.parse().unwrap(), selection.parse().unwrap());
        let mut profiler = profiler();
        let time_us = profiler.run(&problem, &selection, &Settings::default()).time_us().unwrap();
        for which in ["first", "second"] {
            let start = std::time::Instant::now();
            diagnosed(&mut profiler, &problem, &selection);
            println!("{problem}, {time_us:.0} us: the {which} diagnosis took {:.2?}", start.elapsed());
        }
    }
}
