/* Hiding the secrets in a settings file, so that the rest of it can still be used. */
#include <fcntl.h>

#include "agenttrace/common/files.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/secrets.h"
#include "policy/secret_patterns.h"

#define PLACEHOLDER 'x'

enum {
	SHORTEST_BARE_KEY = 16,
};

/* In a lookahead, so that an assignment inside another's value is found too. */
#define VALUE                                                                                      \
	"(?=(?|\"((?:[^\"\\\\\\n]|\\\\.)*+)\"|\\$?'([^'\\n]*+)'|"                                  \
	"((?:[^\\s\"'`;)}]|[;)}](?=[^\\s;)}\"']))++)))"
#define IDENTIFIER "[A-Za-z_][\\w.-]*+"

/* Each gives a name and a value. */
/* clang-format off */
static const char assignment_pattern[] = "(?|"
	/* NAME = VALUE, where the value may have spaces */
	"^[ \\t]*+(" IDENTIFIER ")[ \\t]++=[ \\t]++(?=([^\\s\"'](?:[^\\r\\n]*\\S)?))"
	/* the same in a Java properties file, with a name that no shell script would have */
	"|^(?=[\\w-]*(?:\\.|[a-z][A-Z]))(" IDENTIFIER ")=(?=([^\\s\"'](?:[^\\r\\n]*\\S)?))"
	/* NAME=VALUE, and a shell's ${NAME:-VALUE} */
	"|(?<![\\w$.])(" IDENTIFIER ")[\"']?[ \\t]*+(?:=|:[-=])[ \\t]*+" VALUE
	/* YAML and JSON */
	"|(?:^[ \\t-]*+|[\"'](?=[\\w.-]++[\"']))(" IDENTIFIER ")[\"']?:[ \\t]*+" VALUE
	/* fish and csh */
	"|^SETUVAR(?: --\\w++)*+ (\\w++):(?=(\\S++))"
	"|\\bset(?:env)?(?:[ \\t]++-[\\w-]++)*+[ \\t]++(\\w++)[ \\t]++" VALUE
	")";

static const char shape_pattern[] =
	"://[^/:\\s]{1,256}+:\\K[^/\\s]{1,1024}(?=@)" /* the user's name may hold an @ */
	"|" URL_SECRETS "|" HEADER_SECRETS "|" TOKEN_SHAPES "|" OPTION_IN_A_COMMAND "|" TOOL_HABITS
	"|[\"'][\\w-]{0,40}?(?:" NAME "|-(?i:key)): ++\\K" WORD /* any header with such a name */
	"|PRIVATE KEY-----\\s*+\\K[^-]{16,}+";
/* clang-format on */

struct masking {
	const char *text;
	size_t size;
	char *copy;
};

static void hide(const struct masking *masking, int start, int end)
{
	for (int i = start; i < end; i++)
		if (!strchr("\r\n", masking->text[i]))
			masking->copy[i] = PLACEHOLDER;
}

static bool matches(GRegex **regex, const char *pattern, const char *text)
{
	if (g_once_init_enter(regex))
		g_once_init_leave(regex, g_regex_new(pattern, G_REGEX_RAW, 0, NULL));
	return g_regex_match(*regex, text, 0, NULL);
}

/* signing.keyPass gives signing_key_Pass. */
static char *with_underscores(const char *name)
{
	GString *plain = g_string_new(NULL);

	for (const char *at = name; *at; at++) {
		if (at > name && g_ascii_islower(at[-1]) && g_ascii_isupper(*at))
			g_string_append_c(plain, '_');
		g_string_append_c(plain, strchr(".-", *at) ? '_' : *at);
	}
	return g_string_free(plain, FALSE);
}

/* Whether @value is a script's way to get one: a variable, a command's output, or an array. */
static bool is_code(const char *value)
{
	static GRegex *code;

	return matches(
		&code,
		"^[(\\[|>=]|^\\{(\\s|\"|$)|^\\$(\\w*|[@*#?!])($|[\\s/:.;\\[$\\\\])|\\$[({]|`",
		value);
}

/*
 * Much that has such a name only says where a secret is, or how to get it, or is a script's code.
 */
static bool is_secret(const char *name, const char *value, bool is_literal)
{
	static GRegex *harmless_name, *harmless_value, *bare_key;
	g_autofree char *plain = with_underscores(name);

	if (!secrets_looks_secret(plain, "") ||
	    matches(&harmless_name,
		    "(?i)(type|providers?|helper|method|mode|command|file|path|dir|store|sock)$",
		    name) ||
	    matches(&harmless_value, "(?i)^(true|false|yes|no|on|off|none|null|\\d|)$|^~/",
		    value) ||
	    (!is_literal && is_code(value)))
		return false;
	if (*value == '/' && g_regex_match_simple("^(/[a-z0-9._-]+){2,}/?$", value, G_REGEX_RAW, 0))
		return false;
	return strlen(value) >= SHORTEST_BARE_KEY || !matches(&bare_key, "^keys?$", name);
}

