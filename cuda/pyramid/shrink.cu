// The level-2 LL band alone, a sixteenth of the input. The deep levels of planes that are too large for
// shared memory are computed on it. A thread has one patch:    4 x 4 pixels  -->  1 value
//
// The plan supplies the constants of pixels.cuh, and:
//   Value, IMAGES, HEIGHT, WIDTH   the type and the shape of the planes
//   SPREAD_Y, SPREAD_X             above 1, the source has only every SPREAD-th row or column (pixels.cuh)
#include "pyramid/pixels.cuh"

struct Arguments {
    const Value* source;
    float* low;
};

KERNEL pyramid_shrink(const Arguments arguments) {
    constexpr int DOWN = ceil_div(HEIGHT, 4), ACROSS = ceil_div(WIDTH, 4);
    // Going backwards leaves the first planes in L2, where the next kernel begins.
    const Offset i = Offset(IMAGES) * CHANNELS * DOWN * ACROSS - 1 - grid_thread();
    if (i < 0) return;
    Pixels<Value, SPREAD_Y, SPREAD_X> pixels;
    const Offset patch = i / PIXEL_STEP, plane = patch / ACROSS / DOWN;
    const auto index =
        IS_NHWC ? PlaneIndex(plane, i % CHANNELS) : PlaneIndex(plane / CHANNELS, plane % CHANNELS);
    pixels.fetch(arguments.source, index, patch / ACROSS % DOWN * 4, patch % ACROSS * 4, true);
    float sum = 0.0f;
    UNROLL for (int pixel = 0; pixel < 16; pixel++)
        sum += pixels.at(pixel / 4, pixel % 4);
    arguments.low[i] = 0.25f * sum;
}
