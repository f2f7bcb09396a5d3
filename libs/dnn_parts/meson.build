if 'dnn' in stand_ins
  stand_ins += {'dnn_parts': {'exports': ['cudnn*'], 'sources': files('forward.c')}}
endif
