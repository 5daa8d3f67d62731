//! The phases of a worked example: the sets of outputs whose windows have their zeros in the same places.

use super::worked::PlaneCorrelation;
use crate::compute::plan::worked::WorkedExample;
use crate::compute::tensor::{Pair, gcd};

/// Each pair of lists is of rows and of columns.
pub struct Phase {
    pub number: usize,
    /// Such as "Phase 2 of 4".
    pub name: String,
    pub outputs: [Vec<usize>; 2],
    /// The taps that fall on values of the source, and not between them.
    pub taps: [Vec<usize>; 2],
}

impl PlaneCorrelation {
    pub fn is_spread(&self) -> bool {
        self.window.iter().any(|reach| reach.spread > 1)
    }

    /// The phases, whose outputs it colours.
    pub fn phases(&self, example: &mut WorkedExample) -> Vec<Phase> {
        let [y, x] = self.window.each_ref().map(|reach| match self.is_spread() {
            true => reach.spread,
            false => reach.dilation as usize / gcd(reach.dilation as usize, reach.stride as usize),
        });
        let (period, size) = (Pair { y, x }, self.target.size);
        let count = period.zip(size, usize::min);
        example.colour(self.target, |at| Some(at.y % period.y * count.x + at.x % period.x));
        let phase = |(number, first): (usize, Pair)| Phase {
            number,
            name: format!("Phase {} of {}", number + 1, count.area()),
            outputs: [0, 1]
                .map(|axis| (first.along(axis)..size.along(axis)).step_by(period.along(axis)).collect()),
            taps: [0, 1].map(|axis| {
                let reach = &self.window[axis];
                let meets = |&tap: &usize| reach.position(first.along(axis), tap) % reach.spread as i64 == 0;
                (0..reach.taps).filter(meets).collect()
            }),
        };
        count.positions().enumerate().map(phase).collect()
    }
}

pub fn grid_size<T>([rows, columns]: &[Vec<T>; 2]) -> Pair {
    Pair { y: rows.len(), x: columns.len() }
}

/// Where one of these rows crosses one of these columns.
pub fn crossing([rows, columns]: &[Vec<usize>; 2], at: Pair) -> Pair {
    Pair { y: rows[at.y], x: columns[at.x] }
}
