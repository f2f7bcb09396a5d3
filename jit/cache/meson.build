cache_sources = files(
  'announce.c',
  'disk.c',
  'forms.c',
  'key.c',
  'loader.c',
  'locate.c',
  'queue.c',
  'spawn.c',
  'tiers.c',
  'trial.c',
  'variants.c',
)
