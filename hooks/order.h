/* Detects a CUDA library that is loaded before the preload, and so gets linked calls directly. */
#pragma once

/* The constructor and the destructor call these. */
void order_begin(void);
void order_end(void);
