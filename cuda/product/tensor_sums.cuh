// A warp's share of a matrix product on tensor cores, with the interface of `ScalarSums`. Both tiles have
// their depth along their lines. The left one is read a row at a time, so its rows may lie anywhere and
// overlap, as the windows of a convolution do.
#pragma once
#include "product/layout.cuh"
#include <ptx/mma.cuh>
#include <ptx/wgmma.cuh>

// What mma.sync and wgmma have in common: which lane holds which value.
template <class T, class Tile> struct Fragments {
    static constexpr int RUN = 2, SLICE_BYTES = 32, SLICES = Tile::DEPTH * sizeof(T) / SLICE_BYTES;
    static constexpr int BANDS = Tile::WARP_ROWS / 16, OCTETS = Tile::WARP_COLUMNS / 8;
    static_assert(Tile::WARP_ROWS % 16 == 0 && Tile::WARP_COLUMNS % 16 == 0);

    static constexpr int ROWS_READ = BANDS;
    static INLINE int row_read(int band) { return threadIdx.x % 16 + 16 * band; }
    static INLINE int byte_read() { return threadIdx.x % WARP / 16 * 16; }

    using RightLayout = Swizzled<SLICES * SLICE_BYTES>;

    float sums[BANDS][OCTETS * 4];

    static INLINE void load_fragment(unsigned (&words)[4], const char* row) {
        load_matrices(words, row);
        // Tensor cores cut off what TF32 cannot hold, so half of its last place is added first.
        if constexpr (IS_SAME<T, float>) {
            UNROLL for (unsigned& word : words)
                word = __float_as_uint(__uint_as_float(word) + __uint_as_float(word & 0xff800000) * 0x1p-11f);
        }
    }

    template <class Visit> INLINE void for_each_run(Visit visit) {
        for_each_row([&](int row, float* first) {
            UNROLL for (int octet = 0; octet < OCTETS; octet++)
                visit(row, 8 * octet + threadIdx.x % 4 * RUN, first + 4 * octet);
        });
    }

    template <class Result, int WIDTH, class Visit> INLINE void for_each_result(Visit visit) {
        if constexpr (WIDTH < 8 || OCTETS % 4 != 0) {
            for_each_run(
                [&](int row, int column, float* run) { visit(row, column, Packed<Result, RUN>::of(run)); });
        } else {
            // Four lanes swap their pairs of four octets, so that each writes one octet whole.
            for_each_row([&](int row, float* first) {
                UNROLL for (int octet = 0; octet < OCTETS; octet += 4) {
                    Packed<Result, 8> run = {};
                    UNROLL for (int i = 0; i < 4; i++)
                        run.insert(RUN * i, Packed<Result, RUN>::of(first + 4 * (octet + i)));
                    transpose_among_four_lanes(run.words.at);
                    visit(row, 8 * (octet + threadIdx.x % 4), run);
                }
            });
        }
    }

  private:
    template <class Visit> INLINE void for_each_row(Visit visit) {
        UNROLL for (int half = 0; half < 2 * BANDS; half++)
            visit(threadIdx.x % WARP / 4 + 8 * half, sums[half / 2] + half % 2 * RUN);
    }

    static INLINE void transpose_among_four_lanes(unsigned (&words)[4]) {
        UNROLL for (int bit = 1; bit <= 2; bit++) {
            const bool is_upper = threadIdx.x & bit;
            UNROLL for (int lower = 0; lower < 4; lower++) {
                if (lower & bit) continue;
                const unsigned got = exchange_with_lane(is_upper ? words[lower] : words[lower + bit], bit);
                words[lower] = is_upper ? got : words[lower];
                words[lower + bit] = is_upper ? words[lower + bit] : got;
            }
        }
    }
};

