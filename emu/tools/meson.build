emu_core_sources += files('coverage.c', 'own.c', 'tools.c')
subdir('check')
subdir('profile')
