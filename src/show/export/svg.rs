//! A drawing as SVG, and that as PNG.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use ecolor::Color32;
use emath::{Pos2, Rect};
use resvg::{tiny_skia, usvg};

use super::escaped;
use crate::show::chart::drawing::{Drawing, FACES, Mark, Pattern};

const MARGIN: f32 = 16.0;
const PIXELS_PER_POINT: f32 = 2.0;
const MOST_PIXELS_DOWN: f32 = 16_384.0;
pub const FAMILY: &str = "Inter, Helvetica, Arial, sans-serif";

/// A whole SVG file, with the typeface embedded.
pub fn document(drawing: &Drawing) -> String {
    element(drawing, 0).replacen('>', &format!("><style>{}</style>", font_faces()), 1) + "\n"
}

pub fn font_faces() -> String {
    let face = |(bytes, weight)| {
        format!(
            "@font-face{{font-family:Inter;font-weight:{weight};src:url(data:font/otf;base64,{})}}",
            BASE64_STANDARD.encode(bytes)
        )
    };
    FACES.into_iter().zip([400, 600]).map(face).collect()
}

/// An `<svg>` element. `number` keeps its ids apart from those of the other drawings on a page.
pub fn element(drawing: &Drawing, number: usize) -> String {
    let whole = Rect::from_min_size(Pos2::ZERO, drawing.size).expand(MARGIN);
    let (width, height) = (whole.width(), whole.height());
    let mut text = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="-{MARGIN} -{MARGIN} {width} {height}" font-family="{FAMILY}">"#
    );
    text += &shape(&Mark::Box { rect: whole, radius: 0.0 }, drawing.palette.canvas);
    for (index, group) in drawing.marks.chunk_by(|a, b| a.2 == b.2).enumerate() {
        let (clip, shapes): (_, String) = (
            group[0].2.intersect(whole),
            group.iter().map(|(mark, colour, _)| shape(mark, *colour)).collect(),
        );
        let id = format!("clip-{number}-{index}");
        let _ = write!(
            text,
            r#"<clipPath id="{id}"><rect {}/></clipPath><g clip-path="url(#{id})">{shapes}</g>"#,
            place(clip)
        );
    }
    for spot in drawing.spots.iter().filter(|spot| !spot.sentence.is_empty() || !spot.figures.is_empty()) {
        let figures = spot.figures.iter().map(|(name, value)| format!("\n{name}: {value}"));
        let title = escaped(&format!("{}\n{}{}", spot.name, spot.sentence, figures.collect::<String>()));
        let _ = write!(text, r#"<rect {} fill-opacity="0"><title>{title}</title></rect>"#, place(spot.area));
    }
    text + "</svg>"
}

fn shape(mark: &Mark, colour: Color32) -> String {
    let list = |points: &[Pos2]| {
        Vec::from_iter(points.iter().map(|point| format!("{:.1},{:.1}", point.x, point.y))).join(" ")
    };
    let fill = paint("fill", colour);
    match mark {
        Mark::Box { rect, radius } => format!(r#"<rect {} rx="{radius}" {fill}/>"#, place(*rect)),
        Mark::Polygon(points) => format!(r#"<polygon points="{}" {fill}/>"#, list(points)),
        Mark::Line { points, width, pattern } => {
            let tag = if *pattern == Pattern::Closed { "polygon" } else { "polyline" };
            let dashes = if *pattern == Pattern::Dashed { r#" stroke-dasharray="5 4""# } else { "" };
            format!(
                r#"<{tag} points="{}" fill="none" stroke-width="{width}" {}{dashes}/>"#,
                list(points),
                paint("stroke", colour)
            )
        }
        Mark::Text { anchor, align, text, font, angle } => {
            let baseline = align.anchor_size(*anchor, font.measure(text)).top() + font.ascent();
            let side = ["start", "middle", "end"][(2.0 * align.x().to_factor()) as usize];
            let weight = if font.is_strong { r#" font-weight="600""# } else { "" };
            let turn = if *angle == 0.0 {
                String::new()
            } else {
                format!(r#" transform="rotate({:.2} {})""#, angle.to_degrees(), list(&[*anchor]))
            };
            let (x, size, text) = (anchor.x, font.size, escaped(text));
            format!(
                r#"<text x="{x:.1}" y="{baseline:.1}" font-size="{size}" text-anchor="{side}" xml:space="preserve" {fill}{weight}{turn}>{text}</text>"#
            )
        }
    }
}

fn place(rect: Rect) -> String {
    format!(
        r#"x="{:.1}" y="{:.1}" width="{:.1}" height="{:.1}""#,
        rect.left(),
        rect.top(),
        rect.width().max(0.0),
        rect.height().max(0.0)
    )
}

fn paint(property: &str, colour: Color32) -> String {
    let opacity = if colour.is_opaque() {
        String::new()
    } else {
        format!(r#" {property}-opacity="{:.2}""#, f32::from(colour.a()) / 255.0)
    };
    format!(r#"{property}="{}"{opacity}"#, hex(colour))
}

pub fn hex(colour: Color32) -> String {
    let [red, green, blue, _] = colour.to_srgba_unmultiplied();
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// As a PNG file.
pub fn rendered(svg: &str) -> Result<Vec<u8>, String> {
    pixels(svg, PIXELS_PER_POINT)?.encode_png().map_err(|error| error.to_string())
}

pub fn pixels(svg: &str, pixels_per_point: f32) -> Result<tiny_skia::Pixmap, String> {
    let font = usvg::FontdbResolver::new(|| {
        let mut faces = usvg::fontdb::Database::new();
        FACES.into_iter().for_each(|face| faces.load_font_data(face.to_vec()));
        faces
    });
    let resolvers = usvg::Resolvers { font: &font, ..usvg::Resolvers::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers)
        .map_err(|error| error.to_string())?;
    let scale = pixels_per_point.min(MOST_PIXELS_DOWN / tree.size().height());
    let [width, height] =
        [tree.size().width(), tree.size().height()].map(|side| (side * scale).ceil() as u32);
    let mut pixels = tiny_skia::Pixmap::new(width, height).ok_or("the chart is empty")?;
    resvg::render(&tree, tiny_skia::Transform::from_scale(scale, scale), &mut pixels.as_mut());
    Ok(pixels)
}
