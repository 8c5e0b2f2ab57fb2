/* Finds what differs between the censuses of two runs, for `kprof diff`. */
#include "census/tables/compare.h"

#include "base/span.h"
#include "census/tables/grouping.h"
#include "census/tables/kernel_tables.h"
#include "census/tables/snapshot.h"
#include "census/tables/subtract.h"
#include "names/distinguish.h"
#include "names/identity.h"
#include "names/label.h"

/* With more of its launches untimed, a side's total says too little. */
#define MOST_UNTIMED 0.05
/* Graphs with a smaller share of the work cannot spoil a total. */
#define SMALL_SHARE 0.01

/* clang-format off */

/* Each side's snapshot has these columns. A row is shown if any that was merged into it is. */
#define COUNTED_COLUMNS(X, how_many, is_shown, is_late)                                            \
    X(count, NULL, COUNT, IN_LAYOUT, as_count(how_many), .merge = MERGE_SUM)                       \
    X(shown, NULL, COUNT, IN_LAYOUT, as_count(is_shown), .merge = MERGE_SUM)                       \
    X(late, NULL, COUNT, IN_LAYOUT, as_count(is_late), .merge = MERGE_SUM)

#define TIMED_COLUMNS(X, sync_count, memcpy_count)                                                 \
    X(timed, NULL, COUNT, IN_LAYOUT, as_count(it->gpu.count), .merge = MERGE_SUM)                  \
    X(gpu_ns, NULL, NS, IN_LAYOUT, as_count(it->gpu.total_ns), .merge = MERGE_SUM)                 \
    X(gpu_error_ns, NULL, NS, IN_LAYOUT, as_count(gpu_time_error(&it->gpu)), .merge = MERGE_SUM)   \
    X(syncs, NULL, COUNT, IN_LAYOUT, as_count(sync_count), .merge = MERGE_SUM)                     \
    X(memcpys, NULL, COUNT, IN_LAYOUT, as_count(memcpy_count), .merge = MERGE_SUM)

#define KERNEL_COLUMNS(X)                                                                          \
    COUNTED_COLUMNS(X, it->is_graph ? it->gpu.count : it->launches, !it->is_hidden, 0)             \
    TIMED_COLUMNS(X, 0, 0) RESOURCE_COLUMNS(X, it)
DEFINE_TABLE(compared_kernels, struct kernel, KERNEL_COLUMNS);
#define GROUP_COLUMNS(X)                                                                           \
    COUNTED_COLUMNS(X, it->launches, 1, 0)                                                         \
    TIMED_COLUMNS(X, it->work[WORK_SYNCS].count, it->work[WORK_MEMCPYS].count)
DEFINE_TABLE(compared_groups, struct group, GROUP_COLUMNS);
#define COMPILE_COLUMNS(X)                                                                         \
    COUNTED_COLUMNS(X, event_count(&it->event), event_is_shown(census, &it->event, it->program),   \
                    it->event.late ? event_count(&it->event) : 0)
DEFINE_TABLE(compared_compiles, struct build, COMPILE_COLUMNS);

/* clang-format on */

/* The two snapshots of one table. */
struct pair {
    const struct table *table;
    struct snapshot sides[SIDES];
};

static void pair_add(struct pair *pair, const struct comparison *comparison, enum side side,
                     struct digest identity, const void *row)
{
    snapshot_add(&pair->sides[side], identity, pair->table, row,
                 &(struct view){.census = comparison->sides[side], .format = FORMAT_JSON});
}

static struct figures figures_of(const struct snapshot_row *row)
{
    if (!row)
        return (struct figures){0};
#define CELL(key) snapshot_count(row, table_column(row->table, #key))
    if (row->table == &compared_compiles)
        return (struct figures){.count = CELL(count)};
    return (struct figures){CELL(count),        CELL(timed), CELL(gpu_ns),
                            CELL(gpu_error_ns), CELL(syncs), CELL(memcpys)};
#undef CELL
}

