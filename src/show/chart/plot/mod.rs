//! A plot as data. The window hands it to egui_plot, and [`Plot::draw`] turns it into marks for an export.

mod annotations;
mod axis;
mod frame;
mod labels;
mod render;

pub use annotations::Annotation;
pub use axis::Axis;
pub use frame::Frame;

use ecolor::Color32;
use emath::{Align, Align2, Rect, vec2};

use super::drawing::{Font, Hotspot, Marker, Palette};

/// Positions along the two axes. On a logarithmic axis, a position is the value's logarithm to base ten.
pub type At = [f64; 2];
/// The range of positions along each axis.
pub type Bounds = [[f64; 2]; 2];

pub const LEGEND_ROW_HEIGHT: f32 = 16.0;
pub const CURVE_WIDTH: f32 = 1.5;

pub struct Plot {
    pub axes: [Axis; 2],
    pub palette: &'static Palette,
    pub legend: Vec<(String, Marker)>,
    /// In painting order.
    pub items: Vec<InSeries<(Geometry, Color32)>>,
    /// An annotation keeps out of the way of those before it.
    pub annotations: Vec<InSeries<(Annotation, Color32)>>,
    /// Each hotspot reaches beyond the two corners by its own area.
    pub spots: Vec<InSeries<([At; 2], Hotspot)>>,
    /// The series of whatever is added next.
    series: Option<usize>,
}

/// A part of a plot, with the position in the legend of the entry that hides it.
pub type InSeries<T> = (Option<usize>, T);

pub enum Geometry {
    Segment {
        ends: [At; 2],
        width: f32,
        is_dashed: bool,
    },
    /// A solid line through many points.
    Curve(Vec<At>),
    /// Convex, and filled.
    Area(Vec<At>),
    /// Rectangles by two corners each, too many to be items of their own.
    Boxes(Vec<[At; 2]>),
    Point {
        at: At,
        marker: Marker,
        radius: f32,
        is_solid: bool,
    },
}

/// What the user has panned and zoomed to, and which of the legend's entries are hidden.
pub struct Viewport {
    pub bounds: Bounds,
    pub hidden: Vec<usize>,
}

impl Viewport {
    fn shown<'a, T>(&self, parts: &'a [InSeries<T>]) -> impl Iterator<Item = &'a InSeries<T>> {
        parts.iter().filter(|(series, _)| series.is_none_or(|series| !self.hidden.contains(&series)))
    }
}

impl Plot {
    pub fn new(axes: [Axis; 2], palette: &'static Palette) -> Self {
        let (legend, items, annotations, spots) = Default::default();
        Self { axes, palette, legend, items, annotations, spots, series: None }
    }

    /// The viewport that holds all the data.
    pub fn fitted(&self) -> Viewport {
        Viewport { bounds: self.axes.each_ref().map(|axis| axis.ends), hidden: Vec::new() }
    }

    /// Whatever is added next belongs to this entry of the legend, which is made if it is new.
    pub fn begin_series(&mut self, name: &str, marker: Marker) {
        let position = self.legend.iter().position(|(other, _)| other == name);
        self.series = Some(position.unwrap_or(self.legend.len()));
        self.legend.extend(position.is_none().then(|| (name.to_owned(), marker)));
    }

    pub fn end_series(&mut self) {
        self.series = None;
    }

    pub fn add(&mut self, geometry: Geometry, colour: Color32) {
        self.items.push((self.series, (geometry, colour)));
    }

    pub fn segment(&mut self, ends: [At; 2], width: f32, colour: Color32) {
        self.add(Geometry::Segment { ends, width, is_dashed: false }, colour);
    }

    pub fn rectangle(&mut self, [[left, bottom], [right, top]]: [At; 2], colour: Color32) {
        self.add(Geometry::Area(vec![[left, top], [right, top], [right, bottom], [left, bottom]]), colour);
    }

    pub fn point(&mut self, at: At, marker: Marker, radius: f32, is_solid: bool) {
        self.add(Geometry::Point { at, marker, radius, is_solid }, marker.colour);
    }

    pub fn annotate(&mut self, annotation: Annotation, colour: Color32) {
        self.annotations.push((self.series, (annotation, colour)));
    }

    /// A hotspot over the rectangle between two corners, widened by a margin in points.
    pub fn spot(&mut self, corners: [At; 2], margin: f32, name: String) -> &mut Hotspot {
        let spot = Hotspot::new(Rect::ZERO.expand(margin), name, None);
        &mut self.spots.push_mut((self.series, (corners, spot))).1.1
    }

    /// The corner for the legend and its area, or `None` if the frame has no room for one. It takes the
    /// corner where it covers least of the fitted plot, so that it stays put while the user pans.
    pub fn legend_place(&self, frame: Rect) -> Option<(Align2, Rect)> {
        let widest = self.legend.iter().map(|(name, _)| Font::SMALL.measure(name).x).reduce(f32::max)?;
        let size = vec2(widest + 36.0, LEGEND_ROW_HEIGHT * self.legend.len() as f32 + 8.0);
        let fitted = Frame { rect: frame, bounds: self.fitted().bounds };
        let has_top_row = self.annotations.iter().any(|(_, (it, _))| matches!(it, Annotation::Above { .. }));
        // Labels beside the points say what a legend would, so a small plot can do without one.
        let is_labelled = self.annotations.iter().any(|(_, (it, _))| matches!(it, Annotation::Beside { .. }));
        let share = if is_labelled { 0.45 } else { 0.95 };
        let covered = |&(corner, area): &(Align2, Rect)| {
            let under = fitted.part(area.expand(8.0));
            let cost = |geometry: &Geometry| match *geometry {
                Geometry::Point { at, .. } => 10 * usize::from(under.rect.contains(fitted.at(at))),
                Geometry::Segment { ends, is_dashed, .. } => {
                    (3 - 2 * usize::from(is_dashed)) * usize::from(under.cut_segment(ends).is_some())
                }
                Geometry::Curve(ref points) => {
                    3 * usize::from(points.iter().any(|&at| under.rect.contains(fitted.at(at))))
                }
                Geometry::Area(_) | Geometry::Boxes(_) => 0,
            };
            let of_items: usize = self.items.iter().map(|(_, (geometry, _))| cost(geometry)).sum();
            of_items + 9 * usize::from(has_top_row && corner.y() == Align::Min)
        };
        let places = [Align2::LEFT_TOP, Align2::RIGHT_BOTTOM, Align2::RIGHT_TOP]
            .map(|corner| (corner, corner.align_size_within_rect(size, frame.shrink(4.0))));
        places
            .into_iter()
            .min_by_key(covered)
            .filter(|_| size.x < 0.5 * frame.width() && size.y < share * frame.height())
    }
}
