/* Emits kprof's own NVTX ranges around launches, loads, compiles and library calls. */
#include "record/ranges/annotate.h"

#include "names/demangle.h"
#include "names/label.h"
#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/stacks/stack.h"
#include "run/run.h"

#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static nvtxDomainHandle_t domain;
enum nvtx_tool annotate_tool;
TABLE static struct index registered;

bool annotate_has_tool(void)
{
    if (LOAD(annotate_tool) == TOOL_UNKNOWN) {
        const char *path = variable_text(NVTX_TOOL_VARIABLE);
        bool named = path && !strstr(basename(path), PRELOAD_NAME) &&
                     process_setting(SETTING_NVTX) && !process_setting(SETTING_DISABLE);
        STORE_IF(annotate_tool, TOOL_UNKNOWN, named ? TOOL_NAMED : TOOL_ABSENT);
    }
    return LOAD(annotate_tool) != TOOL_ABSENT;
}

bool annotate_is_due(enum call_family family)
{
    return annotate_has_tool() && !this_thread.in_range[family] && !context_is_paused();
}

/* A race between threads is harmless here, since a tool gives the same domain for a name. */
static nvtxDomainHandle_t our_domain(void)
{
    if (LOAD_ACQUIRE(annotate_tool) != TOOL_READY) {
        /* guard: own-nvtx-domain */
        nvtxDomainHandle_t created = nvtxDomainCreateA("kprof");
        LOCKED();
        if (LOAD(annotate_tool) != TOOL_READY)
            domain = created;
        STORE_RELEASE(annotate_tool, TOOL_READY);
    }
    return domain;
}

static nvtxStringHandle_t register_name(const char *text, bool is_symbol, const char *caller)
{
    char *name = NULL;
    if (is_symbol)
        name = process_setting(SETTING_NAMES) == NAMES_IN_FULL ? names_demangle(text)
                                                               : names_label(text);
    if (name)
        text = name;
    char *longer = NULL;
    if (caller && asprintf(&longer, "%s [%s]", text, caller) < 0)
        longer = NULL;
    nvtxStringHandle_t handle = nvtxDomainRegisterStringA(our_domain(), longer ? longer : text);
    free(longer);
    free(name);
    return handle;
}

static nvtxStringHandle_t registered_name(const char *text, bool is_symbol, const char *caller)
{
    /* A forked child is a new process to the tool. */
    struct digest key = digest_of(text, strlen(text),
                                  fork_generation() + (caller ? digest_of_text(caller).high : 0));
    record_lock();
    const union index_value *known = index_find(&registered, key);
    nvtxStringHandle_t handle = known ? known->pointer : NULL;
    record_unlock();
    if (known)
        return handle;

    handle = register_name(text, is_symbol, caller);
    LOCKED();
    remember_pointer(&registered, key, handle);
    return handle;
}

bool annotate_open(enum call_family family, const char *text, bool is_symbol)
{
    if (!annotate_is_due(family))
        return false;
    KEEP_CALLER_STATE();
    this_thread.in_range[family] = true;
    char *caller = process_setting(SETTING_NVTX_CALLER) ? stack_python_caller() : NULL;
    nvtxEventAttributes_t range = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .message.registered = registered_name(text, is_symbol, caller)};
    free(caller);
    /* guard: registered-strings */
    if (!range.message.registered) {
        range.messageType = NVTX_MESSAGE_TYPE_ASCII;
        range.message.ascii = text;
    }
    nvtxDomainRangePushEx(our_domain(), &range);
    return true;
}

void annotate_close(enum call_family family)
{
    KEEP_CALLER_STATE();
    nvtxDomainRangePop(domain);
    this_thread.in_range[family] = false;
}

/* Library calls nest, so `in_range` is set only while we call the tool, which may itself call a
 * library. No range opens inside a launch's range, since nsys would name the kernel after it. */
bool annotate_open_call(const char *name)
{
    for (enum call_family family = 0; family < FAMILY_COUNT; family++)
        if (this_thread.in_range[family])
            return false;
    bool opened = annotate_open(FAMILY_CALL, name, false);
    this_thread.in_range[FAMILY_CALL] = false;
    return opened;
}

void annotate_close_call(void)
{
    this_thread.in_range[FAMILY_CALL] = true;
    annotate_close(FAMILY_CALL);
}
