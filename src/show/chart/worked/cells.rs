//! One matrix of a slide: its numbers, and which of them are lit.

use ecolor::Color32;
use emath::{Align2, Pos2, pos2, vec2};

use super::board::{DIGITS, Placed};
use super::{Sheet, words};
use crate::compute::plan::worked::{CellId, Tint};
use crate::compute::tensor::Pair;
use crate::show::chart::drawing::{Drawing, Font, Mark, Palette, Pattern};

pub fn read_colour(palette: &Palette) -> Color32 {
    palette.series[0]
}

/// Each list has an entry for every cell of the sheet.
pub struct Lighting {
    /// The cell whose formula is shown.
    pub cell: Option<CellId>,
    /// What the stage's cells, or the cell that is pointed at, are computed from.
    pub is_read: Vec<bool>,
    /// The stage's cells, or what the cell that is pointed at feeds.
    pub is_computed: Vec<bool>,
    /// What the formula names or, in a stage that only copies, the originals.
    is_named: Vec<bool>,
    /// Whether nothing is lit, as in a stage that only sets the scene.
    is_idle: bool,
}

impl Lighting {
    pub fn of(sheet: &Sheet, stage: usize, pointed: Option<CellId>) -> Self {
        let (example, written) = (&sheet.example, sheet.example.written_by(stage));
        let marked = |cells: &mut dyn Iterator<Item = &CellId>| {
            let mut is_marked = vec![false; example.cells.len()];
            cells.for_each(|&cell| is_marked[cell] = true);
            is_marked
        };
        let cell = pointed.or(sheet.sample(stage));
        let explained = if cell.is_some() { cell.as_slice() } else { written };
        let is_named =
            marked(&mut explained.iter().flat_map(|&cell| example.cells[cell].formula.terms()).flatten());
        let (is_read, is_computed) = match pointed {
            Some(cell) => (example.sources_of(cell), example.fed_by(cell)),
            None => (example.read_for(written), marked(&mut written.iter())),
        };
        Self { cell, is_read, is_computed, is_named, is_idle: explained.is_empty() }
    }
}

pub fn draw(drawing: &mut Drawing, sheet: &Sheet, placed: &Placed, stage: usize, lighting: &Lighting) {
    let (palette, example, matrix) = (drawing.palette, &sheet.example, placed.matrix);
    let is_filled = |cell: CellId| example.cells[cell].stage.is_none_or(|own| own <= stage);
    let mut numbers = String::new();
    for at in placed.positions() {
        let (cell, rect) = (matrix.at(at), placed.rect_of(at));
        let (tint, is_computed) = (example.cells[cell].tint, lighting.is_computed[cell]);
        let is_lit = is_computed || lighting.is_read[cell];
        let shade = |colour: Color32, share: f32| palette.canvas.lerp_to_gamma(colour, share);
        let fill = match tint {
            Tint::Group(group) if is_lit || lighting.is_idle => shade(palette.group(group), 0.5),
            Tint::Group(group) => shade(palette.group(group), 0.22),
            Tint::Wasted if is_filled(cell) => shade(palette.error, 0.4),
            Tint::Zero if lighting.is_read[cell] && !is_computed => shade(read_colour(palette), 0.15),
            Tint::Zero if is_filled(cell) => shade(palette.control, 0.35),
            _ if is_computed => shade(palette.accent, 0.4),
            _ if is_lit => shade(read_colour(palette), 0.3),
            _ => shade(palette.control, if is_filled(cell) { 1.0 } else { 0.55 }),
        };
        drawing.fill(rect.shrink(0.75), 2.0, fill);
        let text = if is_filled(cell) { sheet.texts[cell].as_str() } else { "" };
        if !text.is_empty() {
            let font =
                Font { size: (DIGITS * placed.cell.y).floor(), is_strong: is_computed && tint != Tint::Zero };
            let colour = if tint == Tint::Zero { palette.weak_text } else { palette.strong_text };
            drawing.text(rect.center(), Align2::CENTER_CENTER, text, font, colour);
        }
        numbers.extend([if at.x == placed.shown[1].start { "; " } else { ", " }, text]);
    }
    let name = &example.matrices[matrix.number].name;
    drawing.spot(placed.rect, format!("Matrix {name}: {}", &numbers[2..]), None);

    caption(drawing, sheet, placed);
    blocks_and_cuts(drawing, placed, example.matrices[matrix.number].block);
    let dashed = &example.stages[stage].dashed;
    // The window stays in sight on a matrix that the formula does not name.
    if !matrix.cells().any(|cell| lighting.is_named[cell] || lighting.is_computed[cell]) {
        outline(drawing, placed, |cell| lighting.is_read[cell], read_colour(palette), Pattern::Solid, 1.0);
    }
    outline(drawing, placed, |cell| lighting.is_named[cell], read_colour(palette), Pattern::Solid, 2.5);
    outline(drawing, placed, |cell| dashed.contains(&cell), palette.strong_text, Pattern::Dashed, 1.5);
    outline(drawing, placed, |cell| lighting.cell == Some(cell), palette.accent, Pattern::Solid, 2.5);
}

