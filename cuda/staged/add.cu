// Adds two tensors. The first one's planes lie SPACING apart, so that it can be the LL bands among four.
#include "staged/runs.cuh"

struct Arguments {
    const Value *source, *addend;
    Value* target;
};

KERNEL add(const Arguments arguments) {
    write_runs(arguments.target, [&](float (&values)[RUN], Position plane, Position pixel) {
        float addend[RUN];
        load<RUN>(values, arguments.source + Offset(plane) * SPACING * PIXELS + pixel);
        load<RUN>(addend, arguments.addend + Offset(plane) * PIXELS + pixel);
        UNROLL for (int i = 0; i < RUN; i++)
            values[i] += addend[i];
    });
}
