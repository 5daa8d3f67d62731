// A pyramid of means: each level averages 2x2 blocks of the one before. That is Haar's LL band but for a
// power of two, and unlike LL it cannot overflow.
#include <ptx/mma.cuh>

// The warp computes its channel's level LEVEL, margin and padding included. A lane makes four means from
// eight pixels of two rows. An MMA adds them up in f32 with fewer instructions than unpacking them would
// take: its B has a quarter wherever a register of A meets the same lane's accumulator, and zeros elsewhere.
template <class P, int LEVEL> INLINE void pool_level() {
    using Coarse = Plane<P, LEVEL>;
    constexpr unsigned ACROSS = Coarse::columns / 4;
    const unsigned lane = thread_index() % WARP, quarters = narrow_pair<Value>(0.25f, 0.25f);
    const unsigned b[2] = {lane / 4 == lane % 4 * 2 ? quarters : 0,
                           lane / 4 == lane % 4 * 2 + 1 ? quarters : 0};
#pragma unroll 1
    for (unsigned first = 0; first < SLOTS * ACROSS; first += 8) {
        // The four lanes whose values meet in an MMA have rows of the same plane, so a NaN stays in its
        // plane.
        const int slot = (first + lane / 4) / ACROSS, x = (first + lane / 4) % ACROSS * 4 - Coarse::left;
        const int y = int(lane % 4) - Coarse::top;
        const Plane<P, LEVEL - 1> fine(slot, 2 * y, 2 * x);
        float means[ceil_div(Coarse::rows, 4)][4] = {};
        UNROLL for (int i = 0; i < 2 * ceil_div(Coarse::rows, 4); i++)
            mma_sync_m16n8<Value>(means[i / 2], fine.template read<8>(i / 2 * 8 + i % 2).words.at, b);
        const Coarse coarse(slot, y, x);
        UNROLL for (int i = 0; i < ceil_div(Coarse::rows, 4); i++)
            coarse.write(4 * i, {means[i][0], means[i][2], means[i][1], means[i][3]});
    }
    __syncwarp();
}

template <class P, int LAST_LEVEL> INLINE void pool() {
    for_each_index<1, LAST_LEVEL + 1>([](auto level) { pool_level<P, level.value>(); });
}
