// What both directions of one level of the wavelet transform share. Coefficient i and tap t meet sample
// 2i + t - BEFORE. A block has one tile, which it filters in two passes:
//
//   1. Down the columns. A thread loads one column into registers, so that a warp's loads are coalesced and
//      many are in flight, and writes the filtered column to shared memory.
//   2. Along the rows. A thread reads a run of a row from shared memory, and writes adjacent results.
//
//   Value                        the type of the plane and of its bands
//   HEIGHT, WIDTH                the plane; each band is BAND_HEIGHT x BAND_WIDTH
//   LOW, HIGH, TAPS, BEFORE      the two filters, their length, and the samples that precede the first
//   MODE                         how the plane is extended past its edges, as extension.cuh lists them
//   TILE_ROWS, TILE_COLUMNS      a block's tile, in coefficients; a plane has TILES_DOWN x TILES_ACROSS
//   PITCH, THREADS               the floats in a row of shared memory, and the block's threads
//   IS_BACKWARD                  whether the last tile is first. Levels take turns, so that each begins with
//                                what the one before has left in L2

static_assert(TAPS % 2 == 0, "a filter is pairs of an even and an odd tap");
static_assert(TILE_COLUMNS % 2 == 0 && PITCH % 4 == 0, "the second pass reads whole vectors");

// With several blocks on an SM, some load while the others filter. Long filters need the registers.
constexpr int BLOCKS_PER_SM = TAPS <= 16 ? 4 : TAPS <= 40 ? 2 : 1;

struct Arguments {
    Value* plane;
    // The approximation, and the horizontal, vertical and diagonal detail. The low bit of the index says
    // that the filter down the columns is the high-pass one, and the high bit says so along the rows.
    Value* bands[4];
};

struct Tile {
    unsigned number = IS_BACKWARD ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    Offset plane = number / TILES_ACROSS / TILES_DOWN;
    // In coefficients.
    int top = number / TILES_ACROSS % TILES_DOWN * TILE_ROWS,
        left = number % TILES_ACROSS * TILE_COLUMNS;

    INLINE Offset in_plane(int y, int x) const { return (plane * HEIGHT + y) * WIDTH + x; }
    INLINE Offset in_band(int y, int x) const { return (plane * BAND_HEIGHT + y) * BAND_WIDTH + x; }
};
