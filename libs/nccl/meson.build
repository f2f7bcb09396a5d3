# NNG is opened at first use, so only its header is needed here.
if cc.has_header('nng/nng.h', required: get_option('nccl'))
  stand_ins += {'nccl': {'exports': ['nccl*', 'pnccl*'], 'sources': files('address.c', 'batch.c',
    'buffers.c', 'calls.c', 'comm.c', 'create.c', 'derive.c', 'group.c', 'lane.c', 'launch.c',
    'lifetime.c', 'meeting.c', 'missing.c', 'nng.c', 'post.c', 'reduce.c', 'signature.c', 'stall.c',
    'status.c', 'wire.c')}}
endif
