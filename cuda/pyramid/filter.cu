// A depthwise convolution of a plane and of its whole Haar pyramid, between one read and one write. The
// adjoint, which gives the input's gradient, is the same with flipped filters and no bias.
//
//     block: a region of each level           thread: one tile, from a window of the haloed level
//     +---------------+ +---+---+ +-+-+                TILE_COLUMNS
//     |               | |LL |HL | +-+-+                +---+
//     |    level 0    | +---+---+ +-+-+      TILE_ROWS |   |  <--  (TILE_ROWS + K - 1) x WINDOW
//     |               | |LH |HH |                      +---+
//     +---------------+ +---+---+
//
// The plan supplies the constants at the heads of geometry.cuh and parameters.cuh, and:
//   IS_ADJOINT     whether it computes the input's gradient
//   WRITES_BANDS   whether it stops before the synthesis, as one step of wt-fused does
//   HAS_DEEP       whether other launches have computed the levels from 3 on
#include "haar.cuh"
#include "pyramid/parameters.cuh"
#include "pyramid/pixels.cuh"

#include "pyramid/geometry.cuh"

#include "pyramid/analysis.cuh"
#include "pyramid/synthesis.cuh"
#include "pyramid/tile.cuh"

struct Arguments {
    const Value* source;
    // The synthesised planes or, with WRITES_BANDS, the four filtered bands of the one level.
    Value* target;
    // With WRITES_BANDS, the unfiltered LL band, or null.
    Value* low;
    // With HAS_DEEP, the synthesised levels from 3 on.
    const float* deep;
    FilterSet<const Parameter> filters;
};

static_assert(!WRITES_BANDS || (LEVELS == 1 && !HAS_BASE), "only a single level is written as bands");
static_assert(!HAS_DEEP || LEVELS == 2, "the deep levels continue from level 2");

// A thread's filter with its scale folded in.
struct Folded {
    float weights[TAPS];
    float bias;
};

INLINE Folded fold(const Tile& tile, const FilterSet<const Parameter>& set) {
    Folded folded = {};
    if (!tile.exists) return folded;
    const Scaled<Parameter, IS_ADJOINT> filter(set.of(tile.level), tile.level, tile.filter);
    UNROLL for (int tap = 0; tap < TAPS; tap++)
        folded.weights[tap] = filter.weight(tap);
    folded.bias = filter.bias();
    return folded;
}

// Each row of input is read once and added to the K rows of output that it touches.
template <int TILE_HEIGHT> INLINE void convolve(const Tile& tile, const Folded& filter) {
    float accumulators[TILE_HEIGHT][TILE_COLUMNS];
    UNROLL for (int row = 0; row < TILE_HEIGHT + K - 1; row++) {
        float window[WINDOW];
        tile.read_window(window, row);
        UNROLL for (int ky = K - 1; ky >= 0; ky--) {
            const int y = row - ky;
            if (y < 0 || y >= TILE_HEIGHT) continue;
            UNROLL for (int kx = 0; kx < K; kx++) {
                UNROLL for (int x = 0; x < TILE_COLUMNS; x++) {
                    const float so_far = ky + kx == 0 ? filter.bias : accumulators[y][x];
                    accumulators[y][x] = filter.weights[ky * K + kx] * window[x + kx] + so_far;
                }
            }
            if (ky == K - 1) store<TILE_COLUMNS>(tile.plain_row(y), accumulators[y]);
        }
    }
}

KERNEL __launch_bounds__(THREADS, BLOCKS_PER_SM) pyramid_filter(const Arguments arguments) {
    Analysis<Value, Haloed, MARGIN, IS_ADJOINT ? STRIDE_Y : 1, IS_ADJOINT ? STRIDE_X : 1> analysis;
    Synthesis<Value, IS_ADJOINT ? 1 : STRIDE_Y, IS_ADJOINT ? 1 : STRIDE_X> synthesis;
    analysis.fetch(arguments.source, 0);
    const Tile tile = own_tile();
    const Folded filter = fold(tile, arguments.filters);
    clear_shared<HALOED_FLOATS>();

    const int iterations = block_iterations();
    for (int iteration = 0; iteration < iterations; iteration++) {
        // Build the pyramid, and prefetch the next iteration's pixels.
        analysis.scatter();
        analysis.fetch(arguments.source, iteration + 1);
        if (HAS_DEEP) synthesis.fetch_deep(arguments.deep, iteration);
        __syncthreads();
        build_deep_levels([&](auto level) { analysis.template deepen<level.value>(); });

        // Filter every band of every level.
        with_rows_of(tile, [&](auto rows) { convolve<rows.value>(tile, filter); });
        if (WRITES_BANDS && arguments.low)
            copy_out<Haloed<LEVELS>, LEVELS, 1>(arguments.low, iteration, 0.5f);
        __syncthreads();

        // The filters include the synthesis's factor of 1/2, which must not be in the bands.
        if constexpr (WRITES_BANDS)
            copy_out<Plain<LEVELS>, LEVELS, 4>(arguments.target, iteration, 2.0f);
        else
            synthesis.write(arguments.target, iteration);
    }
}
