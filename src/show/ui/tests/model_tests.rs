//! A whole model, and cards that the user does not have.

use egui_kittest::kittest::Queryable;

use super::*;
use crate::compute::problem::Suite;
use crate::measure::import::OnnxGraph;
use crate::units;

#[test]
fn a_models_most_recoverable_layer_is_found_and_opened_and_its_bound_on_an_a100_is_read() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    let graph = OnnxGraph::on("1,4,16,16")
        .weight("a", &[8, 4, 1, 1])
        .weight("b", &[32, 8, 3, 3])
        .weight("c", &[2, 32, 1, 1]);
    let model = graph
        .nodes("stem = Conv x a; wide = Conv stem b : pads=1,1,1,1; head = Conv wide c : strides=4,4")
        .model();
    std::fs::write(folder.path().join("net.onnx"), model).unwrap();
    drop_file(&mut window, &folder.path().join("net.onnx"));
    window.get_by_label_contains("Not measured. Its time at the roof, which is a bound, is ");
    click_all(&mut window, &["Run the suites"]);

    // Each layer's name, FLOPs and values, by hand. The head's stride leaves it 4×4 of its input.
    let layers = [
        ("stem", 2.0 * 256.0 * 32.0, 1024.0 + 32.0 + 2048.0),
        ("wide", 2.0 * 256.0 * 2304.0, 2048.0 + 2304.0 + 8192.0),
        ("head", 2.0 * 16.0 * 64.0, 512.0 + 64.0 + 32.0),
    ];
    let bound_us = |layer: usize, bytes_per_s: f64, flops_per_s: f64| {
        1e6 * f64::max(4.0 * layers[layer].2 / bytes_per_s, layers[layer].1 / flops_per_s)
    };
    let (saved, ceilings) = (session(&window), window.state().state.ceilings().unwrap());
    let problem = |layer: usize| saved.view_state.compare.suites[0].layers[layer].problem;
    let best = |layer| {
        crate::measure::analysis::fastest(saved.runs.iter().filter(|run| run.problem == problem(layer)))
            .unwrap()
    };
    let recoverable_us = |layer| {
        best(layer).time_us().unwrap() - bound_us(layer, ceilings.dram_bytes_per_s, ceilings.f32_flops_per_s)
    };
    let mut order = [0, 1, 2];
    order.sort_by(|&a, &b| recoverable_us(b).total_cmp(&recoverable_us(a)));
    let heights = |window: &Window| order.map(|layer| point(window, &format!("Layer {}", layers[layer].0)).y);
    let most = layers[order[0]].0;
    assert!(heights(&window).is_sorted());
    assert!(
        text(&window, "could be recovered")
            .ends_with(&format!("{} of it in {most}.", units::time(recoverable_us(order[0]))))
    );

    click_all(&mut window, &["Another card", "A100 SXM 80GB"]);
    let on_a100 = units::time((0..3).map(|layer| bound_us(layer, 2.039e12, 156e12)).sum());
    assert!(
        text(&window, "Not a measurement").starts_with(&format!("Bound on A100 SXM 80GB: {on_a100}, from "))
    );
    click_all(&mut window, &["Sort by Recoverable"]);
    assert!(heights(&window).is_sorted_by(|a, b| a > b));

    click_all(&mut window, &[&format!("Point of {most}"), "Open the layer"]);
    let state = &window.state().state;
    assert_eq!((state.problem, state.entry(state.focus).run), (problem(order[0]), Some(best(order[0]))));
    window.get_by_label(&format!(
        "Bound on A100 SXM 80GB: {}",
        units::time(bound_us(order[0], 2.039e12, 156e12))
    ));

    click_all(&mut window, &["Another card", "Type its ceilings…"]);
    enter(&mut window, "Typed DRAM", "0.5");
    window.get_by_label(&format!("Bound on Typed card: {}", units::time(bound_us(order[0], 0.5e9, 1e14))));
}

