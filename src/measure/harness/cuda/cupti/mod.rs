//! The GPU's counters, through CUPTI's range profiler. It is switched on only while it counts.

mod api;
mod metric_set;
mod sampling;

use std::cell::{OnceCell, RefCell};
use std::ffi::CString;
use std::path::PathBuf;
use std::sync::Arc;

pub use api::Api;
use api::call;
use cudarc::cupti::sys::{CUpti_ProfilerRange, CUpti_ProfilerReplayMode, CUpti_RangeProfiler_Object};
use cudarc::driver::CudaStream;
pub use metric_set::MetricSet;
use sampling::{Sampled, Sampler};

use crate::compute::backend::BackendError;
use crate::compute::backend::cuda::driver;
use crate::measure::harness::{Counted, Metrics};

/// DRAM's bytes read and written, each by its usual name and by that on sm_120, and then L2's bytes.
const TRAFFIC: [&str; 5] = [
    "dram__bytes_read.sum",
    "dram__bytes_op_read.sum",
    "dram__bytes_write.sum",
    "dram__bytes_op_write.sum",
    "lts__t_bytes.sum",
];

pub struct Cupti {
    pub path: PathBuf,
    api: Api,
    stream: Arc<CudaStream>,
    traffic: MetricSet,
    /// Made when a run is first diagnosed, so that ordinary runs do not wait for it.
    deeper: OnceCell<Result<MetricSet, BackendError>>,
    pub sampled: RefCell<Sampled>,
}

/// The range profiler, while it is switched on.
struct Enabled(Api, *mut CUpti_RangeProfiler_Object);

/// Queues work on the stream for the range with this number.
pub type Work<'a> = &'a dyn Fn(usize) -> Result<(), BackendError>;

/// Gives a counter image of these metrics: from [`Cupti::image`], or from the process that the work runs in.
pub type Collect<'a> = &'a dyn Fn(&MetricSet) -> Result<Vec<u8>, BackendError>;

impl Cupti {
    pub fn open(stream: &Arc<CudaStream>) -> Result<Self, BackendError> {
        let (api, path) = Api::find(driver::version()?.0)?;
        let traffic = MetricSet::new(api, stream.context(), &TRAFFIC.map(str::to_owned))?;
        Ok(Self {
            path,
            api,
            stream: stream.clone(),
            traffic,
            deeper: OnceCell::new(),
            sampled: RefCell::default(),
        })
    }

    /// What each of these many ranges moves.
    pub fn count(&self, ranges: usize, collect: Collect<'_>) -> Result<Vec<Counted>, BackendError> {
        let counted = |values: Vec<f64>| {
            let [read, read_by_op, written, written_by_op, l2] =
                TRAFFIC.map(|name| self.traffic.value(&values, name).map(|bytes| bytes as u64));
            Some(Counted {
                dram_read: read.or(read_by_op)?,
                dram_written: written.or(written_by_op)?,
                l2: l2?,
            })
        };
        let counts: Option<_> =
            self.traffic.evaluate(&collect(&self.traffic)?, ranges)?.into_iter().map(counted).collect();
        counts.ok_or_else(|| BackendError::Unavailable("CUPTI lost a range's counts".into()))
    }

    /// The deeper counters of each range, which is replayed for each of a dozen passes or so.
    pub fn diagnose(&self, ranges: usize, collect: Collect<'_>) -> Result<Vec<Metrics>, BackendError> {
        let set =
            self.deeper.get_or_init(|| MetricSet::new(self.api, self.stream.context(), &Metrics::sources()));
        let set = set.as_ref().map_err(Clone::clone)?;
        let values = set.evaluate(&collect(set)?, ranges)?;
        Ok(values.iter().map(|values| Metrics::of(|name| set.value(values, name))).collect())
    }

    /// Switches PC sampling on, with a sample every 2^`period_log2` cycles on each SM.
    pub fn sampler(&self, period_log2: u32) -> Result<Sampler, BackendError> {
        Sampler::enable(self.api, &self.stream, period_log2)
    }

