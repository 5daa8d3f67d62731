// Brings one tile of a view into shared memory, in two halves between which a block does other work.
#pragma once
#include "product/layout.cuh"
#include "product/view.cuh"
#include <ptx/copy.cuh>

template <class View, class T, class Layout, int THREADS, bool MAY_BE_ASYNC> struct TileCopy {
    static constexpr int LINES = View::Lines::TILE, LENGTH = View::Elements::TILE, SIZE = sizeof(T);
    static constexpr bool IS_ASYNC = MAY_BE_ASYNC && View::WIDTH * SIZE >= 4;

    // A thread moves runs of RUN values. Where they are scattered, it gathers them in registers.
    static constexpr int RUN = IS_ASYNC ? View::WIDTH
                               : View::IS_ALONG_LINES
                                   ? widest_divisor(LENGTH, 16 / SIZE)
                                   : greater(View::WIDTH, widest_divisor(LENGTH, 4 / SIZE));
    static constexpr int RUNS = LENGTH / RUN;

    // The threads stand DOWN lines by ACROSS runs, with neighbours in the direction that memory runs.
    static constexpr int fewest_across(int across) {
        return across > 1 && THREADS / across < LINES ? fewest_across(across / 2) : across;
    }
    static constexpr int MOST_ACROSS = widest_divisor(RUNS, widest_divisor(THREADS, 256));
    static constexpr int ACROSS = View::IS_ALONG_LINES ? fewest_across(MOST_ACROSS) : MOST_ACROSS;
    static constexpr int DOWN = THREADS / ACROSS, ROUNDS = ceil_div(LINES, DOWN), TURNS = RUNS / ACROSS;

    // A tile that serves many steps is copied in a loop, which keeps no register between two copies.
    static constexpr bool IS_HELD = !IS_ASYNC && !View::IS_REUSED;
    Packed<T, RUN> held[IS_HELD ? ROUNDS : 1][TURNS];

    INLINE void start(char* tile, const T* array, Place<View> batch, const Lines<View>& lines,
                      const Elements<View>& elements) {
        for_each_run([&](int round, int turn, int line, int first) {
            char* const target = tile + Layout::at(line, first * SIZE);
            if constexpr (IS_ASYNC) {
                const Place<View> place = batch + lines[line] + elements[first];
                copy_async<RUN * SIZE>(target, array + place.position(), place.is_inside());
            } else if constexpr (IS_HELD) {
                held[round][turn] = read_run<RUN>(array, batch + lines[line], elements, first);
            } else {
                read_run<RUN>(array, batch + lines[line], elements, first)
                    .write(reinterpret_cast<T*>(target));
            }
        });
    }

    INLINE void finish(char* tile) const {
        if constexpr (IS_HELD) {
            for_each_run([&](int round, int turn, int line, int first) {
                held[round][turn].write(reinterpret_cast<T*>(tile + Layout::at(line, first * SIZE)));
            });
        }
    }

    template <class Visit> static INLINE void for_each_run(Visit visit) {
        const unsigned thread = threadIdx.x % THREADS;
        const int down = View::IS_ALONG_LINES ? thread % DOWN : thread / ACROSS;
        const int across = View::IS_ALONG_LINES ? thread / DOWN : thread % ACROSS;
        constexpr int UNROLLED = !View::IS_REUSED ? ROUNDS : IS_ASYNC ? 1 : greater(64 / (TURNS * RUN), 1);
#pragma unroll UNROLLED
        for (int round = 0; round < ROUNDS; round++) {
            const int line = down + round * DOWN;
            if (LINES % DOWN != 0 && line >= LINES) break;
            UNROLL for (int turn = 0; turn < TURNS; turn++)
                visit(round, turn, line, (across + turn * ACROSS) * RUN);
        }
    }
};