// By mma.sync, from sm_75 on.
template <class T, class Tile> struct WarpSums : Fragments<T, Tile> {
    using Base = Fragments<T, Tile>;

    template <class Left> INLINE void multiply(Left left, const char* right, int column) {
        const int lane = threadIdx.x % WARP, line = column + lane % 8 + lane / 16 * 8;
        // In zig-zag order, neighbouring blocks go through the slices from opposite ends.
        const int reversal = Tile::IS_ZIGZAG && blockIdx.x % 2 ? Base::SLICES - 1 : 0;
        UNROLL for (int slice = 0; slice < Base::SLICES; slice++) {
            const int byte = (slice ^ reversal) * Base::SLICE_BYTES;
            unsigned a[Base::BANDS][4];
            UNROLL for (int band = 0; band < Base::BANDS; band++)
                Base::load_fragment(a[band], left(band, byte));
            UNROLL for (int octet = 0; octet < Base::OCTETS; octet += 2) {
                unsigned b[4];
                const int offset = Base::RightLayout::at(line, byte + lane / 8 % 2 * 16);
                Base::load_fragment(b, right + offset + 8 * octet * Base::RightLayout::PITCH);
                UNROLL for (int band = 0; band < Base::BANDS; band++) {
                    multiply_16x8<T>(this->sums[band] + 4 * octet, a[band], b);
                    multiply_16x8<T>(this->sums[band] + 4 * octet + 4, a[band], b + 2);
                }
            }
        }
    }

    INLINE void finish() {}
};

// By wgmma, on sm_90a. Four warps in a row must have the same columns, which they read together. When
// `multiply` returns, its last slices are still running and every earlier call has finished.
template <class T, class Tile> struct GroupSums : Fragments<T, Tile> {
    using Base = Fragments<T, Tile>;

    template <class Left> INLINE void multiply(Left left, const char* right, int column) {
        // In either layout a column takes PITCH bytes, if it begins a panel.
        constexpr int PITCH = Base::RightLayout::PITCH;
        constexpr int SLICE_STRIDE = Tile::HAS_PANELS ? 16 * PANEL_LINE_BYTES : Base::SLICE_BYTES;
        const unsigned long long lines =
            Tile::HAS_PANELS ? describe_lines<PANEL_LINE_BYTES, PANEL_COLUMNS * PITCH>(right + column * PITCH)
                             : describe_lines<PITCH>(right + column * PITCH);
        UNROLL for (int first = 0; first < Base::SLICES; first += AT_ONCE) {
            // A lone group has no other registers to load into while the one before it runs.
            if (Base::SLICES == AT_ONCE) wait_for_products<0>();
            const auto for_each_fragment = [&](auto visit) {
                UNROLL for (int i = 0; i < AT_ONCE * Base::BANDS; i++) {
                    const int slice = first + i / Base::BANDS, band = i % Base::BANDS;
                    visit(slice, band, a[slice % (2 * AT_ONCE)][band]);
                }
            };
            for_each_fragment([&](int slice, int band, auto& words) {
                Base::load_fragment(words, left(band, slice * Base::SLICE_BYTES));
            });
            prepare_products();
            for_each_fragment([&](int slice, int band, auto& words) {
                start_columns<0>(this->sums[band], words, lines + slice * SLICE_STRIDE / 16);
            });
            group_products();
            wait_for_products<1>();
        }
    }

    // Waits until the sums can be read, and the right tile overwritten.
    INLINE void finish() {
        wait_for_products<0>();
        UNROLL for (auto& band : this->sums) {
            UNROLL for (float& sum : band)
                pin(sum);
        }
    }

  private:
    static constexpr int AT_ONCE = Tile::SLICES_AT_ONCE;
    unsigned a[2 * AT_ONCE][Base::BANDS][4];

    // Covers the columns from FIRST on with the widest instructions that fit.
    template <int FIRST>
    static INLINE void start_columns(float* sums, const unsigned (&a)[4], unsigned long long lines) {
        constexpr int REST = Tile::WARP_COLUMNS - FIRST;
        constexpr int COLUMNS = REST >= 128 ? 128 : REST >= 64 ? 64 : REST >= 32 ? 32 : 16;
        start_multiplying<T, COLUMNS, Tile::HAS_PANELS>(sums + FIRST / 2, a,
                                                        lines + FIRST * Base::RightLayout::PITCH / 16);
        if constexpr (COLUMNS < REST) start_columns<FIRST + COLUMNS>(sums, a, lines);
    }
};
