// A multistage GEMM for every card: C = A * B^T + bias. A block computes one work tile, and all its warps
// both load and multiply. While they multiply one K iteration, the next B_STAGES - 1 are being loaded.
//
//      block tile: BLOCK_N      warp tile: WARP_N       MMA tile, accumulated over BLOCK_K an iteration
//             +-----+-----+           +--+--+--+--+
//     BLOCK_M | w0  | w2  |    WARP_M |##|  |  |  |     ## mma.sync    16 x 8 a warp
//             +-----+-----+           +--+--+--+--+        wgmma       16 x WARP_N a warp, 4 warps at once
//             | w1  | w3  |           |  |  |  |  |        CUDA cores  1 x 4 a lane
//             +-----+-----+           +--+--+--+--+
//
// The plan supplies the constants at the head of work_tile.cuh, and:
//   A_OFFSETS, B_OFFSETS     where along K each patch and tile begins, if HAS_A_OFFSETS and HAS_B_OFFSETS
//   USES_CP_ASYNC            whether loads may use cp.async, or must pass through registers
//   BLOCKS_PER_SM            the occupancy for which registers are allotted
#include "gemm/tile_copy.cuh"
#include "gemm/work_tile.cuh"

struct Arguments {
    const Value *b, *a, *bias;
    Result* c;
    PartialSums* partials;
};

constexpr int THREADS = WARPS * WARP, AHEAD = B_STAGES - 1;
static_assert(A_STAGES >= 1 && B_STAGES >= 1, "with one stage, loading and multiplying take turns");

// A tile's iterator along K. The table in constant memory saves the divisions that find its start.
template <class Iterator, bool HAS_OFFSETS> INLINE Iterator along_k(unsigned tile, const int* offsets) {
    return HAS_OFFSETS ? Iterator(tile, offsets) : Iterator(tile);
}

struct Pipeline {
    const Arguments& arguments;
    const WorkTile& work;
    TileCopy<ViewA, Value, LayoutA, THREADS, USES_CP_ASYNC> a;
    TileCopy<ViewB, Value, Mma::LayoutB, THREADS, USES_CP_ASYNC> b;
    KIterator to_start = {work}, to_finish = {work};

    static INLINE char* b_stage(unsigned k) { return shared_memory<char>() + k % B_STAGES * B_STAGE_BYTES; }

    static INLINE char* a_stage(const KIteration& iteration) {
        return shared_memory<char>() + B_STAGES * B_STAGE_BYTES +
               iteration.patch_serial % A_STAGES * A_STAGE_BYTES;
    }

    template <class View> INLINE void start_b(char* stage, unsigned k_tile) {
        const Coord<View> matrix = Coord<View>::of_batch(work.batch);
        if constexpr (Tile::IS_SIMT || Tile::IS_B_N_MAJOR)
            b.start(stage, arguments.b, matrix, along_k<TileRows<View>, HAS_B_OFFSETS>(k_tile, B_OFFSETS),
                    TileColumns<View>(work.n_tile));
        else
            b.start(stage, arguments.b, matrix, TileRows<View>(work.n_tile),
                    along_k<TileColumns<View>, HAS_B_OFFSETS>(k_tile, B_OFFSETS));
    }

    // If a work tile has a single patch, its first iteration loads it, and the mainloop needs no code for A.
    template <bool MAY_BE_FIRST> static INLINE bool loads_a(const KIteration& iteration) {
        constexpr int MOST_K_BLOCKS = WHOLE_TILES > 0 ? K_BLOCKS : K_BLOCKS_PER_SPLIT;
        return iteration.opens_patch && (MAY_BE_FIRST || MOST_K_BLOCKS * PATCHES_PER_K_BLOCK > 1);
    }

    // Issues the loads of iteration k.
    template <bool MAY_BE_FIRST> INLINE void start(int k) {
        const KIteration iteration = to_start.next();
        if (loads_a<MAY_BE_FIRST>(iteration))
            a.start(a_stage(iteration), arguments.a, Coord<ViewA>::of_batch(work.batch),
                    work.patch_rows(iteration),
                    along_k<TileColumns<ViewA>, HAS_A_OFFSETS>(work.patch_column_tile(iteration), A_OFFSETS));
        start_b<ViewB>(b_stage(k), iteration.b_tile);
    }

    // Stores to shared memory whatever those loads left in registers.
    template <bool MAY_BE_FIRST> INLINE void finish(int k) {
        const KIteration iteration = to_finish.next();
        if (loads_a<MAY_BE_FIRST>(iteration)) a.finish(a_stage(iteration));
        b.finish(b_stage(k));
    }

    // Waits until the whole block can read all but the newest PENDING stages.
    template <int PENDING> static INLINE void wait() {
        if constexpr (USES_CP_ASYNC) cp_async_wait_group<PENDING>();
        if constexpr (Tile::IS_WGMMA) fence_proxy_async();
        __syncthreads();
    }
};

KERNEL __launch_bounds__(THREADS, BLOCKS_PER_SM) gemm_multistage(const Arguments arguments) {
    const WorkTile work = WorkTile::at(blockIdx.x, warp_index());
    const int iterations = work.k_iterations();
    Pipeline pipeline = {arguments, work};
#pragma unroll 1
    for (int k = 0; k < AHEAD; k++) {
        if (k < iterations) pipeline.start<true>(k);
        if constexpr (USES_CP_ASYNC) cp_async_commit_group();
        if (k < iterations) pipeline.finish<true>(k);
    }
    int starts[Mma::A_ROWS];
    work.find_windows(starts);
    Mma mma;
    WorkTile::clear(mma);
    work.add_bias(mma, arguments.bias);
    KIterator to_multiply = {work};

#pragma unroll 1
    for (int k = 0; k < iterations; k++) {
        // Past this barrier every warp has read iteration k - 1, so its stage can be loaded again.
        Pipeline::wait<greater(AHEAD - 1, 0)>();
        const bool has_next = k + AHEAD < iterations;
        if (has_next) pipeline.start<AHEAD == 0>(k + AHEAD);
        if constexpr (USES_CP_ASYNC) cp_async_commit_group();
        if (AHEAD == 0) {
            pipeline.finish<true>(k);
            Pipeline::wait<0>();
        }
        const KIteration iteration = to_multiply.next();
        const char* const a = Pipeline::a_stage(iteration) + iteration.tap_offset;
        mma.accumulate([&](int i, int byte) { return a + starts[i] + WorkTile::along_k(byte); },
                       Pipeline::b_stage(k), work.warp_n);
        mma.wait();
        if (AHEAD > 0 && has_next) pipeline.finish<false>(k + AHEAD);
    }
    // The epilogue takes over the stages, once every warp has read them.
    if (IS_C_TRANSPOSED) __syncthreads();
    float* const staging = shared_memory<float>() + work.warp * WorkTile::STAGED_VALUES<1>;
    work.store<1>(mma, arguments.c, arguments.partials, staging);
}
