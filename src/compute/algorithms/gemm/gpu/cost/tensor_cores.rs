//! The model for tensor cores. A K iteration takes about as long as the busiest part of its SM, and a kernel
//! about as long as its iterations or its DRAM traffic. `src/tests/calibration/` times configurations and
//! fits the rates.

use serde::{Deserialize, Serialize};

use super::{Workload, in_waves, overlapped};
use crate::compute::algorithms::gemm::gpu::Mainloop;
use crate::compute::device::LINE_BYTES;
use crate::compute::tensor::gcd;

/// Costs in cycles. A comment lists the unit of work of each field below it, in order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rates {
    /// Tensor cores: 64 × 128 results over one K slice.
    wgmma: f64,
    mma_sync: f64,
    /// Shared memory: 128 bytes read as fragments, the further cost of those read value by value, 128 bytes
    /// written, and a warp's `cp.async`.
    shared_read: f64,
    scalar_read: f64,
    shared_write: f64,
    shared_copy: f64,
    /// L2: 128 bytes, and the ends of a patch's row.
    l2_line: f64,
    l2_row: f64,
    l2_latency: f64,
    /// A consumer warp by itself: a cycle of its own MMAs, a fragment of A, one that is read value by value,
    /// a commit group, one that must wait for its registers, and the barriers of an iteration.
    own_mma: f64,
    fragment: f64,
    scalar_fragment: f64,
    commit: f64,
    serial_commit: f64,
    barriers: f64,
    /// A producer warp: the address of a row, and a `cp.async`.
    producer_row: f64,
    producer_copy: f64,
    /// The multistage kernel: a warp's copy, one through registers, a warp's iteration, a K slice, the
    /// block's barrier, the block's start, and each of a thread's first copies.
    copy: f64,
    register_copy: f64,
    warp_iteration: f64,
    slice: f64,
    block_barrier: f64,
    block_start: f64,
    first_copy: f64,
    /// The epilogue: a work tile, 128 bytes, a warp's store, and the transposition of 16 columns.
    tile: f64,
    stored_line: f64,
    store: f64,
    transposition: f64,
    /// For each SM: 128 bytes read from DRAM and written to it, and a sector that is written in part.
    dram_read: f64,
    dram_write: f64,
    partial_sector: f64,
    /// The first launch, and each cycle of loading a persistent block's first patch.
    start: f64,
    first_patch: f64,
    /// One more launch, and for each SM 128 bytes of partial sums and of packing.
    launch: f64,
    reduced_line: f64,
    packed_line: f64,
}

pub const H100: Rates = Rates {
    wgmma: 57.0,
    mma_sync: 105.0,
    shared_read: 1.0,
    scalar_read: 0.713,
    shared_write: 0.525,
    shared_copy: 6.8,
    l2_line: 0.565,
    l2_row: 2.95,
    l2_latency: 1860.0,
    own_mma: 0.497,
    fragment: 13.6,
    scalar_fragment: 15.1,
    commit: 120.0,
    serial_commit: 119.0,
    barriers: 171.0,
    producer_row: 90.0,
    producer_copy: 21.8,
    copy: 20.8,
    register_copy: 6.0,
    warp_iteration: 87.5,
    slice: 25.3,
    block_barrier: 675.0,
    block_start: 2270.0,
    first_copy: 20.0,
    tile: 24.9,
    stored_line: 2.27,
    store: 6.75,
    transposition: 14.8,
    dram_read: 11.0,
    dram_write: 9.5,
    partial_sector: 5.5,
    start: 11000.0,
    first_patch: 0.54,
    launch: 4910.0,
    reduced_line: 10.6,
    packed_line: 20.5,
};

impl Rates {
    pub fn cycles(&self, work: &Workload) -> f64 {
        let (sms, is_persistent) = (work.multiprocessors as f64, work.mainloop.is_warp_specialized());
        let (patch, results) =
            ((work.patch_rows * work.patch_columns) as f64, (work.block_m * work.block_n) as f64);
        let (iteration, lines_per_sm) =
            (self.k_iteration(work), |bytes: f64| bytes / LINE_BYTES as f64 / sms);
        // A persistent block loads its next work tile during the epilogue, so it waits only for the first.
        let first_copies = patch / (work.a_alignment as f64 * 32.0 * warps(work));
        let first_patch =
            patch * work.value_bytes as f64 / LINE_BYTES as f64 * self.l2_line + self.producing(work);
        let (once, each_wave) = match is_persistent {
            true => (self.first_patch * first_patch, 0.0),
            false => (0.0, self.block_start + self.first_copy * first_copies),
        };
        let waves = |tiles: usize, k_blocks: usize, epilogue: f64| {
            let iterations = f64::from(work.busiest_share) * (k_blocks * work.iterations_per_k_block) as f64;
            in_waves((tiles as f64 / sms).ceil(), work.blocks_per_sm as f64, |blocks| {
                iterations * iteration(blocks) + blocks * (self.tile + epilogue) + each_wave / blocks
            })
        };
        let partial_bytes = 4.0 * results;
        let all = waves(work.whole_tiles, work.k_blocks, self.epilogue(work))
            + waves(
                work.split_work_tiles,
                work.k_blocks_per_split,
                partial_bytes / LINE_BYTES as f64 * self.stored_line,
            );
        let longest = work.longest_share.map_or(0.0, f64::from)
            * (work.k_blocks_per_split * work.iterations_per_k_block) as f64
            * iteration(1.0);
        let written = self.dram_write + 4.0 * f64::from(work.partial_sectors) * self.partial_sector;
        let dram = lines_per_sm(work.read_bytes as f64) * self.dram_read
            + lines_per_sm(work.written_bytes as f64) * written;
        let pass =
            |bytes: f64, rate: f64| if bytes > 0.0 { self.launch + lines_per_sm(bytes) * rate } else { 0.0 };
        self.start
            + once
            + overlapped([all.max(longest), dram])
            + pass(work.split_work_tiles as f64 * partial_bytes, self.reduced_line)
            + pass(work.packed_bytes.unwrap_or(0) as f64, self.packed_line)
    }

