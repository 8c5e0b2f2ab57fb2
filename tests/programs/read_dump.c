/* read_dump FILE...: prints every field of a GPU core dump, or of the dumps of some traces. */
#include "base/span.h"
#include "census/tables/census.h"

#include <stdio.h>

static void print_text(const char *key, const char *text)
{
    if (text)
        printf("%s: %s\n", key, text);
}

static void print_three(const char *key, bool is_known, const uint32_t values[3])
{
    if (is_known)
        printf("%s: %u %u %u\n", key, values[0], values[1], values[2]);
}

static void print(const struct core_dump *dump)
{
    if (!dump->path)
        return;
    print_text("path", dump->path);
    print_text("symbol", dump->symbol);
    print_text("function", dump->function);
    print_text("exception", dump->exception);
    printf("error: %d\n", dump->error);
    print_three("grid", dump->config.grid[0], dump->config.grid);
    print_three("block", dump->config.block[0], dump->config.block);
    print_three("block_index", dump->has_block, dump->block);
    print_three("thread_index", dump->has_thread, dump->thread);
    print_text(dump->is_line_late ? "late_line" : "line", dump->source_line);
    print_text("inlined_from", dump->inlined_from);
}

int main(int argc, char **argv)
{
    if (argc > 1 && span_ends_with(span_of(argv[1]), TRACE_SUFFIX)) {
        struct census census;
        census_read(&census, &(struct census_options){0},
                    &(path_list){argv + 1, .count = (size_t)argc - 1});
        census_finish(&census);
        vector_each(process, &census.processes)
            print(&(*process)->dump);
        census_free(&census);
        return 0;
    }
    for (int i = 1; i < argc; i++) {
        struct core_dump dump = {0};
        print_text("problem", core_dump_read(&dump, argv[i]));
        print(&dump);
        core_dump_free(&dump);
    }
    return 0;
}
