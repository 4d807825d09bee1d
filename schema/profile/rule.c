/* One line of a profile, read and written. */
#include "agenttrace/common/amounts.h"
#include "agenttrace/common/dirs.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/common/text.h"
#include "agenttrace/schema/pack.h"
#include "agenttrace/schema/profile.h"
#include "schema/profile/lines.h"
#include "schema/profile/shell_syntax.h"

#define UDP "udp:"
#define CREDENTIAL_FORM "write it like: credential GH_TOKEN api.github.com:443"
#define LIMIT_FORM "write it like: limit memory 8G, or: limit processes 1000"
#define HOST_BYTES G_CSET_a_2_z G_CSET_DIGITS "-_.*"
#define VARIABLE_BYTES G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-*"

enum {
	LEAST_MEMORY = 1 << 20,
	MOST_PROCESSES = 1 << 22, /* that the kernel can number */
};

static const char *const kind_names[] = {
	[RULE_READ] = "read",	    [RULE_LIST] = "list",
	[RULE_WRITE] = "write",	    [RULE_EXEC] = "exec",
	[RULE_SYMLINK] = "symlink", [RULE_CONNECT] = "connect",
	[RULE_LISTEN] = "listen",   [RULE_ENV] = "env",
	[RULE_USE] = "use",	    [RULE_CREDENTIAL] = "credential",
	[RULE_LIMIT] = "limit",
};

const char *rule_kind_name(enum rule_kind kind)
{
	return kind_names[kind];
}

bool rule_governs(const struct rule *rule, enum rule_kind access)
{
	if (rule->kind == access)
		return true;
	if (rule->kind > RULE_EXEC || access > RULE_EXEC)
		return false;
	/* Writing and running imply reading, which implies listing; denials run the other way. */
	if (rule->deny)
		return rule->kind == RULE_READ;
	return rule->kind != RULE_LIST && (access == RULE_READ || access == RULE_LIST);
}

bool rule_kind_from_name(const char *name, enum rule_kind *ret)
{
	FOR_EACH(known, kind_names) {
		if (g_ascii_strcasecmp(name, *known) == 0) {
			*ret = (enum rule_kind)(known - kind_names);
			return true;
		}
	}
	return false;
}

#define REJECT(err, hint, ...)                                                                     \
	(error_set(err, -EINVAL, __VA_ARGS__), error_hint(err, -EINVAL, "%s", hint))

/*
 * The length in bytes of the space at @at, or 0. Pasted text brings Unicode spaces and byte order
 * marks with it, so those count as spaces.
 */
static size_t space_length(const char *at)
{
	gunichar c = g_utf8_get_char_validated(at, -1);

	if (!g_unichar_validate(c) || !(g_unichar_isspace(c) || c == 0xfeff || c == 0x200b))
		return 0;
	return (size_t)g_unichar_to_utf8(c, NULL);
}

/* Takes off quotes and escapes, but for those of a star and a backslash, which globs keep. */
static int read_word(const char **at, GString *word, struct error *err)
{
	bool quoted = false;

	while (**at && (quoted || !space_length(*at))) {
		int byte = (unsigned char)*(*at)++;

		if (byte == '"') {
			quoted = !quoted;
			continue;
		}
		if (byte == '\\') {
			byte = text_read_escape(at);
			if (byte < 0)
				return REJECT(err,
					      "escapes are \\\\ \\\" \\* \\n \\t \\r and \\xNN",
					      "a backslash starts no escape");
			if (byte == '*' || byte == '\\')
				g_string_append_c(word, '\\');
		}
		g_string_append_c(word, (char)byte);
	}
	return quoted ? REJECT(err, "add the closing \"", "a quote is not closed") : 0;
}

/* @written gets each word as it is written. */
static int read_words(const char *line, GPtrArray *words, GPtrArray *written, struct error *err)
{
	for (;;) {
		while (space_length(line))
			line += space_length(line);
		if (!*line || *line == '#')
			return 0;

		g_autoptr(GString) word = g_string_new(NULL);
		const char *start = line;
		int r = read_word(&line, word, err);

		if (r < 0)
			return r;
		g_ptr_array_add(words, g_strdup(word->str));
		g_ptr_array_add(written, g_strndup(start, (size_t)(line - start)));
	}
}

