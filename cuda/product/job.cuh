// One tile of target = left * right + bias: where it lies, its steps, and how its sums begin and end.
//
// The left operand comes in patches, each of which serves one step or several. For a convolution a patch
// is a piece of the input, a row's window begins at its place in `Starts`, and each step reads one tap.
// The depth comes in chunks, each with the patches and steps that SCHEDULE lists. With IS_SPARSE each
// step has a patch of its own, and a job leaves out those that are all padding.
#include "product/sums.cuh"
#include "product/view.cuh"

using Sums = SumsOf<Value, Tile>;

constexpr int WARPS_DOWN = Tile::ROWS / Tile::WARP_ROWS,
              WARPS = WARPS_DOWN * (Tile::COLUMNS / Tile::WARP_COLUMNS);
constexpr int SIZE = sizeof(Value);

struct Step {
    // Both count from the start of the whole depth.
    unsigned patch, right_tile;
    // Goes up by one with each patch that the job takes.
    unsigned patch_turn;
    // From each window's start to this step's values, in bytes.
    int tap;
    bool opens_patch, closes_patch;
};

struct Job {
    unsigned split, batch, row_tile, column_tile;
    // With IS_SPARSE, a bit for each step of a chunk that is taken.
    unsigned taken;
    // This warp's corner within the tile.
    int row, column;

    // Neighbouring jobs share their rows, which are the larger operand and so stay in L2. Sparse jobs are of
    // many lengths, and SPARSE_JOBS has them in an order that loads the multiprocessors evenly.
    INLINE Job(unsigned turn, int warp)
        : row(warp % WARPS_DOWN * Tile::WARP_ROWS), column(warp / WARPS_DOWN * Tile::WARP_COLUMNS) {
        const unsigned number = IS_SPARSE ? SPARSE_JOBS[2 * turn] : turn;
        taken = IS_SPARSE ? SPARSE_JOBS[2 * turn + 1] : 0;
        split = number / COLUMN_TILES / ROW_TILES / BATCHES;
        batch = number / COLUMN_TILES / ROW_TILES % BATCHES;
        row_tile = number / COLUMN_TILES % ROW_TILES;
        column_tile = number % COLUMN_TILES;
    }

    INLINE int steps() const {
        const int chunks =
            CHUNKS % SPLIT_CHUNKS == 0 ? SPLIT_CHUNKS : lesser(SPLIT_CHUNKS, CHUNKS - split * SPLIT_CHUNKS);
        return chunks * (IS_SPARSE ? __popc(taken) : CHUNK_STEPS);
    }

    // Where in a patch each row that this lane reads begins, in bytes.
    INLINE void find_windows(int (&starts)[Sums::ROWS_READ]) const {
        UNROLL for (int i = 0; i < Sums::ROWS_READ; i++) {
            const Place<Starts> start = Place<Starts>::of<Starts::Lines>(row + Sums::row_read(i));
            starts[i] = (start.is_valid ? start.offset * SIZE : 0) + Sums::byte_read();
        }
    }

    INLINE void begin(Sums& sums, const Value* bias) const {
        const Lines<Bias> lines(row_tile);
        const Elements<Bias> elements(column_tile);
        sums.for_each_run([&](int down, int across, float* run) {
            Packed<Value, Sums::RUN> first = {};
            if (HAS_BIAS)
                first = read_run<Sums::RUN>(bias, Place<Bias>::of_batch(batch) + lines[row + down], elements,
                                            column + across);
            UNROLL for (int i = 0; i < Sums::RUN; i++)
                run[i] = first[i];
        });
    }

    INLINE void end(Sums& sums, Result* target) const {
        const Place<Target> matrix = Place<Target>::of_batch(split * BATCHES + batch);
        const Lines<Target> lines(row_tile);
        const Elements<Target> elements(column_tile);
        sums.for_each_result<Result, Target::WIDTH>([&](int down, int across, const auto& run) {
            write_run(target, matrix + lines[row + down], elements, column + across, run);
        });
    }
};

// A job's steps, one after the other.
struct Steps {
    const Job& job;
    unsigned count = 0;
    // With IS_SPARSE: the chunks that are done, and the steps that are left of the next.
    unsigned chunks = 0, ahead = job.taken;

    INLINE Step next() {
        const unsigned number = count++;
        const unsigned chunk = job.split * SPLIT_CHUNKS + (IS_SPARSE ? chunks : number / CHUNK_STEPS);
        if (IS_SPARSE) {
            const unsigned tile = chunk * CHUNK_STEPS + __ffs(ahead) - 1;
            ahead &= ahead - 1;
            if (ahead == 0) chunks++, ahead = job.taken;
            return {tile, tile, number, 0, true, true};
        }
        if (CHUNK_STEPS == 1) return {chunk, chunk, chunk, 0, true, true};
        const int* const listed = SCHEDULE + number % CHUNK_STEPS * 4;
        const unsigned patch = chunk * CHUNK_PATCHES + listed[0];
        return {patch, chunk * CHUNK_STEPS + listed[1], patch, listed[2] * SIZE, bool(listed[3] & 1),
                bool(listed[3] & 2)};
    }
};
