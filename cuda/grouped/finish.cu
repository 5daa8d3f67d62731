// Adds up the partial sums of a weight gradient, in a fixed order.
//
//     SHARERS adjacent lanes for each sum:  | split 0, 4, 8 ... | split 1, 5, 9 ... | ...
//
//   Value             the gradients' type
//   WEIGHTS, SUMS     the weights, and the same with the biases, which come after them
//   SPLITS, SHARERS   the partial sums of each, and the lanes that share them

struct Arguments {
    // [SPLITS][SUMS]
    const float* partial_sums;
    Value *weight_grad, *bias_grad;
};

static_assert(WARP % SHARERS == 0);

KERNEL grouped_finish(const Arguments arguments) {
    const Offset index = grid_thread() / SHARERS;
    const int sharer = threadIdx.x % SHARERS;
    float sum = 0.0f;
#pragma unroll 16
    for (int first = 0; first < SPLITS; first += SHARERS)
        if (index < SUMS && first + sharer < SPLITS)
            sum += arguments.partial_sums[Offset(first + sharer) * SUMS + index];
    UNROLL for (int apart = 1; apart < SHARERS; apart *= 2)
        sum += shuffle_xor(sum, apart);
    if (index < SUMS && sharer == 0)
        (index < WEIGHTS ? arguments.weight_grad[index] : arguments.bias_grad[index - WEIGHTS]) =
            narrow<Value>(sum);
}