int lines_read_words(const char *line, GPtrArray *words, struct error *err)
{
	g_autoptr(GPtrArray) written = g_ptr_array_new_with_free_func(g_free);

	return read_words(line, words, written, err);
}

static const char *path_root(const char *first_name)
{
	static const char *const spellings[][2] = {
		{ "", "" },
		{ "~", "~" },
		{ "$HOME", "~" },
		{ "${HOME}", "~" },
		{ "$PROJECT", "$PROJECT" },
		{ "${PROJECT}", "$PROJECT" },
		{ "$SCRATCH", "$SCRATCH" },
		{ "${SCRATCH}", "$SCRATCH" },
	};

	FOR_EACH(spelling, spellings)
		if (streq(first_name, (*spelling)[0]))
			return (*spelling)[1];
	return NULL;
}

static bool has_double_star(const char *name)
{
	for (; *name; name += name[0] == '\\' && name[1] ? 2 : 1)
		if (name[0] == '*' && name[1] == '*')
			return true;
	return false;
}

static int parse_path(const char *text, struct rule *rule, struct error *err)
{
	g_auto(GStrv) names = g_strsplit(text, "/", -1);
	const char *root = names[0] ? path_root(names[0]) : NULL;

	if (!root)
		return REJECT(err, "start it with /, ~ or $PROJECT, and quote only with \"",
			      "%s is not an absolute path", text);

	g_autoptr(GString) glob = g_string_new(root);

	for (char **name = names + 1; *name; name++) {
		if (streq(*name, ".."))
			return REJECT(err, "write the path that it leads to", "%s holds \"..\"",
				      text);
		if (!streq(*name, "**") && has_double_star(*name))
			return REJECT(err,
				      "write DIR/** for a tree, or DIR/**/*.c for names in one",
				      "** must be a whole name in %s", text);
		if (**name && !streq(*name, "."))
			g_string_append_printf(glob, "/%s", *name);
	}
	if (streq(root, "$SCRATCH") &&
	    (rule->deny || (rule->kind != RULE_WRITE && rule->kind != RULE_EXEC) ||
	     !streq(glob->str, SCRATCH_GLOB)))
		return REJECT(err, "for other rules, write the path with /tmp or /dev/shm",
			      "$SCRATCH is only for \"write %s\" and \"exec %s\"", SCRATCH_GLOB,
			      SCRATCH_GLOB);
	rule->pattern = g_strdup(glob->len ? glob->str : "/");
	return 0;
}

static int parse_network(const char *host, struct rule *rule, struct error *err)
{
	g_auto(GStrv) parts = g_strsplit(host, "/", 2);
	unsigned width = strchr(host, ':') ? 128 : 32;
	guint64 bits = width;

	if (!ip_parse(parts[0], &rule->network) ||
	    (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, width, &bits, NULL)))
		return REJECT(err, "write it like 192.0.2.1:443, 10.0.0.0/8:* or [2001:db8::1]:443",
			      "%s is not an address or a network", host);
	rule->target = bits ? TARGET_NETWORK : TARGET_ANY_HOST;
	rule->bits = (unsigned)bits + 128 - width;
	if (bits == width)
		rule->pattern = g_strdup(ip_format(&rule->network).text);
	else
		rule->pattern = g_strdup(host);
	return 0;
}

static int parse_host(char *host, struct rule *rule, struct error *err)
{
	size_t length = strlen(host);

	if (streq(host, "*")) {
		rule->target = TARGET_ANY_HOST;
		rule->pattern = g_strdup(host);
		return 0;
	}
	if (strpbrk(host, ":/") || strspn(host, G_CSET_DIGITS ".*") == length)
		return parse_network(host, rule, err);
	if (host[length - 1] == '.')
		host[length - 1] = '\0';

	g_autofree char *ascii = g_utf8_validate(host, -1, NULL) ? g_hostname_to_ascii(host) : NULL;

	if (!ascii || !*ascii || *ascii == '.' || g_str_has_suffix(ascii, ".") ||
	    strstr(ascii, "..") || !ascii[strspn(ascii, G_CSET_DIGITS ".*")] ||
	    ascii[strspn(ascii, HOST_BYTES)])
		return REJECT(err, "write it like example.com:443 or *.example.com:443",
			      "%s is not a host name", host);
	if (rule->kind == RULE_LISTEN && !streq(ascii, "localhost"))
		return REJECT(err, "write an address, localhost or *",
			      "cannot listen on the name %s", host);
	rule->target = TARGET_HOST;
	rule->pattern = g_steal_pointer(&ascii);
	return 0;
}

