/* The tree of commands that ran, with the agents' and the compilers' own machinery folded away. */
#include "agenttrace/policy/packs.h"
#include "forensics/labels.h"
#include "forensics/report/parts.h"

enum {
	MOST_NODES = 20000,
	DEEPEST = 24,
};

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
		position.folds_all = command_sets_shell_up(program);
	}
	position.process = program->process;
	position.name = g_intern_string(program->name);
	g_hash_table_insert(tree->positions, GSIZE_TO_POINTER(program->id),
			    g_memdup2(&position, sizeof(position)));
}

int report_add_commands(struct report *report, struct error *err)
{
	g_autoptr(GHashTable) positions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) leaves = string_table_new(NULL);
	g_autoptr(json_t) root = json_pack("{s[]}", "children");
	struct tree tree = { positions, leaves, { root } };
	int r = record_each_program(report->record, add_program, &tree, err);

	json_object_set(report->json, "commands", json_object_get(root, "children"));
	json_object_set_new(report->json, "commands_omitted", json_integer(tree.omitted));
	return r;
}
