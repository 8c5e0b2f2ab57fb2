/* Defines the table of NCCL's collectives. */
#include "census/tables/table.h"
