//! Workers as real processes: killed, frozen, starved, of another version, and behind other commands.
#![cfg(target_os = "linux")]

mod common;

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use common::{Place, outcome};
use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_convscope");
const QUICK: [&str; 4] = ["--cache", "warm", "--time-budget", "0.01"];
/// Its samples take minutes. The tests know that it has begun by its memory, so the cache is left warm: the
/// buffer that clears a large one is as big as its tensors.
const SLOW: [&str; 10] = [
    "wtconv 8x64x128x128", "--algo", "wt-reference", "--time-budget", "1e6", "--noise-target", "0",
    "--no-counters", "--cache", "warm",
];

fn wait_for<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = found() {
            return value;
        }
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn run_command(place: &Place, arguments: &[&[&str]]) -> Command {
    let mut command = place.command(&[&["run", "--format", "json"][..], &arguments.concat()].concat());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn start(place: &Place, arguments: &[&[&str]]) -> Child {
    run_command(place, arguments).spawn().unwrap()
}

fn finish(child: Child) -> (Option<i32>, Vec<Value>, String) {
    let done = child.wait_with_output().unwrap();
    (
        done.status.code(),
        serde_json::from_slice(&done.stdout).unwrap_or_default(),
        String::from_utf8(done.stderr).unwrap(),
    )
}

fn statuses(rows: &[Value]) -> Vec<&str> {
    rows.iter().map(|row| row["status"].as_str().unwrap()).collect()
}

/// Starts a run, and returns it with its worker's id once that has held [`SLOW`]'s tensors for a while.
fn start_until_busy(place: &Place, arguments: &[&[&str]]) -> (Child, u32) {
    // Measuring the ceilings takes much memory too. An empty cache shows when that is over.
    let cache = tempfile::tempdir_in(&place.0).unwrap().keep();
    let parent = run_command(place, arguments).env("CONVSCOPE_CACHE_DIR", &cache).spawn().unwrap();
    wait_for(|| cache.join("ceilings").exists().then_some(()));
    let resident_kib = |id: u32| {
        let status = std::fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        let field = |name| status.split(name).nth(1)?.split_whitespace().next()?.parse::<u32>().ok();
        field("RssAnon:").filter(|_| field("PPid:") == Some(parent.id()))
    };
    let ids = || {
        std::fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
    };
    let worker = wait_for(|| {
        let id = ids().find(|&id| resident_kib(id) > Some(150_000))?;
        std::thread::sleep(Duration::from_millis(300));
        (resident_kib(id) > Some(150_000)).then_some(id)
    });
    (parent, worker)
}

fn signal(name: &str, id: u32) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {id}")]).status().unwrap().success());
}

fn is_gone(id: u32) -> Option<()> {
    std::fs::read_to_string(format!("/proc/{id}/stat"))
        .ok()
        .is_none_or(|stat| stat.contains(") Z "))
        .then_some(())
}

fn script(place: &Place, name: &str, text: &str) -> String {
    place.write(name, text.replace("WORKER", &format!("'{PROGRAM}' worker")));
    format!("sh {name}")
}

#[test]
fn a_killed_or_frozen_worker_fails_one_row_and_the_rest_go_on() {
    for (name, cause) in [("KILL", "SIGKILL"), ("STOP", "it hung")] {
        let place = Place::new();
        let (child, worker) = start_until_busy(
            &place,
            &[&["wtconv 1x1x8x8"], &SLOW[..1], &["wtconv 1x2x8x8", "--timeout", "20"], &SLOW[1..]],
        );
        signal(name, worker);
        let (code, rows, _) = finish(child);
        assert_eq!((code, statuses(&rows), is_gone(worker)), (Some(1), vec!["ok", "failed", "ok"], Some(())));
        assert!(rows[1]["reason"].as_str().unwrap().contains(cause), "{}", rows[1]);
    }
}

