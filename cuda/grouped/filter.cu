// A depthwise or narrow-group convolution, or its adjoint, on CUDA cores. A thread has TARGETS channels of a
// tile in its accumulators: of as many groups in a depthwise layer, and otherwise of one group, whose source
// channels it takes SOURCES at a time. tile.cuh has the picture and the plan's constants.
#include "grouped/tile.cuh"

struct Arguments {
    const Value *source, *weight, *bias;
    Value* target;
};

static_assert(WORKER_THREADS == 1);
static_assert(IS_DEPTHWISE ? SOURCES == TARGETS && GROUPS % TARGETS == 0
                           : GROUP_SOURCES % SOURCES == 0 && GROUP_TARGETS % TARGETS == 0,
              "a thread's channels are all there or all past the end");

// Shared memory has the block's weights as floats: [source in its group][tap][target]. The padding spreads
// the taps over the banks.
constexpr int BLOCK_TARGETS = CHANNEL_WORKERS * TARGETS, PITCH = (CHANNEL_WORKERS | 1) * TARGETS;
// The source channels that each target multiplies at a time.
constexpr int TERMS = IS_DEPTHWISE ? 1 : SOURCES;

INLINE void stage_weights(const Value* weight) {
    constexpr unsigned FILTER = GROUP_SOURCES * TAPS;
    const unsigned first_target = blockIdx.x % CHANNEL_BLOCKS * BLOCK_TARGETS;
#pragma unroll 8
    for (unsigned i = threadIdx.x; i < BLOCK_TARGETS * FILTER; i += THREADS) {
        const unsigned target = first_target + i / FILTER;
        const int index =
            weight_index(target, target / GROUP_TARGETS * GROUP_SOURCES + i % FILTER / TAPS, i % TAPS);
        shared_memory<float>()[i % FILTER * PITCH + i / FILTER] = index < 0 ? 0.0f : widen(weight[index]);
    }
    __syncthreads();
}

using Accumulators = float[Y::TILE][X::TILE][TARGETS];

// `staged` points to this thread's weight for the window's first channel and tap.
template <int TAP_ROWS, int TAP_COLUMNS>
INLINE void accumulate(Accumulators& accumulators, const Window<SOURCES, TAP_ROWS, TAP_COLUMNS>& window,
                       const float* staged) {
    window.for_each_tap([&](const auto& row, int y, int ky, int kx) {
        UNROLL for (int term = 0; term < TERMS; term++) {
            float weights[TARGETS];
            load<TARGETS, lesser(TARGETS, 4)>(weights, staged + (term * TAPS + ky * X::TAPS + kx) * PITCH);
            UNROLL for (int x = 0; x < X::TILE; x++) {
                const int column = X::pixel_under(x, kx);
                if (column < 0) continue;
                UNROLL for (int target = 0; target < TARGETS; target++)
                    accumulators[y][x][target] +=
                        weights[target] * row.at(IS_DEPTHWISE ? target : term, column);
            }
        }
    });
}

KERNEL __launch_bounds__(THREADS, BLOCKS_PER_SM) grouped_filter(const Arguments arguments) {
    stage_weights(arguments.weight);
    const Worker worker = Worker::of_thread(threadIdx.x);
    const unsigned target = worker.channel_number() * TARGETS;
    if (!worker.exists() || target >= TARGET_CHANNELS) return;
    const int first_source = target / GROUP_TARGETS * GROUP_SOURCES;
    const float* const staged = shared_memory<float>() + worker.channel_lane * TARGETS;
    float biases[TARGETS] = {};
    if (arguments.bias) load<TARGETS, 1>(biases, arguments.bias + target);

    worker.for_each_tile<1>(blockIdx.x / CHANNEL_BLOCKS, [&](TileNumber number) {
        const Tile tile(number);
        Accumulators accumulators;
        UNROLL for (int i = 0; i < Y::TILE * X::TILE * TARGETS; i++)
            accumulators[i / TARGETS / X::TILE][i / TARGETS % X::TILE][i % TARGETS] = biases[i % TARGETS];
#pragma unroll 1
        for (int source = 0; source < GROUP_SOURCES; source += SOURCES) {
            Y::for_each_tap_block([&](int ky, auto rows) {
                X::for_each_tap_block([&](int kx, auto columns) {
                    using Block = Window<SOURCES, decltype(rows)::value, decltype(columns)::value>;
                    accumulate(accumulators, Block(arguments.source, tile, first_source + source, ky, kx),
                               staged + (source * TAPS + ky * X::TAPS + kx) * PITCH);
                });
            });
        }
        tile.write<TARGETS>(arguments.target, target,
                            [&](int y, int x, int i) { return accumulators[y][x][i]; });
    });
}
