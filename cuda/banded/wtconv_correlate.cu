// The gradients of WTConv's filters on tensor cores, from x and dy alone. A warp builds the pyramids of means
// of one channel, and finds on each level the gradients of the merged taps that wtconv_filter.cu describes. A
// butterfly turns those into the four bands'. row_products.cuh has the picture.
//
//     means of x * means of dy  -->  a lane's tap, for each band  -->  partial sums  -->  pyramid/finish.cu
//
// The plan supplies the constants of planes.cuh, copy.cuh, row_products.cuh and pyramid/parameters.cuh, and:
//   Argument0, Argument1   the types of x and dy: Value, or float in mixed precision
//   HAS_DEEP               whether other launches compute the levels after these
//   LEVELS_BEFORE          how many levels other launches have computed before these
#include "banded/planes.cuh"
#include "haar.cuh"
#include "pyramid/parameters.cuh"

#include "banded/copy.cuh"
#include "banded/pool.cuh"
#include "banded/row_products.cuh"

struct Arguments {
    const Argument0* input;
    const Argument1* output_grad;
    // [SPLITS][CHANNELS][CHANNEL_FILTERS][SUMS]
    float* partial_sums;
    // With HAS_DEEP, the next level of both, on which the deeper ones are computed.
    Value *input_means, *output_grad_means;
};

// The input is read from four rows above the gradient, and from one vector to its left.
constexpr int ABOVE = 4, LEAD = PER_VECTOR;
static_assert(PER_WORD == 2 && BEFORE <= 2 && K - 1 - BEFORE <= 2, "a level's taps are whole diagonals");

// The matrices: for each kx, the same and the other column of the block that lies kx away. The base filter
// shares those, and adds the shifts by one pixel.
constexpr int LEFT_BY_ONE = 2 * K, RIGHT_BY_ONE = 2 * K + 1;

constexpr int shift_of(int matrix, int column) {
    if (matrix >= LEFT_BY_ONE) return LEAD + (matrix == LEFT_BY_ONE ? -1 : 1);
    return LEAD + 2 * (matrix / 2 - BEFORE) + (column ^ matrix % 2) - column;
}

// A lane's sums: those of one tap. The lane after the last tap has the bias's in `base`.
struct Totals {
    float base = 0.0f, merged[LEVELS][4] = {};

    template <int LEVEL> INLINE void add() {
        constexpr bool WITH_BASE = HAS_BASE && LEVEL == 0;
        constexpr int SHIFTS = 2 * K + 2 * WITH_BASE;
        RowProducts<SHIFTS, WITH_BASE> products;
        products.template accumulate<Plane<Inputs, LEVEL>, Plane<Outputs, LEVEL>, LEAD + 4>(
            -ABOVE, -LEAD, [](int matrix, int column) { return shift_of(matrix, column); });
        products.publish();

        const int tap = lesser(threadIdx.x % WARP, TAPS - 1), down = tap / K - BEFORE,
                  across = tap % K - BEFORE;
        UNROLL for (int i = 0; i < 4; i++)
            merged[LEVEL][i] += products.diagonal(2 * (tap % K) + i % 2, ABOVE + 2 * down, i / 2);
        if constexpr (WITH_BASE) {
            const int matrix = across % 2 == 0 ? across + 2 * BEFORE
                               : across < 0    ? LEFT_BY_ONE
                                               : RIGHT_BY_ONE;
            base += products.diagonal(threadIdx.x % WARP < TAPS ? matrix : SHIFTS, ABOVE + down);
        }
    }

    INLINE void write(float* sums) const {
        const int tap = threadIdx.x % WARP;
        if (HAS_BASE && tap < SUMS) sums[tap] = base;
        UNROLL for (int level = 0; level < LEVELS; level++) {
            // Both means are 2^l times smaller than LL, and finish.cu expects what an unscaled Haar would
            // give.
            const float factor = 1.0f / level_factor(LEVELS_BEFORE + 2 * level);
            const Quad bands =
                butterfly(merged[level][0], merged[level][1], merged[level][2], merged[level][3]);
            UNROLL for (int band = 0; band < 4; band++)
                if (tap < SUMS) sums[(HAS_BASE + 4 * level + band) * SUMS + tap] = factor * bands.at[band];
        }
    }
};

KERNEL __launch_bounds__(THREADS, BLOCKS_PER_SM) banded_wtconv_correlate(const Arguments arguments) {
    constexpr int LAST_LEVEL = LEVELS - 1 + HAS_DEEP;
    Totals totals;
    for_each_filling([&](unsigned first_region) {
        start_loading<Plane<Inputs, 0>>(arguments.input, first_region);
        start_loading<Plane<Outputs, 0>>(arguments.output_grad, first_region);
        finish_loading<Plane<Inputs, 0>, Plane<Outputs, 0>>();
        prefetch_next<Plane<Inputs, 0>>(arguments.input, first_region);
        prefetch_next<Plane<Outputs, 0>>(arguments.output_grad, first_region);
        pool<Inputs, LAST_LEVEL>();
        pool<Outputs, LAST_LEVEL>();
        for_each_index<0, LEVELS>([&](auto level) { totals.add<level.value>(); });
        sync_planes();
        if constexpr (HAS_DEEP) {
            store_planes<Plane<Inputs, LAST_LEVEL>>(arguments.input_means, first_region);
            store_planes<Plane<Outputs, LAST_LEVEL>>(arguments.output_grad_means, first_region);
        }
    });
    if (warp_has_channel())
        totals.write(arguments.partial_sums +
                     (Offset(block_split()) * CHANNELS + warp_channel()) * CHANNEL_FILTERS * SUMS);
}