/* Subtracts OLD from NEW. The changes are in the order of the rows of NEW's snapshot. */
static change_list pair_subtract(struct pair *pair, struct basis basis)
{
    const struct column *shown = table_column(pair->table, "shown");
    const struct column *late = table_column(pair->table, "late");
    change_list changes = {0};
    snapshot_subtract(&pair->sides[NEW], &pair->sides[OLD]);
    vector_each(each, &pair->sides[NEW].rows) {
        const struct snapshot_row *row = *each;
        struct change *change = APPEND(&changes);
        *change = change_of(&basis, figures_of(row->before), figures_of(row));
        change->late = snapshot_count(row, late);
        change->is_shown = snapshot_count(row, shown) || snapshot_count(row->before, shown);
    }
    return changes;
}

/* Returns the kernel, group or build behind a change: NEW's if it has one. */
static const void *pair_row(const struct pair *pair, size_t change)
{
    const struct snapshot_row *row = pair->sides[NEW].rows.items[change];
    return row->first ? row->first : row->before->first;
}

/* Keeps the rows that changed, sorts them, and frees the pair. */
static void pair_finish(struct pair *pair, change_list *rows)
{
    size_t kept = 0;
    vector_each(row, rows)
        if (change_is_listed(row))
            rows->items[kept++] = *row;
    rows->count = kept;
    vector_sort(rows, change_order);
    for (enum side side = OLD; side < SIDES; side++)
        snapshot_free(&pair->sides[side]);
}

static struct digest identity_of(const struct kernel *kernel)
{
    char *text = must(names_identity(kernel->symbol));
    struct digest identity = digest_of_text(text);
    free(text);
    return identity;
}

/* Static kernels of one name in two source files are two kernels. */
struct kernel_key {
    enum side side;
    const struct kernel *kernel;
    struct digest name, name_in_file;
};

typedef VECTOR(struct kernel_key) key_list;

static key_list keys_of_kernels(const struct comparison *comparison)
{
    bool has_graphs = !comparison->time_fault && !comparison->basis.mixes_sources;
    key_list keys = {0};
    for (enum side side = OLD; side < SIDES; side++) {
        vector_each(kernel, &comparison->sides[side]->kernels) {
            if ((*kernel)->is_graph ? !has_graphs || !(*kernel)->gpu.count : !(*kernel)->launches)
                continue;
            struct span file = names_source_file((*kernel)->symbol);
            struct digest name = identity_of(*kernel);
            *APPEND(&keys) = (struct kernel_key){
                side, *kernel, name, digest_of(file.start, file.length, name.low ^ name.high)};
        }
    }
    return keys;
}

/* A kernel that is gone from one file while one of its name is new in another has only moved. */
static void add_kernels(struct pair *pair, const struct comparison *comparison)
{
    key_list keys = keys_of_kernels(comparison);
    struct index in_file[SIDES] = {0};
    struct index unmatched[SIDES] = {0}; /* by name: in how many files only this side has it */
    vector_each(key, &keys)
        SLOT(&in_file[key->side], key->name_in_file);
    vector_each(key, &keys)
        if (!index_find(&in_file[!key->side], key->name_in_file) &&
            !SLOT(&in_file[key->side], key->name_in_file)->number++)
            SLOT(&unmatched[key->side], key->name)->number++;
    vector_each(key, &keys) {
        uint64_t arrived = index_number(&unmatched[NEW], key->name);
        bool has_moved = !index_find(&in_file[!key->side], key->name_in_file) && arrived &&
                         arrived <= index_number(&unmatched[OLD], key->name);
        pair_add(pair, comparison, key->side, has_moved ? key->name : key->name_in_file,
                 key->kernel);
    }
    for (enum side side = OLD; side < SIDES; side++) {
        index_free(&in_file[side]);
        index_free(&unmatched[side]);
    }
    free(keys.items);
}

/* Labels must be unique across both sides, so we cannot use those of either side. */
static void label_rows(struct comparison *comparison)
{
    change_list *rows = &comparison->kernels;
    VECTOR(char *) labels = {0};
    VECTOR(const char *) symbols = {0};
    vector_each(row, rows) {
        *APPEND(&symbols) = row->kernel->symbol;
        *APPEND(&labels) =
            must((row->kernel->is_graph ? strdup : names_label)(row->kernel->symbol));
    }
    if (rows->count)
        must(names_distinguish(labels.items, symbols.items, rows->count) ? rows : NULL);
    for (size_t i = 0; i < labels.count; i++)
        rows->items[i].name = text_pool_take(&comparison->texts, labels.items[i]);
    free((void *)labels.items);
    free((void *)symbols.items);
}

