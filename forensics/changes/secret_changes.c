#include "forensics/changes/secret_changes.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/secrets.h"
#include "agenttrace/policy/sensitive.h"
#include "forensics/changes/git.h"

struct search {
	struct changes *changes;
	struct sensitive_set *sensitive;
	struct glob_index *settings; /* names of files that often hold secrets */
};

static void mark(struct changes *changes, struct version *version)
{
	const char *hash = S_ISREG(version->state.mode) && version->state.size
				   ? content_hash(&changes->shelf, version)
				   : NULL;

	if (hash)
		g_hash_table_add(changes->secrets, (void *)hash);
}

bool content_is_secret(const struct changes *changes, struct version *version)
{
	const char *hash = g_hash_table_size(changes->secrets) && S_ISREG(version->state.mode)
				   ? content_hash(&changes->shelf, version)
				   : NULL;

	return hash && g_hash_table_contains(changes->secrets, hash);
}

static bool has_a_secret(const struct changes *changes, struct version *version)
{
	g_autoptr(GBytes) content =
		S_ISREG(version->state.mode) && version->state.size <= LARGEST_MASKED_FILE
			? content_read(&changes->shelf, version)
			: NULL;
	g_autoptr(GBytes) masked = content ? secrets_mask_file(content, NULL) : NULL;

	return content && !(masked && g_bytes_equal(content, masked));
}

/* By its name alone, or for a name such as secrets.py by its content too. */
static bool is_secret(const struct search *search, const char *path, const struct change *change)
{
	g_autofree char *whole =
		g_build_filename(search->changes->session->dirs.project, path, NULL);

	if (sensitive_holds_secrets(search->sensitive, whole))
		return true;
	if (!glob_index_has_match(search->settings, whole) || (change && git_holds(change)) ||
	    packs_name_has_role(whole, "template"))
		return false;
	if (!change || packs_name_has_role(whole, "variables-file"))
		return packs_name_has_role(whole, "variables-file");
	FOR_EACH_RUN(run, change)
		if (has_a_secret(search->changes, run->before) ||
		    has_a_secret(search->changes, run->after))
			return true;
	return false;
}

/* The session may have copied one that it left alone. */
static void mark_those_at_the_top(const struct search *search)
{
	struct changes *changes = search->changes;
	g_autoptr(GDir) dir = g_dir_open(changes->session->dirs.project, 0, NULL);

	for (const char *name; dir && (name = g_dir_read_name(dir));)
		if (is_secret(search, name, NULL))
			mark(changes, version_now(&changes->shelf, g_intern_string(name)));
}

static void mark_change(struct changes *changes, struct change *change)
{
	change->is_secret = true;
	FOR_EACH_RUN(run, change) {
		mark(changes, run->before);
		mark(changes, run->after);
	}
}

void secret_changes_find(struct changes *changes)
{
	const struct dirs *dirs = &changes->session->dirs;
	struct search search = { changes, sensitive_set_new(dirs), glob_index_new() };
	g_autoptr(GPtrArray) globs = g_ptr_array_new_with_free_func(g_free);
	const GPtrArray *facts = packs_facts(FACT_PROJECT_SETTINGS);

	FOR_EACH_PTR(const struct fact, fact, facts) {
		g_ptr_array_add(globs, dirs_expand(dirs, fact->words[1]));
		glob_index_add(search.settings, globs->pdata[globs->len - 1], fact);
	}
	mark_those_at_the_top(&search);
	FOR_EACH_PTR(struct change, change, changes->list)
		if (is_secret(&search, change->path, change))
			mark_change(changes, change);
	/* In their order, so that it follows a file from name to name. */
	FOR_EACH_PTR(const struct edit, edit, changes->journal.edits) {
		struct change *change = change_at(changes, edit->path);

		if (change && !change->is_secret && content_of(edit->after)->hash &&
		    content_is_secret(changes, edit->after))
			mark_change(changes, change);
	}
	glob_index_free(search.settings);
	sensitive_set_free(search.sensitive);
}
