//! An implicit GEMM whose windows exist only in shared memory. A block tile's rows are a box or a run of
//! output pixels. The block loads the patch of input under them once, and reads all the overlapping windows
//! from it.

use std::cell::RefCell;
use std::collections::HashMap;

use super::boxes::OutputBox;
use super::{ConvTensor, Correlation};
use crate::compute::algorithms::Unsupported;
use crate::compute::algorithms::gemm::gpu::{
    self, KIteration, MMajor, Mainloop, Operands, Partition, TapShare, TileShape, TiledOperands,
};
use crate::compute::algorithms::gemm::{Array, CHANNEL, Gather, GemmPolicy, Modes, View, X, order_of};
use crate::compute::device::Gpu;
use crate::compute::plan::PlanBuilder;
use crate::compute::tensor::{Layout, Pair, gcd};

/// With fewer channels, a K iteration for a single tap would be mostly padding.
const FEW_CHANNELS: usize = 16;
const LONGEST_COLUMN: usize = 192;
/// A K block's schedule, with an entry for each tap, must fit in constant memory.
const MOST_TAPS: usize = 512;
/// Taps that are further apart share too little of a patch.
const FURTHEST_SHIFT: usize = 8;

pub fn can_serve(correlation: &Correlation) -> bool {
    correlation.taps.area() <= MOST_TAPS
}

/// All the forms have the same source.
pub fn plan(
    plan: &mut PlanBuilder<'_>,
    name: String,
    forms: &[Correlation],
    policy: GemmPolicy,
    gpu: Gpu,
) -> Result<(), Unsupported> {
    let (first, source) = (&forms[0], forms[0].source.array);
    let is_on_tensor_cores = policy.uses_tensor_cores(source.dtype, gpu);
    // Tensor cores outrun loads that are not vectors, so it pays to copy such an input to NHWC first.
    // cp.async copies single values of TF32 quickly enough, and a pointwise layer has vectors of pixels.
    let is_read_in_place = (source.dtype.bytes() == 4 && gpu.sm >= 80)
        || (first.taps == Pair::ONE && first.gemm().a.transposed().alignment() >= 4);
    let may_reorder = !source.has_channel_vectors()
        && is_on_tensor_cores
        && !is_read_in_place
        && !policy.is_one_launch
        && !is_interleaved(first);
    plan.first_that_fits([true, false].into_iter().skip(usize::from(!may_reorder)), |plan, reorders| {
        let array = if reorders { with_channels_last(plan, &name, source)? } else { source };
        let in_array = |form: &Correlation| Correlation {
            source: ConvTensor { array, ..form.source.clone() },
            ..form.clone()
        };
        let forms = Vec::from_iter(forms.iter().map(in_array));
        let patches =
            Vec::from_iter(forms.iter().flat_map(|form| Patches::all(form, policy, is_on_tensor_cores)));
        // Windows that do not overlap have nothing to share.
        let apart = forms
            .iter()
            .filter(|form| form.taps.zip(form.stride, usize::div_ceil) == Pair::ONE && is_on_tensor_cores);
        let plain = Vec::from_iter(apart.map(Correlation::gemm));
        let m_major = Vec::from_iter(plain.iter().map(MMajor));
        let all = (plain.iter().map(|form| form as &dyn Operands))
            .chain(m_major.iter().map(|form| form as _))
            .chain(patches.iter().map(|form| form as _));
        gpu::plan(plan, name.clone(), &Vec::from_iter(all), policy, gpu)
    })
}

fn is_interleaved(Correlation { source, taps, dilation, .. }: &Correlation) -> bool {
    source.inner.count < FEW_CHANNELS && dilation.x == 1 && taps.y * source.inner.count <= LONGEST_COLUMN
}

/// A copy in NHWC, with the channels padded to whole 16-byte vectors.
pub fn with_channels_last(
    plan: &mut PlanBuilder<'_>,
    name: &str,
    array: Array,
) -> Result<Array, Unsupported> {
    let mut sizes = array.sizes;
    sizes[CHANNEL] = sizes[CHANNEL].next_multiple_of(array.dtype.vector_width(0));
    let copy =
        Array::workspace(plan, format!("{name}: channels last"), array.dtype, sizes, order_of(Layout::Nhwc));
    Gather::copy(View::whole(array), View::whole(copy)).plan(plan, format!("{name}: put channels last"))?;
    Ok(Array { spreads: array.spreads, ..copy })
}

