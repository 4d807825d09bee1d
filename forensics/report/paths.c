#include "forensics/report/paths.h"

#include "agenttrace/common/path.h"

size_t paths_system_tree(const char *path)
{
	static const char *const trees[] = { "/usr", "/proc", "/sys", "/dev",  "/lib",	  "/lib64",
					     "/bin", "/opt",  "/nix", "/snap", "/etc/ssl" };
	FOR_EACH(tree, trees)
		if (path[1] == (*tree)[1] && path_is_within(path, *tree))
			return strlen(*tree);

	const char *packages = strstr(path, "/node_modules/");

	return packages ? (size_t)(packages - path) + strlen("/node_modules") : 0;
}

/* The length of the directory, with its slash, that @path is folded into; 0 if it is not that deep.
 */
static size_t folded_length(const char *path, const char *root, int depth)
{
	const char *at = path_after(path, root) ?: path;
	const char *git = strstr(at, "/.git/");

	while (*at && depth-- > 0)
		at = strchrnul(at + 1, '/');
	at = git && git + strlen("/.git") < at ? git + strlen("/.git") : at;
	return *at ? (size_t)(at + 1 - path) : 0;
}

/* Returns the number of lines. @visit may be NULL. */
static guint fold_at(const GArray *list, const char *root, int depth, line_visitor *visit,
		     void *context)
{
	const struct listed *end = (struct listed *)list->data + list->len;
	guint lines = 0;

	for (const struct listed *first = (struct listed *)list->data, *next; first < end;
	     first = next, lines++) {
		size_t length = folded_length(first->path, root, depth);
		int64_t amount = first->amount;

		for (next = first + 1;
		     length && next < end && strncmp(first->path, next->path, length) == 0; next++)
			amount += next->amount;

		g_autofree char *tree =
			visit && next > first + 1
				? g_strdup_printf("%.*s**", (int)length, first->path)
				: NULL;

		if (visit)
			visit(tree ?: first->path, amount, first->data, context);
	}
	return lines;
}

void paths_fold(GArray *list, const char *root, guint most, line_visitor *visit, void *context)
{
	static const int depths[] = { G_MAXINT, 8, 6, 5, 4, 3, 2, 1 };
	const int *depth = depths;

	if (!list->len)
		return;
	g_array_sort(list, compare_strings);
	while (*depth > 1 && fold_at(list, root, *depth, NULL, NULL) > most)
		depth++;
	fold_at(list, root, *depth, visit, context);
}
