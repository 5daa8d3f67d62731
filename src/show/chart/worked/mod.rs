//! Worked examples as slides: one for each step, with one algorithm or two side by side.

mod board;
mod cells;
mod sheet;
mod words;

pub use board::Placed;
pub use sheet::Sheet;
pub use words::number;

use emath::{Align2, Pos2, Rect, Vec2, pos2, vec2};

use super::drawing::{Drawing, Font, Marker, Palette};
use crate::compute::plan::worked::{CellId, Tint};
use board::Board;
use cells::Lighting;

const NAME_HEIGHT: f32 = 22.0;
const FOOT_HEIGHT: f32 = 18.0;
const GAP: f32 = 24.0;
const SENTENCE: Font = Font { size: 14.5, is_strong: false };
const FORMULA: Font = Font { size: 13.0, is_strong: false };
const LINE_SPACING: f32 = 1.28;

/// The selected algorithm's sheet, and then any that is worked beside it.
pub struct Slides(pub Vec<Sheet>);

/// One step, laid out.
pub struct Slide<'a> {
    slides: &'a Slides,
    step: usize,
    pub size: Vec2,
    pub columns: Vec<Column<'a>>,
}

pub struct Column<'a> {
    pub sheet: &'a Sheet,
    pub stage: usize,
    pub matrices: Vec<Placed>,
    signs: Vec<(Pos2, &'static str)>,
    area: Rect,
    /// Where the formula begins, and where the summary does.
    tops: [f32; 2],
}

/// A cell, by its column's position and its own.
pub type Pointed = (usize, CellId);

impl Slides {
    pub fn step_count(&self) -> usize {
        self.0.iter().map(|sheet| sheet.example.stages.len()).max().unwrap_or(0)
    }

    /// A sheet with fewer stages lingers on some, so that both end together.
    fn stage_at(&self, sheet: &Sheet, step: usize) -> usize {
        ((step + 1) * sheet.example.stages.len()).div_ceil(self.step_count()) - 1
    }

    /// The steps at which the first sheet begins a unit, such as a tile.
    pub fn unit_starts(&self) -> Vec<usize> {
        let unit = |step| &self.0[0].example.stages[self.stage_at(&self.0[0], step)].unit;
        (0..self.step_count()).filter(|&step| step == 0 || unit(step) != unit(step - 1)).collect()
    }

    /// It is larger than the room where its numbers would otherwise be too small to read.
    pub fn slide(&self, step: usize, room: Vec2) -> Slide<'_> {
        let (step, count) = (step.min(self.step_count() - 1), self.0.len() as f32);
        let least_width = self
            .0
            .iter()
            .map(|sheet| Board::least(sheet, self.stage_at(sheet, step)).size.x)
            .fold(0.0, f32::max);
        let width = ((room.x + GAP) / count - GAP).max(least_width);
        let height_of = |font: Font, text: fn(&Sheet) -> &str| {
            let lines = self.0.iter().map(|sheet| font.wrap(text(sheet), width).len());
            lines.max().unwrap_or(0) as f32 * LINE_SPACING * font.size
        };
        let above = NAME_HEIGHT + height_of(SENTENCE, Sheet::longest_sentence) + 6.0;
        let formula = 2.0 * LINE_SPACING * FORMULA.size + 2.0;
        let below = 6.0 + formula + height_of(Font::BODY, |sheet| &sheet.example.summary) + 4.0 + FOOT_HEIGHT;
        let for_boards = vec2(width, room.y - above - below);
        let boards = Vec::from_iter(
            self.0.iter().map(|sheet| Board::fitted(sheet, self.stage_at(sheet, step), for_boards)),
        );
        let height = boards.iter().map(|board| board.size.y).fold(for_boards.y, f32::max);

        let column = |(index, (sheet, board)): (usize, (_, Board<'_>))| {
            let (stage, left) = (self.stage_at(sheet, step), index as f32 * (width + GAP));
            let (matrices, signs) = board.place(Rect::from_min_size(pos2(left, above), vec2(width, height)));
            let area =
                Rect::from_min_size(pos2(left, 0.0), vec2(width, above + height + below - FOOT_HEIGHT));
            let top = above + height + 6.0;
            Column { sheet, stage, matrices, signs, area, tops: [top, top + formula] }
        };
        let columns = self.0.iter().zip(boards).enumerate().map(column).collect();
        Slide { slides: self, step, size: vec2(count * (width + GAP) - GAP, above + height + below), columns }
    }
}

