/* Writes the sentences on one process's trouble. */
#include "census/load/story_words.h"

#include "base/clock.h"
#include "census/load/holdings.h"
#include "census/load/words.h"
#include "trace/faults.h"

#include <inttypes.h>
#include <signal.h>

enum {
    MOST_NAMED = 5
};

static void add_site(char **text, const struct site *site)
{
    if (site->line)
        text_append(text, " ", site->is_first_line ? "(first made at %s)" : "at %s", site->line);
    if (site->range)
        text_append(text, " ", "in the range %s", site->range);
}

static char *call_text(const struct thread_call *call)
{
    char *text = call->kernel ? text_format("a launch of %s", call->kernel->label)
                              : text_format("%s", call->name);
    add_site(&text, &call->site);
    return text;
}

static void add_call(char **text, const char *before, const struct thread_call *call)
{
    text_append(text, " ", "%s", before);
    text_join(text, " ", call_text(call));
}

static void add_time(char **text, const char *before, uint64_t ns)
{
    text_append(text, ", ", "%s", before);
    text_join(text, " ", local_time_text(ns, true));
}

static void end_sentence(char **text)
{
    text_append(text, "", ".");
}

static void add_dump(char **text, const struct core_dump *dump)
{
    char *details = dump->exception ? text_format("%s", dump->exception) : NULL;
    if (dump->source_line)
        text_append(&details, " ", "%s %s", dump->is_line_late ? "at or before" : "at",
                    dump->source_line);
    if (dump->inlined_from)
        text_append(&details, " ", "(inlined from %s)", dump->inlined_from);
    const uint32_t *places[] = {dump->has_block ? dump->block : NULL,
                                dump->has_thread ? dump->thread : NULL};
    const char *names[] = {"block", dump->is_any_lane ? "in the warp of thread" : "thread"};
    for (size_t i = 0; i < 2; i++)
        if (places[i])
            text_append(&details, ", ", "%s (%" PRIu32 ", %" PRIu32 ", %" PRIu32 ")", names[i],
                        places[i][0], places[i][1], places[i][2]);
    if (details)
        text_append(text, " ", "The GPU core dump says: %s.", details);
    if (details && !dump->has_block)
        text_append(text, " ", "It has no block or thread, since the warp had already exited.");
    free(details);
}

static void add_culprit(char **text, const struct culprit *culprit)
{
    struct index seen = {0};
    vector_each(launch, &culprit->launches) {
        const struct site *site = &launch->site;
        const void *key[] = {site->line, site->range};
        if (!(site->line || site->range) || !set_add(&seen, (const void *)key, sizeof key) ||
            seen.count > MOST_NAMED)
            continue;
        text_append(text, seen.count > 1 ? ", " : " ", "%s",
                    seen.count > 1       ? "or"
                    : launch->from_graph ? "It is in a graph, and was captured or replayed"
                                         : "It was launched");
        add_site(text, site);
    }
    if (seen.count > MOST_NAMED)
        text_append(text, ", ", "or at %zu more places", seen.count - MOST_NAMED);
    if (seen.count)
        end_sentence(text);
    index_free(&seen);
}

static char *fault_story(const struct process *process)
{
    const struct last_state *last = &process->last;
    char *text = last->culprit.kernel ? text_format("the kernel %s", last->culprit.kernel->label)
                                      : text_format("a kernel");
    text_append(&text, " ", "faulted");
    if (fault_name(last->error))
        text_append(&text, " ", "with %s (%s)", fault_words(last->error), fault_name(last->error));
    end_sentence(&text);
    add_culprit(&text, &last->culprit);
    add_dump(&text, &process->dump);
    if (last->surfaced.name && !last->culprit.kernel) {
        add_call(&text, "The error surfaced in", &last->surfaced);
        add_time(&text, "on", last->surfaced.at_ns);
        end_sentence(&text);
    }
    if (process->dump.path && process->ended != ENDED_EXIT && process->ended != ENDED_RUNNING)
        text_append(&text, " ", "With a dump, the driver aborts the process at the fault.");
    if (last->has_paused && !last->culprit.kernel)
        text_append(&text, " ",
                    "The program paused the recording, so the kernel may be one that kprof did "
                    "not see.");
    if (last->dump_problem)
        text_append(&text, " ", "%s", last->dump_problem);
    return text;
}

static void add_holders(char **text, const struct ledger *ledger)
{
    holding_list list = holdings_at_failure(ledger, usual_memory_key(ledger));
    for (size_t i = 0; i < list.count && i < MOST_NAMED; i++) {
        const struct holding *row = &list.items[i];
        text_append(text, i ? ", " : ": ", "%s from %s",
                    BYTES_TEXT(row->device.at_failure_bytes + row->pinned.at_failure_bytes),
                    row->key);
        if (row->key != row->library)
            text_append(text, " ", "(%s)", row->library);
    }
    if (list.count > MOST_NAMED)
        text_append(text, ", ", "and less from %zu more", list.count - MOST_NAMED);
    free(list.items);
}

