use std::sync::Arc;

use egui_kittest::kittest::Queryable;

use super::*;
use crate::compute::algorithms::PAPERS;
use crate::measure::analysis::papers::Evidence;
use crate::measure::profile::{Run, Settings, Status};
use crate::measure::session::{RECORDING, Runs};

#[test]
fn bad_problems_say_why_and_lose_nothing() {
    let mut window = open_small();
    let before = session(&window);
    enter(&mut window, "Problem text", "wtconv 2x0x32x32");
    window.get_by_label_contains("the channel count C is 0");
    assert_eq!(session(&window), before);

    set_problem(&mut window, "wtconv 1x2x16x16 wavelet=db2");
    assert!(window.query_by_label("Select wt-fused").is_none());
    click_all(&mut window, &["2 that cannot run this"]);
    assert!(window.get_all_by_label_contains("db2 runs in wt-reference").count() >= 2);
    set_problem(&mut window, "wtconv 4096x4096x512x512");
    click_all(&mut window, &["Select wt-onepass"]);
    window.get_by_label_contains("Failed: needs 32.0 TiB of memory");
    set_problem(&mut window, "nn.Conv2d(2, 4, 3) 1x2x8x8");
    window.get_by_label("The pasted layer was read as this problem.");
}

#[test]
fn the_recording_is_one_click_away_and_stays_apart() {
    let mut window = open_small();
    let before = session(&window);
    click_all(&mut window, &["Show recorded H100 runs"]);
    window.get_by_label_contains("This problem is not recorded for NVIDIA H100");
    window.get_by_label_contains("Nearest: wtconv ").click();
    settle(&mut window);
    window.get_by_label_contains("A recording of NVIDIA H100");
    window.get_by_label("wt-onepass, measured");
    assert!(window.state().state.shown_runs().all(|run| run.device.gpu().is_some()));
    press(&mut window, Key::Z);
    click_all(&mut window, &["Back to this machine"]);
    assert_eq!(session(&window), before);
}

#[test]
fn stop_ends_a_sweep_and_running_it_again_fills_the_rest() {
    let mut window = open_small();
    click(&mut window, "Sweep");
    enter(&mut window, "Values", "3..26");
    click(&mut window, "Run the sweep");
    wait_until(&mut window, |window| window.query_by_label("wt-fused at batch 3").is_some());
    click_all(&mut window, &["Stop"]);
    assert!(window.query_by_label("wt-fused at batch 26").is_none());
    let before = session(&window).runs;
    click_all(&mut window, &["Run the sweep"]);
    window.get_by_label("24 of 24");
    assert!(session(&window).runs.starts_with(&before));
}

#[cfg(unix)]
#[test]
fn a_worker_that_cannot_be_reached_is_named_and_the_runs_stay() {
    let mut window = open_small();
    let before = session(&window).runs;
    click_all(&mut window, &["Device", "Another machine…"]);
    enter(&mut window, "Worker commands", "sh -c 'echo no route >&2; exit 255'");
    click_all(&mut window, &["Connect"]);
    assert!(text(&window, "Cannot measure").contains("no worker answered (exit status: 255; no route)"));
    assert_eq!(session(&window).runs, before);
}

#[test]
fn each_choice_shows_its_own_run_and_a_wrong_one_has_no_point() {
    let mut window = open_small();
    let state = &mut window.state_mut().state;
    let shown =
        |state: &crate::show::ui::state::State| Run::clone(state.run_of(state.focused().unwrap()).unwrap());
    let default = shown(state);
    let by_hand = Run { selection: "wt-onepass:rows=4".parse().unwrap(), ..default.clone() };
    let failed = Run { status: Status::Failed("no memory".into()), measurement: None, ..default.clone() };
    let tuned = Run {
        selection: "wt-onepass:rows=8".parse().unwrap(),
        tuned: vec!["rows".into()],
        ..default.clone()
    };
    for (added, wanted) in [(&by_hand, &default), (&failed, &failed), (&tuned, &tuned)] {
        state.add(added.clone());
        assert_eq!(&shown(state), wanted);
    }
    assert!(state.runs.all().iter().any(|run| **run == default));
    for picked in [&by_hand, &failed, &default] {
        state.revisit(&Arc::new(picked.clone()));
        assert_eq!(&shown(state), picked);
    }

    state.add(Run { status: Status::Wrong("by far".into()), ..default });
    settle(&mut window);
    window.get_by_label("Wrong: by far.");
    assert!(
        ["wt-onepass, m", "Speed-up"].iter().all(|label| window.query_by_label_contains(label).is_none())
    );
}

#[test]
fn clearing_other_problems_leaves_a_sweep_whole_and_can_be_undone() {
    let mut window = open_small();
    set_problem(&mut window, "wtconv 1x2x8x8");
    click_all(&mut window, &["Sweep"]);
    enter(&mut window, "Values", "1, 2");
    click_all(&mut window, &["Run the sweep", "Clear other problems…"]);
    let problems = |window: &Window| {
        crate::measure::session::distinct(session(window).runs.iter().map(|run| run.problem.to_string()))
    };
    assert!(problems(&window).len() > 2);
    let all = session(&window).runs;
    click_all(&mut window, &["Discard the others"]);
    assert_eq!(problems(&window), ["wtconv 1x2x8x8", "wtconv 2x2x8x8"]);
    press(&mut window, Key::Z);
    assert_eq!(session(&window).runs, all);
    press(&mut window, Key::Y);
    assert_eq!(problems(&window).len(), 2);
}

