if cc.has_header('dnnl.h', required: get_option('cudnn'))
  # The loops over rows of elements must be vectorized, and none of them reads errno or the flags.
  vectorized = declare_dependency(compile_args: ['-O3', '-fno-math-errno', '-fno-trapping-math'])
  stand_ins += {'dnn': {'dependencies': vectorized, 'sources': files(
    'graph/body.c', 'graph/build.c', 'graph/descriptor.c', 'graph/evaluate.c', 'graph/execute.c',
    'graph/finalize.c', 'graph/json.c', 'graph/op_attention.c', 'graph/op_matmul.c',
    'graph/op_move.c', 'graph/op_pointwise.c', 'graph/op_reduce.c', 'graph/op_window.c',
    'graph/schedule.c', 'handle.c', 'legacy/activation.c', 'legacy/algorithms.c',
    'legacy/arithmetic.c', 'legacy/batch_norm.c', 'legacy/convolve.c', 'legacy/ctc.c',
    'legacy/descriptors.c', 'legacy/dropout.c', 'legacy/job.c', 'legacy/lrn.c',
    'legacy/pooling.c', 'legacy/reduction.c', 'legacy/rnn_calls.c', 'legacy/rnn_cells.c',
    'legacy/rnn_descriptors.c', 'legacy/rnn_passes.c', 'legacy/sliding.c', 'legacy/transformer.c',
    'math/convolution.c', 'math/convolution_direct.c', 'math/element.c', 'math/map.c',
    'math/matmul.c', 'math/memory.c', 'math/norm.c', 'math/onednn.c', 'math/onednn_convolution.c',
    'math/pointwise.c', 'math/pool.c', 'math/random.c', 'math/reduce.c', 'math/tensor.c',
    'missing.c', 'status.c')}}
endif
