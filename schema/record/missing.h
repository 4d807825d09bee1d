/* The record's "missing" column, which holds a need as the line that need_format() gives. */
#pragma once

#include "agenttrace/schema/need.h"

/*
 * Undoes need_format(). Returns the string that *@ret points into, to g_free(); or NULL with *@ret
 * untouched if @line has another form.
 */
char *missing_parse(const char *line, struct need *ret);
