#include "names/words.h"

#include <stdlib.h>

struct entry {
    char word[16];
    unsigned kinds;
};

// Sorted. Words that C++ programmers at large use so; none is the name of one library's kernel.
static const struct entry vocabulary[] = {
    {"accessor", WORD_CARRIER},
    {"adapter", WORD_CARRIER},
    {"adaptor", WORD_CARRIER},
    {"agent", WORD_FILLER},
    {"allocator", WORD_PLUMBING},
    {"apply", WORD_LAUNCH},
    {"args", WORD_SETTINGS},
    {"array", WORD_CARRIER},
    {"atom", WORD_PLUMBING},
    {"base", WORD_FILLER},
    {"bf", WORD_NUMBER},
    {"bfloat", WORD_NUMBER},
    {"body", WORD_LAUNCH},
    {"bool", WORD_NUMBER},
    {"bounds", WORD_PLUMBING},
    {"calculator", WORD_PLUMBING},
    {"call", WORD_LAUNCH},
    {"cast", WORD_PLUMBING},
    {"char", WORD_NUMBER},
    {"closure", WORD_CARRIER},
    {"comparator", WORD_OPERATION},
    {"complex", WORD_NUMBER},
    {"compute", WORD_LAUNCH},
    {"config", WORD_SETTINGS},
    {"context", WORD_PLUMBING},
    {"core", WORD_FILLER},
    {"cu", WORD_FILLER | WORD_NUMBER},
    {"cuda", WORD_FILLER},
    {"decomposer", WORD_PLUMBING},
    {"default", WORD_FILLER},
    {"detail", WORD_FILLER},
    {"details", WORD_FILLER},
    {"dev", WORD_FILLER},
    {"device", WORD_FILLER},
    {"dispatch", WORD_LAUNCH},
    {"do", WORD_FILLER},
    {"double", WORD_NUMBER},
    {"e", WORD_NUMBER},
    {"each", WORD_LAUNCH},
    {"empty", WORD_FILLER},
    {"entry", WORD_FILLER},
    {"eval", WORD_LAUNCH},
    {"exec", WORD_LAUNCH},
    {"execute", WORD_LAUNCH},
    {"f", WORD_FILLER | WORD_OPERATION},
    {"float", WORD_NUMBER},
    {"fn", WORD_FILLER | WORD_OPERATION | WORD_NUMBER},
    {"fnuz", WORD_NUMBER},
    {"for", WORD_LAUNCH},
    {"forall", WORD_LAUNCH},
    {"fp", WORD_NUMBER},
    {"func", WORD_FILLER | WORD_OPERATION},
    {"function", WORD_FILLER},
    {"functor", WORD_FILLER | WORD_OPERATION},
    {"global", WORD_FILLER},
    {"gpu", WORD_FILLER},
    {"half", WORD_NUMBER},
    {"helper", WORD_FILLER},
    {"hub", WORD_CARRIER},
    {"impl", WORD_FILLER},
    {"int", WORD_NUMBER},
    {"internal", WORD_FILLER},
    {"invoke", WORD_LAUNCH},
    {"iter", WORD_CARRIER},
    {"iterator", WORD_CARRIER},
    {"k", WORD_FILLER},
    {"ker", WORD_FILLER},
    {"kern", WORD_FILLER},
    {"kernel", WORD_FILLER},
    {"kernels", WORD_FILLER},
    {"lambda", WORD_LAUNCH},
    {"launch", WORD_FILLER},
    {"launcher", WORD_FILLER},
    {"layout", WORD_SETTINGS},
    {"list", WORD_CARRIER},
    {"long", WORD_NUMBER},
    {"longlong", WORD_NUMBER},
    {"loop", WORD_LAUNCH},
    {"m", WORD_NUMBER},
    {"main", WORD_LAUNCH},
    {"metadata", WORD_PLUMBING},
    {"my", WORD_FILLER},
    {"native", WORD_FILLER},
    {"nocast", WORD_LAUNCH},
    {"nv", WORD_FILLER | WORD_NUMBER},
    {"op", WORD_FILLER | WORD_OPERATION},
    {"operator", WORD_LAUNCH},
    {"ops", WORD_OPERATION},
    {"pair", WORD_CARRIER},
    {"parallel", WORD_LAUNCH},
    {"param", WORD_SETTINGS},
    {"params", WORD_SETTINGS},
    {"placeholder", WORD_PLUMBING},
    {"pointer", WORD_CARRIER},
    {"policy", WORD_SETTINGS},
    {"pred", WORD_OPERATION},
    {"predicate", WORD_OPERATION},
    {"ptr", WORD_CARRIER},
    {"reducer", WORD_CARRIER},
    {"ref", WORD_CARRIER},
    {"reference", WORD_CARRIER},
    {"run", WORD_LAUNCH},
    {"schedule", WORD_PLUMBING},
    {"scheduler", WORD_PLUMBING},
    {"shape", WORD_SHAPE},
    {"short", WORD_NUMBER},
    {"signed", WORD_NUMBER},
    {"space", WORD_PLUMBING},
    {"span", WORD_CARRIER},
    {"state", WORD_PLUMBING},
    {"static", WORD_FILLER},
    {"stencil", WORD_PLUMBING},
    {"storage", WORD_PLUMBING},
    {"swizzle", WORD_PLUMBING},
    {"t", WORD_FILLER | WORD_NUMBER},
    {"templates", WORD_FILLER},
    {"tf", WORD_NUMBER},
    {"tfloat", WORD_NUMBER},
    {"traits", WORD_SETTINGS},
    {"tuple", WORD_CARRIER | WORD_SHAPE},
    {"type", WORD_FILLER},
    {"u", WORD_NUMBER},
    {"uchar", WORD_NUMBER},
    {"uint", WORD_NUMBER},
    {"ulong", WORD_NUMBER},
    {"ulonglong", WORD_NUMBER},
    {"underscore", WORD_PLUMBING},
    {"unsigned", WORD_NUMBER},
    {"ushort", WORD_NUMBER},
    {"value", WORD_CARRIER},
    {"vector", WORD_CARRIER},
    {"view", WORD_CARRIER},
    {"wrapper", WORD_FILLER | WORD_CARRIER},
    {"x", WORD_NUMBER},
};

