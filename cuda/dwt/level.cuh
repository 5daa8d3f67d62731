// What both directions of one level share. Coefficient i and tap t meet sample 2i + t - BEFORE. A block has
// one tile: it filters along the rows into shared memory, and from there down the columns.

enum Mode { ZERO, SYMMETRIC, REFLECT, PERIODIZATION };

struct Arguments {
    Value* plane;
    // The approximation, and the horizontal, vertical and diagonal detail.
    Value* bands[4];
};

struct Tile {
    Offset plane = blockIdx.x / TILES_ACROSS / TILES_DOWN;
    // In coefficients.
    int top = blockIdx.x / TILES_ACROSS % TILES_DOWN * TILE_ROWS,
        left = blockIdx.x % TILES_ACROSS * TILE_COLUMNS;

    INLINE Offset in_plane(int y, int x) const { return (plane * HEIGHT + y) * WIDTH + x; }
    INLINE Offset in_band(int y, int x) const { return (plane * BAND_HEIGHT + y) * BAND_WIDTH + x; }
};

// The results of the low-pass and the high-pass filter.
using Both = Vector<float, 2>;

INLINE int wrapped(int position, int period) { return (position % period + period) % period; }
