use super::*;

#[test]
#[ignore = "needs an NVIDIA GPU, and CUDA's headers"]
fn a_start_is_right_with_no_edit() {
    let place = Place::new();
    let problems = [
        "conv 3x6x17x19 out=4 k=3x2 stride=2 pad=1,0,2,1 dilation=2 groups=2 bias=true",
        "conv 3x6x17x19 out=4 k=3 stride=2 pad=1 groups=2 bias=true pass=train",
        "convt 2x4x5x6 out=6 k=4 stride=2 pad=1 outpad=1 groups=2 bias=true pass=train",
        "convt 2x4x5x6 out=6 k=3 stride=3",
        "wtconv 2x3x27x20 levels=3 stride=2",
        "wtconv 1x2x12x9 k=4 levels=2 wavelet=bior2.2 bias=false",
    ];
    for (number, (problem, dtype)) in problems.iter().flat_map(|it| [(it, "f32"), (it, "f16")]).enumerate() {
        let (file, problem) = (format!("{number}.cu"), format!("{problem} dtype={dtype}"));
        place.run(&["new", &file, "--for", &problem]);
        let (rows, _) =
            run_on("cuda", &place, &[&problem, "--algo", &file, "--layout", "nchw,nhwc", "--no-counters"]);
        assert!(rows.len() == 2 && rows.iter().all(|row| row["status"] == "ok"), "{rows:?}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU, and Python with PyTorch"]
fn wrong_python_never_gets_a_time() {
    wrong_python_gets_no_time("cuda");
}

#[test]
#[ignore = "needs an NVIDIA GPU, and Python with PyTorch"]
fn torch_is_right() {
    torch_is_right_in_every_pass("cuda", "f16");
}

#[test]
#[ignore = "needs an NVIDIA GPU, and Python with PyTorch"]
fn python_that_cannot_be_captured_is_timed_and_says_so() {
    let place = Place::new();
    let (rows, _) = run_on("cuda", &place, &[LAYER, "--algo", &plant(&place, "synchronises")]);
    assert!(
        rows[0]["status"] == "ok" && rows[0]["engine"].as_str().unwrap().contains("no CUDA graph"),
        "{}",
        rows[0]
    );
}

#[test]
#[ignore = "needs an NVIDIA GPU whose counters may be read, and Python with Triton"]
fn the_ladder_runs_and_its_traffic_is_counted() {
    let flags = ["naive.cu", "tiled.cu", "implicit_gemm.py"]
        .map(|file| format!("--algo={}/examples/ladder/{file}", env!("CARGO_MANIFEST_DIR")));
    let problem = "conv 4x40x37x29 out=72 k=3 pad=1 dtype=tf32";
    let (rows, _) = run_on("cuda", &Place::new(), &[problem, &flags[0], &flags[1], &flags[2]]);
    assert!(rows.len() == 3 && rows.iter().all(|row| row["status"] == "ok"), "{rows:?}");
    let least = 4 * 4 * (40 + 72) * 37 * 29;
    assert!(rows.iter().all(|row| row["bytes_measured"].as_u64().is_some_and(|it| it >= least)), "{rows:?}");
}
