names_tests = executable('test-names',
                         'demangle.c', 'distinguish.c', 'fixture.c', 'identity.c', 'label.c',
                         'origin.c', 'properties.c',
                         c_args: '-DNAMES_FIXTURE="@0@"'.format(
                             meson.current_source_dir() / 'kernel-names.txt'),
                         dependencies: [criterion, names_dep, threads])
test('names', names_tests, suite: 'unit', timeout: 120)
