//! What the program makes of NVIDIA's libraries, and of a folder of kernels.

use crate::common::{Place, outcome};

/// The line of `doctor` for one part.
fn line_of(report: &str, part: &str) -> String {
    report.lines().find(|line| line.starts_with(part)).unwrap_or_else(|| panic!("{report}")).to_owned()
}

#[test]
#[cfg(target_os = "linux")]
fn an_empty_file_is_no_library() {
    let place = Place::new();
    let libraries = [("NVRTC", 12), ("cuBLAS", 12), ("cuDNN", 9), ("CUPTI", 12)];
    let mut command = place.command(&["doctor"]);
    for (name, version) in libraries {
        place.write(&format!("lib{}.so.{version}", name.to_lowercase()), "");
        command.env(format!("CONVSCOPE_{}_DIR", name.to_uppercase()), ".");
    }
    let report = outcome(&mut command).output;
    for line in libraries.map(|(name, _)| line_of(&report, name)) {
        assert!(line.contains(" missing ") && line.contains("cannot be loaded"), "{line}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_cudnn_that_crashes_or_is_for_a_newer_cuda_gives_way_to_the_next() {
    let place = Place::new();
    let roots = [
        ("CUDA_HOME", "broken", "std::process::abort()"),
        ("CUDA_PATH", "newer", "99000"),
        ("CONDA_PREFIX", "right", "12090"),
    ];
    let mut all = place.command(&["doctor"]);
    for (variable, root, cudart) in roots {
        let functions = [("cudnnGetVersion", "91900"), ("cudnnGetCudartVersion", cudart)]
            .map(|(name, body)| format!("#[no_mangle] pub extern \"C\" fn {name}() -> usize {{ {body} }}"));
        place.write("fake.rs", functions.concat());
        let folder = place.0.path().join(root).join("lib");
        std::fs::create_dir_all(&folder).unwrap();
        let mut rustc = std::process::Command::new("rustc");
        rustc.args(["--crate-type=cdylib", "-o"]).arg(folder.join("libcudnn.so.9"));
        assert!(rustc.arg(place.0.path().join("fake.rs")).status().unwrap().success());
        all.env(variable, place.0.path().join(root));
    }
    let line =
        line_of(&outcome(all.env_remove("CONVSCOPE_CUDNN_DIR").env_remove("VIRTUAL_ENV")).output, "cuDNN");
    assert!(
        line.contains("ok       9.19 for CUDA 12") && line.ends_with("right/lib/libcudnn.so.9"),
        "{line}"
    );

    let alone = outcome(place.command(&["doctor"]).env("CONVSCOPE_CUDNN_DIR", "newer/lib")).output;
    assert!(line_of(&alone, "cuDNN").contains("is built for CUDA 99, and the driver"), "{alone}");
}

#[test]
fn written_kernels_are_taken_and_never_overwritten_and_another_versions_are_refused() {
    let place = Place::new();
    let run = || place.run(&["run", "wtconv 1x1x8x8", "--algo", "wt-fused", "--kernels", "my cuda"]);
    assert_eq!(place.run(&["kernels", "my cuda"]).code, Some(0));
    assert_eq!(run().code, Some(0));

    let prelude = place.text("my cuda/prelude.cuh");
    let older = prelude.replace(env!("CARGO_PKG_VERSION"), "0.0.1");
    place.write("my cuda/prelude.cuh", &older);
    let refused = run();
    assert_eq!(refused.code, Some(1));
    assert!(["another version", "convscope kernels"].iter().all(|part| refused.messages.contains(part)));

    assert!(place.run(&["kernels", "my cuda"]).messages.contains("'my cuda' is not empty"));
    assert_eq!(place.read("my cuda/prelude.cuh"), older.as_bytes());
}
