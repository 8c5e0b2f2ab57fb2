/* A watched run on the whole terminal, which must be open. */
#pragma once

#include "view.h"

/* Until the user quits. */
void screen_show(struct watch *watch, const struct view *view);
