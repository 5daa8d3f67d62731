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
    int y = thread_index() % WARP / 16, x = thread_index() % 16 / 4 * 2, k = thread_index() % 4 * LANE_PIXELS;

    // Register i of an A fragment joins output x + i % 2 with the inputs from k + i / 2 * PER_WORD on, which
    // lie this much further apart than x and k.
    static constexpr int distance(int i) { return i / 2 * PER_WORD - i % 2; }
};

// A strip is eight columns of one slot of plane `P`, which a warp works down, eight strips in a pass. A lane
// reads one strip's inputs, and has the accumulators of two. Strips that are too few to fill a pass can be
// cut into shorter ones, of ROW_PAIRS pairs of rows.
template <class P, int ROW_PAIRS = ceil_div(P::region_rows, 2)> struct Strip {
    using Out = P;
    static constexpr unsigned IN_SLOT = ceil_div(P::region_columns, 8), ACROSS = SLOTS * IN_SLOT;
    static constexpr int PASSES = ceil_div(ACROSS, 8), PAIRS = ROW_PAIRS;
    static constexpr bool IS_CUT = 2 * PAIRS < P::region_rows;
    static_assert(!IS_CUT || 8 / ACROSS * 2 * PAIRS >= P::region_rows, "cut strips are one pass");
    int slot, y, x;

    static INLINE Strip read_in(int pass) { return of(8 * pass + thread_index() % WARP / 4); }
    static INLINE Strip written_in(int pass, int side) {
        return of(8 * pass + thread_index() % 4 * 2 + side);
    }

    static INLINE Strip of(unsigned number) {
        const unsigned above = IS_CUT ? number / ACROSS : 0, beside = number - above * ACROSS;
        return {int(beside / IN_SLOT), int(above * 2 * PAIRS), int(beside % IN_SLOT * 8)};
    }
};

// Where a lane's outputs go, from row `top` of its strips down. `S` is a Strip.
template <class S> struct Results {
    typename S::Out sides[2];

    INLINE Results(int pass, int top)
        : sides{place(S::written_in(pass, 0), top), place(S::written_in(pass, 1), top)} {}

    static INLINE typename S::Out place(S strip, int top) {
        return {strip.slot, strip.y + top + Lane().y, strip.x + Lane().x};
    }

    // Stores the tiles of one pair of rows.
    INLINE void write(int pair, const float (&accumulators)[4]) const {
        UNROLL for (int side = 0; side < 2; side++)
            sides[side].write(2 * pair, {accumulators[side], accumulators[2 + side]});
    }
};

// Filters the strips `S` of plane `In` where all the A fragments fit in registers: one for each of the ROWS
// input rows under a tile, whose inputs begin ABOVE rows above it and LEFT columns to its left. The outputs
// of a pair of rows begin at start(strip)(pair).
//
// Each input row is read once, and added to the tiles that it reaches. The rows are unrolled, so only those
// tiles are live, and in a whole strip rows of padding cost nothing.
template <class S, class In, int ABOVE, int LEFT, int ROWS, class Start>
INLINE void filter_strips(const unsigned (&bands)[ROWS][4], Start start) {
    constexpr int LIVE = ceil_div(ROWS, 2);
#pragma unroll 1
    for (int pass = 0; pass < S::PASSES; pass++) {
        const S strip = S::read_in(pass);
        const In inputs(strip.slot, strip.y - ABOVE, strip.x - LEFT + Lane().k);
        const auto read = [&](int row) { return inputs.template read<LANE_PIXELS>(row); };
        const Results<S> results(pass, 0);
        const auto left = start(S::written_in(pass, 0)), right = start(S::written_in(pass, 1));
        float accumulators[S::PAIRS][4];
        Packed<Value, LANE_PIXELS> next[2] = {read(0), read(1)};
        UNROLL for (int step = 0; step < S::PAIRS + LIVE - 1; step++) {
            const Packed<Value, LANE_PIXELS> pixels[2] = {next[0], next[1]};
            UNROLL for (int i = 0; i < 2; i++)
                next[i] = read(2 * step + 2 + i);
            UNROLL for (int i = 0; step < S::PAIRS && i < 4; i++)
                accumulators[step][i] = i % 2 == 0 ? left(step) : right(step);
            UNROLL for (int i = 0; i < 2 * LIVE; i++) {
                const int odd = i / LIVE, pair = step - (LIVE - 1 - i % LIVE), band = 2 * (step - pair) + odd;
                const bool may_be_stored = S::IS_CUT || In::has_row(2 * step + odd - ABOVE);
                if (pair >= 0 && pair < S::PAIRS && band < ROWS && may_be_stored)
                    mma_sync_m16n8<Value>(accumulators[pair], bands[band], pixels[odd].words.at);
            }
            // The finished tile may overwrite inputs, which every lane has now read.
            __syncwarp();
            if (!S::IS_CUT && step >= LIVE - 1) results.write(step - LIVE + 1, accumulators[step - LIVE + 1]);
        }
        // The tiles of a cut strip must wait, since the strip above reads their place last.
        UNROLL for (int pair = 0; S::IS_CUT && pair < S::PAIRS; pair++)
            results.write(pair, accumulators[pair]);
    }
    __syncwarp();
}
