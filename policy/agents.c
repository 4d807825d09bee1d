#include "agenttrace/policy/agents.h"

#include "agenttrace/common/path.h"

static const struct agent agents[] = {
	{
		.name = "claude",
		.package = "claude-code",
		.state = { "~/.claude/**", "~/.claude.json*", "~/.cache/claude*/**",
			   "/tmp/claude-*/**" },
		.variables = { "ANTHROPIC_*", "CLAUDE_*" },
		.sandbox_off = "--settings '{\"sandbox\":{\"enabled\":false}}'",
	},
	{
		.name = "codex",
		.package = "codex",
		.state = { "~/.codex/**" },
		.variables = { "OPENAI_*", "CODEX_*" },
		.sandbox_off = "--sandbox danger-full-access",
	},
	{
		.name = "gemini",
		.package = "gemini-cli",
		.state = { "~/.gemini/**" },
		.variables = { "GEMINI_*", "GOOGLE_API_KEY" },
		.sandbox_off = "--no-sandbox",
	},
	{
		.name = "opencode",
		.package = "opencode-ai",
		.state = { "~/.local/share/opencode/**", "~/.local/state/opencode/**",
			   "~/.cache/opencode/**", "~/.config/opencode/**" },
		.variables = { "OPENCODE_*", "ANTHROPIC_*", "OPENAI_*", "GEMINI_*",
			       "OPENROUTER_*" },
	},
};

struct launcher {
	const char *name;
	const char *verbs[3];  /* it launches only with one of these first, if any are given */
	const char *valued[6]; /* options that take the next word */
};

static const struct launcher launchers[] = {
	{ "npx", .valued = { "-p", "--package" } },
	{ "bunx", .valued = { "-p", "--package" } },
	{ .name = "pnpx" },
	{ "uvx", .valued = { "--from", "--with", "--python", "-p" } },
	{ "npm", { "exec", "x" }, { "--package" } },
	{ "pnpm", .verbs = { "dlx", "exec" } },
	{ "yarn", .verbs = { "dlx" } },
	{ "pipx", { "run" }, { "--spec" } },
	{ "env", .valued = { "-u", "--unset", "-C", "--chdir" } },
	{ "nice", .valued = { "-n" } },
	{ .name = "nohup" },
};

const struct agent *agent_find(const char *name)
{
	FOR_EACH(agent, agents)
		if (streq(name, agent->name) || streq(name, agent->package))
			return agent;
	return NULL;
}

/* Where the command that @argv launches starts, or NULL if @argv is no launcher. */
static char *const *past_launcher(char *const *argv)
{
	FOR_EACH(launcher, launchers) {
		char *const *at = argv + 1;

		if (!streq(path_name(*argv), launcher->name))
			continue;
		if (launcher->verbs[0] && !(*at && g_strv_contains(launcher->verbs, *at++)))
			return NULL;
		for (; *at && (**at == '-' || strchr(*at, '=')); at++)
			if (at[1] && g_strv_contains(launcher->valued, *at))
				at++;
		return *at ? at : NULL;
	}
	return NULL;
}

char *command_name(char *const *argv)
{
	if (!*argv)
		return g_strdup("");
	for (char *const *inner; (inner = past_launcher(argv));)
		argv = inner;

	const char *base = path_name(*argv);
	g_autofree char *name = g_strndup(base, strcspn(base, "@")); /* package@version */
	const struct agent *agent = agent_find(name);

	return g_strdup(agent ? agent->name : *name ? name : base);
}
