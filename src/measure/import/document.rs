//! Any file that the window opens, told by its content or, for code, by its ending.

use std::path::Path;

use super::{picture, suite, weights};
use crate::compute::algorithms::Selection;
use crate::compute::algorithms::user::Language;
use crate::compute::problem::Suite;
use crate::measure::session::{self, Session};

pub enum Document {
    Session(Box<Session>),
    Picture,
    Weights,
    Suite(Suite),
    /// A user's CUDA or Python.
    Code(Selection),
}

/// Only a model takes `input_shapes`.
pub fn open(path: &Path, input_shapes: Vec<suite::InputShape>) -> Result<Document, String> {
    if Language::of(path).is_some() {
        return Selection::of_file(path).map(Document::Code);
    }
    let start = session::start_of(path);
    let is_named =
        |kind: &str| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(kind));
    let opened = if picture::is_picture(&start) || image::ImageFormat::from_path(path).is_ok() {
        picture::check(path).map(|()| Document::Picture)
    } else if session::tensors::is_checkpoint(&start) {
        weights::open(path, None, 0).map(|_| Document::Weights)
    } else if is_named("ron") || Session::is_start_of_one(&start) || !path.is_file() {
        Session::open(path).map(|session| Document::Session(Box::new(session)))
    } else {
        return suite::open(path, &suite::Options { batch: None, input_shapes })
            .map(Document::Suite)
            .map_err(|error| error.to_string());
    };
    opened.map_err(|error| error.to_string())
}
