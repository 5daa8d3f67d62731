// Which thread copies which vector between a tensor and its planes, where that takes no transposition.
// Adjacent threads take adjacent memory: in NCHW each warp copies its own channel, and in NHWC the whole
// block works together, one value at a time.

// The first COLUMNS stored columns of each slot of a Plane, as one thread sees them.
template <class P, int COLUMNS> struct BoxCopy {
    static constexpr int VECTOR =
        IS_NHWC || P::stride_x > 1 ? 1 : widest_divisor(gcd(P::width, P::region_columns), PER_VECTOR);

    // The threads that work together are a box of DEEP x ACROSS x DOWN x BOX_SLOTS, which steps over the
    // slots.
    static constexpr int TEAM = IS_NHWC ? THREADS : WARP, DEEP = IS_NHWC ? BLOCK_CHANNELS : 1;
    static constexpr int ROW_VECTORS = ceil_div(COLUMNS, VECTOR);
    static constexpr int ACROSS = ceil_div(ROW_VECTORS, ceil_div(ROW_VECTORS, WARP));
    static constexpr int BOX_ROWS = WARP / ACROSS, DOWN = ceil_div(P::rows, ceil_div(P::rows, BOX_ROWS));
    static constexpr int BOX_SLOTS = gcd(SLOTS, power_of_two_within(BOX_ROWS / DOWN));

    unsigned member = thread_index() % TEAM;
    int channel = IS_NHWC ? member % DEEP : warp_in_block(), x = member / DEEP % ACROSS * VECTOR;
    int y = member / DEEP / ACROSS % DOWN, slot = BOX_SLOTS == 1 ? 0 : member / DEEP / ACROSS / DOWN;

    // Calls move(Transfer) for each of the thread's vectors. All places are constant distances from a few
    // that are computed.
    template <class Move> INLINE void for_each_vector(unsigned first_region, Move move) const {
        const P first(slot, y - P::top, x - P::left, channel);
        if (member >= DEEP * ACROSS * DOWN * BOX_SLOTS) return;
        UNROLL for (int slots = 0; slots < SLOTS; slots += BOX_SLOTS) {
            const TensorPlace<P> pixel(first_region + slot, slots, channel, y - P::top, x - P::left);
#pragma unroll 16
            for (int down = 0; down < P::rows; down += DOWN) {
                UNROLL for (int across = 0; across < COLUMNS; across += ACROSS * VECTOR) {
                    const bool exists = (down + DOWN <= P::rows || y + down < P::rows) &&
                                        (across + ACROSS * VECTOR <= COLUMNS || x + across < COLUMNS);
                    move(Transfer{first.at(down, slots * P::slot_pitch + across), pixel.offset(down, across),
                                  exists, exists && pixel.is_inside(down, across)});
                }
            }
        }
    }
};
