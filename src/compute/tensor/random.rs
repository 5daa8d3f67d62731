//! A counter-based generator, so that any element of an input can be recomputed on its own.
//! `cuda/measure/fill.cu` computes the same values on the GPU.

/// An endless sequence of values, uniform in `centre ± amplitude`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Noise {
    pub key: u64,
    pub centre: f32,
    pub amplitude: f32,
}

impl Noise {
    /// Every value is a NaN.
    pub const POISON: Self = Self { key: 0, centre: f32::NAN, amplitude: 0.0 };

    pub fn at(self, index: usize) -> f32 {
        // SplitMix64's output function, of which the top 24 bits fill an f32 exactly.
        let mut bits = (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(self.key);
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        let unit = (bits >> 40) as f64 / f64::from(1 << 23) - 1.0;
        // In f64 the product is exact, so it does not matter whether a device fuses it with the sum.
        (unit * f64::from(self.amplitude) + f64::from(self.centre)) as f32
    }
}
