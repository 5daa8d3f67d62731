// A warp's MMA on tensor cores, with the interface of `SimtMma`. A K slice is the 32 bytes of K that one
// instruction takes. As a rule A goes through registers, where each lane brings its own address, so its rows
// may lie anywhere and overlap, as the windows of a convolution do.
#pragma once
#include "gemm/shared_layout.cuh"
#include <ptx/mma.cuh>
#include <ptx/wgmma.cuh>

// The fragments that mma.sync and wgmma have in common. The warp tile is MMAS_M x MMAS_N tiles of 16 x 8.
template <class T, class Tile> struct Fragments {
    static constexpr int VECTOR = 2, SLICE_BYTES = 32, SLICES = Tile::BLOCK_K * sizeof(T) / SLICE_BYTES;
    static constexpr int MMAS_M = Tile::WARP_M / 16, MMAS_N = Tile::WARP_N / 8;
    static_assert(Tile::WARP_M % 16 == 0 && Tile::WARP_N % 16 == 0, "ldmatrix loads 16 rows at a time");

    // ldmatrix transposes an M-major A of 16 bits. It cannot do so for TF32, which is read value by value.
    static constexpr bool IS_A_TRANSPOSED = Tile::IS_A_M_MAJOR && sizeof(T) == 2;
    static constexpr bool IS_A_SCALAR = Tile::IS_A_M_MAJOR && sizeof(T) == 4;
    static constexpr int A_ROWS = IS_A_SCALAR ? 2 * MMAS_M : MMAS_M;

    static INLINE int a_row(int i) {
        const int lane = threadIdx.x % WARP;
        return IS_A_SCALAR ? lane / 4 + 8 * i : (IS_A_TRANSPOSED ? lane & 8 : lane % 16) + 16 * i;
    }
    static INLINE int a_byte() {
        const int lane = threadIdx.x % WARP;
        return IS_A_SCALAR ? lane % 4 * 4 : lane / 16 * 16 + (IS_A_TRANSPOSED ? lane % 8 * 2 : 0);
    }

    static_assert(!Tile::IS_B_N_MAJOR || (sizeof(T) == 2 && Tile::WARP_N % Tile::PANEL_N == 0),
                  "only 16-bit types are transposed, and a warp's columns begin a panel");
    static constexpr int B_ROW_BYTES = Tile::IS_B_N_MAJOR ? 2 * Tile::PANEL_N : SLICES * SLICE_BYTES;
    static constexpr int B_PANEL_BYTES = Tile::BLOCK_K * B_ROW_BYTES;
    static constexpr int B_SLICE_STRIDE = Tile::IS_B_N_MAJOR ? 16 * B_ROW_BYTES : SLICE_BYTES;
    using LayoutB =
        Either<Tile::IS_B_N_MAJOR, Panelled<Swizzled<B_ROW_BYTES>, B_PANEL_BYTES>, Swizzled<B_ROW_BYTES>>;

    float accumulators[MMAS_M][MMAS_N * 4];

    template <class AtA> static INLINE void load_a(unsigned (&words)[4], AtA a_at, int m, int byte) {
        if constexpr (IS_A_SCALAR) {
            UNROLL for (int i = 0; i < 4; i++)
                words[i] = *reinterpret_cast<const unsigned*>(a_at(2 * m + i % 2, byte + i / 2 * 16));
        } else {
            ldmatrix_x4<IS_A_TRANSPOSED>(words, a_at(m, byte));
        }
        round_to_tf32(words);
    }

    // Tensor cores truncate to TF32. Adding half of its last place first makes that round to nearest.
    static INLINE void round_to_tf32(unsigned (&words)[4]) {
        if constexpr (IS_SAME<T, float>) {
            UNROLL for (unsigned& word : words)
                word = __float_as_uint(__uint_as_float(word) + __uint_as_float(word & 0xff800000) * 0x1p-11f);
        }
    }

    static INLINE Packed<float, 4> copy_of(const float* of) { return Packed<float, 4>::of(of); }

    // All of them, or those from column `begin` to before `end`.
    template <class Visit>
    INLINE void for_each_accumulator(Visit visit, int begin = 0, int end = Tile::WARP_N) {
        for_each_row([&](int row, float* first) {
            UNROLL for (int n = begin / 8; n < end / 8; n++)
                visit(row, 8 * n + threadIdx.x % 4 * VECTOR, first + 4 * n);
        });
    }

    template <class Result, int ALIGNMENT, class Visit> INLINE void for_each_result(Visit visit) {
        if constexpr (ALIGNMENT < 8 || MMAS_N % 4 != 0) {
            for_each_accumulator(
                [&](int m, int n, float* pair) { visit(m, n, Packed<Result, VECTOR>::of(pair)); });
        } else {
            // Each of four lanes has two columns of four MMA tiles. After a transposition it has all eight
            // columns of one, which it stores as 16 bytes.
            for_each_row([&](int row, float* first) {
                UNROLL for (int n = 0; n < MMAS_N; n += 4) {
                    Packed<Result, 8> vector = {};
                    UNROLL for (int i = 0; i < 4; i++)
                        vector.insert(VECTOR * i, Packed<Result, VECTOR>::of(first + 4 * (n + i)));
                    transpose_among_four_lanes(vector.words.at);
                    visit(row, 8 * (n + threadIdx.x % 4), vector);
                }
            });
        }
    }

  private:
    template <class Visit> INLINE void for_each_row(Visit visit) {
        UNROLL for (int half = 0; half < 2 * MMAS_M; half++)
            visit(threadIdx.x % WARP / 4 + 8 * half, accumulators[half / 2] + half % 2 * VECTOR);
    }

    static INLINE void transpose_among_four_lanes(unsigned (&words)[4]) {
        UNROLL for (int bit = 1; bit <= 2; bit++) {
            const bool is_upper = threadIdx.x & bit;
            UNROLL for (int lower = 0; lower < 4; lower++) {
                if (lower & bit) continue;
                const unsigned got = shuffle_xor(is_upper ? words[lower] : words[lower + bit], bit);
                words[lower] = is_upper ? got : words[lower];
                words[lower + bit] = is_upper ? words[lower + bit] : got;
            }
        }
    }
};

