//! A plot as marks, for an export: what egui_plot draws in the window.

use std::f32::consts::FRAC_PI_2;

use emath::{Align2, Pos2, Rect, Vec2, pos2, vec2};

use super::{CURVE_WIDTH, Frame, Geometry, LEGEND_ROW_HEIGHT, Plot, Viewport};
use crate::show::chart::drawing::{Drawing, Font, Mark, Pattern};

impl Plot {
    pub fn draw(&self, size: Vec2, viewport: &Viewport) -> Drawing {
        let rect = Rect::from_min_max(Pos2::ZERO, (size - vec2(8.0, 36.0)).to_pos2());
        let ticks = self.axes[1].ticks(viewport.bounds[1], rect.height(), false);
        let widest = ticks.iter().map(|(_, text)| Font::SMALL.measure(text).x).fold(28.0, f32::max);
        self.draw_around(rect.with_min_x(26.0 + widest), size, viewport)
    }

    /// With the frame at a given place, so that an export from the window has its labels where they were.
    pub fn draw_around(&self, rect: Rect, size: Vec2, viewport: &Viewport) -> Drawing {
        let (mut drawing, frame) =
            (Drawing::new(size, self.palette), Frame { rect, bounds: viewport.bounds });
        self.draw_axes(&mut drawing, &frame);
        drawing.clip = rect;
        for (_, (geometry, colour)) in viewport.shown(&self.items) {
            match *geometry {
                Geometry::Segment { ends, width, is_dashed } => {
                    let Some(ends) = frame.cut_segment(ends) else { continue };
                    let pattern = if is_dashed { Pattern::Dashed } else { Pattern::Solid };
                    drawing.add(
                        Mark::Line { points: ends.map(|end| frame.at(end)).into(), width, pattern },
                        *colour,
                    );
                }
                Geometry::Curve(ref points) => {
                    drawing.line(Vec::from_iter(points.iter().map(|&at| frame.at(at))), CURVE_WIDTH, *colour)
                }
                Geometry::Area(ref corners) => {
                    let corners = Vec::from_iter(frame.cut_area(corners).into_iter().map(|at| frame.at(at)));
                    if !corners.is_empty() {
                        drawing.add(Mark::Polygon(corners), *colour);
                    }
                }
                Geometry::Boxes(ref corners) => {
                    frame.boxes(corners).for_each(|it| drawing.fill(it, 0.0, *colour))
                }
                Geometry::Point { at, marker, radius, is_solid }
                    if rect.expand(radius).contains(frame.at(at)) =>
                {
                    drawing.marker(marker, frame.at(at), radius, is_solid)
                }
                Geometry::Point { .. } => {}
            }
        }
        let overlay = self.overlay(rect, viewport, Rect::EVERYTHING);
        drawing.marks.extend(overlay.marks);
        drawing.spots = overlay.spots;
        self.draw_legend(&mut drawing, rect, viewport);
        drawing.clip = Rect::EVERYTHING;
        drawing
    }

    fn draw_axes(&self, drawing: &mut Drawing, frame: &Frame) {
        let (Frame { rect, bounds }, [x, y], palette) = (frame, &self.axes, self.palette);
        let x_ticks = x.ticks(bounds[0], rect.width(), true).into_iter().map(|(position, text)| {
            let foot = pos2(frame.at([position, 0.0]).x, rect.bottom());
            ([foot, pos2(foot.x, rect.top())], vec2(0.0, 3.0), Align2::CENTER_TOP, text)
        });
        let y_ticks = y.ticks(bounds[1], rect.height(), false).into_iter().map(|(position, text)| {
            let foot = pos2(rect.left(), frame.at([0.0, position]).y);
            ([foot, pos2(rect.right(), foot.y)], vec2(-5.0, 0.0), Align2::RIGHT_CENTER, text)
        });
        for (line, gap, align, text) in x_ticks.chain(y_ticks) {
            drawing.line(line, 1.0, palette.line.gamma_multiply(if text.is_empty() { 0.3 } else { 0.8 }));
            if !text.is_empty() {
                drawing.note(line[0] + gap, align, text);
            }
        }
        let foot = pos2(rect.center().x, drawing.size.y - 2.0);
        drawing.note(foot, Align2::CENTER_BOTTOM, Font::SMALL.fit(&x.title, rect.width()));
        let (text, font) = (Font::SMALL.fit(&y.title, rect.height()), Font::SMALL);
        let anchor = pos2(0.0, rect.center().y + font.measure(&text).x / 2.0);
        drawing.add(
            Mark::Text { anchor, align: Align2::LEFT_TOP, text, font, angle: -FRAC_PI_2 },
            palette.weak_text,
        );
    }

    fn draw_legend(&self, drawing: &mut Drawing, frame: Rect, viewport: &Viewport) {
        let Some((_, area)) = self.legend_place(frame) else { return };
        let shown = self.legend.iter().enumerate().filter(|(index, _)| !viewport.hidden.contains(index));
        drawing.fill(area, 4.0, self.palette.canvas.gamma_multiply(0.75));
        for (row, (_, (name, marker))) in shown.enumerate() {
            let left = area.min + vec2(14.0, 4.0 + LEGEND_ROW_HEIGHT * (row as f32 + 0.5));
            drawing.marker(*marker, left, 3.5, true);
            drawing.text(left + vec2(11.0, 0.0), Align2::LEFT_CENTER, name, Font::SMALL, self.palette.text);
        }
    }
}
