//! Reading and writing a block of a view on the CPU, as a dense panel of f32.

use std::ops::Range;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use half::{bf16, f16};

use crate::compute::algorithms::gemm::modes::LayoutMode;
use crate::compute::algorithms::gemm::{Coord, DIMENSIONS, Modes, View};
use crate::compute::simd;
use crate::compute::tensor::{SharedValues, Values};

/// Consecutive entries that are evenly spaced in memory, so that one bounds check serves all of them.
struct Segment {
    /// The index of its first entry within the block.
    index: usize,
    first: Coord,
    length: i64,
}

/// The longest segment along an index's innermost mode.
fn segment_length(view: &View, mode: &LayoutMode) -> usize {
    if mode.span == 1 && view.array.spreads[mode.dimension] == 1 { mode.size } else { 1 }
}

/// Some rows and columns of one of a view's matrices, and how they map to a panel.
pub struct Block<'a> {
    view: &'a View,
    checked: Vec<usize>,
    start: Coord,
    /// The rows and the columns. Whichever is cheaper to go along is the inner one, and is cut into segments.
    outer: Vec<Coord>,
    inner: Vec<Segment>,
    /// Outer entries this far apart meet the array's edges alike, as one tap does in every channel.
    period: usize,
    mode: LayoutMode,
    is_column_major: bool,
    /// The distance in a panel from one outer entry to the next, and from one inner entry.
    panel_strides: [usize; 2],
    pub len: usize,
}

impl<'a> Block<'a> {
    /// Its panels are row-major.
    pub fn new(view: &'a View, batch: usize, rows: Range<usize>, columns: Range<usize>) -> Self {
        let (len, length) = (rows.len() * columns.len(), columns.len());
        // An entry costs its share of a cache line, and its share of its segment's bounds check.
        let cost = |modes: &Modes| {
            let cost = |mode: &LayoutMode| {
                view.memory_stride(mode).unsigned_abs().min(16) + 64 / segment_length(view, mode) as u64
            };
            modes.list.last().map_or(u64::MAX, cost)
        };
        let is_column_major = cost(&view.rows) < cost(&view.columns);
        let ((outer_modes, outer), (modes, inner), panel_strides) = match is_column_major {
            true => ((&view.columns, columns), (&view.rows, rows), [1, length]),
            false => ((&view.rows, rows), (&view.columns, columns), [length, 1]),
        };
        let mode =
            modes.list.last().copied().unwrap_or(LayoutMode { dimension: 0, size: 1, stride: 1, span: 1 });
        let is_even = segment_length(view, &mode) > 1;
        let (mut segments, mut index) = (Vec::new(), inner.start);
        while index < inner.end {
            let first = Coord::of(view, modes, index);
            let value = modes.list.iter().rev().skip(1).rfold(index, |rest, outer| rest % outer.span);
            let length =
                if is_even && !first.is_invalid { (mode.size - value).min(inner.end - index) } else { 1 };
            segments.extend((!first.is_invalid).then_some(Segment {
                index: index - inner.start,
                first,
                length: length as i64,
            }));
            index += length;
        }
        let batch = Coord::of(view, &view.batches, batch);
        let checked = Vec::from_iter((0..DIMENSIONS).filter(|&dimension| view.is_checked(dimension)));
        let outer = Vec::from_iter(outer.map(|index| Coord::of(view, outer_modes, index)));
        let are_alike = |(a, b): (&Coord, &Coord)| checked.iter().all(|&along| a.at[along] == b.at[along]);
        let repeats = |&period: &usize| outer.iter().zip(&outer[period..]).all(are_alike);
        Self {
            view,
            period: (1..outer.len()).find(repeats).unwrap_or(outer.len()),
            checked,
            start: (0..DIMENSIONS).fold(batch, |coord, along| coord.moved(view, along, view.origin[along])),
            outer,
            inner: segments,
            mode,
            is_column_major,
            panel_strides,
            len,
        }
    }

    /// Lays its panels out along the inner index, and returns their strides between rows and between columns.
    pub fn in_memory_order(mut self) -> (Self, [usize; 2]) {
        let inner = self.len / self.outer.len();
        self.panel_strides = [inner, 1];
        let strides = if self.is_column_major { [1, inner] } else { [inner, 1] };
        (self, strides)
    }

    /// Adds the entries, each moved by `shift`, to the panel.
    pub fn add_to(&self, panel: &mut [f32], values: Values<'_>, shift: Coord) {
        match values {
            Values::F32(values) => {
                self.for_each_transfer(shift, |transfer| transfer.add(panel, values, |value| value))
            }
            Values::F16(values) => {
                self.for_each_transfer(shift, |transfer| transfer.add(panel, values, f16::to_f32_const))
            }
            Values::Bf16(values) => {
                self.for_each_transfer(shift, |transfer| transfer.add(panel, values, bf16::to_f32))
            }
        }
    }

    pub fn read(&self, values: Values<'_>, shift: Coord) -> Vec<f32> {
        let mut panel = vec![0.0; self.len];
        match values {
            Values::F32(values) => {
                self.for_each_transfer(shift, |transfer| transfer.copy(&mut panel, values))
            }
            _ => self.add_to(&mut panel, values, shift),
        }
        panel
    }

    pub fn write(&self, panel: &[f32], values: SharedValues<'_>, shift: Coord) {
        self.for_each_transfer(shift, |transfer| match values {
            _ if transfer.is_contiguous() => {
                store_run(values, transfer.offset, &panel[transfer.index..][..transfer.length])
            }
            SharedValues::F32(bits) => {
                transfer.store(panel, bits, |value, to| to.store(value.to_bits(), Relaxed))
            }
            SharedValues::F16(bits) => {
                transfer.store(panel, bits, |value, to| to.store(f16::from_f32(value).to_bits(), Relaxed))
            }
            SharedValues::Bf16(bits) => {
                transfer.store(panel, bits, |value, to| to.store(bf16::from_f32(value).to_bits(), Relaxed))
            }
        });
    }

