core_tests = executable('test-core',
                        'elide.c', 'image.c', 'index.c', 'settings.c', 'text.c', 'trace.c',
                        files('../../../src/record/image.c', '../../../tools/elide.c',
                              '../../../tools/width.c'),
                        include_directories: include_directories('../../../tools'),
                        dependencies: [criterion, census_dep])
test('core', core_tests, suite: 'unit', timeout: 120)
