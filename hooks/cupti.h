/* CUPTI, which is loaded only for --gpu-time. */
#pragma once

/* Once CUDA is initialised. */
void start_gpu_time(void);
