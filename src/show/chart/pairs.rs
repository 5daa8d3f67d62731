//! The figures of run A and of run B side by side, with the change from one to the other.

use emath::{Align2, Rect, pos2, vec2};

use super::drawing::{Drawing, Font, Palette, columns};
use super::figures::Figure;
use crate::measure::session::distinct;
use crate::units;

const LINE_HEIGHT: f32 = 20.0;
const GAP: f32 = 8.0;
const WIDTHS: [f32; 3] = [88.0, 92.0, 50.0];

pub fn draw(of_a: &[Figure], of_b: &[Figure], width: f32, palette: &'static Palette) -> Drawing {
    let mut drawing = Drawing::new(vec2(width, 0.0), palette);
    for (cell, heading) in columns(drawing.row(16.0), WIDTHS).1.into_iter().zip(["A", "B", "Change"]) {
        drawing.note(cell.right_center(), Align2::RIGHT_CENTER, heading);
    }
    for name in distinct(of_b.iter().chain(of_a).map(|figure| &figure.name)) {
        let [a, b] = [of_a, of_b].map(|figures| figures.iter().find(|figure| figure.name == *name));
        let values = a.and_then(|a| a.value).zip(b.and_then(|b| b.value));
        let change = values.map_or(String::new(), |(a, b)| units::change(a, b));
        let [a, b] = [a, b].map(|figure| figure.map_or("–", |figure| &figure.text));
        let area = row(&mut drawing, name, [a, b, &change]);
        drawing.spot(area, format!("{name}: A {a}, B {b}, {change}").trim_end_matches(", ").into(), None);
    }
    drawing
}

/// The figures go on a line of their own where they leave no room for the name. Those that are wider than a
/// column, as intervals are, take the small font, and B takes a further line if that is not enough.
fn row(drawing: &mut Drawing, name: &str, [a, b, change]: [&str; 3]) -> Rect {
    let (first, palette) = (drawing.row(LINE_HEIGHT), drawing.palette);
    let [_, b_column, _] = columns(first, WIDTHS).1;
    let b_room = b_column.width() - GAP / 2.0;
    let font = if Font::BODY.measure(b).x > b_room - GAP / 2.0 { Font::SMALL } else { Font::BODY };
    let (a, b) = (font.fit(a, b_column.left()), font.fit(b, b_column.right()));
    let name_right =
        drawing.note(first.left_center(), Align2::LEFT_CENTER, Font::SMALL.fit(name, first.width())).right();
    let mut line_for = |text: &str, room: f32, line: Rect| {
        if font.measure(text).x > room { drawing.row(LINE_HEIGHT - 4.0) } else { line }
    };
    let a_line = line_for(&a, b_column.left() - name_right - GAP, first);
    let b_line = line_for(&b, b_room, a_line);
    for (anchor, text, colour) in [
        (pos2(b_column.left(), a_line.center().y), a, palette.text),
        (pos2(b_column.right(), b_line.center().y), b, palette.strong_text),
        (b_line.right_center(), change.into(), palette.other_card),
    ] {
        let colour = if text == "same" { palette.weak_text } else { colour };
        drawing.text(anchor, Align2::RIGHT_CENTER, text, font, colour);
    }
    first.union(b_line)
}
