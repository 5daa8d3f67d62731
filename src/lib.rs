//! convscope launches convolution kernels, verifies and times them, and shows them on a measured
//! roofline. Its public interface is the command line and its file formats.

mod algorithms;
mod backend;
mod cache;
mod chart;
mod cli;
mod device;
mod export;
mod import;
mod plan;
mod problem;
mod profile;
mod reference;
mod session;
mod suggest;
mod tensor;
#[cfg(test)]
mod tests;
mod text;
mod ui;
mod units;
mod wavelet;
mod worker;

/// Runs the program on the process's arguments.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
