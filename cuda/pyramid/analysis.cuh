// The Haar analysis, from a tensor to its pyramid in shared memory. It leaves out the factor of 1/2, so
// level l is 2^l times too large, which `level_factor` corrects in the filters.

// A 4x4 patch by its slot and its first pixel within the region.
struct Patch {
    int slot, y, x;
    bool exists;
};

// Assigns the 4x4 patches of every slot's region, and of MARGIN pixels around it, to the threads in PASSES
// passes. A cell is a rectangle of patches that go to consecutive lanes of one warp, row by row.
template <int MARGIN> struct Patches {
    static constexpr int MARGIN_Y = REGIONS_Y == 1 ? 0 : MARGIN, MARGIN_X = REGIONS_X == 1 ? 0 : MARGIN;
    static constexpr unsigned DOWN = ceil_div(ROWS[0] + 2 * MARGIN_Y, 4),
                              ACROSS = ceil_div(COLUMNS[0] + 2 * MARGIN_X, 4);
    static constexpr unsigned CELL = CELL_ROWS * CELL_COLUMNS, CELLS_ACROSS = ceil_div(ACROSS, CELL_COLUMNS);
    static constexpr unsigned CELLS = ceil_div(DOWN, CELL_ROWS) * CELLS_ACROSS;
    static constexpr int PASSES = ceil_div(SLOTS * CELLS * CELL, THREADS);
    static_assert(WARP % CELL == 0 && (CELL == 1 || !IS_NHWC), "a cell's lanes are adjacent, in one warp");

    static INLINE Patch of(int pass) {
        const unsigned task = pass * THREADS + threadIdx.x, i = task / INTERLEAVED, cell = i / CELL;
        const unsigned group = SLOTS == INTERLEAVED ? 0 : cell / CELLS;
        const unsigned slot = group * INTERLEAVED + task % INTERLEAVED;
        const unsigned y = (cell - group * CELLS) / CELLS_ACROSS * CELL_ROWS + i % CELL / CELL_COLUMNS;
        const unsigned x = cell % CELLS_ACROSS * CELL_COLUMNS + i % CELL_COLUMNS;
        return {int(slot), int(y) * 4 - MARGIN_Y, int(x) * 4 - MARGIN_X,
                slot < SLOTS && y < DOWN && x < ACROSS};
    }

    // Whether any lane of this warp has a patch.
    static INLINE bool reaches_warp(int pass) {
        return pass * THREADS + threadIdx.x / WARP * WARP < SLOTS * CELLS * CELL;
    }
};

// Levels 1 and 2 are computed within a patch, and the next one or two by shuffles within a cell. The deep
// levels after those are computed from shared memory.
constexpr int FIRST_DEEP_LEVEL = 3 + CELL_ROWS / 2;
// One warp is enough for a whole plane's deep levels. A region's wide margins need the whole block.
constexpr int DEEP_THREADS = REGIONS == 1 ? WARP : THREADS;
static_assert(CELL_ROWS <= 4 && CELL_COLUMNS >= CELL_ROWS, "a cell covers whole values of its last level");

