/* Which token in a file is for which host. */
#include "agenttrace/policy/credentials.h"
#include "agenttrace/policy/packs.h"
#include "policy/secret_search.h"

#define HOST_AND_PORT "([\\w.-]++)(?::(\\d{1,5}+))?"
#define DOTTED "(?=localhost|[\\w-]++\\.\\w)"

/* clang-format off */
/* Each gives a host and a port. With an empty third group, it speaks for later lines too. */
static const char owner_pattern[] = "(?|"
	/* netrc, and a key in YAML, JSON or TOML */
	"\\bmachine\\s++" HOST_AND_PORT "()"
	"|(?:^[ \\t]*+|[\"'])(?:(?:https?:)?//)?" DOTTED HOST_AND_PORT "(?:/[^\\s\"':]*+)?[\"']?"
		"(?:[ \\t]*+:[ \\t]*+(?:\\{|\\r?$)|(?<=[\"'])\\])()"
	/* a URL, and npm's form of one */
	"|(?::|^[ \\t\"]*+)//(?:[^/\\s]*@)?" HOST_AND_PORT
	/* a new section, which is no host's */
	"|^(?:\\[|default\\b|[\\w-]++:[ \\t]*+\\r?$)()()()"
	")";
/* clang-format on */

enum {
	MOST_TOKENS = 200,
};

struct owner {
	char host[256];
	int port;
	size_t until;
};

static void token_free(void *data)
{
	struct token *token = data;

	g_free(token->text);
	g_free(token->host);
	g_free(token);
}

/* Returns whether it names a host. */
static bool read_owner(const GMatchInfo *match, struct owner *ret)
{
	g_autofree char *host = g_match_info_fetch(match, 1);
	g_autofree char *port = g_match_info_fetch(match, 2);

	ret->port = (int)g_ascii_strtoll(port ?: "", NULL, 10);
	return g_strlcpy(ret->host, host, sizeof(ret->host)) > 0;
}

/* The one host that URLs name in the section around @place, in an INI file or in YAML. */
static struct owner owner_in_section(const char *text, int place)
{
	g_autoptr(GRegex) regex =
		packs_regex("^(?:\\[|[^\\n#]*:[ \\t]*+\\r?$)|://" HOST_AND_PORT, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	struct owner owner = { 0 };
	int urls = -1, start;

	for (g_regex_match(regex, text, 0, &match);
	     g_match_info_matches(match) && g_match_info_fetch_pos(match, 0, &start, NULL);
	     g_match_info_next(match, NULL)) {
		if (g_match_info_get_match_count(match) > 1)
			urls += urls >= 0 && read_owner(match, &owner);
		else if (start < place)
			urls = 0;
		else
			break;
	}
	return urls == 1 ? owner : (struct owner){ 0 };
}

static void add_token(GPtrArray *tokens, const char *text, struct span span, struct owner owner)
{
	const char *line = text;
	int number = 1;

	for (const char *at = text; (at = strchr(at, '\n')) && at < text + span.start; number++)
		line = ++at;
	if (strchr("#;", line[strspn(line, " \t")]))
		return;
	if (!*owner.host)
		owner = owner_in_section(text, span.start);

	struct token token = { g_strndup(text + span.start, (size_t)(span.end - span.start)),
			       *owner.host ? g_ascii_strdown(owner.host, -1) : NULL, owner.port,
			       text[span.end] == '@', number };

	g_ptr_array_add(tokens, g_memdup2(&token, sizeof(token)));
}

/* Notes the owners that are named before @place. */
static void read_owners(GMatchInfo *match, int place, struct owner *section, struct owner *line)
{
	const char *text = g_match_info_get_string(match);

	for (int start, end; g_match_info_matches(match) &&
			     g_match_info_fetch_pos(match, 0, &start, &end) && start < place;
	     g_match_info_next(match, NULL)) {
		bool is_section = g_match_info_get_match_count(match) > 3;

		line->until = is_section ? 0 : (size_t)end + strcspn(text + end, "\n");
		read_owner(match, is_section ? section : line);
	}
}

/* Such a file is a token and nothing else. */
static bool is_one_word(const char *text, struct span *ret)
{
	g_autoptr(GRegex) regex =
		packs_regex("\\A(?:\\xef\\xbb\\xbf)?\\s*+\\K[\\w.~+/|-]++=*+(?=\\s*+\\z)", NULL);
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(regex, text, 0, &match) &&
	       g_match_info_fetch_pos(match, 0, &ret->start, &ret->end);
}

GPtrArray *tokens_in(const char *text)
{
	GPtrArray *tokens = g_ptr_array_new_with_free_func(token_free);
	struct owner section = { 0 }, line = { 0 };
	struct span span;

	if (is_one_word(text, &span)) {
		add_token(tokens, text, span, section);
		return tokens;
	}

	g_autoptr(GArray) spans = secret_spans_in(text, strlen(text));
	g_autoptr(GRegex) owners = packs_regex(owner_pattern, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	g_regex_match(owners, text, 0, &match);
	for (guint i = 0; i < spans->len && tokens->len < MOST_TOKENS;) {
		span = g_array_index(spans, struct span, i);
		while (++i < spans->len && g_array_index(spans, struct span, i).start < span.end)
			span.end = MAX(span.end, g_array_index(spans, struct span, i).end);
		read_owners(match, span.start, &section, &line);
		if (span.end > span.start)
			add_token(tokens, text, span,
				  (size_t)span.start < line.until ? line : section);
	}
	return tokens;
}

bool token_is_for(const struct token *token, const char *host, int port, bool or_above)
{
	if (!token->host || (token->port && token->port != port))
		return false;

	g_autofree char *suffix = g_strconcat(".", token->host, NULL);

	return streq(token->host, host) || (or_above && g_str_has_suffix(host, suffix));
}
