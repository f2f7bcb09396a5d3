xxhash_dep = dependency('libxxhash').partial_dependency(compile_args: true, includes: true)
ptx_needs = [base_dep, xxhash_dep, dependency('liblz4'), dependency('libzstd')]
ptx_sources = files(
  'body.c', 'call.c', 'check.c', 'constant.c', 'cubin.c', 'debug_string.c', 'decode.c', 'error.c', 'fatbin.c', 'form.c',
  'function.c', 'helper.c', 'image.c', 'initializer.c', 'kernel.c', 'lexer.c', 'link.c', 'module.c', 'names.c',
  'operand.c', 'operand_counts.c', 'ops.c', 'resources.c', 'rules.c', 'scope.c', 'skip.c', 'source.c',
  'supplement.c', 'unit.c', 'variable.c', 'vet.c')
ptx_lib = static_library('ptx', ptx_sources, dependencies: ptx_needs, pic: true)
ptx_dep = declare_dependency(link_with: ptx_lib, dependencies: ptx_needs)
