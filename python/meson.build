# libhostwarp.so starts this package in a Python that imports PyTorch, or is under `hostwarp check`.
subdir('_hostwarp')
