core_tests = executable('test-core',
                        'elide.c', 'image.c', 'index.c', 'settings.c', 'text.c', 'trace.c',
                        files('../../../src/record/cuda/image.c', '../../../tools/formats/elide.c',
                              '../../../tools/formats/width.c'),
                        c_args: '-DRICH_TRACE="@0@"'.format(
                            meson.project_source_root() / 'tests/e2e/fixtures/format-1.kprof'),
                        include_directories: include_directories('../../../tools'),
                        dependencies: [criterion, census_dep])
test('core', core_tests, suite: 'unit', timeout: 120)
