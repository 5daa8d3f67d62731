//! A kernel launch, described without calling CUDA.

use std::sync::Arc;

use super::Constants;
use super::constant::declarations;

/// One of our kernels has one parameter: a struct named `Arguments`, with a member for each argument of its step.
/// A user's kernel has a parameter for each.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub kernel: Kernel,
    pub blocks: usize,
    pub threads: usize,
    /// The sides of the grid and of a block, unless both are one-dimensional.
    pub dimensions: Option<[[usize; 3]; 2]>,
    /// How many work tiles the blocks of a persistent kernel share out.
    pub work_tiles: Option<usize>,
    /// Dynamic shared memory per block.
    pub shared_bytes: usize,
    /// The step's first arguments are passed as these tensor maps, one each, and the rest as pointers.
    pub tensor_maps: Vec<TensorMap>,
}

/// A kernel specialised for one shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// Its path under `cuda/` or, if it brings its own text, the name that the compiler's messages give it.
    pub file: String,
    /// The name of its function.
    pub entry: String,
    /// The source of a user's kernel, which gets none of our headers.
    pub text: Option<Arc<str>>,
    pub constants: Constants,
}

/// How Hopper's tensor memory accelerator (TMA) sees a buffer, innermost dimension first. It copies boxes to
/// shared memory, with a swizzle as wide as a box's innermost dimension.
#[derive(Clone, Debug, PartialEq)]
pub struct TensorMap {
    pub extents: [usize; 5],
    /// In values. The first is 1.
    pub strides: [usize; 5],
    /// Along each dimension a box has `counts` values, `steps` apart.
    pub counts: [usize; 5],
    pub steps: [usize; 5],
}

impl Launch {
    /// A launch with no tensor map.
    pub fn new(kernel: Kernel, blocks: usize, threads: usize, shared_bytes: usize) -> Self {
        Self {
            kernel,
            blocks,
            threads,
            dimensions: None,
            work_tiles: None,
            shared_bytes,
            tensor_maps: Vec::new(),
        }
    }

    /// What a timeline has of it: its work tiles, or else its blocks.
    pub fn traced_count(&self) -> usize {
        self.work_tiles.unwrap_or(self.blocks)
    }

    /// A launch of at least this many threads, with no shared memory.
    pub fn flat(kernel: Kernel, threads: usize) -> Self {
        const BLOCK: usize = 256;
        Self::new(kernel, threads.div_ceil(BLOCK), BLOCK, 0)
    }
}

impl Kernel {
    /// One of the kernels in `cuda/`.
    pub fn new(file: impl Into<String>, entry: impl Into<String>, constants: Constants) -> Self {
        Self { file: file.into(), entry: entry.into(), text: None, constants }
    }

    /// The translation unit to compile: the constants, then the kernel's file.
    pub fn source(&self) -> String {
        let (Self { file, text, .. }, constants) = (self, self.declarations());
        match text {
            Some(text) => format!("{constants}#line 1 {file:?}\n{text}\n"),
            None => format!("#include \"prelude.cuh\"\n{constants}#include \"{file}\"\n"),
        }
    }

    pub fn declarations(&self) -> String {
        declarations(&self.constants)
    }
}
