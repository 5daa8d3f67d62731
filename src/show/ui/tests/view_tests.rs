use std::collections::HashSet;

use egui::{Key, Shape, vec2};
use egui_kittest::kittest::Queryable;

use super::*;
use crate::compute::problem::Problem;
use crate::compute::tensor::Pair;
use crate::show::chart::drawing::{DARK, Marker};

const WTCONV: [&str; 3] = ["wt-reference", "wt-fused", "wt-onepass"];

#[test]
fn more_levels_move_the_points_and_a_switch_brings_its_round_trip_back() {
    let mut window = open_small();
    enter(&mut window, "Levels", "1");
    settle(&mut window);
    enter(&mut window, "Levels", "5");
    settle(&mut window);
    let [reference, fused, onepass] = WTCONV.map(|name| point(&window, &format!("{name}, measured")));
    assert!(reference.x < fused.x && fused.x < onepass.x);
    for name in WTCONV {
        let (now, before) = (
            point(&window, &format!("{name}, measured")),
            point(&window, &format!("{name} on wtconv 2x8x32x32")),
        );
        assert!((now.x - before.x).abs() > 1.0, "{name}");
        click(&mut window, &format!("Select {name}"));
        let state = &window.state().state;
        let verdict = state.entry(state.focus).verdict();
        assert!(
            state.entry(state.focus).name() == name
                && (verdict.contains("-bound") || verdict.contains("DRAM bandwidth"))
        );
        assert!(window.query_all_by_label(&verdict).next().is_some());
    }

    click_all(&mut window, &["Traffic", "Select wt-fused"]);
    let inputs = |window: &Window, name: &str| {
        let text = text(window, &format!("{name} moves "));
        text.rsplit(", ").next().unwrap().trim_end_matches("× input").parse::<f64>().unwrap()
    };
    let before = inputs(&window, "wt-fused");
    assert!(window.query_by_label_contains("Added step").is_none());
    click_all(&mut window, &["analysis"]);
    assert!(inputs(&window, "wt-fused:analysis=off") > before + 2.0);
    window.get_by_label("Added step: level 1 convolution");
    window.get_by_label_contains("With these switches, it moves");
}

#[test]
fn a_changed_field_moves_modelled_points_at_once_and_measured_ones_on_run() {
    let mut window = open_small();
    click(&mut window, "Live");
    enter(&mut window, "Filter size", "3");
    settle(&mut window);
    window.get_by_label("wt-fused, modelled");
    click_all(&mut window, &["Run"]);
    assert!(window.query_by_label_contains(", modelled").is_none());
    assert!(
        point(&window, "wt-fused, measured").x < point(&window, "wt-fused on wtconv 2x8x32x32 levels=2").x
    );

    click_all(&mut window, &["Another card", "NVIDIA H100 80GB HBM3"]);
    set_problem(&mut window, "wtconv 1x96x56x56 levels=5");
    assert!(
        point(&window, "wt-onepass on NVIDIA H100 80GB HBM3").y < point(&window, "wt-onepass, modelled").y
    );
}

