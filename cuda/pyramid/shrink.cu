// The level-2 LL band alone, a sixteenth of the input. Deep levels of planes too large for the chip
// are computed on it.
#include "pyramid/pixels.cuh"

struct Arguments {
    const Value* source;
    float* low;
};

KERNEL pyramid_shrink(const Arguments arguments) {
    constexpr int DOWN = ceil_div(HEIGHT, 4), ACROSS = ceil_div(WIDTH, 4);
    // Last plane first: the pass that follows starts on what this one leaves in the cache.
    const Offset i = Offset(PLANES) * DOWN * ACROSS - 1 - grid_thread();
    if (i < 0) return;
    Pixels<Value, SPREAD_Y, SPREAD_X> pixels;
    pixels.fetch(arguments.source, i / ACROSS / DOWN, i / ACROSS % DOWN * 4, i % ACROSS * 4, true);
    float sum = 0.0f;
    UNROLL for (int pixel = 0; pixel < 16; pixel++)
        sum += pixels.at(pixel / 4, pixel % 4);
    arguments.low[i] = 0.25f * sum;
}
