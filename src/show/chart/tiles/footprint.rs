//! Sets of pixels, and all that they read in a diagram's earlier planes.

use std::ops::Range;

use crate::compute::plan::diagram::{Diagram, Link};
use crate::compute::tensor::Pair;

/// The pixels where some rows cross some columns. Both lists ascend.
pub type Grid = [Vec<usize>; 2];

/// A set of pixels, as a union of grids that may overlap.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Footprint(pub Vec<Grid>);

impl Footprint {
    /// The pixels must be sorted by row, and then by column.
    pub fn of(pixels: &[Pair]) -> Self {
        let mut grids: Vec<Grid> = Vec::new();
        for row in pixels.chunk_by(|a, b| a.y == b.y) {
            let columns: Vec<usize> = row.iter().map(|pixel| pixel.x).collect();
            match grids.iter_mut().find(|[_, others]| *others == columns) {
                Some([rows, _]) => rows.push(row[0].y),
                None => grids.push([vec![row[0].y], columns]),
            }
        }
        Self(grids)
    }

    /// For each plane of the diagram, what these pixels of one of them depend on.
    pub fn traced(self, diagram: &Diagram, plane: usize) -> Vec<Self> {
        let mut read = vec![Self::default(); diagram.planes.len()];
        read[plane] = self;
        for index in (0..=plane).rev() {
            for link in &diagram.planes[index].sources {
                for grid in read[index].0.clone() {
                    read[link.plane].add(through(link, grid));
                }
            }
        }
        read
    }

    /// For each plane of the diagram, what these pixels of one of them feed.
    pub fn fed(self, diagram: &Diagram, plane: usize) -> Vec<Self> {
        let mut fed = vec![Self::default(); diagram.planes.len()];
        fed[plane] = self;
        for index in plane + 1..diagram.planes.len() {
            let direct = diagram.dependence.as_ref().filter(|it| it.plane == plane && index + 1 == fed.len());
            for link in direct.map_or(&diagram.planes[index].sources[..], std::slice::from_ref) {
                for grid in fed[link.plane].0.clone() {
                    fed[index].add(back_through(link, diagram.planes[index].size, grid));
                }
            }
        }
        fed
    }

    /// The pixel in the middle of the middle grid.
    pub fn middle(&self) -> Option<Pair> {
        let [y, x] = self.0.get(self.0.len() / 2)?.each_ref().map(|positions| positions[positions.len() / 2]);
        Some(Pair { y, x })
    }

    fn add(&mut self, grid: Grid) {
        let holds = |outer: &Grid, inner: &Grid| {
            (0..2).all(|axis| inner[axis].iter().all(|position| outer[axis].binary_search(position).is_ok()))
        };
        if !grid.iter().any(Vec::is_empty) && !self.0.iter().any(|other| holds(other, &grid)) {
            self.0.retain(|other| !holds(&grid, other));
            self.0.push(grid);
        }
    }

    /// A pixel comes once for each grid that has it.
    pub fn pixels(&self) -> impl Iterator<Item = Pair> {
        self.0.iter().flat_map(|[rows, columns]| {
            rows.iter().flat_map(|&y| columns.iter().map(move |&x| Pair { y, x }))
        })
    }

    pub fn count(&self) -> usize {
        match &self.0[..] {
            [[rows, columns]] => rows.len() * columns.len(),
            _ => self.pixels().collect::<std::collections::HashSet<_>>().len(),
        }
    }

    /// As boxes of rows and columns, once `place` has moved each position along its axis.
    pub fn boxes(&self, place: impl Fn(usize, usize) -> usize) -> Vec<[Range<usize>; 2]> {
        let runs = |grid: &Grid, axis: usize| {
            let mut placed: Vec<usize> = grid[axis].iter().map(|&position| place(axis, position)).collect();
            placed.sort_unstable();
            Vec::from_iter(placed.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()))
        };
        let mut boxes = Vec::new();
        for grid in &self.0 {
            let across = runs(grid, 1);
            for rows in runs(grid, 0) {
                boxes.extend(across.iter().map(|columns| [rows.clone(), columns.clone()]));
            }
        }
        boxes
    }
}

/// The pixels of a plane of this size that read any of the grid's.
fn back_through(link: &Link, size: Pair, grid: Grid) -> Grid {
    link.hops.iter().zip(link.sizes(size)).rev().fold(grid, |grid, (hop, size)| {
        [0, 1].map(|axis| {
            let reads = |&position: &usize| {
                hop[axis].of(position).any(|(at, _)| grid[axis].binary_search(&at).is_ok())
            };
            (0..size.along(axis)).filter(reads).collect()
        })
    })
}

pub fn through(link: &Link, grid: Grid) -> Grid {
    link.hops.iter().fold(grid, |grid, hop| {
        [0, 1].map(|axis| {
            let read = grid[axis].iter().flat_map(|&position| hop[axis].of(position));
            let mut positions: Vec<usize> = read.map(|(position, _)| position).collect();
            positions.sort_unstable();
            positions.dedup();
            positions
        })
    })
}
