//! Hardware metrics that are counted together, and what CUPTI's host side knows of them.

use std::collections::HashSet;
use std::ffi::{CStr, CString, c_char};

use cudarc::cupti::sys::{CUpti_MetricType, CUpti_Profiler_Host_Object};
use cudarc::driver::CudaContext;

use super::api::{Api, call};
use crate::compute::backend::BackendError;

pub struct MetricSet {
    api: Api,
    names: Vec<CString>,
    /// Knows the chip's metrics, and lives as long as the process.
    host: *mut CUpti_Profiler_Host_Object,
    /// Which counters this process may read. `host` points into it.
    _availability: Vec<u8>,
    /// The counters to read in each pass.
    pub configuration: Vec<u8>,
}

impl MetricSet {
    /// Those of the wanted metrics that the chip has, in their order. Names differ between chips.
    pub fn new(api: Api, context: &CudaContext, wanted: &[String]) -> Result<Self, BackendError> {
        let (host, _availability) = open_host(api, context)?;
        let known = base_names(api, host)?;
        let exists = |name: &&String| name.split('.').next().is_some_and(|base| known.contains(base));
        let names =
            wanted.iter().filter(exists).map(|name| CString::new(&**name).expect("a metric has no NUL"));
        let mut set = Self { api, names: names.collect(), host, _availability, configuration: Vec::new() };
        let mut names = set.name_pointers();
        // SAFETY: each struct is its function's, as CUPTI's headers have it, and zero is valid in every field.
        // Each buffer outlives the calls, and has the length that CUPTI asked for.
        unsafe {
            call!(api.cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params until numMetrics {
                pHostObject: host,
                ppMetricNames: names.as_mut_ptr(),
                numMetrics: names.len(),
            }))?;
            let size = call!(api.cuptiProfilerHostGetConfigImageSize(
                CUpti_Profiler_Host_GetConfigImageSize_Params until configImageSize { pHostObject: host }
            ))?;
            set.configuration.resize(size.configImageSize, 0);
            call!(api.cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params until pConfigImage {
                pHostObject: host,
                configImageSize: set.configuration.len(),
                pConfigImage: set.configuration.as_mut_ptr(),
            }))?;
        }
        Ok(set)
    }

    pub fn names(&self) -> Vec<&str> {
        self.names.iter().filter_map(|name| name.to_str().ok()).collect()
    }

    /// They are valid as long as the set is.
    pub fn name_pointers(&self) -> Vec<*const c_char> {
        self.names.iter().map(|name| name.as_ptr()).collect()
    }

    /// One of the values that [`Self::evaluate`] gave, unless the chip lacks it or its count was lost.
    pub fn value(&self, values: &[f64], name: &str) -> Option<f64> {
        let position = self.names.iter().position(|known| known.as_bytes() == name.as_bytes())?;
        Some(values[position]).filter(|value| value.is_finite())
    }

    /// For each range of a decoded counter image, each metric's value.
    pub fn evaluate(&self, image: &[u8], ranges: usize) -> Result<Vec<Vec<f64>>, BackendError> {
        (0..ranges).map(|range| self.evaluate_range(image, range)).collect()
    }

    fn evaluate_range(&self, image: &[u8], range: usize) -> Result<Vec<f64>, BackendError> {
        let (api, mut names, mut values) = (self.api, self.name_pointers(), vec![f64::NAN; self.names.len()]);
        // SAFETY: as in `new`; `values` has a place for each metric.
        unsafe {
            call!(api.cuptiProfilerHostEvaluateToGpuValues(
                CUpti_Profiler_Host_EvaluateToGpuValues_Params until pMetricValues {
                    pHostObject: self.host,
                    pCounterDataImage: image.as_ptr(),
                    counterDataImageSize: image.len(),
                    rangeIndex: range,
                    ppMetricNames: names.as_mut_ptr(),
                    numMetrics: names.len(),
                    pMetricValues: values.as_mut_ptr(),
                }
            ))?;
        }
        Ok(values)
    }
}

/// Also returns the counter availability image, which must be kept as long as the host object is used.
fn open_host(
    api: Api,
    context: &CudaContext,
) -> Result<(*mut CUpti_Profiler_Host_Object, Vec<u8>), BackendError> {
    context.bind_to_thread()?;
    // SAFETY: as in `MetricSet::new`.
    unsafe {
        call!(api.cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params until pPriv {}))?;
        let chip = call!(api.cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params until pChipName {
            deviceIndex: context.ordinal(),
        }))?;
        let availability = |image: *mut u8, size| {
            call!(api.cuptiProfilerGetCounterAvailability(
                CUpti_Profiler_GetCounterAvailability_Params until pCounterAvailabilityImage {
                    ctx: context.cu_ctx(),
                    counterAvailabilityImageSize: size,
                    pCounterAvailabilityImage: image,
                }
            ))
        };
        let mut available = vec![0; availability(std::ptr::null_mut(), 0)?.counterAvailabilityImageSize];
        availability(available.as_mut_ptr(), available.len())?;
        let opened = call!(api.cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params until pHostObject {
            pChipName: chip.pChipName,
            pCounterAvailabilityImage: available.as_ptr(),
        }))?;
        Ok((opened.pHostObject, available))
    }
}

/// The chip's metrics, without the suffixes that say how each is summed.
fn base_names(api: Api, host: *mut CUpti_Profiler_Host_Object) -> Result<HashSet<String>, BackendError> {
    use CUpti_MetricType::{
        CUPTI_METRIC_TYPE_COUNTER, CUPTI_METRIC_TYPE_RATIO, CUPTI_METRIC_TYPE_THROUGHPUT,
    };
    let mut names = HashSet::new();
    for kind in [CUPTI_METRIC_TYPE_COUNTER, CUPTI_METRIC_TYPE_RATIO, CUPTI_METRIC_TYPE_THROUGHPUT] {
        // SAFETY: as in `MetricSet::new`. CUPTI owns the list, which has `numMetrics` strings.
        unsafe {
            let list = call!(api.cuptiProfilerHostGetBaseMetrics(CUpti_Profiler_Host_GetBaseMetrics_Params until numMetrics {
                pHostObject: host,
                metricType: kind,
            }))?;
            let name = |index| CStr::from_ptr(*list.ppMetricNames.add(index)).to_string_lossy().into_owned();
            names.extend((0..list.numMetrics).map(name));
        }
    }
    Ok(names)
}