#[test]
fn memory_that_runs_out_fails_one_row() {
    let place = Place::new();
    let starved = script(&place, "starved", "ulimit -v 1500000; RAYON_NUM_THREADS=2 exec WORKER");
    let (code, rows, _) = finish(start(
        &place,
        &[&["wtconv 256x64x128x128", "wtconv 1x1x8x8", "--algo", "wt-onepass", "--worker", &starved], &QUICK],
    ));
    assert_eq!((code, statuses(&rows)), (Some(1), vec!["failed", "ok"]));
    assert!(
        ["could not allocate", "of memory"]
            .iter()
            .any(|cause| rows[0]["reason"].as_str().unwrap().contains(cause)),
        "{}",
        rows[0]
    );
}

#[test]
fn no_worker_outlives_its_parent() {
    let place = Place::new();
    for behind in [&[][..], &["--worker", &format!("'{PROGRAM}' worker")]] {
        let (mut child, worker) = start_until_busy(&place, &[&SLOW, behind]);
        child.kill().and_then(|()| child.wait()).unwrap();
        wait_for(|| is_gone(worker));
    }
}

#[test]
fn a_command_that_still_waits_in_a_queue_is_asked_to_leave_it() {
    let place = Place::new();
    let queued =
        script(&place, "queued", "trap 'touch left; exit' TERM; touch waiting; while :; do sleep 0.01; done");
    let served = script(&place, "served", "until [ -e waiting ]; do sleep 0.01; done; exec WORKER");
    let (code, ..) =
        finish(start(&place, &[&["wtconv 1x1x8x8", "--worker", &queued, "--worker", &served], &QUICK]));
    assert!(code == Some(0) && place.0.path().join("left").exists());
}

/// What tells one measurement from another. Its shares of the roofs move when the ceilings are corrected.
fn timing(row: &Value) -> [Value; 3] {
    ["problem", "status", "time_us"].map(|field| row[field].clone())
}

#[test]
fn an_interrupted_run_keeps_what_it_has_and_is_resumed() {
    let place = Place::new();
    let (child, worker) = start_until_busy(&place, &[&["wtconv 1x1x8x8"], &SLOW, &["--save", "mine.ron"]]);
    signal("INT", child.id());
    let (code, before, messages) = finish(child);
    assert_eq!((code, statuses(&before), is_gone(worker)), (Some(130), vec!["ok"], Some(())));
    assert!(messages.contains("add --resume"));

    let (code, after, _) = finish(start(
        &place,
        &[&["wtconv 1x1x8x8"], &SLOW[..3], &QUICK, &["--save", "mine.ron", "--resume"]],
    ));
    assert_eq!((code, statuses(&after), timing(&after[0])), (Some(0), vec!["ok", "ok"], timing(&before[0])));
    assert_eq!(place.json(&["show", "mine.ron"]), after);
}

#[test]
fn a_run_killed_at_any_moment_leaves_a_file_that_opens_or_none() {
    let (place, batches) = (Place::new(), Vec::from_iter((1..400).map(|batch| batch.to_string())).join(","));
    let (path, mut counts) = (place.0.path().join("mine.ron"), std::collections::HashSet::new());
    let saved_runs = || place.json(&["show", "mine.ron"]).len();
    for moment in 0..50_u64 {
        let _ = std::fs::remove_file(&path);
        let mut child =
            start(&place, &[&["wtconv 1x1x4x4", "--batch", &batches, "--save", "mine.ron"], &QUICK]);
        // Most moments count from the first save, however slow this machine is, and the last from a later one.
        wait_for(|| (moment < 5 || path.exists()).then_some(()));
        wait_for(|| (moment < 49 || counts.iter().min() < Some(&saved_runs())).then_some(()));
        std::thread::sleep(Duration::from_micros(moment.wrapping_mul(0x9e37_79b9_7f4a_7c15) % 150_000));
        child.kill().and_then(|()| child.wait()).unwrap();
        counts.extend(path.exists().then(saved_runs));
    }
    assert!(counts.len() > 1);
    finish(start(&place, &[&["wtconv 1x1x4x4", "--save", "mine.ron", "--resume"], &QUICK]));
    assert_eq!(place.0.path().read_dir().unwrap().count(), 1);
}