/*
 * A start-up file that sets GOPATH, say, would point the tool back at the user's cache. A
 * function's own variable of that name, or one that a command's output fills, is left alone.
 */
static void disarm(const struct masking *masking, const GMatchInfo *match, const char *value)
{
	static GRegex *is_local;
	int start, end;

	if (!g_match_info_fetch_pos(match, 1, &start, &end))
		return;

	const char *line = (char *)memrchr(masking->text, '\n', (size_t)start) ?: masking->text;
	g_autofree char *before = g_strndup(line, (size_t)(masking->text + start - line));

	if (!strstr(value, "$(") && !strchr(value, '`') &&
	    !matches(&is_local, "\\b(local|alias|function)\\b|\\(\\)|\\bset -l|\\{$", before))
		masking->copy[start] = '_';
}

static void hide_assignments(const struct masking *masking, const struct mask_variables *variables)
{
	static GRegex *assignments;
	g_autoptr(GMatchInfo) match = NULL;

	if (g_once_init_enter(&assignments))
		g_once_init_leave(&assignments, packs_regex(assignment_pattern, NULL));
	for (g_regex_match_full(assignments, masking->text, (gssize)masking->size, 0, 0, &match,
				NULL);
	     g_match_info_matches(match); g_match_info_next(match, NULL)) {
		g_autofree char *name = g_match_info_fetch(match, 1);
		g_autofree char *value = g_match_info_fetch(match, 2);
		int start, end;

		if (!g_match_info_fetch_pos(match, 2, &start, &end) || start < 1)
			continue;
		if (variables && packs_any_matches(variables->kept, name))
			disarm(masking, match, value);
		if (variables && packs_any_matches(variables->passed, name) &&
		    !packs_any_matches(variables->denied, name))
			memcpy(masking->copy + start, masking->text + start, (size_t)(end - start));
		else if (is_secret(name, value, masking->text[start - 1] == '\''))
			hide(masking, start, end);
	}
}

static GPtrArray *compile_shapes(void)
{
	GPtrArray *shapes = g_ptr_array_new();
	const GPtrArray *facts = packs_facts(FACT_SECRET_TEXT);

	g_ptr_array_add(shapes, packs_regex(shape_pattern, NULL));
	FOR_EACH_PTR(const struct fact, fact, facts)
		g_ptr_array_add(shapes, packs_regex(fact->words[1], NULL));
	return shapes;
}

/* In a script, what follows a secret without a space must still be there. */
static void hide_match(const struct masking *masking, const GMatchInfo *match)
{
	g_autofree char *text = g_match_info_fetch(match, 0);
	int start, end;

	if (!g_match_info_fetch_pos(match, 0, &start, &end) || (*text == '$' && is_code(text)) ||
	    strstr(text, "$(") || *text == '`')
		return;
	while (end > start && strchr(";)}|&\\", masking->text[end - 1]))
		end--;
	hide(masking, start, end);
}

static bool hide_matches(const struct masking *masking, const GRegex *regex)
{
	g_autoptr(GMatchInfo) match = NULL;
	g_autoptr(GError) failure = NULL;

	g_regex_match_full(regex, masking->text, (gssize)masking->size, 0, 0, &match, &failure);
	for (; !failure && g_match_info_matches(match); g_match_info_next(match, &failure))
		hide_match(masking, match);
	return !failure;
}

GBytes *secrets_mask_file(GBytes *content, const struct mask_variables *variables)
{
	static GPtrArray *shapes;
	size_t size;
	const char *text = g_bytes_get_data(content, &size);

	if (!size)
		return g_bytes_ref(content);
	if (g_once_init_enter(&shapes))
		g_once_init_leave(&shapes, compile_shapes());

	struct masking masking = { text, size, g_memdup2(text, size) };
	g_autoptr(GBytes) copy = g_bytes_new_take(masking.copy, size);

	FOR_EACH_PTR(const GRegex, shape, shapes)
		if (!hide_matches(&masking, shape))
			return NULL;
	hide_assignments(&masking, variables);
	return g_steal_pointer(&copy);
}

bool secrets_are_in_file(const char *path)
{
	AUTO_CLOSE int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR)
				    ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
				    : -1;
	g_autoptr(GBytes) content =
		fd < 0 || file_is_binary(fd) ? NULL : file_read(fd, LARGEST_MASKED_FILE);
	g_autoptr(GBytes) masked = content ? secrets_mask_file(content, NULL) : NULL;

	return content && (!masked || !g_bytes_equal(content, masked));
}
