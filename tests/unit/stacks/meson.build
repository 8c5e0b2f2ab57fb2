stacks_tests = executable('test-stacks', 'line_table.c', '../../../src/record/stacks/line_table.c',
                          include_directories: src_include, dependencies: criterion)
test('stacks', stacks_tests, suite: 'unit')