    /// Counts `work` in each range. What `prepare` does before each is left out.
    pub fn image(
        &self,
        set: &MetricSet,
        ranges: usize,
        prepare: Work<'_>,
        work: Work<'_>,
    ) -> Result<Vec<u8>, BackendError> {
        // The profiler writes into the image for as long as it is on, so that is dropped last.
        let (api, mut image) = (self.api, Vec::new());
        let profiler = self.enable(set, ranges, &mut image)?;
        while !profiler.take_pass(&self.stream, ranges, prepare, work)? {}
        // SAFETY: the struct is its function's, and the profiler is on.
        unsafe {
            call!(api.cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params until numOfRangeDropped {
                pRangeProfilerObject: profiler.1,
            }))?;
        }
        drop(profiler);
        Ok(image)
    }

    fn enable(&self, set: &MetricSet, ranges: usize, image: &mut Vec<u8>) -> Result<Enabled, BackendError> {
        let (api, mut metrics) = (self.api, set.name_pointers());
        // SAFETY: as in `MetricSet::new`; the caller keeps `image` until the profiler is off.
        unsafe {
            let enabled = call!(api.cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params until pRangeProfilerObject {
                ctx: self.stream.context().cu_ctx(),
            }))?;
            let profiler = Enabled(api, enabled.pRangeProfilerObject);
            let size = call!(api.cuptiRangeProfilerGetCounterDataSize(
                CUpti_RangeProfiler_GetCounterDataSize_Params until counterDataSize {
                    pRangeProfilerObject: profiler.1,
                    pMetricNames: metrics.as_mut_ptr(),
                    numMetrics: metrics.len(),
                    maxNumOfRanges: ranges,
                    maxNumRangeTreeNodes: ranges as u32,
                }
            ))?;
            image.resize(size.counterDataSize, 0);
            call!(api.cuptiRangeProfilerCounterDataImageInitialize(
                CUpti_RangeProfiler_CounterDataImage_Initialize_Params until pCounterData {
                    pRangeProfilerObject: profiler.1,
                    counterDataSize: image.len(),
                    pCounterData: image.as_mut_ptr(),
                }
            ))?;
            call!(api.cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params until targetNestingLevel {
                pRangeProfilerObject: profiler.1,
                configSize: set.configuration.len(),
                pConfig: set.configuration.as_ptr(),
                counterDataImageSize: image.len(),
                pCounterDataImage: image.as_mut_ptr(),
                range: CUpti_ProfilerRange::CUPTI_UserRange,
                replayMode: CUpti_ProfilerReplayMode::CUPTI_UserReplay,
                maxRangesPerPass: ranges,
                numNestingLevels: 1,
                minNestingLevel: 1,
                targetNestingLevel: 1,
            }))?;
            Ok(profiler)
        }
    }
}

impl Enabled {
    /// Returns whether that was the last pass that the metrics need.
    fn take_pass(
        &self,
        stream: &CudaStream,
        ranges: usize,
        prepare: Work<'_>,
        work: Work<'_>,
    ) -> Result<bool, BackendError> {
        let Self(api, profiler) = *self;
        // SAFETY: each struct is its function's, the profiler is on, and a name outlives its range.
        unsafe {
            call!(api.cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params until pRangeProfilerObject {
                pRangeProfilerObject: profiler,
            }))?;
            for range in 0..ranges {
                let name = CString::new(range.to_string()).expect("a number has no NUL");
                prepare(range)?;
                stream.synchronize()?;
                call!(api.cuptiRangeProfilerPushRange(CUpti_RangeProfiler_PushRange_Params until pRangeName {
                    pRangeProfilerObject: profiler,
                    pRangeName: name.as_ptr(),
                }))?;
                work(range)?;
                stream.synchronize()?;
                call!(api.cuptiRangeProfilerPopRange(CUpti_RangeProfiler_PopRange_Params until pRangeProfilerObject {
                    pRangeProfilerObject: profiler,
                }))?;
            }
            let stopped = call!(api.cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params until isAllPassSubmitted {
                pRangeProfilerObject: profiler,
            }))?;
            Ok(stopped.isAllPassSubmitted != 0)
        }
    }
}

impl Drop for Enabled {
    fn drop(&mut self) {
        let Self(api, profiler) = *self;
        // SAFETY: the profiler is on, and is switched off once. That fails only after a fault.
        let _ = unsafe {
            call!(api.cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params until pRangeProfilerObject {
                pRangeProfilerObject: profiler,
            }))
        };
    }
}
