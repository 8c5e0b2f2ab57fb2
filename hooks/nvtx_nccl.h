/* Reads NCCL's calls from the ranges and payloads of its NVTX domain. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* `schema` is an nvtxPayloadSchemaAttr_t, and `id` is what the other tool returned for it, or 0.
 * Returns the id to give to NCCL. */
uint64_t nccl_schema_registered(const void *schema, uint64_t id);
void nccl_string_registered(const void *handle, const char *text);

/* `name` is a registered string or NULL, and `payloads` is an array of nvtxPayloadData_t. */
void nccl_range_pushed(const void *name, const void *payloads, size_t count);
void nccl_range_popped(const void *payloads, size_t count);
