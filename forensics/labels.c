#include "forensics/labels.h"

#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "agenttrace/policy/packs.h"

const char *command_script(const struct program_row *program)
{
	char *const *word = program->argv;
	bool has_c = false;

	if (!*word || !g_str_has_suffix(program->name, "sh"))
		return NULL;
	for (word++; *word && **word == '-'; word++)
		has_c |= (*word)[1] != '-' && strchr(*word, 'c');
	return has_c && *word && !word[1] ? *word : NULL;
}

/* The command that the model asked for, out of what an agent wraps around it. */
static char *unwrap(const char *script)
{
	static GPtrArray *compiled;
	const GPtrArray *wrappings = packs_facts(FACT_WRAPPING);

	if (!compiled) {
		compiled = g_ptr_array_new();
		FOR_EACH_PTR(const struct fact, wrapping, wrappings)
			g_ptr_array_add(compiled,
					g_regex_new(wrapping->words[2],
						    G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL));
	}
	for (guint i = 0; i < wrappings->len; i++) {
		const struct fact *wrapping = wrappings->pdata[i];
		g_autoptr(GMatchInfo) match = NULL;

		if (!g_regex_match(compiled->pdata[i], script, 0, &match))
			continue;

		g_autofree char *inner = g_match_info_fetch(match, 1);

		return (inner && streq(wrapping->words[1], "quoted") ? g_shell_unquote(inner, NULL)
								     : NULL)
			       ?: g_steal_pointer(&inner);
	}
	return NULL;
}

/* @inner is what unwrap() made of @script. A script that wraps a command does more than set up. */
static bool is_set_up(const char *script, const char *inner)
{
	return !inner && packs_name_has_role(script, "shell-set-up");
}

bool command_sets_shell_up(const struct program_row *program)
{
	const char *script = command_script(program);
	g_autofree char *inner = script ? unwrap(script) : NULL;

	return script && is_set_up(script, inner);
}

/* Agents pass git dozens of settings, which would push what they ask of it out of sight. */
static char *join_briefly(const struct program_row *program)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new();
	char *const *word = program->argv;

	if (streq(program->name, "git") && *word && streq(word[1], "-c") && word[2] &&
	    streq(word[3], "-c")) {
		g_ptr_array_add(words, *word++);
		g_ptr_array_add(words, "-c...");
		while (streq(*word, "-c") && word[1])
			word += 2;
	}
	do
		g_ptr_array_add(words, *word);
	while (*word++);
	return text_join((char **)words->pdata);
}

static char *label_of_script(const char *script)
{
	g_autofree char *inner = unwrap(script);

	if (is_set_up(script, inner))
		return g_strdup("(the agent sets up its shell)");
	return g_strdup(inner ?: script);
}

/* A program can be given any first word, so its real name is shown if that differs. */
static char *label_of_words(const struct program_row *program)
{
	g_autofree char *line = join_briefly(program);

	if (*program->argv && !streq(path_name(*program->argv), program->name))
		return g_strdup_printf("[%s] %s", program->name, line);
	return g_steal_pointer(&line);
}

char *command_label(const struct program_row *program)
{
	const char *script = command_script(program);
	char *label = script ? label_of_script(script) : label_of_words(program);

	text_shorten(label, LONGEST_LABEL);
	return label;
}

static void use_label(const struct program_row *program, void *label)
{
	*(char **)label = command_label(program);
}

char *command_label_of(struct record *record, int64_t program)
{
	char *label = NULL;

	if (program)
		record_program(record, program, use_label, &label);
	return label;
}
