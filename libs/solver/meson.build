# OpenBLAS and CXSparse are opened at first use, so only the presence of the first matters here.
if dependency('openblas', required: get_option('cusolver')).found()
  stand_ins += {'solver': {'sources': files('arguments.c', 'cholesky.c', 'dense.c', 'eigen.c',
    'handle.c', 'jacobi.c', 'lapack.c', 'ldl.c', 'low_rank.c', 'lu.c', 'missing.c', 'operands.c', 'qr.c',
    'reductions.c', 'refine.c', 'scratch.c', 'settings.c', 'svd.c', 'sparse/call.c',
    'sparse/cxsparse.c', 'sparse/entries.c', 'sparse/factors.c', 'sparse/orderings.c',
    'sparse/refactor.c', 'sparse/refactor_api.c', 'sparse/solvers.c', 'sparse/steps.c')}}
endif
