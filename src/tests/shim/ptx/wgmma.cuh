// C++ twins of cuda/ptx/wgmma.cuh. A product reads shared memory and adds only when it is waited for.
#pragma once
#include <ptx/mma.cuh>

template <int LINE_BYTES> INLINE unsigned long long describe_lines(const void* start) {
    return shared_address(start) / 16 | size_t(LINE_BYTES) << 32;
}

struct GroupProduct {
    float* sums;
    Slice rows[2];
    unsigned long long lines;
    int columns;
    void (Slice::*set)(int, unsigned);

    void finish() const {
        const unsigned start = unsigned(lines) * 16, line_bytes = lines >> 32;
        for (int pair = 0; pair < columns / 4; pair++) {
            const int line = pair / 2 * 8 + threadIdx.x % 4 * 2 + pair % 2;
            Slice column;
            for (int i = 0; i < 8; i++)
                (column.*set)(i, *reinterpret_cast<unsigned*>(
                                     shim::swizzled(start + line * line_bytes + 4 * i, line_bytes)));
            sums[pair / 2 * 4 + pair % 2] += rows[0].times(column);
            sums[pair / 2 * 4 + pair % 2 + 2] += rows[1].times(column);
        }
    }
};

template <class T, int COLUMNS>
INLINE void start_multiplying(float* sums, const unsigned (&a)[4], unsigned long long b) {
    const Fragment* const lanes = shim::offer(Fragment{{a[0], a[1], a[2], a[3]}});
    shim::Pending<GroupProduct>::mine().start(
        {sums, {Fragment::row<T>(lanes, 0), Fragment::row<T>(lanes, 1)}, b, COLUMNS, &Slice::set<T>});
}

INLINE void prepare_products() {}
INLINE void group_products() { shim::Pending<GroupProduct>::mine().end_group(); }
template <int PENDING> INLINE void wait_for_products() { shim::Pending<GroupProduct>::mine().wait(PENDING); }
INLINE void pin(float&) {}
INLINE void publish_shared() {}
