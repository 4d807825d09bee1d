/* What each kind of launcher does in place of the things that it cannot say. */
#include "learner/export/export_model.h"

#define OPEN_NETWORK "The whole network is open, this machine's servers included, in place of"

const struct unsupported unsupported_by_mounts = { {
	[FEATURE_EXEC] = "Whatever can be read can be run, not only",
	[FEATURE_DENY_EXEC] = "These are hidden, which does not stop a copy from elsewhere",
	[FEATURE_LIST] = "These folders show only what other rules put in them",
	[FEATURE_DENY_LIST] = "These can be listed wherever they can be read",
	[FEATURE_DEEP] = "These are left out",
	[FEATURE_MASKED] = "These may hold secrets, and are hidden in place of being masked",
	[FEATURE_PUBLIC] = "Of the public files in /etc, only the usual ones are there, for",
	[FEATURE_ONE_PROJECT] = "These are for one project, and are left out",
	[FEATURE_RELAY] =
		"There is no relay, so the command gets neither the token nor the ssh-agent, for",
	[FEATURE_REVIEW] =
		"Saves are not reviewed: settings are read-only, and an agent's state can gain an MCP server, for",
	[FEATURE_GIT_FOLDERS] =
		"Only this project's hooks and settings are guarded, not nested repositories or subfolders; a linked worktree needs an export made in it",
} };

/* An exported script works out its mounts at each launch, from the files that exist then. */
const struct unsupported unsupported_by_scripts = { {
	[FEATURE_WRITE_NAMES] =
		"Only names that exist at launch are kept, and they cannot be renamed over",
	[FEATURE_WRITE_FILE] = "These must exist at launch, and cannot be renamed over",
	[FEATURE_DENY_NAMES] = "Only names that exist at launch are protected",
	[FEATURE_DENY_ABSENT] =
		"These can be created while absent; the script says so if they were",
	[FEATURE_CACHE] = "Each launch starts with empty caches, for",
} };

/* These formats are lists of paths, which mount_list.c fixes at the time of the export. */
const struct unsupported unsupported_by_snapshots = { {
	[FEATURE_READ_NAMES] = "Only names that exist now can be read",
	[FEATURE_WRITE_NAMES] =
		"Only names that exist now are kept, and they cannot be renamed over",
	[FEATURE_WRITE_FILE] = "These must exist now, and cannot be renamed over",
	[FEATURE_WRITE_ABSENT] = "These do not exist, and are left out",
	[FEATURE_DENY_NAMES] = "Only names that exist now are protected",
	[FEATURE_DENY_ABSENT] = "These do not exist, and the command can create them",
	[FEATURE_VARIABLE] = "Only variables that are set now are withheld",
	[FEATURE_CACHE] = "Tools have no cache that they can write, for",
} };

const struct unsupported unsupported_by_shared_network = { {
	[FEATURE_HOST] = OPEN_NETWORK,
	[FEATURE_NETWORK] = OPEN_NETWORK,
	[FEATURE_DENY_HOST] = "These are not held",
	[FEATURE_DENY_NETWORK] = "These are not held",
	[FEATURE_LISTEN] = "It shares the network, and can listen anywhere, in place of",
	[FEATURE_ABSTRACT] = "Abstract sockets are open or closed with the whole network",
} };

const struct unsupported unsupported_by_proxies = { {
	[FEATURE_HOST] = "Only programs that use the launcher's proxy reach",
	[FEATURE_NETWORK] = "Its list of hosts cannot spell these, so they are left out",
	[FEATURE_DENY_NETWORK] = "These are not held",
	[FEATURE_LISTEN] = "Nothing outside can reach the listeners of",
	[FEATURE_SOCKET] = "It has no rules for single sockets, so these are left out",
	[FEATURE_ABSTRACT] = "Abstract sockets outside are out of reach",
} };
