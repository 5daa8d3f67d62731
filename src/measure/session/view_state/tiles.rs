//! Where the Tiles view stands, and the numbers that were typed into its worked examples.

use serde::{Deserialize, Serialize};

use crate::compute::problem::Problem;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TilesState {
    /// The input's height and width when the zoom, the step and the pixel were chosen.
    plane: [usize; 2],
    /// `None` leaves it to the size of the planes.
    pub zoom: Option<TilesZoom>,
    /// Of the worked example.
    pub step: usize,
    /// The row and column of the result's pixel whose tile is lit.
    pub pixel: Option<[usize; 2]>,
    /// Whether the planes are shaded by how many tiles read each pixel, and not by their values.
    pub shades_reads: bool,
    /// The name of the algorithm that is worked beside the selected one.
    pub beside: Option<String>,
    pub replay_colours: ReplayColours,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum ReplayColours {
    #[default]
    Sm,
    Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum TilesZoom {
    ByHand,
    /// The planes, with pixels of at least this many points a side. Zero fits them whole.
    Planes(f32),
    /// The blocks of the run's timeline, on planes of its result.
    Replay,
}

/// A value that replaces one of a worked example's own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TypedValue {
    pub problem: Problem,
    pub operand: String,
    pub index: usize,
    pub value: f64,
}

impl TilesState {
    /// As it applies to this problem. Planes of another size start afresh, and so does a zoom that is no number.
    pub fn on(&self, problem: &Problem) -> Self {
        match [problem.input.h, problem.input.w] {
            plane
                if plane == self.plane
                    && !matches!(self.zoom, Some(TilesZoom::Planes(scale)) if scale.is_nan()) =>
            {
                self.clone()
            }
            plane => Self { plane, zoom: None, step: 0, pixel: None, ..self.clone() },
        }
    }
}
