#include "tracer/judge/landlock.h"

#include "agenttrace/common/glob.h"

static void rule_copy_free(void *rule)
{
	g_free(((struct landlock_rule *)rule)->path);
	g_free(rule);
}

struct landlock *landlock_new(int abi)
{
	struct landlock landlock = { abi, false, g_ptr_array_new_with_free_func(rule_copy_free),
				     g_ptr_array_new_with_free_func(g_free), glob_index_new() };

	return g_memdup2(&landlock, sizeof(landlock));
}

void landlock_free(struct landlock *landlock)
{
	if (!landlock)
		return;
	glob_index_free(landlock->index);
	g_ptr_array_unref(landlock->globs);
	g_ptr_array_unref(landlock->rules);
	g_free(landlock);
}

void landlock_note(struct landlock *landlock, const struct landlock_rule *rule)
{
	struct landlock_rule *copy = g_memdup2(rule, sizeof(*rule));
	char *glob = glob_join(rule->path, "/**");

	copy->path = g_strdup(rule->path);
	g_ptr_array_add(landlock->rules, copy);
	g_ptr_array_add(landlock->globs, glob);
	glob_index_add(landlock->index, glob, copy);
}

struct search {
	uint64_t wanted;
	bool found;
};

static void try_rule(const void *value, void *data)
{
	const struct landlock_rule *rule = value;
	struct search *search = data;
	struct stat st;

	if (search->found || (rule->rights & search->wanted) != search->wanted)
		return;
	/* Where the kernel may have lost the rule, we broker. An exec we can only let it try. */
	if (rule->is_unstable)
		search->found = search->wanted == FS_RUNNING;
	else
		search->found = lstat(rule->path, &st) == 0 && st.st_dev == rule->device &&
				st.st_ino == rule->inode;
}

bool landlock_holds(const struct landlock *landlock, enum rule_kind access,
		    const struct resolved_path *place)
{
	static const uint64_t rights[] = {
		[RULE_READ] = LANDLOCK_ACCESS_FS_READ_FILE,
		[RULE_LIST] = LANDLOCK_ACCESS_FS_READ_DIR,
		[RULE_WRITE] = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE,
		[RULE_EXEC] = FS_RUNNING,
	};
	struct search search = { rights[access] };

	if (!place->anonymous)
		glob_index_match(landlock->index, place->path, try_rule, &search);
	return search.found;
}
