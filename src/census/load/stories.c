/* Decides what each process died of or is stuck in, and folds those with one story together. */
#include "base/clock.h"
#include "census/load/stages.h"
#include "census/load/story_words.h"
#include "census/load/words.h"

#include <inttypes.h>

enum {
    STUCK_NS = SECOND_NS, /* a call or a pause that is shorter is normal */
    LONGEST_NORMAL_S = 60,
    MOST_NAMES = 16,
    LONGEST_COMMAND = 60
};

/* A job whose steps take seconds waits for seconds in each. */
static bool is_long(const struct thread_call *call)
{
    return call->ns >= STUCK_NS &&
           (call->ns / 2 >= call->longest_sync_ns || call->ns / LONGEST_NORMAL_S >= SECOND_NS);
}

static enum process_state state_of(const struct process *process)
{
    const struct last_state *last = &process->last;
    bool is_running = process->ended == ENDED_RUNNING;
    bool has_exited = process->ended == ENDED_EXIT;
    if (!last->is_recorded)
        return STATE_UNRECORDED;
    if (last->error)
        return STATE_FAULTED;
    if (has_ended_well(process))
        return STATE_HEALTHY;
    if (!is_running && unrecovered_ledger(process))
        return STATE_OUT_OF_MEMORY;
    if (last->blocked.count && (is_long(last->blocked.items) || !(is_running || has_exited)))
        return STATE_BLOCKED;
    if (!is_running)
        return has_exited ? STATE_FAILED : STATE_KILLED;
    return !last->blocked.count && last->last_call.name && is_long(&last->last_call)
               ? STATE_IDLE
               : STATE_HEALTHY;
}

/* The list is in order of rank. */
static char *ranks_text(const process_list *list)
{
    char *text = NULL;
    size_t names = 0;
    for (size_t first = 0, last; first < list->count; first = last + 1) {
        int64_t from = list->items[first]->record.rank;
        for (last = first; last + 1 < list->count && list->items[last + 1]->record.rank - 1 <=
                                                         list->items[last]->record.rank;)
            last++;
        if (++names > MOST_NAMES) {
            text_append(&text, " ", "and %zu more", list->count - first);
            break;
        }
        text_append(&text, ", ", "%" PRId64, from);
        if (list->items[last]->record.rank > from)
            text_append(&text, "-", "%" PRId32, list->items[last]->record.rank);
    }
    return text;
}

/* Such as "Ranks 0, 2-7" or "Process 41 (python train.py)". */
static char *subject_of(const process_list *list, bool starts_sentence)
{
    const struct process *first = must(list->count ? list->items[0] : NULL);
    bool are_ranks = list->items[list->count - 1]->record.rank >= 0;
    char *text = text_format("%s", are_ranks ? plural(list->count, "rank", "ranks")
                                             : plural(list->count, "process", "processes"));
    if (starts_sentence)
        *text += 'A' - 'a';
    if (are_ranks)
        text_join(&text, " ", ranks_text(list));
    for (size_t i = 0; !are_ranks && i < list->count && i < MOST_NAMES; i++)
        text_append(&text, i ? ", " : " ", "%s", list->items[i]->tag);
    if (!are_ranks && list->count > MOST_NAMES)
        text_append(&text, " ", "and %zu more", list->count - MOST_NAMES);
    if (list->count == 1 && are_ranks)
        text_append(&text, " ", "(pid %" PRIu32 " on %s)", first->record.pid, first->machine);
    else if (list->count == 1)
        text_append(&text, " ", "(%s)",
                    strlen(first->command) <= LONGEST_COMMAND ? first->command : first->program);
    return text;
}

static uint64_t mix_call(uint64_t hash, const struct thread_call *call)
{
    return digest_mix(digest_mix(hash, (uintptr_t)call->name), (uintptr_t)call->site.line);
}

/* Times, sizes, grids and ranges may differ between processes that have one story. */
static struct digest plot_of(const struct process *process)
{
    const struct last_state *last = &process->last;
    const struct ledger *ledger = unrecovered_ledger(process);
    uint64_t calls = mix_call(0, &last->surfaced);
    vector_each(call, &last->blocked)
        calls += mix_call(1, call);
    if (ledger)
        calls = mix_call(calls, &ledger->failure.call);
    else if (!last->error && !last->blocked.count)
        calls = mix_call(calls, &last->last_call);
    uint64_t kernels = 0;
    vector_each(suspect, &last->suspects)
        kernels += last->culprit.kernel || last->state > STATE_BLOCKED
                       ? 0
                       : digest_of_pointer(suspect->kernel).high;
    const uint64_t traits[] = {last->state,
                               process->ended,
                               process->exit_status,
                               last->signal,
                               (uint64_t)last->error,
                               (uintptr_t)last->culprit.kernel,
                               process->record.rank >= 0,
                               calls,
                               kernels};
    return digest_of(traits, sizeof traits, 0);
}

static uint64_t trouble_began(const struct process *process)
{
    const struct last_state *last = &process->last;
    return last->surfaced.at_ns ?: last->blocked.count ? last->blocked.items->at_ns : 0;
}

static int most_urgent_first(const void *left, const void *right)
{
    const struct process *a = ((const struct story *)left)->processes.items[0];
    const struct process *b = ((const struct story *)right)->processes.items[0];
    return most_first(((const struct story *)right)->state, ((const struct story *)left)->state)
               ?: most_first(trouble_began(b), trouble_began(a))
                      ?: lowest_rank_first((const void *)&a, (const void *)&b);
}

