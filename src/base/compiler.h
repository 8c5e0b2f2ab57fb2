/* Short names for the compiler's attributes and built-in functions. */
#pragma once

#define CACHE_LINE 64
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define HIDDEN __attribute__((visibility("hidden")))
#define UNUSED __attribute__((unused))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define LOAD_ACQUIRE(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)
#define STORE_RELEASE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)
/* Stores `value` only if the variable holds `old`, and tells whether it did. */
#define STORE_IF(variable, old, value) __sync_bool_compare_and_swap(&(variable), old, value)
/* Stores `value` unless the variable holds as much already. */
#define STORE_MAX(variable, value)                                           \
    for (__typeof__(variable) old_, new_ = (value);                          \
         (old_ = LOAD(variable)) < new_ && !STORE_IF(variable, old_, new_);) \
    continue
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Defines an exported function that the compiler adds nothing to. */
#define ASSEMBLY_FUNCTION(name, body)                  \
    __asm__(".pushsection .text\n"                     \
            ".p2align 4\n"                             \
            ".globl " #name "\n"                       \
            ".type " #name ", %function\n" #name ":\n" \
            ".cfi_startproc\n" body ".cfi_endproc\n"   \
            ".size " #name ", . - " #name "\n"         \
            ".popsection\n")
