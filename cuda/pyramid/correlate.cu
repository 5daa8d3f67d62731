// The filters' gradients from x and dy alone. Haar is orthogonal, so each band's gradient is the correlation
// of that band of x with that band of dy. Blocks and threads have the same tiles as in filter.cu. A thread
// keeps its accumulators in registers over all iterations, and they are reduced in a fixed order, so the
// result is the same on every run.
//
//     tile of dy * window of x  -->  K x K + 1 accumulators  -->  partial sums  -->  finish.cu
//
// The plan supplies the constants at the heads of geometry.cuh and parameters.cuh, and:
//   HAS_DEEP   whether other launches compute the levels from 3 on
#include "haar.cuh"
#include "pyramid/parameters.cuh"
#include "pyramid/pixels.cuh"

#include "pyramid/geometry.cuh"

#include "pyramid/analysis.cuh"
#include "pyramid/tile.cuh"

struct Arguments {
    const Value* input;
    const Value* output_grad;
    // [SPLITS][CHANNELS][CHANNEL_FILTERS][SUMS]
    float* partial_sums;
    // With HAS_DEEP, the level-2 LL bands of both, on which the deeper levels are computed.
    float* input_low;
    float* output_grad_low;
};

static_assert(!HAS_DEEP || LEVELS == 2, "the deep levels continue from level 2");

template <int TILE_HEIGHT> INLINE void correlate(const Tile& tile, float (&accumulators)[SUMS]) {
    float grads[TILE_HEIGHT][TILE_COLUMNS];
    UNROLL for (int row = 0; row < TILE_HEIGHT + K - 1; row++) {
        float window[WINDOW];
        tile.read_window(window, row);
        if (row < TILE_HEIGHT) {
            load<TILE_COLUMNS>(grads[row], tile.plain_row(row));
            UNROLL for (const float grad : grads[row])
                accumulators[TAPS] += grad;
        }
        UNROLL for (int ky = K - 1; ky >= 0; ky--) {
            const int y = row - ky;
            if (y < 0 || y >= TILE_HEIGHT) continue;
            UNROLL for (int x = 0; x < TILE_COLUMNS; x++) {
                UNROLL for (int kx = 0; kx < K; kx++)
                    accumulators[ky * K + kx] += grads[y][x] * window[x + kx];
            }
        }
    }
}

// The threads that share one filter: `tiles` consecutive ones from `first` on, repeated for each image on
// chip.
struct FilterThreads {
    int first, tiles;
};

INLINE FilterThreads threads_of(int filter, int slot_channel) {
    FilterThreads group = {};
    for_each_index<FIRST_LEVEL, LEVELS + 1>([&](auto index) {
        constexpr int LEVEL = index.value, TILES = Tiles<LEVEL>::IN_PLANE, FIRST = Tiles<LEVEL>::FIRST;
        const int band = filter - (LEVEL == 0 ? 0 : HAS_BASE + 4 * (LEVEL - 1));
        if (band >= 0) group = {FIRST + (band * SLOTS + slot_channel) * TILES, TILES};
    });
    return group;
}

// The epilogue: reduces each filter's threads through shared memory, as many accumulators at a time as fit.
INLINE void write_block_sums(float* partial_sums, const float (&accumulators)[SUMS]) {
    constexpr int PITCH = THREADS + 1, BATCH = lesser(SUMS, SHARED_FLOATS / PITCH);
    static_assert(BATCH >= 1, "shared memory holds one sum of every thread");
    float* const shared = shared_memory<float>();
    UNROLL for (int first = 0; first < SUMS; first += BATCH) {
        UNROLL for (int i = 0; i < lesser(BATCH, SUMS - first); i++) {
            shared[i * PITCH + threadIdx.x] = accumulators[first + i];
        }
        __syncthreads();
        for (unsigned task = threadIdx.x; task < CHANNEL_FILTERS * SLOT_CHANNELS * BATCH; task += THREADS) {
            const int i = task % BATCH, slot = task / BATCH % SLOT_CHANNELS,
                      filter = task / BATCH / SLOT_CHANNELS;
            if (first + i >= SUMS || channel_of(slot) >= CHANNELS) continue;
            const FilterThreads group = threads_of(filter, slot);
            float total = 0.0f;
            for (int image = 0; image < SLOT_IMAGES; image++) {
                const float* members = shared + i * PITCH + group.first + image * SLOT_CHANNELS * group.tiles;
                for (int member = 0; member < group.tiles; member++) total += members[member];
            }
            const Offset channel = Offset(block_split()) * CHANNELS + channel_of(slot);
            partial_sums[(channel * CHANNEL_FILTERS + filter) * SUMS + first + i] = total;
        }
        __syncthreads();
    }
}

KERNEL __launch_bounds__(THREADS, BLOCKS_PER_SM) pyramid_correlate(const Arguments arguments) {
    Analysis<Value, Haloed, MARGIN, 1, 1> input;
    Analysis<Value, Plain, 0, STRIDE_Y, STRIDE_X> output_grad;
    input.fetch(arguments.input, 0);
    output_grad.fetch(arguments.output_grad, 0);
    const Tile tile = own_tile();
    float accumulators[SUMS] = {};
    clear_shared<SHARED_FLOATS>();

    const int iterations = block_iterations();
    for (int iteration = 0; iteration < iterations; iteration++) {
        // Build both pyramids, and prefetch the next iteration's pixels.
        input.scatter();
        output_grad.scatter();
        input.fetch(arguments.input, iteration + 1);
        output_grad.fetch(arguments.output_grad, iteration + 1);
        __syncthreads();
        build_deep_levels([&](auto level) {
            input.template deepen<level.value>();
            output_grad.template deepen<level.value>();
        });

        with_rows_of(tile, [&](auto rows) { correlate<rows.value>(tile, accumulators); });
        if constexpr (HAS_DEEP) {
            copy_out<Haloed<LEVELS>, LEVELS, 1>(arguments.input_low, iteration, 0.25f);
            copy_out<Plain<LEVELS>, LEVELS, 1>(arguments.output_grad_low, iteration, 0.25f);
        }
        __syncthreads();
    }
    write_block_sums(arguments.partial_sums, accumulators);
}
