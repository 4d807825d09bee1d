/* Narrowing changes to the paths that the user named. */
#include "agenttrace/common/path.h"
#include "agenttrace/forensics/changes.h"
#include "forensics/changes/change.h"

/* Resolves symlinks in all but the last name, which may be a symlink that the user wants undone. */
static char *resolve_typed(const char *typed)
{
	g_autofree char *absolute = g_canonicalize_filename(typed, NULL);
	g_autofree char *directory = g_path_get_dirname(absolute);
	g_autofree char *real = path_resolve(directory, NULL, NULL);

	return g_build_filename(real ?: directory, path_name(absolute), NULL);
}

/* Marks each of @operands that @change is at or below. Returns whether there is one. */
static bool note_operands(const struct changes *changes, struct change *change,
			  GHashTable *operands)
{
	g_autofree char *path =
		g_build_filename(changes->session->dirs.project, change->path, NULL);
	bool found = false;

	do {
		bool *is_used = g_hash_table_lookup(operands, path);

		if (is_used && !found)
			change->named =
				strlen(path_after(path, changes->session->dirs.project) ?: "");
		if (is_used)
			found = *is_used = true;
	} while (path_to_parent(path));
	return found;
}

int changes_select(struct changes *changes, char *const *paths, struct error *err)
{
	const char *project = changes->session->dirs.project;
	g_autoptr(GHashTable) operands = string_table_new(g_free);
	g_autoptr(GPtrArray) uses = g_ptr_array_new();

	changes->has_operands = *paths;
	for (char *const *path = paths; *path; path++) {
		g_autofree char *wanted = resolve_typed(*path);
		g_autofree char *real = path_resolve(wanted, NULL, NULL);
		const char *key = streq(real, project) ? project : wanted;

		if (!g_hash_table_contains(operands, key))
			g_hash_table_insert(operands, g_strdup(key), g_new0(bool, 1));
		g_ptr_array_add(uses, g_hash_table_lookup(operands, key));
	}
	FOR_EACH_PTR(struct change, change, changes->list)
		change->selected = !*paths || note_operands(changes, change, operands);
	for (guint i = 0; i < uses->len; i++)
		if (!*(bool *)uses->pdata[i]) {
			error_set(err, -ENOENT, "session %s changed nothing at %s%s",
				  changes->session->id, paths[i],
				  changes->first_step ? " in those steps" : "");
			return error_hint(err, -ENOENT,
					  "`agenttrace diff --stat` lists what it changed");
		}
	return 0;
}
