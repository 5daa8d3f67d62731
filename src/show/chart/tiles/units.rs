//! What a plane is stepped through by: its tiles or, where one block or thread has them all, its cells.

use super::{Footprint, TileCoverage};
use crate::compute::tensor::Pair;

impl TileCoverage {
    /// The rows and columns of the result's cells, if those are the units.
    fn cells(&self) -> Option<Pair> {
        let result = self.diagram.result();
        (self.tile_count() < 2).then(|| result.size.zip(result.cell, usize::div_ceil))
    }

    pub fn unit_count(&self) -> usize {
        self.cells().map_or(self.tile_count(), Pair::area)
    }

    pub fn unit_of(&self, pixel: Pair) -> Option<usize> {
        let Some(cells) = self.cells() else { return self.tile_of_result(pixel) };
        let cell = pixel.zip(self.diagram.result().cell, |position, side| position / side);
        Some(cell.y * cells.x + cell.x)
    }

    /// A pixel of the unit, at or near its middle.
    pub fn middle_of(&self, unit: usize) -> Pair {
        match self.cells() {
            Some(cells) => cells.position(unit).zip(self.diagram.result().cell, usize::saturating_mul),
            None => self.tiles[unit].1.middle().expect("a tile has a pixel"),
        }
    }

    pub fn unit_name(&self, unit: usize) -> String {
        let is_pixel = self.cells().is_some() && self.diagram.result().cell == Pair::ONE;
        let share = if self.cells().is_some() { "all in one" } else { "one per" };
        let owner = self.diagram.tiling.as_ref().map(|tiling| format!(", {share} {}", tiling.computed_by));
        let name = if is_pixel { "Pixel" } else { "Tile" };
        format!("{name} {} of {}{}", unit + 1, self.unit_count(), owner.unwrap_or_default())
    }

    pub fn read_by_unit(&self, unit: usize) -> Vec<Footprint> {
        if self.cells().is_some() { self.read_by_cell(self.middle_of(unit)) } else { self.read_by_tile(unit) }
    }

    /// For each plane, what the cell around this pixel of the result reads.
    pub fn read_by_cell(&self, pixel: Pair) -> Vec<Footprint> {
        let result = self.diagram.result();
        let grid = [0, 1].map(|axis| {
            let first = pixel.along(axis) / result.cell.along(axis) * result.cell.along(axis);
            (first..result.size.along(axis)).take(result.cell.along(axis)).collect()
        });
        Footprint(vec![grid]).traced(&self.diagram, self.diagram.planes.len() - 1)
    }
}
