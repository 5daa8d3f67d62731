//! What the planners say of their decisions: the values that `auto` took, and why they refuse a problem.

use rayon::prelude::*;

use super::plan;
use crate::compute::algorithms::Selection;
use crate::compute::device::examples;
use crate::compute::plan::{Action, Launch, Plan};

const GEMM: &str = "split stages tile-columns tile-depth tile-rows warps";

/// The launch of the first step whose name ends so.
fn launch<'a>(plan: &'a Plan, step: &str) -> &'a Launch {
    match &plan.steps.iter().find(|it| it.name.ends_with(step)).expect(step).action {
        Action::Launch(launch) => launch,
        _ => panic!("{step} is no launch"),
    }
}

#[test]
fn pinning_what_auto_chose_gives_the_same_launch() {
    let (im2win, winograd) = (
        &format!("kernel {GEMM} windows")[..],
        "split stages tile-columns tile-depth tile-rows variant warps",
    );
    let cases = [
        ("direct", "conv 8x64x28x28 out=64 k=3 pad=1", "output", GEMM),
        ("direct", "conv 8x64x14x14 out=32 k=3 dtype=f16 layout=nhwc pass=wgrad", "weight gradient", GEMM),
        ("direct", "conv 8x32x56x56 out=32 groups=32 k=5 pad=2", "output", "cores rows threads"),
        ("direct", "conv 8x32x56x56 out=32 groups=32 k=7 pad=3", "forward", "rows threads"),
        ("direct", "conv 8x32x56x56 out=32 groups=32 k=13 pad=6 dtype=f16", "output", "cores"),
        ("im2col", "conv 8x32x28x28 out=64 k=3 dtype=tf32", "multiply", GEMM),
        ("im2col", "conv 1x256x7x7 out=64 k=3 dtype=f16", "multiply", GEMM),
        ("im2win", "conv 32x64x56x56 out=64 k=3 pad=1 dtype=f16 layout=nhwc", "output", im2win),
        ("im2win", "conv 32x256x14x14 out=256 k=3 pad=1 dtype=bf16 pass=train", "output", im2win),
        ("im2win", "conv 4x3x64x64 out=32 k=5 stride=2", "output", im2win),
        ("im2win:windows=dram,kernel=mma", "conv 8x32x28x28 out=64 k=3 dtype=f16", "multiply", GEMM),
        ("winograd-f2", "conv 8x8x28x28 out=64 k=3", "transform and multiply", "variant"),
        ("winograd-f4", "conv 8x128x28x28 out=128 k=3 dtype=f16", "multiply", winograd),
        ("winograd-f6", "conv 8x64x26x26 out=64 k=3", "multiply", GEMM),
        ("winograd-f3", "conv 8x64x28x28 out=64 k=3 dtype=f16 pass=wgrad", "multiply", winograd),
        ("zero-insert", "convt 8x64x16x16 out=32 k=4 stride=2 dtype=f16", "convolve", GEMM),
        ("split-knit", "convt 8x64x16x16 out=32 k=4 stride=2 dtype=f16 layout=nhwc", "output", GEMM),
        ("split-knit", "conv 8x64x32x32 out=64 k=3 dilation=2 dtype=f16", "output", GEMM),
        ("wt-reference", "wtconv 4x16x56x56 levels=1", "base convolution", "rows threads"),
        ("wt-fused", "wtconv 4x16x56x56 levels=2 dtype=f16", "base convolution", "rows threads"),
        ("wt-onepass", "wtconv 4x16x56x56 levels=2", "forward", "cores rows threads"),
        ("wt-onepass", "wtconv 8x32x28x28 levels=3 pass=train", "forward", "cores deep rows threads"),
        ("wt-onepass", "wtconv 1x4x256x256 levels=5", "forward", "cores deep rows threads"),
        // Its forward kernel has no options, though that of its filters' gradients does.
        ("wt-onepass", "wtconv 64x96x7x7 levels=1 pass=train", "forward", "cores"),
        ("wt-onepass", "wtconv 8x32x28x28 levels=3 dtype=bf16 layout=nhwc", "forward", "cores"),
        ("dwt", "dwt 1x3x64x64 levels=1", "analyse", ""),
    ];
    cases.into_par_iter().for_each(|(selection, problem, step, names)| {
        let (problem, device) = (problem.parse().unwrap(), examples::h100());
        let automatic = plan(&problem, selection, &device);
        let chosen = &automatic.chosen;
        assert_eq!(Vec::from_iter(chosen.0.keys().cloned()).join(" "), names, "{problem}, {selection}");

        let (mut pinned, unpinned) =
            (selection.parse::<Selection>().unwrap(), selection.parse::<Selection>().unwrap());
        for spec in unpinned.definition().unwrap().options() {
            if spec.values().any(|value| chosen.is_set(spec) && value == chosen.get(spec)) {
                pinned.options.set(spec, chosen.get(spec));
            }
        }
        assert_eq!(pinned == unpinned, names.is_empty(), "{problem}, {selection}: {chosen}");
        let again = pinned.plan(&problem, &device).unwrap();
        assert!(launch(&again, step) == launch(&automatic, step), "{problem}, {pinned}");
        assert!(again.chosen.0.keys().all(|name| !pinned.options.0.contains_key(name)));
    });
}

