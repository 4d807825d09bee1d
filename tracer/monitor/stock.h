/*
 * Files that run later, and that a session may yet change: by git's checkout, or because work needs
 * them. We keep what each held before, and at the end the recorder judges what it holds then.
 */
#pragma once

#include <stdatomic.h>

#include "tracer/monitor/session.h"

struct stock *stock_new(void);

/* Whether a "checked" line of a pack covers @path. */
bool stock_is_checked(const struct session *session, const char *path);
/* Whether what lies in the directory @from could come under such a line by a move to @to. */
bool stock_would_gain(const struct session *session, const char *from, const char *to);
/*
 * Whether the user had a file like @path before the session: there, or at the same place in the
 * project or its main checkout. Unless @content is NULL, it must have held that.
 */
bool stock_has_twin(const struct session *session, const char *path, GBytes *content);
/* Whether what @call does to @place is left to the check at the end. */
bool stock_covers(const struct session *session, const struct call *call,
		  const struct verdict *verdict, const struct resolved_path *place);

/* Call it before an allowed call acts. */
void stock_note(const struct session *session, const struct call *call,
		const struct verdict *verdict);
/* Shows the recorder each file that has changed since it was noted, or since the last time. */
void stock_take(const struct session *session, atomic_uint *progress);