// One iteration's pixels, prefetched into registers while the iteration before is being filtered. `To<l>` is
// where level l goes.
template <class T, template <int> class To, int MARGIN, int SPREAD_Y, int SPREAD_X> struct Analysis {
    using Assigned = Patches<MARGIN>;
    Pixels<T, SPREAD_Y, SPREAD_X> pixels[Assigned::PASSES];

    INLINE void fetch(const T* tensor, int iteration) {
        UNROLL for (int pass = 0; pass < Assigned::PASSES; pass++) {
            const Patch patch = Assigned::of(pass);
            const Region region = region_of(patch.slot, iteration);
            pixels[pass].fetch(tensor, region.plane, region.y + patch.y, region.x + patch.x,
                               patch.exists && region.exists);
        }
    }

    // Computes the levels before FIRST_DEEP_LEVEL, and stores them in shared memory.
    INLINE void scatter() const {
        UNROLL for (int pass = 0; pass < Assigned::PASSES; pass++) {
            if (!Assigned::reaches_warp(pass)) continue;
            const Patch patch = Assigned::of(pass);
            const float low = patch.exists ? scatter_patch(patch, pixels[pass]) : 0.0f;
            scatter_cell(patch, low);
        }
    }

    // DEEP_THREADS consecutive threads compute one deep level, once the level before it is complete.
    template <int LEVEL> static INLINE void deepen() {
        using Fine = To<LEVEL - 1>;
        using Coarse = To<LEVEL>;
        constexpr unsigned DOWN = Coarse::rows + 2 * Coarse::kept_y,
                           ACROSS = Coarse::columns + 2 * Coarse::kept_x;
#pragma unroll 1
        for (unsigned i = threadIdx.x % DEEP_THREADS; i < SLOTS * DOWN * ACROSS; i += DEEP_THREADS) {
            const int slot = i / (DOWN * ACROSS), y = i / ACROSS % DOWN - Coarse::kept_y,
                      x = i % ACROSS - Coarse::kept_x;
            const float* block = Fine::at(0, slot, 2 * y, 2 * x);
            const Quad bands = butterfly(block[0], block[1], block[Fine::pitch], block[Fine::pitch + 1]);
            UNROLL for (int band = 0; band < 4; band++)
                *Coarse::at(band, slot, y, x) = bands.at[band];
        }
    }

  private:
    // A butterfly across four lanes leaves one band in each. The first has LL, which feeds the next level.
    static INLINE void scatter_cell(Patch patch, float value) {
        for_each_index<3, lesser(LEVELS + 1, FIRST_DEEP_LEVEL)>([&](auto index) {
            constexpr int LEVEL = index.value, APART = 1 << (LEVEL - 3);
            const bool is_right = threadIdx.x & APART, is_below = threadIdx.x & APART * CELL_COLUMNS;
            value = shuffle_xor(value, APART) + (is_right ? -value : value);
            value = shuffle_xor(value, APART * CELL_COLUMNS) + (is_below ? -value : value);
            const int y = patch.y >> LEVEL, x = patch.x >> LEVEL;
            const bool has_band = (threadIdx.x & (APART - 1) * (1 + CELL_COLUMNS)) == 0;
            if (has_band && patch.slot < SLOTS && To<LEVEL>::holds(y, x))
                *To<LEVEL>::at(2 * is_right + is_below, patch.slot, y, x) = value;
        });
    }

    // Returns the patch's LL value, if it has one.
    static INLINE float scatter_patch(Patch patch, const Pixels<T, SPREAD_Y, SPREAD_X>& source) {
        float values[4][4];
        UNROLL for (int i = 0; i < 16; i++)
            values[i / 4][i % 4] = source.at(i / 4, i % 4);
        if (HAS_BASE && (MARGIN == 0 || To<0>::holds(patch.y, patch.x))) {
            UNROLL for (int row = 0; row < 4; row++)
                store<4, To<0>::alignment>(To<0>::at(0, patch.slot, patch.y + row, patch.x), values[row]);
        }
        if constexpr (LEVELS >= 1) {
            using Fine = To<1>;
            Quad fine[2][2];
            UNROLL for (int i = 0; i < 4; i++) {
                const int y = i / 2 * 2, x = i % 2 * 2;
                fine[i / 2][i % 2] =
                    butterfly(values[y][x], values[y][x + 1], values[y + 1][x], values[y + 1][x + 1]);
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
                const Quad bands =
                    butterfly(fine[0][0].at[0], fine[0][1].at[0], fine[1][0].at[0], fine[1][1].at[0]);
                UNROLL for (int band = 0; band < 4; band++)
                    *Coarse::at(band, patch.slot, patch.y >> 2, patch.x >> 2) = bands.at[band];
                return bands.at[0];
            }
        }
        return 0.0f;
    }
};
