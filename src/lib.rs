//! GPU convolution kernels that are verified against a reference and timed on a measured roofline.
//!
//! A [`Device`] turns a [`Problem`] and an [`Algorithm`] into a [`Plan`], which compiles to an [`Executable`].
//! That runs on the caller's memory and CUDA stream, or on the CPU. [`Device::run`] verifies and times one.
//!
//! ```
//! let device = convscope::Device::open("cpu")?;
//! let problem = "conv 1x1x2x3 out=1 k=2 bias=false".parse()?;
//! let executable = device.plan(&problem, &"direct".parse()?)?.compile()?;
//!
//! let (input, weight) = ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [1.0; 4]);
//! let mut output = [0.0_f32; 2];
//! let mut workspace = vec![0; executable.workspace_bytes() as usize];
//! executable.execute(&[&input, &weight], &mut [&mut output], &mut workspace)?;
//! assert_eq!(output, [12.0, 16.0]);
//! # Ok::<(), convscope::Error>(())
//! ```
#![warn(missing_docs)]
// Some charts and parts of sessions serve only the window. The default build finds what is truly unused.
#![cfg_attr(not(feature = "gui"), allow(dead_code, unused_imports))]

mod api;
mod cache;
mod compute;
mod measure;
mod show;
mod suggest;
#[cfg(test)]
mod tests;
mod text;
mod units;

pub use api::{Algorithm, Device, Plan, Problem, Profile, Run, wavelet_filters};
pub use compute::backend::{BackendError as Error, Executable, Memory, TensorSpec};

/// Runs the `convscope` program on the process's arguments.
pub fn main() -> std::process::ExitCode {
    show::cli::main()
}
