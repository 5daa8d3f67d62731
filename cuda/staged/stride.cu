// Keeps every STRIDE-th pixel of a HEIGHT x WIDTH plane or, as the adjoint, puts them back among zeros.
#include "staged/runs.cuh"

struct Arguments {
    const Value* source;
    Value* target;
};

KERNEL stride(const Arguments arguments) {
    constexpr int THIN_HEIGHT = ceil_div(HEIGHT, STRIDE_Y), THIN_WIDTH = ceil_div(WIDTH, STRIDE_X);
    constexpr int TARGET_WIDTH = IS_ADJOINT ? WIDTH : THIN_WIDTH;
    write_runs(arguments.target, [&](float (&values)[RUN], Offset plane, Position pixel) {
        UNROLL for (int i = 0; i < RUN; i++) {
            const Position y = (pixel + i) / TARGET_WIDTH, x = (pixel + i) % TARGET_WIDTH;
            const Offset offset = IS_ADJOINT
                                      ? (plane * THIN_HEIGHT + y / STRIDE_Y) * THIN_WIDTH + x / STRIDE_X
                                      : (plane * HEIGHT + y * STRIDE_Y) * WIDTH + x * STRIDE_X;
            const bool is_kept = !IS_ADJOINT || (y % STRIDE_Y == 0 && x % STRIDE_X == 0);
            values[i] = is_kept ? widen(arguments.source[offset]) : 0.0f;
        }
    });
}
