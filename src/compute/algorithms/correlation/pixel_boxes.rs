//! The operands of a weight gradient. K comes in boxes of output pixels: a block loads the patch of input
//! under a box once, and every filter tap of its tile reads that patch at its own offset.

use std::cell::RefCell;
use std::collections::HashMap;

use super::boxes::OutputBox;
use super::{ConvTensor, Correlation};
use crate::compute::algorithms::gemm::gpu::{
    KIteration, Mainloop, Operands, Panels, Partition, TileShape, TiledOperands,
};
use crate::compute::algorithms::gemm::{CHANNEL, Gemm, Modes, X};
use crate::compute::device::Gpu;
use crate::compute::tensor::{Pair, balanced_tile, gcd};

/// How many input channels a tile may have.
const TILE_CHANNELS: [usize; 8] = [16, 32, 48, 64, 96, 128, 192, 256];
/// TF32's K iterations are short, so a box may have this many.
const MOST_ITERATIONS: usize = 8;

pub struct PixelBoxes<'a> {
    correlation: &'a Correlation,
    /// The input channels of a tile. Its other rows are further taps.
    channels: usize,
    most_patch_bytes: usize,
    /// The best box for a tile's taps and its `block_k`, once it has been searched for.
    boxes: RefCell<HashMap<[usize; 3], Option<OutputBox>>>,
}

impl<'a> PixelBoxes<'a> {
    /// A form for each number of channels in a tile that pads little.
    pub fn all(correlation: &'a Correlation, gpu: Gpu) -> Vec<Self> {
        let (all, is_folded) = (correlation.source.inner.count, correlation.filter.inner.list.len() > 1);
        let pads_little =
            |&channels: &usize| 3 * all.next_multiple_of(channels) <= 4 * all.next_multiple_of(16);
        let form = |channels| Self {
            correlation,
            channels,
            // There must be room for two patches and a few stages of B.
            most_patch_bytes: gpu.shared_bytes_per_block * 2 / 7,
            boxes: RefCell::default(),
        };
        // A folded row has two modes, and cannot be cut.
        TILE_CHANNELS
            .into_iter()
            .filter(pads_little)
            .filter(|&it| !is_folded || it >= all)
            .map(form)
            .collect()
    }

    fn value_bytes(&self) -> usize {
        self.correlation.source.array.dtype.bytes()
    }

    /// As many taps as fit in a tile, in whole rows of the filter where they can.
    fn tile_taps(&self, block_m: usize) -> Option<Pair> {
        let (taps, most) = (self.correlation.taps, Some(block_m / self.channels).filter(|&most| most > 0)?);
        let x = balanced_tile(taps.x, most);
        Some(Pair { y: balanced_tile(taps.y, most / x), x })
    }

    /// From one pixel of a patch to the next, in the input. Those between are never read.
    fn patch_step(&self, taps: Pair) -> Pair {
        let Correlation { stride, dilation, .. } = self.correlation;
        stride.zip(dilation.zip(taps, |dilation, taps| if taps > 1 { dilation } else { 0 }), gcd)
    }

    fn patch_sides(&self, pixels: Pair, taps: Pair) -> Pair {
        let (Correlation { stride, dilation, .. }, step) = (self.correlation, self.patch_step(taps));
        let [y, x] = [0, 1].map(|axis| {
            let reach =
                (pixels.along(axis) - 1) * stride.along(axis) + (taps.along(axis) - 1) * dilation.along(axis);
            reach / step.along(axis) + 1
        });
        Pair { y, x }
    }

    fn patch_rows(&self, of: OutputBox, taps: Pair) -> usize {
        let sides = self.patch_sides(of.pixels, taps);
        sides.y.saturating_mul(sides.x).saturating_mul(of.images)
    }

    /// Whether each K iteration's pixels of a channel of the output's gradient are one run that the TMA can
    /// copy. Otherwise TF32, which wgmma cannot transpose, needs a packed copy.
    fn is_k_major(&self, of: OutputBox, block_k: usize) -> bool {
        let Correlation { target, outputs, .. } = self.correlation;
        target.array.strides[X] == 1 && outputs.x.is_multiple_of(4) && of.pixels.x.is_multiple_of(block_k)
    }

    /// The box of whole K iterations that wastes least, in pixels past the output's edges and in halo.
    fn best_box(&self, taps: Pair, block_k: usize) -> Option<OutputBox> {
        let (Correlation { source, filter, .. }, is_tf32) = (self.correlation, self.value_bytes() == 4);
        let divisors = |of: usize| (1..=of).filter(move |&side| of.is_multiple_of(side));
        let sizes = (1..=if is_tf32 { MOST_ITERATIONS } else { 1 }).map(|iterations| iterations * block_k);
        let boxes = sizes.flat_map(|size| {
            // Four lanes read four pixels of TF32 at once, which meet no bank conflict if they are
            // neighbours.
            divisors(size).filter(|&x| !is_tf32 || x.is_multiple_of(4)).flat_map(move |x| {
                divisors(size / x).map(move |y| OutputBox { images: size / x / y, pixels: Pair { y, x } })
            })
        });
        let fits = |of: &OutputBox| {
            self.patch_rows(*of, taps) <= self.most_patch_bytes / (self.channels * self.value_bytes())
                && of.offsets([1; 3]).is_separable(block_k)
        };
        // In the time that one pixel's multiplications take.
        let cost = |of: &OutputBox| {
            // In NCHW, each row of a patch wastes parts of the sectors at its ends.
            let each_row = if source.array.strides[X] == 1 { 12 } else { 0 };
            let ends = of.images * (1 + self.patch_sides(of.pixels, taps).y * each_row);
            let loading = 0.4 * (self.patch_rows(*of, taps) + ends) as f64 / taps.area() as f64;
            let m = (filter.inner.count * self.correlation.taps.area()) as f64;
            let packing = if is_tf32 && !self.is_k_major(*of, block_k) { 600.0 / m } else { 0.0 };
            of.count(self.correlation) as f64 * (of.size() as f64 * (1.0 + packing) + loading + 2.0)
        };
        let search = || boxes.filter(fits).min_by(|a, b| cost(a).total_cmp(&cost(b)));
        *self.boxes.borrow_mut().entry([taps.y, taps.x, block_k]).or_insert_with(search)
    }

