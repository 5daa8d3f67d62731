//! Finding one's way: undo, the plot's zoom, exports, the keyboard and the panels.

use std::collections::BTreeSet;

use egui::{Event, PointerButton, vec2};
use egui_kittest::kittest::Queryable;

use super::*;
use crate::measure::profile::Status;

fn drag(window: &mut Window, button: PointerButton, from: Pos2, by: egui::Vec2, frames: usize) {
    let press = |pos, pressed| Event::PointerButton { pos, button, pressed, modifiers: Modifiers::NONE };
    window.hover_at(from);
    window.event(press(from, true));
    for frame in 1..=frames {
        window.hover_at(from + by * frame as f32 / frames as f32);
        window.step();
        wait_until(window, |window| !window.state().state.is_planning());
    }
    window.event(press(from + by, false));
    settle(window);
}

/// The names of the points in the roofline's frame.
fn points_on_screen(window: &Window) -> BTreeSet<String> {
    let frame = window.get_by_label("Roofline plot").rect();
    let points = window.get_all_by_role(Role::Button).filter(|node| frame.contains_rect(node.rect()));
    points.filter_map(|node| node.accesskit_node().label()).collect()
}

fn exported_points(window: &mut Window, path: &Path) -> BTreeSet<String> {
    click_all(window, &["File", "Export the chart…"]);
    enter_path(window, path);
    let svg = std::fs::read_to_string(path).unwrap();
    svg.split("<title>").skip(1).map(|title| title.lines().next().unwrap().to_owned()).collect()
}

#[test]
fn a_drag_and_a_removal_are_undone_and_an_export_has_just_the_shown_points() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    click_all(&mut window, &["Model", "Add a suite", "vgg-e", "Roofline", "Run wt-reference"]);
    let (before, field) = (session(&window), point(&window, "Channels"));
    drag(&mut window, PointerButton::Primary, field, vec2(120.0, 0.0), 6);
    let dragged = window.state().state.problem;
    assert!(dragged.input.c > 12);
    click_all(&mut window, &["Model", "Remove vgg-e", "Roofline"]);
    let state_of =
        |window: &Window| (window.state().state.problem, session(window).view_state.compare.suites.len());
    assert_eq!(state_of(&window), (dragged, 0));
    press(&mut window, Key::Z);
    assert_eq!(state_of(&window), (dragged, 1));
    press(&mut window, Key::Z);
    settle(&mut window);
    assert_eq!((session(&window).problem, session(&window).view_state), (before.problem, before.view_state));

    let all = points_on_screen(&window);
    assert!(all.contains("wt-fused, measured") && all.contains(&format!("wt-fused on {dragged}")));
    assert!(all.iter().all(|name| !name.contains("wt-reference")));
    assert_eq!(exported_points(&mut window, &folder.path().join("all.svg")), all);

    window.key_press_modifiers(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z);
    settle(&mut window);
    assert_eq!(state_of(&window), (dragged, 1));
}

/// On the recording, since where a measured point lies depends on how busy the machine is.
#[test]
fn an_export_follows_the_zoom_and_the_legend() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    click_all(&mut window, &["Show recorded H100 runs", "Run wt-reference"]);
    set_problem(&mut window, "wtconv 64x96x56x56 levels=5");
    let all = points_on_screen(&window);
    assert!(all.contains("wt-fused, measured"));

    let centre = point(&window, "wt-onepass, measured");
    drag(&mut window, PointerButton::Secondary, centre - vec2(30.0, 30.0), vec2(60.0, 60.0), 12);
    let zoomed = points_on_screen(&window);
    assert!(zoomed.contains("wt-onepass, measured") && !zoomed.contains("wt-fused, measured"));
    assert_eq!(exported_points(&mut window, &folder.path().join("zoomed.svg")), zoomed);
    click_all(&mut window, &["Fit"]);
    assert_eq!(points_on_screen(&window), all);

    window.get_by_role_and_label(Role::CheckBox, "wt-fused").click();
    settle(&mut window);
    let without = exported_points(&mut window, &folder.path().join("hidden.svg"));
    assert!(
        without == points_on_screen(&window) && without.iter().all(|name| name.starts_with("wt-onepass"))
    );
}

#[test]
fn a_long_drag_leaves_a_trail_from_where_it_began() {
    let mut window = open_small();
    click_all(&mut window, &["Live"]);
    let field = point(&window, "Height");
    drag(&mut window, PointerButton::Primary, field, vec2(900.0, 0.0), 90);
    window.get_by_label("wt-fused on wtconv 2x8x32x32 levels=2");
    let state = &window.state().state;
    let trail = state.trail_entries().filter(|entry| entry.name() == "wt-fused" && entry.run.is_none());
    let heights = Vec::from_iter(trail.map(|entry| entry.problem.input.h));
    assert!(heights.len() > 30 && heights.last() < Some(&50) && state.problem.input.h > 300, "{heights:?}");
}

