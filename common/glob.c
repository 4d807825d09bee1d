#include "agenttrace/common/glob.h"

#include <dirent.h>
#include <fcntl.h>

#include "common/glob_names.h"

static bool at_double_star(const char *at)
{
	return at[0] && at[1] == '*' && at[2] == '*' && at_name_end(at + 3);
}

/*
 * On a mismatch only the latest star takes one more byte. Whatever an earlier star could take, the
 * latest can too, so no match is missed and the time stays quadratic.
 */
static bool name_matches(const char *glob, const char *name)
{
	const char *retry_glob = NULL, *retry_name = NULL;

	while (!at_name_end(name)) {
		const char *literal = glob + (glob[0] == '\\' && glob[1]);

		if (*glob == '*') {
			retry_glob = ++glob;
			retry_name = name;
		} else if (literal != glob && *literal == '?') {
			glob += strlen(GLOB_ONE_CHARACTER);
			while ((*++name & 0xc0) == 0x80)
				;
		} else if (*literal == *name) {
			glob = literal + 1;
			name++;
		} else if (retry_glob) {
			glob = retry_glob;
			name = ++retry_name;
		} else {
			return false;
		}
	}
	return at_name_end(glob + strspn(glob, "*"));
}

/* The method of name_matches(), with whole names in place of bytes and ** in place of a star. */
bool glob_match_names(const char *glob, const char *path)
{
	const char *retry_glob = NULL, *retry_path = NULL;

	while (*path) {
		if (at_double_star(glob)) {
			retry_glob = glob = next_name(glob);
			retry_path = path;
			if (!*glob)
				return true;
		} else if (*glob && name_matches(glob + 1, path + 1)) {
			glob = next_name(glob);
			path = next_name(path);
		} else if (retry_glob) {
			glob = retry_glob;
			path = retry_path = next_name(retry_path);
		} else {
			return false;
		}
	}
	while (at_double_star(glob))
		glob = next_name(glob);
	return !*glob;
}

bool glob_match(const char *glob, const char *path)
{
	return *path == '/' && glob_match_names(first_name(glob), first_name(path));
}

/* A copy of @bytes as valid UTF-8, or NULL if they are that already. */
static char *repaired(const char *bytes)
{
	return g_utf8_validate(bytes, -1, NULL) ? NULL : g_utf8_make_valid(bytes, -1);
}

/* GLib aborts on bytes that are not UTF-8. */
bool wildcard_match(const char *pattern, const char *bytes)
{
	g_autofree char *repaired_pattern = repaired(pattern);
	g_autofree char *repaired_bytes = repaired(bytes);

	return g_pattern_match_simple(repaired_pattern ?: pattern, repaired_bytes ?: bytes);
}

bool glob_reaches_below(const char *glob, const char *directory)
{
	glob = first_name(glob);
	for (const char *at = first_name(directory); *at; at = next_name(at)) {
		if (at_double_star(glob))
			return true;
		if (!*glob || !name_matches(glob + 1, at + 1))
			return false;
		glob = next_name(glob);
	}
	return *glob;
}

bool glob_is_tree(const char *glob)
{
	return g_str_has_suffix(glob, "/**");
}

static const char *first_star(const char *glob)
{
	for (; *glob && *glob != '*' && !(glob[0] == '\\' && glob[1] == '?'); glob++)
		glob += glob[0] == '\\' && glob[1];
	return glob;
}

bool glob_is_literal(const char *glob)
{
	return !*first_star(glob);
}

char *glob_quote(const char *literal)
{
	GString *out = g_string_new(NULL);

	for (; *literal; literal++) {
		if (*literal == '*' || *literal == '\\')
			g_string_append_c(out, '\\');
		g_string_append_c(out, *literal);
	}
	return g_string_free(out, FALSE);
}

char *glob_base(const char *glob, const char **ret_rest)
{
	const char *end = first_star(glob);
	GString *base = g_string_new(NULL);

	while (end > glob && !at_name_end(end))
		end--;
	for (const char *at = glob; at < end; at++) {
		at += at[0] == '\\' && at[1];
		g_string_append_c(base, *at);
	}
	if (!base->len)
		g_string_append_c(base, '/');
	if (ret_rest)
		*ret_rest = end;
	return g_string_free(base, FALSE);
}

char *glob_join(const char *base, const char *rest)
{
	g_autofree char *quoted = glob_quote(*rest ? first_name(base) : base);

	return g_strconcat(quoted, rest, NULL);
}

static void expand_below(const char *glob, GString *path,
			 void (*visit)(const char *path, void *data),
			 bool (*enter)(const char *directory, void *data), void *data)
{
	int fd = glob_reaches_below(glob, path->str) && (!enter || enter(path->str, data))
			 ? open(path->str, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
			 : -1;
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	size_t length = streq(path->str, "/") ? 0 : path->len;

	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		if (streq(entry->d_name, ".") || streq(entry->d_name, ".."))
			continue;
		g_string_append(g_string_append_c(g_string_truncate(path, length), '/'),
				entry->d_name);
		if (glob_match(glob, path->str))
			visit(path->str, data);
		if (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN)
			expand_below(glob, path, visit, enter, data);
	}
	closedir(dir);
}

void glob_walk(const char *glob, void (*visit)(const char *path, void *data),
	       bool (*enter)(const char *directory, void *data), void *data)
{
	g_autofree char *base = glob_base(glob, NULL);
	g_autoptr(GString) path = g_string_new(base);

	if (glob_match(glob, base) && faccessat(AT_FDCWD, base, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		visit(base, data);
	expand_below(glob, path, visit, enter, data);
}

void glob_expand(const char *glob, void (*visit)(const char *path, void *data), void *data)
{
	glob_walk(glob, visit, NULL, data);
}

static void note_match(const char *path, void *found)
{
	*(bool *)found = true;
}

bool glob_exists(const char *glob)
{
	bool found = false;

	glob_expand(glob, note_match, &found);
	return found;
}
