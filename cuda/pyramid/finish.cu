// Reduces correlate.cu's partial sums G to the gradients of scale * (weight . x + bias): scale * G for the
// weights and the bias, and weight . G for the scale.
//
//     a warp for each filter:  | tap 0 | tap 1 | ... | bias |     a lane adds one tap's SPLITS partial sums
//
// The plan supplies the constants at the head of parameters.cuh, and:
//   CHANNELS, SPLITS   the layer's channels, and the blocks that each wrote partial sums for a channel
#include "pyramid/parameters.cuh"

struct Arguments {
    // [SPLITS][CHANNELS][CHANNEL_FILTERS][SUMS]
    const float* partial_sums;
    FilterSet<const Parameter> filters;
    FilterSet<Parameter> gradients;
};

KERNEL pyramid_finish(const Arguments arguments) {
    constexpr Offset ALL_FILTERS = Offset(CHANNELS) * CHANNEL_FILTERS;
    const Counter<ALL_FILTERS + WARP> warp = grid_thread() / WARP;
    if (warp >= ALL_FILTERS) return;
    const int lane = threadIdx.x % WARP;
    const int band_of_pyramid = warp % CHANNEL_FILTERS - HAS_BASE;
    const int level = band_of_pyramid < 0 ? 0 : 1 + band_of_pyramid / 4;
    const Offset channel = warp / CHANNEL_FILTERS,
                 filter = level == 0 ? channel : 4 * channel + band_of_pyramid % 4;
    const auto filters = arguments.filters.of(level);
    const auto gradients = arguments.gradients.of(level);

    // The bias is one more tap, whose input is one everywhere.
    float scale_grad = 0.0f;
    for (int tap = lane; tap < (filters.bias ? SUMS : TAPS); tap += WARP) {
        const float scale = filters.scale ? widen(filters.scale[filter]) : 1.0f;
        const float weight = widen(tap < TAPS ? filters.weight[filter * TAPS + tap] : filters.bias[filter]);
        float sum = 0.0f;
#pragma unroll 16
        for (int split = 0; split < SPLITS; split++)
            sum += arguments.partial_sums[(split * ALL_FILTERS + warp) * SUMS + tap];
        sum *= level_factor(level);
        (tap < TAPS ? gradients.weight[filter * TAPS + tap] : gradients.bias[filter]) =
            narrow<Parameter>(scale * sum);
        scale_grad += weight * sum;
    }

    UNROLL for (int apart = 1; apart < WARP; apart *= 2)
        scale_grad += shuffle_xor(scale_grad, apart);
    if (lane == 0 && gradients.scale) gradients.scale[filter] = narrow<Parameter>(scale_grad);
}
