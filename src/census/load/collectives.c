/* Adds up NCCL's collectives, and finds the ranks that are behind. */
#include "census/load/contexts.h"
#include "census/load/stages.h"

typedef struct communicator_member member;

/* Some members of one communicator. */
struct members {
    const member *items;
    size_t count;
};

static void read_total(struct reader *reader, const struct trace_collective_total *record)
{
    const struct trace_communicator *communicator =
        trace_body(&reader->trace, record->communicator, TRACE_COMMUNICATOR);
    const char *name = reader_text(reader, record->name);
    reader->dangling |= !communicator || !name;
    if (!communicator || !name || !record->count || !reader_spend(reader, LOOKUP_STEPS))
        return;
    reader_spend_text(reader, name);
    const uint64_t key[] = {communicator->id, (uintptr_t)name};
    struct collective_total *total =
        FIND_OR_APPEND(reader->census, &reader->census->collectives.totals, key);
    total->communicator = communicator->id;
    total->name = name;
    total->size = communicator->size > total->size ? communicator->size : total->size;
    total->processes++;
    add_to(&total->count, record->count);
    add_to(&total->bytes, record->bytes);
}

static struct collective read_collective(struct reader *reader, struct index *lines,
                                         const struct trace_collective *record)
{
    struct digest key = digest_of_number(record->stack);
    if (!index_find(lines, key))
        SLOT(lines, key)->pointer = (void *)line_of_context(reader, record->stack, 0, NULL);
    struct collective collective = {reader_text(reader, record->name), index_pointer(lines, key), 0,
                                    reader_time(reader, record->ticks)};
    add_to(&collective.bytes, record->bytes);
    return collective;
}

static void read_member(struct reader *reader, struct index *lines,
                        const struct trace_communicator *record)
{
    uint64_t issued = record->collectives;
    if (!record->id || issued > INT64_MAX)
        return;
    member *it = APPEND(&reader->census->collectives.members);
    *it = (member){reader->process,          record->id, issued, record->rank, record->size,
                   record->ended_ticks != 0, {0}};
    /* The oldest place is left out, since the process may have been writing it. */
    uint64_t kept = issued < TRACE_RECENT_COLLECTIVES ? issued : TRACE_RECENT_COLLECTIVES - 1;
    uint64_t last_ticks = 0;
    for (uint64_t number = issued - kept; number < issued && reader_spend(reader, 1); number++) {
        const struct trace_collective *entry = &record->recent[number % TRACE_RECENT_COLLECTIVES];
        /* A running process may have overwritten more while we read, with later times. */
        if (entry->ticks < last_ticks)
            it->recent.count = 0;
        last_ticks = entry->ticks;
        struct collective collective = read_collective(reader, lines, entry);
        reader_spend_text(reader, collective.name);
        reader_spend_text(reader, collective.line);
        *APPEND(&it->recent) = collective;
    }
}

void read_collectives(struct reader *reader)
{
    const struct trace *trace = &reader->trace;
    const struct census_options *options = &reader->census->options;
    /* The totals do not say in which phase or range their calls were. */
    if (!options->phase && !options->range)
        trace_each(ref, trace, TRACE_COLLECTIVE_TOTAL)
            read_total(reader, trace_body(trace, ref, TRACE_COLLECTIVE_TOTAL));
    struct index lines = {0};
    trace_each(ref, trace, TRACE_COMMUNICATOR)
        read_member(reader, &lines, trace_body(trace, ref, TRACE_COMMUNICATOR));
    index_free(&lines);
}

/* Returns NULL if the member has not issued it, or its trace no longer has it. */
static const struct collective *collective_at(const member *it, uint64_t number)
{
    if (number >= it->issued || it->issued - number > it->recent.count)
        return NULL;
    const struct collective *found = &it->recent.items[it->recent.count - (it->issued - number)];
    return found->name ? found : NULL;
}

static bool can_pair(const struct collective *a, const struct collective *b)
{
    return a->name == b->name && a->bytes == b->bytes;
}

/* Ranks may issue one collective from different lines, so lines alone count only as a skip. */
static struct mismatch first_mismatch(const member *behind, const member *ahead)
{
    for (uint64_t number = behind->issued - behind->recent.count; number < behind->issued;
         number++) {
        const struct collective *own = collective_at(behind, number);
        const struct collective *usual = collective_at(ahead, number);
        const struct collective *next = collective_at(ahead, number + 1);
        if (!own || !usual)
            continue;
        bool is_skip = next && can_pair(own, next) && own->line == next->line;
        bool lines_differ = own->line && usual->line && own->line != usual->line;
        if (!can_pair(own, usual) || (is_skip && lines_differ))
            return (struct mismatch){number, *own, *usual, is_skip};
    }
    return (struct mismatch){0};
}

/* For members with equal counts. Returns the last collective that most of them have, or NULL. */
static const struct collective *usual_last(struct members members)
{
    const struct collective *usual = NULL;
    uint64_t most = 0;
    struct index votes = {0};
    vector_each(it, &members) {
        const struct collective *last = collective_at(it, it->issued - 1);
        if (!last)
            continue;
        uint64_t count =
            ++SLOT(&votes, digest_of(&last->bytes, sizeof last->bytes, (uintptr_t)last->name))
                  ->number;
        usual = count > most ? last : usual;
        most = count > most ? count : most;
    }
    index_free(&votes);
    return usual;
}

/* When the member issued that number. If its trace no longer says, this is a later time. */
static uint64_t time_of(const member *it, uint64_t number)
{
    const struct collective *exact = collective_at(it, number);
    if (exact)
        return exact->at_ns;
    vector_each(collective, &it->recent)
        if (collective->at_ns)
            return collective->at_ns;
    return 0;
}

