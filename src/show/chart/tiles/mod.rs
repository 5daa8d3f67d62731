//! A plan's diagram worked out pixel by pixel: its tiles, what each reads, and how often a pixel is read.

mod footprint;
mod numbers;
mod units;

pub use footprint::Footprint;
#[cfg(test)]
pub use numbers::given;
pub use numbers::numbers;

use std::collections::BTreeMap;

use crate::compute::plan::diagram::{Diagram, Plane, TileNumber};
use crate::compute::tensor::Pair;

const MOST_PIXELS: usize = 24 << 20;
const MOST_TAPS: usize = 128;
/// More lines than this would hide the plane, so then none is drawn.
const MOST_BORDERS: usize = 8192;

pub struct TileCoverage {
    pub diagram: Diagram,
    tiles: Vec<(TileNumber, Footprint)>,
    /// For each pixel of the result, its tile.
    owners: Vec<Option<u32>>,
    /// For each pixel of each plane, how many tiles read it.
    pub readers: Vec<Vec<u16>>,
    /// The lines between the result's tiles, each from one corner of a pixel to another.
    pub borders: Vec<[Pair; 2]>,
}

impl TileCoverage {
    pub fn of(diagram: Diagram) -> Result<Self, String> {
        check_size(&diagram)?;
        let size = diagram.result().size;
        let mut by_tile = BTreeMap::<TileNumber, Vec<Pair>>::new();
        if let Some(tiling) = &diagram.tiling {
            (tiling.for_each_pixel)(&mut |pixel, tile| {
                if pixel.y < size.y && pixel.x < size.x {
                    by_tile.entry(tile).or_default().push(pixel);
                }
            });
        }
        let (mut tiles, mut owners) = (Vec::new(), vec![None; size.area()]);
        for (number, mut pixels) in by_tile {
            pixels.sort_unstable_by_key(|pixel| (pixel.y, pixel.x));
            pixels.iter().for_each(|pixel| owners[pixel.y * size.x + pixel.x] = Some(tiles.len() as u32));
            tiles.push((number, Footprint::of(&pixels)));
        }
        let mut coverage = Self { diagram, tiles, owners, readers: Vec::new(), borders: Vec::new() };
        (coverage.readers, coverage.borders) = (coverage.count_readers(), coverage.find_borders());
        Ok(coverage)
    }

    fn count_readers(&self) -> Vec<Vec<u16>> {
        let planes = &self.diagram.planes;
        let mut counts: Vec<Vec<u16>> = planes.iter().map(|plane| vec![0; plane.size.area()]).collect();
        let mut last: Vec<Vec<u32>> = planes.iter().map(|plane| vec![u32::MAX; plane.size.area()]).collect();
        // A cell is one of Winograd's tiles. They overlap even where one block or thread computes them all.
        let is_by_cell = self.tile_count() == 1 && self.diagram.result().cell != Pair::ONE;
        let count = if is_by_cell { self.unit_count() } else { self.tile_count() };
        for tile in 0..count {
            let read = if is_by_cell { self.read_by_unit(tile) } else { self.read_by_tile(tile) };
            for (plane, footprint) in read.iter().enumerate() {
                for index in footprint.pixels().map(|pixel| pixel.y * planes[plane].size.x + pixel.x) {
                    if std::mem::replace(&mut last[plane][index], tile as u32) != tile as u32 {
                        counts[plane][index] = counts[plane][index].saturating_add(1);
                    }
                }
            }
        }
        counts
    }

    fn find_borders(&self) -> Vec<[Pair; 2]> {
        let (size, mut borders) = (self.diagram.result().size, Vec::new());
        for axis in 0..2 {
            let corner =
                |line, along| if axis == 0 { Pair { y: line, x: along } } else { Pair { y: along, x: line } };
            for line in 1..size.along(axis) {
                let owner = |line, along| self.tile_of_result(corner(line, along));
                let pieces = Vec::from_iter(
                    (0..size.along(1 - axis)).filter(|&at| owner(line - 1, at) != owner(line, at)),
                );
                let runs = pieces.chunk_by(|a, b| a + 1 == *b);
                borders.extend(runs.map(|run| [corner(line, run[0]), corner(line, run[0] + run.len())]));
                if borders.len() > MOST_BORDERS {
                    return Vec::new();
                }
            }
        }
        borders
    }

