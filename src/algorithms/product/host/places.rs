//! Reading and writing a block of a view on the CPU, as a dense panel of f32.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use half::{bf16, f16};

use crate::algorithms::product::{DIMENSIONS, Digits, View, X, Y};
use crate::tensor::{SharedValues, Values};

/// A position in a view's array, or a distance there.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    pub at: [i64; DIMENSIONS],
    /// In memory, along the dimensions that are not spread.
    pub offset: i64,
    pub is_invalid: bool,
}

impl Place {
    /// How far this value of an index is from its zero.
    pub fn of(view: &View, digits: &Digits, mut index: usize) -> Self {
        digits.axes.iter().fold(Self::default(), |place, axis| {
            let digit = index / axis.span;
            index %= axis.span;
            let is_invalid = place.is_invalid || digit >= axis.size;
            Self { is_invalid, ..place.moved(view, axis.dimension, digit as i64 * axis.step) }
        })
    }

    /// A point's place within its square.
    pub fn of_point(view: &View, point: usize) -> Self {
        Self::default().moved(view, Y, (point / view.square) as i64).moved(
            view,
            X,
            (point % view.square) as i64,
        )
    }

    fn moved(mut self, view: &View, dimension: usize, by: i64) -> Self {
        self.at[dimension] += by;
        if view.array.spreads[dimension] == 1 {
            self.offset += by * view.array.strides[dimension] as i64;
        }
        self
    }

    fn plus(self, other: Self) -> Self {
        Self {
            at: std::array::from_fn(|dimension| self.at[dimension] + other.at[dimension]),
            offset: self.offset + other.offset,
            is_invalid: self.is_invalid || other.is_invalid,
        }
    }
}

/// Some lines and elements of one of a view's matrices. Its panels have a row for each line.
pub struct Block<'a> {
    view: &'a View,
    checked: Vec<usize>,
    start: Place,
    /// The lines and the elements, with those last that are nearer in memory.
    outer: Vec<Place>,
    inner: Vec<Place>,
    /// The distance in a panel along each of the two.
    panel_strides: [usize; 2],
    /// The corners of the box that holds `inner`, if all those are valid and nothing is spread.
    corners: Option<[Place; 2]>,
}

impl<'a> Block<'a> {
    pub fn new(view: &'a View, batch: usize, lines: Range<usize>, elements: Range<usize>) -> Self {
        let places =
            |digits, range: Range<usize>| range.map(|index| Place::of(view, digits, index)).collect();
        let length = elements.len();
        let (lines, elements): (Vec<Place>, Vec<Place>) =
            (places(&view.lines, lines), places(&view.elements, elements));
        let (outer, inner, panel_strides) = if view.is_along_lines() {
            (elements, lines, [1, length])
        } else {
            (lines, elements, [length, 1])
        };
        let corner = |pick: fn(i64, i64) -> i64| Place {
            at: std::array::from_fn(|along| {
                inner.iter().map(|place| place.at[along]).reduce(pick).unwrap_or(0)
            }),
            ..Place::default()
        };
        let is_plain = !view.array.is_spread() && inner.iter().all(|place| !place.is_invalid);
        let batch = Place::of(view, &view.batches, batch);
        Self {
            view,
            checked: (0..DIMENSIONS).filter(|&dimension| view.is_checked(dimension)).collect(),
            start: (0..DIMENSIONS).fold(batch, |place, along| place.moved(view, along, view.origin[along])),
            corners: is_plain.then(|| [corner(i64::min), corner(i64::max)]),
            outer,
            inner,
            panel_strides,
        }
    }

    pub fn len(&self) -> usize {
        self.outer.len() * self.inner.len()
    }

    /// Adds the entries, each moved by `shift`, to the panel.
    pub fn add_to(&self, panel: &mut [f32], values: Values<'_>, shift: Place) {
        match values {
            Values::F32(values) => self.for_each(shift, |index, offset| panel[index] += values[offset]),
            Values::F16(values) => {
                self.for_each(shift, |index, offset| panel[index] += values[offset].to_f32())
            }
            Values::Bf16(values) => {
                self.for_each(shift, |index, offset| panel[index] += values[offset].to_f32())
            }
        }
    }

    pub fn read(&self, values: Values<'_>, shift: Place) -> Vec<f32> {
        let mut panel = vec![0.0; self.len()];
        self.add_to(&mut panel, values, shift);
        panel
    }

    pub fn write(&self, panel: &[f32], values: SharedValues<'_>, shift: Place) {
        match values {
            SharedValues::F32(bits) => {
                self.for_each(shift, |index, at| bits[at].store(panel[index].to_bits(), Relaxed))
            }
            SharedValues::F16(bits) => {
                self.for_each(shift, |index, at| {
                    bits[at].store(f16::from_f32(panel[index]).to_bits(), Relaxed)
                });
            }
            SharedValues::Bf16(bits) => {
                self.for_each(shift, |index, at| {
                    bits[at].store(bf16::from_f32(panel[index]).to_bits(), Relaxed)
                });
            }
        }
    }

    /// Visits the index in a panel and the offset in memory of each entry that is inside the array.
    fn for_each(&self, shift: Place, mut visit: impl FnMut(usize, usize)) {
        let ([outer_stride, inner_stride], start) = (self.panel_strides, self.start.plus(shift));
        for (row, outer) in self.outer.iter().enumerate() {
            let first = start.plus(*outer);
            let entries = self
                .inner
                .iter()
                .enumerate()
                .map(|(i, inner)| (row * outer_stride + i * inner_stride, inner));
            let is_inside = |inner: &Place| self.position(&first, inner).is_some();
            if self.corners.is_some_and(|corners| corners.iter().all(is_inside)) {
                entries.for_each(|(index, inner)| visit(index, (first.offset + inner.offset) as usize));
            } else {
                entries.for_each(|(index, inner)| {
                    self.position(&first, inner).into_iter().for_each(|at| visit(index, at))
                });
            }
        }
    }

    fn position(&self, first: &Place, inner: &Place) -> Option<usize> {
        let (array, mut offset) = (&self.view.array, first.offset + inner.offset);
        for &dimension in &self.checked {
            let (along, spread) =
                ((first.at[dimension] + inner.at[dimension]) as usize, array.spreads[dimension]);
            if along >= array.extent(dimension) || (spread > 1 && !along.is_multiple_of(spread)) {
                return None;
            }
            if spread > 1 {
                offset += (along / spread * array.strides[dimension]) as i64;
            }
        }
        (!first.is_invalid && !inner.is_invalid).then_some(offset as usize)
    }
}
