/* Writes the notes of a report: why a count is a lower bound, and what was not seen. */
#include "census/load/stages.h"
#include "census/load/words.h"

#include <inttypes.h>

static void note_gaps(struct census *census)
{
    static const struct {
        uint32_t gap, graph_flag;
        bool exact;
        const char *note;
    } causes[] = {
        {TRACE_GAP_SIZE_CAP, 0, false,
         "A trace reached its size cap (KPROF_MAX_MB) and dropped detail from there on. Counts of "
         "kernels that it already held stay exact."},
        {TRACE_GAP_WRITE_FAILED, 0, false,
         "A trace could not grow (a full disk, no free descriptor, a file size limit, or a moved "
         "file) and dropped detail while that lasted. Counts of kernels that it already held stay "
         "exact."},
        {TRACE_GAP_NO_MEMORY, 0, false, "The preload ran out of memory and dropped detail."},
        {TRACE_GAP_UNHOOKED, 0, false, NULL},
        {TRACE_GAP_PRELOAD_ORDER, 0, false,
         "A CUDA library came before libkprof.so in LD_PRELOAD. Linked calls to it were not seen, "
         "so the counts are a lower bound. Put libkprof.so first."},
        {TRACE_GAP_DEVICE_GRAPHS, 0, false,
         "A graph could be launched from the device. Such launches are not seen, so its kernels' "
         "counts are a lower bound."},
        {TRACE_GAP_PARTIAL_GRAPHS, TRACE_GRAPH_CONDITIONAL, false,
         "A replayed graph has a conditional node. The GPU decides how often the kernels under it "
         "run, so they are left out and the counts are a lower bound."},
        {0, TRACE_GRAPH_UNLISTED, false,
         "The driver would not list all kernels of a replayed graph, so the counts are a lower "
         "bound."},
        {0, TRACE_GRAPH_UNKNOWN_NODE, false,
         "A replayed graph has a type of node that is unknown to kprof. Any kernels that it runs "
         "are left out, so the counts are a lower bound."},
        {TRACE_GAP_UNSEEN_CAPTURE, 0, false,
         "A graph capture began through a function that is unknown to kprof. What it captured was "
         "counted as if it had run, so the counts may be too high."},
        {TRACE_GAP_NEWER_DRIVER, 0, true,
         "The CUDA driver is newer than any that the preload knew. If the program calls functions "
         "that were added since, those calls were not seen. Upgrade kprof."},
        {TRACE_GAP_UNNAMED_KERNEL, 0, true,
         "The driver gave no name for some kernels; they are listed by their handles."},
        {TRACE_GAP_FOLDED_CONTEXTS, 0, true,
         "There were too many different ranges or stacks to keep apart: more than 262,144, more "
         "than fit into half of KPROF_MAX_MB, or more than 128 inside each other. Some are folded "
         "into \"other\"; no launch is lost."},
        {TRACE_GAP_UNKNOWN_PYTHON, 0, true,
         "This Python interpreter is unknown to kprof, so no Python stacks were recorded. kprof "
         "reads CPython 3.10 to 3.15, and later versions whose _Py_DebugOffsets it understands."},
        {TRACE_GAP_FOLDED_FRAMES, 0, true,
         "The program kept making new Python code. After 1,024 lines with no file, 4,096 files or "
         "4,096 lines of one file, a new line is \"<other>\" until it has proved frequent. Its "
         "launches go to a line that it calls or that calls it; none is lost."},
        {TRACE_GAP_FOLDED_HOLDERS, 0, true,
         "Memory was allocated at thousands of different lines or ranges. After those, only "
         "frequent ones were kept apart, and the rest have no line or range. No byte is lost."},
        {TRACE_GAP_LOST_ALLOCATIONS, 0, true,
         "There was no room to record some allocations, so memory is a lower bound."},
        {TRACE_GAP_SLOW_UNWINDER, 0, true,
         "libunwind.so.8 was not found, or the program uses ThreadSanitizer, so native stacks came "
         "from glibc's much slower unwinder."},
        {TRACE_GAP_PAUSED, 0, true,
         "The program paused the recording; what it did meanwhile is left out."},
    };
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++) {
        if (!(census->missing.gaps & causes[i].gap) &&
            !(census->missing.graph_flags & causes[i].graph_flag))
            continue;
        census->exact &= causes[i].exact;
        if (causes[i].note)
            census_note(census, "%s", causes[i].note);
    }
    if (census->missing.lost_launches) {
        census->exact = false;
        census_note(census,
                    "%" PRIu64 " of the launches are of kernels that a trace had no room "
                    "to name; they are in the total only.",
                    census->missing.lost_launches);
    }
    if (census->missing.lost_calls) {
        census->exact = false;
        census_note(census, "A trace had no room for %" PRIu64 " library calls.",
                    census->missing.lost_calls);
    }
}

