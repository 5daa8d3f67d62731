// A warp's share of a matrix product on CUDA cores: each lane sums outer products in its registers.
// The left tile has a line for each row, and the right tile one for each step of depth.
#pragma once
#include "product/layout.cuh"

// Its loop is unrolled to at most PRODUCTS products.
template <class T, class Tile, int PRODUCTS> struct ScalarSums {
    static constexpr int SIZE = sizeof(T), RUN = 4;
    static constexpr int ACROSS = Tile::LANES_ACROSS, DOWN = WARP / ACROSS;
    static constexpr int ROWS = Tile::WARP_ROWS / DOWN, RUNS = Tile::WARP_COLUMNS / ACROSS / RUN;
    static_assert(Tile::WARP_ROWS % DOWN == 0 && Tile::WARP_COLUMNS % (ACROSS * RUN) == 0 &&
                  Tile::DEPTH % RUN == 0);

    // Four lanes in a row stand in a square: shared memory serves vectors twice as fast to pairs of lanes.
    static INLINE int lane_row() { return threadIdx.x / 2 % DOWN; }
    static INLINE int lane_column() { return (threadIdx.x % WARP / (2 * DOWN) * 2 + threadIdx.x % 2) * RUN; }

    // The lane reads this many rows of the left tile: row_read(i), from byte_read() on.
    static constexpr int ROWS_READ = ROWS;
    static INLINE int row_read(int i) { return lane_row() + i * DOWN; }
    static INLINE int byte_read() { return 0; }

    using RightLayout = Pitched<Tile::COLUMNS * SIZE + 16>;

    float sums[ROWS][RUNS * RUN];

    // left(i, byte) points into the i-th row read. The warp's columns begin at `column` of `right`.
    template <class Left> INLINE void multiply(Left left, const char* right, int column) {
        right += (column + lane_column()) * SIZE;
        // A power of two leaves no remainder, whose code would shuffle the sums among their registers.
        constexpr int UNROLLED = power_of_two_within(PRODUCTS / (Tile::LEFT_RUN * ROWS * RUNS * RUN));
#pragma unroll UNROLLED
        for (int depth = 0; depth < Tile::DEPTH; depth += Tile::LEFT_RUN) {
            float b[Tile::LEFT_RUN][RUNS * RUN];
            UNROLL for (int i = 0; i < Tile::LEFT_RUN * RUNS; i++) {
                const char* const run =
                    right + RightLayout::at(depth + i / RUNS, i % RUNS * ACROSS * RUN * SIZE);
                load<RUN>(b[i / RUNS] + i % RUNS * RUN, reinterpret_cast<const T*>(run));
            }
            UNROLL for (int row = 0; row < ROWS; row++) {
                float a[Tile::LEFT_RUN];
                load<Tile::LEFT_RUN>(a, reinterpret_cast<const T*>(left(row, depth * SIZE)));
                UNROLL for (int k = 0; k < Tile::LEFT_RUN; k++)
                    add_multiple(sums[row], a[k], b[k], row % 2);
            }
        }
    }

    INLINE void finish() {}

    // visit(row, column, sums) for each of the lane's runs of RUN sums.
    template <class Visit> INLINE void for_each_run(Visit visit) {
        UNROLL for (int row = 0; row < ROWS; row++) {
            UNROLL for (int run = 0; run < RUNS; run++)
                visit(row_read(row), lane_column() + run * ACROSS * RUN, sums[row] + run * RUN);
        }
    }

    // The same with the sums as they are stored, where WIDTH of them can be written at once.
    template <class Result, int WIDTH, class Visit> INLINE void for_each_result(Visit visit) {
        for_each_run([&](int row, int column, float* run) {
            // Adding zero frees the sums from the registers of a vector, whose banks clash with the factors'.
            const float freed[RUN] = {run[0] + 0.0f, run[1] + 0.0f, run[2] + 0.0f, run[3] + 0.0f};
            visit(row, column, Packed<Result, RUN>::of(freed));
        });
    }

  private:
    // Going back and forth, each product shares an operand with the one before.
    static INLINE void add_multiple(float* sums, float factor, const float* values, bool is_backwards) {
        UNROLL for (int i = 0; i < RUNS * RUN; i++) {
            const int j = is_backwards ? RUNS * RUN - 1 - i : i;
            sums[j] += factor * values[j];
        }
    }
};
