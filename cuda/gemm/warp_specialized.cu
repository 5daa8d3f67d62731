// A persistent, warp-specialised GEMM for Hopper: C = A * B^T + bias. The producer warpgroup loads, and the
// consumer warpgroups only multiply, by wgmma. A block takes many work tiles, so the next one's loads overlap
// this one's epilogue. B comes by the TMA. So does A if its patches are boxes, and otherwise by cp.async.
//
//     producer                            block tile: BLOCK_N        a consumer warp's tile
//     warps 0 to 2: A  -- full -->               +---------------+          +----------------------+
//     warp 3:       B  <- empty --       BLOCK_M | warps 4 to 7  |   WARP_M | wgmma: 16 x WARP_N   |
//                                                | warps 8 to 11 |          +----------------------+
//                                                +---------------+          four warps make 64 rows
//
// The plan supplies the constants at the head of work_tile.cuh, and:
//   IS_A_BY_TMA      whether the TMA loads A
//   IS_A_IN_PLACE    whether each patch is one plain tile, which wgmma reads without registers
//   WORK_TILES       how many there are in the whole grid
// A view that the TMA loads also has BOX_ORDER, the array's dimension for each of the tensor map's, and
// BOX_BYTES, the size of one box.
#include "gemm/tile_copy.cuh"
#include "gemm/work_tile.cuh"
#include <ptx/tma.cuh>

struct Arguments {
    TensorMap b;
    Either<IS_A_BY_TMA, TensorMap, const Value*> a;
    const Value* bias;
    Result* c;
    PartialSums* partials;
};

constexpr int PRODUCER_WARPS = 4, THREADS = (PRODUCER_WARPS + WARPS) * WARP;
constexpr int B_THREAD = 3 * WARP, A_THREADS = IS_A_BY_TMA ? 1 : B_THREAD;
static_assert(Tile::IS_WGMMA && WARPS % 4 == 0 && WARPS <= 12, "one to three consumer warpgroups");
static_assert(!IS_A_IN_PLACE || (IS_A_BY_TMA && Tile::WARP_M == 16), "a warpgroup's rows are consecutive");
static_assert(B_STAGES >= 2, "a stage of B is released only during the next K iteration");
static_assert(A_STAGE_BYTES % 1024 == 0 && B_STAGE_BYTES % 1024 == 0, "a stage begins a swizzle pattern");

// One thread's place in an operand's ring of pipeline stages. Each stage has a full and an empty barrier.
template <class View, int STAGES, int STAGE_BYTES> struct Pipeline {
    char* tiles;
    MBarrier* barriers;
    // The barriers' phase flips each time round the ring.
    unsigned stage = 0, phase = 0;

    INLINE MBarrier& full_barrier(unsigned stage) const { return barriers[2 * stage]; }
    INLINE MBarrier& empty_barrier(unsigned stage) const { return barriers[2 * stage + 1]; }

    INLINE void init_barriers(int producers) const {
        for (int stage = 0; stage < STAGES; stage++) {
            full_barrier(stage).init(producers);
            empty_barrier(stage).init(WARPS);
        }
    }

    INLINE void advance() {
        stage = stage == STAGES - 1 ? 0 : stage + 1;
        phase ^= stage == 0;
    }

    // Waits until the stage is empty, and has the TMA fill it with one box for each of its panels.
    template <int PANELS, int PANEL_BYTES>
    INLINE void produce(const TensorMap& map, unsigned batch, const TileRows<View>& rows,
                        unsigned column_tile) {
        const Coord<View> row = Coord<View>::of_batch(batch) + rows.start;
        empty_barrier(stage).wait(phase ^ 1);
        full_barrier(stage).arrive_expect_tx(PANELS * View::BOX_BYTES);
        UNROLL for (int panel = 0; panel < PANELS; panel++) {
            const Coord<View> coord = row + TileColumns<View>(column_tile * PANELS + panel).start;
            int corner[DIMENSIONS];
            UNROLL for (int i = 0; i < DIMENSIONS; i++)
                corner[i] = coord.at[View::BOX_ORDER[i]];
            tma_load_5d(tile() + panel * PANEL_BYTES, map, corner, full_barrier(stage));
        }
        advance();
    }

    // The same by cp.async, from each of A's threads.
    template <int, int>
    INLINE void produce(const Value* array, unsigned batch, const TileRows<View>& rows,
                        unsigned column_tile) {
        empty_barrier(stage).wait(phase ^ 1);
        TileCopy<View, Value, LayoutA, B_THREAD, true, true> copy;
        copy.start(tile(), array, Coord<View>::of_batch(batch), rows, TileColumns<View>(column_tile));
        full_barrier(stage).arrive_after_cp_async();
        advance();
    }

    INLINE void consumer_wait() const { full_barrier(stage).wait(phase); }
    INLINE char* tile() const { return tiles + stage * STAGE_BYTES; }

    // Tells the producer that this warp is done with the stage BACK before the current one.
    template <int BACK> INLINE void consumer_release() const {
        __syncwarp();
        if (threadIdx.x % WARP == 0) empty_barrier((stage + STAGES - BACK) % STAGES).arrive();
    }
};

