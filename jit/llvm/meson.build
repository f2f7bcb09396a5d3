# Of LLVM's versions from 19 on, this takes the oldest that is installed.
llvm_configs = ['llvm-config-19', 'llvm-config-20', 'llvm-config-21', 'llvm-config-22',
  'llvm-config-23', 'llvm-config-24', 'llvm-config-25', 'llvm-config']
llvm_config = find_program(llvm_configs, version: '>=19')
llvm_library_dir = run_command(llvm_config, '--libdir', check: true).stdout().strip()
llvm_dep = declare_dependency(
  compile_args: '-isystem' + run_command(llvm_config, '--includedir', check: true).stdout().strip(),
  link_args: ['-L' + llvm_library_dir] +
    run_command(llvm_config, '--link-shared', '--libs', check: true).stdout().split())

llvm_sources = files(
  'access.c',
  'compile.c',
  'function.c',
  'lines.c',
  'main.c',
  'operations.c',
  'regions.c',
  'per_lane.c',
  'shorthands.c',
  'x86.c',
)
compiler_exe = executable('hostwarp-compiler', llvm_sources, dependencies: [jit_dep, llvm_dep],
  install: true, install_dir: get_option('libdir') / 'hostwarp')
