#include "agenttrace/schema/pack.h"

#include "schema/profile/lines.h"

#define ANY G_MAXINT

/* clang-format off */
static const struct keyword {
	const char *name;
	enum fact_kind kind;
	int fewest, most; /* arguments */
	const char *form;
} keywords[] = {
	{ "read",             FACT_RULE,             1, ANY, "PATH..." },
	{ "list",             FACT_RULE,             1, ANY, "PATH..." },
	{ "write",            FACT_RULE,             1, ANY, "PATH..." },
	{ "exec",             FACT_RULE,             1, ANY, "PATH..." },
	{ "connect",          FACT_RULE,             1, ANY, "ENDPOINT..." },
	{ "listen",           FACT_RULE,             1, ANY, "ENDPOINT..." },
	{ "env",              FACT_RULE,             1, ANY, "NAME..." },
	{ "secret",           FACT_SECRET,           2, ANY, "PATH WHAT [PROGRAM...]" },
	{ "runs-later",       FACT_RUNS_LATER,       2, ANY, "PATH WHAT [PROGRAM...]" },
	{ "tracked",          FACT_RUNS_LATER,       2, ANY, "PATH WHAT [PROGRAM...]" },
	{ "frozen",           FACT_FROZEN,           2, 2,   "PATH WHAT" },
	{ "export-write",     FACT_EXPORT_WRITE,     1, 1,   "PATH" },
	{ "checked",          FACT_CHECKED,          2, 4,   "PATH WHAT [KEYS FORMAT]" },
	{ "unchecked",        FACT_UNCHECKED,        1, ANY, "PATH..." },
	{ "settings",         FACT_SETTINGS,         2, ANY, "PATH WHAT [PROGRAM...]" },
	{ "secret-settings",  FACT_SECRET_SETTINGS,  2, ANY, "PATH WHAT [PROGRAM...]" },
	{ "installed",        FACT_INSTALLED,        2, ANY, "PATH WHAT [PROGRAM...]" },
	{ "way-out",          FACT_WAY_OUT,          2, ANY, "PATH WHAT [PROGRAM...]" },
	{ "service",          FACT_SERVICE,          2, 2,   "PATH WHAT" },
	{ "divided",          FACT_DIVIDED,          2, 2,   "PATH WHAT" },
	{ "divided-by-name",  FACT_DIVIDED,          2, 2,   "PATH WHAT" },
	{ "log",              FACT_LOG,              2, 2,   "PATH WHAT" },
	{ "project-secret",   FACT_PROJECT_SECRET,   2, 2,   "PATH WHAT" },
	{ "project-settings", FACT_PROJECT_SETTINGS, 2, 2,   "PATH WHAT" },
	{ "linkable",         FACT_LINKABLE,         1, ANY, "PATH..." },
	{ "no-links",         FACT_NO_LINKS,         1, ANY, "PATH..." },
	{ "cache",            FACT_CACHE,            2, 2,   "PATH WHAT" },
	{ "where",            FACT_WHERE,            1, ANY, "VARIABLE [PATH...]" },
	{ "find",             FACT_FIND,             3, ANY, "VARIABLE REGEX FILE..." },
	{ "find-scripts",     FACT_FIND,             3, ANY, "VARIABLE FORMAT FILE..." },
	{ "commands",         FACT_COMMANDS,         2, 3,   "FORMAT REGEX [FORMAT]" },
	{ "find-own",         FACT_FIND,             3, 3,   "VARIABLE HOW PATH" },
	{ "find-package",     FACT_FIND,             2, 2,   "VARIABLE PATH" },
	{ "set",              FACT_SET,              2, 3,   "VARIABLE VALUE [IF]" },
	{ "set-to-learn",     FACT_SET_TO_LEARN,     2, 2,   "VARIABLE VALUE" },
	{ "set-in-export",    FACT_SET_IN_EXPORT,    2, 2,   "VARIABLE VALUE" },
	{ "append",           FACT_SET,              2, 2,   "VARIABLE TEXT" },
	{ "probe",            FACT_PROBE,            2, ANY, "KIND TARGET [PROGRAM...]" },
	{ "folder",           FACT_FOLDER,           2, ANY, "NATURE PATH..." },
	{ "use",              FACT_USE,              1, ANY, "PACK..." },
	{ "about",            FACT_ABOUT,            1, 1,   "TEXT" },
	{ "agent",            FACT_AGENT,            1, ANY, "COMMAND [PACKAGE...]" },
	{ "toolchain",        FACT_TOOLCHAIN,        1, ANY, "COMMAND..." },
	{ "sandbox-off",      FACT_SANDBOX_OFF,      1, 1,   "TEXT" },
	{ "public",           FACT_PUBLIC,           1, ANY, "PATH..." },
	{ "link",             FACT_LINK,             2, 3,   "PATH TARGET [UNLESS]" },
	{ "swap",             FACT_SWAP,             3, 3,   "FILE USUAL PRIVATE" },
	{ "export-copy",      FACT_EXPORT_COPY,      1, 1,   "FOLDER" },
	{ "saves",            FACT_SAVES,            4, 4,   "FILE KEYS FORMAT SUFFIX" },
	{ "keys",             FACT_KEYS,             4, ANY, "KEYS LEAVE REGEX KEY..." },
	{ "registry",         FACT_REGISTRY,         3, ANY, "COMMAND SOURCE WORD..." },
	{ "registry-files",   FACT_REGISTRY_FILES,   2, ANY, "HOST HOST..." },
	{ "secret-text",      FACT_SECRET_TEXT,      1, 1,   "REGEX" },
	{ "blank",            FACT_BLANK,            1, 1,   "REGEX" },
	{ "token",            FACT_TOKEN,            2, ANY, "VARIABLE HOST:PORT..." },
	{ "trust",            FACT_TRUST,            1, ANY, "FILE..." },
	{ "known-hosts",      FACT_KNOWN_HOSTS,      1, ANY, "FILE..." },
	{ "ssh-agent",        FACT_SSH_AGENT,        1, ANY, "SOCKET..." },
	{ "launcher",         FACT_LAUNCHER,         1, ANY, "COMMAND [OPTION...]" },
	{ "names",            FACT_NAMES,            2, ANY, "ROLE NAME..." },
	{ "wrapping",         FACT_WRAPPING,         2, 2,   "quoted|plain REGEX" },
	{ "transcript",       FACT_TRANSCRIPT,       2, 2,   "PATH lines|sqlite" },
	{ "account",          FACT_ACCOUNT,          2, 2,   "with|prompt|call|result SQL" },
};
/* clang-format on */

