/* Splits identifiers into words, and looks them up in a vocabulary of common C++ words. */
#include "names/words.h"

#include "base/compiler.h"

#include <stdint.h>

enum {
    LETTERS_MAX = 11, /* of a word in the vocabulary */
    RECENT_WORDS = 1021,
};

/* These words have the same meaning in most C++ code. None names the kernel of one library. Each
 * word has a space on both sides, so that strstr finds whole words only. */
static const struct {
    enum word_kind kind;
    const char *words;
} vocabulary[] = {
    {WORD_FILLER, " agent base core cu cuda default detail details dev device do empty entry f fn "
                  "func function functor global gpu helper impl internal k ker kern kernel kernels "
                  "launch launcher my native nv op static t templates type wrapper "},
    {WORD_LAUNCH, " apply body call compute dispatch each eval exec execute for forall invoke "
                  "lambda loop main nocast operator parallel run "},
    {WORD_OPERATION, " comparator f fn func functor op ops pred predicate "},
    {WORD_CONTAINER, " accessor adapter adaptor array closure hub iter iterator list pair pointer "
                     "ptr reducer ref reference span tuple value vector view wrapper "},
    {WORD_BOILERPLATE, " allocator atom bounds calculator cast context decomposer metadata "
                       "placeholder schedule scheduler space state stencil storage swizzle "
                       "underscore "},
    {WORD_SETTINGS, " args config layout param params policy traits "},
    {WORD_EXTENTS, " shape tuple "},
    {WORD_NUMBER, " bf bfloat bool char complex cu double e float fn fnuz fp half int long "
                  "longlong m nv short signed t tf tfloat u uchar uint ulong ulonglong unsigned "
                  "ushort x "},
};

/* Returns the kinds of a word, whatever its case. The search is slow, so recent answers are kept.
 * Each is one number, which threads can share: 5 bits for each letter, then a byte for the kinds.
 */
static unsigned look_up(struct span word)
{
    static uint64_t recent[RECENT_WORDS];
    if (word.length > LETTERS_MAX)
        return 0;
    uint64_t letters = 0;
    for (size_t i = 0; i < word.length; i++)
        letters = letters << 5 | (word.start[i] & 0x1f);
    uint64_t answer = LOAD(recent[letters % RECENT_WORDS]);
    if (answer >> 8 == letters)
        return answer & 0xff;

    char key[LETTERS_MAX + sizeof "  "] = " ";
    for (size_t i = 0; i < word.length; i++)
        key[i + 1] = (char)(word.start[i] | ('a' - 'A'));
    key[word.length + 1] = ' ';
    unsigned kinds = 0;
    for (size_t i = 0; i < sizeof vocabulary / sizeof *vocabulary; i++)
        kinds |= strstr(vocabulary[i].words, key) ? vocabulary[i].kind : 0;
    STORE(recent[letters % RECENT_WORDS], letters << 8 | kinds);
    return kinds;
}

/* "CUDAFunctor_add2" has the words CUDA, Functor and add. */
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

bool words_is_number_type(struct span name, struct words words)
{
    /* Single letters count only as part of a longer name, as in float_e4m3_t. "BFloat16" needs its
     * own test, since it splits into "B" and "Float". */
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
    /* "__fill" is only private; "__4", "__cxx11" and "cutlass__5x_cudnn" are versions. */
    bool versioned = span_contains(scope, "__") && (digits > 0 || span_end(scope)[-1] == '_');
    return digits >= 5 || versioned || span_starts_with(scope, "_GLOBAL__") ||
           span_starts_with(scope, "THRUST_") || span_starts_with(scope, "CUB_") ||
           span_starts_with(scope, "_INTERNAL") ||
           (digits > 0 && digits + 1 == scope.length && scope.start[0] == 'v');
}
