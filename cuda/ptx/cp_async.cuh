// cp.async, from sm_80 on: asynchronous copies from global to shared memory that bypass the registers.
#pragma once

// Copies BYTES, which is 4, 8 or 16, or else writes as many zeros and leaves `source` unread.
template <int BYTES> INLINE void cp_async(void* target, const void* source, bool is_present) {
    const unsigned address = shared_address(target), present = is_present ? BYTES : 0;
    if constexpr (BYTES == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(source),
                     "r"(present));
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(source), "n"(BYTES),
                     "r"(present));
}

// Makes a group of the copies that this thread has started since the last group.
INLINE void cp_async_commit_group() { asm volatile("cp.async.commit_group;"); }

// Waits until at most the newest PENDING groups are unfinished.
template <int PENDING> INLINE void cp_async_wait_group() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

// Asks for whole 16-byte vectors to be brought into L2. Cards before sm_90 ignore it.
INLINE void cp_async_bulk_prefetch(const void* source, unsigned bytes) {
#if __CUDA_ARCH__ >= 900
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(source), "r"(bytes));
#endif
}