struct Patches<'a> {
    correlation: &'a Correlation,
    kind: Kind,
    /// The best box for each `block_m`, once it has been searched for.
    boxes: RefCell<HashMap<usize, (OutputBox, Option<TapShare>)>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A tile is a box. A row of its patch is one K block of a pixel's channels, and each tap is a K
    /// iteration.
    Boxed,
    /// The same, but a tile is any run of consecutive outputs, so none of its rows is idle. Its patch slides
    /// over the padded input, whose images are taken as one long row of pixels.
    Sliding,
    /// Boxed, but each tap has a patch of its own, which a work tile skips if it or the tap is all padding.
    Skipping,
    /// A row of a patch is a column of the input under the filter, as in im2win's paper, so that a window is
    /// contiguous.
    Interleaved,
}

/// Along one axis, the taps fall into `count` phases of the stride. Those of one phase read the same strided
/// grid of input pixels, and so share a patch.
#[derive(Clone, Copy)]
struct Phases {
    count: usize,
    /// Within a patch, from one of its taps to the next.
    shift: usize,
    taps: usize,
}

impl Phases {
    fn new(taps: usize, stride: usize, dilation: usize) -> Self {
        let common = gcd(stride, dilation);
        let count = if dilation / common > FURTHEST_SHIFT { taps } else { taps.min(stride / common) };
        Self { count, shift: dilation / common, taps }
    }

    fn halo(self) -> usize {
        (self.taps.div_ceil(self.count) - 1) * self.shift
    }

    /// Each tap of one phase, with its place in the patch.
    fn taps_of(self, phase: usize) -> impl Iterator<Item = (usize, usize)> {
        (phase..self.taps).step_by(self.count).enumerate().map(move |(index, tap)| (tap, index * self.shift))
    }
}

impl<'a> Patches<'a> {
    fn all(correlation: &'a Correlation, policy: GemmPolicy, is_on_tensor_cores: bool) -> Vec<Self> {
        let of_kind = |kind| Self { correlation, kind, boxes: RefCell::default() };
        let first = of_kind(if is_interleaved(correlation) { Kind::Interleaved } else { Kind::Boxed });
        // Kernels count the rows of a sliding patch in 32 bits, with room for their bytes.
        let padded_pixels = first.patch_sides(correlation.outputs, 0).area() as f64;
        let may_slide = first.kind == Kind::Boxed
            && is_on_tensor_cores
            && correlation.taps != Pair::ONE
            && padded_pixels * (correlation.source.outer.count as f64) < f64::from(1 << 30);
        // Tensor cores outrun loads that are not vectors, so there the phases do better to share one patch.
        let waits_for_loads = is_on_tensor_cores && !correlation.source.array.has_channel_vectors();
        let may_skip = policy.may_skip_padding
            && correlation.is_worth_skipping_padding()
            && !(waits_for_loads && correlation.unpadded_tap_share() < 1.0);
        let others = [may_slide.then_some(Kind::Sliding), may_skip.then_some(Kind::Skipping)];
        [first].into_iter().chain(others.into_iter().flatten().map(of_kind)).collect()
    }

    fn phases(&self) -> [Phases; 2] {
        let Correlation { taps, stride, dilation, .. } = self.correlation;
        [0, 1].map(|axis| {
            let phases = Phases::new(taps.along(axis), stride.along(axis), dilation.along(axis));
            if self.kind == Kind::Skipping { Phases { count: phases.taps, ..phases } } else { phases }
        })
    }

    /// The height and width of one image's part of the patch under these output pixels. Each of its pixels
    /// has `length` values.
    fn patch_sides(&self, pixels: Pair, length: usize) -> Pair {
        let (Correlation { taps, stride, source, .. }, [y, x]) = (self.correlation, self.phases());
        if self.kind != Kind::Interleaved {
            return Pair { y: pixels.y + y.halo(), x: pixels.x + x.halo() };
        }
        // The width is padded so that each row of pixels is aligned to 16 bytes.
        let multiple = source.array.dtype.vector_width(0) / source.array.dtype.vector_width(length);
        Pair { y: pixels.y, x: ((pixels.x - 1) * stride.x + taps.x).next_multiple_of(multiple) }
    }

