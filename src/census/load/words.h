/* The words that reports use for the values of the census. */
#pragma once

#include "census/load/model.h"

/* JSON, SQLite and OpenMetrics use these two, so they never change. */
const char *operation_name(enum trace_operation_kind kind);
const char *operation_detail(enum trace_operation_kind kind);
enum work_class operation_class(enum trace_operation_kind kind);
/* The name for people, such as "memcpy" or "syncs". */
const char *work_class_word(enum work_class class, uint64_t count);

static inline bool operation_has_bytes(enum trace_operation_kind kind)
{
    return operation_class(kind) != WORK_FREES && operation_class(kind) != WORK_SYNCS;
}

const char *built_name(enum built built);
const char *ending_name(enum ending ending);
const char *compiler_name(enum trace_compiler compiler);
const char *failed_launch_label(const struct failed_launch *failed);
/* NULL for an unknown format. */
const char *image_format_name(enum trace_image_format format);
/* Malloc'd, such as "4x2 / 256". NULL or all zero gives "other". */
char *config_text(const struct trace_launch_config *config);
/* Malloc'd, such as "CUDA_ERROR_INVALID_VALUE". */
char *error_name(int code, bool of_runtime);
/* Malloc'd, such as "14:05:09" or "2026-03-01 14:05:09". */
char *local_time_text(uint64_t ns, bool with_date);
const char *state_name(enum process_state state);
/* These are malloc'd. A UUID is written as nvidia-smi does, and the others are keys of --by. */
char *uuid_text(const uint8_t id[16]);
char *process_key(const struct process *process);
char *rank_key(const struct process *process);