#[test]
fn old_runs_outlive_an_interruption() {
    let (place, saving) = (Place::new(), ["--save", "mine.ron"]);
    let quick = ["wtconv 1x1x8x8", "wtconv 1x2x8x8", "--algo", "wt-reference"];
    finish(start(&place, &[&quick, &QUICK, &saving]));
    let session = place.text("mine.ron");
    place.write("mine.ron", session.replace(quick[1], SLOW[0]));
    let before = place.json(&["show", "mine.ron"]);

    let (child, _) = start_until_busy(&place, &[&quick[..1], &SLOW, &saving]);
    signal("INT", child.id());
    let (code, measured, _) = finish(child);
    assert_eq!(
        (code, Vec::from_iter(place.json(&["show", "mine.ron"]).iter().map(timing))),
        (Some(130), vec![timing(&before[1]), timing(&measured[0])])
    );
}

/// A worker that opens its device as usual, and then does this with its first job.
fn failing_worker(place: &Place, with_the_job: &str) -> String {
    let hello = r#"rm -f hello; read -r line; (echo "$line"; until [ -s hello ]; do sleep 0.01; done) | WORKER > hello; cat hello"#;
    script(
        place,
        "failing",
        &format!("{hello}; read -r line; echo \"$line\" | WORKER; read -r line; {with_the_job}"),
    )
}

#[test]
fn a_kernel_that_crashes_is_recorded_but_not_its_workers_standard_error() {
    let place = Place::new();
    let run = |more: &[&str]| {
        finish(start(
            &place,
            &[&["wtconv 1x1x8x8", "--algo", "wt-onepass", "--save", "new.ron"], &QUICK, more],
        ))
    };
    run(&[]);
    place.write("old.ron", place.read("new.ron"));

    let (code, rows, _) = run(&["--worker", &failing_worker(&place, "exit 3")]);
    assert_eq!(
        (code, statuses(&rows), place.read("new.ron")),
        (Some(1), vec!["failed"], place.read("old.ron"))
    );

    let crash = r#"echo '{"Update":{"Doing":[0,"verifying"]}}'; echo 'token=hunter2' >&2; kill -SEGV $$"#;
    let (code, rows, messages) = run(&["--worker", &failing_worker(&place, crash)]);
    assert!(code == Some(1) && messages.contains("hunter2"), "{messages}");
    assert!(rows[0]["reason"].as_str().unwrap().contains("SIGSEGV"));
    assert!(!place.text("new.ron").contains("hunter2"));
    assert_eq!(place.json(&["diff", "old.ron", "new.ron"])[0]["verdict"], "broken");
}

#[test]
fn a_worker_that_floods_its_output_within_a_job_fails_that_row() {
    let place = Place::new();
    for (flood, cause) in
        [("exec yes ''", "more than 100000 lines"), ("exec cat /dev/zero", "more than 256 MiB")]
    {
        let worker = failing_worker(&place, flood);
        let (code, rows, _) =
            finish(start(&place, &[&["wtconv 1x1x8x8", "--algo", "wt-onepass", "--worker", &worker]]));
        assert!(code == Some(1) && rows[0]["reason"].as_str().unwrap().contains(cause), "{rows:?}");
    }
}

