#include "learner/export/caveats.h"

#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"

enum {
	MOST_LEADING = 3,
	MOST_RULES_IN_A_LINE = 2,
};

#define OPEN_NETWORK "The whole network is open, this machine's servers included"
#define NOT_DENIED "A denial on the network does not hold"

const struct unsupported unsupported_by_mounts = { {
	[FEATURE_RUNS_LATER] =
		"The command can leave code that runs later: in a repository that it makes, or in new settings and hooks",
	[FEATURE_RELAY] = "The command can use neither a token nor your ssh key",
	[FEATURE_REVIEW] =
		"Settings are read-only, so git cannot note a remote or an upstream, nor an agent its model",
	[FEATURE_DIVIDED] =
		"The agent can read some of its state from other projects, and add an MCP server to that state",
	[FEATURE_HARD_LINKS] =
		"A change to a hard-linked file reaches its other names, such as those in pnpm's or uv's store",
	[FEATURE_DENY_EXEC] = "A denied program is hidden, which does not stop a copy of it",
	[FEATURE_DENY_LIST] = "A folder can be listed wherever it can be read",
	[FEATURE_DEEP] = "A rule with ** before its end is left out",
	[FEATURE_LIST] = "A folder to list shows only what other rules put in it",
	[FEATURE_EXEC] = "Whatever can be read can also be run",
} };

/* An exported script has its mounts worked out at each launch, from the files that exist then. */
const struct unsupported unsupported_by_scripts = { {
	[FEATURE_DENY_ABSENT] =
		"A denied file that is absent can be created; the script names it when the command ends",
	[FEATURE_DENY_NAMES] = "A denial with a star holds only for the names that exist at launch",
	[FEATURE_WRITE_NAMES] =
		"Only the names that exist at launch can be written, and none can be renamed over",
	[FEATURE_WRITE_FILE] = "A single file must exist at launch, and cannot be renamed over",
} };

/* These formats are lists of paths, which are fixed at the time of the export. */
const struct unsupported unsupported_by_snapshots = { {
	[FEATURE_LIMIT] = CAVEAT_NO_LIMITS,
	[FEATURE_REPLACED] =
		"A protected file loses its protection if you save it from outside, as `git config` does",
	[FEATURE_DENY_ABSENT] = "A denied path that is absent can be created",
	[FEATURE_DENY_NAMES] = "A denial with a star holds only for the names that exist now",
	[FEATURE_VARIABLE] = "Only the variables that are set now are withheld",
	[FEATURE_MASKED] = "A settings file that may hold a secret is hidden, and not masked",
	[FEATURE_PUBLIC] = "Of /etc, only the files that a pack lists are there",
	[FEATURE_CACHE] = "Tools have no cache that they can write",
	[FEATURE_WRITE_NAMES] =
		"Only the names that exist now can be written, and none can be renamed over",
	[FEATURE_WRITE_FILE] = "A single file must exist now, and cannot be renamed over",
	[FEATURE_WRITE_ABSENT] = "A folder to write that does not exist is left out",
	[FEATURE_READ_NAMES] = "Only the names that exist now can be read",
} };

const struct unsupported unsupported_by_shared_network = { {
	[FEATURE_DENY_HOST] = NOT_DENIED,
	[FEATURE_DENY_NETWORK] = NOT_DENIED,
	[FEATURE_HOST] = OPEN_NETWORK,
	[FEATURE_NETWORK] = OPEN_NETWORK,
	[FEATURE_LISTEN] = "The command shares your network, and can listen anywhere",
	[FEATURE_ABSTRACT] = "Abstract sockets are open or closed with the whole network",
} };

const struct unsupported unsupported_by_proxies = { {
	[FEATURE_DENY_NETWORK] = NOT_DENIED,
	[FEATURE_HOST] = "Only programs that use the launcher's proxy reach a host",
	[FEATURE_NETWORK] = "What its list of hosts cannot spell is left out",
	[FEATURE_LISTEN] = "Nothing outside can reach the command's servers",
	[FEATURE_SOCKET] = "A rule on a single socket is left out",
	[FEATURE_ABSTRACT] = "Abstract sockets outside are out of reach",
} };

struct caveat {
	const char *text;
	GPtrArray *rules; /* the lines of the profile that it concerns */
};

static void caveat_free(void *data)
{
	g_ptr_array_unref(((struct caveat *)data)->rules);
	g_free(data);
}

static struct caveat *caveat_for(GPtrArray *caveats, const char *text)
{
	FOR_EACH_PTR(struct caveat, caveat, caveats)
		if (streq(caveat->text, text))
			return caveat;

