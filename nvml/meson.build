# Both read the same settings as the device, and start none of it.
gpus_lib = static_library('gpus', 'gpus.c', dependencies: emu_dep, pic: true)
nvml_needs = [declare_dependency(link_with: [gpus_lib, emu_lib]), base_dep, threads_dep]

nvml_lib = shared_library('nvidia-ml', 'identity.c', 'missing.c', 'nvml.c', 'topology.c', 'usage.c',
  soversion: '1', dependencies: nvml_needs, install: true, install_dir: stand_in_dir)
smi_exe = executable('nvidia-smi', 'smi.c', dependencies: nvml_needs,
  install: true, install_dir: stand_in_dir)
