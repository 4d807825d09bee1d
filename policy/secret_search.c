#include "policy/secret_search.h"

#include "agenttrace/policy/packs.h"

enum {
	SHORTEST_BARE_KEY = 16,
};

/* clang-format off */
#define GAP "\\x00"
#define SPACE "[ " GAP "]"
#define WORD "[^\\s\"'" GAP "]++"
#define QUOTED "\\\\?\"\\K[^\"" GAP "]++|'\\K[^'" GAP "]++"
#define IDENTIFIER "[A-Za-z_][\\w.-]*+"
#define VALUE_TO(end) \
	"(?|\"((?:[^\"\\\\\\n" GAP "]|\\\\.)*+)\"|\\\\\"([^\"\\\\\\n" GAP "]*+)|\\$?'([^'\\n" GAP "]*+)'|" \
	"((?:[^\\s\"'`;)}" end GAP "]|[;)}](?=[^\\s;)}\"'" GAP "]))++))"

/* The ways in which a value ends. A pattern for a name chooses one by its number of empty groups. */
static const char *const value_patterns[] = {
	VALUE_TO(""),
#define IN_A_QUERY "()"
	VALUE_TO("&"),
#define REST_OF_LINE "()()(?=[^\\s\"'" GAP "])"
	"([^\\r\\n" GAP "]*[^\\s" GAP "])",
#define REST_OF_ARGUMENT "()()()"
	"([^" GAP "]++)",
};

/* Each gives a name, and ends where its value starts. The value may hold further ones. */
static const char name_pattern[] = "(?|"
	/* NAME = VALUE, where the value may have spaces */
	"^[ \\t]*+(" IDENTIFIER ")[ \\t]++=[ \\t]++" REST_OF_LINE
	/* the same in a Java properties file, with a name that no shell script would have */
	"|^(?=[\\w-]*(?:\\.|[a-z][A-Z]))(" IDENTIFIER ")=" REST_OF_LINE
	/* --name=VALUE and --name VALUE, as arguments and within a shell's command */
	"|(?<=" GAP ")--?(" IDENTIFIER ")(?:=|" GAP "(?!-))" REST_OF_ARGUMENT
	"|(?<= )--?(" IDENTIFIER ") ++(?!-)"
	/* in a URL's query */
	"|[?&](" IDENTIFIER ")=" IN_A_QUERY
	/* NAME=VALUE, and a shell's ${NAME:-VALUE} */
	"|(?:(?<![\\w$.-])|(?<=:-))-*+(" IDENTIFIER ")[\"']?[ \\t]*+(?:=|:[-=])[ \\t]*+"
	/* JSON */
	"|[\"'](?:[\\w.-]++:){0,8}(" IDENTIFIER ")\\\\?[\"'] *+:\\s*+"
	/* YAML and headers */
	"|(?:^[ \\t-]*+|(?<=" GAP "))(" IDENTIFIER "):[ \\t]*+"
	"|(?<=[\"'=]|[={,] )(" IDENTIFIER "): ++(?![\"'\\\\]\\W|\"$)"
	/* fish and csh */
	"|^SETUVAR(?: --\\w++)*+ (\\w++):" REST_OF_LINE
	"|\\bset(?:env)?(?:[ \\t]++-[\\w-]++)*+[ \\t]++(\\w++)[ \\t]++"
	")";