static void tell_of_processes(struct census *census)
{
    struct index positions = {0};
    vector_each(each, &census->processes) {
        if ((*each)->last.state == STATE_HEALTHY)
            continue;
        struct story *story = ITEM_FOR(&census->stories, &positions, plot_of(*each));
        *APPEND(&story->processes) = *each;
    }
    index_free(&positions);
    vector_each(story, &census->stories) {
        vector_sort(&story->processes, lowest_rank_first);
        const struct process *first = story->processes.items[0];
        char *text = subject_of(&story->processes, true);
        text_join(&text, ": ", process_story(first));
        if (story->processes.count > 1 && first->last.state != STATE_UNRECORDED)
            text_append(&text, " ", "The details are those of the first of them.");
        story->state = first->last.state;
        story->text = text_pool_take(&census->texts, text);
    }
}

/* The ranks of a running job always differ for a moment, and are not read at one time. */
static bool is_lasting(const struct lag *lag)
{
    const struct process *behind = lag->behind.items[0];
    const struct process *ahead = lag->ahead.items[0];
    bool is_live = behind->ended == ENDED_RUNNING && ahead->ended == ENDED_RUNNING;
    return !is_live || behind->last.seen_ns >= lag->since_ns + STUCK_NS;
}

static void add_collective(char **text, const struct collective *collective)
{
    text_append(text, " ", "%s of %s", collective->name, BYTES_TEXT(collective->bytes));
    if (collective->line)
        text_append(text, " ", "at %s", collective->line);
}

static char *lag_story(const struct lag *lag)
{
    char *text = subject_of(&lag->behind, true);
    if (lag->is_level)
        text_append(&text, ": ", "out of step with the others of an NCCL communicator.");
    else
        text_append(&text, ": ", "behind in an NCCL communicator, with %s against %s.",
                    COUNTED(lag->issued, "collective", "collectives"),
                    COUNT_TEXT(lag->most_issued));
    text_join(&text, " ", subject_of(&lag->ahead, true));
    text_append(&text, " ", "%s in",
                lag->ahead.items[0]->ended == ENDED_RUNNING
                    ? plural(lag->ahead.count, "waits", "wait")
                    : "waited");
    if (lag->name)
        add_collective(&text, &(struct collective){lag->name, lag->line, lag->bytes, 0});
    else
        text_append(&text, " ", "collective number %s", COUNT_TEXT(lag->issued + 1));
    if (lag->name && lag->since_ns) {
        text_append(&text, ", ", "since");
        text_join(&text, " ", local_time_text(lag->since_ns, true));
    }
    const struct mismatch *mismatch = &lag->mismatch;
    if (mismatch->behind.name) {
        text_append(&text, ". ", "At collective number %s,", COUNT_TEXT(mismatch->number + 1));
        text_join(&text, " ", subject_of(&(process_list){lag->behind.items, 1, 1}, false));
        text_append(&text, " ", "%s", mismatch->is_skip ? "skipped" : "did not issue");
        add_collective(&text, &mismatch->ahead);
        text_append(&text, ", ", "and issued");
        add_collective(&text, &mismatch->behind);
    }
    size_t traced = lag->behind.count + lag->ahead.count;
    if (lag->size > 0 && (size_t)lag->size > traced)
        text_append(&text, ". ", "Of its %d ranks, %zu are not compared", lag->size,
                    (size_t)lag->size - traced);
    text_append(&text, "", ".");
    return text;
}

static void add_lag_story(struct census *census, const struct lag *lag)
{
    struct story *story = APPEND(&census->stories);
    *story = (struct story){STATE_BEHIND, .text = text_pool_take(&census->texts, lag_story(lag))};
    vector_each(process, &lag->behind)
        *APPEND(&story->processes) = *process;
}

/* A rank that waits in one communicator falls behind in its others, and is not to blame for that.
 * If all wait for each other, the oldest lag is taken as the cause. */
static void tell_of_lags(struct census *census)
{
    struct index waiting = {0};
    const struct lag *oldest = NULL;
    vector_each(lag, &census->collectives.lags) {
        if (!is_lasting(lag))
            continue;
        oldest = oldest ?: lag;
        vector_each(process, &lag->ahead)
            SLOT(&waiting, digest_of_pointer(*process));
    }
    vector_each(lag, &census->collectives.lags) {
        size_t before = census->lagging.count;
        vector_each(process, &lag->behind) {
            if (!is_lasting(lag) || index_find(&waiting, digest_of_pointer(*process)))
                continue;
            SLOT(&waiting, digest_of_pointer(*process)); /* so that it is blamed only once */
            *APPEND(&census->lagging) = *process;
        }
        if (census->lagging.count > before)
            add_lag_story(census, lag);
    }
    if (oldest && !census->lagging.count) {
        vector_each(process, &oldest->behind)
            *APPEND(&census->lagging) = *process;
        add_lag_story(census, oldest);
    }
    index_free(&waiting);
    vector_sort(&census->lagging, lowest_rank_first);
}

void stories_finish(struct census *census)
{
    vector_each(process, &census->processes)
        (*process)->last.state = state_of(*process);
    tell_of_processes(census);
    tell_of_lags(census);
    vector_sort(&census->stories, most_urgent_first);
}
