//! The library's public API, as the module `convscope._native`. Its types are in `_native.pyi`.

mod executable;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use convscope::{Algorithm, Device, Error, Problem};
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
    use super::{Profile, accuracy_limit, executable::Executable, recommended, wavelet_filters};
}
