// C++ versions of cuda/ptx/wgmma.cuh. A wgmma reads shared memory and accumulates only when it is waited for.
#pragma once
#include <ptx/mma.cuh>

using Descriptor = unsigned long long;

template <int ROW_BYTES, int LEADING_BYTES = 16> INLINE Descriptor smem_descriptor(const void* start) {
    return shared_address(start) / 16 | LEADING_BYTES / 16 << 16 | size_t(ROW_BYTES) << 32;
}

namespace shim {
template <class T>
void start_wgmma(float* d, const unsigned (&a)[4], Descriptor b, int n, bool is_transposed);
template <class T> void start_wgmma(float* d, Descriptor a, Descriptor b, int n, bool is_transposed);
void wait_for_wgmmas(unsigned newest_groups);
} // namespace shim

template <class T, int N, bool IS_TRANSPOSED, class A>
INLINE void wgmma_mma_async(float* d, const A& a, Descriptor b) {
    shim::start_wgmma<T>(d, a, b, N, IS_TRANSPOSED);
}

INLINE void wgmma_fence() {}
void wgmma_commit_group();
template <int PENDING> INLINE void wgmma_wait_group() { shim::wait_for_wgmmas(PENDING); }
INLINE void fence_operand(float&) {}
INLINE void fence_proxy_async() {}
