//! The library's public API, as the module `convscope._native`. Its types are in `_native.pyi`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use convscope::{Algorithm, Device, Error, Memory, Problem};
use pyo3::exceptions::{PyMemoryError, PyNotImplementedError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

fn raised(error: Error) -> PyErr {
    let message = format!("convscope: {error}");
    match error {
        Error::Invalid(_) => PyValueError::new_err(message),
        Error::Unsupported(_) => PyNotImplementedError::new_err(message),
        Error::OutOfMemory(_) => PyMemoryError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

/// Each device is opened once.
fn open(name: &str) -> Result<Device, Error> {
    static OPENED: Mutex<Option<HashMap<String, Device>>> = Mutex::new(None);
    let mut opened = OPENED.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    let opened = opened.get_or_insert_default();
    if !opened.contains_key(name) {
        opened.insert(name.to_owned(), Device::open(name)?);
    }
    Ok(opened[name].clone())
}

#[pyclass(frozen)]
struct Executable {
    compiled: convscope::Executable,
    #[pyo3(get)]
    output_shape: Vec<usize>,
    #[pyo3(get)]
    workspace_bytes: u64,
    is_on_gpu: bool,
}

#[pymethods]
impl Executable {
    /// With no algorithm, it takes the first of the recommended ones.
    #[new]
    fn new(python: Python<'_>, device: &str, problem: &str, algorithm: &str) -> PyResult<Self> {
        let compile = || {
            let (device, problem): (_, Problem) = (open(device)?, problem.parse()?);
            let algorithm = if algorithm.is_empty() {
                device.recommended(&problem).remove(0)
            } else {
                algorithm.parse()?
            };
            let compiled = device.plan(&problem, &algorithm)?.compile()?;
            let (output_shape, workspace_bytes) =
                (compiled.outputs()[0].shape.clone(), compiled.workspace_bytes());
            Ok(Self { compiled, output_shape, workspace_bytes, is_on_gpu: device.cuda_ordinal().is_some() })
        };
        python.detach(compile).map_err(raised)
    }

    /// Takes PyTorch's tensors, which must be of the problem's device, type and layout.
    #[allow(unsafe_code, reason = "PyTorch's memory is known only by its addresses")]
    fn enqueue(
        &self,
        python: Python<'_>,
        stream: usize,
        inputs: Vec<Bound<'_, PyAny>>,
        outputs: Vec<Bound<'_, PyAny>>,
        workspace: Option<Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let all = |tensors: &[Bound<'_, PyAny>]| tensors.iter().map(memory_of).collect::<PyResult<Vec<_>>>();
        let (input_memory, output_memory) = (all(&inputs)?, all(&outputs)?);
        let scratch = workspace.as_ref().map_or(Ok(Memory { address: 0, bytes: 0 }), memory_of)?;
        // SAFETY: `_kernels.py`, the only caller, passes dense tensors of this device and PyTorch's current stream.
        // They are alive during the call, and PyTorch's allocator reuses memory only in that stream's order. The
        // executable is kept until the device has finished, and for ever once a graph has captured it.
        let enqueue =
            || unsafe { self.compiled.enqueue(stream as *mut _, &input_memory, &output_memory, scratch) };
        // The CPU computes within the call, and other Python threads may run meanwhile.
        if self.is_on_gpu { enqueue() } else { python.detach(enqueue) }.map_err(raised)
    }
}

fn memory_of(tensor: &Bound<'_, PyAny>) -> PyResult<Memory> {
    Ok(Memory {
        address: tensor.call_method0(pyo3::intern!(tensor.py(), "data_ptr"))?.extract()?,
        bytes: tensor.getattr(pyo3::intern!(tensor.py(), "nbytes"))?.extract()?,
    })
}

#[pyclass(unsendable)]
struct Profile(convscope::Profile);

#[pymethods]
impl Profile {
    #[new]
    fn new(device: &str, name: &str) -> PyResult<Self> {
        open(device).and_then(|device| convscope::Profile::new(&device, name)).map(Self).map_err(raised)
    }

    /// Returns the problem in its usual spelling, and each verified algorithm with its microseconds.
    fn add(&mut self, layer: &str, problem: &str) -> PyResult<(String, Vec<(String, f64)>)> {
        let problem: Problem = problem.parse().map_err(raised)?;
        let runs = self.0.add(layer, &problem).map_err(raised)?;
        Ok((
            problem.to_string(),
            runs.into_iter().map(|run| (run.algorithm.to_string(), run.time_us)).collect(),
        ))
    }

    fn skip(&mut self, layer: &str, reason: &str) {
        self.0.skip(layer, reason);
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.save(&path).map_err(raised)
    }

    #[staticmethod]
    fn check_path(path: PathBuf) -> PyResult<()> {
        convscope::Profile::check_path(&path).map_err(raised)
    }
}

#[pyfunction]
fn recommended(device: &str, problem: &str) -> PyResult<Vec<String>> {
    let algorithms = problem.parse().and_then(|problem| Ok(open(device)?.recommended(&problem)));
    Ok(algorithms.map_err(raised)?.iter().map(Algorithm::to_string).collect())
}

#[pyfunction]
fn accuracy_limit(problem: &str) -> PyResult<f64> {
    Ok(problem.parse::<Problem>().map_err(raised)?.accuracy_limit())
}

#[pyfunction]
fn wavelet_filters(name: &str) -> PyResult<[[Vec<f64>; 2]; 2]> {
    convscope::wavelet_filters(name).map_err(raised)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Executable, Profile, accuracy_limit, recommended, wavelet_filters};
}
