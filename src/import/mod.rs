//! What users bring from other programs.

pub mod picture;
