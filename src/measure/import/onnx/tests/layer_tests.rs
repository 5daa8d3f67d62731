//! Which problem a convolution is, or why it is none.

use super::build::{F32, Graph, tensor};
use super::{function, lines, lines_with};

#[test]
fn attributes_become_the_problem() {
    for (node, wanted) in [
        ("Conv x w", "conv 1x4x8x7 out=4 k=3x2"),
        (
            "Conv x w b : strides=2,1 dilations=1,3 kernel_shape=3,2",
            "conv 1x4x8x7 out=4 k=3x2 stride=2x1 dilation=1x3 bias=true",
        ),
        ("Conv x w _ : pads=0,1,2,3", "conv 1x4x8x7 out=4 k=3x2 pad=0,1,2,3"),
        ("Conv x w : auto_pad=SAME_UPPER strides=2,2", "conv 1x4x8x7 out=4 k=3x2 stride=2 pad=0,0,1,1"),
        ("Conv x w : auto_pad=SAME_LOWER dilations=2,1", "conv 1x4x8x7 out=4 k=3x2 pad=2,1,2,0 dilation=2x1"),
        ("Conv x w : auto_pad=SAME_UPPER strides=4,4", "conv 1x4x8x7 out=4 k=3x2 stride=4"),
        ("Conv x w : auto_pad=VALID", "conv 1x4x8x7 out=4 k=3x2"),
        ("com.microsoft.FusedConv x w", "conv 1x4x8x7 out=4 k=3x2"),
        (
            "ConvTranspose x w : group=2 strides=2,2 output_padding=1,0",
            "convt 1x4x8x7 out=8 k=3x2 stride=2 groups=2 outpad=1x0",
        ),
        (
            "ConvTranspose x w : auto_pad=SAME_UPPER strides=2,2",
            "convt 1x4x8x7 out=4 k=3x2 stride=2 pad=0,0,1,0",
        ),
        (
            "ConvTranspose x w : output_shape=16,15 strides=2,2",
            "convt 1x4x8x7 out=4 k=3x2 stride=2 pad=1,0,0,0 outpad=0x1",
        ),
    ] {
        let graph = Graph::on("1,4,8,7").weight("w", &[4, 4, 3, 2]).weight("b", &[4]);
        assert_eq!(lines(&graph.nodes(&format!("y = {node}")).model()), [format!("y *1: {wanted}")]);
    }
    let graph = Graph::on("2,4,9").weight("w", &[6, 2, 3]).nodes("y = Conv x w : group=2 pads=1,2 strides=2");
    assert_eq!(lines(&graph.model()), ["y *1: conv 2x4x1x9 out=6 k=1x3 stride=1x2 pad=0,1,0,2 groups=2"]);
}

#[test]
fn equal_layers_merge_wherever_their_weights_come_from() {
    let dims = [2, 2, 1, 1];
    let graph = Graph::on("1,2,4,4")
        .input("given", "2,2,1,1")
        .initializer(tensor("bytes", 3, &dims))
        .floats("scale", &[0.5])
        .holder("constant = Constant", 5, &[("value", tensor("", F32, &dims))])
        .nodes(
            "alias = Identity constant; scaled = DequantizeLinear bytes scale; half = Cast alias : to=10; \
             a = Conv x alias; b = Conv a scaled; c = Conv b given; c16 = Cast c : to=10; d = Conv c16 half",
        );
    assert_eq!(
        lines(&graph.model()),
        ["a *3: conv 1x2x4x4 out=2 k=1", "d *1: conv 1x2x4x4 out=2 k=1 dtype=f16"]
    );
}

