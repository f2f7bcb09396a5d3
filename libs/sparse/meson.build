if not get_option('cusparse').disabled()
  stand_ins += {'sparse': {'sources': files('handle.c', 'missing.c')}}
endif
