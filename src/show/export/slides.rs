//! A worked example's steps as pictures, or as an animation.

use std::path::{Path, PathBuf};

use emath::{Vec2, vec2};

use super::{svg, write_drawing};
use crate::measure::session::{self, FileError};
use crate::show::chart::drawing::Palette;
use crate::show::chart::worked::Slides;

/// With its margin, a slide is 960×540.
const SIZE: Vec2 = vec2(928.0, 508.0);
/// In hundredths of a second, as GIF counts: how long a step stays, and how long the last one does.
const DELAYS: [u16; 2] = [180, 500];

#[derive(Clone, Copy, PartialEq)]
pub enum Steps {
    Shown,
    /// A numbered file for each.
    Each,
    Animated,
}

/// Returns a remark on what was written, where that is more than the path says.
pub fn write(
    slides: &Slides,
    (steps, shown): (Steps, usize),
    path: &Path,
    palette: &'static Palette,
) -> Result<Option<String>, FileError> {
    let (count, draw) = (slides.step_count(), |step| slides.slide(step, SIZE).draw(None, palette));
    match steps {
        Steps::Shown => write_drawing(&draw(shown), path).map(|()| None),
        Steps::Each => {
            let paths = Vec::from_iter((0..count).map(|step| numbered(path, step, count)));
            // Nobody was asked about replacing these.
            if let Some(taken) = paths.iter().find(|path| path.exists()) {
                return Err(FileError::writing(taken, "a file of this name exists. Choose another name"));
            }
            paths.iter().enumerate().try_for_each(|(step, path)| write_drawing(&draw(step), path))?;
            let [first, last] =
                [0, count - 1].map(|step| paths[step].file_name().unwrap_or_default().display());
            Ok(Some(format!("as {count} files, from {first} to {last}")))
        }
        Steps::Animated => {
            let frames =
                (0..count).map(|step| (svg::document(&draw(step)), DELAYS[usize::from(step + 1 == count)]));
            session::write(path, &animation(frames).map_err(|cause| FileError::writing(path, cause))?)
                .map(|()| None)
        }
    }
}

/// `steps.png` becomes `steps-01.png`, with as many digits as keep the files in order.
fn numbered(path: &Path, step: usize, count: usize) -> PathBuf {
    let (mut name, digits) = (path.file_stem().unwrap_or_default().to_owned(), count.to_string().len());
    name.push(format!("-{:0digits$}.", step + 1));
    name.push(path.extension().unwrap_or_default());
    path.with_file_name(name)
}

/// A looping GIF of SVG documents of one size, each with its delay.
fn animation(frames: impl Iterator<Item = (String, u16)>) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    /// Of every this many pixels, one helps to choose a frame's colours.
    const SAMPLING: i32 = 2;
    let mut encoder = None;
    for (document, delay) in frames {
        let mut pixels = svg::pixels(&document, 4.0 / 3.0)?;
        let (width, height) = (pixels.width().try_into()?, pixels.height().try_into()?);
        let encoder = match &mut encoder {
            Some(encoder) => encoder,
            none => {
                let encoder = none.insert(gif::Encoder::new(Vec::new(), width, height, &[])?);
                encoder.set_repeat(gif::Repeat::Infinite)?;
                encoder
            }
        };
        encoder.write_frame(&gif::Frame {
            delay,
            ..gif::Frame::from_rgba_speed(width, height, pixels.data_mut(), SAMPLING)
        })?;
    }
    Ok(encoder.ok_or("there are no steps")?.into_inner()?)
}
