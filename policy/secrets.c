#include "agenttrace/policy/secrets.h"

#include "policy/secret_patterns.h"

#define MASK "***"

enum {
	/*
	 * Shorter values ("1", "true") occur by chance, and masking them would garble the record.
	 */
	SHORTEST_KNOWN_VALUE = 8,
};

const char secrets_name_pattern[] = "SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|WEBHOOK|"
				    "TOKEN($|_)|_PWD$|^(BW|OP)_SESSION|"
				    "(^|_)(KEY|KEYS|PASS|PAT|AUTH|COOKIE|DSN|JWT)($|_)";
const char secrets_value_pattern[] = "://[^/@ ]*:[^/@ ]+@|PRIVATE KEY-----|"
				     "^(sk-ant-|sk-proj-|gh[opsu]_|github_pat_|glpat-|xox[abp]-)";

/* clang-format off */
static const char argv_pattern[] =
	URL_SECRETS "|" HEADER_SECRETS
	/* --password=VALUE and --password VALUE, as arguments and within a shell's command */
	"|" GAP OPTION "(?:=|" GAP "(?!-))\\K[^" GAP "]++"
	"|" OPTION_IN_A_COMMAND
	/* NAME=VALUE, and NAME: VALUE as in JSON */
	"|" NAME "(?:\\\\?[\"'])?(?:=|: *+)(?:" QUOTED "|\\K" WORD ")"
	"|" TOOL_HABITS
	"|" TOKEN_SHAPES
	"|PRIVATE KEY-----\\K[^-" GAP "]{16,}+";
/* clang-format on */

bool secrets_looks_secret(const char *name, const char *value)
{
	static GRegex *names, *values;

	if (g_once_init_enter(&names)) {
		values = g_regex_new(secrets_value_pattern, G_REGEX_RAW, 0, NULL);
		g_once_init_leave(&names, g_regex_new(secrets_name_pattern,
						      G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL));
	}
	return g_regex_match(names, name, 0, NULL) || g_regex_match(values, value, 0, NULL);
}

char **secrets_in_environment(char *const *environment)
{
	GPtrArray *names = g_ptr_array_new();

	for (; *environment; environment++) {
		const char *equals = strchrnul(*environment, '=');
		g_autofree char *name = g_strndup(*environment, (size_t)(equals - *environment));

		if (*equals && secrets_looks_secret(name, equals + 1))
			g_ptr_array_add(names, g_steal_pointer(&name));
	}
	g_ptr_array_sort(names, compare_strings);
	g_ptr_array_add(names, NULL);
	return (char **)g_ptr_array_free(names, FALSE);
}

static void mask_known_values(GString *word)
{
	static char **names;

	if (g_once_init_enter(&names))
		g_once_init_leave(&names, secrets_in_environment(environ));
	for (char **name = names; *name; name++) {
		const char *value = g_getenv(*name);

		/* A path says where a secret is, and is none itself. */
		if (value && strlen(value) >= SHORTEST_KNOWN_VALUE && *value != '/')
			g_string_replace(word, value, MASK, 0);
	}
}

static GString *join_with_gaps(char *const *argv)
{
	GString *joined = g_string_new(NULL);

	for (; *argv; argv++) {
		g_autoptr(GString) word = g_string_new(*argv);

		mask_known_values(word);
		g_string_append_len(joined, word->str, (gssize)word->len + 1);
	}
	return joined;
}

static gboolean append_mask(const GMatchInfo *match, GString *out, void *data)
{
	g_string_append(out, MASK);
	return FALSE;
}

char **secrets_mask(char *const *argv)
{
	static GRegex *secrets;

	if (g_once_init_enter(&secrets))
		g_once_init_leave(&secrets, g_regex_new(argv_pattern, G_REGEX_RAW, 0, NULL));

	g_autoptr(GString) joined = join_with_gaps(argv);
	g_autofree char *masked = g_regex_replace_eval(secrets, joined->str, (gssize)joined->len, 0,
						       0, append_mask, NULL, NULL);
	guint count = g_strv_length((char **)argv);
	char **words = g_new0(char *, count + 1);
	const char *at = masked;

	/* No match takes in a gap, so the words come out as many as they went in. */
	for (guint i = 0; i < count; i++) {
		words[i] = g_strdup(at ?: MASK);
		at = at ? at + strlen(at) + 1 : NULL;
	}
	return words;
}
