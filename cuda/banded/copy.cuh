// The copies between a tensor and its planes in shared memory. Adjacent threads take adjacent memory: in NCHW
// each warp copies its own channel, and in NHWC the whole block works together.
//
// In NHWC a vector has eight channels of one pixel, and a plane needs eight pixels of one channel. So the
// vector of pixel i lies for a moment in the plane of channel i, until each such square is transposed where
// it lies.
#include <ptx/cp_async.cuh>
#include <ptx/mma.cuh>

constexpr bool IS_TRANSPOSED = IS_NHWC && PER_VECTOR == 8 && CHANNELS % 8 == 0 && BLOCK_CHANNELS % 8 == 0;

// Waits until the planes that a warp works on, or that it copies, are complete.
INLINE void sync_planes() { IS_NHWC ? __syncthreads() : __syncwarp(); }

// `P` is a Plane. Each group of eight warps transposes its eight channels, four squares at a time.
template <class P> INLINE void transpose_squares() {
    constexpr int SQUARES = ((P::rows - 1) * P::pitch + (SLOTS - 1) * P::slot_pitch + P::columns) / 8;
    const unsigned lane = threadIdx.x % WARP, group = warp_in_block() / 8 * 8,
                   first = warp_in_block() % 8 * 4;
    const Value* const row = P(0, -P::top, -P::left, group + lane % 8).at(0);
    Value* const word = P(0, -P::top, -P::left, group + lane / 4).at(0, 8 * first + lane % 4 * 2);
    unsigned words[ceil_div(SQUARES, 32)][4];
    UNROLL for (int turn = 0; 32 * turn < SQUARES; turn++) {
        // Past the end, a warp reads its own first square again.
        const bool is_whole = 32 * turn + 32 <= SQUARES,
                   has_square = is_whole || 32 * turn + first + lane / 8 < SQUARES;
        if (is_whole || 32 * turn + first < SQUARES)
            ldmatrix_x4<true>(words[turn], row + 8 * (first + has_square * (lane / 8)) + 8 * 32 * turn);
    }
    __syncwarp();
    UNROLL for (int i = 0; i < 4 * ceil_div(SQUARES, 32); i++) {
        const int further = i / 4 * 32 + i % 4;
        if (further + 28 < SQUARES || further + first < SQUARES)
            *reinterpret_cast<unsigned*>(word + 8 * further) = words[i / 4][i % 4];
    }
}

// ROWS x COLUMNS pixels of each slot of a Plane, from (-TOP, -LEFT) on, as one thread sees them.
template <class P, int TOP, int LEFT, int ROWS, int COLUMNS> struct Copy {
    using Whole = Tensor<CHANNELS, ceil_div(P::height, P::stride_y), ceil_div(P::width, P::stride_x)>;
    // A thread moves one vector at a time, which is DEPTH channels or LENGTH pixels.
    static constexpr int DEPTH = IS_TRANSPOSED ? 8 : 1;
    static constexpr int LENGTH =
        IS_NHWC || P::stride_x > 1 ? 1 : widest_divisor(gcd(P::width, P::region_columns), PER_VECTOR);
    static constexpr int VECTOR = DEPTH * LENGTH;

    // The threads that work together are a box of DEEP x ACROSS x DOWN x BOX_SLOTS, which steps over the
    // slots.
    static constexpr int TEAM = IS_NHWC ? THREADS : WARP, DEEP = IS_NHWC ? BLOCK_CHANNELS / DEPTH : 1;
    static constexpr int ROW_UNITS = ceil_div(ceil_div(COLUMNS, LENGTH), DEPTH);
    static constexpr int STEPS_ACROSS = ceil_div(ROW_UNITS, TEAM / DEEP / DEPTH);
    static constexpr int ACROSS = ceil_div(ROW_UNITS, STEPS_ACROSS) * DEPTH, BOX_ROWS = TEAM / DEEP / ACROSS;
    static constexpr int STEPS_DOWN = ceil_div(ROWS, BOX_ROWS), DOWN = ceil_div(ROWS, STEPS_DOWN);
    static constexpr int BOX_SLOTS = gcd(SLOTS, power_of_two_within(BOX_ROWS / DOWN));

    unsigned member = threadIdx.x % TEAM;
    int channel = IS_NHWC ? member % DEEP * DEPTH : warp_in_block(), x = member / DEEP % ACROSS * LENGTH;
    int y = member / DEEP / ACROSS % DOWN, slot = BOX_SLOTS == 1 ? 0 : member / DEEP / ACROSS / DOWN;

    // Calls move(its place in shared memory, whether that exists, its offset in the tensor, whether that
    // exists) for each of the thread's vectors. All places are constant distances from a few that are
    // computed.
    template <class Move> INLINE void for_each_vector(unsigned first_region, Move move) const {
        const bool has_channel = CHANNELS % BLOCK_CHANNELS == 0 || first_channel() + channel < CHANNELS;
        const P first(slot, y - TOP, x - x % DEPTH - LEFT, channel + x % DEPTH);
        if (member >= DEEP * ACROSS * DOWN * BOX_SLOTS) return;
        UNROLL for (int slots = 0; slots < SLOTS; slots += BOX_SLOTS) {
            const unsigned region = first_region + slot + slots;
            const bool has_plane = has_channel && (ALL_REGIONS % SLOTS == 0 || region < ALL_REGIONS);
            const int top = region % REGIONS / REGIONS_X * P::region_rows + y - TOP;
            const int left = region % REGIONS_X * P::region_columns + x - LEFT;
            const auto offset = [&](int down, int across) {
                if constexpr (P::stride_y > 1 || P::stride_x > 1)
                    return Whole::at(region / REGIONS, first_channel() + channel, (top + down) / P::stride_y,
                                     (left + across) / P::stride_x);
                const int images = REGIONS == 1 ? slots : 0;
                return Whole::at(region / REGIONS - images, first_channel() + channel, top, left) +
                       Whole::at(images, 0, down, across);
            };
#pragma unroll 16
            for (int down = 0; down < ROWS; down += DOWN) {
                UNROLL for (int across = 0; across < COLUMNS; across += ACROSS * LENGTH) {
                    const bool exists = (down + DOWN <= ROWS || y + down < ROWS) &&
                                        (across + ACROSS * LENGTH <= COLUMNS || x + across < COLUMNS);
                    const unsigned row = top + down, column = left + across;
                    const bool is_inside =
                        exists && has_plane && ((REGIONS_Y == 1 && ROWS <= P::height) || row < P::height) &&
                        column < P::width && row % P::stride_y == 0 && column % P::stride_x == 0;
                    move(first.at(down, slots * P::slot_pitch + across), exists, offset(down, across),
                         is_inside);
                }
            }
        }
    }
};

