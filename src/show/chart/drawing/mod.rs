//! A chart as a list of marks, which the window paints and an export writes out.

mod font;
mod palette;

pub use font::{FACES, Font};
pub use palette::{DARK, LIGHT, Marker, Palette, Symbol, distinct_colour, heat_colour, signed_colour};

use ecolor::Color32;
use emath::{Align2, Pos2, Rect, Vec2, pos2, vec2};

pub const ROW_HEIGHT: f32 = 24.0;

#[derive(Clone)]
pub struct Drawing {
    /// It grows downwards as rows are added.
    pub size: Vec2,
    pub palette: &'static Palette,
    /// In painting order, each with its colour and its clip rectangle.
    pub marks: Vec<(Mark, Color32, Rect)>,
    pub spots: Vec<Hotspot>,
    /// The clip rectangle of the marks that are added next.
    pub clip: Rect,
}

#[derive(Clone)]
pub enum Mark {
    Box {
        rect: Rect,
        radius: f32,
    },
    /// Convex, and filled.
    Polygon(Vec<Pos2>),
    Line {
        points: Vec<Pos2>,
        width: f32,
        pattern: Pattern,
    },
    /// It is rotated about its anchor.
    Text {
        anchor: Pos2,
        align: Align2,
        text: String,
        font: Font,
        angle: f32,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    Solid,
    Dashed,
    Closed,
}

/// An area with a tooltip, which may also take clicks.
#[derive(Clone)]
pub struct Hotspot {
    pub area: Rect,
    pub name: String,
    pub sentence: String,
    pub figures: Vec<(&'static str, String)>,
    pub click: Option<Click>,
}

/// What a click asks for. The number is an index into the chart's rows or entries.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Click {
    Select(usize),
    /// A double click on what can be selected.
    Open(usize),
    UseAsBaseline(usize),
    Remove(usize),
}

impl Hotspot {
    pub fn new(area: Rect, name: String, click: Option<Click>) -> Self {
        Self { area, name, sentence: String::new(), figures: Vec::new(), click }
    }
}

impl Drawing {
    pub fn new(size: Vec2, palette: &'static Palette) -> Self {
        Self { size, palette, marks: Vec::new(), spots: Vec::new(), clip: Rect::EVERYTHING }
    }

    pub fn add(&mut self, mark: Mark, colour: Color32) {
        self.marks.push((mark, colour, self.clip));
    }

    /// Adds an empty row at the bottom, and returns its area.
    pub fn row(&mut self, height: f32) -> Rect {
        self.size.y += height;
        Rect::from_min_size(pos2(0.0, self.size.y - height), vec2(self.size.x, height))
    }

    pub fn heading(&mut self, text: &str) {
        let row = self.row(ROW_HEIGHT);
        self.text(
            row.left_center(),
            Align2::LEFT_CENTER,
            Font::STRONG.fit(text, row.width()),
            Font::STRONG,
            self.palette.strong_text,
        );
    }

    /// The answer to a view's question, on one line.
    pub fn headline(&mut self, text: &str) {
        self.sentence(text, self.palette.strong_text);
    }

    /// One line. What does not fit is in its tooltip.
    pub fn sentence(&mut self, text: &str, colour: Color32) {
        let row = self.row(20.0);
        let area = self.text(
            row.left_top(),
            Align2::LEFT_TOP,
            Font::BODY.fit(text, row.width()),
            Font::BODY,
            colour,
        );
        self.spot(area, text.into(), None);
    }

    pub fn paragraph(&mut self, text: &str) {
        for line in Font::SMALL.wrap(text, self.size.x) {
            let row = self.row(16.0);
            self.note(row.left_center(), Align2::LEFT_CENTER, line);
        }
    }

    /// Puts another drawing at the bottom.
    pub fn append(&mut self, other: Self) {
        self.size.x = self.size.x.max(other.size.x);
        let by = self.row(other.size.y).min.to_vec2();
        for (mut mark, colour, clip) in other.marks {
            match &mut mark {
                Mark::Box { rect, .. } => *rect = rect.translate(by),
                Mark::Polygon(points) | Mark::Line { points, .. } => {
                    points.iter_mut().for_each(|point| *point += by)
                }
                Mark::Text { anchor, .. } => *anchor += by,
            }
            self.marks.push((mark, colour, if clip.is_finite() { clip.translate(by) } else { clip }));
        }
        self.spots
            .extend(other.spots.into_iter().map(|spot| Hotspot { area: spot.area.translate(by), ..spot }));
    }

    pub fn fill(&mut self, rect: Rect, radius: f32, colour: Color32) {
        self.add(Mark::Box { rect, radius }, colour);
    }

    /// A bar over this share of a track, from its left end, and never too short to see.
    pub fn bar(&mut self, track: Rect, share: f64, colour: Color32) {
        if share > 0.0 && track.width() > 0.0 {
            self.fill(
                track.with_max_x(track.left() + (track.width() * share.min(1.0) as f32).max(1.5)),
                2.0,
                colour,
            );
        }
    }

    pub fn line(&mut self, points: impl Into<Vec<Pos2>>, width: f32, colour: Color32) {
        self.add(Mark::Line { points: points.into(), width, pattern: Pattern::Solid }, colour);
    }

    pub fn rule(&mut self, y: f32) {
        self.line([pos2(0.0, y), pos2(self.size.x, y)], 1.0, self.palette.line);
    }

    pub fn marker(&mut self, marker: Marker, centre: Pos2, radius: f32, is_solid: bool) {
        let points = marker.outline(centre, radius);
        let mark = if is_solid {
            Mark::Polygon(points)
        } else {
            Mark::Line { points, width: 1.5, pattern: Pattern::Closed }
        };
        self.add(mark, marker.colour);
    }

    /// Adds a text, and returns the area that it covers.
    pub fn text(
        &mut self,
        anchor: Pos2,
        align: Align2,
        text: impl Into<String>,
        font: Font,
        colour: Color32,
    ) -> Rect {
        let text = text.into();
        let rect = align.anchor_size(anchor, font.measure(&text));
        self.add(Mark::Text { anchor, align, text, font, angle: 0.0 }, colour);
        rect
    }

    /// A text in the small font and the weak colour.
    pub fn note(&mut self, anchor: Pos2, align: Align2, text: impl Into<String>) -> Rect {
        self.text(anchor, align, text, Font::SMALL, self.palette.weak_text)
    }

    /// An algorithm's marker and a name, from the left of a cell.
    pub fn named_marker(&mut self, cell: Rect, algorithm: &str, name: &str) -> Rect {
        self.marker(Marker::of(self.palette, algorithm), cell.left_center() + vec2(5.0, 0.0), 4.0, true);
        let (anchor, name) =
            (cell.left_center() + vec2(16.0, 0.0), Font::BODY.fit(name, cell.width() - 20.0));
        self.text(anchor, Align2::LEFT_CENTER, name, Font::BODY, self.palette.strong_text)
    }

    pub fn spot(&mut self, area: Rect, name: String, click: Option<Click>) -> &mut Hotspot {
        self.spots.push_mut(Hotspot::new(area, name, click))
    }
}

/// Cuts columns of these widths from the right of a row, and returns them with what is left.
pub fn columns<const COUNT: usize>(row: Rect, widths: [f32; COUNT]) -> (Rect, [Rect; COUNT]) {
    let mut left = row.right() - widths.iter().sum::<f32>();
    let rest = row.with_max_x(left.max(row.left()));
    let cut = |width: f32| {
        left += width;
        row.with_min_x(left - width).with_max_x(left)
    };
    (rest, widths.map(cut))
}