#[test]
fn a_sweep_is_a_path_and_kept_runs_stay_on_the_roofline() {
    let mut window = open_small();
    click_all(&mut window, &["Sweep"]);
    enter(&mut window, "Values", "1, 2, 4");
    click_all(&mut window, &["Run the sweep", "Compare", "Keep these runs", "Roofline"]);
    assert!(
        ["wt-fused at batch 1", "wt-onepass at batch 4"]
            .iter()
            .all(|name| points_on_screen(&window).contains(*name))
    );
    let mut failed = session(&window).runs.into_iter().rfind(|run| run.problem.input.n == 4).unwrap();
    (failed.status, failed.measurement) = (Status::Failed("no memory".into()), None);
    let (name, state) = (format!("{} at batch 4", failed.selection), &mut window.state_mut().state);
    state.discard_runs(|run| run.problem == failed.problem);
    state.add(failed);
    settle(&mut window);
    assert!(!points_on_screen(&window).contains(&name));
    set_problem(&mut window, "conv 1x4x8x8 out=4 k=3");
    window.get_by_label("wt-fused on wtconv 2x8x32x32 levels=2, kept");
    assert!(window.query_by_label_contains(" at batch ").is_none());
}

#[test]
fn an_ending_of_another_format_is_refused() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    click_all(&mut window, &["File", "Export the chart…"]);
    enter_path(&mut window, &folder.path().join("cv5.pdf"));
    window.get_by_label("This cannot be written as .pdf: end the name in .svg or .png.");
    enter_path(&mut window, &folder.path().join("cv5.PNG"));
    let names = Vec::from_iter(folder.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name()));
    assert!(names == ["cv5.PNG"] && image::open(folder.path().join("cv5.PNG")).is_ok());
}

#[test]
fn a_problem_that_is_not_recorded_says_so_and_offers_the_nearest() {
    let mut window = open_small();
    click_all(&mut window, &["Live"]);
    set_problem(&mut window, "conv 32x96x24x24 out=256 k=5 dtype=f16 layout=nhwc");
    click_all(&mut window, &["Show recorded H100 runs", "Select im2win"]);
    window.get_by_label("Not recorded.");
    window.get_by_label("Copy command").click();
    window.step();
    let line =
        "convscope run \"conv 32x96x24x24 out=256 k=5 dtype=f16 layout=nhwc\" --algo im2win --device cuda";
    assert_eq!(window.output().platform_output.commands, [egui::OutputCommand::CopyText(line.into())]);

    click_all(&mut window, &["Options of im2win"]);
    let rows = &window.state().state.planned(window.state().state.focus).unwrap().plan().unwrap().chosen.0["tile-rows"];
    assert_eq!(
        window.get_by_role_and_label(Role::ComboBox, "tile-rows").value(),
        Some(format!("auto: {rows}"))
    );
    click_all(&mut window, &[&format!("Nearest: {CV5}")]);
    window.get_by_label("im2win, measured");
}

#[test]
fn the_arrow_keys_step_through_the_runs_and_sorting_keeps_the_selection_in_sight() {
    let mut window = open_small();
    search(&mut window, "cv5 f16 nhwc im2col");
    window.key_press(Key::Enter);
    settle(&mut window);
    let selected = |window: &Window| {
        let state = &window.state().state;
        state.entry(state.focus).run.unwrap().clone()
    };
    let is_in_sight = |window: &Window| {
        let name = format!("Run of {} on {}", selected(window).asked(), selected(window).problem);
        let row = window.get_by_label(&name);
        (point(window, "Sort by Time").y..point(window, "Notes").y - 24.0).contains(&row.rect().center().y)
    };
    assert!(is_in_sight(&window));
    click_all(&mut window, &["Sort by Time"]);
    for _ in 0..8 {
        assert!(is_in_sight(&window));
        let before = selected(&window);
        window.key_press(Key::ArrowDown);
        window.run_steps(3);
        assert!(selected(&window) != before && selected(&window).time_us() >= before.time_us());
    }
}

#[test]
fn escape_reverts_and_closes_and_the_notes_open_with_the_focus() {
    let mut window = open_small();
    let before = session(&window);
    click(&mut window, "Problem text");
    window.event(Event::Text(" k=3".into()));
    window.key_press(Key::Escape);
    settle(&mut window);
    assert_eq!(window.get_by_label("Problem text").value(), Some("wtconv 2x8x32x32 levels=2".into()));
    search(&mut window, "cv5");
    window.key_press(Key::Escape);
    settle(&mut window);
    assert!(window.query_by_label("Search for").is_none() && session(&window) == before);

    click(&mut window, "Notes");
    ["For ", "Monday"].into_iter().for_each(|text| window.event(Event::Text(text.into())));
    window.key_press(Key::Escape);
    settle(&mut window);
    assert!(
        window.query_by_label("Text of the notes").is_none()
            && session(&window).view_state.notes == "For Monday"
    );
    press(&mut window, Key::Z);
    assert_eq!(session(&window), before);
}

