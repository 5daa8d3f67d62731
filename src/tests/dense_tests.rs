//! What the dense algorithms promise of their plans.

use super::{check_data_flow, plan};
use crate::compute::algorithms::{Registry, Selection};
use crate::compute::device::{Device, DeviceKind, Libraries, examples};
use crate::compute::plan::Unit;
use crate::compute::problem::{Pass, Problem, Suite};
use crate::compute::tensor::{DType, Layout};
use crate::measure::profile::Figures;

fn figures(problem: &str, selection: &str) -> Figures {
    Figures::of(&plan(&problem.parse().unwrap(), selection, &examples::cpu()))
}

/// Its layers, once for each of a few types and layouts.
fn suite(name: &str) -> [Vec<Problem>; 4] {
    let layers = Suite::find(name.as_ref()).unwrap().layers;
    [
        (DType::F32, Layout::Nchw),
        (DType::F32, Layout::Nhwc),
        (DType::F16, Layout::Nchw),
        (DType::F16, Layout::Nhwc),
    ]
    .map(|(dtype, layout)| layers.iter().map(|layer| Problem { dtype, layout, ..layer.problem }).collect())
}

fn with_libraries() -> Device {
    let mut device = examples::h100();
    let DeviceKind::Cuda(gpu) = &mut device.kind else { unreachable!() };
    gpu.libraries = Libraries { has_cublas: true, has_cudnn: true };
    device
}

#[test]
fn windows_in_dram_take_at_most_two_fifths_of_im2cols_workspace() {
    for problems in suite("im2win") {
        let workspace = |problem, selection| plan(problem, selection, &with_libraries()).arena().bytes as f64;
        let ratios = problems
            .iter()
            .map(|problem| workspace(problem, "im2win:windows=dram") / workspace(problem, "im2col"));
        assert!(ratios.product::<f64>().powf(1.0 / 12.0) <= 0.4);
    }
}

#[test]
fn fused_winograd_has_no_workspace_and_fx_only_its_filters() {
    for problem in suite("vgg-e").concat() {
        for device in [examples::cpu(), examples::h100()] {
            assert_eq!(plan(&problem, "winograd-f4:variant=fused", &device).arena().bytes, 0);
            let filters = problem.input.c.next_multiple_of(8) * problem.output().c * problem.dtype.bytes();
            assert!(plan(&problem, "winograd-f2:variant=fx", &device).arena().bytes <= 16 * filters as u64);
        }
    }
}

#[test]
fn winograd_saves_the_papers_multiplications() {
    let problem = "conv 4x64x24x24 out=64 k=3 pad=1";
    let gemm_flops = |selection| {
        figures(problem, selection).steps.iter().map(|step| step.executed_flops).max().unwrap() as f64
    };
    let savings = ["winograd-f2:variant=separate", "winograd-f4:variant=separate", "winograd-f6"]
        .map(|it| gemm_flops("direct") / gemm_flops(it));
    assert_eq!(savings, [2.25, 4.0, 5.0625]);
}

#[test]
fn one_launch_knits_with_no_workspace_but_its_filters() {
    for problem in [suite("transposed").concat(), suite("dilated").concat()].concat() {
        let plan = plan(&problem, "split-knit", &examples::h100());
        let (last, before) = plan.steps.split_last().unwrap();
        assert!(
            plan.arena().bytes <= 2 * problem.parameter_count() * problem.dtype.bytes() as u64 + (1 << 18),
            "{problem}"
        );
        assert!(last.name == "output" && before.len() <= 1, "{problem}");
        let mut reads = before.iter().flat_map(|step| step.reads());
        assert!(reads.all(|read| plan.buffer(read.buffer).name == "weight"), "{problem}");
    }
}

#[test]
fn the_special_cases_take_the_paths_that_they_are_there_for() {
    for ((problem, selection), mark) in super::cases::special_paths() {
        let plan = selection.plan(&problem, &examples::h100()).unwrap();
        assert!(
            plan.launches().any(|launch| launch.kernel.source().contains(mark)),
            "{problem}, {selection}"
        );
    }
}

#[test]
fn taps_that_meet_only_padding_are_not_multiplied() {
    // Along a side of 33, each of the outer taps misses 12 outputs.
    let problem: Problem = "conv 8x2048x33x33 out=256 k=3 pad=12 dilation=12 layout=nhwc".parse().unwrap();
    let executed = Figures::of(&plan(&problem, "split-knit", &examples::h100())).executed_flops();
    assert_eq!(executed * 99 * 99, problem.flops() * 75 * 75);
}

