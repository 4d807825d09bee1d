#include "tracer/judge/denied_copies.h"

#include <fcntl.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/policy/decide.h"
#include "tracer/tracee/contents.h"
#include "tracer/tracee/image.h"

struct denied_copies {
	const struct policy *policy;
	struct contents *contents;
};

static void add_program(const char *path, void *data)
{
	struct denied_copies *copies = data;
	struct request write = { RULE_WRITE, path, .is_own_tmp = true };
	/* One that the command may change must be read before it can. */
	AUTO_CLOSE int fd =
		decide(copies->policy, &write).allowed && g_file_test(path, G_FILE_TEST_IS_REGULAR)
			? open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC)
			: -1;

	copies->contents = copies->contents ?: contents_new();
	if (fd >= 0)
		contents_add_file(copies->contents, path, fd);
	else
		contents_add_path(copies->contents, path);
}

struct denied_copies *denied_copies_new(const struct policy *policy)
{
	struct denied_copies copies = { policy };

	FOR_EACH_PTR(const struct binding, denial, policy->denials)
		if (denial->rule->kind == RULE_EXEC)
			glob_expand(binding_reach(denial), add_program, &copies);
	return copies.contents ? g_memdup2(&copies, sizeof(copies)) : NULL;
}

void denied_copies_free(struct denied_copies *copies)
{
	if (copies)
		contents_free(copies->contents);
	g_free(copies);
}

const char *denied_copies_find(struct denied_copies *copies, const struct resolved_path *place)
{
	AUTO_CLOSE int fd = copies ? image_open(place) : -1;

	return fd < 0 ? NULL : contents_find(copies->contents, fd);
}
