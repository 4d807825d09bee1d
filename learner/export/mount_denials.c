#include "learner/export/mount_denials.h"

#include "agenttrace/common/files.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/repository.h"

enum {
	MOST_DENIED =
		2000, /* bubblewrap takes 9,000 arguments, and some seconds for this many mounts */
};

struct visit {
	struct mount_list *mounts;
	const struct policy *policy;
	const struct grant *denial;
	GHashTable *seen;
};

/* A guard on .git/config* also matches config.lock, which any running git may be using. */
static bool is_draft(const struct grant *denial, const char *path)
{
	const GPtrArray *facts = packs_facts(FACT_SAVES);

	FOR_EACH_PTR(const struct fact, fact, facts) {
		const char *file = path_name(fact->words[1]);

		if (denial->kind == RULE_WRITE && g_str_has_prefix(path_name(denial->glob), file) &&
		    g_str_has_prefix(path_name(path), file) &&
		    streq(path_name(path) + strlen(file), fact->words[4]))
			return true;
	}
	return false;
}

bool denial_is_lifted(const struct policy *policy, const struct grant *denial, const char *path)
{
	/* A rule that names a directory, or the names in it, does not open all that lies below. */
	bool is_directory = g_file_test(path, G_FILE_TEST_IS_DIR) || glob_is_tree(denial->glob);
	g_autofree char *sample = g_strconcat(path, is_directory ? "/any/name" : "", NULL);

	return denial->rule->guards &&
	       (is_draft(denial, path) || decide_path(policy, denial->kind, sample).allowed);
}

void each_directory_above(const char *path, bool (*enter)(const char *directory, void *data),
			  void *data)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		g_autofree char *above = g_strndup(path, (size_t)(slash - path));

		enter(above, data);
	}
}

void denial_walk(const struct grant *denial, void (*visit)(const char *path, void *data),
		 bool (*enter)(const char *directory, void *data), void *data)
{
	each_directory_above(denial->base, enter, data);
	glob_walk(denial->stem, visit, enter, data);
}

static bool is_full(const struct visit *visit)
{
	return g_hash_table_size(visit->seen) > MOST_DENIED;
}

static void cover(const struct visit *visit, bool hides, const char *path)
{
	struct mount_list *mounts = visit->mounts;

	if ((hides ? mount_list_shows(mounts, path) : any_holds(mounts->writable, path)) &&
	    !is_full(visit) &&
	    g_hash_table_add(visit->seen, g_strconcat(hides ? "h" : "f", path, NULL)))
		g_ptr_array_add(hides ? mounts->hidden : mounts->frozen, g_strdup(path));
}

/* A mount cannot stop a directory's programs alone, and its other files must stay. */
static void hide_if_program(const char *path, void *visit)
{
	struct stat st;

	if (lstat(path, &st) == 0 && S_ISREG(st.st_mode) && (st.st_mode & 0111))
		cover(visit, true, path);
}

/* A session could lock a directory with chmod, so that the next one finds nothing in it to deny. */
static bool hide_if_locked(const char *directory, void *data)
{
	const struct visit *visit = data;

	if (directory_is_locked(directory) && any_holds(visit->mounts->writable, directory) &&
	    is_free_of_symlinks(directory))
		cover(visit, true, directory);
	return !is_full(visit);
}

static void add_match(const char *path, void *data)
{
	const struct visit *visit = data;
	const struct grant *denial = visit->denial;
	g_autofree char *real = is_full(visit) ? NULL : path_resolve(path, NULL, NULL);

	if (!real || export_model_is_provided(real) ||
	    denial_is_lifted(visit->policy, denial, path))
		return;

	g_autofree char *all = glob_join(real, "/**");

	if (denial->kind == RULE_EXEC)
		glob_walk(all, hide_if_program, hide_if_locked, data);
	/* agenttrace's own directories are hidden even before they exist. */
	else if (g_file_test(real, G_FILE_TEST_EXISTS) ||
		 (denial->rule->reason && denial->kind != RULE_WRITE))
		cover(visit, denial->kind != RULE_WRITE, real);
}

/* Where its work tree is out of sight, `git gc` takes a linked worktree for gone, and deletes its
 * data. */
static void keep_other_worktree(const char *gitdir, void *data)
{
	const struct visit *visit = data;
	g_autofree char *folder = g_path_get_dirname(gitdir);
	g_autofree char *text = file_read_text(gitdir, PATH_MAX);
	g_autofree char *pointer = text ? g_canonicalize_filename(g_strchomp(text), folder) : NULL;

	if (pointer && !any_holds(visit->mounts->writable, pointer) && is_free_of_symlinks(folder))
		cover(visit, false, folder);
}

int mount_denials_add(struct mount_list *mounts, const struct export_model *model,
		      struct error *err)
{
	const struct policy *policy = model->policy;
	g_autoptr(GHashTable) seen = string_table_new(NULL);
	AUTO_REPOSITORY struct repository repository = repository_of(policy->dirs);
	g_autofree char *worktrees =
		repository.common ? glob_join(repository.common, "/worktrees/*/gitdir") : NULL;

	FOR_EACH_PTR(const struct grant, grant, model->grants) {
		struct visit visit = { mounts, policy, grant, seen };

		if (!grant->deny || grant->kind == RULE_LIST || grant->kind == RULE_LISTEN)
			continue;
		denial_walk(grant, add_match, hide_if_locked, &visit);
		if (grant->rule->reason && grant->path)
			add_match(grant->path, &visit);
		if (!is_full(&visit))
			continue;

		g_autofree char *rule = policy_describe(policy, grant->rule);

		error_set(err, -E2BIG,
			  "more than %d paths would each need a mount, the last for %s",
			  MOST_DENIED, rule);
		return error_hint(err, -E2BIG,
				  "deny their folder as a whole, or use `agenttrace run`");
	}
	if (worktrees)
		glob_expand(worktrees, keep_other_worktree,
			    &(struct visit){ mounts, policy, NULL, seen });
	if (policy->dirs->project && directory_is_locked(policy->dirs->project)) {
		error_set(err, -EACCES, "cannot look into the project %s", policy->dirs->project);
		return error_hint(err, -EACCES, "run chmod u+rx on it");
	}
	return 0;
}

static void pin(struct mount_list *mounts, GHashTable *seen, const char *path)
{
	g_autofree char *directory = g_strdup(path);

	for (;
	     any_holds(mounts->writable, directory) && g_hash_table_add(seen, g_strdup(directory));
	     path_to_parent(directory))
		if (!g_ptr_array_find_with_equal_func(mounts->writable, directory, g_str_equal,
						      NULL) &&
		    !any_holds(mounts->frozen, directory) &&
		    !any_holds(mounts->hidden, directory) &&
		    g_file_test(directory, G_FILE_TEST_IS_DIR) && is_free_of_symlinks(directory))
			g_ptr_array_add(mounts->pinned, g_strdup(directory));
}

void mount_denials_pin(struct mount_list *mounts, const struct dirs *dirs)
{
	const GPtrArray *lists[] = { mounts->frozen, mounts->masked, mounts->hidden };
	g_autoptr(GHashTable) seen = string_table_new(NULL);
	/* Without its .git, the next launch's $PROJECT would be a work tree further up. */
	g_autofree char *git = dirs->project ? g_build_filename(dirs->project, ".git", NULL) : NULL;

	FOR_EACH(list, lists)
		FOR_EACH_PTR(const char, path, *list)
			pin(mounts, seen, path);
	if (git)
		pin(mounts, seen, git);
	g_ptr_array_sort(mounts->pinned, compare_strings);
}