    pub fn tile_count(&self) -> usize {
        self.tiles.len()
    }

    /// `None` for a pixel that is beyond the result, or that no tile computes.
    pub fn tile_of_result(&self, pixel: Pair) -> Option<usize> {
        let owner = self.owners.get(pixel.y * self.diagram.result().size.x + pixel.x)?;
        owner.map(|tile| tile as usize)
    }

    /// For each plane, the pixels that one pixel depends on or feeds.
    pub fn linked(&self, plane: usize, pixel: Pair) -> Vec<Footprint> {
        let (own, diagram) = (Footprint::of(&[pixel]), &self.diagram);
        let mut linked = own.clone().traced(diagram, plane);
        if let Some(link) = diagram.dependence.as_ref().filter(|_| plane + 1 == linked.len()) {
            linked[link.plane] = Footprint(vec![footprint::through(link, [vec![pixel.y], vec![pixel.x]])]);
        }
        linked.truncate(plane);
        linked.extend(own.fed(diagram, plane).drain(plane..));
        linked
    }

    /// For each plane, the pixels that a tile reads. In the last plane, they are those that it computes.
    pub fn read_by_tile(&self, tile: usize) -> Vec<Footprint> {
        let (([_, row, column], pixels), planes) = (&self.tiles[tile], &self.diagram.planes);
        let mut read = pixels.clone().traced(&self.diagram, planes.len() - 1);
        // Regions are in the coordinates of the input or the result, whichever is larger.
        let is_unspread = planes[0].size.area() >= self.diagram.result().size.area();
        if let Some(regions) =
            self.diagram.tiling.as_ref().and_then(|tiling| tiling.regions).filter(|_| is_unspread)
        {
            let loaded = [(0, row), (1, column)].map(|(axis, number)| {
                let (side, margin) = (regions.size.along(axis), regions.margin.along(axis));
                let end = ((number + 1) * side + margin).min(planes[0].size.along(axis));
                ((number * side).saturating_sub(margin)..end).collect()
            });
            read[0] = Footprint(vec![loaded]);
        }
        read
    }

    /// The plane in memory that the tiles read, and all their reads as a multiple of the input plane's size.
    pub fn reading(&self) -> Option<(&Plane, f64)> {
        let (planes, tiling) = (&self.diagram.planes, self.diagram.tiling.as_ref()?);
        let nearest = planes[..planes.len() - 1].iter().rposition(|plane| plane.is_in_memory)?;
        let index = if tiling.regions.is_some() { 0 } else { nearest };
        // A block or thread loads a pixel once, however many of its cells need it.
        let loads = |&readers: &u16| usize::from(readers).min(self.tile_count());
        let reads: usize = self.readers[index].iter().map(loads).sum();
        Some((&planes[index], reads as f64 / planes[0].size.area() as f64))
    }
}

fn check_size(diagram: &Diagram) -> Result<(), String> {
    let links = diagram.planes.iter().flat_map(|plane| &plane.sources);
    if links.flat_map(|link| link.hops.iter().flatten()).any(|reach| reach.taps > MOST_TAPS) {
        return Err(format!("A filter of more than {MOST_TAPS} taps along a side is not drawn."));
    }
    match diagram.planes.iter().find(|plane| plane.size.y.saturating_mul(plane.size.x) > MOST_PIXELS) {
        Some(Plane { name, size, .. }) => Err(format!(
            "'{name}' has {}×{} pixels, too many to draw. Choose smaller planes.",
            size.y, size.x
        )),
        None => Ok(()),
    }
}

/// Where a position along an axis is shown, which in a split plane is among the others of its phase.
pub fn place(plane: &Plane, axis: usize, position: usize) -> usize {
    let (size, phases) = (plane.size.along(axis), if plane.is_split { plane.phases.along(axis) } else { 1 });
    let phase = position % phases;
    phase * (size / phases) + phase.min(size % phases) + position / phases
}

/// For each place along an axis, the position that is shown there.
pub fn positions(plane: &Plane, axis: usize) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..plane.size.along(axis)).collect();
    positions.sort_by_key(|&position| place(plane, axis, position));
    positions
}
