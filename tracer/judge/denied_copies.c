#include "tracer/judge/denied_copies.h"

#include <fcntl.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/tracer/tracer.h"
#include "tracer/tracee/contents.h"

struct banned {
	const struct policy *policy;
	struct contents *contents;
	bool is_empty;
};

static void add_program(const char *path, void *data)
{
	struct banned *banned = data;

	/* One that the command may change must be read before it can. */
	contents_add(banned->contents, path, policy_path(banned->policy, RULE_WRITE, path).allowed);
	banned->is_empty = false;
}

struct banned *banned_new(const struct policy *policy)
{
	struct banned *banned = g_new(struct banned, 1);

	*banned = (struct banned){ policy, contents_new(), true };
	FOR_EACH_PTR(const struct binding, denial, policy->denials)
		if (denial->rule->kind == RULE_EXEC)
			glob_expand(denial->tree ?: denial->glob, add_program, banned);
	return banned;
}

bool banned_is_empty(const struct banned *banned)
{
	return banned->is_empty;
}

const char *banned_find(struct banned *banned, int fd)
{
	return contents_find(banned->contents, fd);
}

char *trace_find_denied_original(const struct policy *policy, const char *path)
{
	struct banned *banned = banned_new(policy);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char *original = g_strdup(banned_find(banned, fd));

	contents_free(banned->contents);
	g_free(banned);
	return original;
}
