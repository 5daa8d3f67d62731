// C++ twins of cuda/ptx/wgmma.cuh. A product reads shared memory and adds only when it is waited for.
#pragma once
#include <ptx/mma.cuh>

template <int LINE_BYTES, int PANEL_BYTES = 16> INLINE unsigned long long describe_lines(const void* start) {
    return shared_address(start) / 16 | PANEL_BYTES / 16 << 16 | size_t(LINE_BYTES) << 32;
}

struct GroupProduct {
    float* sums;
    Slice rows[2];
    unsigned long long lines;
    int columns;
    bool is_transposed;
    void (Slice::*set)(int, unsigned);

    // One of the eight words of a column's slice.
    unsigned word(int column, int i) const {
        const unsigned start = (lines & 0xffff) * 16, panel_bytes = (lines >> 16 & 0xffff) * 16;
        const unsigned line_bytes = lines >> 32, across = line_bytes / 2;
        const auto at = [&](int depth) -> unsigned {
            const unsigned line = is_transposed ? depth : column, along = is_transposed ? column : depth;
            const unsigned place = along / across * panel_bytes + line * line_bytes + along % across * 2;
            return *reinterpret_cast<unsigned short*>(shim::swizzled(start + place, line_bytes));
        };
        return at(2 * i) | at(2 * i + 1) << 16;
    }

    void finish() const {
        for (int pair = 0; pair < columns / 4; pair++) {
            Slice column;
            for (int i = 0; i < 8; i++)
                (column.*set)(i, word(pair / 2 * 8 + threadIdx.x % 4 * 2 + pair % 2, i));
            sums[pair / 2 * 4 + pair % 2] += rows[0].times(column);
            sums[pair / 2 * 4 + pair % 2 + 2] += rows[1].times(column);
        }
    }
};

template <class T, int COLUMNS, bool IS_TRANSPOSED>
INLINE void start_multiplying(float* sums, const unsigned (&a)[4], unsigned long long b) {
    const Fragment* const lanes = shim::offer(Fragment{{a[0], a[1], a[2], a[3]}});
    const Slice upper = Fragment::row<T>(lanes, 0), lower = Fragment::row<T>(lanes, 1);
    shim::Pending<GroupProduct>::mine().start(
        {sums, {upper, lower}, b, COLUMNS, IS_TRANSPOSED, &Slice::set<T>});
}

INLINE void prepare_products() {}
INLINE void group_products() { shim::Pending<GroupProduct>::mine().end_group(); }
template <int PENDING> INLINE void wait_for_products() { shim::Pending<GroupProduct>::mine().wait(PENDING); }
INLINE void pin(float&) {}
INLINE void publish_shared() {}
