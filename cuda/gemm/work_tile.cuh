// What the two GEMM kernels share: a work tile of C = A * B^T + bias, with its K iterations, its bias
// and its end. A is M x K, B is N x K and C is M x N.
//
// A comes into shared memory in patches. In a plain GEMM a patch is a BLOCK_M x BLOCK_K tile. In an implicit
// GEMM it is the piece of the input under the tile's windows, which the filter's taps read at their own
// offsets. K is cut into K blocks, which all have the same patches and iterations.
//
// The plan supplies the constants at the head of output_tile.cuh, and:
//   ViewA, ViewB             where A's patches and B's tiles lie (view.cuh). If A is M-major the rows of
//                            ViewA run along K, and so do those of ViewB on CUDA cores or if B is N-major
//   ViewBias                 where the bias lies; it is read only with HAS_BIAS
//   K_BLOCKS                 the K blocks in all, of which a split tile takes K_BLOCKS_PER_SPLIT
//   K_SCHEDULE               a K block's ITERATIONS_PER_K_BLOCK iterations, over PATCHES_PER_K_BLOCK patches.
//                            Each is (patch, B tile, offset in the patch, opens it + 2 * closes it)
//   Windows                  a view of where in a patch each row and column of an iteration's A lies
//   IS_SLIDING               patches overlap: the rows of `Windows` are all of M, and give rows of ViewA
//   SKIPS_PADDING            each tap has a patch of its own, and a tile skips those that are all padding
//   TILE_ORDER               with SKIPS_PADDING, (work tile, bit mask of its taps) in the order of launch
//   A_STAGES, B_STAGES       the pipeline stages in shared memory, of A_STAGE_BYTES and B_STAGE_BYTES each
//   A_PITCH                  the bytes from one row of a patch to the next
//   A_PANELS, A_PANEL_BYTES  into how many panels those rows are cut, and the bytes from one to the next
#include "gemm/output_tile.cuh"

constexpr int VALUE_BYTES = sizeof(Value);
static_assert(!Tile::IS_WGMMA || WARPS_M % 4 == 0, "a warpgroup's four warps share their columns of B");
static_assert(!SKIPS_PADDING || ITERATIONS_PER_K_BLOCK < 32, "a tile's taps are the bits of one word");

using LayoutA = Either<A_PANELS == 1, Pitched<A_PITCH>, Panelled<Pitched<A_PITCH>, A_PANEL_BYTES>>;

struct KIteration {
    // Both are counted from the start of K.
    unsigned patch, b_tile;
    // Goes up by one with each patch that the work tile loads, and so chooses A's pipeline stage.
    unsigned patch_serial;
    // The bytes from each window's start to this iteration's values.
    int tap_offset;
    // Whether it is the first and the last iteration to read its patch.
    bool opens_patch, closes_patch;
};

// A tile of C, and the part of K that one block takes for it.
struct WorkTile : OutputTile {
    // The whole tiles come first, then the first split of every other tile, then the second, and so on.
    unsigned index;
    // With SKIPS_PADDING, a bit for each filter tap that touches more than padding.
    unsigned taps;

    // Tiles that skip padding differ in length, and TILE_ORDER spreads them evenly over the SMs.
    static INLINE WorkTile at(unsigned position, int warp) {
        const unsigned index = SKIPS_PADDING ? TILE_ORDER[2 * position] : position;
        const unsigned tile = index - split_of(index) * SPLIT_TILES;
        return {OutputTile(tile, warp), index, SKIPS_PADDING ? TILE_ORDER[2 * position + 1] : 0u};
    }

    static INLINE bool is_split(unsigned index) {
        return WHOLE_TILES == 0 || (SPLIT_TILES > 0 && int(index) >= WHOLE_TILES);
    }

    static INLINE unsigned split_of(unsigned index) {
        return is_split(index) ? (index - WHOLE_TILES) / unsigned(greater(SPLIT_TILES, 1)) : 0;
    }

    INLINE unsigned first_k_block() const { return split_of(index) * K_BLOCKS_PER_SPLIT; }

    INLINE int k_iterations() const {
        constexpr int MOST = K_BLOCKS_PER_SPLIT;
        const int of_split = K_BLOCKS % MOST == 0 ? MOST : lesser(MOST, K_BLOCKS - first_k_block());
        const int k_blocks = is_split(index) ? of_split : K_BLOCKS;
        return k_blocks * (SKIPS_PADDING ? __popc(taps) : ITERATIONS_PER_K_BLOCK);
    }

