//! Where a stage's matrices and signs go. Where a row stays at the top, all of a sheet's stages share one size of
//! cell and the heights of their rows, so that nothing jumps from one step to the next.

use std::ops::Range;

use emath::{Pos2, Rect, Vec2, pos2, vec2};

use super::{Sheet, words};
use crate::compute::plan::worked::{Caption, CellId, Item, Matrix};
use crate::compute::tensor::Pair;
use crate::show::chart::drawing::Font;

pub const SIGN: Font = Font { size: 17.0, is_strong: false };
pub const CAPTION_HEIGHT: f32 = 18.0;
/// The size of a cell's digits, as a share of its height.
pub const DIGITS: f32 = 0.56;
const ROW_GAP: f32 = 8.0;
const SIGN_MARGIN: f32 = 7.0;
const CELL_HEIGHTS: Range<u8> = 16..64;
/// A larger matrix is cut to the part around the cells in use.
const MOST_SHOWN: Pair = Pair { y: 13, x: 18 };

/// What the room for a matrix follows from.
pub struct Extent {
    shown: Pair,
    /// A cell's width over its height.
    aspect: f32,
    caption_width: f32,
}

impl Extent {
    pub fn of(caption: &Caption, texts: &[String]) -> Self {
        let (size, font) = (caption.matrix.size, Font { size: DIGITS, is_strong: true });
        let widest =
            texts[caption.matrix.cells()].iter().map(|text| font.measure(text).x).fold(0.0, f32::max);
        let shown = size.zip(MOST_SHOWN, usize::min);
        let note =
            words::note(caption, &[0, 1].map(|axis| size.along(axis) - shown.along(axis)..size.along(axis)));
        let note_width = if note.is_empty() { 0.0 } else { Font::SMALL.measure(&note).x + 6.0 };
        let caption_width = Font::STRONG.measure(&caption.name).x + note_width;
        Self { shown, aspect: (widest + 0.3).max(1.0), caption_width }
    }

    fn cell(&self, height: f32) -> Vec2 {
        vec2((self.aspect * height).round(), height)
    }

    fn size(&self, cell_height: f32) -> Vec2 {
        self.cell(cell_height) * vec2(self.shown.x as f32, self.shown.y as f32)
    }
}

pub struct Placed {
    pub matrix: Matrix,
    /// The rows and the columns that are shown.
    pub shown: [Range<usize>; 2],
    pub rect: Rect,
    /// Where its caption begins.
    pub(super) left: f32,
    pub(super) cell: Vec2,
}

impl Placed {
    pub fn positions(&self) -> impl Iterator<Item = Pair> {
        self.shown[0].clone().flat_map(|y| self.shown[1].clone().map(move |x| Pair { y, x }))
    }

    pub fn rect_of(&self, at: Pair) -> Rect {
        let [y, x] = [0, 1].map(|axis| at.along(axis) as f32 - self.shown[axis].start as f32);
        Rect::from_min_size(self.rect.min + self.cell * vec2(x, y), self.cell)
    }

    pub fn cell_at(&self, point: Pos2) -> Option<CellId> {
        let mut positions = self.rect.contains(point).then(|| self.positions())?;
        positions.find(|&at| self.rect_of(at).contains(point)).map(|at| self.matrix.at(at))
    }
}

pub struct Board<'a> {
    sheet: &'a Sheet,
    stage: usize,
    cell_height: f32,
    /// Without their captions.
    row_heights: Vec<f32>,
    pub size: Vec2,
}

impl<'a> Board<'a> {
    pub fn least(sheet: &'a Sheet, stage: usize) -> Self {
        Self::new(sheet, stage, CELL_HEIGHTS.start)
    }

    /// With the largest cells that fit the room.
    pub fn fitted(sheet: &'a Sheet, stage: usize, room: Vec2) -> Self {
        let heights = Vec::from_iter(CELL_HEIGHTS);
        let fitting = heights
            .partition_point(|&height| (room - Self::new(sheet, stage, height).size).min_elem() >= 0.0);
        Self::new(sheet, stage, heights[fitting.saturating_sub(1)])
    }