/* A host can be called unix too. */
static bool names_socket(const char *text)
{
	const char *rest =
		strncmp(text, "unix:", strlen("unix:")) == 0 ? text + strlen("unix:") : NULL;

	return rest && !streq(rest, "*") && (!*rest || rest[strspn(rest, G_CSET_DIGITS)]);
}

static int parse_endpoint(const char *text, struct rule *rule, struct error *err)
{
	if (names_socket(text)) {
		text += strlen("unix:");
		rule->target = TARGET_SOCKET;
		if (*text != '@')
			return parse_path(text, rule, err);
		rule->pattern = g_strdup(text);
		return 0;
	}

	rule->is_udp = rule->kind == RULE_CONNECT && strncmp(text, UDP, strlen(UDP)) == 0 &&
		       strchr(text + strlen(UDP), ':');
	text += rule->is_udp ? strlen(UDP) : 0;

	const char *colon = strrchr(text, ':');
	const char *bracket = strchr(text, ']');
	guint64 port = 0;

	if (!colon || colon == text || strstr(text, "://") || (*text == '[') != !!bracket ||
	    (bracket ? bracket > colon || bracket == text + 1 : colon != strchr(text, ':')))
		return REJECT(
			err, "write it like example.com:443, example.com:*, [::1]:80 or unix:/path",
			"%s is not a host and a port", text);
	if (!streq(colon + 1, "*") &&
	    !g_ascii_string_to_unsigned(colon + 1, 10, 1, 65535, &port, NULL))
		return REJECT(err, "write a number from 1 to 65535, or *", "\"%s\" is not a port",
			      colon + 1);
	rule->port = port ? (int)port : -1;

	g_autofree char *host = g_strndup(text, (size_t)(colon - text));

	if (bracket) {
		memmove(host + (bracket - text), host + (bracket - text) + 1,
			(size_t)(colon - bracket));
		return parse_network(host + 1, rule, err);
	}
	return parse_host(host, rule, err);
}