/* A number that one side lacks has not changed. A text may be absent by its nature, as when nothing
 * limits occupancy, so it is compared wherever the column before it is. */
static void compare_resources(struct comparison *comparison, const struct change *change,
                              const struct snapshot_row *row)
{
    bool is_comparable = false;
    table_each(column, row->table) {
        if (column->merge != MERGE_SAME)
            continue;
        struct value old = snapshot_property(row->before, column);
        struct value new = snapshot_property(row, column);
        if (!type_is_text(column->type))
            is_comparable = old.is_known && new.is_known;
        if (is_comparable && !values_are_equal(old, new))
            *APPEND(&comparison->resources) = (struct resource_change){*change, column, {old, new}};
    }
}

static const struct trace_launch_config *usual_config(const struct snapshot_row *row)
{
    const struct kernel *kernel = row ? row->first : NULL;
    return kernel && kernel->configs.count ? &kernel->configs.items[0].config : NULL;
}

static void compare_kernels(struct comparison *comparison)
{
    struct pair pair = {.table = &compared_kernels};
    add_kernels(&pair, comparison);
    change_list *rows = &comparison->kernels;
    struct basis basis = comparison->basis;
    basis.has_operations = false;
    *rows = pair_subtract(&pair, basis);
    for (size_t i = 0; i < rows->count; i++) {
        rows->items[i].kernel = pair_row(&pair, i);
        rows->items[i].configs[OLD] = usual_config(pair.sides[NEW].rows.items[i]->before);
        rows->items[i].configs[NEW] = usual_config(pair.sides[NEW].rows.items[i]);
    }
    label_rows(comparison);
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->items[i].kernel->is_graph)
            continue;
        comparison->kernels_by_status[change_status(&rows->items[i])]++;
        compare_resources(comparison, &rows->items[i], pair.sides[NEW].rows.items[i]);
    }
    pair_finish(&pair, rows);
}

static const char *group_name(struct comparison *comparison, const struct group *group)
{
    const struct dimension *by = comparison->sides[NEW]->options.by;
    char *key = group_key(group, by);
    const char *name = text_pool_add(&comparison->texts, key_across_runs(key, by));
    free(key);
    return name;
}

static size_t count_devices(const struct census *census, bool by_uuid)
{
    size_t count = 0;
    vector_each(group, &census->groups)
        count += (*group)->launches &&
                 (by_uuid ? string_starts_with((*group)->name, "GPU-") : is_digit(*(*group)->name));
    return count;
}

/* Renames the devices of `several` that `one` has under their numbers. Returns whether any were. */
static bool rename_devices(struct census *several, const struct census *one, bool by_number)
{
    bool renamed = false;
    bool is_only = count_devices(one, false) == 1;
    vector_each(each, &several->groups) {
        struct group *group = *each;
        vector_each(other, &one->groups) {
            const char *ours = by_number ? group->alias : group->name;
            const char *theirs = by_number ? (*other)->name : (*other)->alias;
            if (string_starts_with(group->name, "GPU-") && is_digit(*(*other)->name) &&
                ((by_number && is_only) || (ours && theirs && strcmp(ours, theirs) == 0))) {
                group->name = text_pool_add(&several->texts, (*other)->name);
                renamed = true;
            }
        }
    }
    return renamed;
}

/* One process names a device by its number, and several by its UUID. Runs on different machines,
 * and saved reports, have no UUID to match, so equally many devices are matched by number. */
static void match_devices(struct census *several, const struct census *one)
{
    if (!rename_devices(several, one, false) &&
        count_devices(several, true) == count_devices(one, false))
        rename_devices(several, one, true);
}

