/* Harmless probes: calls that a tool makes on its own account, and does well without. */
#pragma once

#include "agenttrace/schema/event.h"

struct probes;

/* The packs' "probe" lines, bound to @dirs and the environment. */
struct probes *probes_new(const struct dirs *dirs);
void probes_free(struct probes *probes);

bool probes_match(const struct probes *probes, const struct event *event);