static struct lag summary_of(struct members members)
{
    struct lag lag = {.issued = UINT64_MAX, .size = -1, .has_ended = true};
    vector_each(it, &members) {
        const struct collective *last = collective_at(it, it->issued - 1);
        lag.communicator = it->id;
        lag.issued = it->issued < lag.issued ? it->issued : lag.issued;
        lag.most_issued = it->issued > lag.most_issued ? it->issued : lag.most_issued;
        lag.latest_ns = last && last->at_ns > lag.latest_ns ? last->at_ns : lag.latest_ns;
        lag.size = it->size > lag.size ? it->size : lag.size;
        lag.has_ended &= it->has_ended;
    }
    lag.is_level = lag.issued == lag.most_issued;
    lag.issued -= lag.is_level;
    return lag;
}

static void find_lag(struct collectives *collectives, struct members members)
{
    struct lag lag = summary_of(members);
    const struct collective *usual = lag.is_level ? usual_last(members) : NULL;
    const member *behind = NULL;
    const member *ahead = NULL; /* the least far ahead, since it remembers the most */
    vector_each(it, &members) {
        const struct collective *next = collective_at(it, lag.issued);
        if (lag.is_level && !(next && usual))
            continue;
        if (lag.is_level ? !can_pair(next, usual) : it->issued == lag.issued) {
            behind = behind ?: it;
            *APPEND(&lag.behind) = it->process;
            continue;
        }
        ahead = ahead && ahead->issued <= it->issued ? ahead : it;
        *APPEND(&lag.ahead) = it->process;
        uint64_t ns = time_of(it, lag.issued);
        lag.since_ns = ns && (!lag.since_ns || ns < lag.since_ns) ? ns : lag.since_ns;
    }
    if (!behind || !ahead) {
        free((void *)lag.behind.items);
        free((void *)lag.ahead.items);
        return;
    }
    const struct collective *next = collective_at(ahead, lag.issued);
    if (next) {
        lag.name = next->name;
        lag.line = next->line;
        lag.bytes = next->bytes;
    }
    lag.mismatch = first_mismatch(behind, ahead);
    vector_sort(&lag.behind, lowest_rank_first);
    vector_sort(&lag.ahead, lowest_rank_first);
    *APPEND(&collectives->lags) = lag;
}

/* Whether a process or a rank comes twice, so that these are not all one communicator. */
static bool has_twins(struct members members, bool by_job_rank)
{
    struct index seen = {0};
    bool found = false;
    vector_each(it, &members) {
        const int64_t keys[][2] = {{0, (int64_t)it->process->position},
                                   {1, it->rank},
                                   {2, by_job_rank ? it->process->record.rank : -1}};
        for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
            found |= keys[i][1] >= 0 && !set_add(&seen, keys[i], sizeof keys[i]);
    }
    index_free(&seen);
    return found;
}

/* Takes the first members that have one id, and with `by_run` one run too. */
static struct members take_group(struct members *rest, bool by_run)
{
    const member *first = rest->items;
    size_t count = 1;
    while (count < rest->count && first[count].id == first->id &&
           (!by_run || first[count].process->record.run_id == first->process->record.run_id))
        count++;
    *rest = (struct members){first + count, rest->count - count};
    return (struct members){first, count};
}

static int compare_members(const void *left, const void *right)
{
    const member *a = left;
    const member *b = right;
    return most_first(a->id, b->id)
               ?: most_first(a->process->record.run_id, b->process->record.run_id)
               ?: lowest_rank_first((const void *)&a->process, (const void *)&b->process);
}

static int compare_lags(const void *left, const void *right)
{
    const struct lag *a = left;
    const struct lag *b = right;
    /* An unknown time wraps around, and comes last. */
    return most_first(b->since_ns - 1, a->since_ns - 1)
               ?: most_first(b->communicator, a->communicator);
}

static int compare_totals(const void *left, const void *right)
{
    const struct collective_total *a = left;
    const struct collective_total *b = right;
    return most_first(a->bytes, b->bytes)
               ?: most_first(b->communicator, a->communicator) ?: strcmp(a->name, b->name);
}

static void free_members(struct collectives *collectives)
{
    vector_each(it, &collectives->members)
        free(it->recent.items);
    free(collectives->members.items);
    memset(&collectives->members, 0, sizeof collectives->members);
}

void collectives_finish(struct census *census)
{
    struct collectives *collectives = &census->collectives;
    vector_sort(&collectives->members, compare_members);
    struct members rest = {collectives->members.items, collectives->members.count};
    while (rest.count) {
        /* Ranks that were started by hand are a run each, so the id alone joins them. It is random,
         * except with NCCL_COMM_ID. Then it comes again in each run, with the same ranks. */
        struct members same_id = take_group(&rest, false);
        bool by_run = has_twins(same_id, true);
        while (same_id.count) {
            struct members members = take_group(&same_id, by_run);
            if (!by_run || !has_twins(members, false))
                find_lag(collectives, members);
        }
    }
    free_members(collectives);
    vector_sort(&collectives->lags, compare_lags);
    vector_sort(&collectives->totals, compare_totals);
}

void collectives_free(struct collectives *collectives)
{
    free_members(collectives);
    vector_each(lag, &collectives->lags) {
        free((void *)lag->behind.items);
        free((void *)lag->ahead.items);
    }
    free(collectives->lags.items);
    free(collectives->totals.items);
}
