// A launch in place with more blocks than a card holds. The argument is `shift`, `trap` or `spin`.
#include "common.cuh"

constexpr int THREADS = 1024, BLOCKS = 700, ITEMS = THREADS * BLOCKS;

// Each block reads the first item of the next, which is of its own wave or of a later one.
__global__ void shift(const int *x, int *y, int trapping_block, int spinning_block) {
    int value = x[thread_id() + 1];
    if (blockIdx.x == trapping_block) __trap();
    while (blockIdx.x == spinning_block) asm volatile("");
    y[thread_id()] = value;
}

int main(int, char **argv) {
    std::vector<int> before = random_values<int>(ITEMS + 1, 1000);
    int *x = to_device(before);
    bool traps = !strcmp(argv[1], "trap"), spins = !strcmp(argv[1], "spin");
    shift<<<BLOCKS, THREADS>>>(x, x, traps ? 400 : -1, spins ? 4 : -1);
    if (traps || spins) {
        SHOW(cudaDeviceSynchronize());
        return 0;
    }
    std::vector<int> after = to_host(x, ITEMS);
    int wrong = 0;
    for (int i = 0; i < ITEMS; i++) wrong += after[i] != before[i + 1];
    printf("%d wrong\n", wrong);
}
