//! A worked example with its numbers filled in.

use super::board;
use super::words::{fraction, number};
use crate::compute::algorithms::Selection;
use crate::compute::device::Device;
use crate::compute::plan::Plan;
use crate::compute::plan::worked::{Cell, CellId, Formula, WorkedExample};
use crate::compute::problem::Problem;
use crate::measure::session::view_state::TypedValue;

pub struct Sheet {
    pub selection: Selection,
    /// The one that is worked, which is a miniature of the plan's.
    pub problem: Problem,
    pub example: WorkedExample,
    pub(super) values: Vec<f64>,
    /// Each value as it is written.
    pub texts: Vec<String>,
    pub(super) extents: Vec<board::Extent>,
}

impl Sheet {
    /// The error is a sentence that says why there is no example.
    pub fn of(
        (problem, selection, plan): (&Problem, &Selection, &Plan),
        device: &Device,
        typed: &[TypedValue],
    ) -> Result<Self, String> {
        let problem = problem.miniature().map_err(|reason| format!("This layer {reason}."))?;
        let example = (plan.worked_example(&problem, device))
            .ok_or_else(|| format!("{} does not say how it computes.", selection.algorithm))?;
        let operands = problem.operands();
        let values = example.values(|name, index| {
            let typed =
                typed.iter().find(|it| it.index == index && it.operand == name && it.problem == problem);
            let operand = operands.iter().find(|operand| operand.name == name).expect("the pass is given it");
            typed.map_or_else(|| problem.whole_number(operand, index), |typed| typed.value)
        });
        let text = |(cell, &value): (&Cell, _)| match cell.formula {
            Formula::Given(..) | Formula::Constant(_) => fraction(value),
            Formula::Zero | Formula::Sum(_) => number(value),
        };
        let texts = Vec::from_iter(example.cells.iter().zip(&values).map(text));
        let extents = example.matrices.iter().map(|caption| board::Extent::of(caption, &texts)).collect();
        Ok(Self { selection: selection.clone(), problem, example, values, texts, extents })
    }

    pub(super) fn longest_sentence(&self) -> &str {
        self.example
            .stages
            .iter()
            .map(|stage| stage.sentence.as_str())
            .max_by_key(|it| it.len())
            .unwrap_or("")
    }

    /// The cell whose formula a stage shows: the first with the most terms that count, unless all are copies.
    pub(super) fn sample(&self, stage: usize) -> Option<CellId> {
        let formula = |cell: CellId| &self.example.cells[cell].formula;
        let is_worked =
            |&cell: &CellId| formula(cell).original().is_none() && !formula(cell).terms().is_empty();
        let cells = self.example.written_by(stage).iter().copied().filter(is_worked);
        let counts = |term: &&Vec<CellId>| term.iter().all(|&factor| self.values[factor] != 0.0);
        cells.rev().max_by_key(|&cell| {
            (formula(cell).terms().iter().filter(counts).count(), self.values[cell] != 0.0)
        })
    }

    /// The cell here that is the same given value, or the same result, as this cell of another sheet.
    pub(super) fn counterpart(&self, other: &Self, cell: CellId) -> Option<CellId> {
        let (theirs, own) = (other.example.result().matrix, self.example.result().matrix);
        match &other.example.cells[cell].formula {
            Formula::Given(operand, index) => self.example.cells.iter().position(
                |cell| matches!(&cell.formula, Formula::Given(name, at) if name == operand && at == index),
            ),
            _ => (theirs.cells().contains(&cell) && theirs.size == own.size)
                .then(|| own.at(theirs.position_of(cell))),
        }
    }

    /// What typing a number into this cell would replace, if it is a given value.
    pub fn typed_into(&self, cell: CellId, value: f64) -> Option<TypedValue> {
        let Formula::Given(operand, index) = &self.example.cells.get(cell)?.formula else { return None };
        Some(TypedValue { problem: self.problem, operand: operand.clone(), index: *index, value })
    }
}
