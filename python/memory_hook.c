/* `check` loads this ahead of PyTorch when it moves that to cudaMallocAsync. PyTorch 2.16's NCCL
 * backend would ask that allocator for a snapshot, and abort. These two methods only register the
 * segments of a MemPool with NCCL, and that allocator has none. */
#define METHOD(name)                                                \
    __attribute__((visibility("default"))) void name(void) __asm__( \
        "_ZN4c10d5nccl216ProcessGroupNCCL16" #name "Ev")

METHOD(attachMemoryHook);
METHOD(detachMemoryHook);

void attachMemoryHook(void)
{
}

void detachMemoryHook(void)
{
}
