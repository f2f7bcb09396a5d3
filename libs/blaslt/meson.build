if 'blas' in stand_ins
  stand_ins += {'blaslt': {'sources': blas_shared + files('algorithm.c', 'descriptors.c', 'epilogue.c', 'fast_sums.c',
    'library.c', 'matmul.c', 'missing.c', 'rules.c', 'transform.c', 'view.c')}}
endif
