//! From positions along the axes to points on the screen, and cutting shapes to what is in view.

use emath::{Pos2, Rect, lerp, pos2};

use super::{At, Bounds};

#[derive(Clone, Copy)]
pub struct Frame {
    pub rect: Rect,
    pub bounds: Bounds,
}

impl Frame {
    pub fn at(&self, at: At) -> Pos2 {
        let [x, y] = [0, 1].map(|axis| {
            let [from, to] = self.bounds[axis];
            ((at[axis] - from) / (to - from)).clamp(-1e3, 1e3) as f32
        });
        pos2(lerp(self.rect.x_range(), x), lerp(self.rect.bottom_up_range(), y))
    }

    /// The frame of a rectangle within this one.
    pub fn part(&self, rect: Rect) -> Self {
        let ranges = [
            (rect.x_range(), self.rect.x_range()),
            (rect.y_range().flipped(), self.rect.y_range().flipped()),
        ];
        let along = |axis: usize| {
            let ((own, whole), [from, to]) = (ranges[axis], self.bounds[axis]);
            [own.min, own.max].map(|end| lerp(from..=to, f64::from((end - whole.min) / whole.span())))
        };
        Self { rect, bounds: [0, 1].map(along) }
    }

    /// The part of a segment that is within the bounds. A roof is far longer than the screen, and would
    /// otherwise cost thousands of dashes.
    pub fn cut_segment(&self, mut ends: [At; 2]) -> Option<[At; 2]> {
        for edge in self.edges() {
            match ends.map(|end| edge.holds(end)) {
                [false, false] => return None,
                [true, true] => {}
                [is_first_inside, _] => ends[usize::from(is_first_inside)] = edge.crossing(ends),
            }
        }
        Some(ends)
    }

    /// Those of the rectangles that are in view. Where one is wide enough, a gap parts it from the next.
    pub fn boxes(&self, corners: &[[At; 2]]) -> impl Iterator<Item = Rect> {
        let on_screen = corners.iter().map(|&[from, to]| Rect::from_two_pos(self.at(from), self.at(to)));
        let parted = on_screen.map(|rect| rect.with_max_x(rect.right() - (rect.width() / 8.0).min(1.0)));
        parted.filter(|rect| rect.intersects(self.rect)).map(|rect| rect.intersect(self.rect))
    }

    /// The part of a convex area that is within the bounds, by Sutherland and Hodgman's method.
    pub fn cut_area(&self, corners: &[At]) -> Vec<At> {
        self.edges().fold(corners.to_vec(), |corners, edge| {
            let sides = corners.iter().zip(corners.iter().cycle().skip(1));
            let kept = sides.flat_map(|(&from, &to)| {
                let is_crossed = edge.holds(from) != edge.holds(to);
                [edge.holds(from).then_some(from), is_crossed.then(|| edge.crossing([from, to]))]
            });
            kept.flatten().collect()
        })
    }

    fn edges(&self) -> impl Iterator<Item = Edge> {
        self.bounds.into_iter().enumerate().flat_map(|(axis, [low, high])| {
            [Edge { axis, position: low, inwards: 1.0 }, Edge { axis, position: high, inwards: -1.0 }]
        })
    }
}

struct Edge {
    axis: usize,
    position: f64,
    inwards: f64,
}

impl Edge {
    fn holds(&self, at: At) -> bool {
        (at[self.axis] - self.position) * self.inwards >= 0.0
    }

    fn crossing(&self, [from, to]: [At; 2]) -> At {
        let share = (self.position - from[self.axis]) / (to[self.axis] - from[self.axis]);
        [0, 1].map(|axis| lerp(from[axis]..=to[axis], share))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_are_cut_to_the_bounds() {
        let frame = Frame { rect: Rect::ZERO, bounds: [[0.0, 4.0], [0.0, 2.0]] };
        assert_eq!(frame.cut_segment([[-7.0, -8.0], [9.0, 8.0]]), Some([[1.0, 0.0], [3.0, 2.0]]));
        assert_eq!(frame.cut_segment([[-1.0, 3.0], [5.0, 3.0]]), None);
        let area = frame.cut_area(&[[2.0, 1.0], [6.0, 1.0], [6.0, -3.0], [2.0, -3.0]]);
        assert_eq!(area, [[2.0, 1.0], [4.0, 1.0], [4.0, 0.0], [2.0, 0.0]]);
    }
}
