//! One plane on the screen: its visible part, the highlighted pixels and, close up, their values.

use std::ops::Range;

use egui::{Align2, Color32, Painter, Pos2, Rect, Shape, Stroke, StrokeKind, Vec2, pos2, vec2};

use super::textures::Pane;
use crate::compute::plan::worked::sides;
use crate::compute::tensor::Pair;
use crate::show::chart::drawing::{Font, Palette};
use crate::show::chart::tiles::{self, Footprint, TileCoverage};
use crate::show::chart::worked::number;
use crate::show::ui::theme;

/// The side of a pixel, in points, from which its number fits in it.
pub const NUMBERS_SCALE: f32 = 30.0;
pub const TITLE_HEIGHT: f32 = 32.0;
const LEAST_LINE_SPACING: f32 = 8.0;
const MOST_BOXES: usize = 4096;

pub struct PlacedPane<'a> {
    pub pane: &'a Pane,
    /// The part of the screen that shows the plane.
    pub window: Rect,
    /// The side of a pixel, in points.
    pub scale: f32,
    /// The rows and columns in the window, which are all whole.
    visible: [Range<usize>; 2],
    /// The width that its title may take.
    title_width: f32,
}

impl<'a> PlacedPane<'a> {
    /// Fits the whole plane if its pixels are then at least `least_scale` points wide. Otherwise it shows
    /// the part around the middle of `focus`.
    pub fn new(pane: &'a Pane, room: Rect, least_scale: f32, focus: &Footprint) -> Self {
        let (room, size) = (room.with_min_y(room.top() + TITLE_HEIGHT), pane.plane.size);
        let fitting = (room.size() / vec2(size.x as f32, size.y as f32)).min_elem();
        let scale = fitting.min(3.0 * NUMBERS_SCALE).max(least_scale).max(1e-6);
        let visible = [(0, room.height()), (1, room.width())].map(|(axis, length)| {
            let all = size.along(axis);
            let count = if scale <= fitting { all } else { ((length / scale) as usize).clamp(1, all) };
            let middle = focus.middle().map_or(all / 2, |at| tiles::place(&pane.plane, axis, at.along(axis)));
            let first = middle.saturating_sub(count / 2).min(all - count);
            first..first + count
        });
        let window = Rect::from_center_size(
            room.center(),
            scale * vec2(visible[1].len() as f32, visible[0].len() as f32),
        );
        Self { pane, window, scale, visible, title_width: room.right() - window.left() }
    }

    pub fn pixel_at(&self, point: Pos2) -> Pair {
        let places = (point - self.window.min) / self.scale;
        let [y, x] = [(0, places.y), (1, places.x)].map(|(axis, place)| {
            let visible = &self.visible[axis];
            self.pane.positions[axis][(visible.start + place as usize).min(visible.end - 1)]
        });
        Pair { y, x }
    }

    /// The top left corner of the pixel that is shown in this row and column.
    fn corner(&self, row: usize, column: usize) -> Pos2 {
        let [y, x] = [(0, row), (1, column)]
            .map(|(axis, place)| (place as i64 - self.visible[axis].start as i64) as f32);
        self.window.min + self.scale * vec2(x, y)
    }

    pub fn paint_plane(&self, painter: &Painter, palette: &Palette) {
        let (plane, [rows, columns]) = (&self.pane.plane, &self.visible);
        self.paint_title(painter, palette);
        let share = |y: usize, x: usize| pos2(x as f32 / plane.size.x as f32, y as f32 / plane.size.y as f32);
        let part = Rect::from_min_max(share(rows.start, columns.start), share(rows.end, columns.end));
        painter.image(self.pane.texture.id(), self.window, part, Color32::WHITE);
        for (cell, least, opacity) in [(Pair::ONE, 1, 0.25), (plane.cell, 2, 0.7)] {
            let is_drawn = |side: usize| side >= least && side as f32 * self.scale >= LEAST_LINE_SPACING;
            let stroke = Stroke::new(1.0, palette.canvas.gamma_multiply(opacity));
            for y in rows.clone().skip(1).take_while(|_| is_drawn(cell.y)).filter(|y| y % cell.y == 0) {
                painter.hline(self.window.x_range(), self.corner(y, 0).y, stroke);
            }
            for x in columns.clone().skip(1).take_while(|_| is_drawn(cell.x)).filter(|x| x % cell.x == 0) {
                painter.vline(self.corner(0, x).x, self.window.y_range(), stroke);
            }
        }
        // An edge is dashed where the plane goes on.
        let frame = self.window.expand(1.5);
        for (ends, is_cut) in [
            ([frame.left_top(), frame.right_top()], rows.start > 0),
            ([frame.left_bottom(), frame.right_bottom()], rows.end < plane.size.y),
            ([frame.left_top(), frame.left_bottom()], columns.start > 0),
            ([frame.right_top(), frame.right_bottom()], columns.end < plane.size.x),
        ] {
            painter.add(match is_cut {
                true => Shape::Vec(Shape::dashed_line(&ends, (1.5, palette.text), 5.0, 4.0)),
                false => Shape::line_segment(ends, (1.0, palette.hovered)),
            });
        }
    }

