//! What a device is: enough to plan for it without having it.

use serde::{Deserialize, Serialize};

/// The threads in a warp.
pub const WARP: usize = 32;
/// The warp schedulers in an SM. Each issues one instruction per cycle.
pub const SCHEDULERS: usize = 4;
pub const REGISTERS_PER_SM: usize = 1 << 16;
/// A cache line of L1 and L2.
pub const LINE_BYTES: usize = 128;
/// The least that they transfer: a quarter of a line.
pub const SECTOR_BYTES: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    pub kind: DeviceKind,
    pub memory_bytes: u64,
    /// The last cache before DRAM: a GPU's L2, a CPU's L3.
    pub cache_bytes: u64,
}

// The memory size is left out, because two cards of one model report different sizes under different drivers.
impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.kind, self.cache_bytes) == (&other.name, &other.kind, other.cache_bytes)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum DeviceKind {
    Cpu { threads: usize },
    Cuda(Gpu),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Gpu {
    /// The compute capability as in `sm_90`.
    pub sm: u32,
    pub multiprocessors: usize,
    pub threads_per_multiprocessor: usize,
    pub shared_bytes_per_multiprocessor: usize,
    /// The most dynamic shared memory that one block may opt in to.
    pub shared_bytes_per_block: usize,
    /// True of the sm_75 chips TU116 and TU117, which run `mma.sync` slowly on their FP16 units.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_tensor_cores: bool,
    #[serde(default)]
    pub libraries: Libraries,
}

/// Which of NVIDIA's optional libraries are installed beside a GPU.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Libraries {
    pub has_cublas: bool,
    pub has_cudnn: bool,
}

// A GPU stays the same device when a library is installed. So equality ignores the libraries, and so does
// `Debug` below, whose text is part of cache keys.
impl PartialEq for Libraries {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Debug for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Gpu")
            .field("sm", &self.sm)
            .field("multiprocessors", &self.multiprocessors)
            .field("threads_per_multiprocessor", &self.threads_per_multiprocessor)
            .field("shared_bytes_per_multiprocessor", &self.shared_bytes_per_multiprocessor)
            .field("shared_bytes_per_block", &self.shared_bytes_per_block)
            .field("lacks_tensor_cores", &self.lacks_tensor_cores)
            .finish()
    }
}

impl Gpu {
    /// A card that is not at hand, with the limits that the CUDA programming guide gives its compute capability.
    pub const fn of_capability(sm: u32, multiprocessors: usize, libraries: Libraries) -> Self {
        let (threads_per_multiprocessor, shared_kib) = match sm {
            75 => (1024, 64),
            80 => (2048, 164),
            90 => (2048, 228),
            86 | 89 | 120 => (1536, 100),
            _ => panic!("this compute capability's limits are not listed"),
        };
        let reserved_kib = if sm >= 80 { 1 } else { 0 };
        Self {
            sm,
            multiprocessors,
            threads_per_multiprocessor,
            shared_bytes_per_multiprocessor: shared_kib << 10,
            shared_bytes_per_block: (shared_kib - reserved_kib) << 10,
            lacks_tensor_cores: false,
            libraries,
        }
    }

    /// How many blocks with this much shared memory an SM has room for: none, if no block may have so much.
    pub fn blocks_that_fit(self, shared_bytes: usize) -> usize {
        if shared_bytes > self.shared_bytes_per_block {
            return 0;
        }
        // From sm_80 on, the driver reserves 1 KiB for each block. sm_75 allocates in units of 256 bytes.
        let bytes =
            if self.sm >= 80 { shared_bytes + 1024 } else { shared_bytes.max(1).next_multiple_of(256) };
        self.shared_bytes_per_multiprocessor / bytes
    }
}

impl Device {
    pub fn gpu(&self) -> Option<Gpu> {
        match self.kind {
            DeviceKind::Cuda(gpu) => Some(gpu),
            DeviceKind::Cpu { .. } => None,
        }
    }

    pub fn cache_name(&self) -> &'static str {
        if self.gpu().is_some() { "L2" } else { "Cache" }
    }

    /// What the tensor roof is a measure of. From sm_100 to sm_110 the tensor cores reach their peak only
    /// through `tcgen05`, which neither our kernels nor the roof's micro-kernel use.
    pub fn tensor_roof_name(&self) -> &'static str {
        match self.gpu().map(|gpu| gpu.sm) {
            Some(100..120) => "Tensor cores by mma.sync (not tcgen05)",
            _ => "Tensor cores",
        }
    }

    /// Whether plans can be made for it, which a description from a file does not promise.
    pub fn is_plausible(&self) -> bool {
        self.gpu().is_none_or(|gpu| {
            let sizes = [
                gpu.multiprocessors,
                gpu.threads_per_multiprocessor,
                gpu.shared_bytes_per_multiprocessor,
                gpu.shared_bytes_per_block,
            ];
            sizes.iter().all(|size| (1..1 << 24).contains(size))
        })
    }
}

