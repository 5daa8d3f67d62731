//! Jobs in a child process, because a CUDA fault poisons its process and a hung kernel cannot be
//! cancelled. Requests and replies are lines of JSON on the child's standard input and output.

mod client;
mod server;

pub use client::{Launcher, Stopper, Worker};
pub use server::serve;

use std::io::{self, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::algorithms::Selection;
use crate::device::{Ceilings, Device, DeviceChoice};
use crate::problem::Problem;
use crate::profile::{Run, Settings};

/// What a worker is to run on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub device: DeviceChoice,
    /// A folder that stands in for the embedded CUDA sources.
    pub kernels: Option<PathBuf>,
    /// Whether to measure the ceilings even if they are remembered.
    #[serde(default)]
    pub renews_ceilings: bool,
}

/// What a worker found when it opened its target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub device: Device,
    pub ceilings: Ceilings,
    pub gpu_count: usize,
    /// Why the choice `auto` fell back on the CPU, if it did.
    pub why_no_gpu: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub problem: Problem,
    pub selection: Selection,
    pub settings: Settings,
}

#[derive(Debug, Serialize, Deserialize)]
enum Request {
    Open(Target),
    Profile(Box<Job>),
}

#[derive(Debug, Serialize, Deserialize)]
enum Reply {
    Progress(String),
    Opened(Machine),
    Finished {
        run: Box<Run>,
        /// The worker ends after a fault, and a new one must be started.
        is_last: bool,
    },
    Refused(String),
}

fn send(output: &mut dyn Write, message: &impl Serialize) -> io::Result<()> {
    output.write_all((serde_json::to_string(message)? + "\n").as_bytes())?;
    output.flush()
}
