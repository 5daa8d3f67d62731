// A narrow-group convolution, or its adjoint, on tensor cores. For each tap and each pixel of a tile:
//
//     16 targets x 8 tiles  +=  (16 targets x SOURCES weights)  *  (SOURCES x 8 tiles)
//
// An MMA does not care in which order its rows and its K are, so they are ordered to make each lane's
// channels adjacent: lane 4r + w reads channels of tile r from w * LANE_SOURCES on, and writes channels 2r
// and 2r + 1 of tiles 2w and 2w + 1. The plan supplies the constants of tile.cuh and block_diagonal.cuh.
#include "grouped/tile.cuh"

#include "grouped/block_diagonal.cuh"

struct Arguments {
    const Value *source, *weight, *bias;
    Value* target;
};

constexpr int LANE_SOURCES = 2 * PER_WORD;
static_assert(SOURCES == 4 * LANE_SOURCES, "a chunk's sources are the K of an MMA");

using Fragment = Vector<unsigned, 4>;

// Shared memory has the block's weights as A fragments: [channel worker][chunk][tap][lane].
INLINE Fragment* staged(int channel_lane, int chunk, int tap) {
    return shared_memory<Fragment>() + ((channel_lane * CHUNKS + chunk) * TAPS + tap) * WARP +
           threadIdx.x % WARP;
}

INLINE void stage_weights(const Value* weight, Worker worker, unsigned first_target, Chunks chunks) {
    const unsigned lane = threadIdx.x % WARP;
#pragma unroll 3
    for (int i = worker.tile_lane; i < chunks.count * TAPS; i += TILE_WORKERS) {
        const int source = chunks.first_source + i / TAPS * SOURCES + lane % 4 * LANE_SOURCES;
        Fragment fragment;
        UNROLL for (int word = 0; word < 4; word++) {
            fragment.at[word] = word_of([&](int half) {
                const int index = weight_index(first_target + lane / 4 * 2 + word % 2,
                                               source + word / 2 * PER_WORD + half, i % TAPS);
                Packed<Value, 1> value = {};
                if (index >= 0) value.read(weight + index);
                return value.words.at[0];
            });
        }
        *staged(worker.channel_lane, 0, i) = fragment;
    }
    __syncthreads();
}

using Accumulators = float[Y::TILE][X::TILE][4];

template <int TAP_ROWS, int TAP_COLUMNS>
INLINE void accumulate(Accumulators& accumulators, const Window<LANE_SOURCES, TAP_ROWS, TAP_COLUMNS>& window,
                       const Fragment* weights) {
    window.for_each_tap([&](const auto& row, int y, int ky, int kx) {
        const Fragment a = weights[(ky * X::TAPS + kx) * WARP];
        UNROLL for (int x = 0; x < X::TILE; x++) {
            const int column = X::pixel_under(x, kx);
            if (column < 0) continue;
            const unsigned b[2] = {word_of([&](int half) { return row.bits(half, column); }),
                                   word_of([&](int half) { return row.bits(PER_WORD + half, column); })};
            mma_sync_m16n8<Value>(accumulators[y][x], a.at, b);
        }
    });
}

KERNEL __launch_bounds__(THREADS, BLOCKS_PER_SM) grouped_mma_filter(const Arguments arguments) {
    const Worker worker = Worker::of_thread(warp_index() * WARP);
    const unsigned lane = threadIdx.x % WARP, first_target = worker.channel_number() * TARGETS;
    const Chunks chunks(first_target);
    stage_weights(arguments.weight, worker, first_target, chunks);
    if (first_target >= TARGET_CHANNELS) return;
    const int target = first_target + lane / 4 * 2, source = chunks.first_source + lane % 4 * LANE_SOURCES;
    float biases[2] = {};
    UNROLL for (int i = 0; i < 2; i++)
        if (arguments.bias && target + i < TARGET_CHANNELS) biases[i] = widen(arguments.bias[target + i]);

    worker.for_each_tile<8>(blockIdx.x / CHANNEL_BLOCKS, [&](TileNumber first) {
        const Tile tile(first + lane / 4);
        Accumulators accumulators;
        UNROLL for (int i = 0; i < Y::TILE * X::TILE * 4; i++)
            accumulators[i / 4 / X::TILE][i / 4 % X::TILE][i % 4] = biases[i % 4 / 2];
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
            Tile(first + lane % 4 * 2 + side).write<2>(arguments.target, target, [&](int y, int x, int i) {
                return accumulators[y][x][2 * i + side];
            });
        }
    });
}
