//! The claims of Lavin and Gray.

use std::sync::LazyLock;

use crate::compute::algorithms::paper::{Claim, Form, Paper, Quantity, Side, Stated, Summary};
use crate::units::MIB;

pub static PAPER: Paper = Paper {
    name: "winograd",
    title: "Fast Algorithms for Convolutional Neural Networks",
    card: Some("Titan X"),
    conditions: "The layers are VGG-E's, in f32 and NHWC, and cuDNN takes its better layout. Unlike the paper's \
        cuDNN 3, it has a Winograd engine of its own, which is its fastest on most layers at large batches.",
    claims: LazyLock::new(|| {
        [multiplications(), speed(), workspace(), error()].into_iter().flatten().collect()
    }),
};

fn vgg(keys: &str, algorithm: &str) -> Side {
    Side::new("vgg-e", &format!("layout=nhwc {keys}"), algorithm)
}

fn multiplications() -> Vec<Claim> {
    let claim = |(name, algorithm, saving)| {
        // With fewer channels the transforms share the GEMM's step.
        let layers = vgg("", algorithm).map(|problem| Some(problem).filter(|problem| problem.input.c >= 128));
        Claim::new(
            format!("Multiplications saved, {name}"),
            Stated::Gain(saving, saving),
            Quantity::Saving,
            Form::Value(layers),
        )
        .by(Summary::Largest)
        .remark("On the best layer. Tiles that hang over the edge of a small plane save less.")
    };
    [("F(2×2)", "winograd-f2", 2.25), ("F(4×4)", "winograd-f4", 4.0)].map(claim).into()
}

fn speed() -> Vec<Claim> {
    let claim = |name: &str, algorithm, batch, stated| {
        let (text, keys) = (format!("{name} over cuDNN, batch {batch}"), format!("batch={batch}"));
        Claim::speed_up(text, stated, vgg(&keys, algorithm), Side::cudnn("vgg-e", &keys)).by(Summary::Total)
    };
    let stated = |batch| match batch {
        1 => Stated::Gain(2.26, 2.26),
        64 => Stated::Gain(1.48, 1.48),
        _ => Stated::Better("faster"),
    };
    let small = [1, 2, 4, 8, 16, 32, 64].map(|batch| {
        claim("F(2×2)", "winograd-f2", batch, stated(batch)).remark(
            "On most layers this is neither of the paper's variants: it transforms all three tensors apart.",
        )
    });
    let fused =
        claim("F(2×2), fused or FX,", "winograd-f2:variant=fused winograd-f2:variant=fx", 1, stated(1))
            .remark("The better of the paper's two variants on each layer.");
    small
        .into_iter()
        .chain([fused])
        .chain([1, 64].map(|batch| claim("F(4×4)", "winograd-f4", batch, Stated::Aside(""))))
        .collect()
}

fn workspace() -> Vec<Claim> {
    let sides = [
        ("F(2×2), fused", Stated::AtMost(0.0), vgg("", "winograd-f2:variant=fused")),
        ("F(2×2), FX", Stated::AtMost(16.0 * MIB), vgg("", "winograd-f2:variant=fx")),
        ("F(2×2) as timed, batch 64", Stated::Aside(""), vgg("batch=64", "winograd-f2")),
        ("cuDNN, batch 64", Stated::Aside("up to 2.6 GB"), Side::cudnn("vgg-e", "batch=64")),
    ];
    let claim = |(name, stated, side)| {
        Claim::new(format!("Workspace: {name}"), stated, Quantity::Workspace, Form::Value(side))
            .by(Summary::Largest)
            .on_a_gpu()
    };
    sides.map(claim).into()
}

fn error() -> Vec<Claim> {
    let claim =
        |text, stated, first, second| Claim::new(text, stated, Quantity::Error, Form::Ratio(first, second));
    let (direct, large) = (vgg("", "direct"), vgg("", "winograd-f4"));
    vec![
        claim(
            "Error of direct over F(2×2)'s",
            Stated::Better("above 1"),
            direct.clone(),
            vgg("", "winograd-f2"),
        )
        .remark("The largest distance from f64. It depends on the order in which each one sums."),
        claim("Error of F(4×4) over direct's", Stated::Better("above 1"), large.clone(), direct),
        claim(
            "Error of direct in f16 over F(4×4)'s",
            Stated::Better("above 1"),
            vgg("dtype=f16", "direct"),
            large,
        ),
    ]
}
