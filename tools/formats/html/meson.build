# The scripts share one scope, in this order.
page_sources = files(
    'page/page.html',
    'page/theme.css', 'page/layout.css', 'page/table.css', 'page/charts.css',
    'page/figures.js', 'page/dom.js', 'page/data.js', 'page/table.js', 'page/summary.js',
    'page/origins.js', 'page/kernel_detail.js', 'page/kernels.js', 'page/flame_tree.js',
    'page/flame.js', 'page/compile_chart.js', 'page/compiles.js', 'page/history.js',
    'page/memory.js', 'page/host.js', 'page/ranks.js', 'page/main.js')

command_sources += files('details.c', 'history.c', 'html.c', 'rank_counts.c')
command_sources += custom_target('page', input: page_sources, output: 'page.c',
                                 command: [find_program('python3'), files('bundle.py'),
                                           '@OUTPUT@', '@INPUT@'])