    /// The cycles of one K iteration, as a function of the blocks that are resident on the SM.
    fn k_iteration(&self, work: &Workload) -> impl Fn(f64) -> f64 + use<> {
        let [block_m, block_n, block_k, warp_m, warp_n, value_bytes] =
            [work.block_m, work.block_n, work.block_k, work.warp_m, work.warp_n, work.value_bytes]
                .map(|it| it as f64);
        let (warps, slices, is_mma_sync) =
            (warps(work), block_k * value_bytes / 32.0, work.mainloop == Mainloop::Mma);
        let patches = work.patches_per_k_block as f64 / work.iterations_per_k_block as f64;
        let (a_values, b_values) =
            (patches * (work.patch_rows * work.patch_columns) as f64, block_n * block_k);
        let lines = (a_values + b_values) * value_bytes / LINE_BYTES as f64;
        let [a_copies, b_copies] =
            [a_values / work.a_alignment as f64, b_values / work.b_alignment as f64].map(|it| it / 32.0);
        let is_scalar = work.is_m_major && work.value_bytes == 4;

        let multiplying = block_m * block_n * slices / (64.0 * 128.0)
            * if is_mma_sync { self.mma_sync } else { self.wgmma };
        // A warpgroup reads B once for each 64 rows, and a warp of mma.sync once for all of its own.
        let rows_read = warp_m * (1.0 + when(is_scalar, self.scalar_read))
            + warp_n * if is_mma_sync { 1.0 } else { warp_m / 64.0 };
        let shared_memory = warps * slices * rows_read / 4.0 * self.shared_read
            + lines * self.shared_write
            + when(work.mainloop != Mainloop::Tma, a_copies * self.shared_copy);
        let l2 =
            lines * self.l2_line + when(work.a_alignment > 1, patches * work.patch_rows as f64 * self.l2_row);
        let fragments = slices * warp_m / 16.0 * if is_scalar { self.scalar_fragment } else { self.fragment };
        let (issuing, alone) = if work.mainloop.is_warp_specialized() {
            let commit = self.commit + when(work.a_register_sets == 1, self.serial_commit);
            let waiting = (slices / work.slices_per_commit as f64).ceil() * commit + self.barriers;
            (multiplying, self.own_mma * multiplying * 4.0 / warps + fragments + waiting)
        } else {
            // A work tile that skips padding checks the bounds of each load.
            let a_copy = (self.copy + when(work.a_alignment * work.value_bytes < 4, self.register_copy))
                * if work.longest_share.is_some() { 1.5 } else { 1.0 };
            let issuing =
                multiplying + (a_copies * a_copy + b_copies * self.copy + warps * self.warp_iteration) / 4.0;
            (issuing, issuing * 4.0 / warps + fragments + slices * self.slice + self.block_barrier)
        };
        let fetching = self.l2_latency / (work.b_stages as f64 - 1.0).max(0.5);
        let latency = overlapped([alone, fetching, patches * self.producing(work)]);
        let busy = overlapped([issuing, shared_memory, l2]);
        move |blocks| overlapped([blocks * busy, latency])
    }

    /// The cycles in which the producer's 96 threads issue the `cp.async` copies of one patch, if they do.
    fn producing(&self, work: &Workload) -> f64 {
        let vectors = work.patch_columns.div_ceil(work.a_alignment);
        let across = if work.a_alignment > 1 { gcd(vectors, 32) } else { 1 };
        let each_row = self.producer_row + (vectors / across) as f64 * self.producer_copy;
        when(work.mainloop == Mainloop::Mixed, (work.patch_rows * across).div_ceil(96) as f64 * each_row)
    }

    fn epilogue(&self, work: &Workload) -> f64 {
        let results = (work.block_m * work.block_n) as f64;
        let widest = if work.is_c_transposed {
            4
        } else if work.c_alignment == 8 {
            8
        } else {
            2
        };
        results * work.value_bytes as f64 / LINE_BYTES as f64 * self.stored_line
            + results / (32 * work.c_alignment.min(widest)) as f64 * self.store
            + when(work.is_c_transposed, work.warp_n as f64 / 16.0 * self.transposition)
    }
}

fn warps(work: &Workload) -> f64 {
    (work.block_m / work.warp_m * (work.block_n / work.warp_n)) as f64
}

fn when(applies: bool, cycles: f64) -> f64 {
    if applies { cycles } else { 0.0 }
}
