//! Which block or thread computes each pixel of a result's first plane.

use std::sync::Arc;

use crate::compute::tensor::Pair;

/// A tile's batch, row and column. Tiles are started in this order.
pub type TileNumber = [usize; 3];

type PixelToTileMap = dyn Fn(&mut dyn FnMut(Pair, TileNumber)) + Send + Sync;

#[derive(Clone)]
pub struct Tiling {
    /// What computes a tile: "block", "warp" or "thread".
    pub computed_by: &'static str,
    /// Calls back with each pixel and its tile. Some may lie beyond the plane.
    pub for_each_pixel: Arc<PixelToTileMap>,
    /// Set if a tile loads a whole box of the input plane, and not only the pixels that it needs.
    pub regions: Option<Regions>,
}

/// Boxes side by side, numbered by their row and column.
#[derive(Clone, Copy)]
pub struct Regions {
    pub size: Pair,
    pub margin: Pair,
}

impl Tiling {
    /// Tiles that are boxes of `size` on a plane, of which the result has every `stride`-th pixel.
    pub fn boxes(computed_by: &'static str, plane: Pair, size: Pair, stride: Pair) -> Self {
        let for_each_pixel = move |visit: &mut dyn FnMut(Pair, TileNumber)| {
            for y in (0..plane.y).step_by(stride.y) {
                for x in (0..plane.x).step_by(stride.x) {
                    visit(Pair { y: y / stride.y, x: x / stride.x }, [0, y / size.y, x / size.x]);
                }
            }
        };
        Self { computed_by, for_each_pixel: Arc::new(for_each_pixel), regions: None }
    }

    pub fn with_margin(self, size: Pair, margin: Pair) -> Self {
        Self { regions: Some(Regions { size, margin }), ..self }
    }
}