    fn paint_title(&self, painter: &Painter, palette: &Palette) {
        let (plane, [rows, columns]) = (&self.pane.plane, &self.visible);
        let (all, shown) = (sides(plane.size), sides(Pair { y: rows.len(), x: columns.len() }));
        let size = if shown == all { all } else { format!("{shown} of {all}") };
        let facts = format!("{size}, {}", if plane.is_in_memory { "in memory" } else { "on chip" });
        let facts = if Font::SMALL.measure(&facts).x <= self.title_width { facts } else { size };
        for (above, text, font, colour) in [
            (18.0, &self.pane.title, Font::STRONG, palette.strong_text),
            (4.0, &facts, Font::SMALL, palette.weak_text),
        ] {
            let (anchor, text) = (self.window.min - vec2(0.0, above), font.fit(text, self.title_width));
            painter.text(anchor, Align2::LEFT_BOTTOM, text, theme::font(font), colour);
        }
    }

    /// The borders of the result's tiles, if this plane has the result's size and they are far enough apart.
    pub fn paint_borders(&self, painter: &Painter, coverage: &TileCoverage) {
        let size = coverage.diagram.result().size;
        let length: usize = coverage.borders.iter().map(|[from, to]| to.y - from.y + to.x - from.x).sum();
        if self.pane.plane.size != size
            || 2.0 * self.scale * (size.area() as f32) < LEAST_LINE_SPACING * length as f32
        {
            return;
        }
        let lines = coverage.borders.iter().map(|ends| ends.map(|end| self.corner(end.y, end.x)));
        for ends in lines.filter(|[from, to]| self.window.intersects(Rect::from_min_max(*from, *to))) {
            let ends = ends.map(|end| self.window.clamp(end));
            painter.line_segment(ends, (1.2, theme::POINTER.gamma_multiply(0.85)));
        }
    }

    /// The more of the plane a footprint covers, the fainter it is, so that the picture shows through.
    pub fn highlight(&self, painter: &Painter, footprint: &Footprint, colour: Color32, outline: Color32) {
        let boxes = footprint.boxes(|axis, position| tiles::place(&self.pane.plane, axis, position));
        let rects = boxes.into_iter().map(|[rows, columns]| {
            Rect::from_min_max(self.corner(rows.start, columns.start), self.corner(rows.end, columns.end))
        });
        let rects = rects.map(|rect| rect.intersect(self.window));
        let rects =
            Vec::from_iter(rects.filter(|rect| rect.size().min_elem() > self.scale / 2.0).take(MOST_BOXES));
        let share = rects.iter().map(Rect::area).sum::<f32>() / self.window.area();
        let fill = colour.gamma_multiply(0.6 * (1.0 - 2.0 * share).max(0.12));
        for rect in rects {
            let rect = Rect::from_center_size(rect.center(), rect.size().max(Vec2::splat(2.0)));
            painter.rect(rect, 0.0, fill, (1.5, outline), StrokeKind::Inside);
        }
    }

    pub fn paint_numbers(&self, painter: &Painter) {
        let (Pane { plane, positions, image, values, .. }, [rows, columns]) = (self.pane, &self.visible);
        let Some(values) = values.as_ref().filter(|_| self.scale >= NUMBERS_SCALE) else { return };
        for (row, column) in rows.clone().flat_map(|row| columns.clone().map(move |column| (row, column))) {
            let text = number(values[positions[0][row] * plane.size.x + positions[1][column]]);
            let under = image[(column * image.width() / plane.size.x, row * image.height() / plane.size.y)];
            let colour = theme::palette_of(under.intensity() < 0.5).strong_text;
            let ems = Font { size: 1.0, ..Font::SMALL }.measure(&text).x;
            let font = Font { size: (self.scale * (0.9 / ems).min(0.38)).floor(), ..Font::SMALL };
            let centre = self.corner(row, column) + Vec2::splat(self.scale / 2.0);
            painter.text(centre, Align2::CENTER_CENTER, text, theme::font(font), colour);
        }
    }
}

/// Divides the room among `count` panes. With more than four, the input and the result are large, and lie
/// above the others.
pub fn arrange(room: Rect, count: usize) -> Vec<Rect> {
    const GAP: f32 = 14.0;
    let grid = |room: Rect, count: usize| {
        let cell = |columns: usize| {
            (room.size() + Vec2::splat(GAP)) / vec2(columns as f32, count.div_ceil(columns) as f32)
        };
        let columns = (1..=count)
            .filter(|&columns| count > 4 || count.is_multiple_of(columns))
            .max_by_key(|&columns| cell(columns).x.min(cell(columns).y - TITLE_HEIGHT) as i32)
            .unwrap_or(1);
        let corner = |index: usize| {
            room.min + cell(columns) * vec2((index % columns) as f32, (index / columns) as f32)
        };
        Vec::from_iter(
            (0..count).map(|index| Rect::from_min_size(corner(index), cell(columns) - Vec2::splat(GAP))),
        )
    };
    if count <= 4 {
        return grid(room, count);
    }
    let (above, below) = room.split_top_bottom_at_fraction(0.64);
    let mut rooms = grid(above.with_max_y(above.bottom() - GAP), 2);
    rooms.splice(1..1, grid(below, count - 2));
    rooms
}
