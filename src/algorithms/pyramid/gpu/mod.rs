//! The pyramid's CUDA steps.

use super::{BandTargets, Direction, FilterSet, Pyramid};
use crate::algorithms::Unsupported;
use crate::device::Gpu;
use crate::plan::{BufferId, OptionSpec, PlanBuilder};

pub const TUNING: &[OptionSpec] = &[];

fn unwritten() -> Result<(), Unsupported> {
    Err(Unsupported("has no CUDA kernel".into()))
}

pub fn filter(
    _: &Pyramid,
    _: &mut PlanBuilder<'_>,
    _: Gpu,
    _: &str,
    _: Direction,
    _: BufferId,
    _: BufferId,
) -> Result<(), Unsupported> {
    unwritten()
}

pub fn filter_bands(
    _: &Pyramid,
    _: &mut PlanBuilder<'_>,
    _: Gpu,
    _: &str,
    _: Direction,
    _: BufferId,
    _: BandTargets,
) -> Result<(), Unsupported> {
    unwritten()
}

pub fn filter_gradients(
    _: &Pyramid,
    _: &mut PlanBuilder<'_>,
    _: Gpu,
    _: &str,
    _: [BufferId; 2],
    _: &FilterSet,
) -> Result<(), Unsupported> {
    unwritten()
}
