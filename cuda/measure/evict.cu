// Fills L2 with clean lines by reading a buffer of zeros. Lines that were written would go back to DRAM
// during the next kernel, and be counted as its own.

struct Arguments {
    float* zeros;
};

KERNEL evict(const Arguments arguments) {
    // The store never happens, and keeps the compiler from dropping the read.
    if (read_from_l2(arguments.zeros + 4 * grid_thread()) != 0) arguments.zeros[0] = 0.0f;
}
