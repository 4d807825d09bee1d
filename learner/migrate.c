/*
 * Bringing a profile that `learn` wrote in version 1 up to date. Such a profile spells out what is
 * now in packs and guards, and may name what is now guarded, which would lift that guard.
 */
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/learner/learner.h"
#include "agenttrace/policy/packs.h"
#include "learner/toolchains.h"

/* The rules that `learn` gave to each new profile of a kind, in version 1. These never change. */
static const struct basics {
	const char *pack;
	int required; /* a profile had the first so many, unless the user took one out */
	const char *lines[16];
} basics[] = {
	{ "coding",
	  5,
	  { "write $PROJECT/**", "exec $PROJECT/**", "write ~/.npm/**", "listen localhost:*",
	    "exec $SCRATCH/**", "write $SCRATCH/**", "write /tmp/pytest-of-*/**", "read /proc/**",
	    "read /dev/zero", "write /dev/pt*/**", "read /etc/passwd", "read /etc/gitconfig",
	    "read ~/.gitconfig", "read /etc/python3*/**" } },
	{ "net",
	  1,
	  { "read /etc/host*", "read /etc/resolv.conf", "read /etc/nsswitch.conf",
	    "read /etc/ssl/**" } },
	{ "core",
	  2,
	  { "exec /usr/**", "write /dev/null", "exec /bin/**", "exec /lib*/**",
	    "read /etc/alternatives/**", "read /etc/ld.so.cache", "read /etc/local*",
	    "write /dev/tty", "read /dev/*random" } },
};

struct migration {
	struct profile_edit *edit;
	struct widener *widener;
	GPtrArray *packs;  /* to add */
	GHashTable *basic; /* the lines that those replace */
	GPtrArray *changes;
};

static void add_pack(struct migration *m, const struct pack *pack)
{
	g_autoptr(GPtrArray) had = g_ptr_array_new();

	FOR_EACH_PTR(const struct pack, added, m->packs)
		packs_gather(added->name, had);
	if (pack && !g_ptr_array_find(had, pack, NULL))
		g_ptr_array_add(m->packs, (void *)pack);
}

static bool is_intact(const struct migration *m, const struct basics *group)
{
	for (int i = 0; group->lines[i]; i++) {
		bool is_in_force = profile_edit_mentions(m->edit, group->lines[i], false);

		if (!is_in_force &&
		    (i < group->required || profile_edit_mentions(m->edit, group->lines[i], true)))
			return false;
	}
	return true;
}

/* The agent whose state the profile may write, or else the one that it is named after. */
static const struct pack *find_agent(const struct migration *m)
{
	const GPtrArray *agents = packs_facts(FACT_AGENT);
	g_autofree char *name = profile_name(profile_edit_base(m->edit)->path);
	const struct pack *found = agent_find(name);

	FOR_EACH_PTR(const struct fact, agent, agents) {
		g_autoptr(Policy) policy =
			found ? NULL : policy_of_pack(agent->pack, m->widener->dirs);

		for (guint i = 0; policy && i < policy->bindings->len; i++) {
			const struct rule *rule =
				((struct binding *)policy->bindings->pdata[i])->rule;
			g_autofree char *line = rule_format(rule);

			if (rule->kind == RULE_WRITE && streq(rule->pack, agent->pack->name) &&
			    profile_edit_mentions(m->edit, line, false))
				found = agent->pack;
		}
	}
	return found;
}

static void choose_packs(struct migration *m)
{
	const GPtrArray *toolchains = packs_facts(FACT_TOOLCHAIN);

	/* An agent's pack has all of them, and must not bring back one that the user took out. */
	FOR_EACH(group, basics)
		if (!is_intact(m, group))
			return;
	add_pack(m, find_agent(m) ?: packs_find(basics->pack));
	FOR_EACH_PTR(const struct fact, toolchain, toolchains)
		if (toolchain_is_installed(toolchain->pack, m->widener->dirs))
			add_pack(m, toolchain->pack);
}

static void find_basics(struct migration *m)
{
	choose_packs(m);
	FOR_EACH(group, basics) {
		if (group == basics ? !m->packs->len : !is_intact(m, group))
			continue;
		add_pack(m, packs_find(group->pack));
		for (const char *const *line = group->lines; *line; line++)
			g_hash_table_add(m->basic, (void *)*line);
	}
}

/* Whether line @number lies under that section's heading, with no blank line between. */
static bool is_in_section(const struct migration *m, int number, enum section section)
{
	g_autofree char *heading = g_strconcat("# ", section_headings[section], NULL);

	for (; number > 0 && *profile_edit_line(m->edit, number); number--)
		if (streq(profile_edit_line(m->edit, number), heading))
			return true;
	return false;
}

