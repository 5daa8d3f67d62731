//! Diagrams against what their plans really do.

use std::collections::HashSet;

use super::{cases, plan};
use crate::compute::device::examples;
use crate::compute::plan::Plan;
use crate::compute::problem::{OperandKind, Operator, Pass, Problem};
use crate::compute::tensor::Pair;
use crate::measure::harness::cpu::CpuBackend;
use crate::measure::harness::{Backend, CacheState};
use crate::measure::profile::inputs;
use crate::show::chart::tiles::{self, Footprint, TileCoverage};

/// For each pixel of a result's first plane, the pixels of the given plane whose change changes it.
pub fn influences(problem: &Problem, plan: &Plan) -> Vec<HashSet<Pair>> {
    let (backend, planes) = (CpuBackend::new(), &plan.diagram.as_ref().unwrap().planes);
    let [(given_id, given), (result_id, result)] = [&planes[0], &planes[planes.len() - 1]]
        .map(|plane| plan.operands().find(|(_, operand)| operand.name == plane.name).unwrap());
    let mut loaded = backend.load(plan).unwrap();
    inputs::fill(loaded.as_mut(), plan, 0).unwrap();
    // From zeros, rounding leaves a residue only where terms cancel.
    let residue = if plan.diagram.as_ref().unwrap().dependence.is_some() { 1e-5 } else { 0.0 };
    for (id, operand) in plan.operands() {
        if matches!(operand.kind, OperandKind::Activation(_) | OperandKind::Bias) {
            loaded.write(id, &vec![0.0; operand.elements()]).unwrap();
        }
    }
    let mut influences = vec![HashSet::new(); result.shape().pixels()];
    for index in 0..given.shape().pixels() {
        let mut values = vec![0.0; given.elements()];
        values[given.offset(problem.layout, index)] = 1.0;
        loaded.write(given_id, &values).unwrap();
        loaded.execute(0..plan.steps.len(), CacheState::Warm).unwrap();
        let changed = loaded.read(result_id, 0..result.elements()).unwrap();
        for (pixel, set) in influences.iter_mut().enumerate() {
            if changed[result.offset(problem.layout, pixel)].abs() > residue {
                set.insert(Pair { y: index / given.shape().w, x: index % given.shape().w });
            }
        }
    }
    influences
}

fn surveyed(problem: &str, selection: &str) -> (Problem, Plan, TileCoverage) {
    let problem = problem.parse().unwrap();
    let plan = plan(&problem, selection, &examples::cpu());
    let survey = TileCoverage::of(plan.diagram.clone().unwrap()).unwrap();
    (problem, plan, survey)
}

#[test]
fn what_a_pixel_depends_on_and_feeds_is_what_the_plan_does() {
    let (dense, phased) =
        (&["direct", "im2col", "im2win"][..], &["zero-insert", "split-knit", "split-knit:knit=pass"][..]);
    let wtconv = &["wt-reference", "wt-fused", "wt-onepass"][..];
    for (text, selections) in [
        ("conv 1x2x9x11 out=2 k=3x2 stride=2x1 pad=1,0,2,1 dilation=1x3 layout=nhwc", dense),
        ("conv 1x2x9x8 out=2 k=3 stride=2 pad=1 pass=dgrad", dense),
        (
            "conv 1x2x9x11 out=2 k=3 pad=1",
            &["winograd-f2", "winograd-f4", "winograd-f4:variant=separate", "winograd-f6"],
        ),
        ("conv 1x2x9x11 out=2 k=3 pass=dgrad", &["winograd-f2"]),
        ("conv 1x2x9x8 out=2 k=4 groups=2 stride=2 pad=1,1,2,2 pass=dgrad", &["direct"]),
        ("convt 1x2x5x6 out=2 k=4x3 stride=2x3 pad=1 outpad=1", phased),
        ("conv 1x2x13x12 out=2 k=3 stride=2x1 pad=3 dilation=3x2 pass=train", phased),
        ("wtconv 1x1x21x18 k=3 levels=2", wtconv),
        ("wtconv 1x1x21x18 k=2 levels=3 stride=2x1", wtconv),
        ("wtconv 1x1x21x18 k=2 levels=2 stride=2 pass=dgrad", wtconv),
        ("wtconv 1x1x21x18 k=3 wavelet=db2", &["wt-reference"]),
        ("dwt 1x1x15x14 levels=2 wavelet=db2 mode=reflect", &["dwt"]),
        ("dwt 1x1x15x14 levels=2 wavelet=db2 mode=periodization inverse=true", &["dwt"]),
    ] {
        for selection in selections {
            let (problem, plan, survey) = surveyed(text, selection);
            let (influences, result) = (influences(&problem, &plan), survey.diagram.result());
            let (at, last) = (|index| result.size.position(index), survey.diagram.planes.len() - 1);
            let cell = |index: usize| at(index).zip(result.cell, |position, side| position / side);
            let set = |footprint: &Footprint| HashSet::<Pair>::from_iter(footprint.pixels());
            for (index, own) in influences.iter().enumerate() {
                let case = format!("{text}, {selection}, {:?}", at(index));
                assert_eq!(set(&survey.linked(last, at(index))[0]), *own, "{case}");
                let mates = (0..influences.len()).filter(|&other| cell(other) == cell(index));
                let of_cell = mates.flat_map(|mate| &influences[mate]).copied().collect();
                assert_eq!(set(&survey.read_by_cell(at(index))[0]), of_cell, "{case}");
            }
            for pixel in survey.diagram.planes[0].size.positions() {
                let fed = (0..influences.len()).filter(|&index| influences[index].contains(&pixel)).map(at);
                assert_eq!(
                    set(&survey.linked(0, pixel)[last]),
                    fed.collect(),
                    "{text}, {selection}, {pixel:?}"
                );
            }
        }
    }
}

