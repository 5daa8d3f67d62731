//! Painting on the plot: the roofs, arrows, and labels that keep out of each other's way.

use egui::epaint::TextShape;
use egui::{Align2, Color32, FontId, Painter, Pos2, Rect, Shape, Stroke, Ui, Vec2, emath::Rot2, pos2, vec2};
use egui_plot::{PlotPoint, PlotTransform};

use crate::chart::roofline::{Point, Roof};
use crate::ui::theme::{self, Palette};
use crate::units;

/// The unit of the vertical axis.
#[derive(Clone, Copy)]
pub struct Scale {
    pub unit: &'static str,
    flops_per_s: f64,
}

impl Scale {
    pub fn for_peak(peak: f64) -> Self {
        if peak > 4e12 {
            Self { unit: "TFLOP/s", flops_per_s: 1e12 }
        } else {
            Self { unit: "GFLOP/s", flops_per_s: 1e9 }
        }
    }

    pub fn position(self, point: Point) -> [f64; 2] {
        [point.flops_per_byte.log10(), (point.flops_per_s / self.flops_per_s).log10()]
    }
}

pub struct Canvas {
    pub painter: Painter,
    pub palette: &'static Palette,
    transform: PlotTransform,
    scale: Scale,
    /// What a label must not cover.
    taken: Vec<Rect>,
    /// What a label had better not cross.
    lines: Vec<[Pos2; 2]>,
}

impl Canvas {
    pub fn new(ui: &Ui, transform: PlotTransform, scale: Scale) -> Self {
        let (painter, palette) = (ui.painter_at(*transform.frame()), theme::palette(ui));
        Self { painter, palette, transform, scale, taken: Vec::new(), lines: Vec::new() }
    }

    pub fn frame(&self) -> Rect {
        *self.transform.frame()
    }

    pub fn place(&self, point: Point) -> Pos2 {
        let [x, y] = self.scale.position(point);
        self.transform.position_from_point(&PlotPoint::new(x, y))
    }

    pub fn reserve(&mut self, rect: Rect) {
        self.taken.push(rect);
    }

    pub fn roofs(&mut self, roofs: &[Roof]) {
        let palette = self.palette;
        if let [Some(slope), Some(level)] = [0, 1].map(|index| self.ends(&roofs[index], f32::INFINITY)) {
            let floor = self.frame().bottom().max(slope[0].y);
            let under = vec![slope[0], slope[1], level[1], pos2(level[1].x, floor), pos2(slope[0].x, floor)];
            self.painter.add(Shape::convex_polygon(
                under,
                palette.weak_text.gamma_multiply(0.06),
                Stroke::NONE,
            ));
        }
        for roof in roofs {
            let Some(ends) = self.ends(roof, 0.0) else { continue };
            self.lines.push(ends);
            if roof.is_main {
                self.painter.line_segment(ends, Stroke::new(1.75, palette.text));
                self.painter.circle_filled(self.place(roof.ridge), 3.0, palette.text);
            } else {
                self.painter.extend(Shape::dashed_line(&ends, Stroke::new(1.0, palette.weak_text), 5.0, 4.0));
            }
        }
    }

    /// Last, so that they give way to the points and their names.
    pub fn roof_labels(&mut self, roofs: &[Roof]) {
        for roof in roofs {
            let Some([left, right]) = self.ends(roof, 0.0) else { continue };
            let colour = if roof.is_main { self.palette.text } else { self.palette.weak_text };
            let galley = self.painter.layout_no_wrap(roof.label.clone(), theme::small_font(), colour);
            let (along, size) = ((right - left).normalized(), galley.size());
            let room = left.distance(right) - size.x - 24.0;
            // A slope's name starts from its foot, and a level's from its right end.
            let starts = (0..=(room / 16.0) as u32).map(|step| 16.0 * step as f32);
            let mut corners = starts.map(|shift| {
                left + along * (12.0 + if roof.is_slope { shift } else { room - shift })
                    + along.rot90() * (size.y + 4.0)
            });
            let pieces = |corner: Pos2| {
                let centre = move |step: i32| {
                    corner + Rot2::from_angle(along.angle()) * vec2(size.x * step as f32 / 8.0, size.y / 2.0)
                };
                (0..=8).map(move |step| Rect::from_center_size(centre(step), Vec2::splat(size.y)))
            };
            if let Some(corner) = corners.find(|&corner| pieces(corner).all(|piece| self.is_free(piece))) {
                self.taken.extend(pieces(corner));
                self.painter.add(TextShape::new(corner, galley, colour).with_angle(along.angle()));
            }
        }
        let ridge = roofs[0].ridge;
        let text = format!("Ridge {} FLOP/B", units::figure(ridge.flops_per_byte));
        self.label(self.place(ridge), 7.0, &text, theme::small_font(), self.palette.weak_text);
    }

