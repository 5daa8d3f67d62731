// The inverse of one level: each pixel gathers from the band values whose filters lie over it.
#include "staged/blocks.cuh"

struct Arguments {
    const Value* bands;
    Value* target;
};

// The tap that joins pixel `parity` of a block to the band value `shift` blocks further on.
INLINE float tap(const float (&filter)[TAPS], int parity, int shift) {
    const int index = parity + TAPS / 2 - 1 - 2 * shift;
    return index >= 0 && index < TAPS ? filter[index] : 0.0f;
}

KERNEL synthesise(const Arguments arguments) {
    constexpr int REACH = TAPS / 4;
    static_assert(REACH == 0 || RUN == 1, "shifted runs would not be aligned");
    const Block block = own_block();
    if (!block.exists) return;

    float pixels[2][2 * RUN] = {};
    UNROLL for (int dy = -REACH; dy <= REACH; dy++) {
        // Along the row first, for the bands that are low and those that are high from top to bottom.
        float rows[2][2 * RUN] = {};
        UNROLL for (int dx = -REACH; dx <= REACH; dx++) {
            const unsigned y = block.y + dy, x = block.x + dx;
            if (y >= BAND_HEIGHT || x >= BAND_WIDTH) continue;
            UNROLL for (int band = 0; band < 4; band++) {
                float values[RUN];
                load<RUN>(values,
                          arguments.bands + ((4 * block.plane + band) * BAND_HEIGHT + y) * BAND_WIDTH + x);
                UNROLL for (int i = 0; i < 2 * RUN; i++) {
                    rows[band & 1][i] += tap(band & 2 ? HIGH : LOW, i & 1, dx) * values[i / 2];
                }
            }
        }
        UNROLL for (int row = 0; row < 2; row++) {
            UNROLL for (int i = 0; i < 2 * RUN; i++) {
                pixels[row][i] += tap(LOW, row, dy) * rows[0][i] + tap(HIGH, row, dy) * rows[1][i];
            }
        }
    }
    write_pixels(arguments.target, block, pixels);
}
