# The command finds the libraries relative to itself, so that a prefix can be moved.
relative_path = [import('python').find_installation(), '-c',
  'import os, sys; print(os.path.relpath(*sys.argv[1:]))']
bindir = get_option('prefix') / get_option('bindir')
libdir = get_option('prefix') / get_option('libdir')
bindir_to_libdir = run_command(relative_path, libdir, bindir, check: true).stdout().strip()

cli_sources = files(
  'build/build.c',
  'cache.c',
  'cards.c',
  'check/check.c',
  'check/findings.c',
  'check/output.c',
  'check/rules.c',
  'child.c',
  'clients.c',
  'command.c',
  'coverage/collect.c',
  'coverage/coverage.c',
  'coverage/lcov.c',
  'coverage/merge.c',
  'devices.c',
  'doctor.c',
  'failures.c',
  'help.c',
  'inspect/calls.c',
  'inspect/inspect.c',
  'inspect/libraries.c',
  'inspect/modules.c',
  'inspect/package.c',
  'inspect/print.c',
  'json.c',
  'launch.c',
  'layout.c',
  'run.c',
  'scratch.c',
  'text.c',
  'trial.c',
  'variables.c',
)
subdir('profile')
cli_needs = [runtime_dep, jit_dep, math_dep, dependency('libcjson')]
cli_lib = static_library('cli', cli_sources,
  c_args: '-DBINDIR_TO_LIBDIR="@0@"'.format(bindir_to_libdir), dependencies: cli_needs)
cli_dep = declare_dependency(link_with: cli_lib, dependencies: cli_needs,
  compile_args: '-DHOSTWARP_VERSION="@0@"'.format(meson.project_version()))

hostwarp_exe = executable('hostwarp', 'main.c', dependencies: cli_dep, install: true)
describe_exe = executable('describe', 'describe.c', dependencies: cli_dep)

build_hook_lib = shared_module('hostwarp-build',
  'build/clang.c', 'build/hook.c', 'build/nvcc.c', 'text.c',
  dependencies: base_dep,
  install: true, install_dir: stand_in_dir)

# These lie beside the build hook, in a build tree too.
executable('hostwarp-findings', 'check/of_test.c', dependencies: cli_dep, install: true,
  install_dir: stand_in_dir)
configure_file(input: 'check/default.supp', output: 'default.supp', copy: true,
  install_dir: stand_in_dir)
shared_module('hostwarp-nvtx', nvtx_sources, dependencies: [base_dep, threads_dep],
  link_args: '-Wl,-z,nodelete', install: true, install_dir: stand_in_dir)
