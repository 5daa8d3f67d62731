//! Borrowed values of a type that is known only at run time, read and written as f32.

use std::ops::Range;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

#[derive(Clone, Copy)]
pub enum Values<'a> {
    F32(&'a [f32]),
    F16(&'a [f16]),
    Bf16(&'a [bf16]),
}

pub enum ValuesMut<'a> {
    F32(&'a mut [f32]),
    F16(&'a mut [f16]),
    Bf16(&'a mut [bf16]),
}

impl<'a> Values<'a> {
    pub fn len(self) -> usize {
        match self {
            Self::F32(values) => values.len(),
            Self::F16(values) => values.len(),
            Self::Bf16(values) => values.len(),
        }
    }

    /// Fills `target` with the values from `start` on.
    pub fn read(self, start: usize, target: &mut [f32]) {
        let range = start..start + target.len();
        match self {
            Self::F32(values) => target.copy_from_slice(&values[range]),
            Self::F16(values) => values[range].convert_to_f32_slice(target),
            Self::Bf16(values) => values[range].convert_to_f32_slice(target),
        }
    }

    /// These values as f32: in place if they are that, or else converted into `scratch`.
    pub fn as_f32<'s>(self, range: Range<usize>, scratch: &'s mut Vec<f32>) -> &'s [f32]
    where
        'a: 's,
    {
        if let Self::F32(values) = self {
            return &values[range];
        }
        scratch.resize(range.len(), 0.0);
        self.read(range.start, scratch);
        scratch
    }

    pub fn to_vec(self) -> Vec<f32> {
        let mut values = vec![0.0; self.len()];
        self.read(0, &mut values);
        values
    }
}

impl<'a> ValuesMut<'a> {
    /// Stores `source` from `start` on.
    pub fn write(&mut self, start: usize, source: &[f32]) {
        let range = start..start + source.len();
        match self {
            Self::F32(values) => values[range].copy_from_slice(source),
            Self::F16(values) => values[range].convert_from_f32_slice(source),
            Self::Bf16(values) => values[range].convert_from_f32_slice(source),
        }
    }

    /// Has `compute` set every value as f32: in place if they are that, or else by way of `scratch`.
    pub fn set_all(&mut self, scratch: &mut Vec<f32>, compute: impl FnOnce(&mut [f32])) {
        let length = match self {
            Self::F32(values) => return compute(values),
            Self::F16(values) => values.len(),
            Self::Bf16(values) => values.len(),
        };
        scratch.resize(length, 0.0);
        compute(scratch);
        self.write(0, scratch);
    }

    /// Disjoint runs of `length` values, to be handed to threads.
    pub fn into_chunks(self, length: usize) -> Vec<ValuesMut<'a>> {
        match self {
            Self::F32(values) => values.chunks_mut(length).map(Self::F32).collect(),
            Self::F16(values) => values.chunks_mut(length).map(Self::F16).collect(),
            Self::Bf16(values) => values.chunks_mut(length).map(Self::Bf16).collect(),
        }
    }
}