#[test]
fn what_is_skipped_is_named_with_its_reason() {
    for (nodes, wanted) in [
        ("y = Conv volume cube", "it is 3-D"),
        ("y = QLinearConv x s s w s s s s", "it is quantised"),
        ("y = ConvInteger x w", "it is quantised"),
        ("y = DeformConv x w x", "not ONNX's plain Conv"),
        ("y = com.microsoft.nchwc.Conv x w", "not ONNX's plain Conv"),
        ("z = Cast w : to=11; y = Conv x z", "not f32, f16 or bf16"),
        ("z = Mystery x; r = Relu z; y = Conv r w", "Mystery 'z' has no shape rule"),
        ("z = Reshape x s; y = Conv z w", "Reshape 'z' takes its 'shape' from data"),
        ("y = Conv x gone", "no earlier node gives 'gone'"),
        ("y = Conv x w : group=2", "do not fit its input [1, 2, 4, 4]"),
        ("y = Conv x w : kernel_shape=5,5", "contradicts its weights"),
        ("y = Conv x w : strides=0,1", "below 1"),
        ("y = Conv x w : pads=-1,0,0,0", "negative padding"),
        ("y = Conv x w : dilations=9,9", "the output would be empty"),
    ] {
        let graph = Graph::on("1,2,4,4").input("volume", "1,2,4,4,4").weight("s", &[1]);
        let found =
            lines(&graph.weight("w", &[2, 2, 3, 3]).weight("cube", &[2, 2, 3, 3, 3]).nodes(nodes).model());
        assert!(
            matches!(&found[..], [line] if line.starts_with("y: ") && line.contains(wanted)),
            "{found:?}"
        );
    }
}

#[test]
fn open_sizes_are_given_by_the_user() {
    let graph = Graph::on("batch,2,height,width").input("mask", "batch,1,height,width");
    let model = graph.weight("w", &[2, 2, 1, 1]).nodes("z = Mul x mask; y = Conv z w").model();
    assert_eq!(
        lines(&model),
        [
            "y: the input 'x' [batch, 2, height, width] has open sizes: give its shape, on the command line with --input-shape"
        ]
    );
    assert_eq!(lines_with(&model, None, &["3x2x5x6"]).unwrap(), ["y *1: conv 3x2x5x6 out=2 k=1"]);
    assert_eq!(lines_with(&model, Some(8), &["mask=3x1x5x6"]).unwrap(), ["y *1: conv 8x2x5x6 out=2 k=1"]);
    for shape in ["image=1x2x5x6", "2x5x6"] {
        let message = lines_with(&model, None, &[shape]).unwrap_err().to_string();
        assert!(message.contains("only 'x' [batch, 2, height, width], 'mask'"), "{message}");
    }
}

#[test]
fn a_second_input_may_have_a_batch_size_of_its_own() {
    let graph = Graph::on("1,2,4,4").input("crops", "count,2,3,3").weight("w", &[2, 2, 1, 1]);
    let model = graph.nodes("a = Conv x w; b = Conv crops w").model();
    assert_eq!(
        lines_with(&model, None, &["crops=7x2x3x3"]).unwrap(),
        ["a *1: conv 1x2x4x4 out=2 k=1", "b *1: conv 7x2x3x3 out=2 k=1"]
    );
}

#[test]
fn a_batch_size_that_is_baked_into_a_reshape_can_be_changed() {
    let graph = Graph::on("2,4,4,4").ints("tiles", &[8, 4, 2, 2]).weight("w", &[4, 4, 1, 1]);
    let model = graph.nodes("z = Reshape x tiles; y = Conv z w").model();
    for (batch, shapes) in [(Some(5), &[][..]), (None, &["5x4x4x4"])] {
        assert_eq!(lines_with(&model, batch, shapes).unwrap(), ["y *1: conv 20x4x2x2 out=4 k=1"]);
    }
}

#[test]
fn a_declared_shape_bridges_an_unknown_operator_unless_it_is_stale() {
    let graph = Graph::on("n,2,8,8").value_info("z", "n,2,3,3").weight("w", &[2, 2, 1, 1]);
    let model = graph.nodes("z = Mystery x; y = Conv z w").model();
    assert_eq!(lines(&model), ["y *1: conv 1x2x3x3 out=2 k=1"]);
    assert_eq!(lines_with(&model, Some(4), &[]).unwrap(), ["y *1: conv 4x2x3x3 out=2 k=1"]);
    assert_eq!(lines_with(&model, None, &["1x2x9x9"]).unwrap(), ["y: Mystery 'z' has no shape rule here"]);
}

