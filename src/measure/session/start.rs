//! Writing a user's first file.

use std::io::{ErrorKind, Write};
use std::path::Path;

use super::FileError;
use crate::compute::algorithms::user::{Language, start_for};
use crate::compute::problem::Problem;

/// The ending says the language. It never writes over a file.
pub fn write_start(path: &Path, problem: &Problem) -> Result<(), FileError> {
    let language =
        Language::of(path).ok_or_else(|| FileError::writing(path, "its name must end in .cu or .py"))?;
    let text = start_for(problem, language).map_err(|cause| FileError::writing(path, cause))?;
    let written = std::fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => {
            FileError::writing(path, "it exists already, and would be lost: choose another name")
        }
        _ => FileError::writing(path, error),
    })
}
