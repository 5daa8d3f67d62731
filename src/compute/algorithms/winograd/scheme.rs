//! Winograd's minimal filtering algorithms, as Lavin and Gray give them: Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A.

use crate::compute::plan::{Constants, constants};

/// F(m×m, r×r).
pub struct Scheme {
    /// Bᵀ.
    pub data: Matrix,
    /// G.
    pub filter: Matrix,
    /// Aᵀ.
    pub result: Matrix,
    /// Its tolerance as a multiple of direct convolution's: in f32, and in the other types. Those lose more,
    /// because the transformed values are rounded to the type before they are multiplied.
    pub error_growth: [f64; 2],
}

#[derive(Clone, Copy)]
pub struct Matrix {
    rows: &'static [&'static [f64]],
    is_mirrored: bool,
}

const fn matrix(rows: &'static [&'static [f64]]) -> Matrix {
    Matrix { rows, is_mirrored: false }
}

/// F(2×2, 3×3), from the points 0, ±1 and ∞.
pub const F2: Scheme = Scheme {
    data: matrix(&[&[1., 0., -1., 0.], &[0., 1., 1., 0.], &[0., -1., 1., 0.], &[0., 1., 0., -1.]]),
    filter: matrix(&[&[1., 0., 0.], &[0.5, 0.5, 0.5], &[0.5, -0.5, 0.5], &[0., 0., 1.]]),
    result: matrix(&[&[1., 1., 1., 0.], &[0., 1., -1., -1.]]),
    error_growth: [1.0, 2.5],
};

/// F(3×3, 2×2), from the same points.
pub const F3: Scheme = Scheme {
    data: F2.data,
    filter: matrix(&[&[1., 0.], &[0.5, 0.5], &[0.5, -0.5], &[0., 1.]]),
    result: matrix(&[&[1., 1., 1., 0.], &[0., 1., -1., 0.], &[0., 1., 1., -1.]]),
    error_growth: [1.5, 2.5],
};

/// F(4×4, 3×3), from the points 0, ±1, ±2 and ∞.
#[rustfmt::skip]
pub const F4: Scheme = Scheme {
    data: matrix(&[
        &[4.,  0., -5.,  0., 1., 0.],
        &[0., -4., -4.,  1., 1., 0.],
        &[0.,  4., -4., -1., 1., 0.],
        &[0., -2., -1.,  2., 1., 0.],
        &[0.,  2., -1., -2., 1., 0.],
        &[0.,  4.,  0., -5., 0., 1.],
    ]),
    filter: matrix(&[
        &[ 1. / 4.,   0.,        0.     ],
        &[-1. / 6.,  -1. / 6.,  -1. / 6.],
        &[-1. / 6.,   1. / 6.,  -1. / 6.],
        &[ 1. / 24.,  1. / 12.,  1. / 6.],
        &[ 1. / 24., -1. / 12.,  1. / 6.],
        &[ 0.,        0.,        1.     ],
    ]),
    result: matrix(&[
        &[1., 1.,  1., 1.,  1., 0.],
        &[0., 1., -1., 2., -2., 0.],
        &[0., 1.,  1., 4.,  4., 0.],
        &[0., 1., -1., 8., -8., 1.],
    ]),
    error_growth: [4.0, 12.0],
};

/// F(6×6, 3×3), from the points 0, ±1, ±2, ±½ and ∞.
#[rustfmt::skip]
pub const F6: Scheme = Scheme {
    data: matrix(&[
        &[1.,  0.,  -5.25,  0.,    5.25,  0.,   -1., 0.],
        &[0.,  1.,   1.,   -4.25, -4.25,  1.,    1., 0.],
        &[0., -1.,   1.,    4.25, -4.25, -1.,    1., 0.],
        &[0.,  0.5,  0.25, -2.5,  -1.25,  2.,    1., 0.],
        &[0., -0.5,  0.25,  2.5,  -1.25, -2.,    1., 0.],
        &[0.,  2.,   4.,   -2.5,  -5.,    0.5,   1., 0.],
        &[0., -2.,   4.,    2.5,  -5.,   -0.5,   1., 0.],
        &[0., -1.,   0.,    5.25,  0.,   -5.25,  0., 1.],
    ]),
    filter: matrix(&[
        &[ 1.,         0.,         0.      ],
        &[-2. / 9.,   -2. / 9.,   -2. / 9. ],
        &[-2. / 9.,    2. / 9.,   -2. / 9. ],
        &[ 1. / 90.,   1. / 45.,   2. / 45.],
        &[ 1. / 90.,  -1. / 45.,   2. / 45.],
        &[32. / 45.,  16. / 45.,   8. / 45.],
        &[32. / 45., -16. / 45.,   8. / 45.],
        &[ 0.,         0.,         1.      ],
    ]),
    result: matrix(&[
        &[1., 1.,  1.,  1.,   1., 1.,        1.,       0.],
        &[0., 1., -1.,  2.,  -2., 1. / 2.,  -1. / 2.,  0.],
        &[0., 1.,  1.,  4.,   4., 1. / 4.,   1. / 4.,  0.],
        &[0., 1., -1.,  8.,  -8., 1. / 8.,  -1. / 8.,  0.],
        &[0., 1.,  1., 16.,  16., 1. / 16.,  1. / 16., 0.],
        &[0., 1., -1., 32., -32., 1. / 32., -1. / 32., 1.],
    ]),
    error_growth: [7.0, 24.0],
};

impl Matrix {
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub fn columns(&self) -> usize {
        self.rows[0].len()
    }

    pub fn at(&self, row: usize, column: usize) -> f32 {
        self.exactly_at(row, column) as f32
    }

    pub fn exactly_at(&self, row: usize, column: usize) -> f64 {
        self.rows[row][if self.is_mirrored { self.columns() - 1 - column } else { column }]
    }

    /// The matrix for a filter that is read backwards.
    pub fn mirrored(self) -> Self {
        Self { is_mirrored: true, ..self }
    }

    /// To transform one square, with a multiply-add for each coefficient that is not zero.
    pub fn flops(&self) -> u64 {
        (2 * self.values().filter(|&value| value != 0.0).count() * (self.rows() + self.columns())) as u64
    }

    pub fn constants(&self) -> Constants {
        constants!(ROWS = self.rows(), COLUMNS = self.columns(), VALUES = Vec::from_iter(self.values()))
    }

    pub fn values(&self) -> impl Iterator<Item = f32> {
        (0..self.rows() * self.columns()).map(|index| self.at(index / self.columns(), index % self.columns()))
    }
}
