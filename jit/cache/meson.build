cache_sources = files(
  'announce.c',
  'disk.c',
  'key.c',
  'loader.c',
  'locate.c',
  'queue.c',
  'spawn.c',
  'tiers.c',
  'variants.c',
)
