/*
 * The line that tells a failing process's reader what agenttrace refused, and what would cure it.
 */
#pragma once

#include "agenttrace/policy/sensitive.h"
#include "agenttrace/schema/event.h"

struct advisor;

/* Borrows both. Any thread may call the others. */
struct advisor *advisor_new(const struct session_info *info, const struct sensitive_set *sensitive);
/* Keeps the last refusal of each process. */
void advisor_note_refusal(struct advisor *advisor, const struct event *event);
/* The line for @process, with its newline, to g_free(); or NULL. There is one only once. */
char *advisor_take_line(struct advisor *advisor, int64_t process);