char *failure_text(const struct ledger *ledger)
{
    const struct failed_allocation *failure = &ledger->failure;
    bool is_pinned = ledger_is_pinned(ledger);
    char *text = failure->bytes
                     ? text_format("%s asked for %s%s", failure->library,
                                   BYTES_TEXT(failure->bytes), is_pinned ? " of pinned memory" : "")
                     : text_format("The driver lacked memory for itself");
    if (ledger->number >= 0)
        text_append(&text, " ", "on device %" PRId32, ledger->number);
    add_call(&text, "in", &failure->call);
    add_time(&text, "on", failure->call.at_ns);
    text_append(&text, ". ", "The process held %s%s then",
                failure->live_bytes ? BYTES_TEXT(failure->live_bytes) : "nothing",
                is_pinned ? "" : " there");
    add_holders(&text, ledger);
    end_sentence(&text);
    const struct memory_info *info = &failure->info;
    if (info->at_ns && info->used_bytes <= info->total_bytes)
        text_append(&text, " ", "The driver had %s of %s free.",
                    BYTES_TEXT(info->total_bytes - info->used_bytes),
                    BYTES_TEXT(info->total_bytes));
    if (info->at_ns && info->used_bytes > info->live_bytes)
        text_append(&text, " ",
                    "The other %s in use was contexts, code and graphs, or other processes.",
                    BYTES_TEXT(info->used_bytes - info->live_bytes));
    return text;
}

static const struct ledger *last_failure(const struct process *process, bool even_if_recovered)
{
    const struct ledger *found = NULL;
    vector_each(ledger, &process->ledgers)
        if (ledger->failure.call.name && (even_if_recovered || !ledger->failure.is_recovered) &&
            (!found || ledger->failure.call.at_ns > found->failure.call.at_ns))
            found = ledger;
    return found;
}

const struct ledger *unrecovered_ledger(const struct process *process)
{
    return last_failure(process, false);
}

static char *ending_text(const struct process *process)
{
    if (process->ended == ENDED_EXIT)
        return text_format("exited with status %u", process->exit_status);
    if (process->last.signal)
        return text_format("ended by signal %u (%s)", process->last.signal,
                           strsignal((int)process->last.signal));
    return text_format("%s", process->ended == ENDED_UNKNOWN
                                 ? "did not exit, and may have been killed"
                                 : "killed or crashed");
}

static char *blocked_story(const struct process *process)
{
    const struct last_state *last = &process->last;
    char *text = process->ended == ENDED_RUNNING ? NULL : ending_text(process);
    for (size_t i = 0; i < last->blocked.count && i < MOST_NAMED; i++) {
        const struct thread_call *call = &last->blocked.items[i];
        if (i)
            text_append(&text, " ", "Another thread, %s (%" PRIu32 "),", call->thread_name ?: "",
                        call->tid);
        add_call(&text,
                 i      ? (process->ended == ENDED_RUNNING ? "is in" : "was in")
                 : text ? "while in"
                        : "waiting in",
                 call);
        if (call->ns != COUNT_UNKNOWN)
            text_append(&text, ", ", "for %s", DURATION_TEXT(call->ns));
        add_time(&text, "since", call->at_ns);
        end_sentence(&text);
    }
    if (last->blocked.count > MOST_NAMED)
        text_append(
            &text, " ", "So %s.",
            COUNTED(last->blocked.count - MOST_NAMED, "does more thread", "do more threads"));
    return text;
}

static void add_last_call(char **text, const struct process *process)
{
    const struct thread_call *call = &process->last.last_call;
    if (!call->name)
        return;
    add_call(text, "The last CUDA call was", call);
    if (call->ns != COUNT_UNKNOWN)
        text_append(text, ", ", "%s %s", DURATION_TEXT(call->ns),
                    process->ended == ENDED_RUNNING ? "ago" : "before the end");
    else
        add_time(text, "on", call->at_ns);
    end_sentence(text);
}

/* A framework's own cap raises its error without asking the driver. */
static void add_peak(char **text, const struct process *process)
{
    uint64_t peak = 0;
    vector_each(ledger, &process->ledgers)
        add_to(&peak, ledger_is_pinned(ledger) ? 0 : ledger->peak_bytes);
    if (peak)
        text_append(text, " ",
                    "Device memory peaked at %s; if the program reached a limit of its own, "
                    "`kprof memory` says who held that.",
                    BYTES_TEXT(peak));
}

char *process_story(const struct process *process)
{
    enum process_state state = process->last.state;
    if (state == STATE_FAULTED)
        return fault_story(process);
    if (state == STATE_UNRECORDED)
        return text_format("recorded by kprof 0.1.0, which kept no faults, waits or memory.");
    char *text = NULL;
    if (state == STATE_OUT_OF_MEMORY) {
        text = text_format("ran out of memory, and");
        text_join(&text, " ", ending_text(process));
        text_join(&text, ". ", failure_text(unrecovered_ledger(process)));
        return text;
    }
    if (state == STATE_BLOCKED) {
        text = blocked_story(process);
    } else if (state == STATE_IDLE) {
        text = text_format("running, and in no CUDA call.");
        add_last_call(&text, process);
    } else {
        text = ending_text(process);
        text_append(&text, ". ", "kprof saw no GPU fault%s.",
                    last_failure(process, true) ? "" : " and no failed allocation");
        add_last_call(&text, process);
    }
    if (process->last.absent_dump && process->last.signal == SIGABRT)
        text_append(&text, " ",
                    "With GPU core dumps on, a fault ends like this too. If so, the dump %s is "
                    "missing from the run's folder.",
                    process->last.absent_dump);
    if (state == STATE_FAILED)
        add_peak(&text, process);
    /* A handler for the error may launch or allocate before the program ends. */
    const struct ledger *ledger = last_failure(process, process->ended != ENDED_RUNNING);
    if (ledger) {
        text_append(&text, " ", "An allocation had failed%s.",
                    ledger->failure.is_recovered ? ", and the program went on after it" : "");
        text_join(&text, " ", failure_text(ledger));
    }
    return text;
}
