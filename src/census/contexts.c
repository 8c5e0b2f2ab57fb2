#include "census/contexts.h"

#include "names/label.h"

static void add_frames(step_list *steps, const place_list *places, bool inferred,
                       bool *in_interpreter)
{
    for (size_t i = places->count; i-- > 0;) {
        const struct place *place = &places->items[i];
        /* From the interpreter outwards, Python's own frames tell it better. */
        *in_interpreter |= place->is_interpreter;
        if (place->is_python || !*in_interpreter)
            *APPEND(steps) = (struct step){.place = place, .inferred = inferred};
    }
}

/* Innermost first. */
static void unroll(struct intake *intake, trace_ref ref, size_t *budget, bool with_frames,
                   bool is_joined)
{
    step_list *steps = &intake->steps;
    bool has_python = intake->process->facts.stacks & TRACE_STACKS_PYTHON;
    bool in_interpreter = false;
    size_t first = steps->count;
    for (const struct trace_context *node;
         *budget && (node = trace_body(&intake->trace, ref, TRACE_CONTEXT));
         ref = node->parent < ref ? node->parent : 0) {
        --*budget;
        in_interpreter &= has_python;
        const char *name = intake_text(intake, node->kind <= TRACE_CONTEXT_MARK ? node->name : 0);
        switch (node->kind) {
        case TRACE_CONTEXT_RANGE:
        case TRACE_CONTEXT_MARK:
            *APPEND(steps) = (struct step){.range = name ? name : "(unnamed)",
                                           .domain = intake_text(intake, node->detail)};
            break;
        case TRACE_CONTEXT_PYTHON:
        case TRACE_CONTEXT_NATIVE:
            if (with_frames)
                add_frames(steps, places_of(intake, node),
                           node->kind == TRACE_CONTEXT_PYTHON &&
                               node->detail & TRACE_FRAME_INFERRED,
                           &in_interpreter);
            break;
        case TRACE_CONTEXT_JOINED:
            if (!is_joined && node->name < ref)
                unroll(intake, node->name, budget, with_frames, true);
            break;
        case TRACE_CONTEXT_FOLDED:
            *APPEND(steps) = (struct step){0};
            break;
        default:
            break;
        }
    }
    /* Ranges come before frames, so the outermost frame need not be the outermost step. */
    for (size_t i = steps->count; is_joined && i-- > first;) {
        steps->items[i].opens_capture = true;
        if (steps->items[i].place)
            break;
    }
}

const step_list *steps_of(struct intake *intake, trace_ref context, trace_ref capture,
                          bool with_frames)
{
    step_list *steps = &intake->steps;
    size_t budget = DEEPEST_CONTEXT;
    steps->count = 0;
    unroll(intake, capture, &budget, with_frames, true);
    unroll(intake, context, &budget, with_frames, false);
    vector_reverse(steps);
    return steps;
}

/* "fill" for ns::fill<int>(int*). */
static char *bare_name(const char *symbol)
{
    char *label = must(names_label(symbol));
    label[strcspn(label, "<(")] = '\0';
    const char *colon = strrchr(label, ':');
    return colon ? memmove(label, colon + 1, strlen(colon)) : label;
}

/* nvcc gives each kernel a host function of the same name, which is not where it was launched.
 * For a static kernel the two symbols differ, and the stub that it calls gives it away. */
static bool is_host_stub(const step_list *steps, const struct step *step,
                         const struct kernel *kernel)
{
    const char *symbol = step->place->symbol;
    if (!kernel || !symbol || symbol == kernel->symbol)
        return kernel && symbol;
    const struct place *callee = step + 1 < steps->items + steps->count ? step[1].place : NULL;
    if (!callee || !callee->symbol || !strstr(callee->symbol, "__device_stub_"))
        return false;
    char *own = bare_name(symbol);
    char *kernels = bare_name(kernel->symbol);
    bool same = strcmp(own, kernels) == 0;
    free(own);
    free(kernels);
    return same;
}

enum ownership step_ownership(const step_list *steps, const struct step *step,
                              const struct kernel *kernel)
{
    return is_host_stub(steps, step, kernel) ? PLACE_MACHINERY : step->place->ownership;
}

const struct step *step_to_change(const step_list *steps, const struct kernel *kernel)
{
    const struct step *best = NULL;
    int best_rank = -1;
    vector_each(step, steps) {
        if (!step->place || is_host_stub(steps, step, kernel))
            continue;
        int rank = 2 * (int)step->place->ownership + step->place->is_python;
        /* An extension's own line is nearer than the Python line that calls it. */
        if (step->place->ownership == PLACE_OWN)
            rank = 2 * PLACE_OWN;
        if (rank >= best_rank) {
            best = step;
            best_rank = rank;
        }
    }
    return best;
}

const struct step *step_that_made(const step_list *steps)
{
    const struct step *best = NULL;
    vector_each(step, steps)
        if (step->place && step->place->is_python &&
            (!best || step->place->ownership != PLACE_MACHINERY ||
             best->place->ownership == PLACE_MACHINERY))
            best = step;
    return best;
}
