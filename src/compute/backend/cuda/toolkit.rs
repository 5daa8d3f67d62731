//! The parts of a CUDA toolkit that only some work needs: headers for users' kernels, and the disassembler.

use std::path::{Path, PathBuf};

use super::nvrtc::Nvrtc;
use super::sources::Files;

/// Kernels that were written for nvcc include these. NVRTC has their device functions built in, and no such files.
const BUILT_IN_HEADERS: &str = "cuda.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h assert.h cassert \
                                math.h cmath stdio.h cstdio stdlib.h cstdlib stddef.h cstddef";
const INTEGER_TYPES: &str = "#pragma once
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;
typedef unsigned long long uint64_t; typedef unsigned long long uintptr_t;
";

/// The folders that may have a toolkit's `bin` and `include`, the likeliest first.
pub fn roots(nvrtc: &Nvrtc) -> Vec<PathBuf> {
    let own = nvrtc.path.ancestors().nth(2).filter(|root| root.is_dir());
    // CUDA 12's wheels have a folder each.
    let beside = own.and_then(Path::parent).map(|wheels| wheels.join("cuda_runtime"));
    let named = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    own.map(Path::to_owned).into_iter().chain(beside).chain(named).chain(["/usr/local/cuda".into()]).collect()
}

/// The header folders of the first toolkit that has the half-precision types.
pub fn include_folders(nvrtc: &Nvrtc) -> Vec<PathBuf> {
    let found =
        roots(nvrtc).into_iter().map(|root| root.join("include")).find(|it| it.join("cuda_fp16.h").is_file());
    found.map(|folder| vec![folder.join("cccl"), folder]).unwrap_or_default()
}

pub fn stand_in_headers() -> Files {
    let empty = BUILT_IN_HEADERS.split_whitespace().map(|name| (name, ""));
    let headers = empty.chain(["stdint.h", "cstdint"].map(|name| (name, INTEGER_TYPES)));
    headers.map(|(name, text)| (name.to_owned(), text.to_owned())).collect()
}

/// What to install, if the compiler's messages show that a toolkit's header is missing.
pub fn advice(log: &str, nvrtc: &Nvrtc) -> String {
    let is_missing = |name: &str| log.contains(&format!("open source file \"{name}"));
    let wheels = match nvrtc.version.0 {
        12 => "nvidia-cuda-runtime-cu12".to_owned(),
        major => format!("'nvidia-cuda-runtime=={major}.*'"),
    };
    match ["cuda_fp16", "cuda_bf16"].into_iter().any(is_missing) {
        true => format!(
            ". It needs CUDA's headers: `pip install {wheels}` beside NVRTC, or set CUDA_HOME to a toolkit"
        ),
        false => String::new(),
    }
}