static void compare_groups(struct comparison *comparison)
{
    if (comparison->sides[NEW]->options.by == DIMENSION(DEVICE)) {
        enum side several = count_devices(comparison->sides[OLD], true) ? OLD : NEW;
        match_devices(comparison->sides[several], comparison->sides[!several]);
    }
    struct basis basis = comparison->basis;
    basis.has_time &= comparison->time_fault != TIME_OF_GRAPHS_DIFFERS;
    struct pair pair = {.table = &compared_groups};
    for (enum side side = OLD; side < SIDES; side++) {
        const struct census *census = comparison->sides[side];
        basis.has_time &= !census->unsaved.group_figures;
        basis.has_operations &= !census->unsaved.group_figures && !census->options.filter &&
                                !grouping_has(census, ONLY_KERNELS);
        vector_each(group, &census->groups)
            if (group_has_own(*group))
                pair_add(&pair, comparison, side, digest_of_pointer(group_name(comparison, *group)),
                         *group);
    }
    comparison->groups = pair_subtract(&pair, basis);
    for (size_t i = 0; i < comparison->groups.count; i++)
        comparison->groups.items[i].name = group_name(comparison, pair_row(&pair, i));
    pair_finish(&pair, &comparison->groups);
}

/* A compile is known by its kernels, since its program is often named after a temporary file. */
static struct digest compile_key(const struct build *build)
{
    if (!build->event.kernels.count)
        return digest_of_text(basename(build->program ? build->program : ""));
    uint64_t in_any_order = 0;
    vector_each(kernel, &build->event.kernels)
        in_any_order += identity_of(*kernel).high;
    return digest_of_number(in_any_order);
}

static char *compile_name(const struct build *build)
{
    const kernel_list *kernels = &build->event.kernels;
    if (!kernels->count)
        return text_format("%s", build->program && *build->program ? basename(build->program)
                                                                   : "(no name)");
    char *label = must(names_label(kernels->items[0]->symbol));
    char *name = kernels->count > 1 ? text_format("%s +%zu", label, kernels->count - 1)
                                    : text_format("%s", label);
    free(label);
    return name;
}

static void compare_compiles(struct comparison *comparison)
{
    struct pair pair = {.table = &compared_compiles};
    for (enum side side = OLD; side < SIDES; side++)
        vector_each(build, &comparison->sides[side]->builds)
            if (!is_link(*build) && !(*build)->event.left_out)
                pair_add(&pair, comparison, side, compile_key(*build), *build);
    /* Compiles come once, and not at a steady rate. */
    comparison->compiles = pair_subtract(&pair, (struct basis){.scale = 1});
    struct index last_late = {0};
    vector_each(build, &comparison->sides[NEW]->builds)
        if ((*build)->event.late && !(*build)->event.left_out && is_framework_compile(*build))
            SLOT(&last_late, compile_key(*build))->pointer = *build;
    for (size_t i = 0; i < comparison->compiles.count; i++) {
        struct change *row = &comparison->compiles.items[i];
        const struct build *late = index_pointer(&last_late, compile_key(pair_row(&pair, i)));
        row->line = late ? late->event.line : NULL;
        row->is_nested = late && late->is_nested;
        row->name = text_pool_take(&comparison->texts, compile_name(pair_row(&pair, i)));
        comparison->late_compiles += row->late;
    }
    index_free(&last_late);
    pair_finish(&pair, &comparison->compiles);
}

static const char *load_name(const struct load *load)
{
    if (load->event.kernels.count)
        return load->event.kernels.items[0]->label;
    return load->file ? basename(load->file) : "code that was not launched";
}

