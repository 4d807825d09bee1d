/* Harmless probes: calls that a tool makes on its own account, and does well without. */
#pragma once

#include "agenttrace/schema/event.h"

struct probes;

/* The packs' "probe" lines, bound to @dirs and the environment. */
struct probes *probes_new(const struct dirs *dirs);
void probes_free(struct probes *probes);

enum probe_kind {
	NO_PROBE,
	PROBE_HARMLESS,
	PROBE_OF_WRITING, /* harmless, unless the program was really meant to write there */
};

enum probe_kind probes_match(const struct probes *probes, const struct event *event);