    /// The most rows that a sliding patch needs, for a run of outputs that begins anywhere.
    fn sliding_rows(&self, run: usize) -> usize {
        let (outputs, [y, x]) = (self.correlation.outputs, self.phases());
        let halo_rows = y.halo() * self.patch_sides(outputs, 0).x;
        // Runs begin at multiples of their length, so some can never cross the end of a row or an image.
        let crossings = |period: usize| (period - gcd(period, run) + run - 1) / period;
        let images = crossings(outputs.area()).min(self.correlation.source.outer.count - 1);
        run + (crossings(outputs.x) + 1) * x.halo() + (images + 1) * halo_rows
    }

    /// The box of at most `rows` output pixels that wastes least, in idle rows of the tile and in halo.
    /// Sliding tiles are runs of one box, which has all the outputs.
    fn best_box(&self, rows: usize) -> (OutputBox, Option<TapShare>) {
        if self.kind == Kind::Sliding {
            let Correlation { source, outputs, .. } = self.correlation;
            return (OutputBox { images: source.outer.count, pixels: *outputs }, None);
        }
        *self.boxes.borrow_mut().entry(rows).or_insert_with(|| {
            let best = self.search_boxes(rows);
            (best, self.tap_share(best))
        })
    }

    fn search_boxes(&self, rows: usize) -> OutputBox {
        let target = &self.correlation.target;
        // In NCHW, each row of a box wastes parts of the sectors at its ends.
        let each_row = if target.array.strides[X] == 1 { 384 / target.array.dtype.bytes() } else { 0 };
        let cost = |tile: &OutputBox| {
            let each_image = self.patch_sides(tile.pixels, 0).area() + each_row * tile.pixels.y;
            let share = self.tap_share(*tile).map_or(1.0, |tap_share| tap_share.mean);
            (share * tile.count(self.correlation) as f64 * (8 * rows + tile.images * each_image) as f64)
                as u128
        };
        OutputBox::all(self.correlation, rows).min_by_key(cost).expect("one pixel is a box")
    }

    fn tap_share(&self, tile: OutputBox) -> Option<TapShare> {
        (self.kind == Kind::Skipping).then(|| self.correlation.tap_share(tile.pixels))
    }

    /// The partition for interleaved patches, whose rows are padded until every window is aligned.
    fn interleaved_partition(&self, partition: Partition, tile: OutputBox) -> Partition {
        let Correlation { source, taps, stride, .. } = self.correlation;
        let vector = if partition.shape.mainloop == Mainloop::Fma {
            partition.shape.a_vector
        } else {
            source.array.dtype.vector_width(0)
        };
        let length = (taps.y * source.inner.count).next_multiple_of(vector / gcd(vector, stride.x));
        let iterations = (taps.x * length).div_ceil(partition.shape.block_k);
        // The last K iteration reads past its window, and multiplies that by zero.
        let overrun = (iterations * partition.shape.block_k).div_ceil(length) - taps.x;
        Partition {
            iterations_per_k_block: iterations,
            least_patch_uses: iterations,
            patch: [tile.images * self.patch_sides(tile.pixels, length).area() + overrun, length],
            patch_pitch: length * source.array.dtype.bytes(),
            ..partition
        }
    }

    /// The K index of A and of B, and the schedule, with one K iteration for each tap.
    fn k_by_taps(&self, block_k: usize, pitch: Pair) -> ([Modes; 2], Vec<KIteration>) {
        let (Correlation { source, filter, taps, dilation, .. }, [y, x]) = (self.correlation, self.phases());
        let k_of = |tensor: &ConvTensor, count, step| {
            let ([k_blocks, channels], [rows, columns]) =
                (tensor.inner.split(block_k), tensor.grid(count, step));
            Modes::join([&k_blocks, &rows, &columns, &channels])
        };
        let schedule = (0..y.count * x.count).flat_map(|patch| {
            y.taps_of(patch / x.count).flat_map(move |(row, down)| {
                x.taps_of(patch % x.count).map(move |(column, across)| KIteration {
                    patch,
                    b_tile: row * taps.x + column,
                    offset: down * pitch.y + across * pitch.x,
                })
            })
        });
        (
            [k_of(source, Pair { y: y.count, x: x.count }, *dilation), k_of(filter, *taps, Pair::ONE)],
            schedule.collect(),
        )
    }

