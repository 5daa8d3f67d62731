//! Winograd's minimal filtering for 3×3 layers. Tiles and filters are transformed so that their convolution
//! is an elementwise product, and the sum over channels makes that a GEMM for each point of the transformed
//! square.

mod fused;
mod host;
pub mod paper;
mod scheme;
mod separate;
mod worked;

use scheme::{F2, F3, F4, F6, Matrix, Scheme};

use super::correlation::{self, ConvTensor, Correlation, Task};
use super::gemm::{self, Gemm, View};
use super::{Algorithm, Unsupported};
use crate::compute::plan::diagram::{Diagram, Link, Plane, Reach, Tiling};
use crate::compute::plan::library::Part;
use crate::compute::plan::{OptionSpec, PlanBuilder, Unit};
use crate::compute::problem::{Operator, Pass, Problem};
use crate::compute::tensor::{DType, Pair};

const VARIANT: OptionSpec = OptionSpec::new(
    "variant",
    "All in one kernel with no workspace, the same with filters transformed beforehand, or each \
           transform apart around a batched GEMM",
    "auto fused fx separate",
);

pub fn algorithms() -> [Algorithm; 4] {
    let winograd = |name, summary, build: fn(&mut PlanBuilder<'_>) -> Result<(), Unsupported>| {
        let build = move |plan: &mut PlanBuilder<'_>| check_filter(plan.problem).and_then(|()| build(plan));
        Algorithm::new(name, summary, &["conv"], build).with_baseline("direct").with_tuning(&gemm::TUNING)
    };
    let f2 = winograd("winograd-f2", "F(2×2, 3×3): 16 multiplications in place of 36", |plan| {
        build_with_outputs(plan, &F2)
    });
    let f4 = winograd(
        "winograd-f4",
        "F(4×4, 3×3): 36 multiplications in place of 144, and more rounding",
        |plan| build_with_outputs(plan, &F4),
    );
    let f6 = winograd(
        "winograd-f6",
        "F(6×6, 3×3): 64 multiplications in place of 324, with rounding that only f32 can bear",
        |plan| {
            check_has_outputs(plan.problem)?;
            match plan.problem.dtype {
                DType::F32 => build_with_outputs(plan, &F6),
                _ => Err(Unsupported("would magnify this type's rounding too much: choose dtype=f32".into())),
            }
        },
    );
    let f3 =
        winograd("winograd-f3", "F(3×3, 2×2), summed over tiles, for the weight gradient", |plan| match plan
            .problem
            .pass
        {
            Pass::Wgrad => correlation::for_each_task(plan, |plan, task| compute(plan, task, &F3)),
            _ => Err(Unsupported("computes only the weight gradient: pass=wgrad".into())),
        });
    [f2.with_switches(&[VARIANT]), f4.with_switches(&[VARIANT]), f6, f3.with_switches(&[VARIANT])]
}

/// A GEMM whose entries are squares of pixels. `corners` says where each square begins, and the matrices
/// transform those of A and B on the way in and those of C on the way out.
#[derive(Clone)]
struct WinogradGemm {
    corners: Gemm,
    a: Matrix,
    b: Matrix,
    c: Matrix,
}

#[derive(Clone, Copy, PartialEq)]
enum Variant {
    Fused,
    FiltersBeforehand,
    Separate,
}

impl Variant {
    fn name(self) -> &'static str {
        match self {
            Self::Fused => "fused",
            Self::FiltersBeforehand => "fx",
            Self::Separate => "separate",
        }
    }
}

fn check_filter(problem: &Problem) -> Result<(), Unsupported> {
    match problem.operator {
        Operator::Conv(conv)
            if (conv.k, conv.stride, conv.dilation) == (Pair::both(3), Pair::ONE, Pair::ONE) =>
        {
            Ok(())
        }
        _ => Err(Unsupported("needs a 3×3 filter with no stride and no dilation".into())),
    }
}

fn check_has_outputs(problem: &Problem) -> Result<(), Unsupported> {
    match problem.pass {
        Pass::Wgrad => Err(Unsupported("leaves the weight gradient to winograd-f3".into())),
        _ => Ok(()),
    }
}

/// In training, the weight gradient is F(3×3, 2×2)'s.
fn build_with_outputs(plan: &mut PlanBuilder<'_>, scheme: &'static Scheme) -> Result<(), Unsupported> {
    check_has_outputs(plan.problem)?;
    correlation::for_each_task(plan, |plan, task| {
        compute(plan, task, if task.unknown == Part::Filter { &F3 } else { scheme })
    })
}

