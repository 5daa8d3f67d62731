//! No command loses what a file holds.

use serde_json::Value;

use crate::common::{Outcome, Place, outcome};

const SMALL: &str = "wtconv 1x1x8x8";
const OTHER: &str = "wtconv 1x2x8x8";
const QUICK: [&str; 6] = ["--algo", "wt-onepass", "--cache", "warm", "--time-budget", "0.01"];

fn arguments<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&["run", "--save", "a.ron"], &QUICK[..], more].concat()
}

fn save(place: &Place, more: &[&str]) -> Outcome {
    place.run(&arguments(more))
}

fn saved(place: &Place) -> Vec<Value> {
    place.json(&["show", "a.ron"])
}

/// Each run's line in a.ron. A row of `show` can change when a later run measures a higher peak bandwidth.
fn stored_runs(place: &Place) -> Vec<String> {
    place.text("a.ron").lines().filter(|line| line.contains("status:")).map(str::to_owned).collect()
}

/// A place whose a.ron has one run, and the text of that file.
fn with_one_run() -> (Place, String) {
    let place = Place::new();
    assert_eq!(save(&place, &[SMALL]).code, Some(0));
    let text = place.text("a.ron");
    (place, text)
}

fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "{from} is not in {text}");
    text.replacen(from, to, 1)
}

#[track_caller]
fn assert_says(outcome: Outcome, code: i32, words: &str) {
    assert!(
        outcome.code == Some(code) && outcome.messages.contains(words),
        "{:?}: {}",
        outcome.code,
        outcome.messages
    );
}

#[test]
fn a_file_with_more_than_is_measured_again_is_replaced_only_on_request() {
    let (place, session) = with_one_run();
    for (old, words) in [
        ("my notes".to_owned(), "not a convscope session"),
        (session[..session.len() / 2].to_owned(), "cut short"),
        (edited(&session, "runs:", "desk:(notes:\"mine\"),runs:"), "has notes"),
        (edited(&session, "seed:0,", "seed:0,watts:700,"), "`runs.0.watts` is unknown"),
        (session.replace(SMALL, OTHER), "does not measure again"),
        (edited(&session, "device:(name:\"", "device:(name:\"Another "), "on Another"),
    ] {
        place.write("a.ron", &old);
        let refused = save(&place, &[SMALL]);
        assert!(refused.output.is_empty() && refused.messages.contains("--overwrite"));
        assert_says(refused, 2, words);
        assert_eq!(place.read("a.ron"), old.as_bytes());

        let rows = place.json(&arguments(&[SMALL, "--overwrite"]));
        assert_eq!((rows.len(), saved(&place)), (1, rows));
    }
}

#[test]
fn the_same_command_replaces_its_own_runs() {
    let (place, _) = with_one_run();
    let (before, rows) = (stored_runs(&place), place.json(&arguments(&[OTHER, SMALL])));
    assert_eq!((rows.len(), &rows), (2, &saved(&place)));
    assert!(!stored_runs(&place).contains(&before[0]));
}

#[test]
fn replacing_the_runs_keeps_what_was_typed_into_the_window() {
    let (place, session) = with_one_run();
    let ceilings =
        "typed_ceilings:Some((dram_bytes_per_s:1234567.0,f32_flops_per_s:1e9,tensor_flops_per_s:None))";
    let values = format!("typed_values:[(problem:{SMALL:?},operand:\"input\",index:0,value:76.5)]");
    place.write("a.ron", edited(&session, "runs:", &format!("desk:(roofline:({ceilings}),{values}),runs:")));
    assert_says(save(&place, &[SMALL]), 0, "");
    let text = place.text("a.ron");
    assert!(text.contains("1234567.0") && text.contains("value:76.5"), "{text}");
}