    // The rows and the column tile of ViewA that an iteration's patch has.
    INLINE TileRows<ViewA> patch_rows(const KIteration& iteration) const {
        if (IS_SLIDING) return TileRows<ViewA>::starting_at(window(m_tile * Tile::BLOCK_M).offset);
        return TileRows<ViewA>(Tile::IS_A_M_MAJOR ? iteration.patch : m_tile);
    }
    INLINE unsigned patch_column_tile(const KIteration& iteration) const {
        return Tile::IS_A_M_MAJOR ? m_tile : iteration.patch;
    }

    // The byte in a patch at which each row of A that this lane reads begins.
    INLINE void find_windows(int (&starts)[Mma::A_ROWS]) const {
        const unsigned first = IS_SLIDING ? m_tile * Tile::BLOCK_M : 0;
        UNROLL for (int i = 0; i < Mma::A_ROWS; i++) {
            const Coord<Windows> start = window(first + warp_m + Mma::a_row(i));
            const int bytes = (start.offset - window(first).offset) * (IS_SLIDING ? A_PITCH : VALUE_BYTES);
            starts[i] = (start.is_valid ? bytes : 0) + (Tile::IS_A_M_MAJOR ? 0 : Mma::a_byte());
        }
    }

    // From there to what this lane reads, `byte` bytes of K into an iteration.
    static INLINE int along_k(int byte) {
        if (!Tile::IS_A_M_MAJOR) return byte;
        const unsigned k = unsigned(byte + Mma::a_byte()) / VALUE_BYTES;
        return Coord<Windows>::of<Windows::Columns, Tile::BLOCK_K>(k).offset * VALUE_BYTES;
    }

    static INLINE void clear(Mma& mma) {
        mma.for_each_accumulator([](int, int, float* accumulators) {
            UNROLL for (int i = 0; i < Mma::VECTOR; i++)
                accumulators[i] = 0;
        });
    }

    // Only a tile's first split adds it.
    INLINE void add_bias(Mma& mma, const Value* bias) const {
        if (!HAS_BIAS || split_of(index) > 0) return;
        const TileRows<ViewBias> rows(m_tile);
        const TileColumns<ViewBias> columns(n_tile);
        mma.for_each_accumulator([&](int m, int n, float* accumulators) {
            const Coord<ViewBias> row = Coord<ViewBias>::of_batch(batch) + rows[warp_m + m];
            const Packed<Value, Mma::VECTOR> values =
                load_vector<Mma::VECTOR>(bias, row, columns, warp_n + n);
            UNROLL for (int i = 0; i < Mma::VECTOR; i++)
                accumulators[i] += values[i];
        });
    }

    template <int GROUP> INLINE void store(Mma& mma, Result* c, PartialSums* partials, float* staging) const {
        if (!is_split(index)) return epilogue<GROUP>(mma, c, staging);
        partials += (index - WHOLE_TILES) * PARTIALS;
        for_each_partial(mma, [&](int i, const float* sums) {
            Mma::copy_of(sums).write_global(reinterpret_cast<float*>(partials + i));
        });
    }

  private:
    static INLINE Coord<Windows> window(unsigned row) { return Coord<Windows>::of<Windows::Rows>(row); }
};

struct KIterator {
    const WorkTile& work;
    unsigned count = 0;
    // With SKIPS_PADDING, `remaining_taps` is a bit mask of the taps still to run in the current K block.
    unsigned k_blocks_done = 0, remaining_taps = work.taps;

    INLINE KIteration next() {
        constexpr int PER_BLOCK = ITERATIONS_PER_K_BLOCK;
        const unsigned k = count++;
        const unsigned k_block = work.first_k_block() + (SKIPS_PADDING ? k_blocks_done : k / PER_BLOCK);
        if (SKIPS_PADDING) {
            const unsigned tile = k_block * PER_BLOCK + __ffs(remaining_taps) - 1;
            remaining_taps &= remaining_taps - 1;
            if (remaining_taps == 0) k_blocks_done++, remaining_taps = work.taps;
            return {tile, tile, k, 0, true, true};
        }
        if (PER_BLOCK == 1) return {k_block, k_block, k_block, 0, true, true};
        const int* const entry = K_SCHEDULE + k % PER_BLOCK * 4;
        const unsigned patch = k_block * PATCHES_PER_K_BLOCK + entry[0];
        return {patch,
                k_block * PER_BLOCK + entry[1],
                patch,
                entry[2] * VALUE_BYTES,
                bool(entry[3] & 1),
                bool(entry[3] & 2)};
    }
};
