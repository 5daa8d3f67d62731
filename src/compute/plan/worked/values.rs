//! The numbers in a worked example's cells, and which cells depend on which.

use super::{CellId, Formula, WorkedExample};
use crate::compute::tensor::Noise;

/// A derivative below this is what rounding leaves of terms that cancel.
const CANCELLED: f64 = 1e-9;

impl WorkedExample {
    /// Each cell's value. `given` has an operand's value by its name and index.
    pub fn values(&self, given: impl Fn(&str, usize) -> f64) -> Vec<f64> {
        self.evaluate(|_, operand, index| given(operand, index))
    }

    fn evaluate(&self, given: impl Fn(CellId, &str, usize) -> f64) -> Vec<f64> {
        let mut values =
            Vec::from_iter(self.cells.iter().enumerate().map(|(id, cell)| match &cell.formula {
                Formula::Given(operand, index) => given(id, operand, *index),
                Formula::Constant(value) => *value,
                Formula::Zero | Formula::Sum(_) => 0.0,
            }));
        for &cell in &self.order {
            let product = |term: &Vec<CellId>| term.iter().map(|&factor| values[factor]).product::<f64>();
            values[cell] = self.cells[cell].formula.terms().iter().map(product).sum();
        }
        values
    }

    /// Whether each cell takes part in computing any of these, directly or through others.
    pub fn read_for(&self, cells: &[CellId]) -> Vec<bool> {
        let mut is_read = vec![false; self.cells.len()];
        cells.iter().for_each(|&cell| is_read[cell] = true);
        for &cell in self.order.iter().rev() {
            if is_read[cell] {
                self.cells[cell].formula.terms().iter().flatten().for_each(|&factor| is_read[factor] = true);
            }
        }
        is_read
    }

    /// Whether a change to each cell would change this one. It leaves out terms that cancel, as Winograd's do.
    pub fn sources_of(&self, cell: CellId) -> Vec<bool> {
        self.dependence(cell, self.order.iter().rev(), |slopes, [sum, factor], slope| {
            slopes[factor] += slope * slopes[sum]
        })
    }

    /// Whether a change to this cell would change each one.
    pub fn fed_by(&self, cell: CellId) -> Vec<bool> {
        self.dependence(cell, self.order.iter(), |slopes, [sum, factor], slope| {
            slopes[sum] += slope * slopes[factor]
        })
    }

    /// Applies the chain rule along `order`. The given values are arbitrary, so that no dependence is hidden by
    /// a value that happens to be zero.
    fn dependence<'a>(
        &self,
        start: CellId,
        order: impl Iterator<Item = &'a CellId>,
        chain: impl Fn(&mut [f64], [CellId; 2], f64),
    ) -> Vec<bool> {
        let noise = Noise { key: 1, centre: 1.5, amplitude: 0.5 };
        let values = self.evaluate(|cell, _, _| noise.at(cell).into());
        let mut slopes = vec![0.0; self.cells.len()];
        slopes[start] = 1.0;
        for &sum in order {
            for term in self.cells[sum].formula.terms() {
                for (place, &factor) in term.iter().enumerate() {
                    let others = term.iter().enumerate().filter(|(other, _)| *other != place);
                    chain(&mut slopes, [sum, factor], others.map(|(_, &other)| values[other]).product());
                }
            }
        }
        slopes.into_iter().map(|slope| slope.abs() > CANCELLED).collect()
    }
}
