// A matrix product for every card: a block computes one tile, and all its warps both copy and multiply.
// While they multiply one step, the tiles of the next STAGES - 1 are on their way into shared memory.
#include "product/job.cuh"
#include "product/tile_copy.cuh"

struct Arguments {
    const Value *left, *right, *bias;
    Result* target;
};

constexpr int THREADS = WARPS * WARP, AHEAD = STAGES - 1;

// A step's place in the depth: looked up in constant memory if there is a table, or else divided out.
template <class Stretch, bool IS_LISTED> INLINE Stretch depth_of(unsigned tile, const int* table) {
    return IS_LISTED ? Stretch(tile, table) : Stretch(tile);
}

struct Pipeline {
    const Arguments& arguments;
    const Job& job;
    TileCopy<Left, Value, Pitched<LEFT_PITCH>, THREADS, IS_ASYNC> left;
    TileCopy<Right, Value, Sums::RightLayout, THREADS, IS_ASYNC> right;
    Steps to_start = {job}, to_finish = {job};

    static INLINE char* right_tile(unsigned number) {
        return shared_memory<char>() + number % RIGHT_SLOTS * RIGHT_BYTES;
    }

    static INLINE char* patch(const Step& step) {
        return shared_memory<char>() + RIGHT_SLOTS * RIGHT_BYTES + step.patch_turn % LEFT_SLOTS * LEFT_BYTES;
    }

    template <class View> INLINE void start_right(char* tile, unsigned depth) {
        const Place<View> matrix = Place<View>::of_batch(job.batch);
        if constexpr (Tile::IS_SCALAR)
            right.start(tile, arguments.right, matrix,
                        depth_of<Lines<View>, IS_RIGHT_LISTED>(depth, RIGHT_PLACES),
                        Elements<View>(job.column_tile));
        else
            right.start(tile, arguments.right, matrix, Lines<View>(job.column_tile),
                        depth_of<Elements<View>, IS_RIGHT_LISTED>(depth, RIGHT_PLACES));
    }

    // A job's only patch comes with its first step, which spares the main loop the code for it.
    template <bool MAY_BE_FIRST> static INLINE bool opens_patch(const Step& step) {
        return step.opens_patch && (MAY_BE_FIRST || SPLIT_CHUNKS * CHUNK_PATCHES > 1);
    }

    template <bool MAY_BE_FIRST> INLINE void start(int number) {
        const Step step = to_start.next();
        if (opens_patch<MAY_BE_FIRST>(step))
            left.start(patch(step), arguments.left, Place<Left>::of_batch(job.batch),
                       Lines<Left>(job.row_tile),
                       depth_of<Elements<Left>, IS_LEFT_LISTED>(step.patch, LEFT_PLACES));
        start_right<Right>(right_tile(number), step.right_tile);
    }

    template <bool MAY_BE_FIRST> INLINE void finish(int number) {
        const Step step = to_finish.next();
        if (opens_patch<MAY_BE_FIRST>(step)) left.finish(patch(step));
        right.finish(right_tile(number));
    }

    // Waits until the whole block can read all but the newest PENDING steps.
    template <int PENDING> static INLINE void wait() {
        if constexpr (IS_ASYNC) wait_for_copies<PENDING>();
        if constexpr (Tile::IS_BY_GROUPS) publish_shared();
        __syncthreads();
    }
};

KERNEL __launch_bounds__(THREADS, RESIDENT_BLOCKS) multiply(const Arguments arguments) {
    const Job job(blockIdx.x, warp_number());
    const int steps = job.steps();
    Pipeline pipeline = {arguments, job};
#pragma unroll 1
    for (int number = 0; number < AHEAD; number++) {
        if (number < steps) pipeline.start<true>(number);
        if constexpr (IS_ASYNC) group_copies();
        if (number < steps) pipeline.finish<true>(number);
    }
    int starts[Sums::ROWS_READ];
    job.find_windows(starts);
    Sums sums;
    job.begin(sums, arguments.bias);
    Steps to_multiply = {job};

#pragma unroll 1
    for (int number = 0; number < steps; number++) {
        // Past this barrier the step before has been read, so its slot is free for the one ahead.
        Pipeline::wait<greater(AHEAD - 1, 0)>();
        const bool has_next = number + AHEAD < steps;
        if (has_next) pipeline.start<AHEAD == 0>(number + AHEAD);
        if constexpr (IS_ASYNC) group_copies();
        if (AHEAD == 0) {
            pipeline.finish<true>(number);
            Pipeline::wait<0>();
        }
        const Step step = to_multiply.next();
        const char* const tap = Pipeline::patch(step) + step.tap;
        sums.multiply([&](int i, int byte) { return tap + starts[i] + byte; }, Pipeline::right_tile(number),
                      job.column);
        sums.finish();
        if (AHEAD > 0 && has_next) pipeline.finish<false>(number + AHEAD);
    }
    job.end(sums, arguments.target);
}
