// One level of the inverse 2-D wavelet transform: a plane from its four bands. Two adjacent samples take the
// even and the odd taps of the same coefficients. level.cuh lists the plan's constants.
//
//     4 x ROWS x COLUMNS  -- down -->  2 x 2 TILE_ROWS x COLUMNS  -- along -->  2 TILE_ROWS x 2 TILE_COLUMNS
#include "dwt/level.cuh"

// The coefficients that reach the tile. The first lies LEAD before the tile's own first one.
constexpr int PAIRS = TAPS / 2, LEAD = PAIRS - 1 - BEFORE / 2;
constexpr int ROWS = TILE_ROWS + PAIRS - 1, COLUMNS = TILE_COLUMNS + PAIRS - 1;
static_assert(THREADS >= 2 * COLUMNS && PITCH >= COLUMNS, "two threads for each column");

// Rows and columns wrap around at the edges, as periodization needs. In the other modes that happens only
// for samples that are cropped.
INLINE void read_column(float (&values)[ROWS], const Value* column, int top) {
    if (top >= 0 && top + ROWS <= BAND_HEIGHT) {
        const Value* const first = column + Offset(top) * BAND_WIDTH;
        UNROLL for (int y = 0; y < ROWS; y++)
            values[y] = widen(first[Offset(y) * BAND_WIDTH]);
        return;
    }
    UNROLL for (int y = 0; y < ROWS; y++)
        values[y] = widen(column[Offset(modulo(top + y, BAND_HEIGHT)) * BAND_WIDTH]);
}

// One sample of a pair, from the PAIRS low-pass and high-pass coefficients that reach it.
INLINE float sample_of(const float* low, const float* high, int is_odd) {
    float sum = 0;
    UNROLL for (int pair = 0; pair < PAIRS; pair++) {
        sum += LOW[2 * pair + is_odd] * low[PAIRS - 1 - pair];
        sum += HIGH[2 * pair + is_odd] * high[PAIRS - 1 - pair];
    }
    return sum;
}

KERNEL __launch_bounds__(THREADS, BLOCKS_PER_SM) synthesise(const Arguments arguments) {
    const Tile tile;
    // The rows that still need the low-pass filter along them, and then those that need the high-pass one.
    float* const filtered = shared_memory<float>();
    constexpr int HALF = 2 * TILE_ROWS * PITCH;
    if (threadIdx.x < 2 * COLUMNS) {
        const int across = threadIdx.x / COLUMNS, column = threadIdx.x % COLUMNS;
        const Offset first = tile.in_band(0, modulo(tile.left + column - LEAD, BAND_WIDTH));
        float* const target = filtered + across * HALF + column;
        float low[ROWS], high[ROWS];
        read_column(low, (across ? arguments.bands[2] : arguments.bands[0]) + first, tile.top - LEAD);
        read_column(high, (across ? arguments.bands[3] : arguments.bands[1]) + first, tile.top - LEAD);
        UNROLL for (int row = 0; row < 2 * TILE_ROWS; row++)
            target[row * PITCH] = sample_of(low + row / 2, high + row / 2, row % 2);
    }
    __syncthreads();

    // A thread computes four adjacent samples. With an odd BEFORE they begin one early, and are not aligned.
    constexpr int RUNS = TILE_COLUMNS / 2, RUN_LENGTH = round_up(PAIRS + 1, 2);
    constexpr int VECTOR = BEFORE % 2 ? 1 : widest_divisor(WIDTH, 4);
    for (int i = threadIdx.x; i < 2 * TILE_ROWS * RUNS; i += THREADS) {
        const int row = i / RUNS, run = i % RUNS;
        const int y = 2 * tile.top + row - BEFORE % 2, x = 2 * tile.left + 4 * run - BEFORE % 2;
        if (unsigned(y) >= HEIGHT || x >= WIDTH) continue;
        float low[RUN_LENGTH], high[RUN_LENGTH], samples[4];
        load<RUN_LENGTH, 2>(low, filtered + row * PITCH + 2 * run);
        load<RUN_LENGTH, 2>(high, filtered + HALF + row * PITCH + 2 * run);
        UNROLL for (int next = 0; next < 4; next++)
            samples[next] = sample_of(low + next / 2, high + next / 2, next % 2);
        UNROLL for (int next = 0; next < 4; next += VECTOR)
            if (unsigned(x + next) < WIDTH)
                store<VECTOR>(arguments.plane + tile.in_plane(y, x + next), samples + next);
    }
}
