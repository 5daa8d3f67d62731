//! GEMMs and gathers on the CPU. Blocks of views are gathered into dense f32 panels, which are then
//! multiplied.

mod block;
pub mod implicit;
mod kernel;

pub use block::{Block, store_run};
pub use kernel::multiply;

use std::ops::Range;

use rayon::prelude::*;

use super::{Coord, Gather, Gemm, View};
use crate::compute::plan::{Action, PlanBuilder};

/// A work tile's three panels fit in a core's L2 together.
pub const BLOCK_M: usize = 192;
pub const BLOCK_N: usize = 256;
const BLOCK_K: usize = 256;

/// The part of one matrix that a thread computes at a time.
#[derive(Clone)]
pub struct WorkTile {
    pub batch: usize,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

impl WorkTile {
    /// Covers the view with work tiles of at most this shape, and computes them in parallel.
    pub fn for_each(view: &View, [rows, columns]: [usize; 2], compute: impl Fn(Self) + Sync) {
        let (down, across) = (view.rows.count.div_ceil(rows), view.columns.count.div_ceil(columns));
        (0..view.batches.count * down * across).into_par_iter().for_each(|index| {
            compute(Self {
                batch: index / across / down,
                rows: piece(view.rows.count, down, index / across % down),
                columns: piece(view.columns.count, across, index % across),
            });
        });
    }

    /// Offers those work tiles to the diagram.
    pub fn draw(plan: &mut PlanBuilder<'_>, view: &View, shape: [usize; 2]) {
        let counts = [view.rows.count, view.columns.count];
        view.draw_tiles(plan, move |entry| {
            [0, 1].map(|axis| ((entry[axis] + 1) * counts[axis].div_ceil(shape[axis]) - 1) / counts[axis])
        });
    }

    pub fn block<'a>(&self, view: &'a View) -> Block<'a> {
        Block::new(view, self.batch, self.rows.clone(), self.columns.clone())
    }

    /// The blocks of A and B that this work tile needs, for each K block of at most `block_k`.
    pub fn operands<'a>(&'a self, gemm: &'a Gemm, block_k: usize) -> impl Iterator<Item = [Block<'a>; 2]> {
        let (count, pieces) = (gemm.k(), gemm.k().div_ceil(block_k));
        (0..pieces).map(move |index| {
            [(&gemm.a, &self.rows), (&gemm.b, &self.columns)]
                .map(|(view, rows)| Block::new(view, self.batch, rows.clone(), piece(count, pieces, index)))
        })
    }
}

/// One of several pieces of about the same length.
fn piece(count: usize, pieces: usize, index: usize) -> Range<usize> {
    count * index / pieces..count * (index + 1) / pieces
}

/// The step reads A, B and any bias.
pub fn gemm(gemm: Gemm) -> Action {
    let gemm = gemm.map(View::merged);
    Action::host(move |reads, mut writes| {
        let target = writes.remove(0).into_shared();
        WorkTile::for_each(&gemm.c, [BLOCK_M, BLOCK_N], |work| {
            let block = work.block(&gemm.c);
            let mut accumulators = vec![0.0; block.len];
            gemm.bias
                .iter()
                .for_each(|bias| work.block(bias).add_to(&mut accumulators, reads[2], Coord::default()));
            for operands in work.operands(&gemm, BLOCK_K) {
                let [(a, a_strides), (b, b_strides)] = operands.map(Block::in_memory_order);
                let (a, b) = (a.read(reads[0], Coord::default()), b.read(reads[1], Coord::default()));
                multiply(&mut accumulators, (&a, a_strides), (&b, b_strides), work.rows.len());
            }
            block.write(&accumulators, target, Coord::default());
        });
    })
}

/// The step reads the source and any bias.
pub fn gather(mut gather: Gather) -> Action {
    (gather.source, gather.target) = (gather.source.merged(), gather.target.merged());
    Action::host(move |reads, mut writes| {
        let target = writes.remove(0).into_shared();
        WorkTile::for_each(&gather.target, [64, 256], |work| {
            let source = work.block(&gather.source);
            let mut accumulators = vec![0.0; source.len];
            for term in 0..gather.terms.count {
                source.add_to(&mut accumulators, reads[0], Coord::of(&gather.source, &gather.terms, term));
            }
            gather
                .bias
                .iter()
                .for_each(|bias| work.block(bias).add_to(&mut accumulators, reads[1], Coord::default()));
            work.block(&gather.target).write(&accumulators, target, Coord::default());
        });
    })
}
