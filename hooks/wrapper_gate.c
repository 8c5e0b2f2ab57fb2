/* Exports the functions by which the generated wrappers call into the preload. */
#include "wrappers.h"

_Static_assert(offsetof(struct wrapped_function, bindings) == 40 && sizeof(struct binding) == 32,
               "the gate knows these");

/* Keeps every register that may hold an argument, asks wrappers_route, and jumps to its answer.
 * On x86-64 it first tries the function's first binding itself, in registers that no call uses. */
#if defined(__x86_64__)
#define EACH_ARGUMENT(WORD, VECTOR)                                                                \
    VECTOR(0) VECTOR(1) VECTOR(2) VECTOR(3) VECTOR(4) VECTOR(5) VECTOR(6) VECTOR(7) WORD(rdi, 128) \
        WORD(rsi, 136) WORD(rdx, 144) WORD(rcx, 152) WORD(r8, 160) WORD(r9, 168) WORD(rax, 176)
#define SAVE_WORD(name, at) "mov %" #name ", " #at "(%rsp)\n"
#define LOAD_WORD(name, at) "mov " #at "(%rsp), %" #name "\n"
#define SAVE_VECTOR(n) "movups %xmm" #n ", 16 * " #n "(%rsp)\n"
#define LOAD_VECTOR(n) "movups 16 * " #n "(%rsp), %xmm" #n "\n"
/* clang-format off */
#define GATE_BODY                         \
    "endbr64\n"                           \
    "mov 40(%r11), %r10\n" /* a stub's number is 8 times its export's */ \
    "test %r10, %r10\n" \
    "jz 2f\n" \
    "push %rax\n" \
    ".cfi_adjust_cfa_offset 8\n" \
    "push %rcx\n" \
    ".cfi_adjust_cfa_offset 8\n" \
    "mov 8(%r10), %rcx\n" /* size, start and real, in the order of binding_serves */ \
    "mov 16(%rsp), %rax\n" \
    "sub (%r10), %rax\n" \
    "cmp %rcx, %rax\n" \
    "pop %rcx\n" \
    ".cfi_adjust_cfa_offset -8\n" \
    "pop %rax\n" \
    ".cfi_adjust_cfa_offset -8\n" \
    "jae 2f\n" \
    "jmp *16(%r10)\n" \
    "2: sub $184, %rsp\n"                    \
    ".cfi_adjust_cfa_offset 184\n"        \
    EACH_ARGUMENT(SAVE_WORD, SAVE_VECTOR) \
    "mov %r11, %rdi\n"                    \
    "mov 184(%rsp), %rsi\n"               \
    "call wrappers_route\n"               \
    "mov %rax, %r11\n"                    \
    EACH_ARGUMENT(LOAD_WORD, LOAD_VECTOR) \
    "add $184, %rsp\n"                    \
    ".cfi_adjust_cfa_offset -184\n"       \
    "jmp *%r11\n"
#else
#define EACH_ARGUMENT(move)                                                           \
    move " x0, x1, [sp, 16]\n" move " x2, x3, [sp, 32]\n" move " x4, x5, [sp, 48]\n"  \
    move " x6, x7, [sp, 64]\n" move " x8, x9, [sp, 80]\n" move " q0, q1, [sp, 96]\n"  \
    move " q2, q3, [sp, 128]\n" move " q4, q5, [sp, 160]\n" move " q6, q7, [sp, 192]\n"
#define GATE_BODY                   \
    "hint 34\n" /* bti c */         \
    "stp x29, x30, [sp, -224]!\n"   \
    ".cfi_adjust_cfa_offset 224\n"  \
    ".cfi_offset 29, -224\n"        \
    ".cfi_offset 30, -216\n"        \
    "mov x29, sp\n"                 \
    EACH_ARGUMENT("stp")            \
    "mov x0, x17\n"                 \
    "mov x1, x30\n"                 \
    "bl wrappers_route\n"           \
    "mov x16, x0\n"                 \
    EACH_ARGUMENT("ldp")            \
    "ldp x29, x30, [sp], 224\n"     \
    ".cfi_restore 29\n"             \
    ".cfi_restore 30\n"             \
    ".cfi_adjust_cfa_offset -224\n" \
    "br x16\n"
/* clang-format on */
#endif

ASSEMBLY_FUNCTION(kprof_call_gate, GATE_BODY);

void kprof_call_enter(struct call_frame *frame, const struct wrapped_function *function)
{
    record_call_enter(frame, &function->function);
}

static const char *status_name(const struct library_function *function, int code)
{
    const struct status_name *each = ((const struct wrapped_function *)function)->statuses->names;
    while (each->name && each->code != code)
        each++;
    return each->name;
}

void kprof_call_leave(struct call_frame *frame)
{
    record_call_leave(frame, status_name);
}
