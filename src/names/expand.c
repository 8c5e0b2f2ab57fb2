#include "names/expand.h"

#include "names/cost.h"
#include "names/stack.h"

#include <setjmp.h>
#include <stdlib.h>

// Red Hat's family has it outside the folder.
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

enum {
    OUTPUT_MAX = 1 << 20,
    // Real names grow about twelvefold at most. Short symbols must not cost a megabyte each.
    OUTPUT_FREE = 16 << 10,
    OUTPUT_PER_CHAR = 256,
};

enum outcome {
    FAILED,
    CAPPED,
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
    // The callback demangler owns nothing but stack, so it can be abandoned.
    if (job->out->failed || job->out->length > job->limit)
        longjmp(job->stop, 1);
}

static void demangle(void *argument)
{
    struct job *job = argument;
    if (setjmp(job->stop))
        job->outcome = CAPPED;
    else if (cplus_demangle_v3_callback(job->mangled, job->options, collect, job))
        job->outcome = COMPLETE;
}

static size_t output_limit(const char *mangled)
{
    size_t limit = OUTPUT_FREE + OUTPUT_PER_CHAR * strlen(mangled);
    return limit < OUTPUT_MAX ? limit : OUTPUT_MAX;
}

static enum outcome run(const char *mangled, int options, size_t stack, struct text *out)
{
    struct job job = {.mangled = mangled, .options = options, .out = out, .outcome = FAILED};
    job.limit = mangled ? output_limit(mangled) : 0;
    if (!mangled || !stack_run(stack, demangle, &job))
        out->failed = true;
    return out->failed ? FAILED : job.outcome;
}

static bool packs_are_bounded(const char *mangled, int options, size_t stack, struct text *scratch)
{
    char *variant = cost_expose_packs(mangled);
    enum outcome outcome = run(variant, options, stack, scratch);
    free(variant);
    scratch->length = 0;
    return outcome == COMPLETE;
}

bool expand_mangled(const char *mangled, enum expand_part part, struct text *out)
{
    int options = DMGL_NO_RECURSE_LIMIT | (part == EXPAND_SIGNATURE ? DMGL_PARAMS : 0);
    struct cost cost = cost_estimate(mangled);
    if (cost.ruinous)
        return false;
    if (cost.silent_search && !packs_are_bounded(mangled, options, cost.stack, out))
        return false;

    enum outcome outcome = run(mangled, options, cost.stack, out);
    if (outcome == FAILED) {
        out->length = 0;
    } else if (outcome == CAPPED) {
        out->length = output_limit(mangled) - strlen("...");
        text_add(out, span_of("..."));
    }
    return outcome != FAILED && !out->failed;
}
