#include "learner/export/mount_masks.h"

#include <fcntl.h>

#include "agenttrace/common/files.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/secrets.h"
#include "agenttrace/policy/workspace.h"

struct masker {
	struct mount_list *mounts;
	const struct export_model *model;
	struct mask_variables variables;
	const struct rule *rule;
};

/* Such a file can gain a secret at any time, so the real one is never mounted. */
static bool is_meant_for_secrets(const struct rule *guard)
{
	const GPtrArray *facts = packs_facts(FACT_SECRET_SETTINGS);

	FOR_EACH_PTR(const struct fact, fact, facts)
		if (fact->line == guard->line && streq(fact->pack->name, guard->pack))
			return true;
	return false;
}

static void hide(const struct masker *masker, const char *path)
{
	g_ptr_array_add(masker->mounts->hidden, g_strdup(path));
}

static void mask_file(const struct masker *masker, const char *path)
{
	const struct policy *policy = masker->model->policy;
	/* git must not commit placeholders, as it would in a repository of dotfiles. */
	bool can_copy =
		masker->model->format->launcher && !path_is_within(path, policy->dirs->project);
	g_autoptr(GBytes) content = file_read_path(path, LARGEST_MASKED_FILE);
	size_t size = 0;
	const void *bytes = content ? g_bytes_get_data(content, &size) : NULL;

	if (!content && masker->rule->guards && errno != EACCES)
		hide(masker, path);
	if (!content || (size && bytes_are_binary(bytes, size) && !masker->rule->guards))
		return;

	g_autoptr(GBytes) copy = secrets_mask_file(content, can_copy ? &masker->variables : NULL);

	if (copy && g_bytes_equal(copy, content) && !is_meant_for_secrets(masker->rule))
		return;
	if (copy && can_copy) {
		g_ptr_array_add(masker->mounts->masked, g_strdup(path));
		g_hash_table_insert(masker->mounts->copies, g_strdup(path), g_steal_pointer(&copy));
	} else {
		hide(masker, path);
	}
}

static void examine(const char *path, void *data)
{
	const struct masker *masker = data;
	struct stat st;

	/* Where there is a symlink, the policy has a binding for its target too. */
	if (lstat(path, &st) < 0 || !mount_list_shows(masker->mounts, path) ||
	    S_ISLNK(st.st_mode) || !is_free_of_symlinks(path))
		return;

	bool is_directory = S_ISDIR(st.st_mode);
	struct request request = { RULE_READ, path,
				   .is_unshared =
					   !(st.st_mode & (is_directory ? S_IXOTH : S_IROTH)) };
	struct decision decision = decide(masker->model->policy, &request);

	if (decision.allowed && decision.masked && S_ISREG(st.st_mode))
		mask_file(masker, path);
	else if (!decision.allowed && request.is_unshared && !masker->rule->guards &&
		 access(path, is_directory ? X_OK : R_OK) == 0)
		hide(masker, path);
}

void mount_masks_add(struct mount_list *mounts, const struct export_model *model)
{
	g_auto(GStrv) lists = workspace_mask_variables(model->policy);
	g_auto(GStrv) passed = g_strsplit(lists[0], " ", -1);
	g_auto(GStrv) denied = g_strsplit(lists[1], " ", -1);
	g_auto(GStrv) kept = g_strsplit(lists[2], " ", -1);

	FOR_EACH_PTR(const struct grant, grant, model->grants)
		if (grant->rule->masks)
			glob_expand(grant->glob, examine,
				    &(struct masker){
					    mounts, model, { passed, denied, kept }, grant->rule });
}