    fn new(sheet: &'a Sheet, stage: usize, cell_height: u8) -> Self {
        let mut board =
            Self { sheet, stage, cell_height: cell_height.into(), row_heights: Vec::new(), size: Vec2::ZERO };
        let all = &sheet.example.stages[..];
        let sharing = if all.iter().any(|stage| stage.rows.len() > 1) { all } else { &all[stage..=stage] };
        for (index, row) in sharing.iter().flat_map(|stage| stage.rows.iter().enumerate()) {
            let size = board.row_size(row);
            board.row_heights.resize(board.row_heights.len().max(index + 1), 0.0);
            board.row_heights[index] = board.row_heights[index].max(size.y);
            board.size.x = board.size.x.max(size.x);
        }
        board.size.y =
            board.row_heights.iter().map(|height| height + CAPTION_HEIGHT + ROW_GAP).sum::<f32>() - ROW_GAP;
        board
    }

    fn item_size(&self, item: &Item) -> Vec2 {
        match item {
            Item::Sign(sign) => vec2(SIGN.measure(sign).x + 2.0 * SIGN_MARGIN, 0.0),
            Item::Matrix(matrix) => {
                let extent = &self.sheet.extents[matrix.number];
                extent.size(self.cell_height).max(vec2(extent.caption_width, 0.0))
            }
        }
    }

    fn row_size(&self, row: &[Item]) -> Vec2 {
        row.iter()
            .map(|item| self.item_size(item))
            .fold(Vec2::ZERO, |all, size| vec2(all.x + size.x, all.y.max(size.y)))
    }

    /// The stage's matrices, and the middles of its signs.
    pub fn place(&self, room: Rect) -> (Vec<Placed>, Vec<(Pos2, &'static str)>) {
        let (mut matrices, mut signs) = (Vec::new(), Vec::new());
        let gap = ROW_GAP + (room.height() - self.size.y) / (self.row_heights.len() + 1) as f32;
        let mut top = room.top() + gap - ROW_GAP;
        for (row, height) in self.sheet.example.stages[self.stage].rows.iter().zip(&self.row_heights) {
            let (mut left, middle) =
                (room.center().x - self.row_size(row).x / 2.0, top + CAPTION_HEIGHT + height / 2.0);
            for item in row {
                let centre = pos2(left + self.item_size(item).x / 2.0, middle);
                match *item {
                    Item::Sign(sign) => signs.push((centre, sign)),
                    Item::Matrix(matrix) => {
                        let extent = &self.sheet.extents[matrix.number];
                        let (size, cell) = (extent.size(self.cell_height), extent.cell(self.cell_height));
                        let rect = Rect::from_min_size((centre - size / 2.0).round(), size);
                        matrices.push(Placed {
                            matrix,
                            shown: self.shown(matrix),
                            rect,
                            left: left.round(),
                            cell,
                        });
                    }
                }
                left += self.item_size(item).x;
            }
            top += CAPTION_HEIGHT + height + gap;
        }
        (matrices, signs)
    }

    /// The rows and columns around the cells of this matrix that the stage uses.
    fn shown(&self, matrix: Matrix) -> [Range<usize>; 2] {
        let (example, count) = (&self.sheet.example, self.sheet.extents[matrix.number].shown);
        let mut used = Vec::new();
        if count != matrix.size {
            let sample = self.sheet.sample(self.stage).map(|cell| vec![cell]);
            let is_read = example.read_for(sample.as_deref().unwrap_or(example.written_by(self.stage)));
            used.extend(matrix.cells().filter(|&cell| is_read[cell]).map(|cell| matrix.position_of(cell)));
        }
        [0, 1].map(|axis| {
            let (count, middle) =
                (count.along(axis), used.iter().map(|at| at.along(axis)).sum::<usize>() / used.len().max(1));
            let start = (middle + 1).saturating_sub(count.div_ceil(2)).min(matrix.size.along(axis) - count);
            start..start + count
        })
    }
}
