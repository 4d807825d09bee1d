#pragma once

#include <stdbool.h>

/*
 * Whether to take the shortcuts that save time and change no result. The tests run once without
 * them, under AGENTTRACE_NO_SHORTCUTS.
 */
bool shortcuts_are_on(void);