static int parse_credential(const char *text, struct rule *rule, struct error *err)
{
	const char *space = strrchr(text, ' ');

	if (!space || space == text)
		return REJECT(err, CREDENTIAL_FORM,
			      "\"credential\" takes a variable or a file, and then a host");

	g_autofree char *source = g_strndup(text, (size_t)(space - text));

	if (strchr(source, '/') && parse_path(source, rule, err) < 0)
		return -EINVAL;
	rule->source = rule->pattern ? g_steal_pointer(&rule->pattern) : g_strdup(source);
	/* The user may have put the token itself there, so it is not repeated. */
	if (!glob_is_literal(rule->source) ||
	    (!strchr(rule->source, '/') &&
	     source[strspn(source, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")]))
		return REJECT(
			err, CREDENTIAL_FORM,
			"a credential comes from one variable, by its name, or from one file, by its path");
	if (parse_endpoint(space + 1, rule, err) < 0)
		return -EINVAL;
	if (rule->port <= 0 || strpbrk(space, "*/"))
		return REJECT(err, "write one line for each host and port",
			      "a credential goes to one host and one port");
	return 0;
}

static int parse_limit(const char *text, struct rule *rule, struct error *err)
{
	g_auto(GStrv) words = g_strsplit(text, " ", 2);
	g_autofree char *name = g_ascii_strdown(*words ?: "", -1);
	const char *amount = *words ? words[1] : NULL;

	rule->target = TARGET_RESOURCE;
	rule->resource = streq(name, "memory") ? RESOURCE_MEMORY : RESOURCE_PROCESSES;
	if (!amount || !(streq(name, "memory") || streq(name, "processes")))
		return REJECT(err, LIMIT_FORM,
			      "\"limit\" takes memory or processes, and then an amount");
	if (rule->resource == RESOURCE_MEMORY) {
		double bytes = amount_parse_memory(amount);

		if (bytes < LEAST_MEMORY)
			return REJECT(err, "write a number and a unit, like 500M or 8G",
				      "\"%s\" is not an amount of memory of at least 1M", amount);
		rule->amount = (uint64_t)bytes;
	} else if (!g_ascii_string_to_unsigned(amount, 10, 1, MOST_PROCESSES, &rule->amount,
					       NULL)) {
		return REJECT(err, "write only digits, like 1000",
			      "\"%s\" is not a number of processes from 1 to %d", amount,
			      MOST_PROCESSES);
	}
	rule->pattern = g_strjoin(" ", name, amount, NULL);
	return 0;
}

static int parse_target(const char *text, struct rule *rule, struct error *err)
{
	switch (rule->kind) {
	case RULE_CONNECT:
	case RULE_LISTEN:
		return parse_endpoint(text, rule, err);
	case RULE_CREDENTIAL:
		return parse_credential(text, rule, err);
	case RULE_LIMIT:
		return parse_limit(text, rule, err);
	case RULE_ENV:
		if (!*text || text[strspn(text, VARIABLE_BYTES)])
			return REJECT(err, "write only the name, like GITHUB_TOKEN or AWS_*",
				      "that is not a variable's name");
		rule->target = TARGET_VARIABLE;
		rule->pattern = g_strdup(text);
		return 0;
	case RULE_USE:
		rule->target = TARGET_PACK;
		rule->pattern = g_ascii_strdown(text, -1);
		if (!pack_name_is_valid(rule->pattern))
			return REJECT(err, "`agenttrace packs` lists them",
				      "that is not a pack's name");
		return 0;
	default:
		return parse_path(text, rule, err);
	}
}

static int parse_project(char **words, guint count, struct rule *rule, struct error *err)
{
	if (count < 3)
		return REJECT(err, "write it like: in ~/code/app read ~/notes",
			      "\"in\" takes a project's folder, and then a rule");
	if (parse_path(words[1], rule, err) < 0)
		return -EINVAL;
	rule->only_in = g_steal_pointer(&rule->pattern);
	if (*rule->only_in == '$')
		return REJECT(err, "start it with / or ~", "%s names no one project", words[1]);
	return 0;
}

static int parse_words(char **words, guint count, struct rule *rule, struct error *err)
{
	if (g_ascii_strcasecmp(*words, "in") == 0) {
		if (parse_project(words, count, rule, err) < 0)
			return -EINVAL;
		words += 2;
		count -= 2;
	}
	rule->deny = g_ascii_strcasecmp(*words, "deny") == 0;
	words += rule->deny;
	count -= rule->deny;
	if (!count || !rule_kind_from_name(*words, &rule->kind) ||
	    (rule->deny && (rule->kind == RULE_SYMLINK || rule->kind >= RULE_USE)))
		return REJECT(err,
			      "a rule is read, list, write, exec, connect, listen or env, "
			      "perhaps after deny; or symlink, use, credential or limit",
			      "unknown rule \"%s%s\"", rule->deny ? "deny " : "",
			      count ? *words : "");
	if (rule->kind == RULE_CREDENTIAL) {
		g_autofree char *both =
			count == 3 ? g_strjoin(" ", words[1], words[2], NULL) : NULL;

		return parse_credential(both ?: "", rule, err);
	}
	if (rule->kind == RULE_LIMIT) {
		g_autofree char *text = g_strjoinv(" ", words + 1);

		return parse_limit(text, rule, err);
	}
	if (count != 2)
		return REJECT(err,
			      "write one rule a line, with double quotes around a path with spaces",
			      "\"%s\" takes one target, not %u", *words, count - 1);
	return parse_target(words[1], rule, err);
}

int rule_parse(const char *line, struct rule **ret, struct error *err)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(Rule) rule = NULL;
	g_autoptr(GPtrArray) written = g_ptr_array_new_with_free_func(g_free);
	int r = read_words(line, words, written, err);

	if (r == 0 && words->len) {
		rule = g_new0(struct rule, 1);
		g_ptr_array_add(words, NULL);
		r = parse_words((char **)words->pdata, words->len - 1, rule, err);
		rule->has_shell_syntax = rule->target <= TARGET_SOCKET &&
					 shell_syntax_is_in(written->pdata[written->len - 1]);
		if (r == 0 && rule->only_in && shell_syntax_is_in(written->pdata[1]))
			r = REJECT(
				err,
				"write one line for each project, or put a backslash before that character",
				"the folder after \"in\" has only stars, and no ?, [ ] or { }");
	}
	if (r == 0)
		*ret = g_steal_pointer(&rule);
	return r;
}

int rule_new(enum rule_kind kind, bool deny, const char *target, struct rule **ret,
	     struct error *err)
{
	g_autoptr(Rule) rule = g_new0(struct rule, 1);

	rule->kind = kind;
	rule->deny = deny;

	int r = parse_target(target, rule, err);

	if (r == 0)
		*ret = g_steal_pointer(&rule);
	return r;
}

int rule_shell_readings(const struct rule *rule, GPtrArray **ret, struct error *err)
{
	g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) rules = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free);

	if (shell_syntax_read(rule->pattern, targets, err) < 0)
		return -E2BIG;
	FOR_EACH_PTR(const char, target, targets) {
		struct rule *reading = rule_copy(rule);

		g_ptr_array_add(rules, reading);
		g_clear_pointer(&reading->pattern, g_free);
		if (*target == '@')
			reading->pattern = g_strdup(target);
		else if (parse_path(target, reading, &(struct error){ 0 }) < 0)
			g_ptr_array_remove(rules, reading);
	}
	*ret = g_steal_pointer(&rules);
	return 0;
}

struct rule *rule_copy(const struct rule *rule)
{
	struct rule *copy = g_memdup2(rule, sizeof(*rule));

	copy->pattern = g_strdup(rule->pattern);
	copy->only_in = g_strdup(rule->only_in);
	copy->source = g_strdup(rule->source);
	return copy;
}

void rule_free(struct rule *rule)
{
	if (!rule)
		return;
	g_free(rule->source);
	g_free(rule->only_in);
	g_free(rule->pattern);
	g_free(rule);
}

static char *format_words(const char *keywords, const char *target, bool is_literal)
{
	GString *out = g_string_new(NULL);
	const char *quote = strpbrk(target, " \"'#") ? "\"" : "";

	g_string_printf(out, "%s %s", keywords, quote);
	/*
	 * A profile escapes a star and a backslash just as a glob does, so backslashes are not
	 * doubled.
	 */
	text_append(out, target,
		    is_literal && shell_syntax_is_in(target) ? "\"" SHELL_SYNTAX_BYTES : "\"");
	g_string_append(out, quote);
	return g_string_free(out, FALSE);
}

static char *format_rule(enum rule_kind kind, bool deny, const char *target, bool is_literal)
{
	if (kind == RULE_LIMIT)
		return g_strjoin(" ", kind_names[kind], target, NULL);

	g_autofree char *keywords = g_strconcat(deny ? "deny " : "", kind_names[kind], NULL);
	bool is_path =
		rule_kind_is_network(kind) ? names_socket(target) : strchr("/~$", *target) != NULL;
	const char *host = kind == RULE_CREDENTIAL ? strrchr(target, ' ') : NULL;
	g_autofree char *first =
		host ? g_strndup(target, (size_t)(host - target)) : g_strdup(target);
	g_autofree char *line = format_words(keywords, first, is_literal && is_path);

	return host ? format_words(line, host + 1, false) : g_steal_pointer(&line);
}

char *rule_line(enum rule_kind kind, bool deny, const char *target)
{
	return format_rule(kind, deny, target, true);
}

char *rule_target(const struct rule *rule)
{
	if (rule->target == TARGET_PATH || rule->target >= TARGET_VARIABLE)
		return g_strdup(rule->pattern);
	if (rule->target == TARGET_SOCKET)
		return g_strconcat("unix:", rule->pattern, NULL);

	g_autofree char *endpoint = endpoint_format(rule->pattern, rule->port);

	return g_strconcat(rule->source ?: "",
			   rule->source	  ? " "
			   : rule->is_udp ? UDP
					  : "",
			   endpoint, NULL);
}

char *rule_format(const struct rule *rule)
{
	g_autofree char *target = rule_target(rule);
	g_autofree char *line =
		format_rule(rule->kind, rule->deny, target, !rule->deny || !rule->has_shell_syntax);
	g_autofree char *project = rule->only_in ? format_words("in", rule->only_in, true) : NULL;

	return rule->only_in ? g_strjoin(" ", project, line, NULL) : g_steal_pointer(&line);
}