#[test]
fn functions_are_followed_with_their_callers_attributes() {
    let graph = Graph::on("1,2,8,8").weight("k", &[2, 2, 1, 1]).weight("bias", &[2]);
    let model = graph.nodes("down = local.Block x k : step=2,2; same = local.Block down k bias").model();
    assert_eq!(
        lines(&model.bytes(25, function("Block", &["c = Conv a w b : strides=@step", "y = Relu c"]))),
        ["down/c *1: conv 1x2x8x8 out=2 k=1 stride=2", "same/c *1: conv 1x2x4x4 out=2 k=1 bias=true"]
    );
}

#[test]
fn a_subgraph_counts_only_if_it_is_known_to_run_once() {
    let branch = |name: &str| Graph::default().nodes(&format!("{name} = Conv x w")).output(name).0;
    let graph = Graph::on("1,2,8,8")
        .weight("w", &[2, 2, 3, 3])
        .scalar("many", 100)
        .nodes("size = Size x; is_large = Greater size many")
        .holder("chosen = If is_large", 6, &[("else_branch", branch("no")), ("then_branch", branch("yes"))])
        .holder("repeated = Loop many", 6, &[("body", branch("step"))])
        .nodes("after = Conv chosen w");
    assert_eq!(
        lines(&graph.model()),
        [
            "yes *1: conv 1x2x8x8 out=2 k=3",
            "after *1: conv 1x2x6x6 out=2 k=3",
            "no: it is in the branch of If 'chosen' that is not taken",
            "step: it is inside Loop 'repeated', so how often it runs is not known",
        ]
    );
}

#[test]
fn an_undecided_branch_passes_on_the_shape_that_both_sides_give() {
    let branch = |text: &str| Graph::default().nodes(&format!("z = {text}")).output("z").0;
    for (other, wanted) in [
        ("Neg x", "y *1: conv 1x2x8x8 out=2 k=1"),
        ("GlobalMaxPool x", "y: If 'chosen' gives a shape that depends on the data"),
    ] {
        let branches = [("else_branch", branch("Relu x")), ("then_branch", branch(other))];
        let graph = Graph::on("1,2,8,8").input("flag", "1").weight("w", &[2, 2, 1, 1]);
        let graph = graph.holder("chosen = If flag", 6, &branches).nodes("y = Conv chosen w");
        assert_eq!(lines(&graph.model()), [wanted]);
    }
}

#[test]
fn a_node_that_is_only_numbered_is_named_after_its_weights() {
    for (node, weight, wanted) in [
        ("node_Conv_41", "encoder.4.conv.weight", "encoder.4.conv"),
        ("node_conv2d", "stem.parametrizations.weight.original1", "stem"),
        ("Conv_3", "w_proj.weight_quantized", "w_proj"),
        ("p2o.Conv.0", "conv2d_7.w_0", "conv2d_7"),
        ("n12", "gpu_0/res2_w_0", "gpu_0/res2"),
        ("Conv__88", "block1/conv/kernel:0", "block1/conv"),
        ("", "head.weight", "head"),
        ("Conv_3", "onnx::Conv_497", "Conv_3"),
        ("/layer1/conv1/Conv", "other.weight", "/layer1/conv1/Conv"),
        ("stem", "other.weight", "stem"),
    ] {
        let graph = Graph::on("1,2,4,4").weight(weight, &[2, 2, 1, 1]);
        let graph = graph.nodes(&format!("cast = Cast {weight} : to=1")).named_node(node, "y = Conv x cast");
        assert_eq!(lines(&graph.model()), [format!("{wanted} *1: conv 1x2x4x4 out=2 k=1")]);
    }
}
