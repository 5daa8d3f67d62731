use egui::{Key, Modifiers, Pos2};
use egui_kittest::kittest::Queryable;

use super::{Window, click, enter, open_small, settle};
use crate::profile::{Run, Status};

const SIZE: [f32; 2] = [1280.0, 720.0];
const ALGORITHMS: [&str; 3] = ["wt-reference", "wt-fused", "wt-onepass"];

fn point(window: &Window, name: &str) -> Pos2 {
    window.get_by_label(name).rect().center()
}

fn press(window: &mut Window, key: Key) {
    window.key_press_modifiers(Modifiers::COMMAND, key);
    window.run_steps(4);
}

#[test]
fn a_changed_field_moves_modelled_points_at_once_and_measured_ones_on_run() {
    let mut window = open_small(SIZE);
    let [reference, fused, onepass] = ALGORITHMS.map(|name| point(&window, &format!("{name}, measured")));
    assert!(reference.x < fused.x && fused.x < onepass.x);

    click(&mut window, "Live");
    enter(&mut window, "Filter size", "3");
    assert_eq!(window.state().state.problem.to_string(), "wtconv 2x8x32x32 k=3 levels=2");
    window.get_by_label("wt-fused, modelled");

    click(&mut window, "Run");
    settle(&mut window);
    assert!(window.query_by_label_contains(", modelled").is_none());
    assert!(
        point(&window, "wt-fused, measured").x < point(&window, "wt-fused on wtconv 2x8x32x32 levels=2").x
    );
    assert_eq!(
        window
            .state()
            .state
            .runs
            .iter()
            .filter(|run| run.status == Status::Ok && run.problem.input.n == 2)
            .count(),
        6
    );
}

#[test]
fn a_switch_brings_its_traffic_back() {
    let mut window = open_small(SIZE);
    let distance = |window: &Window, name| point(window, name).x - point(window, "wt-reference, measured").x;
    let fused = distance(&window, "wt-fused, measured");
    click(&mut window, "synthesis");
    settle(&mut window);
    assert!(distance(&window, "wt-fused:synthesis=off, measured") < 0.7 * fused);
}

#[test]
fn bad_problems_say_why_and_lose_nothing() {
    let mut window = open_small(SIZE);
    let before = window.state().state.session();
    enter(&mut window, "Problem text", "wtconv 2x0x32x32");
    window.get_by_label_contains("the channel count C is 0");
    assert_eq!(window.state().state.session(), before);

    enter(&mut window, "Problem text", "wtconv 1x2x16x16 wavelet=db2");
    assert!(window.get_all_by_label_contains("db2 runs in wt-reference").count() >= 2);
    enter(&mut window, "Problem text", "wtconv 4096x4096x512x512");
    settle(&mut window);
    window.get_by_label_contains("Failed: needs 32.0 TiB of memory");
}

#[test]
fn a_saved_session_opens_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let [path, cut] = ["mine.ron", "cut.ron"].map(|name| folder.path().join(name));
    let mut window = open_small(SIZE);
    click(&mut window, "scales");
    settle(&mut window);
    let saved = window.state().state.session();
    press(&mut window, Key::S);
    enter(&mut window, "Path", path.to_str().unwrap());
    window.get_by_label("mine.ron");

    enter(&mut window, "Problem text", "wtconv 1x2x8x8");
    settle(&mut window);
    std::fs::write(&cut, &std::fs::read(&path).unwrap()[..500]).unwrap();
    press(&mut window, Key::O);
    enter(&mut window, "Path", cut.to_str().unwrap());
    window.get_by_label_contains("cut short");
    enter(&mut window, "Path", path.to_str().unwrap());
    assert_ne!(window.state().state.session(), saved);
    click(&mut window, "Discard");
    settle(&mut window);
    assert_eq!(window.state().state.session(), saved);
    window.get_by_label("wt-fused:scales=off, measured");
}

#[test]
fn the_recording_is_one_click_away_and_stays_apart() {
    let mut window = open_small(SIZE);
    let before = window.state().state.session();
    click(&mut window, "Show recorded H100 runs");
    window.get_by_label_contains("A recording of NVIDIA H100");
    window.get_by_label("wt-onepass, measured");
    assert!(window.state().state.shown_runs().all(|run| run.device.gpu().is_some()));

    click(&mut window, "Back to this machine");
    settle(&mut window);
    assert_eq!(window.state().state.session(), before);
}

#[test]
fn the_window_is_idle_when_nothing_changes() {
    let mut window = open_small(SIZE);
    click(&mut window, "Steps");
    assert!(window.try_run().is_ok());
}

#[test]
fn each_choice_shows_its_own_run_and_a_wrong_one_has_no_point() {
    let mut window = open_small(SIZE);
    let state = &mut window.state_mut().state;
    let default = state.run_of(state.focused().unwrap()).unwrap().clone();
    let by_hand = Run { selection: "wt-onepass:rows=4".parse().unwrap(), ..default.clone() };
    let failed = Run { status: Status::Failed("no memory".into()), measurement: None, ..default.clone() };
    let tuned = Run {
        selection: "wt-onepass:rows=8".parse().unwrap(),
        tuned: vec!["rows".into()],
        ..default.clone()
    };
    for (added, shown) in [(&by_hand, &default), (&failed, &default), (&tuned, &tuned)] {
        state.add(added.clone());
        assert_eq!(state.run_of(state.focused().unwrap()), Some(shown));
    }
    for picked in [&by_hand, &failed, &default] {
        state.revisit(picked);
        assert_eq!(state.run_of(state.focused().unwrap()), Some(picked));
    }

    state.add(Run { status: Status::Wrong("by far".into()), ..default });
    state.plan();
    window.run_steps(2);
    window.get_by_label("Wrong: by far.");
    assert!(
        ["wt-onepass, m", "Speed-up"].iter().all(|label| window.query_by_label_contains(label).is_none())
    );
}

#[test]
fn saving_first_goes_on_to_open() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.ron");
    let mut window = open_small(SIZE);
    click(&mut window, "File");
    click(&mut window, "Open a typed path…");
    enter(&mut window, "Path", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sessions/version-1.ron"));
    click(&mut window, "Save first");
    enter(&mut window, "Path", path.to_str().unwrap());
    window.run_steps(3);
    assert!(path.is_file());
    window.get_by_label("version-1.ron");
}