#[test]
fn overwrite_never_replaces_a_commands_own_input() {
    let (place, _) = with_one_run();
    place.run(&["new", "mine.py"]);
    for (file, arguments) in [
        ("mine.py", &["run", SMALL, "--algo", "mine.py", "--save"][..]),
        ("mine.py", &["apply", SMALL, "--algo", "mine.py", "--tensors", "in", "--out"]),
        ("a.ron", &["papers", "--measure", "--from", "a.ron", "--save"]),
    ] {
        let before = place.read(file);
        assert_says(place.run(&[arguments, &[file, "--overwrite"]].concat()), 2, "is the input");
        assert_eq!(place.read(file), before);
    }
}

#[test]
fn a_command_that_measures_nothing_leaves_the_file_as_it_was() {
    let (place, session) = with_one_run();
    for flag in [&[][..], &["--resume"], &["--overwrite"]] {
        for trouble in [["--device", "cuda"], ["--worker", "no-such-program"]] {
            assert_eq!(save(&place, &[&[SMALL], flag, &trouble].concat()).code, Some(1));
            assert_eq!(place.read("a.ron"), session.as_bytes());
        }
    }
    assert_says(save(&place, &["wtconv 4096x4096x512x512", "--overwrite"]), 1, "left as it was");
    assert_eq!(place.read("a.ron"), session.as_bytes());
}

#[test]
fn a_run_that_does_not_fit_in_memory_leaves_the_saved_one() {
    let ((place, session), huge) = (with_one_run(), "wtconv 4096x4096x512x512");
    place.write("a.ron", session.replace(SMALL, huge));
    let before = stored_runs(&place);
    let failed = save(&place, &[huge, OTHER]);
    assert!(failed.output.contains("of memory"));
    assert_says(failed, 1, "keeps the earlier ones");
    let after = stored_runs(&place);
    assert_eq!((after.len(), &after[0], &saved(&place)[1]["problem"]), (2, &before[0], &OTHER.into()));
}

#[test]
fn resuming_counts_only_the_runs_of_this_device_and_these_kernels() {
    let (place, session) = with_one_run();
    let before = saved(&place);
    assert_eq!(place.json(&arguments(&[SMALL, "--resume"])), before);

    assert_eq!(
        outcome(place.command(&arguments(&[SMALL, "--resume"])).env("RAYON_NUM_THREADS", "13")).code,
        Some(0)
    );
    let both = saved(&place);
    assert!(both.len() == 2 && both[0] == before[0] && both[1]["device"] != before[0]["device"]);

    for (from, to) in
        [("(software:", "(kernels_hash:Some(\"0123\"),software:"), ("[\"convscope ", "[\"convscope 0.")]
    {
        place.write("a.ron", edited(&session, from, to));
        assert_says(save(&place, &[SMALL, "--resume"]), 0, "1 saved runs are of other kernels");
        let after = saved(&place);
        assert_eq!(
            (after.len(), &after[0]["software"], &after[0]["kernels_hash"]),
            (1, &before[0]["software"], &Value::Null)
        );
    }
}

#[test]
fn resuming_with_a_search_repeats_a_run_that_was_not_tuned() {
    let (place, _) = with_one_run();
    let before = stored_runs(&place);
    assert_eq!(save(&place, &[SMALL, "--resume", "--tune", "--tune-budget", "0.01"]).code, Some(0));
    let after = stored_runs(&place);
    assert!(after.len() == 1 && after != before);
}

#[test]
fn commands_that_save_at_once_keep_each_others_runs() {
    let (place, _) = with_one_run();
    std::thread::scope(|scope| {
        for problem in ["wtconv 1x2x4x4", "wtconv 1x3x4x4", "wtconv 1x4x4x4"] {
            let (place, more) = (&place, [problem, "--batch", "1,2,3,4,5,6,7,8", "--resume"]);
            scope.spawn(move || assert_says(save(place, &more), 0, ""));
        }
    });
    let problems = Vec::from_iter(saved(&place).iter().map(|row| row["problem"].to_string()));
    assert_eq!((problems.len(), std::collections::HashSet::<_>::from_iter(&problems).len()), (25, 25));
    assert_eq!(place.0.path().read_dir().unwrap().count(), 1);
}

