#include "tracer/judge/denied_copies.h"

#include <fcntl.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/tracer/tracer.h"
#include "tracer/tracee/contents.h"

struct denied_copies {
	const struct policy *policy;
	struct contents *contents;
	bool is_empty;
};

static void add_program(const char *path, void *data)
{
	struct denied_copies *denied_copies = data;

	/* One that the command may change must be read before it can. */
	contents_add(denied_copies->contents, path,
		     policy_path(denied_copies->policy, RULE_WRITE, path).allowed);
	denied_copies->is_empty = false;
}

struct denied_copies *denied_copies_new(const struct policy *policy)
{
	struct denied_copies *denied_copies = g_new(struct denied_copies, 1);

	*denied_copies = (struct denied_copies){ policy, contents_new(), true };
	FOR_EACH_PTR(const struct binding, denial, policy->denials)
		if (denial->rule->kind == RULE_EXEC)
			glob_expand(denial->tree ?: denial->glob, add_program, denied_copies);
	return denied_copies;
}

bool denied_copies_is_empty(const struct denied_copies *denied_copies)
{
	return denied_copies->is_empty;
}

const char *denied_copies_find(struct denied_copies *denied_copies, int fd)
{
	return contents_find(denied_copies->contents, fd);
}

char *trace_find_denied_original(const struct policy *policy, const char *path)
{
	struct denied_copies *denied_copies = denied_copies_new(policy);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char *original = g_strdup(denied_copies_find(denied_copies, fd));

	contents_free(denied_copies->contents);
	g_free(denied_copies);
	return original;
}
