/* Shows a watched run on the whole terminal, which must be open. */
#pragma once

#include "commands/top/view.h"

/* Returns when the user quits. */
void screen_show(struct watch *watch, const struct top_options *options);