/* Each alternative matches just the secret: \K drops what leads up to it. */
static const char shape_pattern[] =
	/* URLs: user:password@, where the name may hold an @ too; token@; and keys and signatures */
	"://?[^/:\\s" GAP "]{0,256}+:\\K[^/\\s" GAP "]{1,1024}(?=@)"
	"|(?<!ssh)://\\K[^/@:\\s" GAP "]{16,1024}+(?=@)"
	"|[?&](?:key|(?:[\\w-]*-)?(?i:sig|signature))=\\K[^&\\s\"'" GAP "]++"
	/* connection strings, and HTTP headers */
	"|;(?:Pwd|pwd|PWD)=\\K[^;\\s\"'" GAP "]++"
	"|(?i:authorization|cookie)[\"']?[:=] *+[\"']?(?i:(?:bearer|basic|token)(?: ++|%20))?\\K[^\"'\\n" GAP "]++"
	"|(?i:bearer) ++\\K[\\w.~+/=-]{8,}+"
	/* other tokens that their shape gives away */
	"|\\beyJ[\\w-]{8,}+\\.[\\w-]{8,}+\\.[\\w-]*+"
	"|hooks\\.slack\\.com/services/\\K[\\w/]++|/api/webhooks/\\d++/\\K[\\w-]++"
	"|\\.(?:infura\\.io|alchemy\\.com)/v\\d/\\K[\\w-]++|oracle:thin:\\w++/\\K[^@\\s" GAP "]++"
	"|PRIVATE KEY(?: BLOCK)?-----\\s*+\\K(?:[^-" GAP "]++|-(?!-))++(?<!-)"
	/* habits of particular tools */
	"|" SPACE "(?:-[uU]|--(?:proxy-)?user)[ =" GAP "]?[\"']?[^\\s:" GAP "]{1,256}+:(?!\\d++\\b|root\\b)\\K" WORD
	"|\\bredis-cli[^|;&\\n]{0,256}?" SPACE "-a" SPACE "(?:" QUOTED "|\\K" WORD ")"
	"|\\blogin\\s++\\S++\\s++password\\s++\\K" WORD
	"|(?:_authToken|_password|aws_secret_access_key|aws_session_token)" SPACE "(?!=)\\K" WORD
	"|\\b(?:mysql|mariadb)[^|;&\\n]{0,512}?" SPACE "-p(?:" QUOTED "|\\K" WORD ")"
	"|\\b(?:sshpass|login)(?=" SPACE ")[^|;&\\n]{0,256}?" SPACE "-p" SPACE "?(?:" QUOTED "|\\K" WORD ")";

/* Apart from those, as one can stand in what leads up to another: GitHub takes a token for a user's name. */
static const char token_pattern[] =
	"\\b(?:sk-|[sr]k_(?:live|test)_|whsec_|gh[oprsu]_|github_pat_|gl(?:pat|dt|rt)-|xox[abeprs]-|xapp-|AIza|ya29\\.|"
		"pypi-Ag|dop_v1_|dckr_pat_|shpat_|hvs\\.|pul-|tskey-|lin_api_|gsk_|xai-|SG\\.)[\\w-]{16,}+"
	"|\\b(?:npm_|hf_|r8_|dapi)[A-Za-z0-9]{30,}+|\\bA[KS]IA[A-Z0-9]{16}\\b|AGE-SECRET-KEY-\\w++"
	"|(?:://|\\blogin\\s++)\\K[\\w-]++(?=(?::|\\s++password\\s++)x-oauth-basic)";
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
static bool is_code(const char *value, bool is_quoted)
{
	static GRegex *expansion, *syntax;

	return matches(&expansion, "^\\$(\\w*|[@*#?!])($|[\\s/:.;\\[$\\\\])|\\$[({]|`", value) ||
	       (!is_quoted && matches(&syntax, "^[(\\[|>=]|^\\{(\\s|\"|$)", value));
}

static const char secret_name_pattern[] =
	"SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|WEBHOOK|TOKEN[0-9]*($|_)|TOKENS$|PASS$|MNEMONIC|"
	"(ACCESS|PRIVATE|AUTH)KEY|_PWD?$|^(BW|OP)_SESSION|^BUNDLE_.*__|OTLP_.*HEADERS$|SEED_PHRASE|"
	"(^|_)(KEY|KEYS|PASS|PAT|AUTH|COOKIE|DSN|JWT)[0-9]*($|_)";
/* Much that has such a name only says where a secret is, how to get it, or what it is like. */
static const char plain_name_pattern[] =
	"(BY|COM|ASK|SUR|OVER|MULTI)PASS$|^GIT_CONFIG_KEY_[0-9]+$|_KEY_?MAP|MAX.*TOKENS$|^NO_|"
	"(^|_)(PUBLIC|PUBLISHABLE|SORT|CACHE|PARTITION)_KEY$|^BUNDLE_(MIRROR|BUILD|LOCAL|GEM|PATH)__|"
	"(TYPE|PROVIDERS?|HELPER|METHOD|COMMAND|PATH|DIR|STORE|STDIN|(KEY|TOKEN|WORD|SECRET|_)FILE|"
	"(TOKEN|AUTH)_(URL|URI|ENDPOINT))$|"
	"_(MODE|NAME|LENGTH|SIZE|LIMIT|TTL|TIMEOUT|SECONDS|MINUTES|HOURS|DAYS|ALGORITHM|ISSUER|AUDIENCE|DOMAIN|HOST|PORT)$";

