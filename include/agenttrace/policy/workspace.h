/* What a profile's packs need before the command starts: private directories, and variables. */
#pragma once

#include "agenttrace/policy/policy.h"

/* Our environment without the variables that @policy withholds, to g_strfreev(). */
char **workspace_environment(const struct policy *policy);

/* The lists of a struct mask_variables for @policy, each joined by spaces, to g_strfreev(). */
char **workspace_mask_variables(const struct policy *policy);

/*
 * Makes the directories and links, and changes *@environment: by the "set" lines, and then those
 * of the kind @also, unless that is FACT_SET too. *@ret_lock keeps `prune` from the cache while
 * it is open; it is -1 if there is no cache.
 */
int workspace_prepare(const struct policy *policy, enum fact_kind also, char ***environment,
		      int *ret_lock, struct error *err);
