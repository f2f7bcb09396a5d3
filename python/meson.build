# libhostwarp.so starts this package in a Python that imports PyTorch, or is under a tool.
subdir('_hostwarp')
shared_module('hostwarp-memory-hook', 'memory_hook.c', install: true, install_dir: stand_in_dir)
