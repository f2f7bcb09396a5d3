stand_ins += {'cupti': {'exports': ['cupti*', 'InitializeInjectionNvtx*'], 'sources': files(
  'activity.c', 'buffers.c', 'calls.c', 'ids.c', 'missing.c', 'names.c', 'resources.c', 'result.c',
  'subscriber.c', 'work.c')}}
