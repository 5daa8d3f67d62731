//! Values: their types, shapes and order in memory.

mod random;
mod values;

pub use random::Noise;
pub use values::{SharedValues, Stored, Values, ValuesMut};

use half::{bf16, f16};

/// How values are stored. Accumulators are always f32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum DType {
    #[default]
    F32,
    /// Stored as f32. An algorithm may round the operands of its multiplications to TF32.
    Tf32,
    F16,
    Bf16,
}

impl DType {
    pub const ALL: [Self; 4] = [Self::F32, Self::Tf32, Self::F16, Self::Bf16];

    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::Tf32 => "tf32",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::F32 | Self::Tf32 => 4,
            Self::F16 | Self::Bf16 => 2,
        }
    }

    /// The widest vector, in values and at most 16 bytes, whose width divides `count`.
    pub fn vector_width(self, count: usize) -> usize {
        (1 << count.trailing_zeros().min(4)).min(16 / self.bytes())
    }

    /// The smallest size that is stored at full precision, and the largest that is finite.
    pub fn range(self) -> [f32; 2] {
        match self {
            Self::F32 | Self::Tf32 => [f32::MIN_POSITIVE, f32::MAX],
            Self::F16 => [f16::MIN_POSITIVE, f16::MAX].map(f16::to_f32),
            Self::Bf16 => [bf16::MIN_POSITIVE, bf16::MAX].map(bf16::to_f32),
        }
    }

    /// The value as it reads back after being stored.
    pub fn round(self, value: f32) -> f32 {
        match self {
            Self::F32 | Self::Tf32 => value,
            Self::F16 => f16::from_f32(value).to_f32(),
            Self::Bf16 => bf16::from_f32(value).to_f32(),
        }
    }
}

/// How an input or output lies in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Layout {
    #[default]
    Nchw,
    Nhwc,
}

impl Layout {
    pub const ALL: [Self; 2] = [Self::Nchw, Self::Nhwc];

    pub fn name(self) -> &'static str {
        match self {
            Self::Nchw => "nchw",
            Self::Nhwc => "nhwc",
        }
    }

    /// Where the element with this NCHW index lies in memory.
    pub fn offset(self, shape: Shape, nchw_index: usize) -> usize {
        match self {
            Self::Nchw => nchw_index,
            Self::Nhwc => {
                let (plane, pixel) = (nchw_index / shape.pixels(), nchw_index % shape.pixels());
                (plane / shape.c * shape.pixels() + pixel) * shape.c + plane % shape.c
            }
        }
    }
}

/// A batch of `n` images, each `c` planes of `h` rows by `w` columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub n: usize,
    pub c: usize,
    pub h: usize,
    pub w: usize,
}

impl Shape {
    pub const fn new(n: usize, c: usize, h: usize, w: usize) -> Self {
        Self { n, c, h, w }
    }

    pub fn planes(self) -> usize {
        self.n * self.c
    }

    pub fn plane(self) -> Pair {
        Pair { y: self.h, x: self.w }
    }

    pub fn pixels(self) -> usize {
        self.h * self.w
    }

    pub fn elements(self) -> usize {
        self.planes() * self.pixels()
    }

    pub fn dims(self) -> [usize; 4] {
        [self.n, self.c, self.h, self.w]
    }

    /// What is left when only every `stride`-th row and column is kept, starting with the first.
    pub fn strided(self, stride: Pair) -> Self {
        Self { h: self.h.div_ceil(stride.y), w: self.w.div_ceil(stride.x), ..self }
    }

    /// The shape of one band after `levels` wavelet levels.
    pub fn at_level(self, levels: usize) -> Self {
        let Pair { y: h, x: w } = self.plane().at_level(levels);
        Self { h, w, ..self }
    }

    /// The shape of the four bands of one wavelet level; channel `4c + s` is band `s` of channel `c`.
    pub fn bands(self) -> Self {
        Self { c: 4 * self.c, ..self.at_level(1) }
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}x{}x{}x{}", self.n, self.c, self.h, self.w)
    }
}

/// A vertical and a horizontal count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Pair {
    pub y: usize,
    pub x: usize,
}

impl Pair {
    pub const ONE: Self = Self::both(1);

    pub const fn both(value: usize) -> Self {
        Self { y: value, x: value }
    }

    pub fn area(self) -> usize {
        self.y * self.x
    }

    pub fn zip(self, other: Self, combine: impl Fn(usize, usize) -> usize) -> Self {
        Self { y: combine(self.y, other.y), x: combine(self.x, other.x) }
    }

    /// The size of one band of such a plane after `levels` wavelet levels.
    pub fn at_level(self, levels: usize) -> Self {
        self.zip(Self::both(1 << levels), usize::div_ceil)
    }

    /// Axis 0 is `y`, and axis 1 is `x`.
    pub fn along(self, axis: usize) -> usize {
        [self.y, self.x][axis]
    }

    pub fn signed(self) -> [i64; 2] {
        [self.y as i64, self.x as i64]
    }

    /// The row and column at this index in a plane of this size.
    pub fn position(self, index: usize) -> Self {
        Self { y: index / self.x, x: index % self.x }
    }

    /// Every position in a plane of this size, row by row.
    pub fn positions(self) -> impl Iterator<Item = Self> + Clone {
        (0..self.area()).map(move |index| self.position(index))
    }

    /// The position, unless it lies outside a plane of this size.
    pub fn within(self, [y, x]: [i64; 2]) -> Option<Self> {
        Some(Self { y: y.try_into().ok()?, x: x.try_into().ok()? })
            .filter(|at| at.y < self.y && at.x < self.x)
    }
}

pub fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The least tile size that covers `count` in as few tiles as `most` does, so that the last one wastes least.
pub fn balanced_tile(count: usize, most: usize) -> usize {
    count.div_ceil(count.div_ceil(most))
}

impl std::fmt::Display for Pair {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.y == self.x { write!(f, "{}", self.y) } else { write!(f, "{}x{}", self.y, self.x) }
    }
}

/// A tensor as files hold it: f32, in PyTorch's shape and order.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub dims: Vec<usize>,
    pub values: Vec<f32>,
}

/// Tensors by their PyTorch names.
pub type Tensors = std::collections::BTreeMap<String, Tensor>;

/// A tensor as the planes of one picture: 1 × channels × height × width.
impl Tensor {
    pub fn of_planes(size: Pair, values: Vec<f32>) -> Self {
        Self { dims: vec![1, values.len() / size.area(), size.y, size.x], values }
    }

    pub fn shape(&self) -> Shape {
        Shape::new(self.dims[0], self.dims[1], self.dims[2], self.dims[3])
    }

    pub fn size(&self) -> Pair {
        self.shape().plane()
    }

    pub fn plane(&self, channel: usize) -> &[f32] {
        let area = self.size().area();
        &self.values[channel * area..][..area]
    }

    /// These rows of a plane, one after another.
    pub fn rows(&self, channel: usize, rows: &[usize]) -> Vec<f32> {
        let (plane, width) = (self.plane(channel), self.size().x);
        Vec::from_iter(rows.iter().map(|row| &plane[row * width..][..width])).concat()
    }

    /// One pixel's value in each channel.
    pub fn pixel(&self, Pair { y, x }: Pair) -> impl Iterator<Item = f32> {
        self.values.iter().skip(y * self.size().x + x).step_by(self.size().area()).copied()
    }

    pub fn minus(mut self, other: &Self) -> Self {
        self.values.iter_mut().zip(&other.values).for_each(|(value, other)| *value -= other);
        self
    }
}
