/* What became of each path that a run of events changed. */
#pragma once

#include "agenttrace/schema/event.h"

struct fate {
	bool existed;
	bool exists;
};

typedef void touch_visitor(const char *path, struct fate fate, void *data);

/* Visits the paths that @event changed, if any. */
void event_each_touch(const struct event *event, touch_visitor *visit, void *data);

/*
 * Adds a touch to @fates, a string_table_new(g_free). A new path takes one from *@room. Returns
 * false if there was no room for it.
 */
bool fates_note(GHashTable *fates, const char *path, struct fate touch, int64_t *room);

/* Whether it came and went, or was made where temporary files go. */
bool fate_is_temporary(const struct fate *fate, const char *path, const struct dirs *dirs);
/* "created", "deleted" or "changed". */
const char *fate_name(const struct fate *fate);
