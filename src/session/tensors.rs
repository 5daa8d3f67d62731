//! Tensors in safetensors files.

use std::path::Path;

use half::{bf16, f16};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::{FileError, file};
use crate::problem::{Operand, Problem};
use crate::tensor::{Tensor, Tensors};

/// The tensors that the problem is given. Others in the file are ignored.
pub fn read_given(path: &Path, problem: &Problem) -> Result<Tensors, FileError> {
    let bytes = file::read(path)?;
    let file = SafeTensors::deserialize(&bytes)
        .map_err(|error| FileError::reading(path, format!("it is not a whole safetensors file ({error})")))?;
    let given = problem.operands().into_iter().filter(|operand| !operand.is_result).map(|operand| {
        let values = values(&file, &operand).map_err(|cause| FileError::reading(path, cause))?;
        Ok((operand.name, Tensor { dims: operand.dims, values }))
    });
    given.collect()
}

pub fn write(path: &Path, tensors: &Tensors) -> Result<(), FileError> {
    let bytes = |tensor: &Tensor| tensor.values.iter().flat_map(|value| value.to_le_bytes()).collect();
    let bodies: Vec<Vec<u8>> = tensors.values().map(bytes).collect();
    let views = tensors
        .iter()
        .zip(&bodies)
        .map(|((name, tensor), body)| Ok((name, TensorView::new(Dtype::F32, tensor.dims.clone(), body)?)));
    let serialised =
        views.collect::<Result<Vec<_>, _>>().and_then(|views| safetensors::serialize(views, None));
    file::write(path, &serialised.map_err(|error| FileError::writing(path, error))?)
}

fn values(file: &SafeTensors<'_>, operand: &Operand) -> Result<Vec<f32>, String> {
    fn convert<const BYTES: usize>(data: &[u8], value: impl Fn([u8; BYTES]) -> f32) -> Vec<f32> {
        data.as_chunks().0.iter().copied().map(value).collect()
    }
    let Operand { name, dims, .. } = operand;
    let view = file
        .tensor(name)
        .map_err(|_| format!("it has no tensor '{name}', which must have the shape {dims:?}"))?;
    if view.shape() != dims {
        return Err(format!("'{name}' has the shape {:?}, and the problem needs {dims:?}", view.shape()));
    }
    match view.dtype() {
        Dtype::F64 => Ok(convert(view.data(), |bytes| f64::from_le_bytes(bytes) as f32)),
        Dtype::F32 => Ok(convert(view.data(), f32::from_le_bytes)),
        Dtype::F16 => Ok(convert(view.data(), |bytes| f16::from_le_bytes(bytes).to_f32())),
        Dtype::BF16 => Ok(convert(view.data(), |bytes| bf16::from_le_bytes(bytes).to_f32())),
        other => Err(format!("'{name}' is {other:?}: save it as f64, f32, f16 or bf16")),
    }
}
