// The hint that brings global memory into L2 before it is needed.
#pragma once

// Asks for the line that has this address.
INLINE void prefetch_l2(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }
