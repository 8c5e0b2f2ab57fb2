/* Calls libiberty's demangler on a large enough stack, and stops it when it prints too much. */
#include "names/demangle.h"

#include "names/demangle_limits.h"
#include "names/mangled.h"
#include "names/stack.h"

#include <setjmp.h>
#include <stdlib.h>

/* Red Hat and related distributions install this header outside the libiberty folder. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

enum {
    OUTPUT_MAX = 1 << 20,
    /* Real names grow at most about 12 times. A short symbol must not take a megabyte. */
    OUTPUT_BASE = 16 << 10,
    OUTPUT_PER_CHAR = 256,
};

enum outcome {
    FAILED,
    TRUNCATED,
    COMPLETE,
};

struct job {
    const char *mangled;
    int options;
    size_t limit;
    struct text *out;
    enum outcome outcome;
    jmp_buf stop;
};

static void collect(const char *piece, size_t length, void *argument)
{
    struct job *job = argument;
    text_add(job->out, (struct span){piece, length});
    /* This demangler allocates only on the stack, so jumping out of it leaks nothing. */
    if (job->out->failed || job->out->length > job->limit)
        longjmp(job->stop, 1);
}

static void demangle(void *argument)
{
    struct job *job = argument;
    if (setjmp(job->stop))
        job->outcome = TRUNCATED;
    else if (cplus_demangle_v3_callback(job->mangled, job->options, collect, job))
        job->outcome = COMPLETE;
}

static size_t output_limit(const char *mangled)
{
    size_t limit = OUTPUT_BASE + OUTPUT_PER_CHAR * strlen(mangled);
    return limit < OUTPUT_MAX ? limit : OUTPUT_MAX;
}

static enum outcome run(const char *mangled, int options, size_t stack, struct text *out)
{
    struct job job = {mangled, options, output_limit(mangled), out, .outcome = FAILED};
    out->failed |= !stack_run(stack, demangle, &job);
    return out->failed ? FAILED : job.outcome;
}

static bool packs_are_bounded(const char *mangled, int options, size_t stack, struct text *scratch)
{
    char *variant = demangle_without_packs(mangled);
    scratch->failed |= !variant;
    bool is_complete = variant && run(variant, options, stack, scratch) == COMPLETE;
    free(variant);
    scratch->length = 0;
    return is_complete;
}

bool demangle_into(const char *mangled, enum demangle_part part, struct text *out)
{
    int options = DMGL_NO_RECURSE_LIMIT | (part == DEMANGLE_SIGNATURE ? DMGL_PARAMS : 0);
    struct demangle_needs needs = demangle_needs_of(mangled);
    if (needs.too_expensive)
        return false;
    if (needs.may_search_packs && !packs_are_bounded(mangled, options, needs.stack, out))
        return false;

    enum outcome outcome = run(mangled, options, needs.stack, out);
    if (outcome == FAILED) {
        out->length = 0;
    } else if (outcome == TRUNCATED) {
        out->length = output_limit(mangled) - strlen("...");
        text_add_string(out, "...");
    }
    return outcome != FAILED && !out->failed;
}

char *names_demangle(const char *symbol)
{
    struct text name = {0};
    const char *mangled = mangled_start(symbol);
    if (!mangled || !demangle_into(mangled, DEMANGLE_SIGNATURE, &name))
        text_add_string(&name, symbol);
    return text_finish(&name);
}