/// A device's roofs, each measured by a micro-kernel.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ceilings {
    /// Bytes read plus written, streaming through far more than the cache holds.
    pub dram_bytes_per_s: f64,
    /// The same within the last cache before DRAM.
    pub cache_bytes_per_s: f64,
    pub f32_flops_per_s: f64,
    /// f16 products summed in f32, where the device has tensor cores.
    pub tensor_flops_per_s: Option<f64>,
    /// The measured time of an empty step: the launch overhead.
    pub launch_us: f64,
}

impl Ceilings {
    pub fn are_plausible(&self) -> bool {
        let rates = [self.dram_bytes_per_s, self.cache_bytes_per_s, self.f32_flops_per_s, self.launch_us];
        rates.into_iter().chain(self.tensor_flops_per_s).all(|rate| rate.is_finite() && rate > 0.0)
    }

    pub fn best_of(self, other: Self) -> Self {
        Self {
            dram_bytes_per_s: self.dram_bytes_per_s.max(other.dram_bytes_per_s),
            cache_bytes_per_s: self.cache_bytes_per_s.max(other.cache_bytes_per_s),
            f32_flops_per_s: self.f32_flops_per_s.max(other.f32_flops_per_s),
            tensor_flops_per_s: self.tensor_flops_per_s.zip(other.tensor_flops_per_s).map(|(a, b)| a.max(b)),
            launch_us: self.launch_us.min(other.launch_us),
        }
    }
}

/// The value of `--device`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DeviceChoice {
    /// The first GPU, or the CPU where there is no GPU, driver or NVRTC.
    #[default]
    Auto,
    Cpu,
    Cuda(usize),
}

impl std::str::FromStr for DeviceChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        match (text.as_str(), text.strip_prefix("cuda:").map(str::parse)) {
            ("auto", _) => Ok(Self::Auto),
            ("cpu", _) => Ok(Self::Cpu),
            ("cuda", _) => Ok(Self::Cuda(0)),
            (_, Some(Ok(ordinal))) => Ok(Self::Cuda(ordinal)),
            _ => Err(format!("unknown device '{text}': choose from auto, cpu, cuda or cuda:N")),
        }
    }
}

impl std::fmt::Display for DeviceChoice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
        }
    }
}

#[cfg(test)]
pub mod examples {
    use super::{Device, DeviceKind, Gpu};

    pub fn cpu() -> Device {
        Device {
            name: "CPU".into(),
            kind: DeviceKind::Cpu { threads: 2 },
            memory_bytes: 16 << 30,
            cache_bytes: 32 << 20,
        }
    }

    pub fn h100() -> Device {
        gpu("H100", 90, 132)
    }

    /// One card of each generation that the kernels are compiled for.
    pub fn gpus() -> [Device; 4] {
        [gpu("T4", 75, 40), gpu("A100", 80, 108), h100(), gpu("RTX 5090", 120, 170)]
    }

    fn gpu(name: &str, sm: u32, multiprocessors: usize) -> Device {
        Device {
            name: name.into(),
            kind: DeviceKind::Cuda(Gpu::of_capability(sm, multiprocessors, Default::default())),
            memory_bytes: 16 << 30,
            cache_bytes: 50 << 20,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Gpu, examples};

    #[test]
    fn a_block_above_its_own_limit_does_not_fit_though_the_sm_has_room() {
        let gpu = Gpu { shared_bytes_per_block: 48 << 10, ..examples::h100().gpu().unwrap() };
        assert_eq!([48 << 10, 49 << 10].map(|bytes| gpu.blocks_that_fit(bytes)), [4, 0]);
    }

    #[test]
    fn shared_memory_is_reserved_only_from_sm_80_on() {
        let [t4, a100, ..] = examples::gpus().map(|device| device.gpu().unwrap());
        assert_eq!([64 << 10, 32 << 10, (32 << 10) + 1].map(|bytes| t4.blocks_that_fit(bytes)), [1, 2, 1]);
        assert_eq!([81 << 10, 82 << 10].map(|bytes| a100.blocks_that_fit(bytes)), [2, 1]);
    }
}