static int compare_entries(const void *a, const void *b)
{
    return memcmp(a, b, sizeof vocabulary->word);
}

static unsigned look_up(struct span word)
{
    struct entry key = {0};
    if (word.length >= sizeof key.word)
        return 0;
    for (size_t i = 0; i < word.length; i++)
        key.word[i] = (char)(word.start[i] | ('a' - 'A'));
    const struct entry *entry = bsearch(&key, vocabulary, sizeof vocabulary / sizeof *vocabulary,
                                        sizeof *vocabulary, compare_entries);
    return entry ? entry->kinds : 0;
}

// "CUDAFunctor_add2" has the words CUDA, Functor and add.
static bool next_word(struct span *rest, struct span *word)
{
    const char *at = rest->start;
    const char *end = span_end(*rest);
    while (at < end && !is_upper(*at) && !is_lower(*at))
        at++;
    const char *start = at;
    while (at < end && is_upper(*at))
        at++;
    if (at - start > 1 && at < end && is_lower(*at))
        at--;
    else
        while (at < end && is_lower(*at))
            at++;
    *word = span_between(start, at);
    *rest = span_between(at, end);
    return word->length > 0;
}

struct words words_classify(struct span name)
{
    struct words words = {.all = ~0U, .generic = true};
    struct span word;
    while (next_word(&name, &word)) {
        unsigned kinds = look_up(word);
        words.count++;
        words.any |= kinds;
        if (!span_is(word, "t"))
            words.last = kinds;
        words.all &= kinds;
        words.generic &= (kinds & (WORD_FILLER | WORD_LAUNCH)) != 0;
    }
    if (words.count == 0)
        words = (struct words){0};
    return words;
}

bool words_name_number_type(struct span name, struct words words)
{
    // Single letters only complete a type's name, as in float_e4m3_t; BFloat16 splits oddly.
    return ((words.all & WORD_NUMBER) && name.length > 2) || span_starts_with(name, "BFloat");
}

bool words_is_hash(struct span word)
{
    size_t digits = 0;
    for (size_t i = word.length > 0 && word.start[0] == 'h'; i < word.length; i++) {
        char c = word.start[i];
        if (!is_digit(c) && (c < 'a' || c > 'f'))
            return false;
        digits += is_digit(c);
    }
    bool lists_types =
        span_contains(word, "f16") || span_contains(word, "f32") || span_contains(word, "f64");
    return word.length >= 8 && digits >= 2 && digits < word.length && !lists_types;
}

bool words_is_build_detail(struct span scope)
{
    size_t digits = 0;
    for (size_t i = 0; i < scope.length; i++)
        digits += is_digit(scope.start[i]);
    // "__fill" is only private; "__4", "__cxx11" and "cutlass__5x_cudnn" are versions.
    bool versioned = span_contains(scope, "__") && (digits > 0 || span_end(scope)[-1] == '_');
    return digits >= 5 || versioned || span_starts_with(scope, "_GLOBAL__") ||
           span_starts_with(scope, "THRUST_") || span_starts_with(scope, "CUB_") ||
           span_starts_with(scope, "_INTERNAL") ||
           (digits > 0 && digits + 1 == scope.length && scope.start[0] == 'v');
}