static bool is_now_a_guard(const struct migration *m, const struct rule *rule)
{
	g_autofree char *glob = dirs_expand(m->widener->dirs, rule->pattern);
	const GPtrArray *frozen = packs_facts(FACT_FROZEN);

	FOR_EACH_PTR(const struct fact, fact, frozen)
		if (rule->kind == RULE_WRITE && streq(fact->words[1], rule->pattern))
			return true;
	FOR_EACH_PTR(const struct binding, guard, m->widener->policy->guards) {
		if (rule->kind <= RULE_WRITE && glob_match(binding_reach(guard), glob) &&
		    (guard->rule->masks || rule_governs(guard->rule, rule->kind)))
			return true;
	}
	return false;
}

static void migrate_learned(struct migration *m, const struct rule *rule, const char *line)
{
	g_autofree char *glob = dirs_expand(m->widener->dirs, rule->pattern);
	g_autofree char *path = glob_base(glob, NULL);
	const struct rule *guard = policy_guard_on(m->widener->policy, rule->kind, path);

	if (!guard)
		return;

	g_autofree char *off = g_strconcat("# ", profile_edit_line(m->edit, rule->line), NULL);

	add_pack(m, toolchain_covering(m->widener, rule->kind, path));
	profile_edit_replace(m->edit, rule->line, off);
	g_ptr_array_add(m->changes, g_strdup_printf("commented out: %s (%s)", line, guard->guards));
}

/* What `learn` wrote has a comment. That of a learned line counts its calls. */
static void migrate_line(struct migration *m, const struct rule *rule, int *removed)
{
	g_autofree char *line = rule_format(rule);
	const char *text = profile_edit_line(m->edit, rule->line);
	bool is_generated =
		rule->deny ? is_in_section(m, rule->line, SECTION_GUARDS) && is_now_a_guard(m, rule)
			   : g_hash_table_contains(m->basic, line);

	if (is_generated && strstr(text, " # ")) {
		profile_edit_replace(m->edit, rule->line, NULL);
		++*removed;
	} else if (!rule->deny && (rule->target == TARGET_PATH || rule->target == TARGET_SOCKET) &&
		   g_regex_match_simple(" # .*: \\d+ calls?$", text, G_REGEX_RAW, 0)) {
		migrate_learned(m, rule, line);
	}
}

static void migrate(struct migration *m)
{
	const GPtrArray *rules = profile_edit_base(m->edit)->rules;
	int removed = 0;

	find_basics(m);
	for (guint i = rules->len; i-- > 0;)
		migrate_line(m, rules->pdata[i], &removed);
	g_ptr_array_add(
		m->changes,
		g_strdup_printf("removed %d lines that packs and guards now stand for", removed));
	FOR_EACH_PTR(const struct pack, pack, m->packs) {
		g_autofree char *line = rule_line(RULE_USE, false, pack->name);

		profile_edit_add(m->edit, section_headings[SECTION_PACKS], line, pack_about(pack));
		g_ptr_array_add(m->changes, g_strconcat("added: ", line, NULL));
	}
	profile_edit_upgrade(m->edit);
}

bool profile_needs_migration(const struct profile *profile)
{
	return profile->version == 1 && profile_was_generated(profile);
}

static int keep_copy(const struct profile *profile, char **ret_copy, struct error *err)
{
	g_autoptr(GError) failure = NULL;
	g_autofree char *copy = g_strconcat(profile->path, ".v1", NULL);

	for (int n = 2; g_file_test(copy, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK); n++) {
		g_free(copy);
		copy = g_strdup_printf("%s.v1.%d", profile->path, n);
	}
	if (!g_file_set_contents_full(copy, profile->text, -1,
				      G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
				      0600, &failure))
		return error_set(err, -EIO, "%s", failure->message);
	*ret_copy = g_steal_pointer(&copy);
	return 0;
}

int profile_migrate(const char *path, const struct dirs *dirs, GPtrArray *changes, char **ret_copy,
		    struct error *err)
{
	g_autoptr(ProfileEdit) edit = NULL;
	int r = profile_edit_open(path, &edit, err);

	/* Another session may have done it while we waited for the lock. */
	if (r < 0 || !profile_needs_migration(profile_edit_base(edit)))
		return r;

	/* The profile is for any project, and this may be started in none. */
	struct session_info session = { .command = (char *[]){ NULL }, .dirs = *dirs };

	session.dirs.project = "/dev/null/project";

	g_autoptr(Usage) nothing = usage_new();
	g_autoptr(Policy) policy = policy_new(profile_edit_base(edit), &session.dirs);
	g_autoptr(Widener) widener = widener_new(&session, nothing, policy);
	g_autoptr(GPtrArray) packs = g_ptr_array_new();
	g_autoptr(GHashTable) basic = g_hash_table_new(g_str_hash, g_str_equal);

	migrate(&(struct migration){ edit, widener, packs, basic, changes });
	return keep_copy(profile_edit_base(edit), ret_copy, err) ?: profile_edit_save(edit, err);
}
