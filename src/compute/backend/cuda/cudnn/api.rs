//! The few functions of cuDNN's graph interface, in which everything is a descriptor with attributes.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cudarc::cudnn::sys::{
    cudnnBackendAttributeName_t as Name, cudnnBackendAttributeType_t as Type,
    cudnnBackendDescriptorType_t as Kind,
};
use cudarc::driver::sys::CUstream;
use cudarc::driver::{CudaContext, CudaStream};

use super::CudnnInstall;
use crate::compute::backend::BackendError;
use crate::compute::backend::cuda::{Cublas, driver, libraries};

type Raw = *mut c_void;

pub struct Cudnn {
    pub name: String,
    /// cuDNN lets only one thread at a time use a handle, and the stream is one of its settings.
    handle: Mutex<Raw>,
    set_stream: unsafe extern "C" fn(Raw, CUstream) -> c_int,
    create: unsafe extern "C" fn(Kind, *mut Raw) -> c_int,
    destroy: unsafe extern "C" fn(Raw) -> c_int,
    set: unsafe extern "C" fn(Raw, Name, Type, i64, *const c_void) -> c_int,
    get: unsafe extern "C" fn(Raw, Name, Type, i64, *mut i64, *mut c_void) -> c_int,
    finalize: unsafe extern "C" fn(Raw) -> c_int,
    execute: unsafe extern "C" fn(Raw, Raw, Raw) -> c_int,
    error_text: unsafe extern "C" fn(c_int) -> *const c_char,
}

// SAFETY: any thread may use the handle, and the mutex keeps them to one at a time.
unsafe impl Sync for Cudnn {}

pub enum Value<'a> {
    Handle,
    Integers(&'a [i64]),
    Float(f32),
    /// A member of the C enumeration that the type names.
    Member(Type, u32),
    Addresses(&'a [u64]),
    Descriptor(&'a Descriptor<'a>),
}

pub struct Descriptor<'a> {
    cudnn: &'a Cudnn,
    raw: Raw,
}

// SAFETY: a descriptor is tied to no thread.
unsafe impl Send for Descriptor<'_> {}
// SAFETY: a shared descriptor is finalised, and is read or executed only while the handle is locked.
unsafe impl Sync for Descriptor<'_> {}

impl Cudnn {
    pub fn open(context: &Arc<CudaContext>) -> Result<Self, BackendError> {
        let CudnnInstall { path, version, cuda_major } = CudnnInstall::find(driver::version()?.0)?;
        // Some engines open cuBLAS by name, which the loader would not find in a wheel. Others need none.
        let _ = Cublas::find(cuda_major);
        let library = libraries::load(&path, "cudnnCreate")
            .map_err(|cause| BackendError::Unavailable(format!("cuDNN {cause}")))?;
        context.bind_to_thread()?;
        // SAFETY: each symbol has the signature of cudnn_graph.h, and the context is current.
        unsafe {
            let cudnn = Self {
                name: format!("cuDNN {version}"),
                handle: Mutex::new(null_mut()),
                set_stream: *library.get("cudnnSetStream")?,
                create: *library.get("cudnnBackendCreateDescriptor")?,
                destroy: *library.get("cudnnBackendDestroyDescriptor")?,
                set: *library.get("cudnnBackendSetAttribute")?,
                get: *library.get("cudnnBackendGetAttribute")?,
                finalize: *library.get("cudnnBackendFinalize")?,
                execute: *library.get("cudnnBackendExecute")?,
                error_text: *library.get("cudnnGetErrorString")?,
            };
            let create = library.get::<unsafe extern "C" fn(*mut Raw) -> c_int>("cudnnCreate")?;
            let status = create(&mut *cudnn.lock());
            cudnn
                .check(status)
                .map_err(|error| BackendError::Unavailable(format!("cuDNN did not start: {error}")))?;
            Ok(cudnn)
        }
    }

    pub fn describe(
        &self,
        kind: Kind,
        attributes: &[(Name, Value<'_>)],
    ) -> Result<Descriptor<'_>, BackendError> {
        fn list<T>(element: Type, values: &[T]) -> (Type, i64, *const c_void) {
            (element, values.len() as i64, values.as_ptr().cast())
        }
        let descriptor = self.blank(kind)?;
        let handle = self.lock();
        for (name, value) in attributes {
            let (element, count, values) = match value {
                Value::Handle => list(Type::CUDNN_TYPE_HANDLE, std::slice::from_ref(&*handle)),
                Value::Integers(values) => list(Type::CUDNN_TYPE_INT64, values),
                Value::Float(value) => list(Type::CUDNN_TYPE_FLOAT, std::slice::from_ref(value)),
                Value::Member(element, member) => list(*element, std::slice::from_ref(member)),
                Value::Addresses(values) => list(Type::CUDNN_TYPE_VOID_PTR, values),
                Value::Descriptor(other) => {
                    list(Type::CUDNN_TYPE_BACKEND_DESCRIPTOR, std::slice::from_ref(&other.raw))
                }
            };
            // SAFETY: the descriptor is alive, and so are the values, which have this type and count.
            self.check(unsafe { (self.set)(descriptor.raw, *name, element, count, values) })?;
        }
        // SAFETY: the descriptor is alive.
        self.check(unsafe { (self.finalize)(descriptor.raw) })?;
        Ok(descriptor)
    }

    /// Replaces the stream of the last execution, which its owner may have destroyed since.
    pub fn use_stream(&self, stream: &CudaStream) -> Result<(), BackendError> {
        stream.context().bind_to_thread()?;
        let handle = self.lock();
        // SAFETY: the handle and the stream are alive.
        self.check(unsafe { (self.set_stream)(*handle, stream.cu_stream()) })
    }

    /// Queues the work, and does not wait.
    ///
    /// # Safety
    /// The stream must be of the handle's context, and the memory that `pointers` names must outlive the work.
    pub unsafe fn execute(
        &self,
        stream: CUstream,
        plan: &Descriptor<'_>,
        pointers: &Descriptor<'_>,
    ) -> Result<(), BackendError> {
        let handle = self.lock();
        // SAFETY: the handle and the descriptors are alive, and the caller vouches for the rest.
        unsafe {
            self.check((self.set_stream)(*handle, stream))?;
            self.check((self.execute)(*handle, plan.raw, pointers.raw))
        }
    }

    fn lock(&self) -> MutexGuard<'_, Raw> {
        self.handle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn blank(&self, kind: Kind) -> Result<Descriptor<'_>, BackendError> {
        let mut raw = null_mut();
        // SAFETY: the call writes one pointer.
        self.check(unsafe { (self.create)(kind, &mut raw) })?;
        Ok(Descriptor { cudnn: self, raw })
    }