impl Slide<'_> {
    pub fn cell_at(&self, point: Pos2) -> Option<Pointed> {
        self.columns.iter().enumerate().find_map(|(index, column)| {
            Some((index, column.matrices.iter().find_map(|placed| placed.cell_at(point))?))
        })
    }

    /// Each hotspot is a sentence, or a matrix with its numbers.
    pub fn draw(&self, pointed: Option<Pointed>, palette: &'static Palette) -> Drawing {
        let mut drawing = Drawing::new(self.size, palette);
        for (index, column) in self.columns.iter().enumerate() {
            // Both sheets have the problem's own tensors, so pointing at one of those points at both.
            let own = pointed.and_then(|(of, cell)| match of == index {
                true => Some(cell),
                false => column.sheet.counterpart(self.columns[of].sheet, cell),
            });
            column.draw(&mut drawing, own);
            if index > 0 {
                let x = column.area.left() - GAP / 2.0;
                drawing.line([pos2(x, 0.0), pos2(x, column.area.bottom())], 1.0, palette.line);
            }
        }
        self.foot(&mut drawing);
        drawing
    }

    /// The key to the colours, and a bar with a piece for each unit.
    fn foot(&self, drawing: &mut Drawing) {
        let (palette, y) = (drawing.palette, self.size.y - FOOT_HEIGHT / 2.0);
        let examples = || self.columns.iter().map(|column| &column.sheet.example);
        let mut key = vec![("read", cells::read_colour(palette)), ("computed", palette.accent)];
        if examples().any(|example| example.cells.iter().any(|cell| cell.tint == Tint::Wasted)) {
            key.push(("by a zero", palette.error));
        }
        let groups = examples().next().into_iter().flat_map(|example| example.groups.iter().enumerate());
        key.extend(groups.map(|(group, name)| (*name, palette.group(group))));
        let mut left = 0.0;
        for (name, colour) in key {
            drawing.fill(Rect::from_center_size(pos2(left + 4.5, y), Vec2::splat(9.0)), 2.0, colour);
            left = drawing.note(pos2(left + 13.0, y), Align2::LEFT_CENTER, name).right() + 10.0;
        }
        let count = self.slides.step_count();
        let text = format!("Step {} of {count}", self.step + 1);
        let area = drawing.note(pos2(self.size.x, y), Align2::RIGHT_CENTER, &text);
        drawing.spot(area, text, None);

        let right = self.size.x - Font::SMALL.measure(&format!("Step {count} of {count}")).x - 14.0;
        let x = |step: usize| emath::lerp(left + 4.0..=right, step as f32 / count as f32);
        let starts = self.slides.unit_starts();
        for (&start, &end) in
            starts.iter().zip(starts[1..].iter().chain([&count])).filter(|_| right > left + 40.0)
        {
            let gap = ((x(end) - x(start)) / 4.0).min(3.0);
            let piece = Rect::from_x_y_ranges(x(start)..=x(end) - gap, y - 2.0..=y + 2.0);
            drawing.fill(piece, 1.0, palette.hovered);
            drawing.bar(
                piece,
                (self.step + 1).saturating_sub(start) as f64 / (end - start) as f64,
                palette.accent,
            );
        }
    }
}

impl Column<'_> {
    fn draw(&self, drawing: &mut Drawing, pointed: Option<CellId>) {
        let (palette, sheet, stage) = (drawing.palette, self.sheet, &self.sheet.example.stages[self.stage]);
        let (line, strong) = (self.area.with_max_y(NAME_HEIGHT - 4.0), Font { is_strong: true, ..SENTENCE });
        let unit =
            drawing.text(line.right_center(), Align2::RIGHT_CENTER, &stage.unit, strong, palette.strong_text);
        drawing.spot(unit, stage.unit.clone(), None);
        let marker = Marker::of(palette, &sheet.selection.algorithm);
        drawing.marker(marker, line.left_center() + vec2(5.0, 0.0), 4.0, true);
        let name = strong.fit(&sheet.selection.to_string(), unit.left() - line.left() - 28.0);
        let name = drawing.text(
            line.left_center() + vec2(16.0, 0.0),
            Align2::LEFT_CENTER,
            name,
            strong,
            palette.strong_text,
        );
        if unit.left() - name.right() > 60.0 {
            let problem = Font::SMALL.fit(&sheet.problem.to_string(), unit.left() - name.right() - 20.0);
            drawing.note(name.right_center() + vec2(8.0, 1.0), Align2::LEFT_CENTER, problem);
        }
        self.lines(drawing, NAME_HEIGHT, &stage.sentence, SENTENCE, palette.strong_text);

        let lighting = Lighting::of(sheet, self.stage, pointed);
        self.matrices.iter().for_each(|placed| cells::draw(drawing, sheet, placed, self.stage, &lighting));
        for (centre, sign) in &self.signs {
            drawing.text(*centre, Align2::CENTER_CENTER, *sign, board::SIGN, palette.text);
        }
        let fits = |text: &str| FORMULA.wrap(text, self.area.width()).len() <= 2;
        let formula = match pointed {
            Some(cell) => words::pointed(sheet, cell, &lighting, fits),
            None => lighting.cell.map(|cell| words::formula(sheet, cell, fits)).unwrap_or_default(),
        };
        self.lines(drawing, self.tops[0], &formula, FORMULA, palette.strong_text);
        self.lines(drawing, self.tops[1], &sheet.example.summary, Font::BODY, palette.text);
    }

    fn lines(&self, drawing: &mut Drawing, top: f32, text: &str, font: Font, colour: ecolor::Color32) {
        let lines = font.wrap(text, self.area.width()).into_iter().enumerate().map(|(index, line)| {
            let anchor = pos2(self.area.left(), top + index as f32 * LINE_SPACING * font.size);
            drawing.text(anchor, Align2::LEFT_TOP, line, font, colour)
        });
        if let Some(area) = lines.reduce(Rect::union) {
            drawing.spot(area, text.into(), None);
        }
    }
}
