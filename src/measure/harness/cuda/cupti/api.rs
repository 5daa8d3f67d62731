//! Calling CUPTI. Each of its functions takes one struct, which begins with its own size.

use std::ffi::{CStr, c_char, c_int};
use std::path::PathBuf;

use libloading::Library;

use crate::compute::backend::BackendError;
use crate::compute::backend::cuda::libraries::{self, CUPTI};

#[derive(Clone, Copy)]
pub struct Api(&'static Library);

impl Api {
    /// The first that loads and has the range profiler, which came with CUDA 12.6. Also returns its path.
    pub fn find(driver_major: u32) -> Result<(Self, PathBuf), BackendError> {
        CUPTI.first(driver_major, |path| {
            let library = libraries::load(path, "cuptiRangeProfilerEnable")?;
            // CUPTI opens these by name, which the loader would not find beside it in a wheel.
            libraries::load_beside(path, "*nvperf_*");
            Ok((Self(library), path.to_owned()))
        })
    }

    /// # Safety
    /// `T` must be the struct that the function takes, and each pointer in it valid for what it does.
    pub unsafe fn call<T>(self, name: &str, parameters: &mut T) -> Result<(), BackendError> {
        let mut text = c"an unknown error".as_ptr();
        // SAFETY: the caller vouches for the first signature, and the second is cupti_result.h's, whose text
        // is static.
        unsafe {
            let status = self.0.get::<unsafe extern "C" fn(*mut T) -> c_int>(name)?(parameters);
            if status == 0 {
                return Ok(());
            }
            type ResultString = unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int;
            self.0.get::<ResultString>("cuptiGetResultString")?(status, &mut text);
            let text = CStr::from_ptr(text).to_string_lossy();
            Err(BackendError::Unavailable(format!("{} ({text} from {name})", cause_of(status))))
        }
    }
}

/// The numbers are `CUptiResult`'s.
fn cause_of(status: c_int) -> &'static str {
    match status {
        26 | 36 | 39 => "another profiler holds the GPU's counters: close it, or pause DCGM",
        35 => {
            "the driver denies this user the GPU's counters: run as root (in a container, with --cap-add \
             SYS_ADMIN), or put `options nvidia NVreg_RestrictProfilingToAdminUsers=0` in \
             /etc/modprobe.d/nvidia-profiling.conf and reboot"
        }
        33 | 40 => "a vGPU has no counters, unless its host enables profiling for this virtual machine",
        41 => "confidential computing keeps the GPU's counters closed",
        42 => "a CMP card's counters cannot be read",
        43 => "counters cannot be read on this MIG instance",
        44 => "counters cannot be read while SLI is on",
        45 => "counters cannot be read under WSL with this driver",
        _ => "CUPTI failed: check that it suits the driver and the GPU",
    }
}

/// `call!(api.function(Struct until last_field { field: value }))` gives the struct as the function left it.
/// Other fields are zero. It is as unsafe as [`Api::call`].
macro_rules! call {
    ($api:ident.$function:ident($type:ident until $last:ident { $($field:ident: $value:expr),* $(,)? })) => {{
        let mut parameters = cudarc::cupti::sys::$type { $($field: $value,)* ..std::mem::zeroed() };
        let size = std::mem::offset_of!(cudarc::cupti::sys::$type, $last) + std::mem::size_of_val(&parameters.$last);
        // The first field has different names in different parts of CUPTI.
        (&raw mut parameters).cast::<usize>().write(size);
        $api.call(stringify!($function), &mut parameters).map(|()| parameters)
    }};
}
pub(super) use call;

#[cfg(test)]
mod tests {
    #[test]
    fn a_permanent_refusal_names_its_cause_and_no_other_profiler() {
        for (status, word) in [(40, "vGPU"), (41, "confidential"), (43, "MIG"), (45, "WSL")] {
            let cause = super::cause_of(status);
            assert!(cause.contains(word) && !cause.contains("another profiler"), "{cause}");
        }
    }
}
