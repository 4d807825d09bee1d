/* What a profile's packs need before the command starts: private directories, and variables. */
#pragma once

#include "agenttrace/policy/places.h"
#include "agenttrace/policy/policy.h"

struct setting {
	const char *name;
	char *value;  /* empty to unset it */
	bool appends; /* the value's first byte separates it from what the variable holds */
};

/* The struct settings of @policy's packs, which the array owns. */
GPtrArray *workspace_settings(const struct policy *policy, struct places *places);

/* The lists of a struct mask_variables for @policy, each joined by spaces, to g_strfreev(). */
char **workspace_mask_variables(const struct policy *policy);

/*
 * Makes the directories and links, and changes *@environment. *@ret_lock keeps `prune` from the
 * cache while it is open; it is -1 if there is no cache.
 */
int workspace_prepare(const struct policy *policy, bool is_learning, char ***environment,
		      int *ret_lock, struct error *err);