#[test]
fn the_zeros_that_pad_the_phases_to_one_size_are_not_multiplied() {
    // The four phases have 1, 2, 2 and 4 of the filter's 9 taps. Padded, they would have 16.
    for keys in ["dtype=bf16 layout=nhwc", "dtype=f32"] {
        let problem: Problem =
            format!("conv 64x256x32x32 out=256 k=3 stride=2 pad=1 pass=dgrad {keys}").parse().unwrap();
        let executed = Figures::of(&plan(&problem, "split-knit", &examples::h100())).executed_flops();
        assert!(executed <= problem.flops(), "{keys}: {executed}");
    }
}

#[test]
fn phases_with_more_taps_than_a_mask_has_bits_skip_none() {
    let problem = "convt 1x32x4x80 out=32 k=1x71 stride=1x2 dtype=bf16".parse().unwrap();
    let plan = plan(&problem, "split-knit", &examples::h100());
    assert!(plan.launches().any(|launch| launch.kernel.source().contains("SKIPS_PADDING = false")));
}

#[test]
fn a_transposed_layers_filter_is_read_where_it_lies_in_half_precision() {
    let problem = "convt 16x512x32x32 out=128 k=4 stride=2 pad=1 dtype=f16 layout=nhwc".parse().unwrap();
    let plan = plan(&problem, "split-knit", &examples::h100());
    assert_eq!((plan.steps.len(), plan.arena().bytes), (1, 0));
}

#[test]
fn a_pass_that_knits_costs_a_round_trip_and_zero_insertion_three_multiplications_in_four() {
    let problem = "convt 4x64x16x16 out=256 k=4 stride=2 pad=1";
    let [store, pass] = ["split-knit", "split-knit:knit=pass"].map(|selection| figures(problem, selection));
    assert_eq!(pass.traffic_bytes() - store.traffic_bytes(), 2 * 4 * (4 * 256 * 32 * 32));
    let zeros = figures(problem, "zero-insert");
    assert_eq!(
        (zeros.zero_share, zeros.executed_flops()),
        (Some(1.0 - (62.0_f64 / 128.0).powi(2)), 4 * store.executed_flops())
    );
    assert_eq!(figures("convt 8x16x1x1 out=8 k=4", "zero-insert").zero_share, Some(15.0 / 16.0));
    assert_eq!(
        figures("conv 1x2x9x9 out=2 k=3 dilation=2", "zero-insert").zero_share,
        Some(1.0 - 9.0 / 25.0)
    );
}

#[test]
fn each_of_im2wins_switches_changes_the_mma_kernel() {
    let problem = "conv 8x64x28x28 out=64 k=3 dtype=f16 layout=nhwc".parse().unwrap();
    let source = |options: &str| {
        let plan = plan(&problem, &format!("im2win:kernel=mma,{options}"), &examples::h100());
        plan.launches().map(|launch| launch.kernel.source()).collect::<String>()
    };
    for (switch, constant) in [
        ("offsets", "HAS_B_OFFSETS = false"),
        ("async", "USES_CP_ASYNC = false"),
        ("zigzag", "IS_ZIGZAG = false"),
        ("double-buffer", "B_STAGES = 1"),
    ] {
        assert!(
            source(&format!("{switch}=off")).contains(constant) && !source("").contains(constant),
            "{switch}"
        );
    }
}

#[test]
fn each_card_multiplies_on_the_best_unit_that_it_has_and_f32_is_never_rounded() {
    let units = |dtype| {
        let problem = Problem { dtype, .."conv 8x64x28x28 out=64 k=3 layout=nhwc".parse().unwrap() };
        examples::gpus().map(|card| plan(&problem, "im2win:split=1", &card).steps.last().unwrap().unit)
    };
    assert_eq!(units(DType::F32), [Unit::Scalar; 4]);
    assert_eq!(units(DType::F16), [Unit::Tensor; 4]);
    assert_eq!(units(DType::Bf16), [Unit::Scalar, Unit::Tensor, Unit::Tensor, Unit::Tensor]);
    assert_eq!(units(DType::Tf32), [Unit::Scalar, Unit::TensorTf32, Unit::TensorTf32, Unit::TensorTf32]);

    let [mut gtx_1660, ..] = examples::gpus();
    let DeviceKind::Cuda(gpu) = &mut gtx_1660.kind else { unreachable!() };
    gpu.lacks_tensor_cores = true;
    let problem = "conv 8x64x28x28 out=64 k=3 layout=nhwc dtype=f16".parse().unwrap();
    for selection in ["direct", "im2win", "winograd-f2:variant=fused"] {
        assert!(plan(&problem, selection, &gtx_1660).steps.iter().all(|step| step.unit.is_scalar()));
    }
}

