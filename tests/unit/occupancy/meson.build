occupancy_tests = executable('test-occupancy', 'occupancy.c',
                             dependencies: [criterion, census_dep, cuda_headers])
test('occupancy', occupancy_tests, suite: 'unit')
