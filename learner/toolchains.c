#include "learner/toolchains.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"

bool toolchain_is_installed(const struct pack *pack, const struct dirs *dirs)
{
	const struct fact *toolchain = pack_fact(pack, FACT_TOOLCHAIN);
	g_autoptr(Places) places = places_new(dirs, NULL);

	for (char **word = toolchain ? toolchain->words + 1 : NULL; word && *word; word++) {
		g_autofree char *path = strchr("/~$", **word) ? places_path(places, *word)
							      : g_find_program_in_path(*word);

		if (path && g_file_test(path, G_FILE_TEST_EXISTS))
			return true;
	}
	return false;
}

static bool covers(struct widener *w, const struct pack *pack, enum rule_kind kind,
		   const char *path)
{
	const struct sensitive *cache = sensitive_find(w->sensitive, SENSITIVE_CACHE, path);
	struct policy *policy = g_hash_table_lookup(w->pack_policies, pack);

	if (cache)
		return streq(cache->pack, pack->name);
	if (!policy) {
		policy = policy_of_pack(pack, w->dirs);
		g_hash_table_insert(w->pack_policies, (void *)pack, policy);
	}

	struct decision decision = decide_path(policy, kind, path);

	return decision.allowed && streq(decision.rule->pack, pack->name);
}

const struct pack *toolchain_covering(struct widener *w, enum rule_kind kind, const char *path)
{
	const GPtrArray *toolchains = packs_facts(FACT_TOOLCHAIN);

	FOR_EACH_PTR(const struct fact, toolchain, toolchains)
		if (covers(w, toolchain->pack, kind, path))
			return toolchain->pack;
	return NULL;
}

static bool has_run(const struct widener *w, const struct fact *toolchain, const char *asked_for)
{
	for (char **name = toolchain->words + 1; *name; name++)
		if (g_hash_table_contains(w->usage->programs, *name) || streq(*name, asked_for))
			return true;
	return false;
}

const struct pack *toolchain_for_use(struct widener *w, const struct use *use, enum rule_kind need)
{
	const GPtrArray *toolchains = packs_facts(FACT_TOOLCHAIN);

	if (use->host || need > RULE_EXEC || (use->flagged & 1U << need) ||
	    path_is_within(use->path, w->dirs->project))
		return NULL;

	/* A rule of its own would give a settings file unmasked, whoever read it. */
	const struct rule *guard = policy_guard_on(w->policy, need, use->path);

	if (guard && guard->masks && need == RULE_READ)
		return toolchain_covering(w, need, use->path);
	FOR_EACH_PTR(const struct fact, toolchain, toolchains)
		if (has_run(w, toolchain, need == RULE_EXEC ? path_name(use->path) : NULL) &&
		    covers(w, toolchain->pack, need, use->path))
			return toolchain->pack;
	return NULL;
}

static bool made_connections(const struct usage *usage)
{
	FOR_EACH_PTR(const struct use, use, usage->uses)
		if (use->host)
			return true;
	return false;
}

/* The packs that are being added to a profile. */
struct choosing {
	struct profile_edit *edit;
	GPtrArray *had; /* with those that they use */
	GPtrArray *chosen;
};

static void choose(const struct choosing *choosing, const struct pack *pack)
{
	if (!pack || g_ptr_array_find(choosing->had, pack, NULL))
		return;

	g_autofree char *line = rule_line(RULE_USE, false, pack->name);

	if (profile_edit_mentions(choosing->edit, line, true))
		return;
	profile_edit_add(choosing->edit, section_headings[SECTION_PACKS], line, pack_about(pack));
	packs_gather(pack->name, choosing->had);
	g_ptr_array_add(choosing->chosen, (void *)pack);
}

/* The pack whose variable led the command to @path, in the private cache. */
static const struct pack *pointing_to(struct places *places, const char *path)
{
	const GPtrArray *settings = packs_facts(FACT_SET);
	const struct pack *found = packs_find("caches");

	FOR_EACH_PTR(const struct fact, setting, settings) {
		const char *value = strstr(setting->words[2], "$CACHE/");
		g_autofree char *word = value ? g_strndup(value, strcspn(value, " :")) : NULL;
		g_autofree char *place = word ? places_path(places, word) : NULL;

		if (path_is_within(path, place) && pack_fact(setting->pack, FACT_TOOLCHAIN) &&
		    !streq(path_name(place), "bin"))
			found = setting->pack;
	}
	return found;
}

static void choose_by_use(const struct choosing *choosing, struct widener *widener)
{
	g_autoptr(Places) places = places_new(widener->dirs, widener->policy->profile->path);
	g_autofree char *cache = places_path(places, "$CACHE");
	g_autoptr(GHashTable) seen = string_table_new(NULL);

	FOR_EACH_PTR(const struct use, use, widener->usage->uses) {
		const char *rest = use->host ? NULL : path_after(use->path, cache);
		g_autofree char *directory = rest ? g_path_get_dirname(rest) : NULL;

		/* One look for each of its folders is enough. */
		if (rest && *rest &&
		    (!strchr(rest + 1, '/') || g_hash_table_add(seen, g_steal_pointer(&directory))))
			choose(choosing, pointing_to(places, use->path));
		for (enum rule_kind need = 0; !rest && need <= RULE_EXEC; need++)
			if ((use->needs & 1U << need) && !use->host &&
			    !decide_path(widener->policy, need, use->path).rule)
				choose(choosing, toolchain_for_use(widener, use, need));
	}
}

static void choose_installed(const struct choosing *choosing, const struct dirs *dirs)
{
	const GPtrArray *toolchains = packs_facts(FACT_TOOLCHAIN);

	FOR_EACH_PTR(const struct fact, toolchain, toolchains)
		if (toolchain_is_installed(toolchain->pack, dirs))
			choose(choosing, toolchain->pack);
}

void toolchains_assume(const struct dirs *dirs, const struct pack *agent, struct profile_edit *edit)
{
	g_autoptr(GPtrArray) had = g_ptr_array_new();
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	struct choosing choosing = { edit, had, chosen };

	choose(&choosing, agent);
	choose_installed(&choosing, dirs);
}

void toolchains_choose(const struct session_info *session, const struct usage *usage,
		       const struct pack *agent, bool is_exact, struct profile_edit *edit,
		       GPtrArray *chosen)
{
	g_autoptr(Policy) policy = policy_new(profile_edit_base(edit), &session->dirs);
	g_autoptr(Widener) widener = widener_new(session, usage, policy);
	g_autoptr(GPtrArray) had = g_ptr_array_copy(policy->packs, NULL, NULL);
	struct choosing choosing = { edit, had, chosen };

	if (profile_edit_is_new(edit)) {
		choose(&choosing, agent ?: packs_find("core"));
		choose(&choosing, made_connections(usage) ? packs_find("net") : NULL);
	}
	if (agent && !is_exact && g_ptr_array_find(had, agent, NULL))
		choose_installed(&choosing, &session->dirs);
	choose_by_use(&choosing, widener);
}
