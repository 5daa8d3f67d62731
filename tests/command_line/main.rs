//! The program as a user runs it, on the CPU.

mod apply;
#[path = "../common/mod.rs"]
mod common;
mod explain;
mod libraries;
mod saving;
mod wavelet;

use std::io::Write;
use std::process::Stdio;

use common::{Outcome, Place, outcome};
use serde_json::{Value, json};

/// The shape and the values of a tensor in a safetensors file that was written.
fn tensor(place: &Place, file: &str, name: &str) -> (Vec<usize>, Vec<f32>) {
    let bytes = place.read(file);
    let view = safetensors::SafeTensors::deserialize(&bytes).unwrap().tensor(name).unwrap();
    (view.shape().to_vec(), view.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
}

#[test]
fn runs_are_verified_saved_and_shown_again() {
    let place = Place::new();
    let rows = place.json(&["run", "wtconv 1x3x20x20 levels=2", "--dtype", "f32,half", "--save", "a.ron"]);
    let algorithms: Vec<&str> = rows.iter().map(|row| row["algorithm"].as_str().unwrap()).collect();
    assert_eq!(algorithms, ["wt-reference", "wt-fused", "wt-onepass"].repeat(2));
    assert_eq!(rows[5]["problem"], "wtconv 1x3x20x20 levels=2 dtype=f16");
    for row in &rows {
        assert_eq!(
            [&row["status"], &row["cache"], &row["flops"]],
            [&json!("ok"), &json!("cold"), &json!(159_000)]
        );
        assert!(row["time_us"].as_f64().unwrap() > 0.0 && row["error"].as_f64().unwrap() < 3e-3);
        assert!(["reason", "bytes_measured"].iter().all(|field| row.get(field) == Some(&Value::Null)));
        assert!(["bytes_model", "workspace_bytes", "peak_bytes"].iter().all(|field| row[field].is_u64()));
    }
    assert_eq!(place.json(&["show", "a.ron"]), rows);
    let csv = place.run(&["show", "a.ron", "--format", "csv"]).output;
    assert!(csv.starts_with("problem,algorithm,options,device,status,") && csv.lines().count() == 7);
}

#[test]
fn a_suite_file_runs_each_selection_and_what_does_not_apply_is_a_row() {
    let place = Place::new();
    place.write("layers.txt", "\u{feff}stem *2: wtconv 1x2x9x9\r\nwtconv 1x2x9x9 wavelet=db2\r\n");
    let rows = place.json(&[
        "run",
        "--suite",
        "layers.txt",
        "--algo",
        "wt-fused",
        "--algo",
        "wt-fused:analysis=off,synthesis=off",
    ]);
    assert_eq!(rows.iter().map(|row| &row["status"]).collect::<Vec<_>>(), ["ok", "ok", "unsupported", "ok"]);
    assert_eq!(rows[1]["options"], json!({"analysis": "off", "synthesis": "off"}));
}

#[test]
fn explain_sums_the_steps() {
    let place = Place::new();
    let text = place.run(&["explain", "wtconv", "8x64x256x256", "levels=5"]).output;
    assert!(
        ["= 21.32 N", "= 8.33 N", "= 2.00 N", "receptive field 160×160"]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );
    let rows = place.json(&["explain", "wtconv 1x1x8x8 wavelet=sym4"]);
    assert_eq!(rows.iter().map(|row| &row["supported"]).collect::<Vec<_>>(), [true, false, false]);
}

#[test]
fn bad_input_gets_a_message_and_an_exit_code() {
    let place = Place::new();
    place.write("cut.ron", &include_bytes!("../sessions/version-1.ron")[..900]);
    place.write("layers", "wtconv 1x1x8x8");
    let small = "wtconv 1x1x8x8";
    let cases: &[(&[&str], i32, &str)] = &[
        (&["run", "wtconv 1x1x8"], 2, "NxCxHxW"),
        (&["run", "wtconv 1x1x0x8"], 2, "the height H is 0"),
        (&["run", small, "--batch", "0"], 2, "the batch size N is 0"),
        (&["run", small, "--algo", "wt-fuse"], 2, "did you mean 'wt-fused'?"),
        (&["run", "--suite", "wtcnv"], 2, "did you mean 'wtconv'?"),
        (&["--device", "cpu", "run", small], 2, "put the command first"),
        (&["run", "--suite", "layers", "--save", "./layers"], 2, "would be lost"),
        (&["explian"], 2, "did you mean 'explain'?"),
        (&["run", small, "--device", "cuda"], 1, "NVIDIA driver"),
        (&["run", small, "--kernels", "nowhere"], 1, "no prelude.cuh in 'nowhere'"),
        (&["run", small, "--save", "nowhere/a.ron"], 1, "cannot save 'nowhere/a.ron'"),
        (&["run", "wtconv 4096x4096x512x512", "--algo", "wt-onepass"], 1, "needs 32.0 TiB of memory and"),
        (&["show", "cut.ron"], 1, "cut short"),
        (&["cut.ron"], 1, "cut short"),
        (&["show", "gone.ron"], 1, "cannot open 'gone.ron'"),
        #[cfg(target_os = "linux")]
        (&[], 1, "use `convscope run"),
    ];
    for (arguments, code, words) in cases {
        let Outcome { code: got, output, messages } = place.run(arguments);
        assert!(
            got == Some(*code) && (output + &messages).contains(words),
            "{arguments:?}: {got:?} {messages}"
        );
    }
}

#[test]
fn doctor_says_how_to_get_what_is_missing() {
    let place = Place::new();
    let report = outcome(place.command(&["doctor"]).env("CONVSCOPE_NVRTC_DIR", "nowhere")).output;
    assert!(
        report.starts_with("cpu     ok") && report.contains("CONVSCOPE_NVRTC_DIR is 'nowhere'"),
        "{report}"
    );
}

#[test]
#[cfg(unix)]
fn a_save_that_runs_out_of_room_leaves_the_old_file_whole() {
    let place = Place::new();
    place.write("a.ron", "the old one");
    let mut limited = std::process::Command::new("sh");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 1; exec \"$0\" run 'wtconv 1x1x8x8' --batch 1,2,3 --device cpu --save a.ron --overwrite",
    ]);
    limited.arg(env!("CARGO_BIN_EXE_convscope")).env("CONVSCOPE_CACHE_DIR", env!("CARGO_TARGET_TMPDIR"));
    let Outcome { code, output, messages } = outcome(limited.current_dir(place.0.path()));
    assert!(
        code == Some(1) && messages.contains("cannot save 'a.ron'") && output.contains("wt-onepass"),
        "{messages}"
    );
    assert_eq!(messages.matches("saving will be tried again").count(), 1, "{messages}");
    assert_eq!(
        (place.read("a.ron"), place.0.path().read_dir().unwrap().count()),
        (b"the old one".to_vec(), 1)
    );
}

