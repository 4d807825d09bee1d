/*
 * Building the Landlock ruleset that the command runs under. judge/landlock.h says what it holds.
 */
#pragma once

#include "agenttrace/policy/policy.h"
#include "tracer/judge/landlock.h"

struct ruleset {
	int fd;
	struct landlock *landlock;
	/*
	 * O_PATH descriptors of the trees on 9p and FUSE. While one is open the kernel keeps that
	 * inode, and so its rule, for as long as the file system does not disown it.
	 */
	GArray *held;
	char *unstable_programs; /* the first such tree that has an exec rule, or NULL */
};

/* Whether Landlock's version @abi, or that -errno, will do for `run`. */
int ruleset_check_version(int abi, struct error *err);

/* Release *@ret with ruleset_clear(), whatever happens. */
int ruleset_build(const struct policy *policy, struct ruleset *ret, struct error *err);
void ruleset_clear(struct ruleset *ruleset);
#define AUTO_RULESET __attribute__((cleanup(ruleset_clear)))