bool pack_name_is_valid(const char *name)
{
	return g_ascii_isalnum(*name) && !name[strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-_")];
}

static void fact_free(void *data)
{
	struct fact *fact = data;

	g_strfreev(fact->words);
	g_free(fact);
}

static int classify(struct fact *fact, int arguments, struct error *err)
{
	FOR_EACH(keyword, keywords) {
		if (!streq(keyword->name, *fact->words))
			continue;
		fact->kind = keyword->kind;
		if (arguments >= keyword->fewest && arguments <= keyword->most)
			return 0;
		error_set(err, -EINVAL, "\"%s\" has the wrong number of words", keyword->name);
		return error_hint(err, -EINVAL, "write: %s %s", keyword->name, keyword->form);
	}
	error_set(err, -EINVAL, "unknown keyword \"%s\"", *fact->words);
	return error_hint(err, -EINVAL,
			  "writing-packs.md in agenttrace's documentation lists them");
}

static int parse_line(struct pack *pack, const char *line, int number, struct error *err)
{
	struct fact *fact = g_new0(struct fact, 1);
	int count;

	*fact = (struct fact){ .pack = pack, .line = number };
	g_ptr_array_add(pack->facts, fact);
	if (!g_shell_parse_argv(line, &count, &fact->words, NULL)) {
		error_set(err, -EINVAL, "a quote is not closed");
		error_hint(err, -EINVAL, "words are quoted as in a shell");
		return fact_blame(fact, err);
	}
	return classify(fact, count - 1, err) < 0 ? fact_blame(fact, err) : 0;
}

int pack_parse(const char *name, const char *path, const char *text, struct pack **ret,
	       struct error *err)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	g_autoptr(Pack) pack = g_new0(struct pack, 1);
	g_autoptr(GPtrArray) lines = lines_split(
		text + (g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0));

	*pack = (struct pack){ g_strdup(name), g_strdup(text), g_strdup(path),
			       g_ptr_array_new_with_free_func(fact_free) };
	for (guint i = 0; i < lines->len; i++) {
		const char *line = g_strchug(lines->pdata[i]);

		if (*line && *line != '#' && parse_line(pack, line, (int)i + 1, err) < 0)
			return -EINVAL;
	}
	*ret = g_steal_pointer(&pack);
	return 0;
}

void pack_free(struct pack *pack)
{
	if (!pack)
		return;
	g_ptr_array_unref(pack->facts);
	g_free(pack->path);
	g_free(pack->text);
	g_free(pack->name);
	g_free(pack);
}

const struct fact *pack_fact(const struct pack *pack, enum fact_kind kind)
{
	FOR_EACH_PTR(const struct fact, fact, pack->facts)
		if (fact->kind == kind)
			return fact;
	return NULL;
}

const char *pack_about(const struct pack *pack)
{
	const struct fact *about = pack_fact(pack, FACT_ABOUT);

	return about ? about->words[1] : "your own pack";
}

int fact_blame(const struct fact *fact, struct error *err)
{
	return error_prefix(err, -EINVAL, "%s:%d: ", fact->pack->path ?: fact->pack->name,
			    fact->line);
}
