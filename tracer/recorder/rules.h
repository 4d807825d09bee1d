/*
 * The rules behind findings, as functions over an event and its facts. Checking changes nothing,
 * because a call that is previewed is checked twice; only rules_remember() does.
 */
#pragma once

#include "tracer/recorder/check.h"

struct rules *rules_new(const struct dirs *dirs, const struct sensitive_set *sensitive,
			const char *profile, const char *agent);
void rules_free(struct rules *rules);

/* Returns an array of struct finding that frees them, or NULL if there are none. */
GPtrArray *rules_check(const struct rules *rules, const struct event *event,
		       const struct facts *facts);
/* Call it once the event has its seq. @findings may be NULL. */
void rules_remember(struct rules *rules, const struct event *event, const struct facts *facts,
		    const GPtrArray *findings);
