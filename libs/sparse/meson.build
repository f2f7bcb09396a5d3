if not get_option('cusparse').disabled()
  stand_ins += {'sparse': {'sources': files('add.c', 'banded.c', 'block_solve.c', 'blocks.c',
    'call.c', 'conversion.c', 'dense_conversion.c', 'dense_descriptor.c', 'expand.c', 'factor.c',
    'handle.c', 'kernels.c', 'legacy.c', 'listing.c', 'matrix.c', 'missing.c', 'multiply.c',
    'pattern.c', 'pivot.c', 'products.c', 'rules.c', 'sampled.c', 'solve.c', 'sort.c',
    'sparse_descriptor.c', 'spgemm.c', 'triangle.c', 'vector.c')}}
endif
