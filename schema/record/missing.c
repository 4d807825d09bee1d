/*
 * rule_parse() would not do here. It rejects what no profile may hold, such as a path in which a
 * password was masked with stars, and the record must still show what such a call lacked.
 */
#include "schema/record/missing.h"

#include "schema/profile/lines.h"

/* Undoes glob_quote(). A bare star is taken literally too, so no record can ask for a wildcard. */
static char *literal_of(const char *glob)
{
	GString *literal = g_string_new(NULL);

	for (; *glob; glob++) {
		glob += glob[0] == '\\' && glob[1];
		g_string_append_c(literal, *glob);
	}
	return g_string_free(literal, FALSE);
}

/* Undoes endpoint_format(). */
static char *split_endpoint(const char *text, int *ret_port)
{
	const char *colon = strrchr(text, ':');
	guint64 port = 0;

	if (!colon || colon == text)
		return NULL;

	bool any_port = streq(colon + 1, "*");
	bool bracketed = *text == '[' && colon[-1] == ']';

	if (!any_port && !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT16_MAX, &port, NULL))
		return NULL;
	*ret_port = any_port ? -1 : (int)port;
	return g_strndup(text + bracketed, (size_t)(colon - text) - (bracketed ? 2 : 0));
}

static char *parse_target(enum rule_kind kind, const char *target, struct need *ret)
{
	bool on_socket = g_str_has_prefix(target, "unix:/") || g_str_has_prefix(target, "unix:@");

	if (!rule_kind_is_network(kind) || on_socket) {
		char *path = literal_of(target + (on_socket ? strlen("unix:") : 0));

		*ret = (struct need){ kind, path };
		return path;
	}

	int port = 0;
	char *host = split_endpoint(target, &port);

	if (host)
		*ret = (struct need){ kind, NULL, host, port };
	return host;
}

char *missing_parse(const char *line, struct need *ret)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
	enum rule_kind kind;
	struct error ignored;

	if (lines_read_words(line, words, &ignored) < 0 || words->len != 2 ||
	    !rule_kind_from_name(words->pdata[0], &kind) || kind >= RULE_ENV)
		return NULL;
	return parse_target(kind, words->pdata[1], ret);
}
