//! From a kernel's description to a CUBIN, by way of the disk cache.

use std::collections::HashMap;

use rayon::prelude::*;

use super::nvrtc::Nvrtc;
use super::sources::{Files, Sources};
use super::toolkit;
use crate::cache::Cache;
use crate::compute::backend::BackendError;
use crate::compute::plan::{Kernel, Launch, Signature};

const TRACE_HEADER: &str = "#include \"measure/trace.cuh\"\n";

pub struct Compiler {
    pub nvrtc: Nvrtc,
    pub sources: Sources,
    pub cache: Cache,
    pub sm: u32,
}

/// All that decides what NVRTC makes of a kernel.
struct Unit {
    source: String,
    headers: Files,
    options: Vec<String>,
}

impl Compiler {
    /// Compiles in parallel. The results are by [`Kernel::source`].
    pub fn compile_all<'a>(
        &self,
        kernels: impl Iterator<Item = &'a Kernel>,
    ) -> HashMap<String, Result<Vec<u8>, BackendError>> {
        let distinct: HashMap<String, &Kernel> = kernels.map(|kernel| (kernel.source(), kernel)).collect();
        let distinct: Vec<(String, &Kernel)> = distinct.into_iter().collect();
        distinct
            .into_par_iter()
            .with_max_len(1)
            .map(|(source, kernel)| (source, self.compile(kernel)))
            .collect()
    }

    pub fn has_compiled(&self, kernel: &Kernel) -> bool {
        self.unit(kernel).is_ok_and(|unit| self.cache.load_bytes("kernels", &self.key(&unit)).is_some())
    }

    pub fn compile(&self, kernel: &Kernel) -> Result<Vec<u8>, BackendError> {
        self.build(kernel, &self.unit(kernel)?)
    }

    /// The same machine code, with a table of the lines that it comes from.
    pub fn compile_with_lines(&self, kernel: &Kernel) -> Result<Vec<u8>, BackendError> {
        let mut unit = self.unit(kernel)?;
        unit.options.push("-lineinfo".into());
        self.build(kernel, &unit)
    }

    /// A build whose blocks or work tiles note where and when they run, as `cuda/measure/trace.cuh` describes.
    pub fn compile_traced(&self, launch: &Launch) -> Result<Vec<u8>, BackendError> {
        let Launch { kernel, work_tiles, .. } = launch;
        let Unit { mut source, mut headers, options } = self.unit(kernel)?;
        if work_tiles.is_none() {
            let text = headers.get_mut(&kernel.file).unwrap_or(&mut source);
            let missing = || BackendError::Compile(format!("the body of '{}' was not found", kernel.entry));
            text.insert_str(Signature::find(text, &kernel.entry).ok_or_else(missing)?.body, " TRACE_BLOCK;");
        }
        headers.extend(self.sources.included_by(TRACE_HEADER)?);
        let source = format!("#define TRACE_RECORDS {}\n{TRACE_HEADER}{source}", launch.traced_count());
        self.build(kernel, &Unit { source, headers, options })
    }

    /// Hopper's own instructions need the target that runs on Hopper alone.
    fn target(&self) -> String {
        format!("sm_{}{}", self.sm, if self.sm == 90 { "a" } else { "" })
    }

    fn unit(&self, kernel: &Kernel) -> Result<Unit, BackendError> {
        let source = kernel.source();
        let mut options =
            vec![format!("-arch={}", self.target()), "-std=c++17".into(), "-default-device".into()];
        if kernel.text.is_none() {
            return Ok(Unit { headers: self.sources.included_by(&source)?, source, options });
        }
        // Warnings about the pragmas and about unused constants would bury an error.
        options.push("--disable-warnings".into());
        options.extend(toolkit::include_folders(&self.nvrtc).iter().map(|it| format!("-I{}", it.display())));
        Ok(Unit { source, headers: toolkit::stand_in_headers(), options })
    }

    fn key(&self, Unit { source, headers, options }: &Unit) -> String {
        format!("{:?}", (self.nvrtc.version, options, source, headers))
    }

    fn build(&self, kernel: &Kernel, unit: &Unit) -> Result<Vec<u8>, BackendError> {
        let key = self.key(unit);
        if let Some(cubin) = self.cache.load_bytes("kernels", &key) {
            return Ok(cubin);
        }
        let cubin = self.nvrtc.compile(&unit.source, &unit.headers, &unit.options).map_err(|log| {
            let ((major, minor), advice) = (self.nvrtc.version, toolkit::advice(&log, &self.nvrtc));
            BackendError::Compile(format!(
                "NVRTC {major}.{minor} could not compile {} for {}{advice}:\n{log}",
                kernel.file,
                self.target()
            ))
        })?;
        self.cache.store_bytes("kernels", &key, &cubin);
        Ok(cubin)
    }
}
