// The Haar synthesis, from the filtered pyramid in shared memory to output pixels, in one pass: a pixel is a
// signed sum of one value from each band of each level.

// Computes one patch. `low` is what the levels that are not on chip add to all its pixels.
template <int DEPTH = LEVELS> INLINE void synthesise(float (&pixels)[4][4], Patch patch, float low) {
    for_each_index<3, DEPTH + 1>([&](auto index) {
        constexpr int LEVEL = index.value;
        auto band = [&](int band) {
            return *Plain<LEVEL>::at(band, patch.slot, patch.y >> LEVEL, patch.x >> LEVEL);
        };
        low += unbutterfly_at(patch.y >> (LEVEL - 1), patch.x >> (LEVEL - 1), band(0), band(1), band(2),
                              band(3));
    });

    Quad lows = {};
    if constexpr (DEPTH >= 2) {
        auto band = [&](int band) {
            return *Plain<lesser(DEPTH, 2)>::at(band, patch.slot, patch.y >> 2, patch.x >> 2);
        };
        lows = unbutterfly(low + band(0), band(1), band(2), band(3));
    }

    UNROLL for (int row = 0; row < 4; row++) {
        UNROLL for (float& pixel : pixels[row])
            pixel = 0.0f;
        if (HAS_BASE) load<4>(pixels[row], Plain<0>::at(0, patch.slot, patch.y + row, patch.x));
    }

    if constexpr (DEPTH >= 1) {
        UNROLL for (int row = 0; row < 2; row++) {
            float bands[4][2];
            UNROLL for (int band = 0; band < 4; band++)
                load<2>(bands[band],
                        Plain<lesser(DEPTH, 1)>::at(band, patch.slot, (patch.y >> 1) + row, patch.x >> 1));
            UNROLL for (int x = 0; x < 2; x++) {
                const Quad block =
                    unbutterfly(lows.at[2 * row + x] + bands[0][x], bands[1][x], bands[2][x], bands[3][x]);
                UNROLL for (int i = 0; i < 4; i++)
                    pixels[2 * row + i / 2][2 * x + i % 2] += block.at[i];
            }
        }
    }
}

template <class T, int EVERY_Y, int EVERY_X> struct Synthesis {
    using Assigned = Patches<0>;
    // With a stride the stores would not coalesce, so the pixels go by way of shared memory.
    static constexpr bool IS_DIRECT = EVERY_Y == 1 && EVERY_X == 1;
    static constexpr int VECTOR = IS_NHWC ? 1 : widest_divisor(WIDTH, 4);
    float lows[Assigned::PASSES] = {};

    // Prefetches what the levels from 3 on add, which is one value for each patch.
    INLINE void fetch_deep(const float* deep, int iteration) {
        constexpr int DEEP_HEIGHT = ceil_div(HEIGHT, 4), DEEP_WIDTH = ceil_div(WIDTH, 4);
        UNROLL for (int pass = 0; pass < Assigned::PASSES; pass++) {
            const Patch patch = Assigned::of(pass);
            const Region region = region_of(patch.slot, iteration);
            const int y = (region.y + patch.y) >> 2, x = (region.x + patch.x) >> 2;
            if (patch.exists && region.exists && y < DEEP_HEIGHT && x < DEEP_WIDTH)
                lows[pass] = deep[region.plane.offset<DEEP_HEIGHT, DEEP_WIDTH>(y, x)];
        }
    }

    INLINE void write(T* tensor, int iteration) const {
        UNROLL for (int pass = 0; pass < Assigned::PASSES; pass++) {
            const Patch patch = Assigned::of(pass);
            const Region region = region_of(patch.slot, iteration);
            const int y = region.y + patch.y, x = region.x + patch.x;
            if (!patch.exists || !region.exists || x >= WIDTH) continue;
            float pixels[4][4];
            synthesise(pixels, patch, 0.25f * lows[pass]);
            const Offset corner = region.plane.offset<HEIGHT, WIDTH>(y, x);
            UNROLL for (int row = 0; row < 4; row++) {
                if (!IS_DIRECT) store<4>(Plain<0>::at(0, patch.slot, patch.y + row, patch.x), pixels[row]);
                UNROLL for (int column = 0; IS_DIRECT && column < 4; column += VECTOR)
                    if (y + row < HEIGHT && x + column < WIDTH)
                        Packed<T, VECTOR>::of(pixels[row] + column)
                            .write_global(tensor + corner + (row * WIDTH + column) * PIXEL_STEP);
            }
        }
        if constexpr (!IS_DIRECT) {
            __syncthreads();
            copy_out<Plain<0>, 0, 1, EVERY_Y, EVERY_X>(tensor, iteration, 1.0f);
        }
    }
};
