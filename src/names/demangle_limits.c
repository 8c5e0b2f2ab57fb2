/* Scans a mangled name for the patterns that make libiberty use much stack or time. */
#include "names/demangle_limits.h"

#include "names/mangled.h"

enum {
    FIXED_BYTES = 4096,
    TABLE_BYTES_PER_CHAR = 80,     /* the tables of components and substitutions take about 72 */
    BYTES_PER_LEVEL = 768,         /* one level of nesting takes under 400 */
    SCOPE_BYTES = 64,              /* copied for each pair of a template and a reference */
    STACK_MAX = 1 << 30,           /* address space only: little of it is touched */
    HARMLESS_BACK_REFERENCES = 20, /* n of them grow the output by at most 1.45^n */
    HARMLESS_BACKTRACKS = 8,       /* each can double the parse time of a conversion operator */
};

/* Returns the position after "S_", "S1A_", "T_" or "T0_", or NULL for any other text. */
static const char *skip_back_reference(const char *at)
{
    if (*at != 'S' && *at != 'T')
        return NULL;
    const char *end = at + 1;
    while (end - at < 8 && (is_digit(*end) || is_upper(*end)))
        end++;
    return *end == '_' ? end + 1 : NULL;
}

static bool starts_pack_search(const char *at)
{
    return (at[0] == 'D' && at[1] == 'p') ||
           (at[0] == 's' && (at[1] == 'p' || at[1] == 'Z' || at[1] == 'P'));
}

/* After the leading names, letters inside names are also counted as operators. That can only make
 * the estimate too high, which is safe. */
struct demangle_needs demangle_needs_of(const char *mangled)
{
    size_t levels = 0;
    struct span name;
    const char *at = mangled_names(mangled);
    while (mangled_next_name(&at, &name))
        levels++;

    size_t templates = 0;
    size_t references = 0;
    size_t back_references = 0;
    size_t backtracks = 0;
    bool packs = false;
    bool counts_packs = false;
    bool conversion = false;
    for (; *at; at++) {
        const char *after = skip_back_reference(at);
        levels++;
        templates += *at == 'I';
        references += (*at == 'R' || *at == 'O') && skip_back_reference(at + 1);
        back_references += after != NULL;
        backtracks += conversion && *at == 'T' && after && *after == 'I';
        packs |= starts_pack_search(at);
        counts_packs |=
            *at == 'X' && at[1] == 's' && at[2] == 'P'; /* pack_replacement cannot replace this */
        conversion |= at[0] == 'c' && at[1] == 'v';
    }
    size_t stack = FIXED_BYTES + (size_t)(at - mangled) * TABLE_BYTES_PER_CHAR +
                   levels * BYTES_PER_LEVEL + (templates + 1) * references * SCOPE_BYTES;
    bool may_grow_much = back_references > HARMLESS_BACK_REFERENCES;
    return (struct demangle_needs){
        .stack = stack,
        .too_expensive = stack > STACK_MAX || backtracks > HARMLESS_BACKTRACKS ||
                         (counts_packs && may_grow_much),
        .may_search_packs = packs && may_grow_much,
    };
}

/* Returns two letters to replace the pack operator at `at`, or NULL. They have the same length, so
 * they do no harm inside a name. They add as many entries to the table of substitutions, so later
 * back references keep their meaning. */
static const char *pack_replacement(const char *at)
{
    if (at[0] == 'J' && at[1] == 'E')
        return "Dn"; /* an empty pack cannot be printed outside an expansion */
    if (!starts_pack_search(at))
        return NULL;
    if (at[0] == 's')
        return at[1] == 'P' ? NULL : "ng";
    bool merges_with_qualifier = at[2] && strchr("rVKF", at[2]);
    return merges_with_qualifier ? "PK" : "VK";
}

char *demangle_without_packs(const char *mangled)
{
    char *variant = strdup(mangled);
    for (char *at = variant; at && *at; at++) {
        const char *letters = pack_replacement(at);
        if (letters) {
            at[0] = letters[0];
            at[1] = letters[1];
        }
    }
    return variant;
}
