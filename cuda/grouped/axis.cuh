// One axis of a correlation: which source pixels lie under a tile of outputs. Output o and tap t meet
//
//     (o * STRIDE + t * DILATION - PAD) / SPREAD
//
// if that is a whole number. A tile's outputs are DILATION apart, so that its windows overlap as a dense
// filter's do. The plan supplies the structs Down and Across, each with:
//   SOURCE, TARGET          the lengths of the two planes
//   TAPS, STRIDE, DILATION  the filter's
//   PAD                     the zeros before the source, which may be a negative number
//   SPREAD                  the layer's stride if this is its adjoint, and then STRIDE is 1
//   TILE, TILES             the outputs of a tile, and the tiles that cover the target
//   TAP_BLOCK               the taps that are unrolled together; a longer filter is a loop over such blocks

template <class A, bool IS_CONTIGUOUS> struct Axis {
    static constexpr int TILE = A::TILE, TAPS = A::TAPS, TAP_BLOCK = A::TAP_BLOCK;
    static constexpr int TAP_BLOCKS = ceil_div(TAPS, TAP_BLOCK);
    static constexpr bool IS_DENSE = A::DILATION == 1;

    // With a spread, one place of a window in PERIOD has a source pixel. Those pixels are STEP apart.
    static constexpr int PERIOD = A::SPREAD / gcd(A::DILATION, A::SPREAD);
    static constexpr int STEP = A::DILATION / gcd(A::DILATION, A::SPREAD);
    static constexpr int BLOCK_SHIFT = TAP_BLOCKS > 1 ? TAP_BLOCK : 0;
    static_assert(TILE % PERIOD == 0 && BLOCK_SHIFT % PERIOD == 0,
                  "every window has its pixels in the same places");

    // The pixels that one instruction moves. A window begins LEAD places early, on a whole vector.
    static constexpr int WIDEST = IS_CONTIGUOUS && IS_DENSE ? PER_VECTOR : 1;
    static constexpr int TARGET_VECTOR = widest_divisor(gcd(A::TARGET, TILE), WIDEST);
    static constexpr int SOURCE_VECTOR =
        widest_divisor(gcd(A::SOURCE, gcd(TILE* A::STRIDE, BLOCK_SHIFT) / PERIOD), WIDEST);
    static constexpr int LEAD = IS_DENSE ? modulo(-A::PAD, A::SPREAD* SOURCE_VECTOR) : 0;

    // The source pixels under a tile and a block of taps.
    static constexpr int window(int taps) {
        return round_up((LEAD + (TILE - 1) * A::STRIDE + taps - 1) / PERIOD + 1, SOURCE_VECTOR);
    }

    // The tap by which a tile's output reads a window's pixel. It may lie outside the block.
    static constexpr int tap_between(int output, int pixel) {
        return pixel * PERIOD - LEAD - output * A::STRIDE;
    }

    // The window's pixel that an output reads by a tap, or -1 between the pixels of a spread source.
    static constexpr int pixel_under(int output, int tap) {
        const int place = LEAD + output * A::STRIDE + tap;
        return place % PERIOD == 0 ? place / PERIOD : -1;
    }

    static INLINE int first_output(unsigned tile) {
        constexpr unsigned PHASES = lesser(A::DILATION, A::TARGET);
        int first = tile % PHASES + tile / PHASES * TILE * A::DILATION;
        // A dilated and spread tile steps back until its window begins on a source pixel.
        for (int i = 1; !IS_DENSE && i < PERIOD && (first - A::PAD) % A::SPREAD != 0; i++)
            first -= A::DILATION;
        return first;
    }

    // A window's first source pixel. That of a tile which meets none lies past the end.
    static INLINE int origin(int first_output, int first_tap) {
        const int place = first_output * A::STRIDE + first_tap * A::DILATION - A::PAD - LEAD;
        return IS_DENSE || place % A::SPREAD == 0 ? place / A::SPREAD : A::SOURCE;
    }

    // Most pixels of a window are inside for every tile, and are not checked.
    static INLINE bool has_source(int origin, int pixel) {
        constexpr int FIRST = -(A::PAD + LEAD) / A::SPREAD;
        constexpr int LAST =
            FIRST + ((A::TILES - 1) * TILE * A::STRIDE + (TAP_BLOCKS - 1) * TAP_BLOCK) / A::SPREAD;
        return (IS_DENSE && FIRST + pixel >= 0 && LAST + pixel < A::SOURCE) ||
               unsigned(origin + pixel * STEP) < A::SOURCE;
    }

    static INLINE bool has_target(int first_output, int output) {
        return (IS_DENSE && (A::TILES - 1) * TILE + output < A::TARGET) ||
               unsigned(first_output + output * A::DILATION) < A::TARGET;
    }

    // Calls body(first tap, Index<taps>{}) for each block of taps.
    template <class Body> static INLINE void for_each_tap_block(Body body) {
#pragma unroll 1
        for (int first = 0; first + TAP_BLOCK <= TAPS; first += TAP_BLOCK)
            body(first, Index<TAP_BLOCK>{});
        if constexpr (TAPS % TAP_BLOCK != 0) body(TAPS - TAPS % TAP_BLOCK, Index<TAPS % TAP_BLOCK>{});
    }
};
