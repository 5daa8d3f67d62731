//! CUPTI's PC sampling: at a fixed period, each SM notes where one of its warps is and why it waits.

use std::collections::{HashMap, HashSet};
use std::ffi::{CStr, CString, c_char};
use std::sync::Arc;

use cudarc::cupti::sys::CUpti_PCSamplingConfigurationAttributeType as Attribute;
use cudarc::cupti::sys::{
    CUpti_PCSamplingConfigurationInfo, CUpti_PCSamplingData, CUpti_PCSamplingPCData,
    CUpti_PCSamplingStallReason,
};
use cudarc::driver::CudaStream;

use super::api::{Api, call};
use crate::compute::backend::BackendError;
use crate::compute::backend::cuda::Function;
use crate::measure::harness::Sample;

/// The instructions that one call of CUPTI hands over.
const BATCH: usize = 4096;
const STALL_PREFIX: &str = "smsp__pcsamp_warps_issue_stalled_";
/// CUPTI's own choice is 512 MiB, which takes long to allocate.
const HARDWARE_BUFFER_BYTES: u64 = 64 << 20;
/// If the hardware drops a larger share of its samples, those that are left may not stand for all.
const MOST_DROPPED: f64 = 0.05;

/// PC sampling, while it is switched on. It sees only kernels that are loaded meanwhile.
pub struct Sampler {
    api: Api,
    stream: Arc<CudaStream>,
    /// The stall reasons by CUPTI's numbers.
    stalls: HashMap<u32, String>,
    /// CUPTI decodes into the first until it is switched off, and hands records over in the second.
    buffers: Vec<Buffer>,
}

/// Every kernel that this process has sampled. CUPTI can go on charging an unloaded kernel with the samples of a
/// later one at its address, so these stay loaded.
#[derive(Default)]
pub struct Sampled {
    pub functions: Vec<Function>,
    names: HashSet<CString>,
}

/// CUPTI's struct, and the arrays that it points into.
struct Buffer {
    data: Box<CUpti_PCSamplingData>,
    instructions: Vec<CUpti_PCSamplingPCData>,
    _counts: Vec<CUpti_PCSamplingStallReason>,
}

impl Buffer {
    fn new(stalls: usize) -> Self {
        // SAFETY: these are C structs of numbers and pointers, for which zero is valid.
        let (count, instruction, data) = unsafe { std::mem::zeroed() };
        let mut counts = vec![count; BATCH * stalls];
        let mut instructions = Vec::from_iter(counts.chunks_mut(stalls).map(|own| CUpti_PCSamplingPCData {
            size: size_of::<CUpti_PCSamplingPCData>(),
            stallReason: own.as_mut_ptr(),
            ..instruction
        }));
        let size = size_of::<CUpti_PCSamplingData>();
        let data =
            CUpti_PCSamplingData { size, collectNumPcs: BATCH, pPcData: instructions.as_mut_ptr(), ..data };
        Self { data: Box::new(data), instructions, _counts: counts }
    }
}

impl Sampler {
    /// Each SM takes a sample every 2^`period_log2` cycles.
    pub fn enable(api: Api, stream: &Arc<CudaStream>, period_log2: u32) -> Result<Self, BackendError> {
        let ctx = stream.context().cu_ctx();
        // SAFETY: the struct is its function's, and `drop` switches sampling off.
        unsafe { call!(api.cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams until ctx { ctx: ctx })) }?;
        let mut sampler = Self { api, stream: stream.clone(), stalls: HashMap::new(), buffers: Vec::new() };
        let all = sampler.stall_reasons()?;
        sampler.buffers = vec![Buffer::new(all.len().max(1)), Buffer::new(all.len().max(1))];
        // Each reason has a twin that counts only the cycles in which no warp issued.
        let short = |name: &str| {
            Some(name.strip_prefix(STALL_PREFIX).filter(|it| !it.ends_with("_not_issued"))?.into())
        };
        sampler.stalls = all.iter().filter_map(|(number, name)| Some((*number, short(name)?))).collect();

