/* Telling the user of a question, when they are looking at another window. */
#pragma once

#include "agenttrace/common/dirs.h"

/* Does nothing where there is no desktop, or no notify-send. */
void desktop_notify(const struct dirs *dirs, const char *program, const char *wants);
