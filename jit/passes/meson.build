pass_sources = files('blocks.c', 'dead.c', 'edit.c', 'passes.c', 'regions.c', 'subexpressions.c',
  'sweeps/bounds.c', 'sweeps/cuts.c', 'sweeps/hoist.c', 'sweeps/loops.c', 'sweeps/plan.c',
  'sweeps/state.c', 'sweeps/sweeps.c')
