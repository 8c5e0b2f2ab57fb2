# Every build compiles the targets, so that they cannot rot. scripts/fuzz links them.
fuzz_engine = get_option('c_args').contains('-fsanitize=fuzzer-no-link') ? [
    run_command(cc.cmd_array(), '-print-runtime-dir', check: true).stdout().strip() /
    'libclang_rt.fuzzer_no_main-@0@.a'.format(host_machine.cpu_family())] : []
if fuzz_engine != [] and not fs.exists(fuzz_engine[0])
    fuzz_engine = [fs.parent(fuzz_engine[0]) / 'libclang_rt.fuzzer_no_main.a']
endif

fuzz_dependencies = [census_dep, dependency('jansson'), dependency('sqlite3'),
                     command_dependencies]

foreach name, sources : {
    'trace': ['trace.c', 'scramble.c'],
    'names': ['names.c'],
    'image': ['image.c', '../../src/record/cuda/image.c', '../../src/record/stacks/line_table.c'],
    'saved': ['saved.c'],
    'dump': ['dump.c'],
}
    target = static_library('fuzz-' + name, sources, 'rig.c', dependencies: fuzz_dependencies)
    if fuzz_engine != []
        executable(name, link_whole: target, objects: kprof.extract_all_objects(recursive: false),
                   link_args: [fuzz_engine, '-lstdc++', '-lm', '-Wl,--wrap=main,--wrap=exit'],
                   dependencies: [fuzz_dependencies, threads])
    endif
endforeach
