// The level-2 LL band alone, a sixteenth of the input. The deep levels of planes that are too large for
// shared memory are computed on it.    A thread:  4 x 4 pixels of DEPTH channels  -->  1 pixel
//
// The plan supplies the constants of run.cuh, where Value is the band's type, and:
//   Argument0                         the source's type
//   IMAGES, CHANNELS, HEIGHT, WIDTH   the planes
//   STRIDE_Y, STRIDE_X                the source has only every STRIDE-th pixel, and the rest are zero
//   DEPTH                             a thread's channels, which in NHWC are one vector
//   DIVISOR                           of the pixels' sum: 4 gives Haar's own band, and 16 their mean
#include "run.cuh"

struct Arguments {
    const Argument0* source;
    Value* low;
};

constexpr int DOWN = ceil_div(HEIGHT, 4), ACROSS = ceil_div(WIDTH, 4);
using Source = Tensor<CHANNELS, ceil_div(HEIGHT, STRIDE_Y), ceil_div(WIDTH, STRIDE_X)>;
// Without a stride, a row of the 4 x 4 pixels is read at once.
constexpr int LENGTH = STRIDE_X == 1 ? 4 : 1;
constexpr int VECTOR = IS_NHWC ? lesser(DEPTH, 16 / sizeof(Argument0)) : widest_divisor(WIDTH, LENGTH);

KERNEL pyramid_shrink(const Arguments arguments) {
    constexpr Offset COUNT = Offset(IMAGES) * CHANNELS * DOWN * ACROSS;
    if (grid_thread() * DEPTH >= COUNT) return;
    // Going backwards leaves the first planes in L2, where the kernel that reads them again begins.
    const Counter<COUNT> index = COUNT - (grid_thread() + 1) * DEPTH,
                         pixel = IS_NHWC ? index / CHANNELS : index;
    const int channel = (IS_NHWC ? index : index / ACROSS / DOWN) % CHANNELS;
    const Offset image = index / ACROSS / DOWN / CHANNELS;

    float sums[DEPTH] = {};
    UNROLL for (int i = 0; i < 16; i += LENGTH) {
        const unsigned y = pixel / ACROSS % DOWN * 4 + i / 4, x = pixel % ACROSS * 4 + i % 4;
        Run<Source, DEPTH, LENGTH, VECTOR, 1, Argument0> run;
        run.read(arguments.source + Source::at(image, channel, y / STRIDE_Y, x / STRIDE_X),
                 [&](int, int further) {
                     return y < HEIGHT && x + further < WIDTH && y % STRIDE_Y == 0 && x % STRIDE_X == 0;
                 });
        UNROLL for (int j = 0; j < DEPTH * LENGTH; j++)
            sums[j % DEPTH] += run.at(j % DEPTH, j / DEPTH) / DIVISOR;
    }
    Packed<Value, DEPTH>::of(sums).write_global(arguments.low + index);
}
