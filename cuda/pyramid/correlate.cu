// The filters' gradients from x and dy alone. Haar is orthogonal, so each band's gradient is the
// correlation of that band of x with that band of dy. A thread keeps its sums in registers for life,
// and they are added up in a fixed order: the result is the same on every run.
#include "haar.cuh"
#include "pyramid/geometry.cuh"
#include "pyramid/parameters.cuh"
#include "pyramid/pixels.cuh"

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

template <int TILE_HEIGHT> INLINE void correlate(const Tile& tile, float (&sums)[SUMS]) {
    float grads[TILE_HEIGHT][TILE_COLUMNS];
    UNROLL for (int row = 0; row < TILE_HEIGHT + K - 1; row++) {
        float window[WINDOW];
        tile.read_window(window, row);
        if (row < TILE_HEIGHT) {
            load<TILE_COLUMNS>(grads[row], tile.plain_row(row));
            UNROLL for (const float grad : grads[row])
                sums[TAPS] += grad;
        }
        UNROLL for (int ky = K - 1; ky >= 0; ky--) {
            const int y = row - ky;
            if (y < 0 || y >= TILE_HEIGHT) continue;
            UNROLL for (int x = 0; x < TILE_COLUMNS; x++) {
                UNROLL for (int kx = 0; kx < K; kx++)
                    sums[ky * K + kx] += grads[y][x] * window[x + kx];
            }
        }
    }
}

// The threads of one filter: `tiles` neighbours, repeated for each image on chip.
struct Team {
    int first, tiles;
};

INLINE Team team_of(int filter, int slot_channel) {
    Team team = {};
    for_each_index<FIRST_LEVEL, LEVELS + 1>([&](auto index) {
        constexpr int LEVEL = index.value, TILES = Tiles<LEVEL>::IN_PLANE, FIRST = Tiles<LEVEL>::FIRST;
        const int band = filter - (LEVEL == 0 ? 0 : HAS_BASE + 4 * (LEVEL - 1));
        if (band >= 0) team = {FIRST + (band * SLOTS + slot_channel) * TILES, TILES};
    });
    return team;
}

// Adds up each filter's threads through shared memory, as many sums at a time as it holds.
INLINE void write_block_sums(float* partial_sums, const float (&sums)[SUMS]) {
    constexpr int PITCH = THREADS + 1, BATCH = lesser(SUMS, SHARED_FLOATS / PITCH);
    static_assert(BATCH >= 1, "shared memory holds one sum of every thread");
    float* const shared = shared_memory<float>();
    UNROLL for (int first = 0; first < SUMS; first += BATCH) {
        UNROLL for (int i = 0; i < lesser(BATCH, SUMS - first); i++) {
            shared[i * PITCH + threadIdx.x] = sums[first + i];
        }
        __syncthreads();
        for (unsigned job = threadIdx.x; job < CHANNEL_FILTERS * SLOT_CHANNELS * BATCH; job += THREADS) {
            const int i = job % BATCH, slot = job / BATCH % SLOT_CHANNELS,
                      filter = job / BATCH / SLOT_CHANNELS;
            if (first + i >= SUMS || channel_of(slot) >= CHANNELS) continue;
            const Team team = team_of(filter, slot);
            float total = 0.0f;
            for (int image = 0; image < SLOT_IMAGES; image++) {
                const float* members = shared + i * PITCH + team.first + image * SLOT_CHANNELS * team.tiles;
                for (int member = 0; member < team.tiles; member++) total += members[member];
            }
            const Offset channel = Offset(block_split()) * CHANNELS + channel_of(slot);
            partial_sums[(channel * CHANNEL_FILTERS + filter) * SUMS + first + i] = total;
        }
        __syncthreads();
    }
}

KERNEL __launch_bounds__(THREADS, RESIDENT_BLOCKS) pyramid_correlate(const Arguments arguments) {
    Analysis<Value, Haloed, MARGIN, 1, 1> input;
    Analysis<Value, Plain, 0, STRIDE_Y, STRIDE_X> output_grad;
    input.fetch(arguments.input, 0);
    output_grad.fetch(arguments.output_grad, 0);
    const Tile tile = own_tile();
    float sums[SUMS] = {};
    clear_shared<SHARED_FLOATS>();

    const int steps = block_steps();
    for (int step = 0; step < steps; step++) {
        // Build both pyramids, and start the next step's reads behind them.
        input.scatter();
        output_grad.scatter();
        input.fetch(arguments.input, step + 1);
        output_grad.fetch(arguments.output_grad, step + 1);
        __syncthreads();
        build_deep_levels([&](auto level) {
            input.template deepen<level.value>();
            output_grad.template deepen<level.value>();
        });

        with_rows_of(tile, [&](auto rows) { correlate<rows.value>(tile, sums); });
        if constexpr (HAS_DEEP) {
            copy_out<Haloed<LEVELS>, LEVELS, 1>(arguments.input_low, step, 0.25f);
            copy_out<Plain<LEVELS>, LEVELS, 1>(arguments.output_grad_low, step, 0.25f);
        }
        __syncthreads();
    }
    write_block_sums(arguments.partial_sums, sums);
}
