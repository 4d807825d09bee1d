#include "policy/search.h"

#include "agenttrace/common/files.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/policy/packs.h"

enum {
	/* Larger start-up files are programs, such as nvm.sh, which find their parts themselves. */
	LARGEST_FILE = 1 << 16,
	MOST_STEPS = 4,
	MOST_MATCHES = 1000,
};

struct search search_new(const char *pattern, bool finds_paths)
{
	return (struct search){ pattern,
				finds_paths,
				NULL,
				g_ptr_array_new_with_free_func(g_free),
				string_table_new(NULL),
				LARGEST_FILE };
}

void search_clear(struct search *search)
{
	g_clear_pointer(&search->regex, g_regex_unref);
	g_ptr_array_unref(search->matches);
	g_hash_table_unref(search->seen);
}

struct file {
	const char *path;
	const char *text;
	GPtrArray *patterns;
};

/* Without quotes, and with ${NAME} and ${NAME:-default} as $NAME. */
static char *plain_spelling(const char *text)
{
	static GRegex *cache;
	GRegex *noise = packs_regex_once(&cache, "[\"']|(?<=\\$)\\{(\\w+)(?::?-[^}]*)?\\}|/+$");

	return g_regex_replace(noise, text, -1, 0, "\\1", 0, NULL) ?: g_strdup("");
}

/* What the file's first "NAME=" gives the variable that @pattern starts with; or NULL. */
static char *assigned_value(const struct file *file, const char *pattern)
{
	g_autofree char *assignment =
		g_strdup_printf("%.*s=", (int)strcspn(pattern + 1, "/"), pattern + 1);

	for (const char *at = file->text; (at = strstr(at, assignment)); at++)
		if (at == file->text || g_ascii_isspace(at[-1]))
			return g_strndup(at + strlen(assignment),
					 strcspn(at + strlen(assignment), " \t\r\n;"));
	return NULL;
}

static void add_spelling(const struct file *file, const char *spelling, int steps);

static void add_each_in_braces(const struct file *file, const char *pattern, int steps)
{
	const char *open = strchr(pattern, '{'), *close = strchr(open, '}');
	g_autofree char *inside = close ? g_strndup(open + 1, (size_t)(close - open - 1)) : NULL;
	g_auto(GStrv) choices = g_strsplit(inside ?: "", ",", -1);

	for (char **choice = choices; *choice; choice++) {
		g_autofree char *one = g_strdup_printf("%.*s%s%s", (int)(open - pattern), pattern,
						       *choice, close + 1);

		add_spelling(file, one, steps + 1);
	}
}

static void add_spelling(const struct file *file, const char *spelling, int steps)
{
	g_autofree char *pattern = plain_spelling(spelling);

	if (steps > MOST_STEPS || file->patterns->len >= MOST_MATCHES || !*pattern ||
	    strpbrk(pattern + 1, "$\\`") || strstr(pattern, "**") || strstr(pattern, "../") ||
	    strstr(pattern, "//"))
		return;
	if (strchr(pattern, '{')) {
		add_each_in_braces(file, pattern, steps);
		return;
	}

	g_autofree char *value = *pattern == '$' ? assigned_value(file, pattern) : NULL;
	g_autofree char *assigned =
		value ? g_strconcat(value, strchrnul(pattern, '/'), NULL) : NULL;
	g_autofree char *directory = g_path_get_dirname(file->path);
	g_autofree char *from_here =
		g_strconcat("/", pattern + (g_str_has_prefix(pattern, "./") ? 2 : 0), NULL);

	if (assigned)
		add_spelling(file, assigned, steps + 1);
	if (strchr("/~$", *pattern))
		g_ptr_array_add(file->patterns, g_steal_pointer(&pattern));
	else if (!steps)
		g_ptr_array_add(file->patterns, glob_join(directory, from_here));
}

static void search_file(const char *path, void *data)
{
	struct search *search = data;
	g_autofree char *text = g_hash_table_add(search->seen, g_strdup(path))
					? file_read_text(path, search->largest_file)
					: NULL;

	if (!text)
		return;

	g_autoptr(GPtrArray) spellings = g_ptr_array_new_with_free_func(g_free);

	search->regex = search->regex ?: packs_regex(search->pattern, NULL);
	packs_add_matches(search->regex, text, search->finds_paths ? spellings : search->matches);
	FOR_EACH_PTR(const char, spelling, spellings)
		add_spelling(&(struct file){ path, text, search->matches }, spelling, 0);
}

void search_in(struct search *search, const char *glob)
{
	glob_expand(glob, search_file, search);
}
