#include "policy/secret_search.h"

#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/secrets.h"

enum {
	SHORTEST_BARE_KEY = 16,
};

const char secrets_name_pattern[] =
	"SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|WEBHOOK|TOKEN($|_)|PASS$|"
	"(ACCESS|PRIVATE|AUTH)KEY|_PWD$|^(BW|OP)_SESSION|"
	"(^|_)(KEY|KEYS|PASS|PAT|AUTH|COOKIE|DSN|JWT)($|_)";
const char secrets_plain_name_pattern[] =
	"(BY|COM|ASK|SUR|OVER|MULTI)PASS$|^GIT_CONFIG_KEY_[0-9]+$|_PUBLIC_KEY$|_KEY_?MAP";

/* clang-format off */
#define GAP "\\x00"
#define SPACE "[ " GAP "]"
#define WORD "[^\\s\"'" GAP "]++"
#define QUOTED "\\\\?\"\\K[^\"" GAP "]++|'\\K[^'" GAP "]++"
#define IDENTIFIER "[A-Za-z_][\\w.-]*+"
/* In a lookahead, so that an assignment inside another's value is found too. */
#define VALUE_TO(end) \
	"(?=(?|\"((?:[^\"\\\\\\n" GAP "]|\\\\.)*+)\"|\\\\\"([^\"\\\\\\n" GAP "]*+)|\\$?'([^'\\n" GAP "]*+)'|" \
	"((?:[^\\s\"'`;)}" end GAP "]|[;)}](?=[^\\s;)}\"'" GAP "]))++)))"
#define VALUE VALUE_TO("")
#define REST_OF_LINE "(?=([^\\s\"'" GAP "](?:[^\\r\\n" GAP "]*[^\\s" GAP "])?))"

/* Each gives a name and a value. */
static const char assignment_pattern[] = "(?|"
	/* NAME = VALUE, where the value may have spaces */
	"^[ \\t]*+(" IDENTIFIER ")[ \\t]++=[ \\t]++" REST_OF_LINE
	/* the same in a Java properties file, with a name that no shell script would have */
	"|^(?=[\\w-]*(?:\\.|[a-z][A-Z]))(" IDENTIFIER ")=" REST_OF_LINE
	/* --name=VALUE and --name VALUE, as arguments and within a shell's command */
	"|" GAP "--?(" IDENTIFIER ")(?=(?:=|" GAP "(?!-))([^" GAP "]++))"
	"| --?(" IDENTIFIER ") ++(?!-)" VALUE
	/* in a URL's query */
	"|[?&](" IDENTIFIER ")=" VALUE_TO("&")
	/* NAME=VALUE, and a shell's ${NAME:-VALUE} */
	"|(?<![\\w$.])(" IDENTIFIER ")[\"']?[ \\t]*+(?:=|:[-=])[ \\t]*+" VALUE
	/* YAML, JSON and headers */
	"|(?:^[ \\t-]*+|" GAP "|[\"'](?=[\\w.-]++(?:\\\\?[\"']|: ++[^\"'\\\\])))(" IDENTIFIER ")(?:\\\\?[\"'])?:[ \\t]*+" VALUE
	/* fish and csh */
	"|^SETUVAR(?: --\\w++)*+ (\\w++):(?=(\\S++))"
	"|\\bset(?:env)?(?:[ \\t]++-[\\w-]++)*+[ \\t]++(\\w++)[ \\t]++" VALUE
	")";

/* Each alternative matches just the secret: \K drops what leads up to it. */
static const char shape_pattern[] =
	/* URLs: user:password@, where the name may hold an @ too; token@; and keys and signatures */
	"://?[^/:\\s" GAP "]{0,256}+:\\K[^/\\s" GAP "]{1,1024}(?=@)"
	"|://\\K[^/@:\\s" GAP "]{16,1024}+(?=@)"
	"|[?&](?:key|(?:[\\w-]*-)?(?i:sig|signature))=\\K[^&\\s\"'" GAP "]++"
	/* connection strings, and HTTP headers */
	"|;(?:Pwd|pwd|PWD)=\\K[^;\\s\"'" GAP "]++"
	"|(?i:authorization|cookie)[\"']?[:=] *+[\"']?(?i:(?:bearer|basic|token)(?: ++|%20))?\\K[^\"'\\n" GAP "]++"
	"|(?i:bearer) ++\\K[\\w.~+/=-]{8,}+"
	/* tokens that their shape gives away */
	"|\\b(?:sk-|[sr]k_(?:live|test)_|whsec_|gh[oprsu]_|github_pat_|gl(?:pat|dt|rt)-|xox[abeprs]-|xapp-|AIza|ya29\\.|"
		"pypi-Ag|dop_v1_|dckr_pat_|shpat_|hvs\\.|pul-|tskey-|lin_api_|gsk_|xai-|SG\\.)[\\w-]{16,}+"
	"|\\b(?:npm_|hf_|r8_|dapi)[A-Za-z0-9]{30,}+|\\bA[KS]IA[A-Z0-9]{16}\\b|AGE-SECRET-KEY-\\w++"
	"|\\beyJ[\\w-]{8,}+\\.[\\w-]{8,}+\\.[\\w-]*+"
	"|hooks\\.slack\\.com/services/\\K[\\w/]++|/api/webhooks/\\d++/\\K[\\w-]++"
	"|PRIVATE KEY-----\\s*+\\K[^-" GAP "]{16,}+"
	/* habits of particular tools */
	"|" SPACE "(?:-[uU]|--(?:proxy-)?user)[ =" GAP "]?[\"']?[^\\s:" GAP "]{1,256}+:(?!\\d++\\b)\\K" WORD
	"|(?:_authToken|_password|aws_secret_access_key|aws_session_token)" SPACE "(?!=)\\K" WORD
	"|\\b(?:mysql|mariadb)[^|;&\\n]{0,512}?" SPACE "-p(?:" QUOTED "|\\K" WORD ")"
	"|\\b(?:sshpass|login)(?=" SPACE ")[^|;&\\n]{0,256}?" SPACE "-p" SPACE "?(?:" QUOTED "|\\K" WORD ")";