	struct caveat *caveat = g_new(struct caveat, 1);

	*caveat = (struct caveat){ text, g_ptr_array_new_with_free_func(g_free) };
	g_ptr_array_add(caveats, caveat);
	return caveat;
}

/* The feature that @grant needs and that sets it apart most, or FEATURE_COUNT. */
static enum feature grant_feature(const struct grant *grant)
{
	if (grant->rule->guards)
		return grant->rule->runs_later ? FEATURE_RUNS_LATER : FEATURE_COUNT;
	if (grant->deny && grant->kind == RULE_LISTEN)
		return FEATURE_DENY_NETWORK;
	if (grant->kind == RULE_CONNECT || grant->kind == RULE_LISTEN)
		return grant->kind == RULE_CONNECT ? FEATURE_SOCKET : FEATURE_LISTEN;
	if (grant->kind == RULE_LIST)
		return grant->deny ? FEATURE_DENY_LIST : FEATURE_LIST;
	if (grant->deny && grant->kind == RULE_EXEC)
		return FEATURE_DENY_EXEC;
	if (grant->deny && !grant->path)
		return FEATURE_DENY_NAMES;
	if (grant->deny)
		return g_file_test(grant->path, G_FILE_TEST_EXISTS) ? FEATURE_COUNT
								    : FEATURE_DENY_ABSENT;
	if (grant->deep)
		return FEATURE_DEEP;
	if (grant->kind == RULE_WRITE && !grant->path)
		return FEATURE_WRITE_NAMES;
	if (grant->kind == RULE_WRITE && !grant->tree)
		return FEATURE_WRITE_FILE;
	if (grant->kind == RULE_WRITE && !g_file_test(grant->path, G_FILE_TEST_EXISTS))
		return FEATURE_WRITE_ABSENT;
	if (grant->kind == RULE_EXEC)
		return FEATURE_EXEC;
	return grant->path ? FEATURE_COUNT : FEATURE_READ_NAMES;
}

static enum feature rule_feature(const struct rule *rule)
{
	g_autofree char *host = export_model_host(rule);

	if (rule->target == TARGET_VARIABLE)
		return rule->deny && strchr(rule->pattern, '*') ? FEATURE_VARIABLE : FEATURE_COUNT;
	if (rule->target == TARGET_SOCKET)
		return FEATURE_ABSTRACT;
	if (rule->deny)
		return host ? FEATURE_DENY_HOST : FEATURE_DENY_NETWORK;
	if (rule->kind == RULE_LISTEN)
		return FEATURE_LISTEN;
	return host ? FEATURE_HOST : FEATURE_NETWORK;
}

/* For each feature that is used, the lines of the rules that need it; NULL for the others. */
struct uses {
	GPtrArray *lines[FEATURE_COUNT];
};

/* Takes over @line, which may be NULL. */
static void note_line(struct uses *uses, enum feature feature, char *line)
{
	uses->lines[feature] = uses->lines[feature] ?: g_ptr_array_new_with_free_func(g_free);
	if (line &&
	    !g_ptr_array_find_with_equal_func(uses->lines[feature], line, g_str_equal, NULL))
		g_ptr_array_add(uses->lines[feature], line);
	else
		g_free(line);
}

/* A pack's rules are too many to list, and the user did not write them. */
static void note_rule(struct uses *uses, enum feature feature, const struct rule *rule)
{
	if (feature == FEATURE_COUNT || rule->reason)
		return;
	note_line(uses, feature,
		  rule->guards ? NULL
		  : rule->pack ? rule_line(RULE_USE, false, rule->pack)
			       : rule_format(rule));
}

static void note_hidden_settings(struct uses *uses, const struct export_model *model,
				 const struct mount_list *mounts)
{
	const struct dirs home = { model->policy->dirs->home };

	FOR_EACH_PTR(const char, path, mounts->hidden)
		if (decide_path(model->policy, RULE_READ, path).masked)
			note_line(uses, FEATURE_MASKED, dirs_abbreviate(&home, path));
}

static struct uses find_uses(const struct export_model *model, const struct mount_list *mounts)
{
	static const struct {
		enum fact_kind fact;
		enum feature feature;
	} of_packs[] = { { FACT_CACHE, FEATURE_CACHE },	  { FACT_CACHE, FEATURE_HARD_LINKS },
			 { FACT_PUBLIC, FEATURE_PUBLIC }, { FACT_SSH_AGENT, FEATURE_RELAY },
			 { FACT_SAVES, FEATURE_REVIEW },  { FACT_DIVIDED, FEATURE_DIVIDED } };
	const struct policy *policy = model->policy;
	struct uses uses = { 0 };

