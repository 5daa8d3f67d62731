//! Worked examples against the reference, and against what their plans really do.

use std::collections::BTreeSet;

use emath::{Pos2, Rect, vec2};

use super::{cases, plan};
use crate::compute::algorithms::Registry;
use crate::compute::algorithms::teaching::PRESETS;
use crate::compute::device::examples;
use crate::compute::plan::worked::{Item, WorkedExample};
use crate::compute::plan::{Plan, Role};
use crate::compute::problem::Problem;
use crate::compute::reference::{self, Exact};
use crate::compute::tensor::{Noise, Pair};
use crate::show::chart::drawing::DARK;
use crate::show::chart::worked::{Placed, Sheet, Slides};

fn worked(problem: &str, selection: &str) -> (Plan, WorkedExample) {
    let (problem, device) = (problem.parse::<Problem>().unwrap(), examples::cpu());
    let plan = plan(&problem, selection, &device);
    let example = plan.worked_example(&problem.miniature().unwrap(), &device).unwrap();
    (plan, example)
}

#[test]
fn every_example_gives_the_reference_and_shows_each_cell_as_it_fills_it_in() {
    let presets = PRESETS.iter().map(|preset| (preset.problem(), preset.selection())).collect();
    let cases =
        [presets, cases::corners(), cases::seeded(60), cases::seeded_dense(300), cases::seeded_phases(200)];
    let (device, mut names) = (examples::cpu(), BTreeSet::new());
    for (problem, selection) in cases.concat() {
        let Ok(small) = problem.miniature() else { continue };
        let case = format!("{problem}, {selection}");
        small.validate().unwrap_or_else(|error| panic!("{case}: {error}"));
        let example = selection.plan(&problem, &device).unwrap().worked_example(&small, &device).unwrap();
        let given = small.operands().into_iter().filter(|operand| !operand.is_result).zip(1..);
        let given = Exact::from_iter(given.map(|(operand, key)| {
            let noise = Noise { key, centre: 0.0, amplitude: 1.0 };
            (operand.name.clone(), (0..operand.elements()).map(|index| noise.at(index).into()).collect())
        }));
        let (values, result) = (example.values(|name, index| given[name][index]), example.result());
        let (shown, wanted) =
            (&values[result.matrix.cells()], &reference::evaluate(&small, &given)[&result.name]);
        let is_close = shown.iter().zip(wanted).all(|(shown, wanted)| (shown - wanted).abs() < 1e-9);
        assert!(is_close && shown.len() == wanted.len(), "{case}: {shown:?}, {wanted:?}");

        for (number, stage) in example.stages.iter().enumerate() {
            let is_shown = |cell| {
                stage
                    .rows
                    .iter()
                    .flatten()
                    .any(|it| matches!(it, Item::Matrix(it) if it.cells().contains(cell)))
            };
            for cell in example.written_by(number) {
                let mut factors = example.cells[*cell].formula.terms().iter().flatten();
                assert!(factors.all(|&factor| example.cells[factor].stage <= Some(number)), "{case}");
                assert!(is_shown(cell), "{case}: {}", stage.sentence);
            }
        }
        names.insert(selection.algorithm);
    }
    let lacking = Registry::built_in().iter().map(|it| &*it.name).filter(|name| !names.contains(*name));
    assert_eq!(BTreeSet::from_iter(lacking), BTreeSet::from(["cudnn", "dwt", "torch"]));
}

#[test]
fn any_example_is_laid_out_without_overlap_and_cut_to_the_cells_in_use() {
    let presets = PRESETS.iter().map(|preset| (preset.problem(), preset.selection())).collect();
    let (device, mut cut) = (examples::h100(), 0);
    for (problem, selection) in
        [presets, cases::seeded(15), cases::seeded_dense(40), cases::seeded_phases(25)].concat()
    {
        let plan = selection.plan(&problem, &device).unwrap();
        let Ok(sheet) = Sheet::of((&problem, &selection, &plan), &device, &[]) else {
            assert!(problem.miniature().is_err(), "{problem}, {selection}");
            continue;
        };
        let slides = Slides(vec![sheet]);
        for (step, room) in [
            (0, vec2(0.0, 0.0)),
            (slides.step_count() / 2, vec2(900.0, 500.0)),
            (usize::MAX, vec2(390.0, 230.0)),
        ] {
            let slide = slides.slide(step, room);
            let (column, whole) =
                (&slide.columns[0], Rect::from_min_size(Pos2::ZERO, slide.size).expand(1.0));
            for (index, placed) in column.matrices.iter().enumerate() {
                let is_apart = column.matrices[..index]
                    .iter()
                    .all(|other| !other.rect.intersects(placed.rect.shrink(1.0)));
                assert!(is_apart && whole.contains_rect(placed.rect), "{problem}, {selection}");
                cut += usize::from(placed.positions().count() < placed.matrix.size.area());
            }
            let pointed = slide.cell_at(column.matrices.last().unwrap().rect.center());
            let drawing = slide.draw(Some(pointed.unwrap()), &DARK);
            assert!(drawing.spots.iter().any(|spot| spot.name.contains("] ")), "{problem}, {selection}");
            if let &[cell] = column.sheet.example.written_by(column.stage) {
                let shows = |placed: &Placed| placed.positions().any(|at| placed.matrix.at(at) == cell);
                assert!(column.matrices.iter().any(shows), "{problem}, {selection}");
            }
        }
    }
    assert!(cut > 10);
}