#[test]
fn a_worker_answers_each_line_and_ends_with_its_input() {
    let mut worker = Place::new()
        .command(&["worker"])
        .current_dir(".")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    worker.stdin.take().unwrap().write_all(b"\xff nonsense\n{\"Open\":{\"device\":\"Cpu\"}}\n").unwrap();
    let done = worker.wait_with_output().unwrap();
    let replies: Vec<Value> =
        serde_json::Deserializer::from_slice(&done.stdout).into_iter().map(Result::unwrap).collect();
    assert!(
        done.status.success()
            && replies[0]["Refused"].is_string()
            && replies[1]["Opened"]["ceilings"].is_object()
    );
}

#[test]
fn a_workspace_limit_is_kept_or_given_as_the_reason() {
    let arguments = [
        "run",
        "conv 1x32x8x8 out=8 k=3",
        "--algo",
        "winograd-f4",
        "--algo",
        "im2col",
        "--workspace-limit",
        "1k",
    ];
    let rows = Place::new().json(&arguments);
    assert_eq!(
        [&rows[0]["status"], &rows[0]["workspace_bytes"], &rows[0]["workspace_limit_bytes"]],
        [&json!("ok"), &json!(0), &json!(1024)]
    );
    assert!(rows[0]["largest_error"].as_f64().unwrap() > 0.0);
    assert_eq!(rows[1]["reason"], "needs 40.5 KiB of workspace, and the limit is 1.00 KiB");
}