fn caption(drawing: &mut Drawing, sheet: &Sheet, placed: &Placed) {
    let (palette, caption) = (drawing.palette, &sheet.example.matrices[placed.matrix.number]);
    let anchor = pos2(placed.left, placed.rect.top() - 3.0);
    let name = drawing.text(anchor, Align2::LEFT_BOTTOM, &caption.name, Font::STRONG, palette.text);
    let note = words::note(caption, &placed.shown);
    let colour = match caption.in_dram {
        None => palette.weak_text,
        Some(0) => palette.success,
        Some(_) => palette.warning,
    };
    if !note.is_empty() {
        drawing.text(name.right_bottom() + vec2(6.0, 0.0), Align2::LEFT_BOTTOM, note, Font::SMALL, colour);
    }
}

/// Lines between the blocks, and dashes along each side where the matrix goes on.
fn blocks_and_cuts(drawing: &mut Drawing, placed: &Placed, block: Pair) {
    for (axis, shown) in placed.shown.iter().enumerate() {
        for position in (shown.start..=shown.end).filter(|&at| at > 0 && at < placed.matrix.size.along(axis))
        {
            let (corner, rect) = (placed.rect_of(Pair::both(position)).min, placed.rect);
            let points = match axis {
                0 => vec![pos2(rect.left(), corner.y), pos2(rect.right(), corner.y)],
                _ => vec![pos2(corner.x, rect.top()), pos2(corner.x, rect.bottom())],
            };
            let is_cut = position == shown.start || position == shown.end;
            if is_cut || position.is_multiple_of(block.along(axis)) {
                let pattern = if is_cut { Pattern::Dashed } else { Pattern::Solid };
                drawing.add(Mark::Line { points, width: 1.5, pattern }, drawing.palette.weak_text);
            }
        }
    }
}

/// A line around each region of cells that are in a set.
fn outline(
    drawing: &mut Drawing,
    placed: &Placed,
    is_in: impl Fn(CellId) -> bool,
    colour: Color32,
    pattern: Pattern,
    width: f32,
) {
    let holds = |position: [i64; 2]| {
        placed.matrix.size.within(position).is_some_and(|at| is_in(placed.matrix.at(at)))
    };
    for at in placed.positions().filter(|at| holds(at.signed())) {
        let ([y, x], rect) = (at.signed(), placed.rect_of(at));
        let is_edge = [[y - 1, x], [y, x + 1], [y + 1, x], [y, x - 1]].map(|neighbour| !holds(neighbour));
        let corners: [Pos2; 5] =
            [rect.left_top(), rect.right_top(), rect.right_bottom(), rect.left_bottom(), rect.min];
        for (side, _) in corners.windows(2).zip(is_edge).filter(|(_, is_edge)| *is_edge) {
            drawing.add(Mark::Line { points: side.to_vec(), width, pattern }, colour);
        }
    }
}