/* After --since, the loads that count are the last ones. */
static void list_late_loads(struct comparison *comparison)
{
    const struct census *census = comparison->sides[NEW];
    uint64_t left = census->totals.loads;
    if (!census->loads.count) {
        uint64_t saved = census->totals.late_loads;
        comparison->late_load_count =
            left && (saved == COUNT_UNKNOWN || saved < left) ? saved : left;
        return;
    }
    struct index positions = {0};
    for (size_t i = census->loads.count; left && i-- > 0;) {
        const struct load *load = census->loads.items[i];
        if (load->event.left_out || load->event.result)
            continue;
        uint64_t count = event_count(&load->event) < left ? event_count(&load->event) : left;
        left -= count;
        if (!load->event.late)
            continue;
        uint64_t *position = &SLOT(&positions, digest_of_text(load_name(load)))->number;
        if (!*position) {
            APPEND(&comparison->late_loads)->name = load_name(load);
            *position = comparison->late_loads.count;
        }
        comparison->late_loads.items[*position - 1].late += count;
        comparison->late_load_count += count;
        comparison->late_loads_of_unseen_code +=
            load->built == BUILT_LOADED && !load->is_from_seen_compiler ? count : 0;
    }
    index_free(&positions);
    vector_reverse(&comparison->late_loads);
}

uint64_t start_of_work(const struct census *stretch)
{
    uint64_t start = UINT64_MAX;
    vector_each(process, &stretch->processes)
        if ((*process)->working.to_ns && (*process)->working.from_ns < start)
            start = (*process)->working.from_ns;
    return start < UINT64_MAX ? start : stretch->options.stretch.from_ns;
}

static bool has_large_graphs(const struct census *census)
{
    uint64_t ns = 0;
    vector_each(kernel, &census->kernels)
        add_to(&ns, (*kernel)->is_graph ? (*kernel)->gpu.total_ns : 0);
    return fraction_of(ns, census->gpu.total_ns) > SMALL_SHARE ||
           fraction_of(census->totals.from_graphs, census->totals.launches) > SMALL_SHARE;
}

static enum time_fault time_fault_of(const struct census *census, bool mixes_sources)
{
    if (!census->gpu.count && census->totals.launches)
        return TIME_IS_MISSING;
    if ((double)census->gpu.count < (1 - MOST_UNTIMED) * (double)census->totals.launches)
        return TIME_IS_PARTIAL;
    return mixes_sources && has_large_graphs(census) ? TIME_OF_GRAPHS_DIFFERS : TIME_IS_SOUND;
}

static void compare_totals(struct comparison *comparison)
{
    const struct census *old = comparison->sides[OLD];
    const struct census *new = comparison->sides[NEW];
    struct basis *basis = &comparison->basis;
    *basis = (struct basis){.scale = 1,
                            .has_time = old->gpu.count || new->gpu.count,
                            .has_operations = !old->unsaved.operations && !new->unsaved.operations,
                            .mixes_sources = old->gpu.count &&new->gpu.count &&strcmp(
                                                 gpu_time_source(old), gpu_time_source(new)) != 0};
    struct figures figures[SIDES];
    for (enum side side = OLD; side < SIDES; side++) {
        const struct census *census = comparison->sides[side];
        figures[side] =
            (struct figures){census->totals.launches,        census->gpu.count,
                             census->gpu.total_ns,           gpu_time_error(&census->gpu),
                             census->work[WORK_SYNCS].count, census->work[WORK_MEMCPYS].count};
        enum time_fault fault = time_fault_of(census, basis->mixes_sources);
        basis->has_time &= fault != TIME_IS_MISSING;
        if (!comparison->time_fault) {
            comparison->time_fault = fault;
            comparison->side_at_fault = side;
        }
        if (old->options.stretch.to_ns && new->options.stretch.to_ns)
            comparison->lengths_ns[side] = census->options.stretch.to_ns - start_of_work(census);
    }
    if (comparison->lengths_ns[OLD] && comparison->lengths_ns[NEW])
        basis->scale = fraction_of(comparison->lengths_ns[NEW], comparison->lengths_ns[OLD]);
    struct basis of_total = *basis;
    of_total.has_time &= comparison->time_fault != TIME_OF_GRAPHS_DIFFERS;
    comparison->total = change_of(&of_total, figures[OLD], figures[NEW]);
    uint64_t peaks[] = {old->memory.peak_bytes, new->memory.peak_bytes};
    if (peaks[OLD] != COUNT_UNKNOWN && peaks[NEW] != COUNT_UNKNOWN)
        comparison->total.memory = (struct measure){
            {peaks[OLD], peaks[NEW]}, 0, (int64_t)peaks[NEW] - (int64_t)peaks[OLD], true};
}

