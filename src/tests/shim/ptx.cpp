// The copies and MMAs that ptx/ declares. Long cases spend their time here.
#include "runtime.hpp"
#include "prelude.cuh"
#include <cstdlib>
#include <cstring>
#include <ptx/tma.cuh>
#include <ptx/wgmma.cuh>

// One thread's asynchronous work, which happens only when it is waited for. `Work` has `finish()`.
template <class Work> struct Pending {
    static constexpr unsigned ROOM = 4096;
    Work* works = nullptr;
    unsigned started = 0, finished = 0, groups = 0, group_ends[8];

    static Pending& mine() {
        static Pending of_threads[shim::MOST_THREADS];
        return of_threads[threadIdx.x];
    }

    void start(const Work& work) {
        if (!works) works = static_cast<Work*>(std::malloc(ROOM * sizeof(Work)));
        if (started - finished == ROOM) shim::fail("too much is never waited for");
        works[started++ % ROOM] = work;
    }

    void end_group() { group_ends[groups++ % 8] = started; }

    void wait(unsigned newest_groups) {
        while (groups > newest_groups && finished < group_ends[(groups - newest_groups - 1) % 8])
            works[finished++ % ROOM].finish();
    }
};

// Where a byte of shared memory is when rows of this length are swizzled.
static char* swizzled(unsigned address, unsigned row_bytes) {
    return shim::shared + (address ^ address / 128 % (row_bytes / 16) * 16);
}

struct AsyncCopy {
    void* target;
    const void* source;
    int bytes;

    void finish() const { source ? std::memcpy(target, source, bytes) : std::memset(target, 0, bytes); }
};

void shim::start_copy(void* target, const void* source, int bytes, bool is_present) {
    if ((size_t(target) | (is_present ? size_t(source) : 0)) % bytes) shim::fail("a copy is not aligned");
    std::memset(target, 0xff, bytes);
    Pending<AsyncCopy>::mine().start({target, is_present ? source : nullptr, bytes});
}

void cp_async_commit_group() { Pending<AsyncCopy>::mine().end_group(); }
void shim::wait_for_copies(unsigned newest_groups) { Pending<AsyncCopy>::mine().wait(newest_groups); }

void tma_load_5d(void* target, const TensorMap& map, const int (&corner)[5], MBarrier& barrier) {
    if (shared_address(target) % 128 || corner[0] * map.size % 16) shim::fail("a box is not aligned");
    const size_t values = map.counts[0] * map.counts[1] * map.counts[2] * map.counts[3] * map.counts[4];
    for (size_t index = 0; index < values; index++) {
        size_t offset = 0, rest = index;
        bool is_inside = true;
        for (int dimension = 0; dimension < 5; rest /= map.counts[dimension++]) {
            const size_t at = corner[dimension] + rest % map.counts[dimension] * map.steps[dimension];
            is_inside &= at < map.extents[dimension];
            offset += at * map.strides[dimension];
        }
        unsigned bits = 0;
        if (is_inside) std::memcpy(&bits, map.base + offset * map.size, map.size);
        // Values of four bytes are TF32, to which the TMA rounds them.
        if (map.size == 4) bits = (bits + 0x1000) & ~0x1fff;
        std::memcpy(swizzled(shared_address(target) + index * map.size, map.counts[0] * map.size),
              &bits, map.size);
    }
    barrier.count(0, values * map.size);
}

// A K slice: 32 bytes of one row of A or one column of B, as floats.
struct Slice {
    float at[16] = {};

    template <class T> void set(int index, unsigned word) {
        if constexpr (IS_SAME<T, float>) {
            at[index] = __uint_as_float(word & ~0x1fff);
        } else {
            at[index] = widen(T{static_cast<unsigned short>(word)});
            at[index + 8] = widen(T{static_cast<unsigned short>(word >> 16)});
        }
    }

    [[gnu::no_sanitize("address", "bounds", "alignment")]] float times(const Slice& other) const {
        float sum = 0;
        for (int i = 0; i < 16; i++)
            sum += at[i] * other.at[i];
        return sum;
    }
};

struct Fragment {
    unsigned a[4], b[2];

    // One of the two rows of `a` in which this lane has accumulators.
    template <class T> static Slice row(const Fragment* lanes, int half) {
        Slice row;
        for (int i = 0; i < 8; i++)
            row.set<T>(i, lanes[threadIdx.x % WARP / 4 * 4 + i % 4].a[half + i / 4 * 2]);
        return row;
    }
};

template <bool IS_TRANSPOSED> void ldmatrix_x4(unsigned (&words)[4], const void* row) {
    const auto* const rows = shim::all_gather(*static_cast<const Vector<unsigned short, 8>*>(row));
    const int i = threadIdx.x % WARP / 4, j = threadIdx.x % 4 * 2;
    for (int matrix = 0; matrix < 4; matrix++) {
        const auto value = [&](int j) -> unsigned {
            return IS_TRANSPOSED ? rows[8 * matrix + j].at[i] : rows[8 * matrix + i].at[j];
        };
        words[matrix] = value(j) | value(j + 1) << 16;
    }
}

