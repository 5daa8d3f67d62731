//! A compiled pass, run on PyTorch's tensors. They are checked here, where that is quicker than in Python.

use convscope::{Error, Memory, Problem, TensorSpec};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use crate::{open, raised};

type Tensor<'py> = Bound<'py, PyAny>;

#[pyclass(frozen)]
pub struct Executable {
    compiled: convscope::Executable,
    inputs: Vec<Input>,
    cuda_ordinal: Option<usize>,
    #[pyo3(get)]
    output_shape: Vec<usize>,
    #[pyo3(get)]
    workspace_bytes: u64,
    #[pyo3(get)]
    is_mixed: bool,
}

/// What an input must be.
struct Input {
    dtype: Py<PyAny>,
    /// The arguments of `is_contiguous`, if the layout makes a difference to this tensor.
    channels_last: Option<Py<PyDict>>,
    alignment: u64,
}

#[pymethods]
impl Executable {
    /// `dtype` and `is_nhwc` are the problem's. It takes the first of the recommended algorithms unless
    /// another is named that has this pass. It is mixed if it has all the f32 tensors that are
    /// wanted. Otherwise it has none of them.
    #[new]
    fn new(
        device: &str,
        problem: &str,
        algorithm: &str,
        dtype: &Bound<'_, PyAny>,
        is_nhwc: bool,
        wants_f32_parameters: bool,
        f32_activations: Vec<String>,
    ) -> PyResult<Self> {
        let compile = || {
            let (device, problem): (_, Problem) = (open(device)?, problem.parse()?);
            let named = (!algorithm.is_empty()).then(|| device.plan(&problem, &algorithm.parse()?));
            let plan = match named {
                // One that is chosen for a training step may serve only some passes, as `split-knit` does.
                None | Some(Err(Error::Unsupported(_))) => {
                    device.plan(&problem, &device.recommended(&problem)[0])
                }
                Some(plan) => plan,
            }?;
            let names = Vec::from_iter(f32_activations.iter().map(String::as_str));
            let mixed =
                wants_f32_parameters.then(|| plan.with_f32_parameters()?.with_f32_activations(&names));
            let mixed = mixed.flatten();
            Ok((mixed.is_some(), mixed.unwrap_or(plan).compile()?, device.cuda_ordinal()))
        };
        let (is_mixed, compiled, cuda_ordinal) = dtype.py().detach(compile).map_err(raised)?;
        Ok(Self {
            inputs: compiled
                .inputs()
                .iter()
                .map(|spec| Input::of(spec, dtype, is_nhwc))
                .collect::<PyResult<_>>()?,
            cuda_ordinal,
            output_shape: compiled.outputs()[0].shape.clone(),
            workspace_bytes: compiled.workspace_bytes(),
            is_mixed,
            compiled,
        })
    }

    /// Returns `false`, with nothing queued, unless each input is dense and aligned, and of the right device, type and
    /// layout. The outputs and the workspace must be new tensors of that device.
    #[allow(unsafe_code, reason = "PyTorch's memory is known only by its addresses")]
    fn enqueue(
        &self,
        python: Python<'_>,
        stream: usize,
        inputs: Vec<Tensor<'_>>,
        outputs: Vec<Tensor<'_>>,
        workspace: Option<Tensor<'_>>,
    ) -> PyResult<bool> {
        let all = |tensors: &[Tensor<'_>]| tensors.iter().map(memory_of).collect::<PyResult<Vec<_>>>();
        let (input_memory, output_memory) = (all(&inputs)?, all(&outputs)?);
        for ((input, tensor), memory) in self.inputs.iter().zip(&inputs).zip(&input_memory) {
            if !(memory.address.is_multiple_of(input.alignment)
                && self.holds(tensor)?
                && input.admits(tensor)?)
            {
                return Ok(false);
            }
        }
        let scratch = workspace.as_ref().map_or(Ok(Memory { address: 0, bytes: 0 }), memory_of)?;
        // SAFETY: the inputs were just checked. `_kernels.py`, the only caller, passes new outputs and PyTorch's
        // current stream. All are alive during the call, and PyTorch's allocator reuses memory only in that stream's
        // order. The executable is kept until the device has finished, and for ever once a graph has captured it.
        let enqueue =
            || unsafe { self.compiled.enqueue(stream as *mut _, &input_memory, &output_memory, scratch) };
        // The CPU computes within the call, and other Python threads may run meanwhile.
        if self.cuda_ordinal.is_some() { enqueue() } else { python.detach(enqueue) }.map_err(raised)?;
        Ok(true)
    }
}

impl Executable {
    /// Whether the tensor is on its device.
    fn holds(&self, tensor: &Tensor<'_>) -> PyResult<bool> {
        match self.cuda_ordinal {
            Some(ordinal) => {
                Ok(tensor.call_method0(intern!(tensor.py(), "get_device"))?.extract::<isize>()?
                    == ordinal as isize)
            }
            None => tensor.getattr(intern!(tensor.py(), "is_cpu"))?.is_truthy(),
        }
    }
}

impl Input {
    fn of(spec: &TensorSpec, dtype: &Bound<'_, PyAny>, is_nhwc: bool) -> PyResult<Self> {
        let (python, torch) = (dtype.py(), dtype.py().import("torch")?);
        let is_f32 = spec.bytes == 4 * spec.shape.iter().product::<usize>() as u64;
        let has_layout =
            matches!(spec.shape[..], [_, channels, rows, columns] if channels > 1 && rows * columns > 1);
        let channels_last = [("memory_format", torch.getattr("channels_last")?)].into_py_dict(python)?;
        Ok(Self {
            dtype: if is_f32 { torch.getattr("float32")? } else { dtype.clone() }.unbind(),
            channels_last: (is_nhwc && has_layout).then(|| channels_last.unbind()),
            alignment: spec.alignment,
        })
    }

    fn admits(&self, tensor: &Tensor<'_>) -> PyResult<bool> {
        let python = tensor.py();
        let order = self.channels_last.as_ref().map(|order| order.bind(python));
        Ok(tensor.getattr(intern!(python, "dtype"))?.is(&self.dtype)
            && tensor.call_method(intern!(python, "is_contiguous"), (), order)?.is_truthy()?)
    }
}

fn memory_of(tensor: &Tensor<'_>) -> PyResult<Memory> {
    Ok(Memory {
        address: tensor.call_method0(intern!(tensor.py(), "data_ptr"))?.extract()?,
        bytes: tensor.getattr(intern!(tensor.py(), "nbytes"))?.extract()?,
    })
}
