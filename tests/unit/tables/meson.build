format_sources = []
foreach name : ['csv', 'elide', 'json', 'markdown', 'print', 'sheet', 'text', 'width']
    format_sources += files('../../../tools/formats' / name + '.c')
endforeach

table_tests = executable('test-tables', 'formats.c', 'numbers.c', 'shop.c', 'snapshots.c',
                         format_sources,
                         include_directories: include_directories('../../../tools'),
                         dependencies: [criterion, census_dep, dependency('jansson')])
test('tables', table_tests, suite: 'unit')
