/*
 * TOML, as far as it takes to tell which key each statement sets; Debian has no C library for it. A
 * value stays as it is written. Only an inline table is taken apart, as Codex turns one into a
 * section when it saves.
 */
#include "policy/settings/entries.h"

#define BLANKS " \t"

enum {
	LONGEST_KEY = 4096,
	DEEPEST = 20,
};

static bool take(const char **at, const char *expected)
{
	*at += strspn(*at, BLANKS);
	if (!g_str_has_prefix(*at, expected))
		return false;
	*at += strlen(expected);
	return true;
}

static void skip_empty_lines(const char **at)
{
	while (*(*at += strspn(*at, BLANKS "\r\n")) == '#')
		*at = strchrnul(*at, '\n');
}

/* A long string ends at its first three quotes, and up to two more that follow them. */
static bool skip_string(const char **at)
{
	char quote[] = { **at, **at, **at, '\0' };
	bool is_long = g_str_has_prefix(*at, quote);
	const char *end = is_long ? quote : quote + 2;

	for (*at += strlen(end); !g_str_has_prefix(*at, end); ++*at) {
		if (**at == '\\' && *quote == '"')
			++*at;
		if (!**at || (**at == '\n' && !is_long))
			return false;
	}
	*at += is_long ? MIN(strspn(*at, end), 5) : 1;
	return true;
}

/* An escape could spell a key that looks like another, so none is taken. */
static char *take_name(const char **at)
{
	const char *start = *at += strspn(*at, BLANKS);

	if (**at != '"' && **at != '\'') {
		*at += strspn(*at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-");
		return *at > start ? g_strndup(start, (size_t)(*at - start)) : NULL;
	}
	*at = start + 1 + strcspn(start + 1, *start == '"' ? "\"\\\n" : "'\n");
	return **at == *start ? g_strndup(start + 1, (size_t)((*at)++ - start - 1)) : NULL;
}

static char *take_key(const char **at, const char *parent)
{
	g_autofree char *key = g_strdup(parent);

	do {
		g_autofree char *name = take_name(at);
		g_autofree char *above = g_steal_pointer(&key);

		key = name ? entries_key(above, name) : NULL;
	} while (key && strlen(key) <= LONGEST_KEY && take(at, "."));
	return key && strlen(key) <= LONGEST_KEY ? g_steal_pointer(&key) : NULL;
}

static bool skip_value(const char **at)
{
	for (size_t depth = 0; depth || !strchr(",}#\r\n", **at);) {
		if (**at == '"' || **at == '\'') {
			if (!skip_string(at))
				return false;
		} else if (**at == '#') {
			skip_empty_lines(at);
		} else if (!**at || (**at == ']' && !depth)) {
			return false;
		} else {
			depth += **at == '[' || **at == '{';
			depth -= **at == ']' || **at == '}';
			++*at;
		}
	}
	return true;
}

static bool take_pair(const char **at, const char *parent, GPtrArray *entries, int depth)
{
	g_autofree char *key = take_key(at, parent);

	if (!key || !take(at, "=") || depth > DEEPEST || entries->len >= MOST_ENTRIES)
		return false;
	if (!take(at, "{")) {
		const char *start = *at;
		g_autofree char *value =
			skip_value(at) ? g_strndup(start, (size_t)(*at - start)) : NULL;

		if (value)
			entries_add(entries, key, g_strchomp(value));
		return value && *value;
	}
	if (take(at, "}")) {
		entries_add(entries, key, "{}");
		return true;
	}
	do {
		if (!take_pair(at, key, entries, depth + 1))
			return false;
	} while (take(at, ","));
	return take(at, "}");
}

/* Each item of an array of tables is an entry too, as it parts the keys that follow from those
 * before. */
static char *take_section(const char **at, GPtrArray *entries)
{
	bool is_item = take(at, "[");
	g_autofree char *key = take_key(at, NULL);

	if (!key || !take(at, is_item ? "]]" : "]"))
		return NULL;

	char *section = g_strconcat(key, is_item ? "[]" : "", NULL);

	if (is_item)
		entries_add(entries, section, "{}");
	return section;
}

GPtrArray *toml_entries(const char *text)
{
	g_autoptr(GPtrArray) entries = entries_new();
	g_autofree char *section = NULL;

	for (skip_empty_lines(&text); *text; skip_empty_lines(&text)) {
		if (take(&text, "[")) {
			g_free(section);
			section = take_section(&text, entries);
			if (!section)
				return NULL;
		} else if (!take_pair(&text, section, entries, 0)) {
			return NULL;
		}
		text += strspn(text, BLANKS "\r");
		if (!strchr("#\n", *text))
			return NULL;
	}
	return g_steal_pointer(&entries);
}
