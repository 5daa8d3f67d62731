//! Finding a layer's tensors among a checkpoint's, and what they say about the layer.

use std::path::Path;

use crate::compute::problem::{FilterNames, MAX_LEVELS, Operand, Operator, Problem, Wavelet, WtConv};
use crate::compute::tensor::{DType, Pair};
use crate::compute::wavelet::{FilterBank, FilterPair};
use crate::measure::session::FileError;
use crate::measure::session::tensors::{Entry, Index};

const MOST_SUGGESTIONS: usize = 5;

/// The tensors of the layer `prefix`.
#[derive(Clone, Copy)]
pub struct Checkpoint<'a> {
    pub index: &'a Index<'a>,
    pub prefix: &'a str,
    pub first_path: &'a Path,
}

/// A tensor with its full name in the file.
type Found<'a> = (&'a String, &'a Entry<'a>);

impl<'a> Checkpoint<'a> {
    /// Takes from the checkpoint each setting that the problem leaves open, and refuses one that contradicts it.
    pub fn complete(
        self,
        mut problem: Problem,
        is_stated: &dyn Fn(&str) -> bool,
    ) -> Result<Problem, FileError> {
        let (has_bias, base) = (self.has_bias(&problem), self.find(&FilterNames::wtconv_base(true).weight));
        match (&mut problem.operator, base) {
            (Operator::Conv(conv) | Operator::ConvTransposed { conv, .. }, _) => {
                conv.bias |= has_bias && !is_stated("bias");
            }
            (Operator::WtConv(layer), Some((name, base))) => {
                let &[_, 1, k, _] = base.shape() else {
                    return Err(self.refusal(format!("'{name}' must have the shape [C, 1, k, k]")));
                };
                let has_level =
                    |&index: &usize| self.find(&FilterNames::wtconv_level(index).weight).is_some();
                let found = WtConv {
                    k,
                    levels: (0..=MAX_LEVELS).rfind(has_level).unwrap_or(0) + 1,
                    wavelet: self.wavelet(layer.wavelet)?.unwrap_or(layer.wavelet),
                    bias: if is_stated("bias") { layer.bias } else { has_bias },
                    stride: layer.stride,
                };
                self.check_agreement(*layer, found, is_stated)?;
                *layer = found;
            }
            _ => {}
        }
        problem.validate().map(|()| problem).map_err(|error| self.refusal(error.to_string()))
    }

    fn check_agreement(
        self,
        stated: WtConv,
        found: WtConv,
        is_stated: &dyn Fn(&str) -> bool,
    ) -> Result<(), FileError> {
        let settings = |layer: WtConv| {
            [
                ("k", layer.k.to_string(), "its filters"),
                ("levels", layer.levels.to_string(), "its wavelet convolutions"),
                (
                    "wavelet",
                    layer.wavelet.name().to_owned(),
                    if self.find("wt_filter").is_some() { "its wt_filter" } else { "its tensors" },
                ),
            ]
        };
        for ((key, stated, _), (_, found, evidence)) in settings(stated).into_iter().zip(settings(found)) {
            if is_stated(key) && stated != found {
                return Err(self.refusal(format!(
                    "by {evidence} the layer has {key}={found}, and the problem has {key}={stated}"
                )));
            }
        }
        let level_bias = |level| self.find(&format!("wavelet_convs.{level}.bias"));
        if let Some((name, _)) = (0..found.levels).find_map(level_bias) {
            return Err(
                self.refusal(format!("it has '{name}', and wtconv has a bias only in its base convolution"))
            );
        }
        // Earlier versions of the authors' layer keep this tensor if they have a stride, but not its size.
        match self.find("stride_filter") {
            Some((name, _)) if stated.stride == Pair::ONE => Err(self
                .refusal(format!("'{name}' shows that the layer has a stride: state it, such as stride=2"))),
            _ => Ok(()),
        }
    }

    pub fn has_bias(self, problem: &Problem) -> bool {
        let names = match problem.operator {
            Operator::WtConv(_) => FilterNames::wtconv_base(true),
            Operator::Conv(_) | Operator::ConvTransposed { .. } => FilterNames::conv(true),
            Operator::Dwt(_) => return false,
        };
        names.bias.is_some_and(|name| self.find(&name).is_some())
    }

    /// The wavelet whose filters the layer holds, if the checkpoint shows it. Where several have the same
    /// filters, as `db2` and `sym2` do, it is the preferred one if that is among them.
    pub fn wavelet(self, preferred: Wavelet) -> Result<Option<Wavelet>, FileError> {
        let mut candidates: Option<Vec<Wavelet>> = None;
        for (own_name, is_analysis) in [("wt_filter", true), ("iwt_filter", false)] {
            let Some((name, entry)) = self.find(own_name) else { continue };
            let (values, left) = (entry.values(name)?, candidates.get_or_insert(Wavelet::all()));
            left.retain(|&wavelet| {
                let FilterBank { analysis, synthesis } = FilterBank::of(wavelet);
                entry.shape().ends_with(&[wavelet.taps(); 2])
                    && are_band_filters(&values, if is_analysis { &analysis } else { &synthesis })
            });
            if left.is_empty() {
                let cause = format!("'{name}' has been trained, or is from none of PyWavelets' wavelets");
                return Err(FileError::reading(entry.path, cause));
            }
        }
        // The authors' fused layer stores no filters, since it has only Haar's.
        let is_fused = self.index.contains_key(&in_layer(self.prefix, "base_weight"));
        let candidates =
            candidates.or(is_fused.then(|| Wavelet::all().into_iter().filter(|it| it.is_haar()).collect()));
        Ok(candidates.map(|left| if left.contains(&preferred) { preferred } else { left[0] }))
    }