void comparison_note(struct comparison *comparison, char *text)
{
    *APPEND(&comparison->notes) = text_pool_take(&comparison->texts, text);
}

static bool has_note(const struct census *census, const char *text)
{
    vector_each(note, &census->notes)
        if (strcmp(*note, text) == 0)
            return true;
    return false;
}

static void gather_notes(struct comparison *comparison)
{
    const struct census *old = comparison->sides[OLD];
    const struct census *new = comparison->sides[NEW];
    vector_each(note, &old->notes)
        comparison_note(comparison,
                        text_format("%s: %s", has_note(new, *note) ? "OLD and NEW" : "OLD", *note));
    vector_each(note, &new->notes)
        if (!has_note(old, *note))
            comparison_note(comparison, text_format("NEW: %s", *note));
    if (comparison->basis.mixes_sources)
        comparison_note(
            comparison,
            text_format("Only %s is sampled. Samples and CUPTI measure in different ways, so "
                        "the error of each change is wider.",
                        side_name(gpu_time_error(&old->gpu) ? OLD : NEW)));
    if (old->unsaved.group_figures || new->unsaved.group_figures)
        comparison_note(comparison,
                        text_format("The groups are compared by launches only. For more, save "
                                    "the report with this --by and without --top."));
    if (!old->options.stretch.to_ns != !new->options.stretch.to_ns)
        comparison_note(comparison, text_format("Only %s is a stretch of its run (--last).",
                                                side_name(old->options.stretch.to_ns ? OLD : NEW)));
    for (enum side side = OLD; side < SIDES && comparison->lengths_ns[NEW]; side++)
        if (comparison->sides[side]->missing.paused_launches)
            comparison_note(
                comparison,
                text_format("%s lacks %s of a pause, so its figures are too low for its length.",
                            side_name(side),
                            COUNTED(comparison->sides[side]->missing.paused_launches, "launch",
                                    "launches")));
    if (processes_in_common(old, new) && !comparison->lengths_ns[NEW])
        comparison_note(comparison, text_format("OLD and NEW come from the same run."));
    if (!old->since != !new->since)
        comparison_note(comparison,
                        text_format("Only %s had an earlier report subtracted (--since).",
                                    side_name(old->since ? OLD : NEW)));
}

struct comparison compare(struct census *old, struct census *new)
{
    struct comparison comparison = {.sides = {old, new}};
    compare_totals(&comparison);
    compare_kernels(&comparison);
    compare_groups(&comparison);
    compare_compiles(&comparison);
    list_late_loads(&comparison);
    gather_notes(&comparison);
    return comparison;
}

void comparison_add_lines(struct comparison *comparison, enum side side, const struct census *facts)
{
    struct index rows = {0};
    struct index launches = {0}; /* of each row at each line, and at its busiest line */
    vector_each(row, &comparison->kernels)
        if (!row->count.sides[side == OLD ? NEW : OLD])
            SLOT(&rows, digest_of_text(row->kernel->symbol))->pointer = row;
    vector_each(each, &facts->facts) {
        const struct fact *fact = *each;
        const struct group *line = fact->keys[BY_LINE];
        struct change *row =
            fact->kernel ? index_pointer(&rows, digest_of_text(fact->kernel->symbol)) : NULL;
        if (!row || !line || line->is_placeholder)
            continue;
        const void *pair[] = {row, line};
        uint64_t here = SLOT(&launches, digest_of((const void *)pair, sizeof pair, 0))->number +=
            fact->launches;
        uint64_t *most = &SLOT(&launches, digest_of_pointer(row))->number;
        if (here > *most) {
            *most = here;
            row->line = text_pool_add(&comparison->texts, line->name);
        }
    }
    index_free(&rows);
    index_free(&launches);
}

void comparison_free(struct comparison *comparison)
{
    free(comparison->kernels.items);
    free(comparison->groups.items);
    free(comparison->resources.items);
    free(comparison->compiles.items);
    free(comparison->late_loads.items);
    free((void *)comparison->notes.items);
    index_free_with_values(&comparison->texts);
}
