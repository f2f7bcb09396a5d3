emu_core_sources += files('coverage.c', 'tools.c')
subdir('check')
subdir('profile')
