// One level of a wavelet transform: LOW and HIGH slide over the plane two pixels at a time. The first
// BANDS of LL, LH, HL and HH are written.
#include "staged/blocks.cuh"

struct Arguments {
    // Its planes lie SPACING apart.
    const Value* source;
    Value* bands;
};

KERNEL analyse(const Arguments arguments) {
    constexpr int PAD = TAPS / 2 - 1, SPAN = 2 * (RUN + PAD);
    const Block block = own_block();
    if (!block.exists) return;

    float bands[4][RUN] = {};
    UNROLL for (int ky = 0; ky < TAPS; ky++) {
        float row[SPAN];
        read_pixels<SPAN, PAD == 0 ? PIXEL_RUN : 1>(row, arguments.source, block.plane * SPACING,
                                                    2 * block.y + ky - PAD, 2 * block.x - PAD);
        UNROLL for (int i = 0; i < RUN; i++) {
            float low = 0.0f, high = 0.0f;
            UNROLL for (int kx = 0; kx < TAPS; kx++) {
                low += LOW[kx] * row[2 * i + kx];
                high += HIGH[kx] * row[2 * i + kx];
            }
            UNROLL for (int band = 0; band < 4; band++) {
                bands[band][i] += (band & 1 ? HIGH[ky] : LOW[ky]) * (band & 2 ? high : low);
            }
        }
    }
    Value* const first =
        arguments.bands + (block.plane * BANDS * BAND_HEIGHT + block.y) * BAND_WIDTH + block.x;
    UNROLL for (int band = 0; band < BANDS; band++)
        store<RUN>(first + band * BAND_PIXELS, bands[band]);
}
