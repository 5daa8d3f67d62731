//! A kernel that is loaded on a GPU, with its launch configuration.

use std::sync::Arc;

use cudarc::driver::sys::{CUfunction_attribute, CUstream};
use cudarc::driver::{CudaContext, CudaFunction, CudaModule, CudaStream, result};
use cudarc::nvrtc::Ptx;
use object::{Object, ObjectSymbol, SymbolKind};

use crate::compute::backend::{BackendError, KernelReport};
use crate::compute::plan::{Kernel, Launch};

/// A kernel's parameters take at most 4 KiB. The driver copies only as much as the kernel has.
const MOST_WORDS: usize = 512;

/// The bytes of a kernel's `Arguments` struct, or a word for each of its parameters.
pub struct Arguments {
    words: [u64; MOST_WORDS],
    length: usize,
}

impl Arguments {
    pub fn new() -> Self {
        Self { words: [0; MOST_WORDS], length: 0 }
    }

    pub fn push(&mut self, words: &[u64]) -> Result<(), BackendError> {
        let room = self.words.get_mut(self.length..self.length + words.len());
        room.ok_or_else(|| BackendError::Compile("a kernel's arguments take more than 4 KiB".into()))?
            .copy_from_slice(words);
        self.length += words.len();
        Ok(())
    }
}

#[derive(Clone)]
pub struct Function {
    function: CudaFunction,
    module: Arc<CudaModule>,
    entry: String,
    pub grid: [usize; 3],
    block: [usize; 3],
    shared_bytes: usize,
}

impl Function {
    pub fn load(context: &Arc<CudaContext>, launch: &Launch, cubin: Vec<u8>) -> Result<Self, BackendError> {
        let Launch { kernel: Kernel { ref file, ref entry, .. }, blocks, threads, shared_bytes, .. } =
            *launch;
        let symbol = symbol_of(&cubin, entry).ok_or_else(|| {
            BackendError::Compile(format!("{file} has no kernel '{entry}' that is not a template"))
        })?;
        let module = context.load_module(Ptx::from_binary(cubin))?;
        let function = module.load_function(&symbol)?;
        function.set_attribute(
            CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            shared_bytes as i32,
        )?;
        let [grid, block] = launch.dimensions.unwrap_or([[blocks, 1, 1], [threads, 1, 1]]);
        Ok(Self { function, module, entry: entry.clone(), grid, block, shared_bytes })
    }

    /// Copies a variable of the kernel's file, once the stream has finished.
    pub fn read_global(
        &self,
        stream: &Arc<CudaStream>,
        name: &str,
        bytes: &mut [u8],
    ) -> Result<(), BackendError> {
        stream.memcpy_dtoh(&self.module.get_global(name, stream)?, bytes)?;
        Ok(stream.synchronize()?)
    }

    pub fn write_global(
        &self,
        stream: &Arc<CudaStream>,
        name: &str,
        bytes: &[u8],
    ) -> Result<(), BackendError> {
        stream.memcpy_htod(bytes, &mut self.module.get_global(name, stream)?)?;
        Ok(stream.synchronize()?)
    }

    /// # Safety
    /// The stream must be of the kernel's context, which must be current. The memory that the arguments name
    /// must outlive the queued work.
    pub unsafe fn launch(&self, stream: CUstream, arguments: &Arguments) -> Result<(), BackendError> {
        let [grid, block] =
            [self.grid, self.block].map(|sides| sides.map(|it| u32::try_from(it).unwrap_or(u32::MAX)).into());
        // A struct starts at the first word and spans the others. Separate parameters have a word each.
        let words = arguments.words.as_ptr().cast_mut();
        let mut parameters: [_; MOST_WORDS] = std::array::from_fn(|index| words.wrapping_add(index).cast());
        // SAFETY: the driver only reads the kernel's parameters, which lie within `words`. A kernel that strays can
        // spoil only device memory, which holds no Rust value.
        unsafe {
            let function = self.function.cu_function();
            Ok(result::launch_kernel(
                function, grid, block, self.shared_bytes as u32, stream, &mut parameters,
            )?)
        }
    }

    pub fn report(&self) -> Option<KernelReport> {
        let Self { ref function, ref entry, shared_bytes, .. } = *self;
        let [blocks, threads] = [self.grid, self.block].map(|sides| sides.into_iter().product());
        let resident =
            function.occupancy_max_active_blocks_per_multiprocessor(threads as u32, shared_bytes, None);
        Some(KernelReport {
            entry: entry.clone(),
            blocks,
            threads,
            shared_bytes,
            registers: function.num_regs().ok()? as usize,
            local_bytes: function.local_size_bytes().ok()? as usize,
            blocks_per_multiprocessor: resident.ok()? as usize,
        })
    }
}

/// A kernel's name in its CUBIN. Without `extern "C"` it is mangled, and has its length before it.
pub fn symbol_of(cubin: &[u8], entry: &str) -> Option<String> {
    let (file, mangled) = (object::File::parse(cubin).ok()?, format!("{}{entry}", entry.len()));
    let functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
    let mut names = functions.filter_map(|symbol| symbol.name().ok());
    names
        .find(|name| *name == entry || (name.starts_with("_Z") && name.contains(&mangled)))
        .map(str::to_owned)
}
