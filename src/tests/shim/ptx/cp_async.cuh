// C++ versions of cuda/ptx/cp_async.cuh. A copy poisons its target at once, and arrives when waited for.
#pragma once

namespace shim {
void start_copy(void* target, const void* source, int bytes, bool is_present);
void wait_for_copies(unsigned newest_groups);
} // namespace shim

template <int BYTES> INLINE void cp_async(void* target, const void* source, bool is_present) {
    shim::start_copy(target, source, BYTES, is_present);
}

void cp_async_commit_group();

template <int PENDING> INLINE void cp_async_wait_group() { shim::wait_for_copies(PENDING); }

// Reading both ends shows AddressSanitizer the range.
INLINE void cp_async_bulk_prefetch(const void* source, unsigned bytes) {
    if ((size_t(source) | bytes) % 16) shim::fail("a prefetch is not aligned");
    const auto* const first = static_cast<const volatile char*>(source);
    static_cast<void>(first[0] + first[bytes - 1]);
}
