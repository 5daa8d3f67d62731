//! One layer out of a checkpoint, for `apply` and for the window's wavelet view.

mod checkpoint;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use checkpoint::{Checkpoint, in_layer, layers_with};

use crate::compute::problem::{
    FilterNames, Operand, OperandKind, Operator, Problem, Wavelet, WtConv, gradient_of, is_pasted,
};
use crate::compute::tensor::{Pair, Shape, Tensor, Tensors};
use crate::measure::session::{FileError, tensors};
use crate::measure::study::Layer;

/// A problem with the user's own tensors.
pub struct Given {
    /// The stated problem, completed by the checkpoint.
    pub problem: Problem,
    pub tensors: Tensors,
    /// Whether the checkpoint has a bias that the problem's `bias=false` leaves out.
    pub drops_bias: bool,
    /// For each result that follows the file's conventions and not ours, its name and shape there.
    stored_as: BTreeMap<String, (String, Vec<usize>)>,
}

/// Reads what the pass is given. `text` is the problem as the user wrote it, and `prefix` names the layer.
pub fn read(paths: &[PathBuf], prefix: &str, problem: Problem, text: &str) -> Result<Given, FileError> {
    let settings = String::from_iter(text.to_lowercase().split_whitespace());
    // A pasted layer states its defaults too, but an MIOpen line usually leaves the bias to another kernel.
    let is_stated = |key: &str| settings.contains(&format!("{key}=")) || (is_pasted(text) && key != "bias");
    tensors::read(paths, |index| {
        let checkpoint = Checkpoint { index, prefix, first_path: &paths[0] };
        let problem = checkpoint.complete(problem, &is_stated)?;
        let (mut tensors, mut stored_as) = (Tensors::new(), BTreeMap::new());
        let (results, given): (Vec<_>, Vec<_>) = problem.operands().into_iter().partition(|it| it.is_result);
        for operand in given {
            let (name, entry) = checkpoint.operand(&problem, &operand)?;
            let own_name = gradient_of(name.strip_prefix(&in_layer(prefix, "")).unwrap_or(name));
            if operand.is_parameter() {
                stored_as.insert(gradient_of(&operand.name), (own_name, entry.shape().to_vec()));
            } else if entry.shape() == one_dimensional(&operand) {
                let rows = results.iter().filter(|result| !result.is_parameter() && result.dims[2] == 1);
                stored_as.extend(rows.map(|it| (it.name.clone(), (it.name.clone(), one_dimensional(it)))));
            }
            tensors.insert(operand.name, Tensor { dims: operand.dims, values: entry.values(name)? });
        }
        let has_bias = problem.parameters().iter().any(|operand| operand.kind == OperandKind::Bias);
        let drops_bias = !has_bias && checkpoint.has_bias(&problem);
        // PyTorch's `bias=False` describes a layer, and so cannot be this one.
        if drops_bias && is_pasted(text) && !text.contains("bias=false") {
            let cause = format!(
                "the layer in it has a bias and the pasted one has none: to leave it out, apply \"{problem} bias=false\""
            );
            return Err(FileError::reading(&paths[0], cause));
        }
        Ok(Given { problem, tensors, drops_bias, stored_as })
    })
}

impl Given {
    /// Names and shapes each gradient after its parameter in the file, and gives a 1-D input a 1-D output.
    pub fn as_stored(&self, results: Tensors) -> Tensors {
        let restated = results.into_iter().map(|(name, tensor)| match self.stored_as.get(&name).cloned() {
            Some((name, dims)) => (name, Tensor { dims, ..tensor }),
            None => (name, tensor),
        });
        restated.collect()
    }
}

/// One channel of a WTConv layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Weights {
    pub layer: Layer,
    /// The layer's name in the checkpoint, and how many channels it has.
    pub prefix: String,
    pub channels: usize,
    /// The names of all the checkpoint's WTConv layers, in the order of the model.
    pub prefixes: Vec<String>,
}

/// Reads one channel of a WTConv layer, by default the first by name. A channel number that is too high means the last.
pub fn open(path: &Path, layer: Option<&str>, channel: usize) -> Result<Weights, FileError> {
    tensors::read(&[path.to_owned()], |index| {
        let first = FilterNames::wtconv_base(true).weight;
        let mut layers = Vec::from_iter(layers_with(index, &first));
        let Some(&(prefix, base)) = layers.iter().find(|(prefix, _)| layer.is_none_or(|it| it == *prefix))
        else {
            let cause = match layer {
                Some(name) => format!("it has no WTConv layer '{name}'"),
                None => format!("it has no WTConv layer, whose first tensor is '{first}'"),
            };
            return Err(FileError::reading(path, cause));
        };
        // By number, so that `blocks.2` comes before `blocks.10`.
        layers.sort_by_key(|(prefix, _)| {
            Vec::from_iter(prefix.split('.').map(|it| (it.parse::<u64>().ok(), it)))
        });
        let (checkpoint, channels) =
            (Checkpoint { index, prefix, first_path: path }, base.shape().first().copied().unwrap_or(1));
        // The view shows a layer's output before its stride, so any stride will do.
        let any_layer = Operator::WtConv(WtConv { stride: Pair::both(2), ..WtConv::default() });
        let blank = Problem::with_defaults(any_layer, Shape::new(1, channels, 1, 1));
        let problem = checkpoint.complete(blank, &|_| false)?;
        let Operator::WtConv(WtConv { k, levels, .. }) = problem.operator else {
            unreachable!("completing a problem keeps its operator")
        };
        let parameters = problem.parameters().into_iter().map(|operand| {
            let ((name, entry), each) =
                (checkpoint.operand(&problem, &operand)?, operand.elements() / channels);
            Ok((operand.name, entry.values(name)?[channel.min(channels - 1) * each..][..each].to_vec()))
        });
        let (parameters, wavelet) =
            (parameters.collect::<Result<_, FileError>>()?, checkpoint.wavelet(Wavelet::HAAR)?);
        Ok(Weights {
            layer: Layer { k, levels, wavelet, parameters, seed: 0 },
            prefix: prefix.to_owned(),
            channels,
            prefixes: layers.iter().map(|(prefix, _)| prefix.to_string()).collect(),
        })
    })
}

/// The shape N×C×W, without the height.
fn one_dimensional(activation: &Operand) -> Vec<usize> {
    [0, 1, 3].map(|axis| activation.dims[axis]).into()
}
