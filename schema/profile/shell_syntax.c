#include "schema/profile/shell_syntax.h"

#include "agenttrace/common/glob.h"

enum {
	MOST_READINGS = 1000,
};

static GRegex *syntax(void)
{
	static GRegex *regex;

	if (g_once_init_enter(&regex))
		g_once_init_leave(
			&regex,
			g_regex_new(
				"\\\\.(*SKIP)(*FAIL)|\\?|\\[[!^]?\\[:\\w+:\\]\\]|\\[[^]/]+\\]|"
				"\\{[^{},]*,[^{}]*(?:\\}|$)|\\{\\w+\\.\\.[\\w.]+\\}|[@+]?\\([^()|]*\\|[^()]*\\)|[,;]\"?$|,(?=[/~$])",
				G_REGEX_RAW, 0, NULL));
	return regex;
}

bool shell_syntax_is_in(const char *word)
{
	return strpbrk(word, SHELL_SYNTAX_BYTES) && g_regex_match(syntax(), word, 0, NULL);
}

/* One that says which bytes it is not is taken to be any. */
static char **members_of(const char *class)
{
	g_autoptr(GStrvBuilder) members = g_strv_builder_new();
	bool is_plain =
		!strchr("!^", *class) && g_str_is_ascii(class) && !strpbrk(class, "*\\[?{,;");

	if (!is_plain)
		g_strv_builder_add(members, GLOB_ONE_CHARACTER);
	for (; is_plain && *class; class ++) {
		bool is_range = class[1] == '-' && g_ascii_isalnum(class[2]);
		char last = class[is_range ? 2 : 0];

		/* As [a-Z], which depends on the locale. */
		if (last < *class)
			g_strv_builder_add(members, GLOB_ONE_CHARACTER);
		for (int byte = (unsigned char)*class; byte <= last; byte++)
			if (byte == *class || g_ascii_isalnum(byte))
				g_strv_builder_add(members, (char[]){ (char)byte, '\0' });
		class += is_range ? 2 : 0;
	}
	return g_strv_builder_end(members);
}

static char **choices_of(const char *found)
{
	const char *open = strpbrk(found, "[{(");
	g_autofree char *inside =
		open ? g_strndup(open + 1,
				 strlen(open + 1) -
					 (strchr("]})", found[strlen(found) - 1]) != NULL))
		     : NULL;

	if (!inside)
		return g_strdupv((char *[]){ *found == '?' ? GLOB_ONE_CHARACTER : "", NULL });
	if (*open == '[')
		return members_of(inside);
	/* A range, as {1..3}, is taken to be anything. */
	if (!strpbrk(inside, ",|"))
		return g_strdupv((char *[]){ "*", NULL });
	return g_regex_split_simple(*open == '{' ? ", *" : "\\|", inside, G_REGEX_RAW, 0);
}

int shell_syntax_read(const char *pattern, GPtrArray *readings, struct error *err)
{
	g_autoptr(GMatchInfo) match = NULL;
	int start, end, r = 0;

	if (readings->len >= MOST_READINGS) {
		error_set(err, -E2BIG, "it stands for more than %d paths", MOST_READINGS);
		return error_hint(err, -E2BIG, "use a star in place of the brackets or braces");
	}
	if (!g_regex_match(syntax(), pattern, 0, &match) ||
	    !g_match_info_fetch_pos(match, 0, &start, &end)) {
		g_ptr_array_add(readings, g_strdup(pattern));
		return 0;
	}

	g_autofree char *before = g_strndup(pattern, (size_t)start);
	g_autofree char *found = g_match_info_fetch(match, 0);
	g_auto(GStrv) choices = choices_of(found);

	/* A list of paths, unless the comma is in braces that have others in them. */
	if (*found == ',' && pattern[end] && !strchr(before, '{'))
		return shell_syntax_read(before, readings, err)
			       ?: shell_syntax_read(pattern + end, readings, err);
	for (char **choice = choices; r == 0 && *choice; choice++) {
		g_autofree char *one = g_strconcat(before, *choice, pattern + end, NULL);

		r = shell_syntax_read(one, readings, err);
	}
	return r;
}