    fn for_each_transfer(&self, shift: Coord, mut visit: impl FnMut(Transfer)) {
        let ([outer_stride, panel_stride], stride) =
            (self.panel_strides, self.view.memory_stride(&self.mode));
        let start = self.start.plus(shift);
        let mut clipped = Vec::with_capacity(self.inner.len());
        for (first_row, first) in self.outer[..self.period].iter().enumerate().filter(|_| !start.is_invalid) {
            clipped.clear();
            clipped.extend(self.inner.iter().filter_map(|segment| {
                let (offset, inside) = self.inside(start.plus(*first).plus(segment.first), segment.length)?;
                let index = (segment.index + inside.start as usize) * panel_stride;
                Some((
                    index,
                    offset + inside.start * stride - first.offset,
                    (inside.end - inside.start) as usize,
                ))
            }));
            let rows = self.outer.iter().enumerate().skip(first_row).step_by(self.period);
            for (row, outer) in rows.filter(|(_, outer)| !outer.is_invalid) {
                for &(index, offset, length) in &clipped {
                    let (index, offset) = (row * outer_stride + index, (outer.offset + offset) as usize);
                    visit(Transfer { index, panel_stride, offset, stride: stride as isize, length });
                }
            }
        }
    }

    /// A segment's offset in memory, and which of its entries are inside the array, if any is.
    fn inside(&self, first: Coord, length: i64) -> Option<(i64, Range<i64>)> {
        let (array, mut offset, mut inside) = (&self.view.array, first.offset, 0..length);
        for &dimension in &self.checked {
            let (at, extent, spread) =
                (first.at[dimension], array.extent(dimension) as i64, array.spreads[dimension] as i64);
            if dimension == self.mode.dimension && length > 1 && self.mode.stride != 0 {
                // A negative stride is a positive one in the mirrored array.
                let (at, step) =
                    (if self.mode.stride > 0 { at } else { extent - 1 - at }, self.mode.stride.abs());
                let first_at = |bound: i64| if at >= bound { 0 } else { (bound - at + step - 1) / step };
                let is_past = at + (length - 1) * step >= extent;
                inside = first_at(0)..if is_past { first_at(extent) } else { length };
            } else if !(0..extent).contains(&at) || (spread > 1 && at % spread != 0) {
                return None;
            } else if spread > 1 {
                offset += at / spread * array.strides[dimension] as i64;
            }
        }
        (!inside.is_empty()).then_some((offset, inside))
    }
}

/// The part of a segment that is inside the array, with its place in a panel and in memory.
struct Transfer {
    index: usize,
    panel_stride: usize,
    offset: usize,
    stride: isize,
    length: usize,
}

impl Transfer {
    fn entries(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.length).map(|i| {
            (self.index + i * self.panel_stride, self.offset.wrapping_add_signed(i as isize * self.stride))
        })
    }

    fn is_contiguous(&self) -> bool {
        (self.panel_stride, self.stride) == (1, 1)
    }

    /// The usual strides have loops of their own, which use vectors.
    fn copy(&self, panel: &mut [f32], values: &[f32]) {
        let (target, source) = (&mut panel[self.index..], &values[self.offset..]);
        match (self.panel_stride, self.stride) {
            (1, 1) => target[..self.length].copy_from_slice(&source[..self.length]),
            (1, 2) => {
                simd::copy_rows((target, self.length), (source, [2 * self.length, 2]), [1, self.length])
            }
            _ => self.entries().for_each(|(index, offset)| panel[index] = values[offset]),
        }
    }

    fn add<T: Copy>(&self, panel: &mut [f32], values: &[T], widen: impl Fn(T) -> f32) {
        if self.is_contiguous() {
            let pairs = panel[self.index..][..self.length].iter_mut().zip(&values[self.offset..]);
            pairs.for_each(|(sum, value)| *sum += widen(*value));
        } else {
            self.entries().for_each(|(index, offset)| panel[index] += widen(values[offset]));
        }
    }

    fn store<T>(&self, panel: &[f32], target: &[T], store: impl Fn(f32, &T)) {
        self.entries().for_each(|(index, offset)| store(panel[index], &target[offset]));
    }
}

/// Stores consecutive values of a result, which no other thread may touch.
#[inline]
#[allow(unsafe_code, reason = "atomic stores cannot be vectorised")]
pub fn store_run(target: SharedValues<'_>, offset: usize, values: &[f32]) {
    let narrowed = |bits: &[AtomicU16], narrow: fn(f32) -> u16| {
        bits[offset..][..values.len()]
            .iter()
            .zip(values)
            .for_each(|(to, &value)| to.store(narrow(value), Relaxed))
    };
    match target {
        SharedValues::F32(bits) => {
            let target = &bits[offset..][..values.len()];
            // SAFETY: both slices have this length, and atomics may be written through a shared reference. No
            // other thread touches these, since each entry of a result belongs to one work tile.
            unsafe { values.as_ptr().copy_to_nonoverlapping(target.as_ptr().cast_mut().cast(), values.len()) }
        }
        SharedValues::F16(bits) => narrowed(bits, |value| f16::from_f32(value).to_bits()),
        SharedValues::Bf16(bits) => narrowed(bits, |value| bf16::from_f32(value).to_bits()),
    }
}
