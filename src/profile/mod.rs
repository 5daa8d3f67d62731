//! Tuning, verifying and timing: from a problem and an algorithm to a [`Run`].

mod run;

pub use run::{Figures, Measurement, Run, Settings, Status, StepFigures, quantile};
