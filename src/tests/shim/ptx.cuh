// C++ versions of cuda/ptx.cuh.
#pragma once

#define KERNEL static void

INLINE float half_to_float(unsigned short bits) { return std::bit_cast<_Float16>(bits); }
INLINE unsigned short float_to_half(float value) { return std::bit_cast<unsigned short>(_Float16(value)); }

INLINE unsigned short float_to_bfloat(float value) {
    const unsigned bits = __float_as_uint(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <class T> INLINE unsigned narrow_pair(float low, float high) {
    const auto narrow_one = IS_SAME<T, Half> ? float_to_half : float_to_bfloat;
    return narrow_one(low) | unsigned(narrow_one(high)) << 16;
}

template <class T> INLINE T shuffle_xor(T value, int mask) {
    return shim::all_gather(value)[threadIdx.x % shim::LANES ^ mask];
}

INLINE unsigned thread_index() { return threadIdx.x; }
INLINE int warp_index() { return threadIdx.x / shim::LANES; }

INLINE void barrier_sync() { __syncthreads(); }

template <int THREADS> INLINE void named_barrier_sync(int barrier) {
    static shim::Gate gates[16];
    gates[barrier].pass(THREADS);
}

template <int WORDS> INLINE void st_global_vector(void* target, const unsigned (&words)[WORDS]) {
    if (reinterpret_cast<size_t>(target) % sizeof(words)) shim::fail("a vector is not aligned");
    __builtin_memcpy(target, words, sizeof(words));
}

template <class T> INLINE T* shared_memory() { return reinterpret_cast<T*>(shim::shared); }

INLINE unsigned shared_address(const void* pointer) {
    return static_cast<const char*>(pointer) - shim::shared;
}