#[test]
fn the_side_panels_fold_by_hand_and_where_there_is_no_room() {
    let mut window = open_small();
    let are_open = |window: &Window| {
        ["Problem text", "Copy command"].map(|label| window.query_by_label(label).is_some())
    };
    assert_eq!(are_open(&window), [true, true]);
    (0..5).for_each(|_| press(&mut window, Key::Plus));
    assert_eq!(are_open(&window), [true, false]);
    press(&mut window, Key::CloseBracket);
    assert_eq!(are_open(&window), [false, true]);
    press(&mut window, Key::Num0);
    click_all(&mut window, &["Right panel"]);
    assert_eq!(are_open(&window), [false, false]);
}

#[test]
fn the_last_session_is_offered_at_the_next_start() {
    let folder = tempfile::tempdir().unwrap();
    let config = ConfigFolder { folder: Some(folder.path().into()) };
    let mut window = made_small(open(on_cpu(), config.clone(), SMALL, 1.0));
    press(&mut window, Key::S);
    enter_path(&mut window, &folder.path().join("mine.ron"));
    let saved = session(&window);
    config.remember(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/photos/coffee.png")));

    let mut window = open(on_cpu(), config, SMALL, 1.0);
    wait_until(&mut window, |window| window.query_by_label("Open the last session, mine.ron").is_some());
    click_all(&mut window, &["Open the last session, mine.ron"]);
    assert_eq!(session(&window), saved);
}

#[test]
fn examples_and_presets_are_found_from_anywhere() {
    let mut window = open_small();
    click_all(&mut window, &["Live"]);
    search(&mut window, "winograd 4x4");
    window.key_press(Key::Enter);
    settle(&mut window);
    let shown = |window: &Window| (window.state().state.problem.to_string(), session(window).view_state.view);
    assert_eq!(shown(&window), ("conv 1x1x6x10 out=1 k=3".into(), "tiles".into()));
    click_all(&mut window, &["Whole", "Examples", "Direct"]);
    assert_eq!(shown(&window).0, "conv 1x1x5x5 out=1 k=3");

    click_all(&mut window, &["Roofline", "Presets"]);
    for part in ["vgg-e", "conv5"] {
        window.get_by_label_contains(part).click();
        settle(&mut window);
    }
    assert!(shown(&window).0.starts_with("conv 1x512x14x14"));
}

#[test]
fn the_table_of_runs_reaches_a_far_row_of_a_longer_list() {
    let mut window = open_small();
    for levels in 3..6 {
        set_problem(&mut window, &format!("wtconv 1x2x32x32 levels={levels}"));
    }
    search(&mut window, "cv5 f16 nhwc im2col");
    window.key_press(Key::Enter);
    settle(&mut window);
    window.run_steps(20);
    window.get_by_label(&format!("Run of im2col on {CV5}"));
}

#[test]
fn the_tabs_stay_where_they_are_and_a_note_goes_with_the_next_change() {
    let mut window = open_small();
    click_all(&mut window, &["Live"]);
    let place = point(&window, "Timeline");
    set_problem(&mut window, CV5);
    for view in ["Wavelets", "Papers", "Roofline"] {
        click_all(&mut window, &[view]);
        assert_eq!(point(&window, "Timeline"), place);
    }
    press(&mut window, Key::Z);
    window.get_by_label("Undid the change to the problem.");
    set_problem(&mut window, CV5);
    assert!(window.query_by_label_contains("Undid").is_none());
}

#[test]
fn run_measures_only_the_problem_that_is_on_the_screen() {
    let mut window = open_small();
    click_all(&mut window, &["Live"]);
    let before = session(&window).runs;
    replace_text(&mut window, "Problem text", "wtconv 1x2x8x8 levls=2");
    press(&mut window, Key::R);
    click_all(&mut window, &["Run"]);
    window.get_by_label_contains("'levls'");
    assert_eq!(session(&window).runs, before);

    replace_text(&mut window, "Problem text", "wtconv 1x2x8x8 levels=2");
    press(&mut window, Key::R);
    settle(&mut window);
    let after = session(&window).runs;
    assert_eq!(after[..before.len()], before);
    assert_eq!(after.last().unwrap().problem.to_string(), "wtconv 1x2x8x8 levels=2");

    click_all(&mut window, &["Model", "Run"]);
    press(&mut window, Key::R);
    settle(&mut window);
    assert_eq!(session(&window).runs, after);
}

#[test]
fn a_refused_paste_is_not_called_read() {
    let (mut window, read) = (open_small(), "The pasted layer was read as this problem.");
    set_problem(&mut window, "nn.Conv2d(2, 4, 3) 1x2x8x8");
    window.get_by_label(read);
    set_problem(&mut window, "nn.Conv2d(2, 4, kernal_size=3) 1x2x8x8");
    assert!(window.query_by_label(read).is_none());
}
