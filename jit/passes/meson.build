pass_sources = files('blocks.c', 'dead.c', 'passes.c', 'regions.c', 'subexpressions.c', 'turns.c')
