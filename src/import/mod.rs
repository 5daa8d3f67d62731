//! What users bring from other programs.

mod onnx;
pub mod picture;
pub mod suite;