    fn check(&self, status: c_int) -> Result<(), BackendError> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: cuDNN has a static text for any number.
        let text = unsafe { CStr::from_ptr((self.error_text)(status)) }.to_string_lossy();
        Err(error_of(&self.name, status, &text))
    }
}

/// Tells a layer that cuDNN cannot do from a cuDNN that does not work. The numbers are `cudnnStatus_t`'s.
fn error_of(library: &str, status: c_int, text: &str) -> BackendError {
    let reported = |remedy: &str| format!("{library} reported {text}{remedy}");
    match status {
        1002 | 1008 | 3009 => BackendError::Missing(reported(
            ": one of its libraries is missing or from another version. Install it again, and take any other \
             cuDNN off the library path",
        )),
        3005 | 3006 => BackendError::Unavailable(reported(": update the driver, or install an older cuDNN")),
        3007 => BackendError::Unavailable(reported(": install a cuDNN that supports this GPU")),
        3008 => BackendError::Unavailable(reported(": install the cuBLAS and NVRTC of its CUDA version")),
        // The other kinds of BAD_PARAM and NOT_SUPPORTED.
        2000..4000 => BackendError::Unsupported(format!("is refused by {library} ({text})")),
        4003 | 4004 => BackendError::OutOfMemory(reported(": choose a smaller problem")),
        5000..6000 => BackendError::Fault(reported("")),
        _ => BackendError::Unavailable(reported("")),
    }
}

impl<'a> Descriptor<'a> {
    pub fn integer(&self, name: Name) -> Result<i64, BackendError> {
        let mut value = [0_i64];
        // SAFETY: the type is that of the array.
        unsafe { self.read(name, Type::CUDNN_TYPE_INT64, &mut value) }.map(|_| value[0])
    }

    /// The members of `cudnnBackendNumericalNote_t`, of which a newer cuDNN may have more.
    pub fn notes(&self, name: Name) -> Result<Vec<u32>, BackendError> {
        let mut notes = [0_u32; 32];
        // SAFETY: a C enumeration has 32 bits.
        unsafe { self.read(name, Type::CUDNN_TYPE_NUMERICAL_NOTE, &mut notes) }
            .map(|count| notes[..count].to_vec())
    }

    pub fn descriptors(
        &self,
        name: Name,
        kind: Kind,
        most: usize,
    ) -> Result<Vec<Descriptor<'a>>, BackendError> {
        let mut descriptors = (0..most).map(|_| self.cudnn.blank(kind)).collect::<Result<Vec<_>, _>>()?;
        let mut raws: Vec<Raw> = descriptors.iter().map(|descriptor| descriptor.raw).collect();
        // SAFETY: cuDNN fills in the descriptors that these point to, which are alive.
        descriptors.truncate(unsafe { self.read(name, Type::CUDNN_TYPE_BACKEND_DESCRIPTOR, &mut raws) }?);
        Ok(descriptors)
    }

    /// Returns how many values were read.
    ///
    /// # Safety
    /// `T` must be what `element` names.
    unsafe fn read<T>(&self, name: Name, element: Type, values: &mut [T]) -> Result<usize, BackendError> {
        let (mut count, _handle) = (0, self.cudnn.lock());
        // SAFETY: the descriptor is alive, and cuDNN writes no more values than it is told there is room for.
        let status = unsafe {
            (self.cudnn.get)(
                self.raw,
                name,
                element,
                values.len() as i64,
                &mut count,
                values.as_mut_ptr().cast(),
            )
        };
        self.cudnn.check(status).map(|()| values.len().min(count as usize))
    }
}

impl Drop for Descriptor<'_> {
    fn drop(&mut self) {
        // SAFETY: it was created once and is destroyed once.
        unsafe { (self.cudnn.destroy)(self.raw) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_installation_does_not_pass_for_an_unsupported_layer() {
        let is_unsupported = |status| matches!(error_of("cuDNN", status, "X"), BackendError::Unsupported(_));
        assert!([2000, 3000, 3002, 3010].into_iter().all(is_unsupported));
        assert!(![1002, 1008, 3005, 3007, 3008, 3009, 4000, 5000].into_iter().any(is_unsupported));
    }
}
