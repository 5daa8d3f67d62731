// A narrow-group convolution, or its adjoint, on tensor cores. For each tap and each pixel of a tile:
//
//     TARGETS x 8 tiles  +=  (TARGETS x SOURCES weights)  *  (SOURCES x 8 tiles)
//
// That takes M_PARTS x K_PARTS MMAs. They do not care in which order their rows and their K are, so these are
// ordered to make each lane's channels adjacent: lane 4r + w reads LANE_SOURCES channels of tile r, and
// writes LANE_TARGETS channels of tiles 2w and 2w + 1. More parts multiply more of the zeros between groups,
// but move more of a pixel with each request, and the rate of requests is what limits NHWC.
//
// The plan supplies the constants of tile.cuh and block_diagonal.cuh, and:
//   PREFETCHED_LINES   the 128-byte lines of the source that the grid reads in each turn, or 0 for no prefetch
#include <ptx/prefetch.cuh>

#include "grouped/tile.cuh"

#include "grouped/block_diagonal.cuh"

struct Arguments {
    const Value *source, *weight, *bias;
    Value* target;
};

// A lane has two words of an MMA's K, and two of its 16 rows.
constexpr int PART_SOURCES = 2 * PER_WORD;
constexpr int LANE_SOURCES = SOURCES / 4, LANE_TARGETS = TARGETS / 8;
constexpr int K_PARTS = LANE_SOURCES / PART_SOURCES, M_PARTS = LANE_TARGETS / 2, PARTS = M_PARTS * K_PARTS;
static_assert(SOURCES == 4 * PART_SOURCES * K_PARTS, "a chunk's sources are the K of whole MMAs");

using Fragment = Vector<unsigned, 4>;

// Shared memory has the block's weights as A fragments: [channel worker][chunk][tap][M part][K part][lane].
INLINE Fragment* staged(int channel_lane, int chunk, int tap) {
    return shared_memory<Fragment>() + ((channel_lane * CHUNKS + chunk) * TAPS + tap) * PARTS * WARP +
           threadIdx.x % WARP;
}

INLINE void stage_weights(const Value* weight, Worker worker, unsigned first_target, Chunks chunks) {
    const unsigned lane = threadIdx.x % WARP;
#pragma unroll 3
    for (int i = worker.tile_lane; i < chunks.count * TAPS * PARTS; i += TILE_WORKERS) {
        const int chunk = i / PARTS / TAPS, tap = i / PARTS % TAPS;
        const int target = first_target + lane / 4 * LANE_TARGETS + i / K_PARTS % M_PARTS * 2;
        const int source =
            chunks.first_source + chunk * SOURCES + lane % 4 * LANE_SOURCES + i % K_PARTS * PART_SOURCES;
        Fragment fragment;
        UNROLL for (int word = 0; word < 4; word++) {
            fragment.at[word] = word_of([&](int half) {
                const int index = weight_index(target + word % 2, source + word / 2 * PER_WORD + half, tap);
                Packed<Value, 1> value = {};
                if (index >= 0) value.read(weight + index);
                return value.words.at[0];
            });
        }
        staged(worker.channel_lane, 0, 0)[i * WARP] = fragment;
    }
    __syncthreads();
}

// In NHWC the grid goes through the source from its start to its end. With few warps on an SM, nothing hides
// their wait for DRAM, so all threads share in bringing the next turn's part into L2.
INLINE void prefetch_turn(const Value* source, Offset turn) {
    constexpr Offset VALUES = Offset(IMAGES) * Down::SOURCE * Source::ROW;
    constexpr int ALL_THREADS = CHANNEL_BLOCKS * SPLITS * THREADS;
    for (int line = blockIdx.x * THREADS + threadIdx.x; line < PREFETCHED_LINES; line += ALL_THREADS) {
        const Offset at = (turn * PREFETCHED_LINES + line) * 128 / sizeof(Value);
        if (at < VALUES) prefetch_l2(source + at);
    }
}

// The last index is 2 * (the lane's target) + (its first or second tile).
using Accumulators = float[Y::TILE][X::TILE][2 * LANE_TARGETS];

template <int TAP_ROWS, int TAP_COLUMNS>
INLINE void accumulate(Accumulators& accumulators, const Window<LANE_SOURCES, TAP_ROWS, TAP_COLUMNS>& window,
                       const Fragment* weights) {
    window.for_each_tap([&](const auto& row, int y, int ky, int kx) {
        UNROLL for (int part = 0; part < PARTS; part++) {
            const Fragment a = weights[((ky * X::TAPS + kx) * PARTS + part) * WARP];
            UNROLL for (int x = 0; x < X::TILE; x++) {
                const int column = X::pixel_under(x, kx), first = part % K_PARTS * PART_SOURCES;
                if (column < 0) continue;
                const unsigned b[2] = {
                    word_of([&](int half) { return row.bits(first + half, column); }),
                    word_of([&](int half) { return row.bits(first + PER_WORD + half, column); })};
                mma_sync_m16n8<Value>(accumulators[y][x] + part / K_PARTS * 4, a.at, b);
            }
        }
    });
}

KERNEL __launch_bounds__(THREADS, BLOCKS_PER_SM) grouped_mma_filter(const Arguments arguments) {
    const Worker worker = Worker::of_thread(warp_index() * WARP);
    const unsigned lane = threadIdx.x % WARP, first_target = worker.channel_number() * TARGETS;
    const Chunks chunks(first_target);
    if (PREFETCHED_LINES > 0) prefetch_turn(arguments.source, 0);
    stage_weights(arguments.weight, worker, first_target, chunks);
    if (first_target >= TARGET_CHANNELS) return;
    const int target = first_target + lane / 4 * LANE_TARGETS;
    const int source = chunks.first_source + lane % 4 * LANE_SOURCES;
    float biases[LANE_TARGETS] = {};
    UNROLL for (int i = 0; i < LANE_TARGETS; i++)
        if (arguments.bias && target + i < TARGET_CHANNELS) biases[i] = widen(arguments.bias[target + i]);

    worker.for_each_tile<8>(blockIdx.x / CHANNEL_BLOCKS, [&](TileNumber first) {
        if (PREFETCHED_LINES > 0) prefetch_turn(arguments.source, first / (SPLITS * TILE_WORKERS * 8) + 1);
        const Tile tile(first + lane / 4);
        Accumulators accumulators;
        UNROLL for (int pixel = 0; pixel < Y::TILE * X::TILE; pixel++)
            UNROLL for (int i = 0; i < 2 * LANE_TARGETS; i++)
                accumulators[pixel / X::TILE][pixel % X::TILE][i] = biases[i / 2];
#pragma unroll 1
        for (int chunk = 0; chunk < (CHUNKS == 1 ? 1 : chunks.count); chunk++) {
            Y::for_each_tap_block([&](int ky, auto rows) {
                X::for_each_tap_block([&](int kx, auto columns) {
                    using Block = Window<LANE_SOURCES, decltype(rows)::value, decltype(columns)::value>;
                    accumulate(accumulators, Block(arguments.source, tile, source + chunk * SOURCES, ky, kx),
                               staged(worker.channel_lane, chunk, ky * X::TAPS + kx));
                });
            });
        }
        UNROLL for (int side = 0; side < 2; side++) {
            const auto sum = [&](int y, int x, int i) { return accumulators[y][x][2 * i + side]; };
            Tile(first + lane % 4 * 2 + side).write<LANE_TARGETS>(arguments.target, target, sum);
        }
    });
}
