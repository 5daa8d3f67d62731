//! The pyramid's CPU steps.

use super::{BandTargets, Direction, FilterSet, Pyramid};
use crate::plan::{BufferId, PlanBuilder};

pub fn filter(_: &Pyramid, _: &mut PlanBuilder<'_>, _: &str, _: Direction, _: BufferId, _: BufferId) {}

pub fn filter_bands(
    _: &Pyramid,
    _: &mut PlanBuilder<'_>,
    _: &str,
    _: Direction,
    _: BufferId,
    _: BandTargets,
) {
}

pub fn filter_gradients(_: &Pyramid, _: &mut PlanBuilder<'_>, _: &str, _: [BufferId; 2], _: &FilterSet) {}
