//! An algorithm worked by hand on one small plane. It is a spreadsheet: matrices of cells with formulas, which
//! its stages fill in one after another.

mod values;

use std::ops::Range;
use std::sync::Arc;

use super::PlanBuilder;
use crate::compute::tensor::Pair;

/// Works a plan's method on the small problem of this builder.
pub type Method = Arc<dyn Fn(&PlanBuilder<'_>) -> WorkedExample + Send + Sync>;
/// A position in [`WorkedExample::cells`].
pub type CellId = usize;

#[derive(Default)]
pub struct WorkedExample {
    /// The first is the input, and the second the result.
    pub matrices: Vec<Caption>,
    pub cells: Vec<Cell>,
    pub stages: Vec<Stage>,
    /// What the algorithm costs or saves here.
    pub summary: String,
    /// What each [`Tint::Group`] stands for, where the stages' sentences do not say.
    pub groups: &'static [&'static str],
    /// The cells that stages fill in, each after all that it reads.
    order: Vec<CellId>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Matrix {
    /// Its position in [`WorkedExample::matrices`].
    pub number: usize,
    pub size: Pair,
    first: CellId,
}

pub struct Caption {
    pub matrix: Matrix,
    pub name: String,
    /// How many of its values the plan keeps in DRAM. `None` if it is there only to explain.
    pub in_dram: Option<usize>,
    /// The size of the blocks that lines divide it into, such as tiles or bands.
    pub block: Pair,
}

#[derive(Clone)]
pub struct Cell {
    pub formula: Formula,
    pub tint: Tint,
    /// The stage that fills it in. `None` if it is known from the start.
    pub stage: Option<usize>,
}

#[derive(Clone)]
pub enum Formula {
    /// An element of one of the problem's operands, by its index in PyTorch's order.
    Given(String, usize),
    Constant(f64),
    /// Padding, or an inserted zero.
    Zero,
    /// A sum of products of cells.
    Sum(Vec<Vec<CellId>>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tint {
    Plain,
    /// Padding or an inserted zero, or a copy of one.
    Zero,
    /// A product with such a zero.
    Wasted,
    /// One of several phases or bands.
    Group(usize),
}

pub struct Stage {
    /// Such as "Tile 2 of 4". Neighbouring stages of one unit have the same.
    pub unit: String,
    pub sentence: String,
    pub rows: Vec<Vec<Item>>,
    /// Cells that a dashed line points out, such as the window before.
    pub dashed: Vec<CellId>,
    /// Its part of [`WorkedExample::order`].
    written: Range<usize>,
}

#[derive(Clone, Copy)]
pub enum Item {
    Matrix(Matrix),
    Sign(&'static str),
}

impl From<Matrix> for Item {
    fn from(matrix: Matrix) -> Self {
        Self::Matrix(matrix)
    }
}

impl From<&'static str> for Item {
    fn from(sign: &'static str) -> Self {
        Self::Sign(sign)
    }
}

/// Matrices and the signs between them, such as `row![a, "×", b, "=", c]`.
macro_rules! row {
    ($($item:expr),+) => { vec![$($crate::compute::plan::worked::Item::from($item)),+] };
}
pub(crate) use row;

impl Matrix {
    pub fn at(self, Pair { y, x }: Pair) -> CellId {
        self.first + y * self.size.x + x
    }

    pub fn cells(self) -> Range<CellId> {
        self.first..self.first + self.size.area()
    }

    pub fn position_of(self, cell: CellId) -> Pair {
        self.size.position(cell - self.first)
    }
}

impl Formula {
    /// A copy of the cell or, where there is none, a zero.
    pub fn copy(cell: impl Into<Option<CellId>>) -> Self {
        cell.into().map_or(Self::Zero, |cell| Self::Sum(vec![vec![cell]]))
    }

    pub fn product(a: CellId, b: CellId) -> Self {
        Self::Sum(vec![vec![a, b]])
    }

    pub fn terms(&self) -> &[Vec<CellId>] {
        match self {
            Self::Sum(terms) => terms,
            Self::Given(..) | Self::Constant(_) | Self::Zero => &[],
        }
    }

    /// The cell that it merely copies.
    pub fn original(&self) -> Option<CellId> {
        let [term] = self.terms() else { return None };
        (term.len() == 1).then(|| term[0])
    }
}

impl WorkedExample {
    /// A matrix whose cells are yet to be [set](Self::set).
    pub fn blank(&mut self, name: impl Into<String>, size: Pair) -> Matrix {
        self.known(name, size, |_| Formula::Constant(f64::NAN))
    }

    /// A matrix of given values, constants or zeros, which no stage fills in.
    pub fn known(
        &mut self,
        name: impl Into<String>,
        size: Pair,
        formula: impl Fn(Pair) -> Formula,
    ) -> Matrix {
        let matrix = Matrix { number: self.matrices.len(), size, first: self.cells.len() };
        self.matrices.push(Caption { matrix, name: name.into(), in_dram: None, block: size });
        for formula in size.positions().map(formula) {
            self.cells.push(Cell { tint: self.tint_of(&formula), formula, stage: None });
        }
        matrix
    }

    /// The whole of an operand that has one plane.
    pub fn given(&mut self, operand: &str, size: Pair) -> Matrix {
        self.known(operand, size, |at| Formula::Given(operand.into(), at.y * size.x + at.x))
    }

    /// A matrix that the next stage fills in.
    pub fn derive(
        &mut self,
        name: impl Into<String>,
        size: Pair,
        formula: impl Fn(Pair) -> Formula,
    ) -> Matrix {
        let matrix = self.blank(name, size);
        size.positions().for_each(|at| self.set(matrix.at(at), formula(at)));
        matrix
    }

    /// Has the next stage fill in this cell.
    pub fn set(&mut self, cell: CellId, formula: Formula) {
        let tint = Some(self.tint_of(&formula)).filter(|tint| *tint != Tint::Plain);
        let tint = tint.unwrap_or(self.cells[cell].tint);
        self.cells[cell] = Cell { formula, tint, stage: Some(self.stages.len()) };
        self.order.push(cell);
    }

    fn tint_of(&self, formula: &Formula) -> Tint {
        match formula {
            Formula::Zero => Tint::Zero,
            _ => formula.original().map_or(Tint::Plain, |original| self.cells[original].tint),
        }
    }

    /// Colours the cells that belong to a group. Zeros stay as they are.
    pub fn colour(&mut self, matrix: Matrix, group: impl Fn(Pair) -> Option<usize>) {
        for at in matrix.size.positions() {
            let tint = &mut self.cells[matrix.at(at)].tint;
            *tint = group(at).filter(|_| *tint != Tint::Zero).map_or(*tint, Tint::Group);
        }
    }

    /// Says whether the plan writes the matrix to DRAM, or keeps it on chip.
    pub fn place(&mut self, matrix: Matrix, is_in_dram: bool) {
        self.matrices[matrix.number].in_dram = Some(if is_in_dram { matrix.size.area() } else { 0 });
    }

    pub fn divide(&mut self, matrix: Matrix, block: Pair) {
        self.matrices[matrix.number].block = block;
    }

    /// Adds the stage that fills in the cells which were set since the last one.
    pub fn stage(&mut self, unit: &str, sentence: impl Into<String>, rows: Vec<Vec<Item>>) -> &mut Stage {
        let written = self.stages.last().map_or(0, |last| last.written.end)..self.order.len();
        let (unit, sentence) = (unit.into(), sentence.into());
        self.stages.push_mut(Stage { unit, sentence, rows, dashed: Vec::new(), written })
    }

    pub fn written_by(&self, stage: usize) -> &[CellId] {
        &self.order[self.stages[stage].written.clone()]
    }

    pub fn input(&self) -> &Caption {
        &self.matrices[0]
    }

    pub fn result(&self) -> &Caption {
        &self.matrices[1]
    }

    pub fn caption_of(&self, cell: CellId) -> &Caption {
        &self.matrices[self.matrices.partition_point(|caption| caption.matrix.first <= cell) - 1]
    }
}

/// A matrix's size as it is written in a sentence.
pub fn sides(size: Pair) -> String {
    format!("{}×{}", size.y, size.x)
}