// Starts to fill the slots with the regions from `first_region` on, and their margins. Outside the tensor are
// zeros.
template <class P> INLINE void start_loading(const Value* tensor, unsigned first_region) {
    using WithMargin = Copy<P, P::top, P::left, P::rows, P::columns>;
    constexpr int BYTES = WithMargin::VECTOR * sizeof(Value);
    WithMargin().for_each_vector(first_region, [&](Value* place, bool exists, Offset offset, bool is_inside) {
        if constexpr (HAS_CP_ASYNC && BYTES >= 4) {
            if (exists) cp_async<BYTES>(place, tensor + offset, is_inside);
        } else {
            Packed<Value, WithMargin::VECTOR> vector = {};
            if (is_inside) vector.read(tensor + offset);
            if (exists) vector.write(place);
        }
    });
}

// Waits until the planes whose loads were started can be read.
template <class... Planes> INLINE void finish_loading() {
    if constexpr (HAS_CP_ASYNC) {
        cp_async_commit_group();
        cp_async_wait_group<0>();
    }
    sync_planes();
    if constexpr (IS_TRANSPOSED) {
        (transpose_squares<Planes>(), ...);
        __syncthreads();
    }
}

// An NHWC block has its SM almost to itself, so nothing hides its wait for DRAM. While it computes, it and
// the blocks with the other channels therefore bring into L2 the rows that the SMs will load next.
template <class P> INLINE void prefetch_next(const Value* tensor, unsigned first_region) {
    constexpr bool IS_WANTED =
        IS_NHWC && RESIDENT_SPLITS > 0 && CHANNELS % PER_VECTOR == 0 && P::stride_y * P::stride_x == 1;
    for (unsigned i = threadIdx.x * CHANNEL_BLOCKS + blockIdx.x % CHANNEL_BLOCKS;
         IS_WANTED && i < SLOTS * P::rows; i += THREADS * CHANNEL_BLOCKS) {
        const unsigned region = first_region + RESIDENT_SPLITS * SLOTS + i / P::rows;
        const unsigned y = region % REGIONS / REGIONS_X * P::region_rows + i % P::rows - P::top;
        const int x = region % REGIONS_X * P::region_columns - P::left, first = greater(x, 0),
                  end = lesser(x + P::columns, P::width);
        if (region < ALL_REGIONS && y < P::height && first < end)
            cp_async_bulk_prefetch(
                tensor + Tensor<CHANNELS, P::height, P::width>::at(region / REGIONS, 0, y, first),
                (end - first) * CHANNELS * sizeof(Value));
    }
}

// Stores the regions once every warp has finished them. That spoils the planes.
template <class P> INLINE void store_planes(Value* tensor, unsigned first_region) {
    using Region = Copy<P, 0, 0, P::region_rows, P::region_columns>;
    sync_planes();
    if constexpr (IS_TRANSPOSED) {
        transpose_squares<P>();
        __syncthreads();
    }
    Region().for_each_vector(first_region, [&](Value* place, bool exists, Offset offset, bool is_inside) {
        Packed<Value, Region::VECTOR> vector = {};
        if (exists) vector.read(place);
        if (is_inside) vector.write_global(tensor + offset);
    });
}
