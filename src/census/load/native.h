/* Finds the function, file and line of an address in a program or shared object. */
#pragma once

#include "census/load/place.h"

void native_places(struct census *census, const char *path, const char *build_id, uint64_t address,
                   place_list *places);
void native_objects_free(struct census *census);
