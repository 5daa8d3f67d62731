// C++ twins of cuda/ptx/copy.cuh. A copy spoils its target at once, and arrives only when it is waited for.
#pragma once

struct AsyncCopy {
    void* target;
    const void* source;
    int bytes;

    void finish() const { source ? std::memcpy(target, source, bytes) : std::memset(target, 0, bytes); }
};

template <int BYTES> INLINE void copy_async(void* target, const void* source, bool is_present) {
    if ((size_t(target) | (is_present ? size_t(source) : 0)) % BYTES) shim::fail("a copy is not aligned");
    std::memset(target, 0xff, BYTES);
    shim::Pending<AsyncCopy>::mine().start({target, is_present ? source : nullptr, BYTES});
}

INLINE void group_copies() { shim::Pending<AsyncCopy>::mine().end_group(); }

template <int PENDING> INLINE void wait_for_copies() { shim::Pending<AsyncCopy>::mine().wait(PENDING); }
