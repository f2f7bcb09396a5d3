blas_shared = files('compute.c', 'long_sum.c', 'status.c')

# OpenBLAS is opened at first use, so only its presence matters here.
if dependency('openblas', required: get_option('cublas')).found()
  stand_ins += {'blas': {'sources': blas_shared + files('access.c', 'arguments.c', 'call.c',
    'check.c', 'factor.c', 'gemm.c', 'handle.c', 'legacy.c', 'level1.c', 'level2.c', 'level3.c',
    'missing.c', 'product.c', 'reduce.c', 'transfer.c')}}
endif