using PipelineA = Pipeline<ViewA, A_STAGES, A_STAGE_BYTES>;
using PipelineB = Pipeline<ViewB, B_STAGES, B_STAGE_BYTES>;

// The persistent tile scheduler: a block takes every gridDim.x-th work tile.
template <class Visit> INLINE void for_each_work_tile(int warp, Visit visit) {
#pragma unroll 1
    for (unsigned position = blockIdx.x; position < WORK_TILES; position += gridDim.x) {
        TRACE_WORK_TILE(position, PRODUCER_WARPS * WARP);
        visit(WorkTile::at(position, warp));
    }
}

template <class Visit> INLINE void for_each_iteration(Visit visit) {
    for_each_work_tile(0, [&](const WorkTile& work) {
        KIterator iterator = {work};
#pragma unroll 1
        for (int k = 0; k < work.k_iterations(); k++)
            visit(work, iterator.next());
    });
}

// A and B have warps of their own, so that a wait for an empty stage of one does not hold up the other.
INLINE void producer(const Arguments& arguments, PipelineA a, PipelineB b) {
    if (threadIdx.x < A_THREADS) {
        for_each_iteration([&](const WorkTile& work, const KIteration& iteration) {
            if (iteration.opens_patch)
                a.produce<A_PANELS, A_PANEL_BYTES>(arguments.a, work.batch, work.patch_rows(iteration),
                                                   work.patch_column_tile(iteration));
        });
        // A thread must not exit while its copies are in flight.
        if (!IS_A_BY_TMA) cp_async_commit_group(), cp_async_wait_group<0>();
    } else if (threadIdx.x == B_THREAD) {
        for_each_iteration([&](const WorkTile& work, const KIteration& iteration) {
            if (Tile::IS_B_N_MAJOR)
                b.produce<Tile::BLOCK_N / Tile::PANEL_N, Mma::B_PANEL_BYTES>(
                    arguments.b, work.batch, TileRows<ViewB>(iteration.b_tile), work.n_tile);
            else
                b.produce<1, 0>(arguments.b, work.batch, TileRows<ViewB>(work.n_tile), iteration.b_tile);
        });
    }
}

// Where in a stage of A a row's values are, `byte` bytes of K into an iteration. The TMA swizzles them.
INLINE int offset_in_patch(int row_start, int byte) {
    // Without the TMA there is no swizzle, and any width that compiles will do.
    using Swizzle = Swizzled<IS_A_BY_TMA ? A_PITCH : 32>;
    if (!IS_A_BY_TMA) return row_start + WorkTile::along_k(byte);
    return Tile::IS_A_M_MAJOR ? Swizzle::swizzle(row_start + WorkTile::along_k(byte))
                              : Swizzle::swizzle(row_start) ^ byte;
}

