//! Users' own files, run as a user runs them.

#[path = "../common/mod.rs"]
#[allow(dead_code, reason = "the other tests use the rest")]
mod common;
mod gpu_fault_tests;
mod gpu_tests;

use common::{Outcome, Place, outcome};
use serde_json::Value;

const LAYER: &str = "conv 2x16x20x20 out=8 k=3 pad=1";
const PLANTED: &str = include_str!("planted.py");
/// Each with what its row must say.
const PYTHON_FAULTS: [(&str, &str); 10] = [
    ("slightly-wrong", "error of 5.0e-4"),
    ("dropped-tap", "the first found is output["),
    ("lowered-precision", "e-4, and"),
    ("unwritten-edge", "the first found is output[0, 0, 0, 19] = NaN, which should be"),
    ("out-of-bounds", "wrote outside its tensor of 2x8x20x20"),
    ("changed-input", "it changed input"),
    ("kept-result", "with new values at the same addresses"),
    ("kept-later", "output has an error"),
    ("side-stream", ""),
    ("wrong-shape", "output is [8, 20, 20]"),
];

fn run_on(device: &str, place: &Place, arguments: &[&str]) -> (Vec<Value>, Outcome) {
    let usual = ["--device", device, "--time-budget", "0.01", "--format", "json"];
    let outcome =
        outcome(place.command(&[&["run"], arguments, &usual].concat()).env_remove("CUDA_VISIBLE_DEVICES"));
    (serde_json::from_str(&outcome.output).expect(&outcome.messages), outcome)
}

fn plant(place: &Place, fault: &str) -> String {
    let name = format!("{fault}.py");
    place.write(&name, PLANTED.replace("FAULT = \"none\"", &format!("FAULT = \"{fault}\"")));
    name
}

fn reason(row: &Value) -> &str {
    row["reason"].as_str().unwrap_or_default()
}

fn assert_wrong(row: &Value, words: &str) {
    assert!(row["status"] == "wrong" && row["time_us"].is_null() && reason(row).contains(words), "{row}");
}

fn wrong_python_gets_no_time(device: &str) {
    let place = Place::new();
    let faults = ["none"].into_iter().chain(PYTHON_FAULTS.map(|(fault, _)| fault));
    let flags = Vec::from_iter(faults.map(|fault| format!("--algo={}", plant(&place, fault))));
    let (rows, outcome) =
        run_on(device, &place, &Vec::from_iter([LAYER].into_iter().chain(flags.iter().map(|it| &**it))));
    assert!(rows[0]["status"] == "ok" && rows[0]["time_us"].is_f64(), "{}", rows[0]);
    rows[1..].iter().zip(PYTHON_FAULTS).for_each(|(row, (_, words))| assert_wrong(row, words));
    assert_eq!((rows.len(), outcome.code), (11, Some(1)));
}

fn torch_is_right_in_every_pass(device: &str, dtypes: &str) {
    let problems = [
        "conv 2x6x9x11 out=4 k=3x2 stride=2 pad=1,0,2,1 groups=2 bias=true",
        "convt 2x4x5x6 out=6 k=4 stride=2 pad=1 outpad=1 bias=true",
        "convt 1x2x5x6 out=3 k=3 stride=2 dilation=3 pad=1,0,2,1 outpad=2",
        "wtconv 2x3x13x10 levels=3 stride=2",
        "wtconv 1x2x12x9 k=4 levels=2 wavelet=bior2.2 bias=false",
    ];
    let flags = [
        "--algo",
        "torch",
        "--dtype",
        dtypes,
        "--layout",
        "nchw,nhwc",
        "--pass",
        "forward,dgrad,wgrad,train",
    ];
    let (rows, _) = run_on(device, &Place::new(), &[&problems[..], &flags].concat());
    assert_eq!(rows.len(), 40 * dtypes.split(',').count());
    for row in rows {
        assert!(row["status"] == "ok" && row["engine"].as_str().unwrap().starts_with("PyTorch"), "{row}");
    }
}

#[test]
fn new_never_writes_over_a_file_and_says_what_it_cannot_start() {
    let place = Place::new();
    assert_eq!(place.run(&["new", "mine.cu", "--for", LAYER]).code, Some(0));
    let start = place.text("mine.cu");
    for (arguments, words) in [
        (["new", "mine.cu", "--for", "wtconv 1x1x8x8"], "exists already"),
        (["new", "mine.txt", "--for", LAYER], "must end in .cu or .py"),
        (["new", "other.cu", "--for", "dwt 1x1x8x8"], "none for dwt"),
    ] {
        let outcome = place.run(&arguments);
        assert!(outcome.code == Some(2) && outcome.messages.contains(words), "{}", outcome.messages);
    }
    assert!(place.text("mine.cu") == start && place.0.path().read_dir().unwrap().count() == 1);

    let rows = place.json(&["explain", LAYER, "--algo", "mine.cu:threads=64", "--device", "h100"]);
    assert!(rows[0]["algorithm"] == "mine.cu" && rows[0]["supported"] == true, "{}", rows[0]);
}

