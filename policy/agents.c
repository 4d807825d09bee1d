#include "agenttrace/policy/agents.h"

#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"

const struct pack *agent_find(const char *name)
{
	const GPtrArray *agents = packs_facts(FACT_AGENT);

	FOR_EACH_PTR(const struct fact, agent, agents)
		if (g_strv_contains((const char *const *)agent->words + 1, name))
			return agent->pack;
	return NULL;
}

/* Where the command that @argv launches starts, or NULL if @argv is no launcher. */
static char *const *past_launcher(char *const *argv)
{
	const GPtrArray *launchers = packs_facts(FACT_LAUNCHER);
	g_autofree char *with_verb = g_strjoin(" ", path_name(*argv), argv[1], NULL);

	FOR_EACH_PTR(const struct fact, launcher, launchers) {
		const char *const *takes_a_value = (const char *const *)launcher->words + 2;
		bool has_verb = strchr(launcher->words[1], ' ');

		if (!streq(launcher->words[1], has_verb ? with_verb : path_name(*argv)))
			continue;

		char *const *at = argv + 1 + has_verb;

		for (; *at && (**at == '-' || strchr(*at, '=')); at++)
			if (at[1] && g_strv_contains(takes_a_value, *at))
				at++;
		return *at ? at : NULL;
	}
	return NULL;
}

char *const *command_word(char *const *argv)
{
	for (char *const *inner; (inner = past_launcher(argv));)
		argv = inner;
	return argv;
}

char *command_name(char *const *argv)
{
	if (!*argv)
		return g_strdup("");

	const char *base = path_name(*command_word(argv));
	g_autofree char *name = g_strndup(base, strcspn(base, "@")); /* package@version */
	const struct pack *agent = agent_find(name);

	return g_strdup(agent ? pack_fact(agent, FACT_AGENT)->words[1] : *name ? name : base);
}
