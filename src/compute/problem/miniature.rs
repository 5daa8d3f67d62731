//! A problem made small enough to work by hand, and whole numbers to work it with.

use super::{Conv, Operand, OperandKind, Operator, Pass, Problem, WtConv};
use crate::compute::tensor::{Noise, Pair, Shape};

/// Planes of up to this many pixels a side are worked as they are.
const SMALL_SIDE: usize = 12;
/// A larger plane is cut down until the output has this many.
const OUTPUTS: usize = 4;
const MOST_SIDE: usize = 24;
/// The most pixels that a dilated filter, a wavelet, a stride or the padding may span.
const MOST_SPAN: usize = 13;

impl Problem {
    /// The same layer on one channel of one image.
    pub fn one_plane(&self) -> Self {
        let narrow = |conv| Conv { out_channels: 1, groups: 1, ..conv };
        let operator = match self.operator {
            Operator::Conv(conv) => Operator::Conv(narrow(conv)),
            Operator::ConvTransposed { conv, outpad } => {
                Operator::ConvTransposed { conv: narrow(conv), outpad }
            }
            other => other,
        };
        let pass = if self.pass == Pass::Train { Pass::Forward } else { self.pass };
        Self { pass, ..Self::with_defaults(operator, Shape { n: 1, c: 1, ..self.input }) }
    }

    pub fn has_small_planes(&self) -> bool {
        self.longest_side() <= SMALL_SIDE
    }

    fn longest_side(&self) -> usize {
        [self.input, self.output()].iter().map(|shape| shape.h.max(shape.w)).max().unwrap_or(0)
    }

    /// The same layer on one small plane. WTConv is worked forward only. The error follows "The layer".
    pub fn miniature(&self) -> Result<Self, String> {
        let mut small = self.one_plane();
        let spans = match &mut small.operator {
            Operator::Conv(conv) | Operator::ConvTransposed { conv, .. } => {
                vec![conv.span(), conv.stride, conv.pad_before, conv.pad_after]
            }
            Operator::WtConv(WtConv { k, wavelet, stride, levels, .. }) => {
                small.pass = Pass::Forward;
                // Three levels take a plane of 8×8 down to one pixel.
                *levels = if self.has_small_planes() { *levels } else { 3.min(*levels) };
                vec![Pair::both(*k), Pair::both(wavelet.taps()), *stride]
            }
            Operator::Dwt(_) => return Err("is a plain transform, which the Wavelets view shows".into()),
        };
        if spans.iter().any(|span| span.y.max(span.x) > MOST_SPAN) {
            return Err(format!("has a filter, a stride or padding of more than {MOST_SPAN} pixels"));
        }
        if !self.has_small_planes() {
            let least = if matches!(self.operator, Operator::WtConv(_)) { 8 } else { 3 };
            let [h, w] = [0, 1].map(|axis| {
                let outputs =
                    |side| Self { input: Shape { h: side, w: side, ..small.input }, ..small }.output();
                let enough = (least..=MOST_SIDE).find(|&side| outputs(side).plane().along(axis) >= OUTPUTS);
                enough.unwrap_or(MOST_SIDE).min(self.input.plane().along(axis))
            });
            small.input = Shape { h, w, ..small.input };
        }
        match small.longest_side() <= MOST_SIDE && small.output().pixels() > 0 {
            true => Ok(small),
            false => Err(format!("needs planes of more than {MOST_SIDE} pixels a side")),
        }
    }

    /// A small whole number for an element of a given operand.
    pub fn whole_number(&self, operand: &Operand, index: usize) -> f64 {
        let key = operand.name.bytes().map(u64::from).sum();
        let share = Noise { key, centre: 0.5, amplitude: 0.499 }.at(index);
        let one_of = |choices: &[f64]| choices[(share * choices.len() as f32) as usize];
        match (operand.kind, self.operator) {
            // Haar's filters halve, so multiples of four keep two levels whole. On a disc, the bands show edges.
            (OperandKind::Activation(shape), Operator::WtConv(_)) => {
                let Pair { y, x } = shape.plane().position(index);
                let distance = (y as f32 / shape.h as f32 - 0.36).hypot(x as f32 / shape.w as f32 - 0.49);
                4.0 * f64::from(u8::from(distance < 0.26) + u8::from(distance < 0.4))
            }
            (OperandKind::Weight, Operator::WtConv(_)) => one_of(&[-1.0, 0.0, 1.0]),
            // Here a zero could be mistaken for padding.
            (OperandKind::Activation(_), _) => one_of(&[1.0, 2.0, 3.0, 4.0, 5.0]),
            (OperandKind::Weight, _) => one_of(&[-2.0, -1.0, 1.0, 2.0, 3.0]),
            (OperandKind::Bias, _) => 1.0,
            (OperandKind::Scale, _) => 2.0,
        }
    }
}
