/* The tree of commands that ran, with the agents' and the compilers' own machinery folded away. */
#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "agenttrace/policy/packs.h"
#include "forensics/report/model.h"

enum {
	MOST_NODES = 20000,
	DEEPEST = 24,
	LONGEST_LABEL = 600,
};

static const char *shell_script(const struct program_row *program)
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

static bool is_shell_set_up(const char *script)
{
	g_autofree char *inner = script ? unwrap(script) : NULL;

	return script && !inner && packs_name_has_role(script, "shell-set-up");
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

char *command_label(const struct program_row *program)
{
	const char *script = shell_script(program);
	char *label = !script		       ? join_briefly(program)
		      : is_shell_set_up(script) ? g_strdup("(the agent sets up its shell)")
					       : unwrap(script) ?: g_strdup(script);

	if (!script && *program->argv && !streq(path_name(*program->argv), program->name)) {
		g_autofree char *line = label;

		label = g_strdup_printf("[%s] %s", program->name, line);
	}
	shorten(label, LONGEST_LABEL);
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

/* A program's place in the tree: its children are added under this node. */
struct tree_position {
	json_t *node;
	int depth;
	int64_t process;
	const char *name; /* interned */
	bool folds_all;
};

struct tree {
	GHashTable *positions; /* by program */
	GHashTable *leaves;    /* by parent and label, to count repeats */
	struct tree_position root;
	int nodes;
	int64_t omitted;
};

/*
 * Whether @program would only repeat its parent's line, as when env passes a script on to its
 * interpreter, or a shell execs its only command.
 */
static bool repeats_parent(const struct program_row *program, const struct tree_position *parent,
			   const char *label)
{
	return streq(label, json_text(parent->node, "command")) ||
	       (program->process == parent->process && streq(program->name, parent->name));
}

static bool is_machinery(const struct program_row *program, const struct tree_position *parent)
{
	g_autofree char *with_parent = g_strconcat(parent->name ?: "", "/", program->name, NULL);

	return packs_name_has_role(program->name, "machinery") ||
	       packs_name_has_role(with_parent, "machinery") ||
	       (*program->argv && packs_name_has_role(program->argv[1], "machinery-option"));
}

static json_t *node_for(struct tree *tree, const struct tree_position *parent,
			const struct program_row *program, const char *label)
{
	g_autofree char *key = g_strdup_printf("%p %s", (void *)parent->node, label);
	json_t *node = g_hash_table_lookup(tree->leaves, key);

	if (!node && tree->nodes >= MOST_NODES) {
		tree->omitted++;
		return NULL;
	}
	if (!node) {
		node = json_pack("{so so si si s[] s[]}", "command", json_bytes(label), "exe",
				 json_bytes(program->exe), "pid", program->pid, "count", 0,
				 "folded", "children");
		json_array_append_new(json_object_get(parent->node, "children"), node);
		g_hash_table_insert(tree->leaves, g_steal_pointer(&key), node);
		tree->nodes++;
	}
	json_add(node, "count", 1);
	return node;
}

static void add_program(const struct program_row *program, void *data)
{
	struct tree *tree = data;
	const struct tree_position *parent =
		g_hash_table_lookup(tree->positions, GSIZE_TO_POINTER(program->parent))
			?: &tree->root;

	if (program->state == START_FAILED)
		return;

	g_autofree char *label = command_label(program);
	struct tree_position position = *parent;
	bool is_root = parent == &tree->root;

	if (!is_root &&
	    (parent->folds_all || parent->depth >= DEEPEST || is_machinery(program, parent))) {
		json_add_name(json_object_get(parent->node, "folded"), program->name);
	} else if (is_root || !repeats_parent(program, parent, label)) {
		position.node = node_for(tree, parent, program, label) ?: parent->node;
		position.depth++;
		position.folds_all = is_shell_set_up(shell_script(program));
	}
	position.process = program->process;
	position.name = g_intern_string(program->name);
	g_hash_table_insert(tree->positions, GSIZE_TO_POINTER(program->id),
			    g_memdup2(&position, sizeof(position)));
}

int report_add_commands(struct record *record, json_t *report, struct error *err)
{
	g_autoptr(GHashTable) positions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) leaves = string_table_new(NULL);
	g_autoptr(json_t) root = json_pack("{s[]}", "children");
	struct tree tree = { positions, leaves, { root } };
	int r = record_each_program(record, add_program, &tree, err);

	json_object_set(report, "commands", json_object_get(root, "children"));
	json_object_set_new(report, "commands_omitted", json_integer(tree.omitted));
	return r;
}