#[test]
fn what_an_example_puts_in_dram_is_its_plans_workspace() {
    let fusions = (0..8).map(|bits| {
        let [analysis, synthesis, scales] = [1, 2, 4].map(|bit| if bits & bit == 0 { "off" } else { "on" });
        format!("wt-fused:analysis={analysis},synthesis={synthesis},scales={scales}")
    });
    let wtconv = fusions.chain(["wt-reference".into(), "wt-onepass".into()]);
    let mut cases =
        Vec::from_iter(wtconv.map(|selection| ("wtconv 1x1x9x12 k=3 levels=3 stride=2", selection)));
    cases.extend(
        ["im2col", "im2win:windows=dram"].map(|it| ("conv 1x1x7x6 out=1 k=3x2 stride=2x1", it.into())),
    );
    for (problem, selection) in cases {
        let (plan, example) = worked(problem, &selection);
        // A GEMM may also pack its operands.
        let is_of_method = |name: &str| {
            problem.starts_with("wtconv") || name.ends_with("columns") || name.ends_with("windows")
        };
        let buffers =
            plan.buffers.iter().filter(|buffer| buffer.role == Role::Workspace && is_of_method(&buffer.name));
        let shown: usize = example.matrices.iter().filter_map(|caption| caption.in_dram).sum();
        assert_eq!(shown, buffers.map(|buffer| buffer.elements).sum::<usize>(), "{selection}");
    }
}

#[test]
fn the_products_wasted_on_zeros_are_those_that_the_plan_counts() {
    for problem in ["convt 1x1x3x4 out=1 k=3 stride=2 pad=1", "conv 1x1x8x8 out=1 k=3 dilation=2 pad=1"] {
        let (plan, example) = worked(problem, "zero-insert");
        let [all, by_zero] = plan.multiplications.unwrap().map(f64::round);
        assert_eq!(
            example.summary,
            format!("It takes {all} multiplications, of which {by_zero} are by a zero.")
        );
    }
}

#[test]
fn an_output_of_winograd_depends_on_nine_of_the_values_that_its_tile_reads() {
    for (selection, read, saving) in [
        ("winograd-f2", 16, "16 multiplications against the definition's 36"),
        ("winograd-f4", 36, "36 multiplications against the definition's 144"),
    ] {
        let example = worked("conv 1x1x6x6 out=1 k=3", selection).1;
        let (input, output) = (example.input().matrix, example.result().matrix);
        let (cell, count) = (output.at(Pair::ONE), |lit: Vec<bool>, of: std::ops::Range<usize>| {
            lit[of].iter().filter(|&&it| it).count()
        });
        let tile = example.written_by(example.cells[cell].stage.unwrap());
        assert_eq!(
            [example.sources_of(cell), example.read_for(tile)].map(|lit| count(lit, input.cells())),
            [9, read]
        );
        assert_eq!(count(example.fed_by(input.at(Pair { y: 1, x: 2 })), output.cells()), 6);
        assert!(example.summary.contains(saving));
    }
}

#[test]
fn a_large_layer_is_cut_down_and_one_that_cannot_be_says_why() {
    let small = |text: &str| text.parse::<Problem>().unwrap().miniature();
    assert_eq!(
        small("conv 8x3x224x224 out=64 k=7 stride=2 pad=3 dtype=f16 pass=train"),
        Ok("conv 1x1x7x7 out=1 k=7 stride=2 pad=3".parse().unwrap())
    );
    assert_eq!(small("wtconv 8x96x56x56 levels=5"), Ok("wtconv 1x1x8x8 levels=3".parse().unwrap()));
    assert!(
        small("conv 1x8x64x64 out=8 k=3 dilation=18 pad=18").unwrap_err().contains("more than 13 pixels")
    );
}