#[test]
fn a_banner_is_passed_over_and_what_is_no_worker_is_named() {
    let place = Place::new();
    let run = |text: &str| {
        finish(start(&place, &[&["wtconv 1x1x8x8", "--worker", &script(&place, "login", text)], &QUICK]))
    };
    let (code, rows, messages) = run(r#"printf 'Welcome {"to": 1}\n\377\nLast login: '; exec WORKER"#);
    assert!(
        code == Some(0) && rows.len() == 3 && messages.contains("before the worker started: Welcome"),
        "{messages}"
    );
    for (text, cause) in [
        (r#"read line; echo '{"Hello":"9.0.0+7"}'; cat"#, "and the worker is 9.0.0+7: install the same"),
        (r#"read line; echo '{"Refused":"not a request"}'; cat"#, "and the worker is an older one"),
        (
            "echo 'Permission denied (publickey).' >&2; exit 255",
            "no worker answered (exit status: 255; Permission denied",
        ),
        ("printf Usage", "the command printed 'Usage'"),
        ("exec yes", "printed more than 100000 lines"),
        ("exec cat /dev/zero", "printed a line of more than 1.00 MiB"),
        // As srun does with two tasks.
        ("WORKER | { IFS= read -r hello; echo \"$hello\"; echo \"$hello\"; cat; }", "started several tasks"),
    ] {
        let (code, _, messages) = run(text);
        assert!(code == Some(1) && messages.contains(cause), "{messages}");
    }
}

#[test]
fn a_dropped_link_is_tried_again_and_a_lost_workers_jobs_go_to_another() {
    let place = Place::new();
    // Its link carries the greeting, the opening and the first news of a job.
    let cut = "WORKER | for line in 1 2 3; do IFS= read -r reply; printf '%s\\n' \"$reply\"; done & exec <&- >&-; wait";
    let cut = format!("exec 3<&0; {{ {cut}; }}").replacen("WORKER", "WORKER <&3", 1);
    let flaky = script(&place, "flaky", &format!("if mkdir flaky.used; then {cut}; else exec WORKER; fi"));
    let (code, rows, messages) = finish(start(&place, &[&["wtconv 4x4x32x32", "--worker", &flaky], &QUICK]));
    assert!(
        code == Some(0) && statuses(&rows) == ["ok"; 3] && messages.contains("dropped, and is tried again"),
        "{messages}"
    );

    let moved = format!("if mkdir moved.used; then {cut}; else RAYON_NUM_THREADS=13 exec WORKER; fi");
    let (code, _, messages) =
        finish(start(&place, &[&["wtconv 4x4x32x32", "--worker", &script(&place, "moved", &moved)], &QUICK]));
    assert!(code == Some(1) && messages.contains("it came back with"), "{messages}");

    let doomed =
        script(&place, "doomed", &format!("if mkdir doomed.used; then {cut}; else touch lost; exit 255; fi"));
    let late = script(&place, "late", "until [ -e lost ]; do sleep 0.05; done; sleep 0.2; exec WORKER");
    let (code, rows, messages) = finish(start(
        &place,
        &[&["wtconv 4x4x32x32", "--batch", "1,2,3", "--worker", &doomed, "--worker", &late], &QUICK],
    ));
    assert!(
        code == Some(0) && statuses(&rows) == ["ok"; 9] && messages.contains("going on without 'sh doomed'"),
        "{messages}"
    );
}

#[test]
fn workers_share_a_suite_and_each_problem_stays_on_one_device() {
    let place = Place::new();
    // Each holds back its first job until the other has one too, so that the quicker cannot take them all.
    let worker = |own: u32, other: u32| {
        let requests = format!(
            r#"for request in hello open; do read -r line; printf '%s\n' "$line"; done
            read -r job; touch {own}; until [ -e {other} ]; do sleep 0.01; done; printf '%s\n' "$job"; cat"#
        );
        script(&place, &format!("with-{own}"), &format!("({requests}) | RAYON_NUM_THREADS={own} WORKER"))
    };
    let batches = Vec::from_iter((1..=30).map(|batch| batch.to_string())).join(",");
    let (code, rows, _) = finish(start(
        &place,
        &[
            &["wtconv 1x4x32x32", "--batch", &batches, "--worker", &worker(1, 3), "--worker", &worker(3, 1)],
            &QUICK,
        ],
    ));
    assert_eq!((code, rows.len()), (Some(0), 90));
    for (problem, batch) in rows.chunks(3).zip(1..) {
        assert!(problem.iter().all(|row| row["device"] == problem[0]["device"]
            && row["problem"] == format!("wtconv {batch}x4x32x32")));
    }
    assert!(rows.iter().any(|row| row["device"] != rows[0]["device"]));
}

#[test]
#[ignore = "needs OpenSSH's server"]
fn a_suite_runs_through_a_real_sshd() {
    let place = Place::new();
    let folder = place.0.path().display();
    for key in ["host", "user"] {
        assert_eq!(
            outcome(Command::new("ssh-keygen").args([
                "-qN",
                "",
                "-t",
                "ed25519",
                "-f",
                &format!("{folder}/{key}")
            ]))
            .code,
            Some(0)
        );
    }
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    place.write("sshd", format!("ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nStrictModes no\nUsePAM yes\nPidFile none\n"));
    place.write("known", [format!("[127.0.0.1]:{port} ").into_bytes(), place.read("host.pub")].concat());
    place.write("suite", "a *2: conv 1x4x12x12 out=4 k=3\nb: wtconv 1x4x12x12");
    let mut server =
        Command::new("/usr/sbin/sshd").args(["-Def", &format!("{folder}/sshd")]).spawn().unwrap();
    wait_for(|| std::net::TcpStream::connect(("127.0.0.1", port)).ok());
    let ssh = format!(
        "ssh -F none -i user -o UserKnownHostsFile=known -o BatchMode=yes -p {port} 127.0.0.1 CONVSCOPE_CACHE_DIR={folder} {PROGRAM} worker"
    );
    let (code, rows, messages) = finish(start(
        &place,
        &[
            &[
                "--suite", "suite", "--algo", "direct", "--algo", "wt-fused", "--device", "cpu", "--worker",
                &ssh,
            ],
            &QUICK,
        ],
    ));
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_eq!(
        (code, statuses(&rows)),
        (Some(0), vec!["ok", "unsupported", "unsupported", "ok"]),
        "{messages}"
    );
    assert!(place.0.path().join("ceilings").is_dir());
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_fault_tests_a_kernel_that_faults_hangs_is_wrong_or_does_not_compile_fails_its_own_row() {
    let place = Place::new();
    include_dir::include_dir!("$CARGO_MANIFEST_DIR/cuda").extract(place.0.path()).unwrap();
    // Only wt-reference uses this kernel.
    let source = place.text("staged/concatenate.cu");
    let body = source.find("KERNEL").map(|start| start + source[start..].find("{\n").unwrap() + 1).unwrap();
    for (code, cause) in [
        ("*(volatile int*)8 = 1;", "the GPU reported"),
        ("while (clock64() > 0) {}", "it hung"),
        ("nonsense", "staged/concatenate.cu("),
        ("return;", "output"),
    ] {
        place.write("staged/concatenate.cu", format!("{}{code}{}", &source[..body], &source[body..]));
        let mut command = place.command(&[
            "run", "wtconv 2x8x32x32", "--kernels", ".", "--device", "cuda", "--timeout", "8", "--format",
            "json",
        ]);
        command
            .args(["wt-fused", "wt-reference", "wt-onepass"].into_iter().flat_map(|name| ["--algo", name]));
        let rows: Vec<Value> =
            serde_json::from_str(&outcome(command.env_remove("CUDA_VISIBLE_DEVICES")).output).unwrap();
        assert_eq!(
            statuses(&rows),
            ["ok", if code == "return;" { "wrong" } else { "failed" }, "ok"],
            "{code}: {:?}",
            Vec::from_iter(rows.iter().map(|row| &row["reason"]))
        );
        assert!(rows[1]["reason"].as_str().unwrap().contains(cause), "{}", rows[1]);
    }
}
