//! `convscope apply` on a user's own tensors and checkpoints.

use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use crate::common::{Outcome, Place};
use crate::tensor;

/// A tensor's name, its shape, and values that are repeated to fill it.
type Given<'a> = (&'a str, &'a [usize], &'a [f32]);

fn save_as(place: &Place, file: &str, dtype: Dtype, tensors: &[Given<'_>]) {
    let encode = |&value: &f32| match dtype {
        Dtype::F16 => f16::from_f32(value).to_le_bytes().to_vec(),
        Dtype::BF16 => bf16::from_f32(value).to_le_bytes().to_vec(),
        Dtype::F64 => f64::from(value).to_le_bytes().to_vec(),
        _ => value.to_le_bytes().to_vec(),
    };
    let bytes = tensors.iter().map(|(_, dims, values)| {
        Vec::from_iter(values.iter().cycle().take(dims.iter().product()).flat_map(encode))
    });
    let bytes = Vec::from_iter(bytes);
    let views = (tensors.iter().zip(&bytes))
        .map(|(&(name, dims, _), bytes)| (name, TensorView::new(dtype, dims.to_vec(), bytes).unwrap()));
    place.write(file, safetensors::serialize(views, None).unwrap());
}

/// A folder whose file `in` holds these tensors.
fn place_with(tensors: &[Given<'_>]) -> Place {
    let place = Place::new();
    save_as(&place, "in", Dtype::F32, tensors);
    place
}

/// `rest` is the algorithm, and any further flags.
fn apply(place: &Place, problem: &str, rest: &str) -> Outcome {
    let start = ["apply", problem, "--tensors", "in", "--out", "out", "--algo"];
    place.run(&Vec::from_iter(start.into_iter().chain(rest.split(' '))))
}

#[track_caller]
fn output(place: &Place, problem: &str, rest: &str) -> Vec<f32> {
    let Outcome { code, messages, .. } = apply(place, problem, rest);
    assert_eq!(code, Some(0), "{messages}");
    tensor(place, "out", "output").1
}

#[track_caller]
fn assert_refused(place: &Place, problem: &str, rest: &str, cause: &str) {
    let out = || std::fs::read(place.0.path().join("out")).ok();
    let (before, Outcome { code, messages, .. }) = (out(), apply(place, problem, rest));
    assert!(matches!(code, Some(1 | 2)) && messages.contains(cause), "{code:?}: {messages}");
    assert_eq!(out(), before);
}

#[test]
fn tensors_are_in_pytorchs_order_and_those_at_fault_are_named() {
    let place =
        place_with(&[("input", &[1, 2, 1, 2], &[1., 2., 3., 4.]), ("weight", &[2, 1, 1, 1], &[10., -1.])]);
    let problem = "conv 1x2x1x2 out=2 groups=2 k=1";
    assert_eq!(output(&place, &format!("{problem} layout=nhwc dtype=f16"), "direct"), [10., 20., -3., -4.]);
    assert_refused(&place, &format!("{problem} bias=true"), "direct", "no tensor 'bias'");
    assert_refused(&place, "conv 1x2x2x1 out=2 groups=2 k=1", "direct", "needs [1, 2, 2, 1]");
    assert_refused(&place, problem, "direct --tensors out", "is the input and would be lost");

    place.write("out", "my notes");
    assert_refused(&place, problem, "direct", "is not a safetensors file and would be lost");
    assert_eq!(output(&place, problem, "direct --overwrite").len(), 4);
}

#[test]
fn a_prefix_picks_a_layer_out_of_a_checkpoint_of_any_type() {
    let (place, problem) = (place_with(&[("input", &[1; 4], &[2.])]), "nn.Conv2d(1, 1, 1) 1x1x1x1");
    let layers: [Given<'_>; 5] = [
        ("stem.weight", &[2, 1, 1, 1], &[0.]),
        ("body.0.weight", &[1; 4], &[3.]),
        ("body.0.bias", &[1], &[0.5]),
        ("body.1.weight", &[1; 4], &[-4.]),
        ("body.1.bias", &[1], &[1.]),
    ];
    for dtype in [Dtype::F16, Dtype::BF16, Dtype::F64] {
        save_as(&place, "net", dtype, &layers);
        assert_eq!(output(&place, problem, "direct --tensors net --prefix body.0"), [6.5]);
    }
    assert_eq!(output(&place, problem, "direct --tensors net --prefix body.1."), [-7.]);
    assert_refused(&place, problem, "direct --tensors net", "it fits with --prefix body.0 or body.1");
    assert_refused(
        &place,
        problem,
        "direct --tensors net --prefix stem",
        "'stem.weight' has the shape [2, 1,",
    );
}

#[test]
fn a_file_that_is_no_safetensors_is_named_for_what_it_is() {
    let place = place_with(&[("input", &[1; 4], &[2.])]);
    for (bytes, cause) in [
        (place.read("in").split_last().unwrap().1, "not a whole safetensors file"),
        (b"PK\x03\x04\0\0model/data.pkl", "save_file("),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"", "not a safetensors file"),
    ] {
        place.write("in", bytes);
        assert_refused(&place, "conv 1x1x1x1 out=1 k=1", "direct", cause);
    }
}

#[test]
fn a_checkpoints_bias_is_used_unless_the_problem_drops_it() {
    let place = place_with(&[("input", &[1; 4], &[2.]), ("weight", &[1; 4], &[3.]), ("bias", &[1], &[1.])]);
    assert_eq!(output(&place, "conv 1x1x1x1 out=1 k=1", "direct"), [7.]);
    assert_eq!(output(&place, "conv 1x1x1x1 out=1 k=1 bias=false", "direct"), [6.]);
    assert_refused(&place, "nn.Conv2d(1, 1, 1, bias=False) 1x1x1x1", "direct", "has a bias");
}

#[test]
fn one_dimensional_tensors_give_one_dimensional_results() {
    let place = place_with(&[
        ("input", &[1, 1, 3], &[1., 2., 4.]),
        ("weight", &[1, 1, 2], &[1., 10.]),
        ("output.grad", &[1, 1, 2], &[1.]),
    ]);
    output(&place, "conv 1x1x1x3 out=1 k=1x2 pass=train", "direct");
    assert_eq!(tensor(&place, "out", "output"), (vec![1, 1, 2], vec![21., 42.]));
    assert_eq!(tensor(&place, "out", "weight.grad"), (vec![1, 1, 2], vec![3., 6.]));
}

#[test]
fn a_wtconv_layer_is_taken_from_the_checkpoint_under_either_set_of_names() {
    let layer = |[weight, scale, weight_0, scale_0, weight_1, scale_1]: [&'static str; 6]| -> Vec<Given<'_>> {
        vec![
            ("input", &[1, 1, 4, 4], &[1.]),
            (weight, &[1; 4], &[1.]),
            (scale, &[1; 4], &[1.]),
            (weight_0, &[4, 1, 1, 1], &[2.]),
            (scale_0, &[1, 4, 1, 1], &[1.]),
            (weight_1, &[4, 1, 1, 1], &[4.]),
            (scale_1, &[1, 4, 1, 1], &[1.]),
        ]
    };
    let fused =
        layer(["base_weight", "base_scale", "wt_weights.0", "wt_scales.0", "wt_weights.1", "wt_scales.1"]);
    let reference = layer([
        "base_conv.weight", "base_scale.weight", "wavelet_convs.0.weight", "wavelet_scale.0.weight",
        "wavelet_convs.1.weight", "wavelet_scale.1.weight",
    ]);
    for place in [place_with(&reference), place_with(&fused)] {
        // A flat image passes through every level whole, and so is multiplied by 1 + 2 + 4.
        assert_eq!(output(&place, "wtconv 1x1x4x4", "wt-reference"), [7.; 16]);
        assert_refused(&place, "wtconv 1x1x4x4 levels=1", "wt-reference", "the layer has levels=2");
    }

    let haar = [0.5, 0.5, 0.5, 0.5, 0.5, 0.5, -0.5, -0.5, 0.5, -0.5, 0.5, -0.5, 0.5, -0.5, -0.5, 0.5];
    let with_haar = place_with(&[&reference[..], &[("wt_filter", &[4, 1, 2, 2], &haar)]].concat());
    assert_eq!(output(&with_haar, "wtconv 1x1x4x4 wavelet=bior1.1", "wt-onepass"), [7.; 16]);
    let extras: [(Given<'_>, &str, &str); 4] = [
        (("wt_filter", &[4, 1, 2, 2], &haar), "wavelet=db2", "by its wt_filter the layer has wavelet=haar"),
        (("iwt_filter", &[4, 1, 2, 2], &[0.4]), "", "'iwt_filter' has been trained"),
        (("stride_filter", &[1; 4], &[1.]), "", "the layer has a stride"),
        (("wavelet_convs.1.bias", &[4], &[1.]), "", "'wavelet_convs.1.bias'"),
    ];
    for (extra, setting, cause) in extras {
        let place = place_with(&[&reference[..], &[extra]].concat());
        assert_refused(&place, &format!("wtconv 1x1x4x4 {setting}"), "wt-reference", cause);
    }
}

#[test]
fn a_result_that_overflows_or_underflows_is_not_written() {
    let problem = "conv 1x2x8x8 out=2 k=3 pad=1 dtype=f16";
    let with = |input: &[f32], weight: f32| {
        place_with(&[("input", &[1, 2, 8, 8], input), ("weight", &[2, 2, 3, 3], &[weight])])
    };
    let twelve_bits = with(&[4095., 0., 3000., 17., 4000., 4095., 9.], 0.1);
    assert!(output(&twelve_bits, problem, "direct").iter().all(|value| value.is_finite()));
    assert_refused(&twelve_bits, problem, "winograd-f4:variant=separate", "a step before it overflows f16");
    assert_refused(
        &with(&[1e5], 0.1),
        problem,
        "direct",
        "'input', whose largest value is 1.000e5, overflows",
    );
    assert_refused(
        &with(&[1.], 1e-9),
        problem,
        "direct",
        "'weight', whose largest value is 1.000e-9, underflows",
    );
    assert_refused(&with(&[1e-4], 1e-4), problem, "direct", "underflow in f16");
}

#[test]
fn a_nan_may_reach_only_the_outputs_that_read_it() {
    let mut input = [1.; 64];
    input[0] = f32::NAN;
    let place = place_with(&[("input", &[1, 1, 8, 8], &input), ("weight", &[1, 1, 3, 3], &[1.])]);
    let problem = "conv 1x1x8x8 out=1 k=3 pad=1";
    assert_eq!(output(&place, problem, "direct").iter().filter(|value| value.is_nan()).count(), 4);
    assert_refused(&place, problem, "winograd-f4", "even in values that read none");
}

#[test]
fn sums_whose_terms_cancel_are_not_called_wrong() {
    let edges = [0.1, 0.2, 0.1, 0., 0., 0., -0.1, -0.2, -0.1];
    let place = place_with(&[("input", &[1, 1, 8, 8], &[0.7]), ("weight", &[1, 1, 3, 3], &edges)]);
    for algorithm in ["direct", "im2col", "winograd-f4"] {
        assert!(output(&place, "conv 1x1x8x8 out=1 k=3", algorithm).iter().all(|value| value.abs() < 1e-5));
    }
}