// By mma.sync, from sm_75 on.
template <class T, class Tile> struct WarpMma : Fragments<T, Tile> {
    using Base = Fragments<T, Tile>;

    template <class AtA> INLINE void accumulate(AtA a_at, const char* b_tile, int warp_n) {
        const int lane = threadIdx.x % WARP, b_row = warp_n + lane % 8 + lane / 16 * 8;
        const int reversal = Tile::IS_ZIGZAG && blockIdx.x % 2 ? Base::SLICES - 1 : 0;
        UNROLL for (int slice = 0; slice < Base::SLICES; slice++) {
            const int byte = (slice ^ reversal) * Base::SLICE_BYTES;
            unsigned a[Base::MMAS_M][4];
            UNROLL for (int m = 0; m < Base::MMAS_M; m++)
                Base::load_a(a[m], a_at, m, byte);
            UNROLL for (int n = 0; n < Base::MMAS_N; n += 2) {
                unsigned b[4];
                const int offset =
                    Tile::IS_B_N_MAJOR
                        ? Base::LayoutB::at(lane % 16, 2 * warp_n + 16 * (n + lane / 16)) +
                              slice * Base::B_SLICE_STRIDE
                        : Base::LayoutB::at(b_row, byte + lane / 8 % 2 * 16) + 8 * n * Base::B_ROW_BYTES;
                ldmatrix_x4<Tile::IS_B_N_MAJOR>(b, b_tile + offset);
                Base::round_to_tf32(b);
                UNROLL for (int m = 0; m < Base::MMAS_M; m++) {
                    mma_sync_m16n8<T>(this->accumulators[m] + 4 * n, a[m], b);
                    mma_sync_m16n8<T>(this->accumulators[m] + 4 * n + 4, a[m], b + 2);
                }
            }
        }
    }

    INLINE void wait() {}
};

