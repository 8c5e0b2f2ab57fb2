/* Short ways to use the driver. Each ends the program if the driver refuses. */
#pragma once

#include "check.h"
#include "images.h"

/* The programs use the old launch calls on purpose. */
#define CUDA_ENABLE_DEPRECATED
#include <cuda.h>

/* Initialises the driver and makes the device's primary context current. */
CUcontext use_device(int device);
CUstream new_stream(void);

/* PTX for one kernel, on the heap. */
char *ptx_for(const char *name);
CUfunction function_in(CUmodule module, const char *name);
/* Each loads a module or a library that holds just this kernel. */
CUfunction load_function(const char *name);
CUkernel load_kernel(const char *name);

/* Launches one block of 32 threads. */
CUresult try_launch(CUfunction function, CUstream stream);
void launch_on(CUstream stream, CUfunction function, int times);
void launch(CUfunction function, int times);
