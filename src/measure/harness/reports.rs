//! What the harness can tell of a plan that it has executed.

use serde::{Deserialize, Serialize};

/// Bytes, from the GPU's performance counters. Sessions store this type.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counted {
    pub dram_read: u64,
    pub dram_written: u64,
    /// All that L2 was asked for.
    pub l2: u64,
}

impl Counted {
    pub fn dram(self) -> u64 {
        self.dram_read.saturating_add(self.dram_written)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ClockReading {
    pub multiprocessor_mhz: u32,
    pub memory_mhz: u32,
    /// What slows the GPU, if anything.
    pub throttling: Option<&'static str>,
}

/// The software behind a run. Sessions store this type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// Each with its version: convscope, and then the driver and the libraries that were used.
    pub software: Vec<String>,
    /// The start of the SHA-256 of the CUDA sources that were compiled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernels_hash: Option<String>,
}

impl Default for Provenance {
    fn default() -> Self {
        let name = format!("convscope {} on {}", env!("CARGO_PKG_VERSION"), std::env::consts::OS);
        Self { software: vec![name], kernels_hash: None }
    }
}

#[derive(Default, Deserialize)]
pub struct Inspection {
    /// How many of the buffer's values are NaN or infinite.
    pub not_finite: usize,
    pub first_not_finite: Option<usize>,
    /// It changes when any value does.
    pub checksum: u64,
    /// The values at the positions that were asked for.
    #[serde(skip)]
    pub picked: Vec<f32>,
}
