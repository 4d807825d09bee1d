#include "forensics/changes/folding.h"

#include <fcntl.h>

#include "agenttrace/common/ignores.h"
#include "agenttrace/common/text.h"
#include "agenttrace/policy/settings.h"
#include "agenttrace/schema/kept.h"

enum {
	MOST_NAMED = 20,
};

struct folding {
	struct changes *changes;
	struct ignores *before;
	struct ignores *after;
	GHashTable *tracked; /* filled on first need */
	GTree *counts;	     /* by the ignored file or directory */
	int total;
};

static GBytes *read_version(const struct changes *changes, const char *path, bool after)
{
	const struct change *change = change_at(changes, path);
	struct version *version = !change ? NULL : after ? change->after : change->before;
	AUTO_CLOSE int fd = version ? content_open(&changes->shelf, version)
				    : open_below(changes->shelf.project, path,
						 O_RDONLY | O_NONBLOCK | O_NOCTTY);

	return fd < 0 ? NULL : file_read(fd, KEPT_FILE_LIMIT);
}

static GBytes *read_before(const char *path, void *changes)
{
	return read_version(changes, path, false);
}

static GBytes *read_after(const char *path, void *changes)
{
	return read_version(changes, path, true);
}

static int compare_names(const void *a, const void *b, void *unused)
{
	return strcmp(a, b);
}

struct folding *folding_new(struct changes *changes)
{
	return g_memdup2(&(struct folding){ changes, ignores_new(read_before, changes),
					    ignores_new(read_after, changes), NULL,
					    g_tree_new_full(compare_names, NULL, g_free, NULL) },
			 sizeof(struct folding));
}

void folding_free(struct folding *folding)
{
	ignores_free(folding->before);
	ignores_free(folding->after);
	g_clear_pointer(&folding->tracked, g_hash_table_unref);
	g_tree_unref(folding->counts);
	g_free(folding);
}

static bool is_tracked(struct folding *folding, const char *path)
{
	if (!folding->tracked) {
		folding->tracked = string_table_new(NULL);
		for (int after = 0; after < 2; after++) {
			g_autoptr(GBytes) index =
				read_version(folding->changes, ".git/index", after);

			if (index)
				git_index_add_paths(index, folding->tracked);
		}
	}
	return g_hash_table_contains(folding->tracked, path);
}

/* The length of the path of the topmost directory above @change that the session made, or 0. */
static size_t new_directory_above(const struct changes *changes, const struct change *change)
{
	size_t length = 0;

	while ((change = change_parent(changes, change)) && !change->before->state.mode)
		length = strlen(change->path);
	return length;
}

/* By rules that it wrote itself, a session can hide only a whole new directory, which is named. */
static size_t ignored_length(const struct folding *folding, const struct change *change)
{
	size_t length = ignores_match(folding->before, change->path);
	size_t made = new_directory_above(folding->changes, change);
	g_autofree char *own_rules = g_strdup_printf("%.*s/.gitignore", (int)made, change->path);

	if (length || !made)
		return length;
	length = ignores_match(folding->after, change->path);
	/* Caches and virtual environments ignore all that is in them. */
	if (length > made && ignores_match(folding->after, own_rules))
		return made;
	return length >= made && change->path[length] ? length : 0;
}

static bool hides(struct folding *folding, const struct change *change, size_t length)
{
	return length && change->named <= length && !(change->is_secret && !change->path[length]) &&
	       !is_tracked(folding, change->path);
}

bool folding_ignores(struct folding *folding, const struct change *change)
{
	return hides(folding, change, ignored_length(folding, change));
}

void folding_restart(struct folding *folding)
{
	g_tree_remove_all(folding->counts);
	folding->total = 0;
}

bool folding_takes(struct folding *folding, const struct change *change,
		   const struct change *moved_from)
{
	size_t length = ignored_length(folding, change);

	if (!length && moved_from && ignored_length(folding, moved_from))
		length = new_directory_above(folding->changes, change);
	if (!hides(folding, change, length))
		return false;

	char *name = g_strndup(change->path, length + 1);

	g_tree_insert(folding->counts, name,
		      GINT_TO_POINTER(GPOINTER_TO_INT(g_tree_lookup(folding->counts, name)) + 1));
	folding->total++;
	return true;
}

char *folding_describe(const struct folding *folding)
{
	if (!folding->total)
		return NULL;

	GString *line = g_string_new(NULL);
	int named = 0;

	g_string_printf(line, "%d ignored file%s also changed, shown only if you name the path: ",
			folding->total, text_plural(folding->total));
	/* Directories first, as they hold the most. */
	for (int files = 0; files < 2; files++)
		for (GTreeNode *node = g_tree_node_first(folding->counts); node;
		     node = g_tree_node_next(node)) {
			const char *name = g_tree_node_key(node);

			if (g_str_has_suffix(name, "/") == files || named++ >= MOST_NAMED)
				continue;
			g_string_append_printf(line, "%s%s", named > 1 ? ", " : "", name);
			if (!files)
				g_string_append_printf(line, " (%d)",
						       GPOINTER_TO_INT(g_tree_node_value(node)));
		}
	if (named > MOST_NAMED)
		g_string_append_printf(line, ", and %d more", named - MOST_NAMED);
	return g_string_free(line, FALSE);
}

void folding_list(const struct folding *folding, GPtrArray *names)
{
	for (GTreeNode *node = g_tree_node_first(folding->counts); node;
	     node = g_tree_node_next(node))
		g_ptr_array_add(names, g_strdup(g_tree_node_key(node)));
}
