#include "agenttrace/common/landlock_abi.h"

#include <stdlib.h>
#include <sys/syscall.h>

#define SCOPE_SOCKETS_AND_SIGNALS 0x3ULL

int landlock_version(void)
{
	int abi = or_errno(
		syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION));
	/* Lets the tests take older kernels' paths, where the monitor holds more by itself. */
	const char *cap = g_getenv("AGENTTRACE_LANDLOCK_ABI");

	return cap && abi > 0 ? MIN(abi, (int)strtol(cap, NULL, 10)) : abi;
}

int landlock_new_ruleset(int abi, uint64_t network)
{
	struct {
		uint64_t files;
		uint64_t network;
		uint64_t scopes;
	} handled = {
		((FS_REFER << 1) - 1) | (abi >= ABI_TRUNCATE ? FS_TRUNCATE : 0) |
			(abi >= ABI_UNIX_SOCKETS ? FS_RESOLVE_UNIX : 0),
		network & ((abi >= ABI_TCP ? NET_TCP : 0) | (abi >= ABI_UDP ? NET_UDP : 0)),
		abi >= ABI_SCOPES ? SCOPE_SOCKETS_AND_SIGNALS : 0,
	};

	return or_errno(syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0));
}

int landlock_grant(int ruleset, int fd, uint64_t rights)
{
	struct landlock_path_beneath_attr rule = { rights, fd };

	return or_errno(
		syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0));
}

int landlock_apply(int ruleset)
{
	return or_errno(syscall(SYS_landlock_restrict_self, ruleset, 0));
}