static bool name_is_secret(const char *name)
{
	static GRegex *secret, *plain;
	g_autofree char *parted = with_underscores(name);
	g_autofree char *upper = g_ascii_strup(parted, -1);

	return matches(&secret, secret_name_pattern, upper) &&
	       !matches(&plain, plain_name_pattern, upper);
}

/* A switch, a method, a count, a path, or the id of a key for signing. */
static bool is_plain(const char *name, const char *value)
{
	static GRegex *word, *path, *pair;
	g_autofree char *both = g_strconcat(name, "=", value, NULL);

	return matches(&word,
		       "(?i)^(true|false|yes|no|on|off|none|null|auto|plain|login|basic|bearer|oauth2?|ntlm|\\d|)$",
		       value) ||
	       matches(&path,
		       "^~/|^(/[a-z0-9._-]+){2,}/?$|^/(home|etc|usr|opt|var|run|tmp|mnt)/\\S*$",
		       value) ||
	       matches(&pair,
		       "(?i)^\\w*tokens=\\d+$|^(signing|gpg_)key=((0x)?[0-9a-f]{8,40}!?$|ssh-|key::)",
		       both);
}

/* SSH_AUTH_SOCK is no secret in a file. But a command that has it would try the socket. */
bool variable_is_secret(const char *name, const char *value)
{
	return name_is_secret(name) && (g_str_has_suffix(name, "_SOCK") || !is_plain(name, value));
}

/* @quote is the byte before the value. */
static bool is_secret(const char *name, const char *value, char quote)
{
	static GRegex *bare_key;

	if (is_plain(name, value) || (quote != '\'' && is_code(value, quote == '"')))
		return false;
	return strlen(value) >= SHORTEST_BARE_KEY || !matches(&bare_key, "^keys?$", name);
}

/* Finds the value that follows the name in @match. Returns false if there is none. */
static bool find_value(const char *text, size_t size, const GMatchInfo *match, struct span *ret)
{
	static GRegex *values[G_N_ELEMENTS(value_patterns)];
	int way = g_match_info_get_match_count(match) - 2, start;
	GRegex *regex = packs_regex_once(&values[way], value_patterns[way]);
	g_autoptr(GMatchInfo) value = NULL;

	return g_match_info_fetch_pos(match, 0, NULL, &start) &&
	       g_regex_match_full(regex, text, (gssize)size, start, G_REGEX_MATCH_ANCHORED, &value,
				  NULL) &&
	       g_match_info_fetch_pos(value, 1, &ret->start, &ret->end);
}

void secret_assignments_each(const char *text, size_t size,
			     const struct assignment_visitor *visitor)
{
	static GRegex *cache;
	GRegex *names = packs_regex_once(&cache, name_pattern);
	g_autoptr(GMatchInfo) match = NULL;
	int seen_to = 0;

	for (g_regex_match_full(names, text, (gssize)size, 0, 0, &match, NULL);
	     g_match_info_matches(match); g_match_info_next(match, NULL)) {
		g_autofree char *name = g_match_info_fetch(match, 1);
		struct assignment found = { name };

		if (!g_match_info_fetch_pos(match, 1, &found.name_at, NULL) ||
		    found.name_at < seen_to)
			continue;

		bool has_secret_name = name_is_secret(name);

		if (!(has_secret_name || (visitor->wants && visitor->wants(name, visitor->data))) ||
		    !find_value(text, size, match, &found.value_at))
			continue;

		g_autofree char *value =
			g_strndup(text + found.value_at.start,
				  (size_t)(found.value_at.end - found.value_at.start));

		found.value = value;
		found.is_secret =
			has_secret_name && is_secret(name, value, text[found.value_at.start - 1]);
		seen_to = found.is_secret ? found.value_at.end : seen_to;
		visitor->visit(&found, visitor->data);
	}
}

static GPtrArray *compile_shapes(void)
{
	GPtrArray *shapes = g_ptr_array_new();
	const GPtrArray *facts = packs_facts(FACT_SECRET_TEXT);

	g_ptr_array_add(shapes, packs_regex(shape_pattern, NULL));
	g_ptr_array_add(shapes, packs_regex(token_pattern, NULL));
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
	    (*found == '$' && is_code(found, true)) || strstr(found, "$(") || *found == '`')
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
