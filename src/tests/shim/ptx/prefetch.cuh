// The C++ version of cuda/ptx/prefetch.cuh.
#pragma once

// Reading the address shows it to AddressSanitizer.
INLINE void prefetch_l2(const void* address) {
    const char byte = *static_cast<const volatile char*>(address);
    static_cast<void>(byte);
}
