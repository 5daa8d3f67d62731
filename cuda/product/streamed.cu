// A matrix product for Hopper. Two threads have the TMA fill rings of tiles, and the other warps only
// multiply. A block stays for many jobs, so the next one's tiles arrive while this one's sums are stored.
#include "product/job.cuh"
#include <ptx/tma.cuh>

struct Arguments {
    TensorMap left, right;
    const Value* bias;
    Result* target;
};

constexpr int GROUP = 4 * WARP, THREADS = GROUP + WARPS * WARP;
constexpr int RINGS_BYTES = LEFT_SLOTS * LEFT_BYTES + RIGHT_SLOTS * RIGHT_BYTES;

// One thread's position in a ring of tiles, which go from the copier to the multiplying warps and back.
template <class View, int SLOTS, int SLOT_BYTES> struct Ring {
    char* tiles;
    Barrier* barriers;
    unsigned slot = 0, lap = 0;

    INLINE Barrier& is_full(unsigned slot) const { return barriers[2 * slot]; }
    INLINE Barrier& is_free(unsigned slot) const { return barriers[2 * slot + 1]; }

    INLINE void begin() const {
        for (int slot = 0; slot < SLOTS; slot++) {
            is_full(slot).begin(1);
            is_free(slot).begin(WARPS);
        }
    }

    INLINE void advance() {
        slot = slot == SLOTS - 1 ? 0 : slot + 1;
        lap ^= slot == 0;
    }

    // With BOXES tiles of the view that are neighbours along its lines.
    template <int BOXES>
    INLINE void fill(const TensorMap& map, unsigned batch, unsigned line_tile, unsigned element_tile) {
        const Place<View> line = Place<View>::of_batch(batch) + Lines<View>(line_tile).start;
        int corners[BOXES][DIMENSIONS];
        UNROLL for (int box = 0; box < BOXES; box++) {
            const Place<View> place = line + Elements<View>(element_tile * BOXES + box).start;
            UNROLL for (int i = 0; i < DIMENSIONS; i++)
                corners[box][i] = place.at[View::BOX_ORDER[i]];
        }
        is_free(slot).wait(lap ^ 1);
        is_full(slot).arrive_expecting(BOXES * View::BOX_BYTES);
        UNROLL for (int box = 0; box < BOXES; box++)
            copy_box(tiles + slot * SLOT_BYTES + box * View::BOX_BYTES, map, corners[box], is_full(slot));
        advance();
    }

    INLINE void wait() const { is_full(slot).wait(lap); }
    INLINE const char* tile() const { return tiles + slot * SLOT_BYTES; }

    // Hands back the slot that is BACK before this one.
    template <int BACK> INLINE void release() const {
        __syncwarp();
        if (threadIdx.x % WARP == 0) is_free((slot + SLOTS - BACK) % SLOTS).arrive();
    }
};

using LeftRing = Ring<Left, LEFT_SLOTS, LEFT_BYTES>;
using RightRing = Ring<Right, RIGHT_SLOTS, RIGHT_BYTES>;

template <class Visit> INLINE void for_each_job(int warp, Visit visit) {
#pragma unroll 1
    for (unsigned number = blockIdx.x; number < JOBS; number += gridDim.x)
        visit(Job(number, warp));
}

// Each ring has a thread of its own, so that a patch is asked for as soon as there is room for it.
INLINE void copy_tiles(const Arguments& arguments, LeftRing left, RightRing right) {
    if (threadIdx.x != 0 && threadIdx.x != WARP) return;
    for_each_job(0, [&](const Job& job) {
        Steps steps = {job};
#pragma unroll 1
        for (int number = 0; number < job.steps(); number++) {
            const Step step = steps.next();
            constexpr int PANELS = ceil_div(Tile::COLUMNS, PANEL_COLUMNS);
            if (threadIdx.x != 0) {
                if (step.opens_patch) left.fill<1>(arguments.left, job.batch, job.row_tile, step.patch);
            } else if constexpr (Tile::HAS_PANELS) {
                right.fill<PANELS>(arguments.right, job.batch, step.right_tile, job.column_tile);
            } else {
                right.fill<1>(arguments.right, job.batch, job.column_tile, step.right_tile);
            }
        }
    });
}

INLINE void multiply_tiles(const Arguments& arguments, LeftRing left, RightRing right) {
    const int warp = warp_number() - 4;
    int starts[Sums::ROWS_READ];
    Job(0, warp).find_windows(starts);
    for_each_job(warp, [&](const Job& job) {
        Sums sums;
        job.begin(sums, arguments.bias);
        Steps steps = {job};
#pragma unroll 1
        for (int number = 0; number < job.steps(); number++) {
            const Step step = steps.next();
            if (step.opens_patch) left.wait();
            right.wait();
            const auto row = [&](int i, int byte) {
                return left.tile() + (Swizzled<LEFT_PITCH>::swizzle(starts[i] + step.tap) ^ byte);
            };
            sums.multiply(row, right.tile(), job.column);
            // This step's right tile is still being read, but its patch is in registers.
            if (number > 0) right.release<1>();
            right.advance();
            if (step.closes_patch) {
                left.release<0>();
                left.advance();
            }
        }
        sums.finish();
        right.release<1>();
        job.end(sums, arguments.target);
    });
}

KERNEL __launch_bounds__(THREADS, 1) multiply(const IN_PLACE Arguments arguments) {
    static_assert(Tile::IS_BY_GROUPS && RIGHT_SLOTS >= 2);
    char* const shared = shared_memory<char>();
    Barrier* const barriers = reinterpret_cast<Barrier*>(shared + RINGS_BYTES);
    const LeftRing left = {shared, barriers};
    const RightRing right = {shared + LEFT_SLOTS * LEFT_BYTES, barriers + 2 * LEFT_SLOTS};
    if (threadIdx.x == 0) {
        left.begin();
        right.begin();
        publish_shared();
    }
    __syncthreads();

    // With more than one group multiplying, an even share of the registers would be too few for the sums.
    constexpr int COPYING_REGISTERS = WARPS == 8 ? 40 : 32, MULTIPLYING_REGISTERS = WARPS == 8 ? 232 : 160;
    static_assert(WARPS == 4 || WARPS == 8 || WARPS == 12);
    if (warp_number() < 4) {
        if constexpr (WARPS > 4) shrink_registers<COPYING_REGISTERS>();
        copy_tiles(arguments, left, right);
    } else {
        if constexpr (WARPS > 4) grow_registers<MULTIPLYING_REGISTERS>();
        multiply_tiles(arguments, left, right);
    }
}
