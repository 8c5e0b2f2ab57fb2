# The man page and completions are generated from `kprof --help`, which a cross build cannot run.
if meson.is_cross_build()
    subdir_done()
endif

custom_target('manual',
              input: ['generate.py', 'kprof.1.in', '../../src/run/settings.h'],
              output: ['kprof.1', 'kprof', '_kprof', 'kprof.fish'],
              command: [python, '-B', '@INPUT0@', kprof, '@INPUT1@', '@INPUT2@', '@OUTDIR@'],
              depend_files: ['completions.py', 'man_page.py', 'options.py'],
              install: true,
              install_dir: [man_dir / 'man1', share_dir / 'bash-completion/completions',
                            share_dir / 'zsh/site-functions',
                            share_dir / 'fish/vendor_completions.d'])
