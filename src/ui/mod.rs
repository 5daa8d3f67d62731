//! The window.
pub fn open(
    _: crate::worker::Target,
    _: Option<(std::path::PathBuf, crate::session::Session)>,
) -> Result<(), String> {
    Err("no window".into())
}