#[test]
fn im2col_multiplies_by_cublas_only_where_that_is_installed() {
    for problem in suite("im2win").concat() {
        let calls = |device| plan(&problem, "im2col", &device).library_calls().count();
        assert_eq!([calls(with_libraries()), calls(examples::h100())], [1, 0], "{problem}");
    }
}

#[test]
fn a_workspace_limit_chooses_a_variant_or_gives_a_reason() {
    let problem =
        Problem { pass: Pass::Train, .."conv 2x256x14x14 out=256 k=3 pad=1 bias=true".parse().unwrap() };
    for device in [examples::cpu(), examples::h100()] {
        let within = |name, limit| Selection::with_defaults(name).plan_within(&problem, &device, Some(limit));
        for name in ["direct", "im2win", "winograd-f2", "winograd-f4"] {
            assert!(within(name, u64::MAX).unwrap().arena().bytes > 0);
            assert_eq!(within(name, 0).unwrap().arena().bytes, 0);
        }
        let filters = 36 * 256 * 256 * 4;
        assert_eq!(within("winograd-f4", filters).unwrap().arena().bytes, filters);
        assert_eq!(
            within("im2col", 1 << 20).err().unwrap().0,
            "needs 3.45 MiB of workspace, and the limit is 1.00 MiB"
        );
    }
}

#[test]
fn the_most_extreme_layers_get_a_plan_that_can_run_or_are_refused() {
    let most = 1 << 24;
    let mut planned = 0;
    for text in [
        format!("conv 1x1x{most}x1 out=1 k=1"),
        format!("conv {most}x1x1x1 out=1000 k=3 pad=1"),
        format!("conv 1x{most}x3x3 out={most} k=3 groups={most}"),
        format!("conv 1x{most}x1x1 out=65536 k=3 pad=1"),
        format!("conv 2x2x9x9 out=2 k=3 stride={most} pad={most}"),
        format!("conv 2x2x9x9 out=2 k=3 dilation={most} pad={most}"),
        "conv 1x1x4000000x4000000 out=1 k=3 stride=1000".to_owned(),
        "conv 1x1x4096x4096 out=1 k=4000".to_owned(),
        format!("convt 1x2x1x1 out=2 k=2 stride={most}"),
        format!("convt 1x2x2x2 out=2 k=2 stride={most} pad=8388600"),
        format!("convt 1x2x2x2 out=2 k=2 stride=3 dilation={most} pad=8388600"),
    ] {
        for pass in [Pass::Forward, Pass::Train] {
            let problem = Problem { pass, ..text.parse().unwrap() };
            for (algorithm, device) in Registry::built_in()
                .all_for(&problem)
                .into_iter()
                .flat_map(|it| [(it.clone(), examples::cpu()), (it, with_libraries())])
            {
                if let Ok(plan) = algorithm.plan(&problem, &device) {
                    let case = format!("{problem}, {algorithm}, {}", device.name);
                    check_data_flow(&plan, &case);
                    let fits = Figures::of(&plan).peak_bytes <= device.memory_bytes;
                    for launch in plan.launches().filter(|_| fits) {
                        assert!((1..1 << 31).contains(&launch.blocks) && launch.threads <= 1024, "{case}");
                        assert!(
                            launch.shared_bytes <= device.gpu().unwrap().shared_bytes_per_block,
                            "{case}"
                        );
                    }
                    planned += 1;
                }
            }
        }
    }
    assert!(planned > 50);
}

#[test]
fn zero_insertion_takes_no_more_workspace_than_its_zeros() {
    let problem = "conv 8x256x33x33 out=256 k=3 pad=18 dilation=18".parse().unwrap();
    assert_eq!(
        plan(&problem, "zero-insert:split=1", &examples::h100()).arena().bytes,
        4 * 256 * 256 * 37 * 37
    );
}

#[test]
fn phases_with_no_taps_cost_no_multiplication() {
    for problem in ["conv 1x64x56x56 out=128 k=1 stride=2 pass=dgrad", "convt 1x2x1x1 out=2 k=3 stride=10000"]
    {
        assert_eq!(
            figures(problem, "split-knit").executed_flops(),
            problem.parse::<Problem>().unwrap().flops()
        );
    }
}
