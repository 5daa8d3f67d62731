//! A problem's fields by name, so that any of them can be swept.

use super::{Conv, Operator, Problem, ProblemError, parse};
use crate::compute::tensor::Pair;

/// `size` is the height and the width together. The other names are those of the problem's text.
const SIDES: [&str; 5] = ["batch", "channels", "size", "height", "width"];

impl Problem {
    /// The fields that can be swept, each with values to suggest.
    pub fn fields(&self) -> Vec<(&'static str, &'static str)> {
        const SIZES: &str = "7, 14, 28, 56, 112";
        let sides =
            SIDES.into_iter().zip(["1, 2, 4, 8, 16, 32", "16, 32, 64, 128, 256", SIZES, SIZES, SIZES]);
        let (levels, wavelet) = (("levels", "1, 2, 3, 4, 5"), ("wavelet", "haar, db2, db4, db8"));
        let (k, stride) = (("k", "1, 3, 5, 7"), ("stride", "1, 2, 3, 4"));
        let own: &[_] = match self.operator {
            Operator::WtConv(_) => &[levels, k, stride, wavelet],
            Operator::Dwt(_) => &[levels, wavelet, ("mode", "zero, symmetric, periodic, periodization")],
            Operator::Conv(_) | Operator::ConvTransposed { .. } => &[
                ("out", "16, 32, 64, 128, 256"),
                k,
                stride,
                ("dilation", "1, 2, 4, 8"),
                ("pad", "0, 1, 2, 3"),
                ("groups", "1, 2, 4, 8"),
            ],
        };
        let common = [
            ("dtype", "f32, tf32, f16, bf16"),
            ("layout", "nchw, nhwc"),
            ("pass", "forward, dgrad, wgrad, train"),
        ];
        sides.chain(own.iter().copied()).chain(common).collect()
    }

    /// The problem with one field changed. A depthwise layer stays depthwise, and `same` padding stays `same`.
    pub fn with(&self, field: &str, value: &str) -> Result<Self, ProblemError> {
        let mut changed = match SIDES.contains(&field) {
            true => self.with_side(field, value)?,
            false => {
                let (text, key) = (self.to_string(), format!("{field}="));
                let others: Vec<&str> = text.split(' ').filter(|word| !word.starts_with(&key)).collect();
                // The layer may be valid only once its padding has followed the filter.
                parse::unvalidated(&format!("{} {key}{value}", others.join(" ")))?
            }
        };
        let same_padding = |conv: &Conv| {
            let total = conv.k.zip(conv.dilation, |k, dilation| k.saturating_sub(1).saturating_mul(dilation));
            [Pair { y: total.y / 2, x: total.x / 2 }, total.zip(Pair::both(2), usize::div_ceil)]
        };
        if let (Operator::Conv(old), Operator::Conv(new)) = (self.operator, &mut changed.operator)
            && field != "pad"
            && old.k != Pair::ONE
            && [old.pad_before, old.pad_after] == same_padding(&old)
        {
            [new.pad_before, new.pad_after] = same_padding(new);
        }
        changed.validate().map(|()| changed)
    }

    fn with_side(mut self, field: &str, value: &str) -> Result<Self, ProblemError> {
        let size = value
            .parse()
            .map_err(|_| ProblemError(format!("'{value}' is not valid: {field} takes a whole number")))?;
        match field {
            "batch" => self.input.n = size,
            "channels" => self.set_channels(size),
            "height" => self.input.h = size,
            "width" => self.input.w = size,
            _ => (self.input.h, self.input.w) = (size, size),
        }
        Ok(self)
    }

    /// A depthwise layer stays depthwise.
    pub fn set_channels(&mut self, channels: usize) {
        if let Operator::Conv(conv) | Operator::ConvTransposed { conv, .. } = &mut self.operator
            && (conv.groups, conv.out_channels) == (self.input.c, self.input.c)
        {
            (conv.groups, conv.out_channels) = (channels, channels);
        }
        self.input.c = channels;
    }

    /// For a WTConv layer, the depthwise 7×7 that it is meant to replace.
    pub fn replaced_layer(&self) -> Option<Self> {
        let (Operator::WtConv(layer), channels) = (self.operator, self.input.c) else { return None };
        let text = format!(
            "conv {} out={channels} groups={channels} k=7 pad=3 stride={} bias={}",
            self.input, layer.stride, layer.bias
        );
        Some(Self { operator: text.parse::<Self>().ok()?.operator, ..*self })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_field_keeps_the_layers_kind() {
        let with = |text: &str, field, value| {
            text.parse::<Problem>().unwrap().with(field, value).map(|it| it.to_string())
        };
        let depthwise = "conv 1x8x9x9 out=8 k=3 pad=1 groups=8";
        assert_eq!(with(depthwise, "channels", "4").unwrap(), "conv 1x4x9x9 out=4 k=3 pad=1 groups=4");
        assert_eq!(with(depthwise, "k", "4").unwrap(), "conv 1x8x9x9 out=8 k=4 pad=1,1,2,2 groups=8");
        assert_eq!(
            with("conv 1x8x9x9 out=8 k=3", "dilation", "2").unwrap(),
            "conv 1x8x9x9 out=8 k=3 dilation=2"
        );
        // With their old padding, these filters would not fit the plane.
        assert_eq!(with(depthwise, "k", "13").unwrap(), "conv 1x8x9x9 out=8 k=13 pad=6 groups=8");
        assert_eq!(
            with(depthwise, "dilation", "8").unwrap(),
            "conv 1x8x9x9 out=8 k=3 pad=8 dilation=8 groups=8"
        );
        for (field, value) in
            [("batch", "0"), ("levels", "2"), ("k", "0"), ("dilation", "99999999999999999999")]
        {
            assert!(with(depthwise, field, value).is_err(), "{field}={value}");
        }
    }

    #[test]
    fn every_suggested_value_is_one_that_its_field_takes() {
        for text in
            ["conv 1x16x32x32 out=32 k=3 pad=1", "convt 1x16x8x8 out=8 k=4", "wtconv 1x2x8x8", "dwt 1x2x8x8"]
        {
            let problem: Problem = text.parse().unwrap();
            for (field, values) in problem.fields() {
                let changed: std::collections::HashSet<_> =
                    values.split(", ").map(|value| problem.with(field, value).unwrap()).collect();
                assert_eq!(changed.len(), values.split(", ").count(), "{text}, {field}");
            }
        }
    }
}