// By wgmma, on sm_90a, with B in shared memory. When either way of accumulating returns, its last
// commit group is still running, and every earlier one has finished.
template <class T, class Tile> struct WarpgroupMma : Fragments<T, Tile> {
    using Base = Fragments<T, Tile>;

    template <class AtA> INLINE void accumulate(AtA a_at, const char* b_tile, int warp_n) {
        const Descriptor b = b_descriptor(b_tile, warp_n);
        UNROLL for (int first = 0; first < Base::SLICES; first += PER_COMMIT) {
            // A group that takes the same set of registers as the one before must wait for that to finish.
            constexpr int GROUPS = ceil_div(Base::SLICES, PER_COMMIT);
            if (SETS == 1 || (first == 0 && GROUPS % 2 == 1)) wgmma_wait_group<0>();
            const auto for_each_fragment = [&](auto visit) {
                UNROLL for (int i = 0; i < PER_COMMIT * Base::MMAS_M; i++) {
                    const int slice = first + i / Base::MMAS_M, m = i % Base::MMAS_M;
                    if (slice < Base::SLICES) visit(slice, m, a[slice % (SETS * PER_COMMIT)][m]);
                }
            };
            for_each_fragment([&](int slice, int m, auto& words) {
                Base::load_a(words, a_at, m, slice * Base::SLICE_BYTES);
            });
            wgmma_fence();
            for_each_fragment([&](int slice, int m, auto& words) { multiply(slice, m, words, b); });
            wgmma_commit_group();
            wgmma_wait_group<1>();
        }
    }

    // For an A whose rows lie one after another, swizzled as B's are. wgmma reads it where it is, so no warp waits
    // for its fragments. `a_rows` is the first of the warpgroup's 64.
    INLINE void accumulate_in_place(const char* a_rows, const char* b_tile, int warp_n) {
        const Descriptor a = smem_descriptor<K_BYTES>(a_rows), b = b_descriptor(b_tile, warp_n);
        wgmma_fence();
        UNROLL for (int slice = 0; slice < Base::SLICES; slice++)
            multiply(slice, 0, a + slice * Base::SLICE_BYTES / 16, b);
        wgmma_commit_group();
        wgmma_wait_group<1>();
    }

    // Waits until the accumulators can be read, and B's tile overwritten.
    INLINE void wait() {
        wgmma_wait_group<0>();
        UNROLL for (auto& row : this->accumulators) {
            UNROLL for (float& accumulator : row)
                fence_operand(accumulator);
        }
    }

  private:
    static constexpr int PER_COMMIT = Tile::SLICES_PER_COMMIT, SETS = Tile::A_REGISTER_SETS;
    // The compiler refuses a wider instruction in a block of 512 threads.
    static constexpr int N = Tile::WARP_N > 192 ? Tile::WARP_N / 2 : Tile::WARP_N;
    static constexpr int K_BYTES = Tile::BLOCK_K * sizeof(T);
    unsigned a[SETS * PER_COMMIT][Base::MMAS_M][4];

    // A column that begins a panel is as far into an N-major tile as into a K-major one.
    static INLINE Descriptor b_descriptor(const char* b_tile, int warp_n) {
        constexpr int LEADING_BYTES = Tile::IS_B_N_MAJOR ? Base::B_PANEL_BYTES : 16;
        return smem_descriptor<Base::B_ROW_BYTES, LEADING_BYTES>(b_tile + warp_n * K_BYTES);
    }

    template <class A> INLINE void multiply(int slice, int m, const A& a, Descriptor b) {
        UNROLL for (int n = 0; n < Tile::WARP_N; n += N) {
            const int offset = slice * Base::B_SLICE_STRIDE + n * K_BYTES;
            wgmma_mma_async<T, N, Tile::IS_B_N_MAJOR>(this->accumulators[m] + n / 2, a, b + offset / 16);
        }
    }
};