    /// A parameter must be in the layer. An input may have the layer's prefix or none.
    pub fn operand(self, problem: &Problem, operand: &Operand) -> Result<Found<'a>, FileError> {
        let (Operand { name, dims, .. }, is_input) = (operand, !operand.is_parameter());
        let (path, fault) = match self.find(name).or(self.index.get_key_value(name).filter(|_| is_input)) {
            Some((name, entry)) if fits(entry.shape(), dims) => return Ok((name, entry)),
            Some((name, entry)) => (
                entry.path,
                format!("'{name}' has the shape {:?}, and the problem needs {dims:?}", entry.shape()),
            ),
            None => {
                let wanted = if is_input { name.clone() } else { in_layer(self.prefix, name) };
                let remedy = if is_input { ": add it, or name its file with another --tensors" } else { "" };
                (
                    self.first_path,
                    format!("it has no tensor '{wanted}', which must have the shape {dims:?}{remedy}"),
                )
            }
        };
        Err(FileError::reading(path, if is_input { fault } else { fault + &self.prefix_advice(problem) }))
    }

    /// Names the layers that have every parameter of the problem, in its shape.
    fn prefix_advice(self, problem: &Problem) -> String {
        let parameters = problem.parameters();
        let has_all = |&prefix: &&str| {
            let find = |name| Checkpoint { prefix, ..self }.find(name);
            parameters.iter().all(|it| find(&it.name).is_some_and(|(_, entry)| fits(entry.shape(), &it.dims)))
        };
        let layers = layers_with(self.index, &parameters[0].name);
        let fitting: Vec<&str> = layers.map(|(prefix, _)| prefix).filter(has_all).collect();
        match fitting.len() {
            0 => String::new(),
            _ if fitting.contains(&"") => "; it fits with no --prefix".into(),
            1..=MOST_SUGGESTIONS => format!("; it fits with --prefix {}", fitting.join(" or ")),
            count => format!(
                "; it fits with --prefix {} or {} more",
                fitting[..MOST_SUGGESTIONS].join(", "),
                count - MOST_SUGGESTIONS
            ),
        }
    }

    fn find(self, name: &str) -> Option<Found<'a>> {
        spellings(name).iter().find_map(|name| self.index.get_key_value(&in_layer(self.prefix, name)))
    }

    fn refusal(self, cause: String) -> FileError {
        let base = self.find(&FilterNames::wtconv_base(true).weight);
        FileError::reading(base.map_or(self.first_path, |(_, entry)| entry.path), cause)
    }
}

/// A parameter's name in the WTConv authors' reference layer, and its name in their fused layer.
fn spellings(name: &str) -> [String; 2] {
    let fused = match name.split('.').collect::<Vec<_>>()[..] {
        ["base_conv", parameter] => format!("base_{parameter}"),
        ["base_scale", _] => "base_scale".to_owned(),
        ["wavelet_convs", level, "weight"] => format!("wt_weights.{level}"),
        ["wavelet_scale", level, _] => format!("wt_scales.{level}"),
        _ => name.to_owned(),
    };
    [name.to_owned(), fused]
}

/// The prefix of each layer that has this parameter, with that tensor.
pub fn layers_with<'a>(
    index: &'a Index<'a>,
    name: &str,
) -> impl Iterator<Item = (&'a str, &'a Entry<'a>)> + use<'a> {
    let names = spellings(name);
    index.iter().filter_map(move |(stored, entry)| {
        let prefix = names.iter().find_map(|name| stored.strip_suffix(name))?;
        Some((if prefix.is_empty() { prefix } else { prefix.strip_suffix('.')? }, entry))
    })
}

pub fn in_layer(prefix: &str, name: &str) -> String {
    let dot = if prefix.is_empty() || prefix.ends_with('.') { "" } else { "." };
    format!("{prefix}{dot}{name}")
}

/// A file may leave out axes of size 1, as `Conv1d`'s weights leave out the height.
fn fits(stored: &[usize], wanted: &[usize]) -> bool {
    let mut stored = stored.iter().peekable();
    wanted.iter().all(|size| stored.next_if_eq(&size).is_some() || *size == 1) && stored.peek().is_none()
}

/// Whether the values are the pair's four 2-D filters, once for each channel, as exact as some type stores them.
fn are_band_filters(values: &[f32], FilterPair { low, high }: &FilterPair) -> bool {
    let bands = [(low, low), (high, low), (low, high), (high, high)].into_iter();
    let taps =
        bands.flat_map(|(down, across)| down.iter().flat_map(move |y| across.iter().map(move |x| y * x)));
    let is_stored_as = |dtype: DType| {
        values
            .iter()
            .zip(taps.clone().cycle())
            .all(|(value, tap)| (value - dtype.round(tap as f32)).abs() < 1e-6)
    };
    !values.is_empty() && [DType::F32, DType::F16, DType::Bf16].into_iter().any(is_stored_as)
}