#[test]
fn clearing_other_problems_keeps_the_runs_that_the_papers_claims_need() {
    let mut window = open_small();
    let mut claimed = session(&window).runs.remove(0);
    let mut other = claimed.clone();
    claimed.problem =
        Evidence::of(&Runs::default(), &claimed.device).jobs(PAPERS, Settings::default())[0].problem;
    other.problem = "wtconv 1x2x8x8".parse().unwrap();
    [&claimed, &other].into_iter().for_each(|run| window.state_mut().state.add(run.clone()));
    settle(&mut window);
    click_all(&mut window, &["Clear other problems…", "Discard the others"]);
    let runs = session(&window).runs;
    assert!(runs.contains(&claimed) && !runs.contains(&other));
}

#[test]
fn a_less_accurate_run_is_marked_in_every_view_and_wins_nothing() {
    let mut window = open_small();
    click(&mut window, "Sweep");
    enter(&mut window, "Values", "1, 2");
    click_all(&mut window, &["Run the sweep", "Select wt-onepass"]);
    window.get_by_label("Speed-up over wt-fused");
    let state = &mut window.state_mut().state;
    let mut run = Run::clone(state.run_of(state.focused().unwrap()).unwrap());
    let measurement = run.measurement.as_mut().unwrap();
    measurement.error = Some(2e-4);
    measurement.samples_us.iter_mut().for_each(|time_us| *time_us /= 100.0);
    state.add(run);

    let is_marked = |window: &Window, is_in_place: &dyn Fn(egui::Pos2, egui::Rect) -> bool| {
        window.output().shapes.iter().any(|clipped| {
            matches!(&clipped.shape, egui::Shape::Text(text)
                if text.galley.text().contains("less accurate") && is_in_place(text.pos, window.state().view_rect))
        })
    };
    for view in ["Sweep", "Traffic", "Tiles", "Compare", "Roofline"] {
        click_all(&mut window, &[view]);
        assert!(is_marked(&window, &|at, view| view.contains(at)), "{view}");
        assert!(is_marked(&window, &|at, view| at.x > view.right()), "the panel beside {view}");
    }
    assert!(is_marked(&window, &|at, view| at.y > view.bottom() && at.x < view.right()), "the table of runs");
    assert!(window.query_by_label_contains("Speed-up").is_none());
    click_all(&mut window, &["Compare"]);
    assert!(!text(&window, "Fastest: ").split('.').next().unwrap().contains("wt-onepass"));
}

#[test]
fn runs_are_shown_and_exported_against_the_highest_ceilings_that_are_known() {
    let mut window = open_small();
    let mut from_a_busy_day = session(&window);
    let state = &mut window.state_mut().state;
    let measured = state.ceilings().unwrap();
    for ceilings in from_a_busy_day.runs.iter_mut().flat_map(|run| &mut run.ceilings) {
        ceilings.f32_flops_per_s /= 4.0;
    }
    state.load(None, from_a_busy_day.clone(), false);
    assert_eq!(state.ceilings(), Some(measured));
    assert!(state.active().all(|(index, _)| state.entry(index).ceilings == Some(measured)));
    assert!(state.shown_snapshot().session().runs.iter().all(|run| run.ceilings == Some(measured)));
    assert_eq!(session(&window).runs, from_a_busy_day.runs);
}

#[test]
fn each_recorded_card_can_be_chosen_and_comes_back_with_the_session() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    let path = folder.path().join("card.ron");
    for device in RECORDING.devices() {
        click_all(&mut window, &["Device", &format!("{}, built in", device.name)]);
        session(&window).save(&path).unwrap();
        click_all(&mut window, &["Back to this machine"]);
        window.state_mut().state.is_unsaved = false;
        drop_file(&mut window, &path);
        let state = &window.state().state;
        assert!(state.device() == Some(device) && state.shown_runs().next().is_some());
    }
}

#[test]
fn the_starting_problem_follows_into_the_recording_and_back() {
    let mut window = open(on_cpu(), ConfigFolder::default(), SMALL, 1.0);
    click_all(&mut window, &["Live"]);
    let start = window.state().state.problem;
    click_all(&mut window, &["Show recorded H100 runs"]);
    window.get_by_label("wt-onepass, measured");
    click_all(&mut window, &["Back to this machine"]);
    assert_eq!(window.state().state.problem, start);
}

#[test]
fn a_cpu_is_offered_the_recorded_timelines() {
    let mut window = open_small();
    click_all(&mut window, &["Timeline"]);
    let run =
        RECORDING.all().iter().find(|run| run.verified().is_some_and(|it| it.timeline().is_some())).unwrap();
    click_all(&mut window, &[&format!("{} on {}", run.asked(), run.problem)]);
    window.get_by_label("Timeline plot");
}

#[test]
fn a_new_kernel_on_a_cpu_is_python_unless_its_name_says_otherwise() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    click_all(&mut window, &["Live", "Show recorded H100 runs", "Start your own kernel"]);
    enter_path(&mut window, &folder.path().join("mine"));
    assert!(folder.path().join("mine.py").is_file());
}

#[test]
fn beside_recorded_runs_only_the_selected_algorithm_is_modelled() {
    let mut window = open_small();
    finding_tests::on_recorded(&mut window, finding_tests::OPENING_PROBLEM, "wt-fused");
    click_all(&mut window, &["analysis", "scales"]);
    window.get_by_label_contains(", modelled");
    click_all(&mut window, &["Select wt-onepass"]);
    assert!(window.query_by_label_contains(", modelled").is_none());
}