#[test]
fn a_suite_has_its_own_conditions_and_is_totalled_by_its_counts() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    set_problem(&mut window, "wtconv 1x2x8x8 dtype=f16");
    std::fs::write(
        folder.path().join("net.txt"),
        "stem: conv 1x3x16x16 out=8 k=3\nblock *3: wtconv 1x8x14x14",
    )
    .unwrap();
    drop_file(&mut window, &folder.path().join("net.txt"));
    let title = |window: &Window| session(window).view_state.compare.suites[0].title();
    assert_eq!(title(&window), "net.txt, batch 1, f32, nchw, forward");
    enter(&mut window, "Batch of the suite", "2");
    click_all(&mut window, &["Layout of the suite", "nhwc", "Totals"]);
    assert_eq!(title(&window), "net.txt, batch 2, f32, nhwc, forward");
    window.get_by_label("Total of net.txt: not measured");
    click_all(&mut window, &["Run the suites"]);
    let runs = session(&window).runs;
    let best_us = |height| {
        let runs = runs.iter().filter(|run| run.problem.input.h == height && run.problem.input.n == 2);
        runs.filter_map(|run| run.time_us()).fold(f64::MAX, f64::min)
    };
    window.get_by_label(&format!("Total of net.txt: {}", units::time(best_us(16) + 3.0 * best_us(14))));
}

#[test]
fn a_suite_is_removed_while_its_batch_size_is_being_typed() {
    let mut window = open_small();
    click_all(&mut window, &["Model", "Add a suite", "dilated", "Add a suite", "wtconv"]);
    enter(&mut window, "Batch of the suite", "64");
    assert_eq!(session(&window).view_state.compare.suites[1].batch(), Some(64));
    click_all(&mut window, &["Batch of the suite"]);
    window.event(egui::Event::Text("8".into()));
    click_all(&mut window, &["Remove wtconv"]);
    assert_eq!(session(&window).view_state.compare.suites, [Suite::find("dilated".as_ref()).unwrap()]);
}

#[test]
fn a_session_that_showed_its_suites_under_compare_opens_on_them() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    click_all(&mut window, &["Model", "Add a suite", "dilated", "Compare"]);
    let mut saved = session(&window);
    for (suite, view) in [(saved.view_state.compare.suite, "compare"), (Some(0), "model")] {
        saved.view_state.compare.suite = suite;
        saved.save(&folder.path().join("old.ron")).unwrap();
        window.state_mut().state.is_unsaved = false;
        drop_file(&mut window, &folder.path().join("old.ron"));
        assert_eq!(window.state().state.view_state.view, view);
    }
}

#[test]
fn a_recorded_suite_is_one_click_from_the_model_view() {
    let click_the_first_of = |window: &mut Window, suite: &str| {
        window.get_all_by_label_contains(&format!("Recorded {suite}, ")).next().unwrap().click();
        settle(window);
        assert!(window.query_by_label_contains("Not measured").is_none());
        assert!(window.query_by_label_contains("This problem is not recorded").is_none());
    };
    let mut window = open_small();
    click_all(&mut window, &["Model"]);
    click_the_first_of(&mut window, "vgg-e");

    click_all(&mut window, &["Back to this machine", "Add a suite", "dilated"]);
    window.get_by_label_contains("Not measured. Its time at the roof");
    click_the_first_of(&mut window, "dilated");
    assert_eq!(session(&window).view_state.compare.suites.len(), 2);

    let card = window.state().state.device().unwrap().name.clone();
    click_all(&mut window, &["Back to this machine", "Another card", &card]);
    window.get_by_label_contains(&format!("Measured on {card}: "));
}

#[test]
fn a_model_with_open_sizes_asks_for_them() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    let model = OnnxGraph::on("n,4,h,w").weight("a", &[8, 4, 1, 1]).nodes("stem = Conv x a").model();
    std::fs::write(folder.path().join("net.onnx"), model).unwrap();
    drop_file(&mut window, &folder.path().join("net.onnx"));
    window.get_by_label_contains("has open sizes");
    for shape in ["2x4xfive", "x=2x4x5x6"] {
        assert!(session(&window).view_state.compare.suites.is_empty());
        enter(&mut window, "Input shapes", shape);
        settle(&mut window);
    }
    let layer = session(&window).view_state.compare.suites[0].layers[0].problem;
    assert_eq!(layer.to_string(), "conv 2x4x5x6 out=8 k=1 dtype=tf32");
}