#[test]
fn each_pixel_is_in_one_tile_on_every_device() {
    let cases = [
        cases::corners(),
        cases::seeded(40),
        cases::seeded_dense(80),
        cases::seeded_grouped(80),
        cases::seeded_banded(20),
        cases::seeded_interleaved(10),
        cases::transforms(),
    ]
    .concat();
    for ((problem, selection), device) in cases.iter().zip([examples::h100(), examples::cpu()].iter().cycle())
    {
        let survey = TileCoverage::of(selection.plan(problem, device).unwrap().diagram.unwrap()).unwrap();
        let case = format!("{problem}, {selection}, {}", device.name);
        // Tiles are drawn only where a GEMM, a filter or a forward transform writes the result's planes.
        let has_no_tiles = problem.pass == Pass::Wgrad
            || matches!(problem.operator, Operator::Dwt(dwt) if dwt.is_inverse)
            || selection.options.0.contains_key("knit");
        if has_no_tiles && survey.diagram.tiling.is_none() {
            continue;
        }
        // In split-knit, the outputs of a transposed layer that no tap reaches are in no tile.
        let is_transposed = problem.operator.name() == "convt" || problem.pass == Pass::Dgrad;
        let least = u16::from(!(is_transposed && selection.algorithm == "split-knit"));
        let counts = survey.readers.last().unwrap();
        assert!(counts.contains(&1) && counts.iter().all(|count| (least..=1).contains(count)), "{case}");
    }
}

#[test]
fn smaller_tiles_read_more_of_their_neighbours() {
    let reading = |selection: &str| {
        let problem = "conv 1x64x56x56 out=64 k=3 pad=1 dtype=f16 layout=nhwc".parse().unwrap();
        let plan = plan(&problem, selection, &examples::h100());
        TileCoverage::of(plan.diagram.unwrap()).unwrap().reading().unwrap().1
    };
    let [large, small] = ["im2win:tile-rows=256", "im2win:tile-rows=64"].map(reading);
    assert!(1.0 < large && large < small, "{large} {small}");
    assert_eq!(reading("im2col"), 9.0);
}

#[test]
fn winograds_tiles_overlap_even_where_one_thread_has_them_all() {
    let plan = plan(&"conv 1x4x8x8 out=4 k=3".parse().unwrap(), "winograd-f2", &examples::cpu());
    let survey = TileCoverage::of(plan.diagram.unwrap()).unwrap();
    assert_eq!(survey.tile_count(), 1);
    // Squares of 4×4 begin at every second pixel.
    let along = [1, 1, 2, 2, 2, 2, 1, 1];
    assert_eq!(survey.readers[0], along.map(|down| along.map(|across| down * across)).concat());
}

#[test]
fn numbers_are_those_that_the_plan_computes() {
    for (text, selection) in
        [("dwt 1x1x19x18 levels=2 wavelet=db2", "dwt"), ("convt 1x1x4x4 out=1 k=3 stride=2", "split-knit")]
    {
        let ((problem, plan, survey), backend) = (surveyed(text, selection), CpuBackend::new());
        let mut loaded = backend.load(&plan).unwrap();
        let given = tiles::given(&problem, &survey.diagram);
        for (id, operand) in plan.operands().filter(|(_, operand)| !operand.is_result) {
            loaded
                .write(id, &Vec::from_iter(given[&operand.name].iter().map(|&value| value as f32)))
                .unwrap();
        }
        loaded.execute(0..plan.steps.len(), CacheState::Warm).unwrap();
        let (id, _) =
            plan.operands().find(|(_, operand)| operand.name == survey.diagram.result().name).unwrap();
        let computed = loaded.read(id, 0..survey.diagram.result().size.area()).unwrap();
        let shown =
            tiles::numbers(&problem, &survey.diagram).into_iter().map(Option::unwrap).next_back().unwrap();
        assert!(
            computed
                .iter()
                .zip(shown)
                .all(|(&computed, shown)| (f64::from(computed) / shown - 1.0).abs() < 1e-5
                    || f64::from(computed) == shown)
        );
    }
    let (problem, plan, survey) = surveyed("conv 1x1x6x6 out=1 k=3", "winograd-f2");
    let (planes, example) =
        (tiles::numbers(&problem, &survey.diagram), plan.worked_example(&problem, &examples::cpu()).unwrap());
    let by_hand = example.values(|name, index| tiles::given(&problem, &survey.diagram)[name][index]);
    let square = example.matrices.iter().find(|caption| caption.name == "BᵀdB").unwrap().matrix;
    let in_plane = square.size.positions().map(|at| planes[1].as_ref().unwrap()[8 * at.y + at.x]);
    assert_eq!(Vec::from_iter(in_plane), by_hand[square.cells()]);

    let phases = &surveyed("convt 1x1x2x2 out=1 k=3 stride=2", "split-knit").2.diagram.planes[1];
    assert_eq!(tiles::positions(phases, 0), [0, 2, 4, 1, 3]);
    assert_eq!(
        Footprint(vec![[vec![0, 2, 3], vec![1]]]).boxes(|axis, at| tiles::place(phases, axis, at)),
        [[0..2, 3..4], [4..5, 3..4]]
    );
}