/* clang-format on */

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

bool name_is_secret(const char *name)
{
	static GRegex *secret, *plain;
	g_autofree char *parted = with_underscores(name);
	g_autofree char *upper = g_ascii_strup(parted, -1);

	return matches(&secret, secrets_name_pattern, upper) &&
	       !matches(&plain, secrets_plain_name_pattern, upper);
}

/*
 * Much that has such a name only says where a secret is, or how to get it, or is a script's code.
 */
static bool is_secret(const char *name, const char *value, bool is_literal)
{
	static GRegex *harmless_name, *harmless_value, *path, *bare_key;

	if (!name_is_secret(name) ||
	    matches(&harmless_name,
		    "(?i)(type|providers?|helper|method|mode|command|file|path|dir|store|sock|stdin)$|^no-",
		    name) ||
	    matches(&harmless_value, "(?i)^(true|false|yes|no|on|off|none|null|\\d|)$|^~/",
		    value) ||
	    matches(&path, "^(/[a-z0-9._-]+){2,}/?$", value) || (!is_literal && is_code(value)))
		return false;
	return strlen(value) >= SHORTEST_BARE_KEY || !matches(&bare_key, "^keys?$", name);
}

void secret_assignments_each(const char *text, size_t size,
			     void (*visit)(const struct assignment *assignment, void *data),
			     void *data)
{
	static GRegex *assignments;
	g_autoptr(GMatchInfo) match = NULL;

	if (g_once_init_enter(&assignments))
		g_once_init_leave(&assignments, packs_regex(assignment_pattern, NULL));
	for (g_regex_match_full(assignments, text, (gssize)size, 0, 0, &match, NULL);
	     g_match_info_matches(match); g_match_info_next(match, NULL)) {
		g_autofree char *name = g_match_info_fetch(match, 1);
		g_autofree char *value = g_match_info_fetch(match, 2);
		struct assignment found = { name, value };

		if (!g_match_info_fetch_pos(match, 1, &found.name_at, NULL) ||
		    !g_match_info_fetch_pos(match, 2, &found.value_at.start, &found.value_at.end) ||
		    found.value_at.start < 1)
			continue;
		found.is_secret = is_secret(name, value, text[found.value_at.start - 1] == '\'');
		visit(&found, data);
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
static void add_match(const char *text, const GMatchInfo *match, GArray *spans)
{
	g_autofree char *found = g_match_info_fetch(match, 0);
	struct span span;

	if (!g_match_info_fetch_pos(match, 0, &span.start, &span.end) ||
	    (*found == '$' && is_code(found)) || strstr(found, "$(") || *found == '`')
		return;
	/* A pack's pattern does not know of gaps. */
	span.end = span.start + (int)strlen(found);
	while (span.end > span.start && strchr(";)}|&\\", text[span.end - 1]))
		span.end--;
	if (span.end > span.start)
		g_array_append_val(spans, span);
}

bool secret_shapes_find(const char *text, size_t size, GArray *spans)
{
	static GPtrArray *shapes;
	g_autoptr(GError) failure = NULL;

	if (g_once_init_enter(&shapes))
		g_once_init_leave(&shapes, compile_shapes());
	FOR_EACH_PTR(const GRegex, shape, shapes) {
		g_autoptr(GMatchInfo) match = NULL;

		g_regex_match_full(shape, text, (gssize)size, 0, 0, &match, &failure);
		for (; !failure && g_match_info_matches(match); g_match_info_next(match, &failure))
			add_match(text, match, spans);
		if (failure)
			return false;
	}
	return true;
}
