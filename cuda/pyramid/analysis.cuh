// From a tensor to its Haar pyramid in shared memory. Level l is left 2^l times too large: the
// filters carry the correction.

// A 4x4 patch by its slot and its first pixel within the region.
struct Patch {
    int slot, y, x;
    bool exists;
};

// The patches of every slot's region and MARGIN pixels around it, dealt to the threads in rounds.
template <int MARGIN> struct Patches {
    static constexpr int MARGIN_Y = REGIONS_Y == 1 ? 0 : MARGIN, MARGIN_X = REGIONS_X == 1 ? 0 : MARGIN;
    static constexpr unsigned DOWN = ceil_div(ROWS[0] + 2 * MARGIN_Y, 4), ACROSS = ceil_div(COLUMNS[0] + 2 * MARGIN_X, 4);
    static constexpr int ROUNDS = ceil_div(SLOTS * DOWN * ACROSS, THREADS);

    static INLINE Patch of(int round) {
        const unsigned i = round * THREADS + threadIdx.x, slot = SLOTS == 1 ? 0 : i / (DOWN * ACROSS);
        return {int(slot), int(i / ACROSS - slot * DOWN) * 4 - MARGIN_Y, int(i % ACROSS) * 4 - MARGIN_X,
                i < SLOTS * DOWN * ACROSS};
    }
};

// A tensor's pixels for one step, read into registers while the step before is still being filtered.
template <class T, template <int> class To, int MARGIN, int SPREAD_Y, int SPREAD_X> struct Analysis {
    using Dealt = Patches<MARGIN>;
    Pixels<T, SPREAD_Y, SPREAD_X> pixels[Dealt::ROUNDS];

    INLINE void fetch(const T* tensor, int step) {
        UNROLL for (int round = 0; round < Dealt::ROUNDS; round++) {
            const Patch patch = Dealt::of(round);
            const Place place = place_of(patch.slot, step);
            pixels[round].fetch(tensor, place.plane, place.y + patch.y, place.x + patch.x, patch.exists && place.exists);
        }
    }

    // Writes levels 0 to 2.
    INLINE void scatter() const {
        UNROLL for (int round = 0; round < Dealt::ROUNDS; round++) {
            const Patch patch = Dealt::of(round);
            if (patch.exists) scatter_patch(patch, pixels[round]);
        }
    }

    // Writes a level from 3 on, once the level above it is complete.
    template <int LEVEL> static INLINE void deepen() {
        using Fine = To<LEVEL - 1>;
        using Coarse = To<LEVEL>;
        constexpr unsigned DOWN = Coarse::rows + 2 * Coarse::kept_y, ACROSS = Coarse::columns + 2 * Coarse::kept_x;
        for (unsigned i = threadIdx.x; i < SLOTS * DOWN * ACROSS; i += THREADS) {
            const int slot = i / (DOWN * ACROSS), y = i / ACROSS % DOWN - Coarse::kept_y, x = i % ACROSS - Coarse::kept_x;
            const float* block = Fine::at(0, slot, 2 * y, 2 * x);
            const Quad bands = butterfly(block[0], block[1], block[Fine::pitch], block[Fine::pitch + 1]);
            UNROLL for (int band = 0; band < 4; band++) *Coarse::at(band, slot, y, x) = bands.at[band];
        }
    }

  private:
    static INLINE void scatter_patch(Patch patch, const Pixels<T, SPREAD_Y, SPREAD_X>& source) {
        float values[4][4];
        UNROLL for (int i = 0; i < 16; i++) values[i / 4][i % 4] = source.at(i / 4, i % 4);
        if (HAS_BASE && (MARGIN == 0 || To<0>::holds(patch.y, patch.x))) {
            UNROLL for (int row = 0; row < 4; row++)
                store<4, To<0>::alignment>(To<0>::at(0, patch.slot, patch.y + row, patch.x), values[row]);
        }
        if constexpr (LEVELS >= 1) {
            using Fine = To<1>;
            Quad fine[2][2];
            UNROLL for (int i = 0; i < 4; i++) {
                const int y = i / 2 * 2, x = i % 2 * 2;
                fine[i / 2][i % 2] = butterfly(values[y][x], values[y][x + 1], values[y + 1][x], values[y + 1][x + 1]);
            }
            if (MARGIN == 0 || Fine::holds(patch.y >> 1, patch.x >> 1)) {
                UNROLL for (int i = 0; i < 8; i++) {
                    const int band = i / 2, row = i % 2;
                    const float pair[2] = {fine[row][0].at[band], fine[row][1].at[band]};
                    float* target = Fine::at(band, patch.slot, (patch.y >> 1) + row, patch.x >> 1);
                    store<2, lesser(2, Fine::alignment)>(target, pair);
                }
            }
            if constexpr (LEVELS >= 2) {
                using Coarse = To<2>;
                const Quad bands = butterfly(fine[0][0].at[0], fine[0][1].at[0], fine[1][0].at[0], fine[1][1].at[0]);
                UNROLL for (int band = 0; band < 4; band++)
                    *Coarse::at(band, patch.slot, patch.y >> 2, patch.x >> 2) = bands.at[band];
            }
        }
    }
};