template <class T> void mma_sync_m16n8(float* d, const unsigned (&a)[4], const unsigned* b) {
    const Fragment* const lanes = shim::all_gather(Fragment{{a[0], a[1], a[2], a[3]}, {b[0], b[1]}});
    const Slice rows[2] = {Fragment::row<T>(lanes, 0), Fragment::row<T>(lanes, 1)};
    for (int side = 0; side < 2; side++) {
        Slice column;
        for (int i = 0; i < 8; i++)
            column.set<T>(i, lanes[(threadIdx.x % 4 * 2 + side) * 4 + i % 4].b[i / 4]);
        d[side] += rows[0].times(column);
        d[side + 2] += rows[1].times(column);
    }
}

template void ldmatrix_x4<false>(unsigned (&)[4], const void*);
template void ldmatrix_x4<true>(unsigned (&)[4], const void*);
template void mma_sync_m16n8<float>(float*, const unsigned (&)[4], const unsigned*);
template void mma_sync_m16n8<Half>(float*, const unsigned (&)[4], const unsigned*);
template void mma_sync_m16n8<BFloat>(float*, const unsigned (&)[4], const unsigned*);

struct Wgmma {
    float* d;
    Slice rows[2];
    // That of A is zero if `rows` came from registers.
    Descriptor a_descriptor, descriptor;
    int columns;
    bool is_transposed;
    void (Wgmma::*accumulate)() const;

    // One of the eight words of a column's K slice.
    template <unsigned ROW_BYTES> unsigned word(int column, int i) const {
        const unsigned start = (descriptor & 0xffff) * 16, panel_bytes = (descriptor >> 16 & 0xffff) * 16;
        constexpr unsigned ACROSS = ROW_BYTES / 2;
        const auto at = [&](int k) -> unsigned {
            const unsigned row = is_transposed ? k : column, along = is_transposed ? column : k;
            const unsigned place = along / ACROSS * panel_bytes + row * ROW_BYTES + along % ACROSS * 2;
            return *reinterpret_cast<unsigned short*>(swizzled(start + place, ROW_BYTES));
        };
        return at(2 * i) | at(2 * i + 1) << 16;
    }

    template <class T, unsigned ROW_BYTES> [[gnu::flatten]] void accumulate_as() const {
        Slice column, rows[2] = {this->rows[0], this->rows[1]};
        for (int i = 0; a_descriptor && i < 16; i++) {
            const unsigned row = threadIdx.x / WARP % 4 * 16 + threadIdx.x % WARP / 4 + i / 8 * 8;
            const unsigned row_bytes = a_descriptor >> 32, start = (a_descriptor & 0xffff) * 16;
            const char* const word = swizzled(start + row * row_bytes + i % 8 * 4, row_bytes);
            rows[i / 8].set<T>(i % 8, *reinterpret_cast<const unsigned*>(word));
        }
        for (int pair = 0; pair < columns / 4; pair++) {
            for (int i = 0; i < 8; i++)
                column.set<T>(i, word<ROW_BYTES>(pair / 2 * 8 + threadIdx.x % 4 * 2 + pair % 2, i));
            d[pair / 2 * 4 + pair % 2] += rows[0].times(column);
            d[pair / 2 * 4 + pair % 2 + 2] += rows[1].times(column);
        }
    }

    void finish() const { (this->*accumulate)(); }
};

template <class T> static void start(Wgmma work) {
    switch (work.descriptor >> 32) {
    case 32: work.accumulate = &Wgmma::accumulate_as<T, 32>; break;
    case 64: work.accumulate = &Wgmma::accumulate_as<T, 64>; break;
    case 128: work.accumulate = &Wgmma::accumulate_as<T, 128>; break;
    default: shim::fail("no swizzle has rows of this length");
    }
    Pending<Wgmma>::mine().start(work);
}

template <class T>
void shim::start_wgmma(float* d, const unsigned (&a)[4], Descriptor b, int n, bool is_transposed) {
    const Fragment* const lanes = all_gather(Fragment{{a[0], a[1], a[2], a[3]}});
    start<T>({d, {Fragment::row<T>(lanes, 0), Fragment::row<T>(lanes, 1)}, 0, b, n, is_transposed});
}

template <class T> void shim::start_wgmma(float* d, Descriptor a, Descriptor b, int n, bool is_transposed) {
    start<T>({d, {}, a, b, n, is_transposed});
}

template void shim::start_wgmma<Half>(float*, Descriptor, Descriptor, int, bool);
template void shim::start_wgmma<BFloat>(float*, Descriptor, Descriptor, int, bool);
template void shim::start_wgmma<float>(float*, const unsigned (&)[4], Descriptor, int, bool);
template void shim::start_wgmma<Half>(float*, const unsigned (&)[4], Descriptor, int, bool);
template void shim::start_wgmma<BFloat>(float*, const unsigned (&)[4], Descriptor, int, bool);

void wgmma_commit_group() { Pending<Wgmma>::mine().end_group(); }
void shim::wait_for_wgmmas(unsigned newest_groups) { Pending<Wgmma>::mine().wait(newest_groups); }
