emu_core_sources += files(
  'advice.c',
  'heap.c',
  'mapping.c',
  'memory.c',
  'pool.c',
  'registered.c',
  'tensor_map.c',
  'transfer.c',
  'zone.c',
)
