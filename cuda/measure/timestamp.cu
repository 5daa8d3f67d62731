// Notes the time. One before and one after a step that cannot be traced put that step on the timeline.

struct Arguments {
    unsigned long long* time_ns;
};

KERNEL timestamp(const Arguments arguments) {
    unsigned long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    if (threadIdx.x == 0) *arguments.time_ns = time;
}