INLINE void consumer(const Arguments& arguments, PipelineA a, PipelineB b, float* staging) {
    const int warp = warp_index() - PRODUCER_WARPS;
    staging += warp / 4 * WorkTile::STAGED_VALUES<4>;
    int starts[Mma::A_ROWS];
    if (!IS_SLIDING) WorkTile::at(0, warp).find_windows(starts);
    for_each_work_tile(warp, [&](const WorkTile& work) {
        if (IS_SLIDING) work.find_windows(starts);
        // The accumulators must start from zero. If they start from loaded values, ptxas may copy them to
        // other registers between K iterations, while a wgmma is still adding to them.
        Mma mma;
        WorkTile::clear(mma);
        KIterator iterator = {work};
#pragma unroll 1
        for (int k = 0; k < work.k_iterations(); k++) {
            const KIteration iteration = iterator.next();
            if (iteration.opens_patch) a.consumer_wait();
            b.consumer_wait();
            const auto a_row = [&](int i, int byte) {
                return a.tile() + offset_in_patch(starts[i] + iteration.tap_offset, byte);
            };
            // A box with fewer rows than the tile is read past its end, for rows of C that are not stored.
            if constexpr (IS_A_IN_PLACE)
                mma.accumulate_in_place(a.tile() + work.warp_m / 64 * 64 * A_PITCH, b.tile(), work.warp_n);
            else
                mma.accumulate(a_row, b.tile(), work.warp_n);
            // wgmma is still reading this stage, but is done with the one before. An A in registers is free now.
            if (k > 0) b.consumer_release<1>();
            if (k > 0 && IS_A_IN_PLACE) a.consumer_release<1>();
            b.advance();
            if (iteration.closes_patch) {
                if (!IS_A_IN_PLACE) a.consumer_release<0>();
                a.advance();
            }
        }
        mma.wait();
        if (IS_A_IN_PLACE) a.consumer_release<1>();
        b.consumer_release<1>();
        work.add_bias(mma, arguments.bias);
        work.store<4>(mma, arguments.c, arguments.partials, staging);
    });
}

KERNEL __launch_bounds__(THREADS, 1) gemm_warp_specialized(const GRID_CONSTANT Arguments arguments) {
    constexpr int A_BYTES = A_STAGES * A_STAGE_BYTES, B_BYTES = B_STAGES * B_STAGE_BYTES;
    char* const shared = shared_memory<char>();
    MBarrier* const barriers = reinterpret_cast<MBarrier*>(shared + (A_BYTES + B_BYTES));
    const PipelineA a = {shared, barriers};
    const PipelineB b = {shared + A_BYTES, barriers + 2 * A_STAGES};
    if (threadIdx.x == 0) {
        a.init_barriers(A_THREADS);
        b.init_barriers(1);
        fence_proxy_async();
    }
    __syncthreads();

    // With several consumer warpgroups, an even share of the registers would not hold the accumulators.
    // cp.async's addresses need many too, so the producer then keeps what the consumers can spare.
    constexpr int MOST = WARPS == 8 ? 232 : 160, ALL = WARPS == 8 ? 504 : 512;
    constexpr int NEEDED = round_up(sizeof(Mma) / 4 + 40, 8);
    constexpr int CONSUMER_REGISTERS =
        IS_A_BY_TMA ? MOST : lesser(MOST, greater(NEEDED, WARPS == 8 ? 200 : 136));
    constexpr int PRODUCER_REGISTERS = ALL - WARPS / 4 * CONSUMER_REGISTERS;
    if (warp_index() < PRODUCER_WARPS) {
        if constexpr (WARPS > 4) setmaxnreg_dec<PRODUCER_REGISTERS>();
        producer(arguments, a, b);
    } else {
        if constexpr (WARPS > 4) setmaxnreg_inc<CONSUMER_REGISTERS>();
        consumer(arguments, a, b, reinterpret_cast<float*>(barriers + 2 * (A_STAGES + B_STAGES)));
    }
}
