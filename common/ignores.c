#include "agenttrace/common/ignores.h"

#include <fnmatch.h>

enum {
	DEEPEST = 64,
	MOST_DIRECTORIES = 20000,
};

struct pattern {
	char **names; /* from the directory of its file */
	bool takes_back;
	bool is_for_directories;
};

struct directory {
	bool is_ignored;
	GPtrArray *patterns;
};

struct ignores {
	ignores_reader *read;
	void *data;
	GMutex lock;
	GHashTable *directories;
};

static void pattern_free(void *pattern)
{
	g_strfreev(((struct pattern *)pattern)->names);
	g_free(pattern);
}

static void directory_clear(void *directory)
{
	g_ptr_array_unref(((struct directory *)directory)->patterns);
}

static void directory_unref(void *directory)
{
	g_atomic_rc_box_release_full(directory, directory_clear);
}

struct ignores *ignores_new(ignores_reader *read, void *data)
{
	return g_memdup2(
		&(struct ignores){ read, data, .directories = string_table_new(directory_unref) },
		sizeof(struct ignores));
}

void ignores_free(struct ignores *ignores)
{
	g_hash_table_unref(ignores->directories);
	g_free(ignores);
}

void ignores_forget(struct ignores *ignores)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ignores->lock);

	g_hash_table_remove_all(ignores->directories);
}

static void add_pattern(GPtrArray *patterns, char *line)
{
	struct pattern pattern = { .takes_back = *line == '!' };
	char *end = line + strlen(line);

	if (*line == '#')
		return;
	line += pattern.takes_back;
	while (end > line &&
	       (end[-1] == '\r' || (end[-1] == ' ' && (end - line < 2 || end[-2] != '\\'))))
		end--;
	pattern.is_for_directories = end > line && end[-1] == '/';
	end[-pattern.is_for_directories] = '\0';
	if (!*line)
		return;

	const char *slash = strrchr(line, '/');
	/* Two stars at the end stand for at least one name. */
	g_autofree char *whole = g_strconcat(slash ? "" : "**/", line + (*line == '/'),
					     streq(slash, "/**") ? "/*" : "", NULL);

	pattern.names = g_strsplit(whole, "/", -1);
	g_ptr_array_add(patterns, g_memdup2(&pattern, sizeof(pattern)));
}

static void add_patterns(const struct ignores *ignores, GPtrArray *patterns, const char *path)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	g_autoptr(GBytes) content = ignores->read(path, ignores->data);
	size_t size = 0;
	const char *bytes = content ? g_bytes_get_data(content, &size) : NULL;
	g_autofree char *text = g_strndup(size ? bytes : "", MIN(size, LARGEST_IGNORE_FILE));
	char *rest = text + (g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0);

	while (rest)
		add_pattern(patterns, strsep(&rest, "\n"));
}

/* After a mismatch, only the last "**" need take one more name. */
static bool names_match(char *const *pattern, char *const *name, char *const *end)
{
	char *const *after_stars = NULL, *const *taken = NULL;

	while (name < end) {
		if (streq(*pattern, "**")) {
			after_stars = ++pattern;
			/* A pattern of one name is for the last one. */
			taken = name = *pattern && !pattern[1] ? end - 1 : name;
		} else if (*pattern && fnmatch(*pattern, *name, 0) == 0) {
			pattern++;
			name++;
		} else if (after_stars) {
			pattern = after_stars;
			name = ++taken;
		} else {
			return false;
		}
	}
	return !*pattern;
}

/* @above has the directories from the project down. The nearest one's last match decides. */
static bool is_ignored(const GPtrArray *above, char *const *names, bool is_directory)
{
	for (guint depth = above->len; depth-- > 0;) {
		const GPtrArray *patterns = ((struct directory *)above->pdata[depth])->patterns;

		for (guint i = patterns->len; i-- > 0;) {
			const struct pattern *pattern = patterns->pdata[i];

			if ((is_directory || !pattern->is_for_directories) &&
			    names_match(pattern->names, names + depth, names + above->len))
				return !pattern->takes_back;
		}
	}
	return false;
}

static struct directory *read_directory(const struct ignores *ignores, const GPtrArray *above,
					char *const *names, const char *path)
{
	struct directory *directory = g_atomic_rc_box_new0(struct directory);
	g_autofree char *file = g_strconcat(path, ".gitignore", NULL);

	directory->patterns = g_ptr_array_new_with_free_func(pattern_free);
	directory->is_ignored = is_ignored(above, names, true);
	if (!*path)
		add_patterns(ignores, directory->patterns, ".git/info/exclude");
	if (!directory->is_ignored)
		add_patterns(ignores, directory->patterns, file);
	return directory;
}

/* @path ends in a slash, unless it is empty. No file is read under the lock. */
static struct directory *find_directory(struct ignores *ignores, const GPtrArray *above,
					char *const *names, const char *path)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ignores->lock);
	struct directory *directory = g_hash_table_lookup(ignores->directories, path);

	if (!directory) {
		g_mutex_unlock(&ignores->lock);
		directory = read_directory(ignores, above, names, path);
		g_mutex_lock(&ignores->lock);
		if (g_hash_table_size(ignores->directories) >= MOST_DIRECTORIES)
			g_hash_table_remove_all(ignores->directories);
		g_hash_table_insert(ignores->directories, g_strdup(path), directory);
	}
	return g_atomic_rc_box_acquire(directory);
}

size_t ignores_match(struct ignores *ignores, const char *path)
{
	g_auto(GStrv) names = g_strsplit(path, "/", DEEPEST);
	g_autoptr(GPtrArray) above = g_ptr_array_new_with_free_func(directory_unref);
	size_t length = 0;

	for (char **name = names; *name; length += strlen(*name++) + 1) {
		g_autofree char *start = g_strndup(path, length);
		struct directory *directory = find_directory(ignores, above, names, start);

		g_ptr_array_add(above, directory);
		if (directory->is_ignored)
			return length - 1;
		if (streq(*name, ".git"))
			return 0;
	}
	return is_ignored(above, names, false) ? strlen(path) : 0;
}
