// C++ twins of cuda/ptx.cuh.
#pragma once

#define KERNEL static void

INLINE float half_to_float(unsigned short bits) { return std::bit_cast<_Float16>(bits); }
INLINE unsigned short float_to_half(float value) { return std::bit_cast<unsigned short>(_Float16(value)); }

INLINE unsigned short float_to_bfloat(float value) {
    const unsigned bits = __float_as_uint(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

INLINE float exchange_with_lane(float value, int mask) {
    shim::fibers[threadIdx.x].offered = value;
    __syncwarp();
    value = shim::fibers[threadIdx.x ^ mask].offered;
    __syncwarp();
    return value;
}

template <class T> INLINE T* shared_memory() { return static_cast<T*>(shim::shared); }