    /// Like [`Self::k_by_taps`], for interleaved patches, whose K iterations run along a window.
    fn k_along_windows(&self, partition: &Partition) -> ([Modes; 2], Vec<KIteration>) {
        let correlation @ Correlation { source, filter, taps, dilation, .. } = self.correlation;
        let column = |tensor, step| correlation.column_of(tensor, step).padded_to(partition.patch[1]);
        let b = Modes::join([&filter.grid(*taps, Pair::ONE)[1], &column(filter, Pair::ONE)]);
        let iteration = |b_tile| KIteration { patch: 0, b_tile, offset: b_tile * partition.shape.block_k };
        ([column(source, *dilation), b], (0..partition.iterations_per_k_block).map(iteration).collect())
    }
}

impl Operands for Patches<'_> {
    fn partition(&self, shape: &TileShape) -> Option<Partition> {
        let (Correlation { source, filter, taps, .. }, [y, x]) = (self.correlation, self.phases());
        let (tile, tap_share) = self.best_box(shape.block_m);
        let (m_tiles, rows) = match self.kind {
            Kind::Sliding => (tile.size().div_ceil(shape.block_m), self.sliding_rows(shape.block_m)),
            _ => (tile.count(self.correlation), tile.images * self.patch_sides(tile.pixels, 0).area()),
        };
        let partition = Partition {
            shape: *shape,
            batches: source.batches.count,
            m_tiles,
            n_tiles: filter.outer.count.div_ceil(shape.block_n),
            k_blocks: source.inner.tiles(shape.block_k),
            patches_per_k_block: y.count * x.count,
            iterations_per_k_block: taps.area(),
            least_patch_uses: (taps.y / y.count) * (taps.x / x.count),
            patch: [rows, shape.block_k],
            patch_pitch: shape.a_pitch(shape.block_k, source.array.dtype.bytes()),
            panels: None,
            is_m_major: false,
            is_sliding: self.kind == Kind::Sliding,
            tap_share,
        };
        if self.kind != Kind::Interleaved {
            return (self.kind != Kind::Sliding || shape.mainloop != Mainloop::Tma).then_some(partition);
        }
        let whole = Partition { k_blocks: 1, patches_per_k_block: 1, ..partition };
        let partition = self.interleaved_partition(whole, tile);
        (!shape.mainloop.is_warp_specialized() && partition.iterations_per_k_block <= MOST_TAPS)
            .then_some(partition)
    }

    fn tiled(&self, partition: &Partition) -> TiledOperands {
        let correlation @ Correlation { source, target, outputs, stride, .. } = self.correlation;
        let (shape, bytes) = (partition.shape, source.array.dtype.bytes());
        let (tile, _) = self.best_box(shape.block_m);
        let (sides, row) = (self.patch_sides(tile.pixels, partition.patch[1]), partition.patch_pitch / bytes);
        let pitch = Pair { y: sides.x * row, x: row };
        // An interleaved patch has every column of the input, and any other has one phase of them.
        let (([a_k, b_k], schedule), columns_apart, windows_apart) = match self.kind {
            Kind::Interleaved => (self.k_along_windows(partition), 1, stride.x),
            _ => (self.k_by_taps(shape.block_k, pitch), stride.x, 1),
        };
        let (patch, pixels) =
            (source.grid(sides, Pair { y: stride.y, x: columns_apart }), target.grid(tile.pixels, Pair::ONE));
        let (a_rows, c_rows, window_starts) = match self.kind {
            Kind::Sliding => (
                source.pixels(sides, *stride),
                target.pixels(*outputs, Pair::ONE),
                tile.offsets([sides.area(), sides.x, 1]),
            ),
            _ => (
                tile.pixels_of(correlation, source, *stride, patch, partition.patch[0]),
                tile.pixels_of(correlation, target, Pair::ONE, pixels, shape.block_m),
                tile.offsets([sides.y * pitch.y, pitch.y, windows_apart * pitch.x]),
            ),
        };
        TiledOperands {
            gemm: correlation.gemm_of(source.view(a_rows, a_k), b_k, c_rows),
            window_starts,
            k_offsets: Modes::NONE,
            schedule,
            tap_masks: match self.kind {
                Kind::Skipping => correlation.needed_taps(source.outer.tiles(tile.images), tile.pixels),
                _ => Vec::new(),
            },
        }
    }
}
