//! What the plans of depthwise layers, narrow groups and WTConv promise on a GPU.

use super::cases;
use super::shim::Shim;
use super::{check_data_flow, plan};
use crate::compute::algorithms::Selection;
use crate::compute::backend::cpu;
use crate::compute::device::{DeviceKind, Gpu, examples};
use crate::compute::plan::{Plan, Unit};
use crate::compute::problem::{Problem, names};
use crate::compute::tensor::{DType, Stored};
use crate::measure::harness::{Backend, CacheState};
use crate::measure::profile::{Figures, inputs};

fn files(plan: &Plan) -> Vec<&str> {
    plan.launches().map(|launch| launch.kernel.file.as_str()).collect()
}

#[test]
fn no_layer_is_transposed_or_left_to_the_gemm_on_any_card() {
    for (problem, selection) in cases::seeded_grouped(150) {
        for card in examples::gpus() {
            let (plan, case) =
                (selection.plan(&problem, &card).unwrap(), format!("{problem}, {}", card.name));
            check_data_flow(&plan, &case);
            // A bias's gradient may be a plain reduction.
            let is_own = |file: &str| {
                file.starts_with("grouped/") || file.starts_with("banded/") || file == "gemm/gather.cu"
            };
            assert!(files(&plan).into_iter().all(is_own), "{case}: {:?}", files(&plan));
            assert!(
                problem.dtype != DType::F32 || plan.steps.iter().all(|step| step.unit.is_scalar()),
                "{case}"
            );
        }
    }
}

#[test]
fn a_forward_pass_in_nhwc_moves_each_tensor_once() {
    for (text, algorithm) in [
        ("conv 64x96x112x112 out=96 groups=96 k=3 stride=2 pad=1", "direct"),
        ("conv 64x256x28x28 out=256 groups=32 k=3 pad=1", "direct"),
        ("conv 32x128x56x56 out=128 groups=128 k=31 pad=15", "direct"),
        ("wtconv 64x96x56x56 levels=5", "wt-onepass"),
    ] {
        let plan =
            plan(&format!("{text} dtype=bf16 layout=nhwc").parse().unwrap(), algorithm, &examples::h100());
        assert_eq!(Figures::of(&plan).traffic_bytes(), plan.operand_bytes(), "{text}");
        assert_eq!((plan.steps.len(), plan.arena().bytes), (1, 0), "{text}");
    }
}

#[test]
fn wtconv_transposes_nhwc_on_no_card_unless_it_is_asked_to() {
    for layer in [
        "64x96x56x56 levels=5",
        "64x768x7x7 levels=2",
        "8x3x256x256 levels=3",
        "64x384x14x14 k=7 levels=2 dtype=bf16",
        "64x96x56x56 k=9 levels=5 stride=2",
        "8x64x256x256 k=11 levels=3 dtype=f16",
        "1x32x1080x1920 k=15 levels=8",
    ] {
        let problem = format!("wtconv {layer} layout=nhwc pass=train").parse().unwrap();
        for card in examples::gpus() {
            let transposes = ["wt-onepass", "wt-onepass:cores=cuda,transpose=on"].map(|selection| {
                let plan = selection.parse::<Selection>().unwrap().plan(&problem, &card);
                plan.ok().map(|plan| files(&plan).contains(&"transpose.cu"))
            });
            // A filter that is too large for the card is so in either layout.
            let fits = card.gpu().unwrap().sm == 90 || transposes[1].is_some();
            assert_eq!(transposes, [false, true].map(|it| fits.then_some(it)), "{layer}, {}", card.name);
        }
    }
}

#[test]
fn large_filters_and_wtconv_use_the_tensor_cores_of_every_card() {
    for (text, algorithm) in [
        ("conv 32x128x56x56 out=128 groups=128 k=31 pad=15", "direct"),
        ("wtconv 64x96x56x56 levels=5", "wt-onepass"),
    ] {
        for card in examples::gpus() {
            let problem = format!("{text} dtype=f16 layout=nhwc pass=train").parse().unwrap();
            let plan = plan(&problem, algorithm, &card);
            assert!(
                plan.steps.iter().filter(|step| step.unit == Unit::Tensor).count() >= 3,
                "{text}, {}",
                card.name
            );
            assert!(!files(&plan).contains(&"transpose.cu"), "{text}, {}", card.name);
        }
    }
}