#[test]
fn a_comparison_and_its_sweep_are_found_as_they_were_saved() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    set_problem(&mut window, "conv 2x16x24x24 out=16 k=3 pad=1");
    click_all(&mut window, &["Compare", "Use im2col as the baseline"]);
    window.get_by_label("im2col on conv 2x16x24x24 out=16 k=3 pad=1: baseline");
    let (runs, problem) = (session(&window).runs, window.state().state.problem);
    let least = |figure: fn(&crate::measure::profile::Run) -> f64| {
        let runs = runs.iter().filter(|run| run.problem == problem && run.verified().is_some());
        assert_eq!(runs.clone().count(), 6);
        runs.min_by(|a, b| figure(a).total_cmp(&figure(b))).unwrap().selection.to_string()
    };
    let summary = text(&window, "Fastest: ");
    assert!(summary.starts_with(&format!("Fastest: {}", least(|run| run.time_us().unwrap()))));
    assert!(
        summary.contains(&format!("Most accurate: {}", least(|run| run.verified().unwrap().error.unwrap())))
    );

    click(&mut window, "Sweep");
    enter(&mut window, "Values", "1, 2, 4");
    click_all(&mut window, &["Run the sweep", "im2win at batch 4", "Notes"]);
    assert_eq!(window.state().state.problem.input.n, 4);
    enter(&mut window, "Text of the notes", "For Monday");
    press(&mut window, Key::S);
    enter_path(&mut window, &folder.path().join("mine.ron"));
    let (saved, at) = (session(&window), point(&window, "direct at batch 1"));

    let mut window = open(on_cpu(), ConfigFolder::default(), SMALL, 1.0);
    window.state_mut().state.settings.sampling_budget_s = 0.002;
    drop_file(&mut window, &folder.path().join("mine.ron"));
    assert_eq!((session(&window), point(&window, "direct at batch 1")), (saved, at));
    window.get_by_label("Notes (1)");
    click(&mut window, "Compare");
    window.get_by_label("im2col on conv 4x16x24x24 out=16 k=3 pad=1: baseline");

    set_problem(&mut window, "wtconv 2x8x32x32 levels=2");
    click_all(&mut window, &["Add the depthwise 7×7", "Use the kept wt-onepass as the baseline"]);
    window.get_by_label("wt-onepass on wtconv 2x8x32x32 levels=2: baseline");
    assert!(text(&window, "direct on conv 2x8x32x32 out=8 k=7 pad=3 groups=8 bias=true: ").contains('×'));
}

#[test]
fn what_lights_up_under_a_pixel_is_what_influences_it() {
    let mut window = open_small();
    click_all(&mut window, &["Live", "Tiles"]);
    window.ctx.set_theme(egui::Theme::Dark);
    for (problem, name) in [
        ("conv 1x2x11x13 out=2 k=3 pad=1", "winograd-f4"),
        ("conv 1x2x11x13 out=2 k=3 stride=2", "im2win"),
        ("convt 1x2x5x7 out=2 k=4 stride=2 pad=1", "split-knit"),
        ("conv 1x2x14x13 out=2 k=3 pad=2 dilation=3", "split-knit"),
        ("wtconv 1x1x26x23 k=3 levels=2", "wt-onepass"),
    ] {
        set_problem(&mut window, problem);
        click_all(&mut window, &[&format!("Select {name}")]);
        let (state, problem) = (&window.state().state, problem.parse::<Problem>().unwrap());
        let influences =
            crate::tests::influences(&problem, state.planned(state.focus).unwrap().plan().unwrap());
        let (input, output) = (problem.input.plane(), problem.output().plane());
        let [given, result] = ["Plane input", "Plane output"].map(|label| window.get_by_label(label).rect());
        let centre = |rect: egui::Rect, size: Pair, at: Pair| {
            rect.lerp_inside(vec2((at.x as f32 + 0.5) / size.x as f32, (at.y as f32 + 0.5) / size.y as f32))
        };
        let mut lit = |pointer: Pos2, plane: egui::Rect, size: Pair| {
            window.hover_at(pointer);
            window.run_steps(2);
            let boxes = Vec::from_iter(window.output().shapes.iter().filter_map(|it| match &it.shape {
                Shape::Rect(lit) if lit.stroke.color == Marker::of(&DARK, name).colour => Some(lit.rect),
                _ => None,
            }));
            let is_lit = |at: &Pair| boxes.iter().any(|lit| lit.contains(centre(plane, size, *at)));
            HashSet::from_iter(size.positions().filter(is_lit))
        };
        for (pixel, wanted) in output.positions().zip(&influences).step_by(7) {
            assert!(
                !wanted.is_empty() && lit(centre(result, output, pixel), given, input) == *wanted,
                "{name}"
            );
        }
        for pixel in input.positions().step_by(17) {
            let fed = output.positions().zip(&influences).filter(|(_, set)| set.contains(&pixel));
            assert_eq!(
                lit(centre(given, input, pixel), result, output),
                fed.map(|(at, _)| at).collect(),
                "{name}"
            );
        }
    }
}

