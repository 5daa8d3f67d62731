//! Where the program keeps what it can make again.

use std::path::PathBuf;

/// The folder for compiled kernels, ceilings and tuned options. It may not exist yet.
pub fn cache() -> Option<PathBuf> {
    match std::env::var_os("CONVSCOPE_CACHE_DIR") {
        Some(folder) if !folder.is_empty() => Some(folder.into()),
        _ => Some(dirs::cache_dir()?.join("convscope")),
    }
}
