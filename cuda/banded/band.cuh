// A depthwise filter as matrix products. The outputs of 2 rows by 8 columns are the M of an MMA, a run of one
// input row is its K, and 8 such tiles side by side are its N. A has that row's taps along its diagonals, and
// zeros elsewhere: it is a banded matrix.
//
//                 K: input columns              N: tiles
//              +-----------------+            +--------+
//     M: 2 x 8 | # # # # # . . . |     K: a   |  one   |
//      outputs | . # # # # # . . |  *  run of |  input |
//              | . . # # # # # . |     pixels |  row   |
//              +-----------------+            +--------+
//
// An MMA does not care in which order its rows and its K are, so each lane's pixels are made adjacent.
#include <ptx/mma.cuh>

// The input columns of one MMA, and those that a lane reads.
constexpr int K_PIXELS = 8 * PER_WORD, LANE_PIXELS = K_PIXELS / 4;

// This lane's part of a tile: two outputs in row y from column x on, and the inputs from `k` on.
struct Lane {
    int y = threadIdx.x % WARP / 16, x = threadIdx.x % 16 / 4 * 2, k = threadIdx.x % 4 * LANE_PIXELS;

    // Register i of an A fragment joins output x + i % 2 with the inputs from k + i / 2 * PER_WORD on, which
    // lie this much further apart than x and k.
    static constexpr int distance(int i) { return i / 2 * PER_WORD - i % 2; }
};

// A strip is eight columns of one slot of plane `Out`, which a warp works down, eight strips in a pass. A
// lane reads one strip's inputs, and has the accumulators of two.
template <class Out> struct Strip {
    static constexpr unsigned IN_SLOT = ceil_div(Out::region_columns, 8);
    static constexpr int PASSES = ceil_div(SLOTS * IN_SLOT, 8);
    int slot, x;

    static INLINE Strip read_in(int pass) { return of(8 * pass + threadIdx.x % WARP / 4); }
    static INLINE Strip written_in(int pass, int side) { return of(8 * pass + threadIdx.x % 4 * 2 + side); }
    static INLINE Strip of(unsigned number) { return {int(number / IN_SLOT), int(number % IN_SLOT * 8)}; }
};

// Where a lane's outputs go, from row `top` down.
template <class Out> struct Results {
    Out sides[2];

    INLINE Results(int pass, int top)
        : sides{place(Strip<Out>::written_in(pass, 0), top), place(Strip<Out>::written_in(pass, 1), top)} {}

    static INLINE Out place(Strip<Out> strip, int top) {
        return Out(strip.slot, top + Lane().y, strip.x + Lane().x);
    }

    // Stores the tiles of one pair of rows.
    INLINE void write(int pair, const float (&accumulators)[4]) const {
        UNROLL for (int side = 0; side < 2; side++)
            sides[side].write(2 * pair, {accumulators[side], accumulators[2 + side]});
    }
};