	FOR_EACH_PTR(const struct grant, grant, model->grants)
		note_rule(&uses, grant_feature(grant), grant->rule);
	FOR_EACH_PTR(const struct rule, rule, policy->pathless)
		note_rule(&uses, rule_feature(rule), rule);
	FOR_EACH_PTR(const struct rule, rule, policy->credentials)
		note_rule(&uses, FEATURE_RELAY, rule);
	FOR_EACH(limit, policy->limits)
		if (*limit)
			note_rule(&uses, FEATURE_LIMIT, *limit);
	FOR_EACH_PTR(const struct pack, pack, policy->packs)
		FOR_EACH(row, of_packs)
			if (pack_fact(pack, row->fact))
				note_line(&uses, row->feature,
					  rule_line(RULE_USE, false, pack->name));
	if (mounts->frozen->len || mounts->hidden->len)
		note_line(&uses, FEATURE_REPLACED, NULL);
	if (!model->format->launcher)
		note_hidden_settings(&uses, model, mounts);
	return uses;
}

const char *caveats_instead_of(const struct format *format, enum feature feature)
{
	FOR_EACH(unsupported, format->unsupported)
		if (*unsupported && (*unsupported)->instead[feature])
			return (*unsupported)->instead[feature];
	return NULL;
}

static GPtrArray *find_caveats(const struct export_model *model, const struct mount_list *mounts)
{
	const struct format *format = model->format;
	GPtrArray *caveats = g_ptr_array_new_with_free_func(caveat_free);
	struct uses uses = find_uses(model, mounts);

	if (format->foremost_caveat)
		caveat_for(caveats, format->foremost_caveat);
	for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
		const char *text = caveats_instead_of(format, feature);

		if (uses.lines[feature] && text)
			g_ptr_array_extend_and_steal(caveat_for(caveats, text)->rules,
						     uses.lines[feature]);
		else if (uses.lines[feature])
			g_ptr_array_unref(uses.lines[feature]);
	}
	FOR_EACH(text, format->general_caveats)
		if (*text)
			caveat_for(caveats, *text);
	return caveats;
}

static char *one_line(const struct caveat *caveat, guint most_rules)
{
	GString *line = g_string_new("  - ");
	guint count = caveat->rules->len;

	g_string_append(line, caveat->text);
	for (guint i = 0; i < MIN(count, most_rules); i++)
		g_string_append_printf(line, "%s%s", i ? ", " : " (",
				       (char *)caveat->rules->pdata[i]);
	if (count > most_rules)
		g_string_append_printf(line, " and %u more", count - most_rules);
	g_string_append(line, count ? ")." : ".");
	return g_string_free(line, FALSE);
}

void caveats_for_user(const struct export_model *model, const struct mount_list *mounts,
		      GPtrArray *lines)
{
	const struct format *format = model->format;
	g_autoptr(GPtrArray) caveats = find_caveats(model, mounts);
	guint shown = format->has_comments ? MIN(caveats->len, MOST_LEADING) : caveats->len;

	if (shown)
		g_ptr_array_add(
			lines,
			g_strdup_printf("%s cannot hold all of this profile. What matters most:",
					format->name));
	for (guint i = 0; i < shown; i++) {
		if (i == MOST_LEADING)
			g_ptr_array_add(lines, g_strdup("and also:"));
		g_ptr_array_add(lines,
				one_line(caveats->pdata[i],
					 format->has_comments ? MOST_RULES_IN_A_LINE : G_MAXUINT));
	}
	if (shown && format->has_comments)
		g_ptr_array_add(lines, g_strdup("the whole list is at the top of the export"));
}

static void append_comment(GString *out, const char *indent, const char *text, const char *end)
{
	g_string_append_printf(out, "# %s", indent);
	text_append(out, text, "");
	g_string_append_printf(out, "%s\n", end);
}

void caveats_as_comments(const struct export_model *model, const struct mount_list *mounts,
			 GString *out)
{
	g_autoptr(GPtrArray) caveats = find_caveats(model, mounts);

	append_comment(out, "Exported by agenttrace from ", path_name(model->policy->profile->path),
		       ". Keep it where the command cannot write.");
	g_string_append_printf(out, "#\n# Where %s differs from `agenttrace run`:\n",
			       model->format->name);
	FOR_EACH_PTR(const struct caveat, caveat, caveats) {
		append_comment(out, "- ", caveat->text, caveat->rules->len ? ":" : ".");
		FOR_EACH_PTR(const char, rule, caveat->rules)
			append_comment(out, "    ", rule, "");
	}
}
