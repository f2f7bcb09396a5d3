if cc.has_header('dnnl.h', required: get_option('cudnn'))
  stand_ins += {'dnn': {'sources': files(
    'handle.c', 'missing.c', 'status.c')}}
endif
