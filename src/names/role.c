/* Holds the rules that give a class its role, from the words in its name and scope. */
#include "names/role.h"

bool role_is_tuning(const struct part *part, struct words words)
{
    if (!(words.last & WORD_SETTINGS) || part->arguments || !part->outer)
        return false;
    return (part->outer->arguments && (words.all & WORD_SETTINGS)) ||
           span_contains(part->outer->name, "_hub");
}

static bool is_placeholder(struct span name)
{
    return span_is(name, "void") || span_is(name, "decltype") || span_is(name, "NullType") ||
           span_is(name, "null_type") || span_is(name, "use_default") ||
           span_contains(name, "always_true") || span_contains(name, "_tag");
}

static bool is_boilerplate(const struct part *part, struct words words)
{
    const struct part *outer = part->outer;
    if (outer && span_is(outer->name, "arch"))
        return true;
    if (outer && outer->arguments && !part->arguments && (words.all & WORD_CONTAINER))
        return true; /* analysis<...>::Reducer */
    return (words.last & WORD_BOILERPLATE) || is_placeholder(part->name) ||
           span_is(part->name, "Cuda") || span_contains(part->name, "ThreadMap") ||
           span_contains(part->name, "Helper");
}

static bool is_container(const struct part *part, struct words words)
{
    struct span name = part->name;
    if (!part->arguments || (words.all & WORD_OPERATION))
        return false;
    return (words.all & WORD_FILLER) || (words.last & WORD_CONTAINER) ||
           span_contains(name, "Iterator") || span_starts_with(name, "Collective") ||
           span_starts_with(name, "enable_") || span_is(name, "Epilogue");
}

/* True for a template of std or thrust with one simple type, such as plus<float>. */
static bool is_standard_functor(const struct part *part)
{
    const struct node *operand = part->arguments;
    if (!operand || operand->next || !operand->part || operand->part->arguments)
        return false;
    for (part = part->outer; part; part = part->outer)
        if (span_is(part->name, "std") || span_is(part->name, "thrust"))
            return true;
    return false;
}

enum role role_of_class(const struct part *part, struct words words)
{
    struct span name = part->name;
    if (words_is_number_type(name, words))
        return ROLE_TYPE;
    if (is_boilerplate(part, words))
        return ROLE_BOILERPLATE;
    if (role_is_tuning(part, words) || is_container(part, words))
        return ROLE_CONTAINER;
    if (part->arguments && !(words.all & WORD_OPERATION) &&
        (words.generic || span_starts_with(name, "Parallel")))
        return ROLE_ADAPTER;
    bool named_callable = (words.last & WORD_OPERATION) || span_contains(name, "unctor");
    if (named_callable && !span_contains(name, "TensorOp"))
        return ROLE_FUNCTOR;
    if (words.any & WORD_SETTINGS)
        return ROLE_SETTINGS;
    return is_standard_functor(part) ? ROLE_FUNCTOR : ROLE_CLASS;
}