#[test]
fn tiles_are_stepped_through_and_follow_their_option() {
    let mut window = open_small();
    click_all(&mut window, &["Show recorded H100 runs", "Tiles"]);
    set_problem(&mut window, "conv 1x64x56x56 out=64 k=3 pad=1 dtype=f16 layout=nhwc");
    click_all(&mut window, &["Select im2win", "tile-rows", "64"]);
    window.get_by_label("Plane im2col: columns");
    let times_read = |window: &Window| {
        let sentence = text(window, "Tiles read ");
        sentence["Tiles read ".len()..].split('×').next().unwrap().parse::<f64>().unwrap()
    };
    let (tile, by_small_tiles) = (text(&window, "one per block"), times_read(&window));
    click_all(&mut window, &["Next"]);
    assert_ne!(text(&window, "one per block"), tile);
    click_all(&mut window, &["Previous"]);
    assert_eq!(text(&window, "one per block"), tile);
    click_all(&mut window, &["tile-rows", "256"]);
    // Larger tiles share less of their halo, and no tiling reads less than the whole plane.
    let by_large_tiles = times_read(&window);
    assert!(1.0 <= by_large_tiles && by_large_tiles < by_small_tiles, "{by_large_tiles}, {by_small_tiles}");
}

#[test]
fn every_view_is_idle_when_nothing_changes() {
    let mut window = open_small();
    for view in view_titles() {
        click_all(&mut window, &[view]);
        assert!(window.try_run().is_ok(), "{view}");
    }
}

#[test]
fn a_papers_claims_show_the_recording_and_fill_in_as_this_device_measures() {
    let mut window = open_small();
    click_all(&mut window, &["Papers"]);
    let claim = "The reference's FLOP/byte, at one level";
    assert!(text(&window, claim).ends_with(" holds, modelled; – not measured"));
    assert!(text(&window, "Speed over cuDNN's 7×7, train, f32").ends_with("; – needs a GPU"));
    click(&mut window, "Measure this paper's claims");
    let series = &mut window.state_mut().state.queue.series;
    assert!(series.len() > 30);
    series.retain(|job| job.problem.to_string() == "wtconv 1x64x256x256");
    // Any command makes the window hand the shortened queue to its worker.
    click(&mut window, "Papers");
    settle(&mut window);
    assert!(text(&window, claim).ends_with("; 1.63 holds, modelled"));
}

#[test]
fn numbers_that_are_no_longer_shown_are_not_waited_for() {
    let mut window = open_small();
    click_all(&mut window, &["Show recorded H100 runs", "Tiles"]);
    set_problem(&mut window, "conv 1x1x512x512 out=1 k=3");
    click_all(&mut window, &["Select winograd-f4"]);
    for zoom in ["Numbers", "Whole"] {
        window.get_by_label(zoom).click();
    }
    // This fails if the window stays busy.
    settle(&mut window);
}

#[test]
fn a_run_is_told_from_a_kept_run_or_a_variant_of_the_same_algorithm() {
    let mut window = open_small();
    click_all(&mut window, &["Compare", "Run wt-reference", "Run wt-fused", "Keep these runs", "Run"]);
    assert_eq!(text(&window, "Fastest: ").matches("the kept wt-onepass").count(), 1);

    let recorded = Session::recorded().runs;
    let rivals = Vec::from_iter(recorded.iter().filter(|run| run.problem.to_string() == CV5));
    let cudnn = rivals.iter().find(|run| run.selection.to_string() == "cudnn").unwrap();
    let standing = crate::show::chart::figures::standing(cudnn, &rivals).unwrap();
    assert!(standing.ends_with("faster than the default im2win."), "{standing}");

    let rivals = Vec::from_iter(recorded.iter().filter(|run| {
        run.problem.to_string() == "wtconv 64x96x56x56 levels=5" && run.device == cudnn.device
    }));
    let [fused, onepass] = ["wt-fused", "wt-onepass"].map(|name| {
        let runs = Vec::from_iter(rivals.iter().filter(|run| run.selection.to_string() == name));
        assert!(runs.len() == 1 && runs[0].verified().unwrap().diagnosis.is_some(), "{name}");
        runs[0]
    });
    let figures = crate::show::chart::figures::measured(onepass, &rivals);
    let speed_up =
        figures.iter().find(|figure| figure.name == "Speed-up over wt-fused").unwrap().value.unwrap();
    assert!((speed_up * onepass.time_us().unwrap() / fused.time_us().unwrap() - 1.0).abs() < 0.01);
}