fn compute(plan: &mut PlanBuilder<'_>, task: &Task, scheme: &'static Scheme) -> Result<(), Unsupported> {
    plan.allow_error_growth(scheme.error_growth[usize::from(plan.problem.dtype != DType::F32)]);
    let correlation = task.correlation();
    let winograd = match task.unknown {
        Part::Filter => WinogradGemm::for_filter(&correlation, scheme),
        Part::Source | Part::Target => WinogradGemm::for_target(&correlation, scheme),
    };
    winograd.corners.check_range()?;
    let variants: &[Variant] = match plan.options.get(&VARIANT) {
        _ if winograd.points() > fused::MOST_POINTS => &[Variant::Separate],
        "fused" => &[Variant::Fused],
        "fx" => &[Variant::FiltersBeforehand],
        "separate" => &[Variant::Separate],
        _ if winograd.is_better_fused(plan) => &[Variant::FiltersBeforehand, Variant::Fused],
        _ => &[Variant::Separate, Variant::FiltersBeforehand, Variant::Fused],
    };
    plan.first_that_fits(variants, |plan, &variant| {
        plan.record_choice(&VARIANT, variant.name());
        match variant {
            Variant::Separate => separate::plan(plan, task, winograd.clone())?,
            _ => fused::plan(plan, task, winograd.clone(), variant == Variant::FiltersBeforehand)?,
        }
        plan.explain(move |small| worked::example(small, scheme, variant));
        draw(plan, &correlation, scheme.data, variant == Variant::Separate);
        Ok(())
    })
}

fn draw(plan: &mut PlanBuilder<'_>, correlation: &Correlation, transform: Matrix, is_in_memory: bool) {
    let ([source, target], square) = (correlation.planes(plan), transform.rows());
    // A 3×3 filter makes the output tile two pixels smaller than the square.
    let tile = square - 2;
    let size = target.size.zip(Pair::both(tile), |side, tile| side.div_ceil(tile) * square);
    let transforming = |axis| Reach {
        group: square,
        stride: tile as i64,
        taps: square,
        weights: transform.values().collect(),
        ..correlation.window(axis)
    };
    let summing =
        |axis| Reach { group: tile, stride: square as i64, ..Reach::filter(size.along(axis), square, 0) };
    let caption = format!(
        "Each {tile}×{tile} tile comes from a {square}×{square} square that overlaps its neighbours by 2."
    );
    plan.draw_tiles(Tiling::boxes("thread", target.size, Pair::both(tile), Pair::ONE));
    let squares = Plane { is_in_memory, cell: Pair::both(square), ..Plane::new("transform domain", size) };
    let target = Plane { cell: Pair::both(tile), ..target };
    let diagram = Diagram::new(source, caption).then(squares, transforming).then(target, summing);
    let dependence = Some(Link { plane: 0, hops: vec![[0, 1].map(|axis| correlation.window(axis))] });
    plan.draw(Diagram { dependence, ..diagram });
}

impl WinogradGemm {
    /// M is the tiles of the output, and K the input channels.
    fn for_target(correlation: &Correlation, scheme: &Scheme) -> Self {
        let Correlation { source, filter, target, outputs, bias, .. } = correlation;
        let tile = scheme.result.rows();
        let target = tiles(target, *outputs, tile, tile);
        let is_flipped = filter.pitch[0] < 0;
        let corners = Gemm {
            a: tiles(source, *outputs, tile, scheme.data.columns()),
            b: filters(filter),
            bias: bias.map(|array| View { array, square: 1, ..target.clone() }),
            c: target,
        };
        let b = if is_flipped { scheme.filter.mirrored() } else { scheme.filter };
        Self { corners, a: scheme.data, b, c: scheme.result }
    }

    /// Each tile of the output's gradient acts as a small filter, and K is the tiles.
    fn for_filter(correlation: &Correlation, scheme: &Scheme) -> Self {
        let Correlation { source, filter, target, outputs, .. } = correlation;
        let tile = scheme.filter.columns();
        let corners = Gemm {
            a: tiles(source, *outputs, tile, scheme.data.columns()).transposed(),
            b: tiles(target, *outputs, tile, tile).transposed(),
            bias: None,
            c: filters(filter).transposed(),
        };
        Self { corners, a: scheme.data, b: scheme.filter, c: scheme.result }
    }

    /// With a short K, the transformed tensors cost more to move than to multiply, so fusing pays. With a
    /// longer one it pays only without tensor cores, and with enough tiles to fill a card several times.
    fn is_better_fused(&self, plan: &PlanBuilder<'_>) -> bool {
        let is_scalar =
            plan.device.gpu().is_none_or(|gpu| Unit::for_gemm(plan.problem.dtype, gpu).is_scalar());
        self.corners.k() <= if is_scalar && self.corners.a.rows.count >= 8192 { 64 } else { 16 }
    }

    fn points(&self) -> usize {
        self.a.rows().pow(2)
    }
}

/// A row for each tile of these outputs and a column for each channel, with a square at each entry.
fn tiles(tensor: &ConvTensor, outputs: Pair, tile: usize, square: usize) -> View {
    let count = Pair { y: outputs.y.div_ceil(tile), x: outputs.x.div_ceil(tile) };
    View { square, ..tensor.view(tensor.pixels(count, Pair::both(tile)), tensor.inner.clone()) }
}

fn filters(tensor: &ConvTensor) -> View {
    View { square: 3, origin: [0; _], ..tensor.view(tensor.outer.clone(), tensor.inner.clone()) }
}
