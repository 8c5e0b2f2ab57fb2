/* Finds the libraries that the recorder calls: the driver, Python, the unwinder and CUPTI. */
#pragma once

/* `driver_function` is any function of the driver, or NULL. Call this without the lock. */
void discover_libraries(const void *driver_function);
/* Call this before a dlclose, because the recorder holds pointers into Python. */
void keep_python_loaded(void);
/* Opens the trace, and loads CUPTI if --gpu-time is on. Call this once CUDA is initialised. */
void start_recording(void);