#[test]
fn a_choice_is_that_of_the_variant_which_fits_the_workspace_limit() {
    let chosen = |selection: &str, limit| {
        let (selection, problem) = (selection.parse::<Selection>(), "conv 2x128x14x14 out=64 k=3".parse());
        selection.unwrap().plan_within(&problem.unwrap(), &examples::cpu(), limit).unwrap().chosen.to_string()
    };
    assert_eq!(
        [None, Some(0)].map(|limit| chosen("winograd-f2", limit)),
        ["variant=separate", "variant=fused"]
    );
    assert_eq!([None, Some(0)].map(|limit| chosen("im2win", limit)), ["windows=dram", "windows=shared"]);
}

#[test]
fn of_several_reasons_the_hardest_to_cure_is_given() {
    let cases = [
        ("winograd-f6", "convt 1x8x16x16 out=8 k=5 dtype=f16", "not convt"),
        ("winograd-f6", "conv 1x8x16x16 out=8 k=5 stride=2 dtype=f16", "3×3 filter"),
        ("winograd-f6", "conv 1x8x16x16 out=8 k=3 dtype=f16 pass=wgrad", "winograd-f3"),
        ("winograd-f6", "conv 1x8x16x16 out=8 k=3 dtype=f16", "dtype=f32"),
        ("winograd-f4", "conv 1x8x16x16 out=8 k=3 dilation=2 pass=wgrad", "3×3 filter"),
        ("winograd-f2", "conv 1x8x16x16 out=8 k=1 pass=wgrad", "3×3 filter"),
        ("winograd-f3", "conv 1x8x16x16 out=8 k=3 stride=2", "3×3 filter"),
        ("winograd-f3", "conv 1x8x16x16 out=8 k=3", "pass=wgrad"),
        ("winograd-f4", "conv 1x4x8x8 out=4 k=3 stride=2", "3×3 filter with no stride"),
        ("direct", "wtconv 1x1x8x8", "not wtconv"),
        ("wt-onepass", "wtconv 1x8x64x64 k=17 wavelet=db2", "k up to 15"),
        ("wt-fused", "wtconv 1x8x64x64 k=17 wavelet=db2", "k up to 15"),
        ("wt-fused", "wtconv 1x8x64x64 wavelet=db2", "db2 runs in wt-reference"),
        ("wt-onepass", "wtconv 1x8x64x64 wavelet=db2", "needs Haar"),
        ("winograd-f2", "conv 1x8x16x16 out=8 k=3 pass=wgrad", "winograd-f3"),
        ("winograd-f6", "conv 1x8x16x16 out=8 k=3 dtype=tf32", "dtype=f32"),
        ("im2col", "conv 9999x1x9999x9999 out=2 k=1", "below 2³¹"),
        ("im2win:kernel=mma", "conv 1x8x16x16 out=8 k=3", "no mma kernel for f32"),
        ("im2win:kernel=tma,async=off", "conv 1x8x16x16 out=8 k=3 dtype=f16", "only with kernel=mma"),
        ("im2win:kernel=tma", "conv 4096x1x1024x1024 out=1 k=1", "below 2³¹"),
        ("im2win:kernel=tma,windows=dram", "conv 1x8x16x16 out=8 k=3", "no tma kernel"),
        ("zero-insert", "conv 1x8x16x16 out=8 k=3", "a transposed layer"),
        ("cudnn", "wtconv 1x8x16x16", "not wtconv"),
        ("cudnn", "conv 1x8x16x16 out=8 k=3", "needs cuDNN 9: `convscope doctor`"),
        ("dwt", "dwt 1x3x64x64 levels=2 pass=dgrad", "no gradient"),
        ("im2col", "conv 1x8x16x16 out=8 k=3", "of workspace"),
    ];
    for (selection, problem, expected) in cases {
        let selection: Selection = selection.parse().unwrap();
        let reason = selection.plan_within(&problem.parse().unwrap(), &examples::h100(), Some(0)).err();
        assert!(
            reason.as_ref().is_some_and(|it| it.0.contains(expected)),
            "{selection}, {problem}: {reason:?}"
        );
    }
}

#[test]
fn a_dilated_layer_is_recommended_an_algorithm_that_loads_vectors() {
    for (keys, first) in
        [("dtype=f16", "im2win"), ("dtype=f16 layout=nhwc", "split-knit"), ("dtype=tf32", "split-knit")]
    {
        let problem = format!("conv 8x256x33x33 out=256 k=3 pad=6 dilation=6 {keys}").parse().unwrap();
        let found = crate::compute::algorithms::recommended(&problem, &examples::h100());
        assert_eq!(found[0].algorithm, first, "{keys}");
    }
}
