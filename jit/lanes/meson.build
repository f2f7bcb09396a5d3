lanes_sources = files('frame.c', 'graph.c', 'lanes.c', 'parse.c', 'print.c', 'validate.c')
