use super::cases::{self, Case};
use super::{check, gpu, plan};
use crate::cache::Cache;
use crate::compute::algorithms::Selection;
use crate::measure::profile::{Profiler, Settings, Status};

fn check_all(cases: &[Case]) -> Vec<Vec<u32>> {
    let backend = gpu();
    // Only Hopper has a kernel for every option.
    let is_hopper = backend.device().gpu().unwrap().sm == 90;
    let cases: Vec<&Case> = cases
        .iter()
        .filter(|(problem, selection)| is_hopper || selection.plan(problem, backend.device()).is_ok())
        .collect();
    let plans: Vec<_> =
        cases.iter().map(|(problem, selection)| selection.plan(problem, backend.device()).unwrap()).collect();
    backend.prepare(&plans.iter().collect::<Vec<_>>());
    cases.iter().map(|case| check(backend.as_ref(), case)).collect()
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn corner_cases_match_the_reference() {
    check_all(&cases::corners());
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn special_paths_match_the_reference() {
    check_all(&Vec::from_iter(cases::special_paths().into_iter().map(|(case, _)| case)));
}

/// ptxas miscompiles these if the accumulators of the warp-specialised GEMM start from the bias.
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_bias_leaves_the_sums_of_a_persistent_gemm_whole() {
    let cases = [
        ("convt 2x128x28x28 out=96 k=4 stride=2 pad=1 dtype=bf16", "split-knit"),
        ("convt 32x32x14x8 out=256 k=4 stride=2 pad=1 dtype=tf32", "split-knit"),
        ("convt 2x32x14x8 out=64 k=4 stride=2 pad=1 dtype=bf16", "split-knit:tile-columns=128"),
        ("conv 8x256x14x14 out=96 k=1 dtype=bf16", "im2win:tile-columns=128"),
    ];
    check_all(&cases.map(|(layer, selection)| {
        (format!("{layer} bias=true layout=nhwc").parse().unwrap(), selection.parse().unwrap())
    }));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn options_and_seeded_cases_match_the_reference() {
    check_all(
        &[
            cases::option_values(),
            cases::remainders(),
            cases::transforms(),
            cases::seeded(100),
            cases::seeded_dense(250),
            cases::seeded_phases(100),
        ]
        .concat(),
    );
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn seeded_grouped_and_banded_cases_match_the_reference() {
    check_all(
        &[
            cases::seeded_grouped(150),
            cases::seeded_banded(60),
            cases::seeded_strips(40),
            cases::seeded_interleaved(40),
        ]
        .concat(),
    );
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gradients_are_the_same_on_every_run() {
    for (problem, algorithm) in [
        ("wtconv 48x24x56x56 levels=4 pass=train", "wt-onepass"),
        ("wtconv 48x24x56x56 levels=4 pass=train dtype=bf16 layout=nhwc", "wt-onepass"),
        ("conv 32x64x28x28 out=64 k=3 pad=1 groups=64 bias=true pass=train", "direct"),
        ("conv 32x64x28x28 out=64 k=3 pad=1 groups=8 pass=train dtype=bf16 layout=nhwc", "direct"),
        ("conv 32x64x28x28 out=64 k=13 pad=6 groups=64 pass=train dtype=f16", "direct"),
        ("conv 32x64x28x28 out=64 k=3 pad=1 pass=train dtype=bf16 layout=nhwc", "im2win"),
        ("conv 32x64x28x28 out=64 k=3 pad=1 stride=2 pass=train dtype=tf32", "split-knit"),
    ] {
        let results = check_all(&vec![(problem.parse().unwrap(), Selection::with_defaults(algorithm)); 4]);
        assert!(results.iter().all(|bits| *bits == results[0]), "{problem}");
    }
}

pub fn profiler() -> Profiler {
    Profiler::new(gpu(), Cache::of_user())
}

#[test]
#[ignore = "needs an NVIDIA GPU with 80 GB"]
fn tensors_and_grids_past_their_usual_limits_are_right() {
    let mut profiler = profiler();
    for (problem, selections) in [
        (
            "conv 50000x8x1x3840 out=16 k=1 groups=8 dtype=f16",
            &["direct", "im2col", "im2win", "im2win:windows=dram"][..],
        ),
        ("conv 256x64x224x224 out=64 k=7 stride=2 layout=nhwc", &["im2col", "im2win", "im2win:windows=dram"]),
        (
            "conv 700x64x224x224 out=8 k=3 dtype=f16 layout=nhwc",
            &["im2win", "winograd-f2", "winograd-f4:variant=fused"],
        ),
        ("conv 700x64x224x224 out=16 k=3 pad=1 dtype=bf16 layout=nhwc pass=train", &["im2win"]),
        ("conv 700x64x224x224 out=16 k=3 pad=1 dtype=tf32 pass=train", &["im2win"]),
        ("conv 700x64x224x224 out=64 k=3 pad=1 groups=64 dtype=bf16 layout=nhwc pass=train", &["direct"]),
        ("wtconv 700x64x224x224 levels=3 dtype=f16 layout=nhwc", &["wt-onepass"]),
        ("convt 700x8x112x112 out=64 k=4 stride=2 pad=1 dtype=f16 layout=nhwc", &["split-knit"]),
        (
            "conv 7000x10x6x6 out=4 k=3 pad=1 bias=true pass=train",
            &["direct", "im2col", "im2win", "winograd-f4"],
        ),
        ("conv 1x70000x5x5 out=140000 k=3 groups=70000", &["direct", "im2col", "im2win", "winograd-f2"]),
    ] {
        for selection in selections {
            let run =
                profiler.run(&problem.parse().unwrap(), &selection.parse().unwrap(), &Settings::default());
            assert_eq!(run.status, Status::Ok, "{problem}, {selection}");
        }
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU and cuDNN"]
fn cudnn_names_its_engine_and_keeps_to_its_options() {
    let mut profiler = profiler();
    let mut run = |problem: &str, selection: &str, workspace_limit| {
        let settings = Settings { workspace_limit, ..Settings::default() };
        let run = profiler.run(&problem.parse().unwrap(), &selection.parse().unwrap(), &settings);
        assert_eq!(run.status, Status::Ok, "{problem}, {selection}");
        let measurement = run.measurement.unwrap();
        (measurement.engines().unwrap(), run.figures.unwrap().workspace_bytes, measurement.error.unwrap())
    };
    run("conv 2x6x9x8 out=4 k=3 stride=2 pad=0,2,1,0 groups=2 bias=true pass=train", "cudnn", None);
    run(
        "convt 2x6x5x4 out=4 k=3 stride=2 pad=1,0,0,0 outpad=1 bias=true layout=nhwc pass=train",
        "cudnn",
        None,
    );
    run("convt 1x2x4x3 out=2 k=2 pad=1x0 dilation=4 outpad=2 bias=true pass=train", "cudnn", None);
    let layer = "conv 32x64x24x24 out=64 k=3 pad=1";
    let (engine, workspace_bytes, _) = run(layer, "cudnn:engine=fft", None);
    assert!(engine.contains("FFT") && workspace_bytes > 0);
    let (_, workspace_bytes, error) = run(layer, "cudnn", Some(0));
    assert!(workspace_bytes == 0 && error < 1e-5);
    assert!(run(layer, "cudnn:engine=winograd", None).0.contains("Winograd"));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_gpu_inspects_a_buffer_as_the_host_does() {
    let backend = gpu();
    for dtype in ["f32", "f16", "bf16"] {
        let problem = format!("wtconv 3x5x301x503 dtype={dtype}").parse().unwrap();
        let plan = plan(&problem, "wt-onepass", backend.device());
        let (mut loaded, (input, operand)) = (backend.load(&plan).unwrap(), plan.operands().next().unwrap());
        let (mut values, last) = (
            Vec::from_iter((0..operand.elements()).map(|index| (index % 97) as f32)),
            operand.elements() - 1,
        );
        (values[1], values[last / 2], values[last - 1]) = (f32::NAN, f32::INFINITY, f32::NEG_INFINITY);
        loaded.write(input, &values).unwrap();
        let found = loaded.inspect(input, values.len(), &[0, 50, last]).unwrap();
        assert_eq!((found.not_finite, found.picked), (3, vec![0.0, 50.0, values[last]]));
    }
}
