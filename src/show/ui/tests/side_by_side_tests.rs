//! Two runs, two views and two sessions at once.

use egui_kittest::kittest::Queryable;

use super::*;
use crate::measure::profile::Run;
use crate::measure::session::RECORDING;
use crate::units;

#[test]
fn a_recorded_layer_is_searched_for_and_two_of_its_runs_are_read_in_two_views() {
    let mut window = open_small();
    search(&mut window, "cv5 f16 nhwc");
    assert!(
        window.get_all_by_label_contains("Found ").all(|row| row
            .accesskit_node()
            .label()
            .unwrap()
            .ends_with(CV5))
    );
    window.key_press(Key::Enter);
    settle(&mut window);
    click_all(&mut window, &["Select cudnn", "Pin as A", "Select im2win", "Side by side", "Beside Traffic"]);

    let [a, b] = ["cudnn", "im2win"].map(|name| {
        let mut runs = RECORDING.all().iter().filter(|run| run.problem.to_string() == CV5);
        runs.rfind(|run| run.asked().to_string() == name).unwrap()
    });
    let [time_a, time_b] = [a, b].map(|run| run.time_us().unwrap());
    let [bytes_a, bytes_b] = [a, b].map(|run| units::bytes(run.counted().unwrap().dram()));
    let percent = 100.0 * (time_b / time_a - 1.0);
    window.get_by_label(&format!(
        "Time, median: A {}, B {}, +{percent:.1}%",
        units::time(time_a),
        units::time(time_b)
    ));
    window.get_by_label_contains(&format!("DRAM traffic: A {bytes_a}, B {bytes_b}"));
    window.get_by_label("Modelled figures").scroll_to_me();
    settle(&mut window);
    window.get_by_label_contains("DRAM traffic: A at least ");
    assert!(text(&window, "B is ").ends_with("× slower than A."));
    assert!(text(&window, ", the fastest.").ends_with("× slower than cudnn, the fastest."));

    let lane = window.get_by_label_contains(&format!("cudnn moves {bytes_a} measured")).rect();
    let plot = window.get_by_label("Roofline plot").rect();
    assert!(plot.right() < lane.left() && window.state().view_rect.contains_rect(plot.union(lane)));
    // One selection serves both views.
    window.get_by_label_contains("im2col moves ").click();
    settle(&mut window);
    let state = &window.state().state;
    assert_eq!(state.entry(state.focus).name(), "im2col");

    click_all(&mut window, &["Traffic", "Side by side", "This view for A and B"]);
    let [left, right] = ["A: cudnn", "B: im2col"].map(|title| point(&window, &format!("{title} on {CV5}")));
    assert!(left.x < right.x && window.get_all_by_label("Steps of the plan").count() == 2);
}

#[test]
fn runs_of_another_problem_or_device_are_ranked_apart_unless_that_is_asked_for() {
    let mut window = open_small();
    search(&mut window, "cv5 f16 nhwc");
    window.key_press(Key::Enter);
    click_all(&mut window, &["Compare", "Keep these runs", "Live", "Back to this machine"]);
    assert_eq!(window.state().state.problem.to_string(), CV5);
    set_problem(&mut window, "wtconv 2x8x32x32 levels=2");
    click_all(&mut window, &["Use the kept cudnn as the baseline", "Use wt-fused as the baseline"]);
    let baselines = |window: &Window| window.get_all_by_label_contains(": baseline").count();
    assert!(baselines(&window) == 2 && text(&window, "Fastest: ").starts_with("Fastest: wt-"));
    window.get_by_label(&format!("cudnn on {CV5}: baseline"));

    click_all(&mut window, &["One baseline for all"]);
    assert!(baselines(&window) == 1 && text(&window, &format!("cudnn on {CV5}: ")).contains('×'));
    set_problem(&mut window, "wtconv 1x2x8x8");
    click_all(&mut window, &["Run"]);
    assert_eq!(baselines(&window), 2);
    click_all(&mut window, &["Add the depthwise 7×7", "Run"]);
    window.get_by_label(&format!("cudnn on {CV5}: baseline"));
    assert!(baselines(&window) == 2 && text(&window, "Fastest: ").contains(" (wtconv)"));
}

#[test]
fn two_sessions_are_paired_and_a_pair_becomes_a_and_b() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    let (mut old, problem) = (session(&window), window.state().state.problem);
    old.runs.retain(|run| run.problem == problem && run.selection.algorithm != "wt-reference");
    let fused = old.runs.iter_mut().find(|run| run.selection.algorithm == "wt-fused").unwrap();
    fused.measurement.as_mut().unwrap().samples_us.iter_mut().for_each(|time_us| *time_us /= 4.0);
    old.save(&folder.path().join("old.ron")).unwrap();
    click_all(&mut window, &["Diff", "Choose the old session…"]);
    enter_path(&mut window, &folder.path().join("old.ron"));
    let rows = [("wt-fused", "slower"), ("wt-onepass", "same"), ("wt-reference", "added")];
    let rows = rows.map(|(name, verdict)| format!("{name} on {problem}: {verdict}"));
    assert!(rows.each_ref().map(|row| point(&window, row).y).is_sorted());
    click_all(&mut window, &[&rows[0]]);
    assert!(text(&window, "Time, median: A ").ends_with(", 4.00×"));
}

#[test]
fn another_old_session_is_shown_from_its_worst_change() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    let (mut old, problem) = (session(&window), window.state().state.problem);
    let fused =
        old.runs.iter().position(|run| run.problem == problem && run.selection.algorithm == "wt-fused");
    let mut faster = old.runs[fused.unwrap()].clone();
    faster.measurement.as_mut().unwrap().samples_us.iter_mut().for_each(|time_us| *time_us /= 4.0);
    let gone = |batch| Run { problem: format!("wtconv {batch}x8x32x32").parse().unwrap(), ..faster.clone() };
    old.runs = (1..=100).map(gone).chain([faster.clone()]).collect();
    let worst = format!("wt-fused on {problem}: slower");
    for name in ["first.ron", "second.ron"] {
        old.save(&folder.path().join(name)).unwrap();
        click_all(&mut window, &["Diff", "Choose the old session…"]);
        enter_path(&mut window, &folder.path().join(name));
        window.hover_at(point(&window, &worst));
        window.event(egui::Event::MouseWheel {
            unit: egui::MouseWheelUnit::Point,
            delta: egui::vec2(0.0, -1500.0),
            source: egui::MouseWheelSource::Wheel,
            phase: egui::TouchPhase::Move,
            modifiers: Modifiers::NONE,
        });
        window.run_steps(30);
        assert!(window.query_by_label(&worst).is_none());
    }
}
