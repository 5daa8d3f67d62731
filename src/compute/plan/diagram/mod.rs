//! How one plane of a result is computed from one plane of an input, and how it is divided into tiles.

mod reach;
mod tiling;

pub use reach::Reach;
pub use tiling::{TileNumber, Tiling};

use crate::compute::tensor::Pair;

#[derive(Clone)]
pub struct Diagram {
    /// The first is the input and the last is the result.
    pub planes: Vec<Plane>,
    /// `None` where no step cuts the result into tiles of its own.
    pub tiling: Option<Tiling>,
    /// What a pixel of the result depends on in the input, where it reads more whose terms cancel.
    pub dependence: Option<Link>,
    /// A sentence that says what to look for.
    pub caption: String,
}

#[derive(Clone, Debug)]
pub struct Plane {
    pub name: String,
    pub size: Pair,
    /// Whether it is written to DRAM. If not, it exists only on chip, a piece at a time.
    pub is_in_memory: bool,
    /// The size of the groups of pixels that belong together, such as a window or a Winograd tile.
    pub cell: Pair,
    /// Pixels that are this far apart are of one phase.
    pub phases: Pair,
    /// Whether it is stored phase by phase, and not interleaved.
    pub is_split: bool,
    pub sources: Vec<Link>,
}

/// Which pixels of an earlier plane each of a plane's pixels reads.
#[derive(Clone, Debug)]
pub struct Link {
    pub plane: usize,
    /// The reach along y and along x of each filter on the way there.
    pub hops: Vec<[Reach; 2]>,
}

impl Link {
    /// The size of the plane that each hop starts from, given that of the first.
    pub fn sizes(&self, first: Pair) -> Vec<Pair> {
        let reached = self.hops.iter().map(|[down, across]| Pair { y: down.size, x: across.size });
        [first].into_iter().chain(reached).take(self.hops.len()).collect()
    }
}

impl Plane {
    pub fn new(name: impl Into<String>, size: Pair) -> Self {
        let (cell, phases) = (Pair::ONE, Pair::ONE);
        Self {
            name: name.into(),
            size,
            is_in_memory: true,
            cell,
            phases,
            is_split: false,
            sources: Vec::new(),
        }
    }
}

impl Diagram {
    pub fn new(given: Plane, caption: impl Into<String>) -> Self {
        Self { planes: vec![given], tiling: None, dependence: None, caption: caption.into() }
    }

    /// Adds a plane that is made from the last one. `reach` is given the axis, 0 being down.
    pub fn then(mut self, mut plane: Plane, reach: impl Fn(usize) -> Reach) -> Self {
        plane.sources.push(Link { plane: self.planes.len() - 1, hops: vec![[0, 1].map(reach)] });
        self.planes.push(plane);
        self
    }

    pub fn result(&self) -> &Plane {
        &self.planes[self.planes.len() - 1]
    }
}
