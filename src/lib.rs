//! convscope launches convolution kernels, verifies and times them, and shows them on a measured
//! roofline. Its public interface is the command line and its file formats.

mod algorithms;
mod backend;
mod cache;
mod device;
mod plan;
mod problem;
mod profile;
mod reference;
mod suggest;
mod tensor;
mod units;
mod wavelet;

/// Runs the program on the process's arguments.
pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::SUCCESS
}
