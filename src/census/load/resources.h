/* Finds the registers, memory and occupancy of each kernel. */
#pragma once

#include "census/load/reader.h"

void read_resources(struct reader *reader);
/* Call this for each activity whose launches were added to `config`. */
void resources_add_launches(struct reader *reader, struct config_count *config,
                            const struct activity *activity);
/* Describes the kernel by its most launched build. Its configurations must be sorted. */
void kernel_set_resources(struct kernel *kernel);