#[test]
fn a_row_says_what_is_missing_and_its_session_keeps_the_source() {
    let place = Place::new();
    place.run(&["new", "mine.cu", "--for", LAYER]);
    let arguments = ["run", LAYER, "--algo", "mine.cu", "--algo", "torch", "--save", "a.ron"];
    outcome(place.command(&arguments).env("CONVSCOPE_PYTHON", "no-such-python"));
    let rows = place.json(&["show", "a.ron"]);
    assert_eq!(reason(&rows[0]), "needs an NVIDIA GPU");
    assert!(reason(&rows[1]).contains("'no-such-python' did not start"), "{}", rows[1]);
    let (saved, folder) = (place.text("a.ron"), place.0.path().to_str().unwrap());
    assert!(
        saved.contains(rows[0]["source_hash"].as_str().unwrap())
            && saved.contains("__global__ void convolve")
    );
    assert!(!saved.contains(folder));
}

#[test]
#[ignore = "needs Python with PyTorch"]
fn python_tests_a_wrong_file_never_gets_a_time() {
    wrong_python_gets_no_time("cpu");
}

#[test]
#[ignore = "needs Python with PyTorch"]
fn python_tests_one_wrong_value_among_millions_is_found() {
    let place = Place::new();
    let [right, wrong] = ["none", "one-wrong-value"].map(|fault| plant(&place, fault));
    let problems =
        ["conv 16x48x56x56 out=48 k=3 pad=1", "conv 8x4x56x56 out=48 k=3 pad=1 dtype=bf16 layout=nhwc"];
    let (rows, _) = run_on("cpu", &place, &[&problems[..], &["--algo", &right, "--algo", &wrong]].concat());
    assert_eq!(rows.len(), 4);
    for pair in rows.chunks(2) {
        assert_eq!(pair[0]["status"], "ok", "{}", pair[0]);
        assert_wrong(&pair[1], "output[5, 40, 21, 34] = ");
    }
}

#[test]
#[ignore = "needs Python with PyTorch"]
fn python_tests_torch_is_right_in_every_pass() {
    torch_is_right_in_every_pass("cpu", "f32");
}

#[test]
#[ignore = "needs Python with PyTorch"]
fn python_tests_an_error_or_a_hang_fails_only_its_own_row() {
    let place = Place::new();
    place.write("typo.py", "import torch\n\ndef build(problem:\n");
    place.run(&["new", "other.py", "--for", "wtconv 1x1x8x8"]);
    let [raises, hangs] = ["raises", "hangs"].map(|fault| plant(&place, fault));
    let files = [&raises, "typo.py", "other.py", "direct"].map(|file| ["--algo", file]).concat();
    let (rows, _) = run_on("cpu", &place, &[&[LAYER][..], &files].concat());
    let line = 1 + PLANTED.lines().position(|line| line.contains("1 // 0")).unwrap();
    assert!(reason(&rows[0]).starts_with(&format!("raises.py:{line}: ZeroDivisionError")), "{}", rows[0]);
    assert!(reason(&rows[1]).starts_with("typo.py:3: SyntaxError"), "{}", rows[1]);
    assert_eq!(reason(&rows[2]), "computes only wtconv");
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| &row["status"])),
        ["failed", "failed", "unsupported", "ok"]
    );

    let (rows, _) = run_on("cpu", &place, &[LAYER, "--algo", &hangs, "--algo", "direct", "--timeout", "15"]);
    assert_eq!([&rows[0]["status"], &rows[1]["status"]], ["failed", "ok"]);
}

#[test]
#[ignore = "needs Python with PyTorch"]
fn python_tests_a_session_never_runs_its_code() {
    let place = Place::new();
    place.run(&["new", "mine.py", "--for", LAYER]);
    place.write("neighbour.py", "open('ran', 'w').close()");
    place.write("mine.py", format!("import neighbour\n{}", place.text("mine.py")));
    let (rows, _) = run_on("cpu", &place, &[LAYER, "--algo", "mine.py", "--save", "a.ron"]);
    assert_eq!(rows[0]["status"], "ok");
    std::fs::remove_file(place.0.path().join("ran")).unwrap();
    for arguments in [
        &["show", "a.ron"][..],
        &["export", "a.ron", "--out", "a.html"],
        &["diff", "a.ron", "a.ron"],
        &["run", LAYER, "--algo", "direct", "--save", "a.ron", "--resume"],
    ] {
        assert_eq!(place.run(arguments).code, Some(0), "{arguments:?}");
    }
    assert!(!place.0.path().join("ran").exists());
}

#[test]
#[ignore = "needs Python with PyTorch"]
fn python_tests_resuming_sees_an_edit_of_an_imported_module() {
    let place = Place::new();
    place.write("mine.py", "from inner import build");
    let statuses = ["none", "dropped-tap"].map(|fault| {
        place.write("inner.py", place.text(&plant(&place, fault)));
        let (rows, _) = run_on("cpu", &place, &[LAYER, "--algo", "mine.py", "--save", "a.ron", "--resume"]);
        // PyTorch allocates for itself, out of the plan's sight.
        assert!(rows.len() == 1 && rows[0]["workspace_bytes"].is_null() && rows[0]["peak_bytes"].is_null());
        rows[0]["status"].clone()
    });
    assert_eq!(statuses, ["ok", "wrong"]);
}
