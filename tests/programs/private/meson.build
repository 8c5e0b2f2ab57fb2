# A library in a folder that only a run path leads to.
shared_library('private', '../namesake.c')
