//! The user's own files in the window.

use super::*;
use crate::measure::profile::{Run, Status};

const LAYER: &str = "conv 2x4x12x12 out=4 k=3 pad=1";

/// The runs of the user's files, in the order in which they were made.
pub fn own_runs(window: &Window) -> Vec<Run> {
    session(window).runs.into_iter().filter(|run| run.selection.source.is_some()).collect()
}

pub fn start(window: &mut Window, problem: &str, path: &Path) {
    set_problem(window, problem);
    click_all(window, &["File", "New kernel…"]);
    enter_path(window, path);
}

/// Replaces some of the file's text as an editor would, and waits for the run.
pub fn save_with(window: &mut Window, path: &Path, old: &str, new: &str) -> Run {
    let (text, before) = (std::fs::read_to_string(path).unwrap(), own_runs(window).len());
    assert!(text.contains(old));
    std::fs::write(path.with_extension("swap"), text.replacen(old, new, 1)).unwrap();
    std::fs::rename(path.with_extension("swap"), path).unwrap();
    wait_until(window, |window| own_runs(window).len() > before);
    own_runs(window).pop().unwrap()
}

#[test]
fn each_save_is_a_version_and_a_session_does_not_run_its_code() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    let [path, saved] = ["mine.cu", "a.ron"].map(|name| folder.path().join(name));
    start(&mut window, LAYER, &path);
    assert_eq!(own_runs(&window)[0].status, Status::Unsupported("needs an NVIDIA GPU".into()));
    save_with(&mut window, &path, "// A start for", "// My second go at");
    click_all(&mut window, &["Version 1", "Read this version"]);
    window.get_by_label_contains("// A start for");
    window.key_press(Key::Escape);
    click_all(&mut window, &["Back to the latest"]);

    let good = std::fs::read(&path).unwrap();
    std::fs::write(&path, "#pragma convscope tkaes conv").unwrap();
    wait_until(&mut window, |window| window.query_by_label_contains("mine.cu:1: 'tkaes'").is_some());
    std::fs::write(&path, good).unwrap();
    wait_until(&mut window, |window| window.query_by_label_contains("'tkaes'").is_none());

    press(&mut window, Key::S);
    window.get_by_label("Save the session, with the text of your files");
    enter_path(&mut window, &saved);
    let mut window = open_small();
    window.state_mut().state.is_unsaved = false;
    drop_file(&mut window, &saved);
    set_problem(&mut window, "conv 1x4x9x9 out=4 k=3");
    click_all(&mut window, &["Run"]);
    assert_eq!(own_runs(&window).len(), 2);
    window.get_by_label("Open mine.cu…").scroll_to_me();
    settle(&mut window);
    click(&mut window, "Open mine.cu…");
    enter_path(&mut window, &path);
    assert_eq!(own_runs(&window).len(), 3);
}

#[test]
#[ignore = "needs Python with PyTorch"]
fn python_tests_a_save_moves_the_point_and_a_broken_one_shows_its_line() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    let path = folder.path().join("mine.py");
    start(&mut window, LAYER, &path);
    let first = own_runs(&window).pop().unwrap();
    assert_eq!(first.status, Status::Ok);

    save_with(&mut window, &path, "if not is_even:", "if not is_odd:");
    settle(&mut window);
    window.get_by_label_contains("Failed: mine.py:20: NameError");
    save_with(&mut window, &path, "if not is_odd:", "input = input.flip(3)\n        if not is_even:");
    settle(&mut window);
    window.get_by_label_contains("the first found is output[");
    window.get_by_label("Where it is wrong");
    assert!(window.query_by_label("mine.py, measured").is_none());

    assert!(save_with(&mut window, &path, "input.flip(3)", "__import__('os').abort()").has_failed());
    save_with(&mut window, &path, "__import__('os').abort()", "input.flip(3).flip(3)");
    settle(&mut window);
    window.get_by_label("mine.py, measured");
    window.get_by_label_contains(&format!("mine.py, version {}", first.selection.source.unwrap().version()));
    if std::env::var_os("CONVSCOPE_SCREENSHOTS").is_some() {
        render_tests::look_at(&mut window, "own-code", true);
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_fault_tests_a_save_that_does_not_compile_faults_or_hangs_fails_alone() {
    // A fault spoils its process, so the worker is the program, which Cargo builds above the tests' folder.
    let program = std::env::current_exe().unwrap().parent().unwrap().with_file_name("convscope");
    let worker = Launcher::Command(vec![program.display().to_string(), "worker".into()]);
    let mut window = open_with(worker, Target::default(), ConfigFolder::default(), SMALL, 1.0);
    settle(&mut window);
    window.state_mut().state.settings.timeout_s = Some(6.0);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.cu");
    start(&mut window, LAYER, &path);

    const LINE: &str = "const int group =";
    for (code, cause) in [
        ("nonsense;", "mine.cu(53)"),
        ("*(volatile int*)8 = 1;", "the GPU reported"),
        ("while (clock64() > 0) {}", "it hung"),
    ] {
        let broken = format!("{code} {LINE}");
        assert!(save_with(&mut window, &path, LINE, &broken).has_failed(), "{code}");
        settle(&mut window);
        assert!(window.query_all_by_label_contains(cause).next().is_some(), "{code}");
        assert!(window.query_by_label("mine.cu, measured").is_none(), "{code}");
        let mended = save_with(&mut window, &path, &broken, &format!("/* Mended. */ {LINE}"));
        assert_eq!(mended.status, Status::Ok, "{code}");
        settle(&mut window);
        window.get_by_label("mine.cu, measured");
    }
}

#[test]
#[ignore = "a benchmark, on an NVIDIA GPU"]
fn gpu_benchmarks_from_saving_a_file_to_its_point() {
    let (mut window, folder) =
        (open(Target::default(), ConfigFolder::default(), SMALL, 1.0), tempfile::tempdir().unwrap());
    let path = folder.path().join("mine.cu");
    settle(&mut window);
    click_all(&mut window, &["Live"]);
    start(&mut window, "conv 32x64x56x56 out=64 k=3 pad=1", &path);
    for _ in 0..4 {
        let since = Instant::now();
        let run = save_with(&mut window, &path, "float sum =", "float sum = 0.0f +");
        println!("{} after {:.2?}", run.status.name(), since.elapsed());
        settle(&mut window);
    }
}

#[test]
fn a_file_for_another_operator_opens_on_a_layer_that_it_takes() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    click_all(&mut window, &["Live"]);
    let path = folder.path().join("mine.cu");
    crate::measure::session::write_start(&path, &LAYER.parse().unwrap()).unwrap();
    drop_file(&mut window, &path);
    let state = &window.state().state;
    assert_eq!(state.problem.operator.name(), "conv");
    assert_eq!(state.focused().unwrap().selection.algorithm, "mine.cu");
}
