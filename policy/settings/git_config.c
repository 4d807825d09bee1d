/*
 * The syntax of git-config(1). libgit2 reads it only from a path, follows includes, and differs
 * from git in corners, where a difference could hide a key. So this is written out, and a test
 * holds it against git itself.
 */
#include "policy/settings/entries.h"

#define BLANKS " \t\r"
#define NAME_BYTES G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-"

enum {
	LONGEST_SECTION = 4096, /* each of its keys repeats it */
};

/*
 * The next byte. A line ends in '\n' however it is written, and so does the text, again and again.
 */
static char take(const char **at)
{
	if ((*at)[0] == '\r' && (*at)[1] == '\n')
		++*at;
	if (!**at)
		return '\n';
	return *(*at)++;
}

static void take_name(const char **at, const char *bytes, GString *into)
{
	while (**at && strchr(bytes, **at))
		g_string_append_c(into, g_ascii_tolower(take(at)));
}

/* What follows a "[": section], section.subsection] or section "Subsection"]. */
static bool take_section(const char **at, GString *section)
{
	take_name(at, NAME_BYTES ".", g_string_truncate(section, 0));
	if (!section->len)
		return false;
	if (strspn(*at, BLANKS)) {
		*at += strspn(*at, BLANKS);
		if (take(at) != '"')
			return false;
		g_string_append_c(section, '.');
		for (char byte; (byte = take(at)) != '"'; g_string_append_c(section, byte))
			if (byte == '\n' || (byte == '\\' && (byte = take(at)) == '\n'))
				return false;
	}
	return take(at) == ']' && section->len <= LONGEST_SECTION;
}

/* What follows a backslash. */
static bool take_escape(const char **at, GString *value)
{
	static const char written[] = "tbn\\\"", meant[] = "\t\b\n\\\"";
	char byte = take(at);
	const char *known = strchr(written, byte);

	if (known)
		g_string_append_c(value, meant[known - written]);
	return known || byte == '\n';
}

static bool take_value(const char **at, GString *value)
{
	size_t meant = 0; /* its length without the blanks at its end */
	bool is_quoted = false;

	for (char byte; (byte = take(at)) != '\n';) {
		if (!is_quoted && strchr("#;", byte)) {
			*at = strchrnul(*at, '\n');
		} else if (!is_quoted && strchr(BLANKS, byte)) {
			if (value->len)
				g_string_append_c(value, byte);
		} else {
			if (byte == '"')
				is_quoted = !is_quoted;
			else if (byte != '\\')
				g_string_append_c(value, byte);
			else if (!take_escape(at, value))
				return false;
			meant = value->len;
		}
	}
	g_string_truncate(value, meant);
	return !is_quoted;
}

static bool take_entry(const char **at, const GString *section, GPtrArray *entries)
{
	g_autoptr(GString) key = g_string_new(section->str);
	g_autoptr(GString) value = g_string_new(NULL);

	if (!section->len || !g_ascii_isalpha(**at))
		return false;
	take_name(at, NAME_BYTES, g_string_append_c(key, '.'));
	*at += strspn(*at, " \t");

	char next = take(at);

	if (next != '\n' && (next != '=' || !take_value(at, value)))
		return false;
	entries_add(entries, key->str, next == '\n' ? "true" : value->str);
	return true;
}

GPtrArray *git_config_entries(const char *text)
{
	g_autoptr(GPtrArray) entries = entries_new();
	g_autoptr(GString) section = g_string_new(NULL);

	while (*(text += strspn(text, BLANKS "\n"))) {
		if (strchr("#;", *text)) {
			text = strchrnul(text, '\n');
		} else if (*text == '[') {
			text++;
			if (!take_section(&text, section))
				return NULL;
		} else if (entries->len == MOST_ENTRIES || !take_entry(&text, section, entries)) {
			return NULL;
		}
	}
	return g_steal_pointer(&entries);
}
