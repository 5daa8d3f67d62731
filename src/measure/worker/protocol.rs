//! Requests and replies, which are lines of JSON on a worker's standard input and output.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::compute::algorithms::Selection;
use crate::compute::device::{Ceilings, Device, DeviceChoice};
use crate::compute::problem::Problem;
use crate::measure::harness::Provenance;
use crate::measure::profile::{Job, Update};

/// Both ends must be the same release, since plans are made on each. The number after the `+` goes up
/// when the messages change between releases.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+5");

/// What a worker is to run on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub device: DeviceChoice,
    /// A folder that stands in for the embedded CUDA sources.
    pub kernels: Option<PathBuf>,
    /// Whether to measure the ceilings even if they are remembered.
    #[serde(default)]
    pub renews_ceilings: bool,
    /// The saved runs that `--resume` asks about, by index. Only the worker has the kernels' sources, so only
    /// it can tell whether they have changed.
    #[serde(default)]
    pub saved_plans: BTreeMap<usize, SavedPlan>,
}

/// All that it takes to plan a saved run again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedPlan {
    pub problem: Problem,
    pub selection: Selection,
    pub workspace_limit: Option<u64>,
}

/// What a worker found when it opened its target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub device: Device,
    pub ceilings: Ceilings,
    pub gpu_count: usize,
    /// Why the choice `auto` fell back on the CPU, if it did.
    pub why_no_gpu: Option<String>,
    /// The software and kernel sources that each of the target's saved plans would run with now, if it applies.
    pub provenances: BTreeMap<usize, Provenance>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Asks for the worker's version. From then on, the worker ends as soon as its input closes, even within a job.
    Hello,
    Open(Target),
    /// With the path at which the user named each selection's file, which permits it to run. A selection
    /// does not carry that, so that a session cannot bring one.
    Measure(Box<Job>, Vec<Option<String>>),
    /// Cancels all earlier requests. It gets no reply.
    Cancel,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Hello(String),
    Opened(Machine),
    Update(Update),
    /// After a fault the worker ends, and a new one must be started.
    Done {
        fault: Option<String>,
    },
    Refused(String),
}

pub fn send(output: &mut dyn Write, message: &impl Serialize) -> io::Result<()> {
    output.write_all((serde_json::to_string(message)? + "\n").as_bytes())?;
    output.flush()
}

/// The input's lines, each with its newline. One of more than `most_bytes` comes in several pieces.
pub fn pieces(input: impl Read, most_bytes: u64) -> impl Iterator<Item = Vec<u8>> {
    let mut input = BufReader::with_capacity(1 << 16, input);
    std::iter::from_fn(move || {
        let mut piece = Vec::new();
        let count = input.by_ref().take(most_bytes).read_until(b'\n', &mut piece).ok()?;
        (count > 0).then_some(piece)
    })
}

/// Another program's text as one short line that is safe to show.
pub fn printable(text: &str) -> String {
    text.trim().chars().filter(|letter| !letter.is_control()).take(1000).collect()
}
