//! The named tensors that a problem takes and gives.

use super::{Conv, Operator, Problem};
use crate::compute::tensor::{Layout, Shape};

/// The names that every operator shares.
pub mod names {
    pub const INPUT: &str = "input";
    pub const OUTPUT: &str = "output";
    pub const INPUT_GRAD: &str = "input.grad";
    pub const OUTPUT_GRAD: &str = "output.grad";
}

pub fn gradient_of(name: &str) -> String {
    format!("{name}.grad")
}

/// The names of one convolution's parameters, as in PyTorch's `state_dict`.
#[derive(Clone, Debug)]
pub struct FilterNames {
    pub weight: String,
    pub bias: Option<String>,
    pub scale: Option<String>,
}

impl FilterNames {
    pub fn conv(bias: bool) -> Self {
        Self { weight: "weight".into(), bias: bias.then(|| "bias".into()), scale: None }
    }

    pub fn wtconv_base(bias: bool) -> Self {
        Self {
            weight: "base_conv.weight".into(),
            bias: bias.then(|| "base_conv.bias".into()),
            scale: Some("base_scale.weight".into()),
        }
    }

    /// `index` is 0 for the finest level.
    pub fn wtconv_level(index: usize) -> Self {
        Self {
            weight: format!("wavelet_convs.{index}.weight"),
            bias: None,
            scale: Some(format!("wavelet_scale.{index}.weight")),
        }
    }

    fn operands(self, weight_dims: [usize; 4], channels: usize) -> Vec<Operand> {
        let given =
            |name, dims: &[usize], kind| Operand { name, dims: dims.to_vec(), kind, is_result: false };
        let weight = given(self.weight, &weight_dims, OperandKind::Weight);
        let bias = self.bias.map(|name| given(name, &[channels], OperandKind::Bias));
        let scale = self.scale.map(|name| given(name, &[1, channels, 1, 1], OperandKind::Scale));
        [Some(weight), bias, scale].into_iter().flatten().collect()
    }
}

/// What a tensor is, or is the gradient of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    /// An input or output, which lies in memory in the problem's layout.
    Activation(Shape),
    /// Filters, which lie in the problem's layout too, as in PyTorch.
    Weight,
    Bias,
    Scale,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operand {
    pub name: String,
    pub dims: Vec<usize>,
    pub kind: OperandKind,
    /// Whether the pass computes it; otherwise it is given.
    pub is_result: bool,
}

impl Operand {
    pub fn elements(&self) -> usize {
        self.dims.iter().product()
    }

    /// Whether it is a weight, a bias or a scale, or the gradient of one.
    pub fn is_parameter(&self) -> bool {
        !matches!(self.kind, OperandKind::Activation(_))
    }

    /// Its dimensions, with ones after them to make four.
    pub fn shape(&self) -> Shape {
        let [n, c, h, w] = std::array::from_fn(|index| self.dims.get(index).copied().unwrap_or(1));
        Shape { n, c, h, w }
    }

    /// Where the element with this index in PyTorch's order lies in memory.
    pub fn offset(&self, layout: Layout, index: usize) -> usize {
        match self.kind {
            OperandKind::Activation(_) | OperandKind::Weight => layout.offset(self.shape(), index),
            OperandKind::Bias | OperandKind::Scale => index,
        }
    }

    /// The indices in [`Self::shape`] of the element that lies at this offset.
    pub fn indices(&self, layout: Layout, mut offset: usize) -> [usize; 4] {
        let is_channels_last = layout == Layout::Nhwc && self.dims.len() == 4;
        let (sides, mut indices) = (self.shape().dims(), [0; 4]);
        for axis in if is_channels_last { [1, 3, 2, 0] } else { [3, 2, 1, 0] } {
            (indices[axis], offset) = (offset % sides[axis], offset / sides[axis]);
        }
        indices
    }

    /// That element as PyTorch would index it: `output[0, 3, 55, 0]`.
    pub fn element(&self, layout: Layout, offset: usize) -> String {
        format!("{}{:?}", self.name, &self.indices(layout, offset)[..self.dims.len()])
    }
}

impl Problem {
    /// The layer's weights, biases and scales.
    pub fn parameters(&self) -> Vec<Operand> {
        let channels = self.input.c;
        let of_conv = |conv: Conv, outer: usize, inner: usize| {
            let dims = [outer, inner / conv.groups, conv.k.y, conv.k.x];
            FilterNames::conv(conv.bias).operands(dims, conv.out_channels)
        };
        match self.operator {
            Operator::Conv(conv) => of_conv(conv, conv.out_channels, channels),
            Operator::ConvTransposed { conv, .. } => of_conv(conv, channels, conv.out_channels),
            Operator::Dwt(_) => Vec::new(),
            Operator::WtConv(layer) => {
                let depthwise =
                    |names: FilterNames, count| names.operands([count, 1, layer.k, layer.k], count);
                let levels = (0..layer.levels)
                    .flat_map(|index| depthwise(FilterNames::wtconv_level(index), 4 * channels));
                depthwise(FilterNames::wtconv_base(layer.bias), channels).into_iter().chain(levels).collect()
            }
        }
    }

    /// Everything that this pass is given or computes.
    pub fn operands(&self) -> Vec<Operand> {
        if let Operator::Dwt(dwt) = self.operator {
            return dwt.operands(self.input);
        }
        let pass = self.pass;
        let (input, output) = (self.input, self.output());
        let activations = [
            (names::INPUT, input, false, pass.wants_output() || pass.wants_parameter_gradients()),
            (
                names::OUTPUT_GRAD,
                output,
                false,
                pass.wants_input_gradient() || pass.wants_parameter_gradients(),
            ),
            (names::OUTPUT, output, true, pass.wants_output()),
            (names::INPUT_GRAD, input, true, pass.wants_input_gradient()),
        ];
        let mut operands: Vec<Operand> = activations
            .into_iter()
            .filter(|&(.., is_used)| is_used)
            .map(|(name, shape, is_result, _)| Operand {
                name: name.into(),
                dims: shape.dims().to_vec(),
                kind: OperandKind::Activation(shape),
                is_result,
            })
            .collect();
        operands.extend(self.parameters());
        if pass.wants_parameter_gradients() {
            let gradients = self.parameters().into_iter();
            operands.extend(gradients.map(|of| Operand {
                name: gradient_of(&of.name),
                is_result: true,
                ..of
            }));
        }
        operands
    }
}
