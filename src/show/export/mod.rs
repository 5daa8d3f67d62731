//! A session as a figure, a table or a report, with no display needed.

mod charts;
mod html;
mod html_study;
pub mod planes;
pub mod slides;
pub mod study;
mod svg;
pub mod table;
mod trace;

pub use charts::{Chart, conditions, page, shown};
pub use svg::rendered;

use std::io::Cursor;
use std::path::Path;

use image::{ExtendedColorType, ImageFormat, ImageResult};

use crate::measure::profile::Run;
use crate::measure::session::{self, FileError, FileKind, Runs, Session};
use crate::show::chart::drawing::{Drawing, Palette};

/// The kind of file that the path's extension asks for. A timeline in JSON is a trace.
pub fn kind_of(path: &Path, chart: Chart) -> Result<FileKind, String> {
    let kind = FileKind::named_by(path)
        .map(|kind| if (kind, chart) == (FileKind::Json, Chart::Timeline) { FileKind::Trace } else { kind })
        .filter(|kind| !matches!(kind, FileKind::Safetensors | FileKind::Tiff | FileKind::Gif));
    kind.ok_or_else(|| format!("'{}' must end in .svg, .png, .html, .csv, .json or .md", path.display()))
}

/// The path's extension says what to write. `chart` is for a picture.
pub fn write(
    session: &Session,
    path: &Path,
    chart: Chart,
    palette: &'static Palette,
) -> Result<(), FileError> {
    let bytes = || {
        let (runs, rows) = (Runs::of(session.runs.clone()), |is_nested| table::rows(session, is_nested));
        Ok(match kind_of(path, chart)? {
            FileKind::Svg | FileKind::Png => picture(&shown(session, &runs, chart, palette)?, path)?,
            FileKind::Trace => trace::json(&charts::timelines(charts::shown_runs(session, &runs))?),
            FileKind::Html => html::report(session, &runs, palette).into_bytes(),
            FileKind::Csv => table::csv(&rows(false)).map_err(|error| error.to_string())?,
            FileKind::Json => table::json(&rows(true)).map_err(|error| error.to_string())?,
            _ => table::markdown(&session.runs).into_bytes(),
        })
    };
    session::write(path, &bytes().map_err(|cause: String| FileError::writing(path, cause))?)
}

pub fn write_trace<'a>(runs: impl IntoIterator<Item = &'a Run>, path: &Path) -> Result<(), FileError> {
    let timelines = charts::timelines(runs).map_err(|cause| FileError::writing(path, cause))?;
    session::write(path, &trace::json(&timelines))
}

/// Writes a drawing as a PNG if the path ends so, and otherwise as an SVG.
pub fn write_drawing(drawing: &Drawing, path: &Path) -> Result<(), FileError> {
    session::write(path, &picture(drawing, path).map_err(|cause| FileError::writing(path, cause))?)
}

fn picture(drawing: &Drawing, path: &Path) -> Result<Vec<u8>, String> {
    let svg = svg::document(drawing);
    if FileKind::named_by(path) == Some(FileKind::Png) { svg::rendered(&svg) } else { Ok(svg.into_bytes()) }
}

/// Writes pixels of four bytes each.
pub fn write_png(path: &Path, size: [usize; 2], rgba: &[u8]) -> Result<(), FileError> {
    let png = encode_png(size, rgba, ExtendedColorType::Rgba8);
    session::write(path, &png.map_err(|error| FileError::writing(path, error))?)
}

fn encode_png(
    [width, height]: [usize; 2],
    samples: &[u8],
    colour: ExtendedColorType,
) -> ImageResult<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    image::write_buffer_with_format(
        &mut bytes,
        samples,
        width as u32,
        height as u32,
        colour,
        ImageFormat::Png,
    )?;
    Ok(bytes.into_inner())
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>\n", escaped(text))
}

/// Text for HTML and XML. Most control characters are dropped, since XML cannot hold them even escaped.
fn escaped(text: &str) -> String {
    let is_legal = |letter: &char| {
        *letter == '\n' || !(letter.is_control() || ('\u{fffe}'..='\u{ffff}').contains(letter))
    };
    let legal: String = text.replace('\t', " ").chars().filter(is_legal).collect();
    html_escape::encode_double_quoted_attribute(&legal).into_owned()
}