    pub fn arrow(&mut self, from: Pos2, to: Pos2, clearance: f32) {
        if from.distance(to) > 3.0 * clearance {
            let (along, stroke) = ((to - from).normalized(), Stroke::new(1.0, self.palette.weak_text));
            let (tail, tip) = (from + clearance * along, to - clearance * along);
            let barb = |side: f32| tip - 7.0 * along + side * along.rot90();
            self.painter.line_segment([tail, tip - 5.0 * along], stroke);
            self.painter.add(Shape::convex_polygon(
                vec![tip, barb(-3.0), barb(3.0)],
                stroke.color,
                Stroke::NONE,
            ));
            self.lines.push([tail, tip]);
        }
    }

    /// Writes beside a point, on a side that is free. Where none is, hovering still gives the name.
    pub fn label(&mut self, point: Pos2, gap: f32, text: &str, font: FontId, colour: Color32) {
        const SIDES: [Align2; 8] = [
            Align2::LEFT_CENTER,
            Align2::LEFT_TOP,
            Align2::CENTER_TOP,
            Align2::RIGHT_CENTER,
            Align2::RIGHT_BOTTOM,
            Align2::CENTER_BOTTOM,
            Align2::LEFT_BOTTOM,
            Align2::RIGHT_TOP,
        ];
        let galley = self.painter.layout_no_wrap(text.to_owned(), font, colour);
        let beside =
            |gap: f32| SIDES.map(|side| side.anchor_size(point - gap * side.to_sign(), galley.size()));
        let crossings =
            |rect: &Rect| self.lines.iter().filter(|line| crosses(**line, rect.expand(1.0))).count();
        let free = [gap, gap + 12.0].into_iter().flat_map(beside).filter(|rect| self.is_free(*rect));
        if let Some(rect) = free.min_by_key(crossings) {
            self.taken.push(rect.expand(2.0));
            self.painter.galley(rect.min, galley, colour);
        }
    }

    fn is_free(&self, rect: Rect) -> bool {
        self.frame().contains_rect(rect) && !self.taken.iter().any(|taken| taken.intersects(rect))
    }

    /// The left and right end of a roof's line, cut where it is further than `beyond` outside the frame.
    fn ends(&self, roof: &Roof, beyond: f32) -> Option<[Pos2; 2]> {
        let (ridge, frame) = (self.place(roof.ridge), self.frame().expand(beyond.min(1e4)));
        let [across, up] = self.transform.dpos_dvalue();
        let rise = if roof.is_slope { (up / across) as f32 } else { 0.0 };
        let x_at = |y: f32| ridge.x + (y - ridge.y) / rise;
        let (left, right) = match roof.is_slope {
            true => {
                (frame.left().max(x_at(frame.bottom())), ridge.x.min(frame.right()).min(x_at(frame.top())))
            }
            false => (frame.left().max(ridge.x), frame.right()),
        };
        (left < right).then(|| [left, right].map(|x| pos2(x, ridge.y + (x - ridge.x) * rise)))
    }
}

fn crosses([from, to]: [Pos2; 2], rect: Rect) -> bool {
    let side = |corner: Pos2| (corner - from).dot((to - from).rot90()) > 0.0;
    let sides = [rect.left_top(), rect.right_top(), rect.left_bottom(), rect.right_bottom()].map(side);
    rect.intersects(Rect::from_two_pos(from, to)) && sides.contains(&true) && sides.contains(&false)
}
