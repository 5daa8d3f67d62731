// Winograd's transforms and products in one kernel, so that no transformed value reaches DRAM. A block has
// one tile of the product at every point of the transform. Its first warps transform the next step's
// operands into shared memory while the others multiply this step's, each at a few of the points.
#include "product/sums.cuh"
#include "product/tile_copy.cuh"
#include "winograd/transform.cuh"

struct Arguments {
    const Value *left, *right, *bias;
    Value* target;
};

// Beside the sums of several points, an unrolled loop would run out of registers.
using Sums = SumsOf<Value, Tile, 1>;

constexpr int SIDE = LeftMatrix::ROWS, POINTS = SIDE * SIDE, SIZE = sizeof(Value);
constexpr int LOADERS = LOADING_WARPS * WARP, THREADS = LOADERS + POINTS / WARP_POINTS * WARP;
static_assert(POINTS % WARP_POINTS == 0 && Tile::WARP_ROWS == Tile::ROWS &&
              Tile::WARP_COLUMNS == Tile::COLUMNS);

// Shared memory has two stages, each with a left and a right tile for every point. The sums replace them.
INLINE char* left_tile(int step, int point) {
    return shared_memory<char>() + (step % 2 * POINTS + point) * (LEFT_BYTES + RIGHT_BYTES);
}
INLINE char* right_tile(int step, int point) { return left_tile(step, point) + LEFT_BYTES; }
INLINE float* sum_at(int point, int row, int column) {
    return shared_memory<float>() + (point * Tile::ROWS + row) * SUMS_PITCH + column;
}

struct Job {
    unsigned batch = blockIdx.x / COLUMN_TILES / ROW_TILES;
    unsigned row_tile = blockIdx.x / COLUMN_TILES % ROW_TILES, column_tile = blockIdx.x % COLUMN_TILES;

    template <class View>
    INLINE Place<View> corner(unsigned line_tile, int line, unsigned element_tile, int element) const {
        return Place<View>::of_batch(batch) + Lines<View>(line_tile)[line] +
               Elements<View>(element_tile)[element];
    }

    // The right operand's lines are its depth on CUDA cores, and its columns on tensor cores.
    INLINE unsigned right_lines(int step) const { return Tile::IS_SCALAR ? step : column_tile; }
    INLINE unsigned right_elements(int step) const { return Tile::IS_SCALAR ? column_tile : step; }
};

// The entries of a view's tile, numbered as memory runs.
template <class View> struct Entry {
    static constexpr int LINES = View::Lines::TILE, LENGTH = View::Elements::TILE, COUNT = LINES * LENGTH;
    int line, element;

    INLINE explicit Entry(unsigned i)
        : line(View::IS_ALONG_LINES ? i % LINES : i / LENGTH),
          element(View::IS_ALONG_LINES ? i / LINES : i % LENGTH) {}
};

// A loader takes RUN squares at a time, so that it waits for memory less often. Where those are neighbours
// along a line, in memory too, they move as vectors.
template <class View, class Matrix, class Layout>
INLINE void transform_tile(char* first_point, const Value* array, const Job& job, unsigned line_tile,
                           unsigned element_tile) {
    constexpr int ENTRIES = Entry<View>::COUNT, RUN = ENTRIES % (2 * LOADERS) == 0 ? 2 : 1;
    constexpr int WIDTH = View::IS_ALONG_LINES ? 1 : lesser(RUN, View::WIDTH), PARTS = RUN / WIDTH;
#pragma unroll 1
    for (unsigned first = threadIdx.x * WIDTH; first < ENTRIES; first += RUN * LOADERS) {
        Squares<Matrix::COLUMNS, WIDTH> squares[PARTS];
        UNROLL for (int part = 0; part < PARTS; part++) {
            const Entry<View> entry(first + part * LOADERS);
            squares[part].read(array, job.corner<View>(line_tile, entry.line, element_tile, entry.element));
        }
        UNROLL for (int part = 0; part < PARTS; part++) {
            const Entry<View> entry(first + part * LOADERS);
            char* const target = first_point + Layout::at(entry.line, entry.element * SIZE);
            squares[part].template transformed_by<Matrix>().for_each_point([&](int y, int x, float* run) {
                char* const point = target + (y * SIDE + x) * (LEFT_BYTES + RIGHT_BYTES);
                Packed<Value, WIDTH>::of(run).write(reinterpret_cast<Value*>(point));
            });
        }
    }
}

// Filters that were transformed beforehand are only copied, a point a warp.
template <class View> INLINE void copy_right_tiles(int step, const Value* array, const Job& job) {
    TileCopy<View, Value, Sums::RightLayout, WARP, IS_ASYNC> copy;
#pragma unroll 3
    for (int point = warp_number(); point < POINTS; point += LOADING_WARPS) {
        copy.start(right_tile(step, point), array, Place<View>::of_batch(job.batch * POINTS + point),
                   Lines<View>(job.right_lines(step)), Elements<View>(job.right_elements(step)));
        copy.finish(right_tile(step, point));
    }
    if constexpr (IS_ASYNC) group_copies();
}

template <class View> INLINE void load_steps(const Arguments& arguments, const Job& job) {
#pragma unroll 1
    for (int step = 0; step < STEPS; step++) {
        if constexpr (IS_RIGHT_TRANSFORMED)
            copy_right_tiles<View>(step, arguments.right, job);
        else
            transform_tile<View, RightMatrix, Sums::RightLayout>(
                right_tile(step, 0), arguments.right, job, job.right_lines(step), job.right_elements(step));
        transform_tile<Left, LeftMatrix, Pitched<LEFT_PITCH>>(left_tile(step, 0), arguments.left, job,
                                                              job.row_tile, step);
        if constexpr (IS_ASYNC) wait_for_copies<0>();
        meet_block();
    }
    meet_block();
}

INLINE void multiply_steps() {
    const int first_point = (warp_number() - LOADING_WARPS) * WARP_POINTS;
    Sums sums[WARP_POINTS] = {};
    meet_block();
#pragma unroll 1
    for (int step = 0; step < STEPS; step++) {
        UNROLL for (int i = 0; i < WARP_POINTS; i++) {
            const char* const left = left_tile(step, first_point + i) + Sums::byte_read();
            sums[i].multiply(
                [&](int row, int byte) { return left + Sums::row_read(row) * LEFT_PITCH + byte; },
                right_tile(step, first_point + i), 0);
        }
        meet_block();
    }
    UNROLL for (int i = 0; i < WARP_POINTS; i++)
        sums[i].template for_each_result<float, Sums::RUN>([&](int row, int column, const auto& run) {
            run.write(sum_at(first_point + i, row, column));
        });
}

KERNEL __launch_bounds__(THREADS, RESIDENT_BLOCKS) convolve(const Arguments arguments) {
    const Job job;
    if (warp_number() < LOADING_WARPS)
        load_steps<Right>(arguments, job);
    else
        multiply_steps();
    __syncthreads();

#pragma unroll 1
    for (unsigned i = threadIdx.x; i < Entry<Target>::COUNT; i += THREADS) {
        const auto [row, column] = Entry<Target>(i);
        Square<SIDE> sums;
        UNROLL for (int point = 0; point < POINTS; point++)
            sums.at[point / SIDE][point % SIDE] = *sum_at(point, row, column);
        auto square = transformed<TargetMatrix>(sums);
        if (HAS_BIAS)
            add_bias(square, arguments.bias, job.corner<Bias>(job.row_tile, row, job.column_tile, column));
        write_square(arguments.target, job.corner<Target>(job.row_tile, row, job.column_tile, column),
                     square);
    }
}
