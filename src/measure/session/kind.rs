//! The kinds of file that the program writes besides sessions, and how to recognise each by its content.

use std::path::Path;

use super::file;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    Safetensors,
    Png,
    Gif,
    Tiff,
    Svg,
    Html,
    Csv,
    Json,
    Markdown,
    /// JSON for Perfetto.
    Trace,
}

impl FileKind {
    /// The kind that a path's extension asks for.
    pub fn named_by(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_lowercase().as_str() {
            "safetensors" => Self::Safetensors,
            "png" => Self::Png,
            "gif" => Self::Gif,
            "tif" | "tiff" => Self::Tiff,
            "svg" => Self::Svg,
            "html" | "htm" => Self::Html,
            "csv" => Self::Csv,
            "json" => Self::Json,
            "md" => Self::Markdown,
            _ => return None,
        })
    }

    /// Such as "a PNG picture".
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Safetensors => "a safetensors file",
            Self::Png => "a PNG picture",
            Self::Gif => "a GIF animation",
            Self::Tiff => "a TIFF picture",
            Self::Svg => "an SVG picture",
            Self::Html => "an HTML page",
            Self::Trace => "a trace",
            Self::Csv | Self::Json | Self::Markdown => "a table of runs",
        }
    }

    /// Whether the path is free, an empty file, or a file of this kind.
    pub fn may_replace(self, path: &Path) -> bool {
        !path.metadata().is_ok_and(|old| old.is_file() && old.len() > 0) || self.begins(&file::start_of(path))
    }

    /// Whether a file of this kind begins with these bytes.
    pub fn begins(self, start: &[u8]) -> bool {
        let text = String::from_iter(crate::text::decode(start).to_lowercase().split_whitespace());
        let is_picture = |format| image::guess_format(start).is_ok_and(|found| found == format);
        match self {
            // It begins with the length of its header, which is JSON.
            Self::Safetensors => matches!(start.get(4..9), Some([0, 0, 0, 0, b'{'])),
            Self::Png => is_picture(image::ImageFormat::Png),
            Self::Gif => is_picture(image::ImageFormat::Gif),
            Self::Tiff => is_picture(image::ImageFormat::Tiff),
            Self::Svg => text.starts_with("<svg") || (text.starts_with("<?xml") && text.contains("<svg")),
            Self::Html => text.starts_with("<!doctypehtml") || text.starts_with("<html"),
            // Almost any text is valid CSV or Markdown, so tables are recognised by their first columns.
            Self::Csv => text.starts_with("problem,algorithm,"),
            Self::Json => text.starts_with("[{\"problem\":") || text == "[]",
            Self::Trace => text.starts_with("{\"traceevents\":"),
            Self::Markdown => text.starts_with("|problem|algorithm|"),
        }
    }
}