        let mut numbers = Vec::from_iter(sampler.stalls.keys().copied());
        let settings = [
            (
                Attribute::CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD,
                [period_log2.into(), 0, 0],
            ),
            (
                Attribute::CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE,
                [HARDWARE_BUFFER_BYTES, 0, 0],
            ),
            (Attribute::CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL, [1, 0, 0]),
            (
                Attribute::CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON,
                [numbers.len() as u64, numbers.as_mut_ptr() as u64, 0],
            ),
            (
                Attribute::CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER,
                [&raw mut *sampler.buffers[0].data as u64, 0, 0],
            ),
        ];
        // SAFETY: zero is valid in every field, and each attribute's fields are the first words of the union. CUPTI
        // copies the numbers, and the buffer lives until sampling is switched off.
        unsafe {
            let mut settings = settings.map(|(attribute, words)| {
                let mut setting =
                    CUpti_PCSamplingConfigurationInfo { attributeType: attribute, ..std::mem::zeroed() };
                setting.attributeData.invalidData.data = words;
                setting
            });
            call!(api.cuptiPCSamplingSetConfigurationAttribute(
                CUpti_PCSamplingConfigurationInfoParams until pPCSamplingConfigurationInfo {
                    ctx: ctx,
                    numAttributes: settings.len(),
                    pPCSamplingConfigurationInfo: settings.as_mut_ptr(),
                }
            ))?;
        }
        Ok(sampler)
    }

    fn stall_reasons(&self) -> Result<Vec<(u32, String)>, BackendError> {
        let (api, ctx, mut count) = (self.api, self.stream.context().cu_ctx(), 0);
        // SAFETY: each struct is its function's. There is a number for each reason, and room for its name and a NUL.
        unsafe {
            call!(api.cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams until numStallReasons {
                ctx: ctx,
                numStallReasons: &raw mut count,
            }))?;
            let (mut numbers, mut names) = (vec![0; count], vec![[0 as c_char; 129]; count]);
            let mut pointers = Vec::from_iter(names.iter_mut().map(|name| name.as_mut_ptr()));
            call!(api.cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams until stallReasons {
                ctx: ctx,
                numStallReasons: count,
                stallReasonIndex: numbers.as_mut_ptr(),
                stallReasons: pointers.as_mut_ptr(),
            }))?;
            let names = pointers.iter().map(|&name| CStr::from_ptr(name).to_string_lossy().into_owned());
            Ok(numbers.into_iter().zip(names).collect())
        }
    }

    /// The samples that fall in these kernels while `work` runs. Each is given by its CUBIN and its name.
    pub fn sample(
        &mut self,
        kernels: &[(&[u8], &str)],
        sampled: &mut Sampled,
        work: impl FnOnce() -> Result<(), BackendError>,
    ) -> Result<Vec<Vec<Sample>>, BackendError> {
        let (api, ctx) = (self.api, self.stream.context().cu_ctx());
        // SAFETY: each struct is its function's, and sampling is on.
        unsafe {
            call!(api.cuptiPCSamplingStart(CUpti_PCSamplingStartParams until ctx { ctx: ctx }))?;
            let worked = work().and_then(|()| Ok(self.stream.synchronize()?));
            call!(api.cuptiPCSamplingStop(CUpti_PCSamplingStopParams until ctx { ctx: ctx }))?;
            worked?;
        }
        let checksums =
            kernels.iter().map(|(cubin, _)| self.checksum(cubin)).collect::<Result<Vec<_>, _>>()?;
        let (buffer, mut samples) =
            (&mut self.buffers[1], Vec::from_iter(kernels.iter().map(|_| Vec::new())));
        let (mut other_names, mut taken, mut dropped) = (HashSet::new(), 0, 0);
        loop {
            // SAFETY: the buffer has room for as many instructions as it says, each with every stall reason.
            unsafe {
                call!(api.cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams until pcSamplingData {
                    ctx: ctx,
                    pcSamplingData: (&raw mut *buffer.data).cast(),
                }))?;
            }
            for instruction in buffer.instructions.iter().take(buffer.data.totalNumPcs) {
                // SAFETY: CUPTI has filled this record with a name and with this many counts. Records may share a
                // name, which is ours to free once none is in use, so it is never freed.
                let (name, counts) = unsafe {
                    let counts =
                        std::slice::from_raw_parts(instruction.stallReason, instruction.stallReasonCount);
                    (CStr::from_ptr(instruction.functionName), counts)
                };
                let owners = Vec::from_iter((0..kernels.len()).filter(|&kernel| {
                    checksums[kernel] == instruction.cubinCrc
                        && name.to_string_lossy().contains(kernels[kernel].1)
                }));
                if owners.is_empty() { &mut other_names } else { &mut sampled.names }.insert(name.to_owned());
                for kernel in owners {
                    samples[kernel].extend(counts.iter().filter_map(|count| {
                        let stall = self.stalls.get(&count.pcSamplingStallReasonIndex)?.clone();
                        Some(Sample { address: instruction.pcOffset, stall, count: count.samples.into() })
                    }));
                }
            }
            (taken, dropped) = (taken + buffer.data.totalSamples, dropped + buffer.data.droppedSamples);
            if buffer.data.totalNumPcs == 0 {
                break;
            }
        }
        if dropped as f64 > MOST_DROPPED * taken as f64 {
            return Err(BackendError::Unavailable(format!(
                "the card dropped {dropped} of its {taken} samples"
            )));
        }
        // Samples under the name of an earlier run's kernel belong to these, whose lines' shares would then be wrong.
        match other_names.is_disjoint(&sampled.names) {
            true => Ok(samples),
            false => Err(BackendError::Unavailable(
                "CUPTI charged some samples to an earlier kernel: diagnose this run on its own".into(),
            )),
        }
    }

    fn checksum(&self, cubin: &[u8]) -> Result<u64, BackendError> {
        let api = self.api;
        // SAFETY: the struct is its function's, which only reads the CUBIN.
        let found = unsafe {
            call!(api.cuptiGetCubinCrc(CUpti_GetCubinCrcParams until cubinCrc {
                cubinSize: cubin.len(),
                cubin: cubin.as_ptr().cast(),
            }))
        };
        Ok(found?.cubinCrc)
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        let (api, ctx) = (self.api, self.stream.context().cu_ctx());
        // SAFETY: sampling is on, and the buffers are still alive. Switching it off fails only after a fault.
        let _ = unsafe {
            call!(api.cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams until ctx { ctx: ctx }))
        };
    }
}