#[test]
fn papers_does_not_save_over_another_kind_of_file_or_unknown_fields() {
    let (place, session) = with_one_run();
    for (old, code, words) in [
        ("my notes".to_owned(), 1, "not a convscope session"),
        (edited(&session, "runs:", "author:\"me\",runs:"), 2, "`author` is unknown"),
    ] {
        place.write("a.ron", &old);
        assert_says(place.run(&["papers", "--measure", "--save", "a.ron"]), code, words);
        assert_eq!(place.read("a.ron"), old.as_bytes());
    }
}

#[test]
fn export_replaces_only_its_own_kind_of_file() {
    let (place, session) = with_one_run();
    for out in ["a.svg", "a.png", "a.html", "a.csv", "a.json", "a.md"] {
        let export = |more: &[&str]| place.run(&[&["export", "a.ron", "--out", out], more].concat());
        for old in [session.as_str(), "# Read me\n\nname,age\n"] {
            place.write(out, old);
            assert_says(export(&[]), 2, "--overwrite");
            assert_eq!(place.read(out), old.as_bytes());
        }
        assert_eq!([export(&["--overwrite"]).code, export(&[]).code], [Some(0); 2], "{out}");
    }
}

#[test]
fn the_folders_of_suites_reach_no_session() {
    let place = Place::new();
    let suites = ["one", "two"].map(|folder| {
        std::fs::create_dir(place.0.path().join(folder)).unwrap();
        place.write(&format!("{folder}/net.txt"), SMALL);
        place.0.path().join(folder).join("net.txt").display().to_string()
    });
    assert_eq!(save(&place, &["--suite", &suites[0], "--suite", &suites[1]]).code, Some(0));
    let session = place.text("a.ron");
    assert!(
        session.contains("name:\"two")
            && !session.contains(place.0.path().file_name().unwrap().to_str().unwrap())
    );
}

#[test]
fn runs_with_other_settings_are_told_apart_and_each_have_their_total() {
    let place = Place::new();
    place.write("net", SMALL);
    save(&place, &["--suite", "net"]);
    let output = save(&place, &["--suite", "net", "--workspace-limit", "1MiB", "--resume"]).output;
    // The problem, the suite's layers and its total.
    for ending in ["warm cache)", "warm cache, workspace limited to 1.00 MiB)"] {
        assert_eq!(output.matches(ending).count(), 3, "{output}");
    }
}

#[test]
fn the_gate_fails_on_a_run_that_is_gone_or_new_and_failed() {
    let (place, session) = with_one_run();
    for (name, more, code) in [("more.ron", OTHER, 0), ("failing.ron", "wtconv 4096x4096x512x512", 1)] {
        assert_eq!(save(&place, &[more, "--resume"]).code, Some(code));
        place.write(name, place.read("a.ron"));
        place.write("a.ron", &session);
    }
    let gate =
        |old, new, more: &[&str]| place.run(&[&["diff", old, new, "--fail-if-slower", "5"], more].concat());
    for (old, new, words) in [("more.ron", "a.ron", "gone"), ("a.ron", "failing.ron", "wrong or failed")] {
        assert_says(gate(old, new, &[]), 1, words);
        assert_eq!([gate(old, new, &["--allow-missing"]).code, gate(new, old, &[]).code], [Some(0); 2]);
    }
}

#[test]
fn the_gate_fails_on_a_run_that_has_lost_accuracy() {
    let (place, session) = with_one_run();
    place.write("b.ron", edited(&session, "samples_us:", "has_less_accurate_result:true,samples_us:"));
    let gate = |old, new| place.run(&["diff", old, new, "--fail-if-slower", "5", "--allow-missing"]);
    assert_says(gate("a.ron", "b.ron"), 1, "less accurate");
    assert_eq!([gate("b.ron", "b.ron").code, gate("b.ron", "a.ron").code], [Some(0); 2]);
}