#[test]
#[ignore = "needs g++"]
fn shim_tests_a_band_spreads_an_infinity_within_its_plane_and_leaves_no_wrong_number() {
    for (text, selection) in [
        ("conv 4x2x20x28 out=2 groups=2 k=7 pad=3", "direct:cores=tensor"),
        ("wtconv 4x2x20x28 levels=2", "wt-onepass"),
    ] {
        let problem: Problem = format!("{text} dtype=f16").parse().unwrap();
        let mut card = examples::h100();
        // With one SM, several images share a warp.
        card.kind = DeviceKind::Cuda(Gpu { multiprocessors: 1, ..card.gpu().unwrap() });
        let (plan, area) = (plan(&problem, selection, &card), problem.input.pixels());
        let shim = Shim(card);
        let mut loaded = shim.load(&plan).unwrap();
        let [input, output] = [names::INPUT, names::OUTPUT]
            .map(|name| plan.operands().find(|(_, it)| it.name == name).unwrap().0);
        inputs::fill(loaded.as_mut(), &plan, 0).unwrap();
        let (all, spoiled) = (0..problem.input.elements(), 2 * area + 9 * 28 + 27);
        let mut output_with = |value: f32| {
            let mut values = loaded.read(input, all.clone()).unwrap();
            values[spoiled] = value;
            loaded.write(input, &values).unwrap();
            loaded.execute(0..plan.steps.len(), CacheState::Warm).unwrap();
            loaded.read(output, all.clone()).unwrap()
        };
        let [zero, large, infinite] = [0.0, 1000.0, f32::INFINITY].map(&mut output_with);
        assert!(!infinite[spoiled].is_finite(), "{text}");
        for index in all {
            // A value that stays finite does not depend on the spoiled pixel.
            let is_untouched = infinite[index] == zero[index] && large[index] == zero[index];
            assert!(
                is_untouched || (!infinite[index].is_finite() && index / area == spoiled / area),
                "{text}: {index}"
            );
        }
    }
}

#[test]
#[ignore = "needs g++"]
fn shim_tests_f32_tensors_give_the_same_results_before_rounding() {
    for (layer, has_f32_activations) in [
        ("2x8x12x12 levels=2 layout=nhwc", false),
        ("1x2x9x9 k=7 layout=nhwc", false),
        ("2x24x12x13 levels=2 layout=nhwc", true),
        ("2x3x9x7 stride=2 layout=nhwc", true),
        ("3x2x16x16 levels=3", true),
        ("1x8x150x130 levels=3 layout=nhwc", true),
    ] {
        let problem: Problem = format!("wtconv {layer} dtype=bf16 pass=train").parse().unwrap();
        let (narrow, shim) = (plan(&problem, "wt-onepass", &examples::h100()), Shim(examples::h100()));
        let mixed = narrow.with_f32(|operand| operand.is_parameter() || has_f32_activations).unwrap();
        let mut loaded = [&narrow, &mixed].map(|plan| shim.load(plan).unwrap());
        inputs::fill(loaded[0].as_mut(), &narrow, 0).unwrap();
        for (id, operand) in narrow.operands().filter(|(_, it)| !it.is_result) {
            let values = loaded[0].read(id, 0..operand.elements()).unwrap();
            loaded[1].write(id, &values).unwrap();
        }
        for it in &mut loaded {
            it.execute(0..narrow.steps.len(), CacheState::Warm).unwrap();
        }
        for (id, operand) in narrow.operands().filter(|(_, it)| it.is_result) {
            let [rounded, found] = [0, 1].map(|it| loaded[it].read(id, 0..operand.elements()).unwrap());
            assert_eq!(Stored::of(DType::Bf16, &found).to_vec(), rounded, "{layer}: {}", operand.name);
            assert_eq!(found != rounded, operand.is_parameter(), "{layer}: {}", operand.name);
        }
    }
}

#[test]
fn only_kernels_that_name_a_tensors_type_take_it_in_f32() {
    for (k, selection, device, wanted) in [
        (5, "wt-onepass", examples::h100(), [true, true]),
        (7, "wt-onepass", examples::h100(), [true, false]),
        (5, "wt-reference", examples::h100(), [false, false]),
        (5, "wt-onepass", cpu::describe(), [false, false]),
    ] {
        let plan = plan(&format!("wtconv 2x8x12x12 k={k} dtype=f16").parse().unwrap(), selection, &device);
        let found =
            [true, false].map(|kind| plan.with_f32(|operand| operand.is_parameter() == kind).is_some());
        assert_eq!(found, wanted, "k={k}, {selection}");
    }
}
