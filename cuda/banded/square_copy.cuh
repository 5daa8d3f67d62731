// Which thread copies which vector between an NHWC tensor of 16-bit values and its planes. A vector has eight
// channels of one pixel, and a plane needs eight pixels of one channel, so each such square is transposed.
//
// A warp takes four squares at a time, and lane 4i + s has vector i of square s. They arrive in the very
// memory that they will fill, with each pixel in the plane of one channel. A pixel's vectors lie side by side
// there, or cp.async would fetch their sector once for each.
//
//                          as they arrive                  transposed
//     planes 0 to 7    | s = 0 | s = 1 |  pixels       | s = 0 | s = 2 |  channels
//     planes 8 to 15   | s = 2 | s = 3 |               | s = 1 | s = 3 |
//                          channels                         pixels
#include <ptx/mma.cuh>

// The first COLUMNS stored columns of each slot of a Plane, as one thread sees them.
template <class P, int COLUMNS> struct SquareCopy {
    static_assert(BLOCK_CHANNELS <= 16);
    static constexpr int VECTOR = 8;
    // A warp's squares are DEEP groups of channels by ACROSS runs of pixels.
    static constexpr unsigned DEEP = ceil_div(BLOCK_CHANNELS, 8), ACROSS = 4 / DEEP;
    // The plane's memory is taken as one line of squares, padding and all, which begins on a whole sector.
    static constexpr unsigned EARLY = P::origin / 8 % 2, IN_ROW = P::pitch / 8, IN_SLOT = P::slot_pitch / 8;
    static constexpr unsigned SQUARES = P::rows * IN_ROW;

    unsigned lane = thread_index() % WARP, warp = warp_in_block(), i = lane / 4, s = lane % 4;

    // Where a vector of one of the warp's first squares lies.
    template <bool IS_ARRIVING> INLINE P place(unsigned square, unsigned vector) const {
        const unsigned run = square / DEEP, group = square % DEEP;
        const bool is_swapped = IS_ARRIVING && DEEP == 2;
        const unsigned along = warp * ACROSS + (is_swapped ? group : run) - EARLY;
        return P(0, -P::top, 8 * int(along) - P::left, 8 * (is_swapped ? run : group) + vector);
    }

    // Matrix m of an ldmatrix has vectors 2m and 2m + 1 of each square. That gives each lane a whole vector.
    template <bool IS_ARRIVING> INLINE P matrix_row() const {
        return place<IS_ARRIVING>(lane % 8 / 2, lane / 8 * 2 + lane % 2);
    }

    // Calls body(the squares between the warp's first ones and these) for each of its turns.
    template <class Body> INLINE void for_each_turn(Body body) const {
        constexpr unsigned STEP = BLOCK_CHANNELS * ACROSS;
#pragma unroll 16
        for (unsigned further = 0; further < SQUARES; further += STEP)
            if (further + STEP <= SQUARES || further + warp * ACROSS < SQUARES) body(further);
    }

    // Calls move(Transfer) for each of the thread's vectors, in all the lanes of a warp together.
    template <class Move> INLINE void for_each_vector(unsigned first_region, Move move) const {
        for_each_turn([&](unsigned further) {
            const unsigned square = further + warp * ACROSS + s / DEEP, y = square / IN_ROW;
            const unsigned in_row = square % IN_ROW - EARLY;
            const unsigned slot = in_row / IN_SLOT, x = in_row % IN_SLOT * 8;
            const bool exists = y < P::rows && in_row < SLOTS * IN_SLOT && x + i < COLUMNS;
            const TensorPlace<P> pixel(first_region + slot, 0, s % DEEP * 8, y - P::top, x + i - P::left);
            move(Transfer{place<true>(s, i).at(0, 8 * further), pixel.offset(0, 0), exists,
                          exists && pixel.is_inside(0, 0), matrix_row<false>().at(0, 8 * further)});
        });
    }

    // A warp transposes the squares that it has loaded itself, so it waits for no other.
    INLINE void transpose() const {
        for_each_turn([&](unsigned further) {
            Packed<Value, PER_VECTOR> vector;
            __syncwarp();
            ldmatrix_x4<true>(vector.words.at, matrix_row<true>().at(0, 8 * further));
            __syncwarp();
            vector.write(place<false>(s, i).at(0, 8 * further));
        });
    }
};
