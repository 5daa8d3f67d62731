// The weight gradient of a depthwise convolution with a large filter, on tensor cores. A warp has one
// channel, and goes over its planes once for each block of 9 x SHIFTS taps. row_products.cuh has the picture.
//
// The plan supplies the constants of planes.cuh, copy.cuh and row_products.cuh, and:
//   FILTER_ROWS, FILTER_COLUMNS   the filter's size
//   PAD_Y, PAD_X                  how far it reaches up and to the left
//   SHIFTS                        the columns of a block of taps
//   HAS_BIAS                      whether it also sums the target's gradient, which is the bias's
#include "banded/planes.cuh"

#include "banded/copy.cuh"
#include "banded/row_products.cuh"

struct Arguments {
    const Value *source, *target_grad;
    // For each split, the gradients of all the weights and then of all the biases.
    float* partial_sums;
};

using In = Plane<Inputs, 0>;
using Grad = Plane<Outputs, 0>;

constexpr int DIAGONALS = 9, TAPS = FILTER_ROWS * FILTER_COLUMNS, LEAD = modulo(-PAD_X, PER_VECTOR);
static_assert(SHIFTS == FILTER_COLUMNS || SHIFTS % PER_VECTOR == 0,
              "every block of taps begins on a whole vector");

// Adds to a channel's totals, which are those of its taps and then of its bias.
INLINE void correlate_taps(float* totals, int first_ky, int first_kx) {
    RowProducts<SHIFTS, HAS_BIAS> products;
    products.accumulate<In, Grad, LEAD + SHIFTS - 1>(first_ky - PAD_Y, first_kx - PAD_X - LEAD,
                                                     [](int matrix, int) { return LEAD + matrix; });
    products.publish();
    for (int i = threadIdx.x % WARP; i < lesser(DIAGONALS, FILTER_ROWS) * SHIFTS; i += WARP) {
        const int ky = first_ky + i / SHIFTS, kx = first_kx + i % SHIFTS;
        if (ky < FILTER_ROWS && kx < FILTER_COLUMNS)
            totals[ky * FILTER_COLUMNS + kx] += products.diagonal(i % SHIFTS, i / SHIFTS);
    }
    if (HAS_BIAS && first_ky + first_kx + threadIdx.x % WARP == 0)
        totals[TAPS] += products.diagonal(SHIFTS, 0);
}

KERNEL __launch_bounds__(THREADS, BLOCKS_PER_SM) banded_correlate(const Arguments arguments) {
    float* const totals = warp_floats();
    for (int i = threadIdx.x % WARP; i <= TAPS; i += WARP)
        totals[i] = 0.0f;

    for_each_filling([&](unsigned first_region) {
        start_loading<In>(arguments.source, first_region);
        start_loading<Grad>(arguments.target_grad, first_region);
        finish_loading<In, Grad>();
        prefetch_next<In>(arguments.source, first_region);
        prefetch_next<Grad>(arguments.target_grad, first_region);
#pragma unroll 1
        for (int ky = 0; ky < FILTER_ROWS; ky += DIAGONALS) {
#pragma unroll 1
            for (int kx = 0; kx < FILTER_COLUMNS; kx += SHIFTS)
                correlate_taps(totals, ky, kx);
        }
        sync_planes();
    });

    if (!warp_has_channel()) return;
    float* const sums = arguments.partial_sums + Offset(block_split()) * CHANNELS * (TAPS + HAS_BIAS);
    for (int i = threadIdx.x % WARP; i < TAPS + HAS_BIAS; i += WARP)
        sums[i < TAPS ? warp_channel() * TAPS + i : CHANNELS * TAPS + warp_channel()] = totals[i];
}