static void note_processes(struct census *census)
{
    size_t ended[ENDED_RUNNING + 1] = {0};
    size_t failed = 0;
    struct index runs = {0};
    vector_each(process, &census->processes) {
        const struct trace_process *record = &(*process)->record;
        /* A job's name may be used again, so a rank that starts again begins a new run. */
        const uint64_t start[] = {record->run_id, (uint64_t)record->rank, record->start_id};
        if (set_add(&census->scratch->seen, start, sizeof start)) {
            uint64_t *starts = position_of(census, &runs, start, 2 * sizeof *start);
            const uint64_t run[] = {record->run_id, record->rank < 0 ? 1 : ++*starts};
            set_add(&runs, run, sizeof run);
        }
        ended[(*process)->ended]++;
        failed += (*process)->exit_status != 0;
    }
    census->totals.runs = runs.count;
    if (runs.count > 1)
        census_note(census, "These traces come from %zu runs, which are added up here.",
                    runs.count);
    index_free(&runs);

    size_t count = ended[ENDED_CUT_SHORT];
    if (count)
        census_note(census,
                    "%zu %s cut short (killed, crashed or replaced by exec); the counts are whole "
                    "up to that moment.",
                    count, plural(count, "process was", "processes were"));
    if (failed)
        census_note(census, "%zu %s with an error status, and so may have stopped early.", failed,
                    plural(failed, "process exited", "processes exited"));
    count = ended[ENDED_RUNNING];
    if (count)
        census_note(census, "%zu %s still running.", count,
                    plural(count, "process is", "processes are"));
    if (ended[ENDED_UNKNOWN])
        census_note(census, "This file system has no locks, so a running process cannot be told "
                            "from a killed one.");
}

static void note_faults(struct census *census)
{
    vector_each(fault, &census->faults) {
        char *error = error_name(fault->code, false);
        census_note(census, "%s was launched, and failed on the GPU with %s. It is counted.",
                    fault->kernel ? fault->kernel->label : "A graph", error);
        free(error);
    }
}

static const char *advice_on_unseen_compiles(const struct process *process)
{
    if (process->has_framework_hooks)
        return "--frameworks missed it, perhaps because the program replaced kprof's listener.";
    return process->has_frameworks
               ? "The hooks of --frameworks did not start; python -I, -E and -S keep them out."
               : "Run with --frameworks to see it.";
}

static void note_unseen_compiles(struct census *census)
{
    size_t ready_made = 0;
    vector_each(each, &census->kernels) {
        const struct kernel *kernel = *each;
        const struct load *load = main_load(kernel);
        const char *compiler = load ? load->unseen_compiler : NULL;
        if (compiler)
            census_note(census,
                        "%s's own compile time is not observed: it compiles without NVRTC. %s",
                        compiler, advice_on_unseen_compiles(load->event.process));
        else if (load && kernel->built == BUILT_LOADED && !load->event.process->record.cold &&
                 !load->is_from_seen_compiler)
            ready_made++;
    }
    if (ready_made)
        census_note(census,
                    "%zu %s loaded with no compile seen. If a warm cache hid the compiles, "
                    "`kprof run --cold` shows them.",
                    ready_made, plural(ready_made, "kernel was", "kernels were"));
}

static void note_unbalanced_pops(struct census *census)
{
    uint64_t pops = census->totals.unbalanced_pops;
    if (pops)
        census_note(census, "%" PRIu64 " unbalanced NVTX %s had no range to close.", pops,
                    plural(pops, "pop", "pops"));
}

static void note_folding(struct census *census)
{
    if (census->scratch->folded_names.count)
        census_note(census,
                    "Counters and ids in the names of ranges, marks or phases are folded into #. "
                    "A part of a name is folded if it has more than 512 values, or many that "
                    "do not repeat. No launch is lost.");
    vector_each(kernel, &census->kernels)
        vector_each(count, &(*kernel)->configs)
            if (!count->config.grid[0] && (*kernel)->configs.count > 1 &&
                !(census->missing.gaps & (TRACE_GAP_SIZE_CAP | TRACE_GAP_WRITE_FAILED)))
                census_note(census,
                            "There were thousands of different launch configurations. After "
                            "those, only frequent ones were kept apart, and the rest are "
                            "folded into \"other\". No launch is lost.");
}

void notes_finish(struct census *census)
{
    note_folding(census);
    note_gaps(census);
    note_faults(census);
    note_processes(census);
    note_unbalanced_pops(census);
    note_unseen_compiles(census);

    bool any_shown = false;
    vector_each(kernel, &census->kernels)
        any_shown = any_shown || census_shows(census, *kernel);
    if (census->options.filter && !any_shown)
        census_note(census, "No kernel matches the filter '%s'.", census->options.filter);
}
