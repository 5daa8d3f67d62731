//! Where NVRTC may be: the CUDA toolkit, a conda environment or a pip environment.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

const OVERRIDE: &str = "CONVSCOPE_NVRTC_DIR";

/// Major versions and their libraries' names, newest first.
const NVRTC_NAMES: [(u32, &str); 2] = match cfg!(windows) {
    true => [(13, "nvrtc64_130_0.dll"), (12, "nvrtc64_120_0.dll")],
    false => [(13, "libnvrtc.so.13"), (12, "libnvrtc.so.12")],
};

/// Where a library lies under a toolkit's or an environment's root.
const WITHIN_ROOT: [&str; 9] = [
    "lib64",
    "lib",
    "bin",
    "bin/x64",
    "Library/bin",
    "targets/*/lib",
    "lib/python3*/*-packages/nvidia/*/lib",
    "Lib/site-packages/nvidia/*/bin",
    "Lib/site-packages/nvidia/*/bin/x86_64",
];

/// What to try, best first. A driver cannot load what a newer major version compiles.
pub fn nvrtc_candidates(newest_major: u32) -> Vec<PathBuf> {
    candidates(newest_major, |name| std::env::var_os(name))
}

/// One sentence that says how to get an NVRTC that this driver can use.
pub fn nvrtc_remedy(newest_major: u32) -> String {
    let package = if newest_major >= 13 { "nvidia-cuda-nvrtc==13.0.88" } else { "nvidia-cuda-nvrtc-cu12" };
    match std::env::var_os(OVERRIDE).filter(|folder| !folder.is_empty()) {
        Some(folder) => {
            format!("{OVERRIDE} is '{}': unset it, or name the folder that holds NVRTC", folder.display())
        }
        None => {
            format!("install it with `pip install {package}`, or set {OVERRIDE} to the folder that holds it")
        }
    }
}

/// The library that NVRTC opens by name, which the loader would not find beside it in a wheel.
pub fn builtins_beside(nvrtc: &Path) -> Vec<PathBuf> {
    let folder = nvrtc.parent().filter(|folder| !folder.as_os_str().is_empty());
    let found = folder.into_iter().flat_map(|folder| matches(folder, "*nvrtc-builtins*"));
    found
        .filter(|path| !path.file_name().is_some_and(|name| name.to_string_lossy().contains(".alt.")))
        .collect()
}

fn candidates(newest_major: u32, variable: impl Fn(&str) -> Option<OsString>) -> Vec<PathBuf> {
    let variable = |name| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let names = || NVRTC_NAMES.iter().filter(|(major, _)| *major <= newest_major).map(|(_, name)| *name);
    if let Some(folder) = variable(OVERRIDE) {
        return names().map(|name| folder.join(name)).collect();
    }
    let mut roots: Vec<PathBuf> =
        ["CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable).collect();
    roots.extend(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from));
    roots.extend(variable("HOME").map(|home| home.join(".local")));
    // The Python on the path may belong to an environment that was never activated.
    let path = variable("PATH").unwrap_or_default();
    let pythons =
        std::env::split_paths(&path).filter(|folder| folder.is_absolute() && folder.join("python3").exists());
    roots.extend(pythons.filter_map(|folder| folder.parent().map(Path::to_owned)));
    roots.push("/usr/local".into());

    let folders = roots.iter().flat_map(|root| WITHIN_ROOT.iter().flat_map(|pattern| matches(root, pattern)));
    let found =
        folders.flat_map(|folder| names().map(move |name| folder.join(name))).filter(|path| path.is_file());
    // Last come the bare names, which the loader looks for on its own path.
    found.chain(names().map(PathBuf::from)).collect()
}

fn matches(folder: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    glob::glob(&pattern).into_iter().flatten().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn toolkits_and_environments_are_searched_for_what_the_driver_can_use() {
        let [(_, newer), (_, older)] = NVRTC_NAMES;
        for (name, within) in [
            ("CUDA_HOME", "lib64"),
            ("CONDA_PREFIX", "lib"),
            ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib"),
        ] {
            let root = tempfile::Builder::new().prefix("env [1]").tempdir().unwrap();
            let folder = root.path().join(within);
            std::fs::create_dir_all(&folder).unwrap();
            [newer, older].iter().for_each(|file| std::fs::write(folder.join(file), "").unwrap());
            let first =
                |major| candidates(major, |asked| (asked == name).then(|| root.path().into())).remove(0);
            assert_eq!([first(13), first(12)], [folder.join(newer), folder.join(older)]);
        }
    }
}
