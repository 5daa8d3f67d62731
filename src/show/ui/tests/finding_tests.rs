//! From a slow run to its cause, its source line, its timeline and its remedy.

use std::sync::Arc;

use super::*;
use crate::measure::analysis::findings;
use crate::measure::harness::HotLine;
use crate::measure::profile::Run;
use crate::measure::session::view_state::{ReplayColours, TilesZoom};
use crate::show::chart::drawing::DARK;
use crate::show::chart::replay::Replay;
use crate::show::chart::timeline::TimelineChart;

#[test]
fn a_finding_leads_to_its_remedy_and_the_gain_is_shown_beside_the_estimate() {
    let mut window = open_small();
    set_problem(&mut window, "convt 2x16x24x24 out=16 k=4 stride=2 pad=1");
    click_all(&mut window, &["Select zero-insert"]);
    window.get_by_label("Wasted arithmetic");
    assert!(text(&window, "where the layer needs").contains("9.44 MFLOP"));

    click_all(&mut window, &["Try split-knit"]);
    assert_eq!(window.state().state.focused().unwrap().selection.algorithm, "split-knit");
    assert!(text(&window, "With split-knit it measures").contains("The estimate was up to"));
    assert!(window.query_by_label("Wasted arithmetic").is_none());
    click_all(&mut window, &["Go back"]);
    window.get_by_label("Wasted arithmetic");
}

#[test]
fn a_recording_has_findings_without_a_gpu() {
    let mut window = open_small();
    on_recorded(&mut window, "conv 8x2048x33x33 out=256 k=3 pad=12 dilation=12 dtype=f16", "split-knit");
    assert!(text(&window, "of the 132 SMs").contains("only 81"));
}

pub const OPENING_PROBLEM: &str = "wtconv 64x96x56x56 levels=5";

pub fn on_recorded(window: &mut Window, problem: &str, algorithm: &str) {
    click_all(window, &["Show recorded H100 runs"]);
    set_problem(window, problem);
    click_all(window, &[&format!("Select {algorithm}")]);
}

fn selected_run(window: &Window) -> Arc<Run> {
    let state = &window.state().state;
    state.run_of(state.focused().unwrap()).unwrap().clone()
}

/// Clicks the first finding's first line, and returns that line.
pub fn go_to_the_line(window: &mut Window) -> HotLine {
    let run = selected_run(window);
    let hot = findings::of(&run, run.ceilings)[0].lines(&run)[0].clone();
    click_all(window, &[&format!("{}:{}", hot.file, hot.line)]);
    hot
}

#[test]
fn a_slow_run_leads_to_its_cause_its_line_and_its_remedy() {
    let mut window = open_small();
    on_recorded(&mut window, OPENING_PROBLEM, "wt-fused");
    window.get_by_label("Extra traffic");

    let hot = go_to_the_line(&mut window);
    let sentence =
        format!("Line {}: {:.1}% of the samples, mostly waiting", hot.line, 100.0 * hot.samples.share);
    window.get_by_label_contains(&sentence);
    click_all(&mut window, &["PTX"]);
    window.get_by_label_contains(".target sm_90a");
    click_all(&mut window, &["SASS"]);
    assert!(window.query_all_by_label_contains("% of the samples").count() > 0);
    window.key_press(Key::Escape);

    click_all(&mut window, &["Try wt-onepass"]);
    assert!(text(&window, "With wt-onepass it measures 3.").contains("The estimate was up to 3."));
}

#[test]
fn a_timeline_names_the_block_under_the_pointer_and_exports_for_perfetto() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    click_all(&mut window, &["Timeline"]);
    assert!(text(&window, "Only a GPU's blocks").contains("recorded"));
    on_recorded(&mut window, OPENING_PROBLEM, "wt-reference");
    window.get_by_label_contains("has not been diagnosed");
    click_all(&mut window, &[&format!("wt-onepass on {OPENING_PROBLEM}")]);
    window.get_by_label_contains("The SMs have work for");

    let plot = window.get_by_label("Timeline plot").rect();
    let is_named = (0..12).any(|step| {
        window.hover_at(plot.lerp_inside(egui::vec2(0.2, 0.5)) + egui::vec2(0.0, step as f32 / 3.0));
        window.run_steps(2);
        window.query_by_label_contains("ran on SM").is_some()
    });
    assert!(is_named);

    let path = folder.path().join("trace.json");
    click(&mut window, "Export for Perfetto…");
    enter_path(&mut window, &path);
    let trace: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let slices =
        Vec::from_iter(trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X"));
    assert_eq!(slices.len(), 1 + selected_run(&window).verified().unwrap().kernels[0].blocks);
    // Perfetto drops slices that overlap on one track.
    let mut ends = std::collections::HashMap::new();
    for slice in slices {
        let [start, length] = ["ts", "dur"].map(|key| slice[key].as_f64().unwrap());
        assert!(ends.insert(slice["tid"].as_u64(), start + length).is_none_or(|end| end <= start + 1e-6));
    }
}

#[test]
fn a_replay_fills_the_output_in_the_order_of_its_blocks() {
    let mut window = open_small();
    on_recorded(&mut window, OPENING_PROBLEM, "wt-onepass");
    click_all(&mut window, &["Tiles", "Replay", "By time"]);
    assert!(text(&window, "as they were written").starts_with("32 of the 6144 planes of output"));
    window.key_press(Key::Home);
    (0..30).for_each(|_| window.key_press(Key::PageDown));
    settle(&mut window);
    assert!(text(&window, "SMs at work").contains("with 132 of 132"));
    let tiles = session(&window).view_state.tiles;
    assert_eq!((tiles.zoom, tiles.replay_colours), (Some(TilesZoom::Replay), ReplayColours::Time));

    let chart = TimelineChart::of(&selected_run(&window)).unwrap();
    let replay = Replay::of(&chart.timeline).unwrap();
    let blank = [0.0, 0.3, 1.0].map(|share| {
        let colours = replay.colours(replay.moment_ns(share), ReplayColours::Sm, &DARK);
        colours.iter().filter(|&&colour| colour == DARK.control).count()
    });
    assert!(
        blank[0] == replay.map.writers.len() && (1..blank[0]).contains(&blank[1]) && blank[2] == 0,
        "{blank:?}"
    );
}
