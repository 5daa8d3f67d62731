// A depthwise convolution, or its adjoint, as banded products. A warp has one channel. Where the filter is
// too large for its registers, it keeps PAIRS pairs of output rows in its accumulators, and takes the filter
// a few rows and K_PIXELS columns at a time. band.cuh has the picture.
//
// The plan supplies the constants of planes.cuh and copy.cuh, and:
//   FILTER_ROWS, FILTER_COLUMNS   the filter's size
//   PAD_Y, PAD_X                  how far it reaches up and to the left
//   IS_ADJOINT                    whether it is flipped
//   PAIRS                         the pairs of output rows in a strip, or in the accumulators at once
//   BAND_ROWS                     the A fragments in a warp's registers
#include "banded/planes.cuh"

#include "banded/band.cuh"
#include "banded/copy.cuh"

struct Arguments {
    const Value *source, *weight, *bias;
    Value* target;
};

using In = Plane<Inputs, 0>;
using Out = Plane<Outputs, 0>;

// A tile's inputs begin LEAD columns early, where a lane can read a whole vector.
constexpr int LEAD = modulo(-PAD_X, LANE_PIXELS), TAPS = FILTER_ROWS * FILTER_COLUMNS;
// The inputs under a tile of 2 x 8 outputs.
constexpr int WINDOW_ROWS = FILTER_ROWS + 1, WINDOW_COLUMNS = LEAD + FILTER_COLUMNS + 7;
// Then the A fragments are made once, while the planes are on their way.
constexpr bool IS_ONE_BAND = WINDOW_ROWS <= BAND_ROWS && WINDOW_COLUMNS <= K_PIXELS;

// The A fragments for BAND_ROWS rows and K_PIXELS columns of a tile's window. L1 keeps the weights.
struct Bands {
    unsigned fragments[BAND_ROWS][4];

    INLINE Bands(const Value* filter, int first_row, int first_column) {
        constexpr int ORDER = IS_ADJOINT ? -1 : 1;
        const Lane lane;
        const int ky = first_row - lane.y, kx = first_column - LEAD + lane.k - lane.x;
        const Value* const nearest = filter + (IS_ADJOINT * (TAPS - 1) + ORDER * (ky * FILTER_COLUMNS + kx));
        UNROLL for (int row = 0; row < BAND_ROWS; row++) {
            // A lane's entries of a band are the taps from kx - 1 on.
            Packed<Value, 1> weights[LANE_PIXELS + 1] = {};
            UNROLL for (int i = 0; i <= LANE_PIXELS; i++) {
                if (unsigned(ky + row) < FILTER_ROWS && unsigned(kx - 1 + i) < FILTER_COLUMNS)
                    weights[i].read(nearest + ORDER * (row * FILTER_COLUMNS - 1 + i));
            }
            UNROLL for (int i = 0; i < 4; i++)
                fragments[row][i] =
                    word_of([&](int half) { return weights[1 + Lane::distance(i) + half].words.at[0]; });
        }
    }
};

INLINE void filter_rows(const Value* filter, float bias, int pass, int top) {
    constexpr int READ_ROWS = 2 * (PAIRS - 1) + BAND_ROWS;
    const auto strip = Strip<Out>::read_in(pass);
    float accumulators[PAIRS][4];
    UNROLL for (int i = 0; i < PAIRS * 4; i++)
        accumulators[i / 4][i % 4] = bias;
#pragma unroll 1
    for (int first_row = 0; first_row < WINDOW_ROWS; first_row += BAND_ROWS) {
#pragma unroll 1
        for (int first_column = 0; first_column < WINDOW_COLUMNS; first_column += K_PIXELS) {
            const Bands bands(filter, first_row, first_column);
            const In inputs(strip.slot, top - PAD_Y + first_row,
                            strip.x - PAD_X - LEAD + first_column + Lane().k);
            UNROLL for (int row = 0; row < READ_ROWS; row++) {
                const auto pixels = inputs.read<LANE_PIXELS>(row);
                UNROLL for (int pair = 0; pair < PAIRS; pair++) {
                    const int band = row - 2 * pair;
                    if (band >= 0 && band < BAND_ROWS)
                        mma_sync_m16n8<Value>(accumulators[pair], bands.fragments[band], pixels.words.at);
                }
            }
        }
    }
    // Where no later tile reads these inputs, the plan puts the outputs in their place.
    __syncwarp();
    const Results<Strip<Out>> results(pass, top);
    UNROLL for (int pair = 0; pair < PAIRS; pair++)
        results.write(pair, accumulators[pair]);
}

KERNEL __launch_bounds__(THREADS, BLOCKS_PER_SM) banded_filter(const Arguments arguments) {
    const auto load = [&](unsigned first_region) { start_loading<In>(arguments.source, first_region); };
    load(first_filling());
    const Value* const filter = arguments.weight + Offset(warp_channel()) * TAPS;
    const float bias = arguments.bias ? widen(arguments.bias[warp_channel()]) : 0.0f;
    const Bands first_bands(filter, 0, 0);
    for_each_filling([&](unsigned first_region) {
        finish_loading<In>();
        prefetch_next<In>(arguments.source, first_region);
        if constexpr (IS_ONE_BAND) {
            const auto start = [=](auto) { return [=](int) { return bias; }; };
            filter_strips<Strip<Out, PAIRS>, In, PAD_Y, PAD_X + LEAD>(first_bands.fragments, start);
        } else {
#pragma unroll 1
            for (int pass = 0; pass < Strip<Out>::PASSES; pass++) {
#pragma unroll 1
                for (int top = 0; top < Out::region_rows; top += 2 * PAIRS)
                    filter_rows(filter, bias, pass, top);
            }
        }
        store_planes<Out>(arguments.target, first_region);
        refill(first_region, load);
    });
}