    /// The tiles of M, and then the entries within one, which are padded to `count`.
    fn m_of(&self, tensor: &ConvTensor, taps: Pair, step: Pair, within: &[Modes], count: usize) -> Modes {
        let tiles = self.correlation.taps.zip(taps, usize::div_ceil);
        let [down, across] = tensor.grid(tiles, taps.zip(step, |taps, step| taps * step));
        let [channel_tiles, channels] = match tensor.inner.list.len() {
            1 => tensor.inner.split(self.channels),
            _ => [Modes::NONE, tensor.inner.clone().padded_to(self.channels)],
        };
        let within = Modes::join(within.iter().chain([&channels])).padded_to(count);
        Modes::join([&channel_tiles, &down, &across, &within])
    }
}

impl Operands for PixelBoxes<'_> {
    /// An N-major B may have any number of rows, so a box can fit planes such as 14 × 14 and 7 × 7 exactly.
    fn k_bytes(&self) -> &'static [usize] {
        if self.value_bytes() == 2 { &[64, 96, 128, 160, 192, 224, 256] } else { &[64, 128] }
    }

    fn partition(&self, shape: &TileShape) -> Option<Partition> {
        let (Correlation { source, filter, .. }, bytes) = (self.correlation, self.value_bytes());
        let is_served =
            matches!((shape.mainloop, bytes), (Mainloop::Mma | Mainloop::Mixed, _) | (Mainloop::Tma, 2));
        let taps = self.tile_taps(shape.block_m).filter(|_| is_served)?;
        let of = self.best_box(taps, shape.block_k)?;
        let (rows, iterations) = (self.patch_rows(of, taps), of.size() / shape.block_k);
        let (patch_pitch, panels) = match (shape.mainloop, source.array.strides[CHANNEL]) {
            (Mainloop::Tma, _) => {
                let width = gcd(self.channels, 64);
                let panel_bytes = (rows * width * bytes).next_multiple_of(128);
                (width * bytes, Some(Panels { count: self.channels / width, bytes: panel_bytes }))
            }
            (_, 1) => (shape.m_major_pitch(self.channels, bytes), None),
            // A plane for each channel. Eight lanes read eight planes, an odd number of 16-byte chunks apart.
            _ => (
                bytes,
                Some(Panels { count: self.channels, bytes: (rows * bytes).next_multiple_of(16) | 16 }),
            ),
        };
        let tap_tiles = self.correlation.taps.zip(taps, usize::div_ceil).area();
        Some(Partition {
            shape: *shape,
            batches: source.batches.count,
            m_tiles: tap_tiles * source.inner.tiles(self.channels),
            n_tiles: filter.outer.count.div_ceil(shape.block_n),
            k_blocks: of.count(self.correlation),
            patches_per_k_block: 1,
            iterations_per_k_block: iterations,
            least_patch_uses: iterations,
            patch: [rows, self.channels],
            patch_pitch,
            panels,
            is_m_major: true,
            is_sliding: false,
            tap_share: None,
        })
    }

    fn tiled(&self, partition: &Partition) -> TiledOperands {
        let (correlation, shape) = (self.correlation, partition.shape);
        let Correlation { source, filter, target, stride, dilation, .. } = correlation;
        let taps = self.tile_taps(shape.block_m).expect("it has a partition");
        let of = self.best_box(taps, shape.block_k).expect("it has a partition");
        let (sides, step) = (self.patch_sides(of.pixels, taps), self.patch_step(taps));
        let patches =
            of.pixels_of(correlation, source, *stride, source.grid(sides, step), partition.patch[0]);
        let pixels =
            of.pixels_of(correlation, target, Pair::ONE, target.grid(of.pixels, Pair::ONE), of.size());
        let m = self.m_of(filter, taps, Pair::ONE, &filter.grid(taps, Pair::ONE), shape.block_m);
        let gemm = Gemm {
            a: source.view(patches, self.m_of(source, taps, *dilation, &[], self.channels)),
            b: target.view(target.inner.clone(), pixels),
            bias: None,
            c: filter.view(m, filter.outer.clone()),
        };

        let (row, panels) = (partition.patch_pitch / self.value_bytes(), partition.panels());
        let apart = |by: Pair| [by.y / step.y * sides.x * row, by.x / step.x * row];
        let ([tap_y, tap_x], [y, x]) = (apart(*dilation), apart(*stride));
        let k_offsets = of.offsets([sides.area() * row, y, x]);
        let iteration =
            |b_tile| KIteration { patch: 0, b_tile, offset: k_offsets.offset(b_tile * shape.block_k) };
        TiledOperands {
            gemm,
            window_starts: Modes::of_offsets([
                (taps.y, tap_y),
                (taps.x, tap_x),
                (panels.count, panels.bytes / self.value_bytes()),
                (self.channels / panels.count, 1),
            ]),
            schedule: (0..partition.iterations_per_k_block).map(iteration).collect(),
            k_offsets,
            tap_masks: Vec::new(),
        }
    }
}
