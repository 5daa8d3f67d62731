// A warp's share of a matrix product on CUDA cores: each lane sums outer products in its registers.
// The left tile has a line for each row, and the right tile one for each step of depth.
#pragma once
#include "product/layout.cuh"

template <class T, class Tile> struct ScalarSums {
    static constexpr int SIZE = sizeof(T), RUN = 4;
    static constexpr int ACROSS = Tile::LANES_ACROSS, DOWN = WARP / ACROSS;
    static constexpr int ROWS = Tile::WARP_ROWS / DOWN, RUNS = Tile::WARP_COLUMNS / ACROSS / RUN;
    static_assert(Tile::WARP_ROWS % DOWN == 0 && Tile::WARP_COLUMNS % (ACROSS * RUN) == 0 && Tile::DEPTH % RUN == 0);

    // Four lanes in a row stand in a square: shared memory serves vectors twice as fast to pairs of lanes.
    static INLINE int lane_row() { return threadIdx.x / 2 % DOWN; }
    static INLINE int lane_column() { return (threadIdx.x % WARP / (2 * DOWN) * 2 + threadIdx.x % 2) * RUN; }

    // The lane reads this many rows of the left tile: row_read(i), from byte_read() on.
    static constexpr int ROWS_READ = ROWS;
    static INLINE int row_read(int i) { return lane_row() + i * DOWN; }
    static INLINE int byte_read() { return 0; }

    using RightLayout = Pitched<Tile::COLUMNS * SIZE + 16>;

    float sums[ROWS][RUNS][RUN];

    // left(i, byte) points into the i-th row read. The warp's columns begin at `column` of `right`.
    template <class Left> INLINE void multiply(Left left, const char* right, int column) {
        right += (column + lane_column()) * SIZE;
        // Unrolled further, the loop would outgrow the instruction cache.
        constexpr int UNROLLED = greater(Tile::UNROLLED_PRODUCTS / (Tile::LEFT_RUN * ROWS * RUNS * RUN), 1);
#pragma unroll UNROLLED
        for (int depth = 0; depth < Tile::DEPTH; depth += Tile::LEFT_RUN) {
            float a[ROWS][Tile::LEFT_RUN];
            UNROLL for (int row = 0; row < ROWS; row++)
                load<Tile::LEFT_RUN>(a[row], reinterpret_cast<const T*>(left(row, depth * SIZE)));
            UNROLL for (int k = 0; k < Tile::LEFT_RUN; k++) {
                float b[RUNS][RUN];
                UNROLL for (int run = 0; run < RUNS; run++)
                    load<RUN>(b[run], reinterpret_cast<const T*>(right + RightLayout::at(depth + k, run * ACROSS * RUN * SIZE)));
                UNROLL for (int row = 0; row < ROWS; row++) {
                    // Back and forth, so that each product shares an operand with the one before.
                    UNROLL for (int i = 0; i < RUNS * RUN; i++) {
                        const int j = row % 2 ? RUNS * RUN - 1 - i : i;
                        sums[row][j / RUN][j % RUN] += a[row][k] * b[j / RUN][j % RUN];
                    }
                }
            }
        }
    }

    INLINE void finish() {}

    // visit(row, column, sums) for each of the lane's runs of RUN sums.
    template <class Visit> INLINE void for_each_run(Visit visit) {
        UNROLL for (int row = 0; row < ROWS; row++) {
            UNROLL for (int run = 0; run < RUNS; run++)
                visit(row_read(row), lane_column() + run * ACROSS * RUN, sums[row][run]);
        }
    }

    // The same with the sums as they are stored, where WIDTH of them can be written at once.
    template <class Result, int WIDTH, class Visit> INLINE void for_each_result(Visit visit) {
        for_each_run([&](int row, int column, float* run) { visit(row, column, Packed<Result, RUN>::of(run)); });
    }
};
