//! Reading and writing users' files, with errors that name them.

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct FileError(String);

impl FileError {
    pub fn reading(path: &Path, cause: impl Display) -> Self {
        Self(format!("cannot open '{}': {cause}", path.display()))
    }

    pub fn writing(path: &Path, cause: impl Display) -> Self {
        Self(format!("cannot save '{}': {cause}", path.display()))
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    std::fs::read(path).map_err(|error| FileError::reading(path, error))
}

/// Writes a new file beside the old one, and puts it in its place only once it is complete.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    let mut file = begin(path)?;
    file.write_all(bytes).and_then(|()| file.commit()).map_err(|error| FileError::writing(path, error))
}

/// Finds out before long work whether its result could be saved.
pub fn check_writable(path: &Path) -> Result<(), FileError> {
    begin(path).map(drop)
}

fn begin(path: &Path) -> Result<AtomicWriteFile, FileError> {
    // Replacing a link would leave the file that it points to as it was.
    let target = std::fs::canonicalize(path).unwrap_or_else(|_| PathBuf::from(path));
    match std::fs::metadata(&target) {
        Ok(old) if !old.is_file() => Err(FileError::writing(path, "it is a folder or a device; name a file")),
        Ok(old) if old.permissions().readonly() => Err(FileError::writing(path, "it is read-only")),
        _ => AtomicWriteFile::open(target).map_err(|error| FileError::writing(path, error)),
    }
}
