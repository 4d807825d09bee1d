/* Giving each program its step, from the top of the tree down. */
#include "agenttrace/forensics/steps.h"

#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "agenttrace/policy/agents.h"
#include "agenttrace/policy/packs.h"
#include "forensics/labels.h"
#include "forensics/steps/calls.h"

enum {
	DEEPEST_AGENT = 64,
};

enum role {
	ROLE_ITSELF,  /* the agent or the command, or what only starts that */
	ROLE_COMMAND, /* a step's command, or started by one */
	ROLE_HELPER,  /* anything else: a hook, a server, a wrapper, a search */
	ROLE_HOUSEKEEPING,
};

struct origin {
	enum role role;
	int step;
	int64_t writer; /* the agent above it, if that has a transcript */
	int64_t top;
	int64_t process;
	const char *name; /* interned */
	bool is_launcher;
};

struct steps {
	const struct session_info *session;
	struct calls calls;   /* with no transcript, its list gets the commands */
	GHashTable *origins;  /* by program */
	GHashTable *starters; /* the programs that lead to a writer */
	GHashTable *refused;  /* the programs whose exec was refused */
	GHashTable *shells;   /* a process that the command forked -> the step that it became */
	GHashTable *outputs;  /* a step -> the file that was its stdout */
	bool is_agent;
	int64_t last_refused; /* the last step's process, if its exec was refused */
};

void steps_free(struct steps *steps)
{
	GHashTable *tables[] = { steps->origins, steps->starters, steps->refused, steps->shells,
				 steps->outputs };

	FOR_EACH(table, tables)
		g_hash_table_unref(*table);
	calls_clear(&steps->calls);
	g_free(steps);
}

const GPtrArray *steps_list(const struct steps *steps)
{
	return steps->calls.list;
}

bool steps_are_agents_account(const struct steps *steps)
{
	return g_hash_table_size(steps->calls.writers);
}

bool steps_are_cut_short(const struct steps *steps)
{
	return steps->calls.is_cut_short;
}

static const struct origin *origin_of(const struct steps *steps, int64_t program)
{
	static const struct origin unknown = { ROLE_ITSELF };

	return g_hash_table_lookup(steps->origins, GSIZE_TO_POINTER(program)) ?: &unknown;
}

static bool has(GHashTable *set, int64_t id)
{
	return g_hash_table_contains(set, GSIZE_TO_POINTER(id));
}

static bool is_housekeeping(const struct program_row *program, const struct origin *parent)
{
	return command_sets_shell_up(program) ||
	       (parent->role == ROLE_ITSELF && packs_name_has_role(program->name, "housekeeping"));
}

static void place_by_account(const struct steps *steps, const struct program_row *program,
			     const struct origin *parent, struct origin *origin)
{
	if (has(steps->calls.writers, program->id)) {
		*origin = (struct origin){ ROLE_ITSELF, parent->step, program->id };
		return;
	}
	if (parent->role == ROLE_COMMAND || parent->role == ROLE_HOUSEKEEPING)
		return;

	g_autofree char *label =
		command_script(program) ? g_strstrip(command_label(program)) : NULL;
	int step =
		label ? calls_with_command(&steps->calls, parent->writer, program->time, label) : 0;

	if (step) {
		origin->role = ROLE_COMMAND;
		origin->step = step;
	} else if (is_housekeeping(program, parent)) {
		origin->role = ROLE_HOUSEKEEPING;
		origin->step = 0;
	} else if (parent->role == ROLE_ITSELF && !has(steps->starters, program->id)) {
		origin->role = ROLE_HELPER;
		origin->step =
			calls_running(&steps->calls, parent->writer, program->time) ?: parent->step;
	}
}

/*
 * Returns its step, or 0 if there are too many. After a refused exec, a process tries the next
 * directory in PATH, and that is still the same step.
 */
static int add_command(struct steps *steps, const struct program_row *program)
{
	struct calls *calls = &steps->calls;
	bool is_refused = program->state == START_FAILED;
	bool goes_along_path = program->process == steps->last_refused;

	steps->last_refused = is_refused ? program->process : 0;
	if (goes_along_path) {
		((struct step *)calls->list->pdata[calls->list->len - 1])->failed = is_refused;
		return (int)calls->list->len;
	}
	if (calls->list->len >= MOST_STEPS) {
		calls->is_cut_short = true;
		return 0;
	}

	g_autofree char *label = command_label(program);
	struct step step = { (int)calls->list->len + 1,
			     .tool = "command",
			     .input = g_string_chunk_insert_const(calls->texts, label),
			     .began = program->time,
			     .status = -1,
			     .failed = is_refused };

	g_ptr_array_add(calls->list, g_memdup2(&step, sizeof(step)));
	return step.n;
}

/* A shell opens the files of a redirection itself: before it forks, or between that and the exec.
 */
static void note_redirections(struct steps *steps, const struct program_row *program,
			      const struct origin *parent, int step)
{
	if (program->process != parent->process)
		g_hash_table_insert(steps->shells, GSIZE_TO_POINTER(program->process),
				    GINT_TO_POINTER(step));
	if (program->output)
		g_hash_table_insert(
			steps->outputs, GINT_TO_POINTER(step),
			g_string_chunk_insert_const(steps->calls.texts, program->output));
}

static void place_without_account(struct steps *steps, const struct program_row *program,
				  const struct origin *parent, struct origin *origin)
{
	if (!parent->name || parent->role == ROLE_COMMAND || parent->role == ROLE_HOUSEKEEPING ||
	    (parent->role == ROLE_ITSELF &&
	     (parent->is_launcher ||
	      (program->process == parent->process && streq(program->name, parent->name) &&
	       !command_script(program)))))
		return;
	if (steps->is_agent && is_housekeeping(program, parent)) {
		origin->role = ROLE_HOUSEKEEPING;
	} else if (steps->is_agent && !command_script(program)) {
		origin->role = ROLE_HELPER;
	} else {
		origin->role = ROLE_COMMAND;
		origin->step = add_command(steps, program);
		if (origin->step)
			note_redirections(steps, program, parent, origin->step);
	}
}

static void place_program(const struct program_row *program, void *data)
{
	struct steps *steps = data;
	const struct origin *parent = origin_of(steps, program->parent);
	struct origin origin = *parent;

	if (program->state == START_FAILED && !has(steps->refused, program->id))
		return;
	if (steps_are_agents_account(steps))
		place_by_account(steps, program, parent, &origin);
	else
		place_without_account(steps, program, parent, &origin);
	if (origin.role != ROLE_ITSELF && parent->role == ROLE_ITSELF)
		origin.top = program->id;
	origin.process = program->process;
	origin.name = g_intern_string(program->name);
	origin.is_launcher = origin.role == ROLE_ITSELF && *program->argv &&
			     command_word(program->argv) != program->argv;
	g_hash_table_insert(steps->origins, GSIZE_TO_POINTER(program->id),
			    g_memdup2(&origin, sizeof(origin)));
}

static void take_parent(const struct program_row *program, void *id)
{
	*(int64_t *)id = program->parent;
}

static void find_starters(struct steps *steps, struct record *record)
{
	GHashTableIter each;
	void *writer;

	for (g_hash_table_iter_init(&each, steps->calls.writers);
	     g_hash_table_iter_next(&each, &writer, NULL);) {
		int64_t id = (int64_t)GPOINTER_TO_SIZE(writer);

		for (int depth = 0;
		     depth < DEEPEST_AGENT && record_program(record, id, take_parent, &id); depth++)
			g_hash_table_add(steps->starters, GSIZE_TO_POINTER(id));
	}
}

static void note_refused(const struct event *event, void *refused)
{
	if (event->started && !(event->flags & EVENT_PROBE))
		g_hash_table_add(refused, GSIZE_TO_POINTER(event->started));
}

/* A command that starts no other is the only step. */
static void add_whole(struct steps *steps)
{
	const struct session_info *session = steps->session;
	g_autofree char *line = text_join(session->command);
	struct step step = { 1,
			     .tool = "command",
			     .began = session->began,
			     .ended = session->ended,
			     .status = session->ended ? session->status : -1,
			     .failed = session->status };
	GHashTableIter each;
	void *origin;

	text_shorten(line, LONGEST_LABEL);
	step.input = g_string_chunk_insert(steps->calls.texts, line);
	g_ptr_array_add(steps->calls.list, g_memdup2(&step, sizeof(step)));
	for (g_hash_table_iter_init(&each, steps->origins);
	     g_hash_table_iter_next(&each, NULL, &origin);)
		*(struct origin *)origin = (struct origin){ ROLE_COMMAND, 1 };
}

int steps_read(struct record *record, struct steps **ret, struct error *err)
{
	g_autoptr(Steps) steps = g_new(struct steps, 1);
	g_autofree char *name = command_name(record_info(record)->command);

	*steps = (struct steps){
		record_info(record),
		.origins = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.starters = g_hash_table_new(NULL, NULL),
		.refused = g_hash_table_new(NULL, NULL),
		.shells = g_hash_table_new(NULL, NULL),
		.outputs = g_hash_table_new(NULL, NULL),
		.is_agent = agent_find(name),
	};

	int r = calls_read(record, &steps->calls, err)
			?: record_each_refusal(record, note_refused, steps->refused, err);

	find_starters(steps, record);
	r = r ?: record_each_program(record, place_program, steps, err);
	if (r < 0)
		return r;
	if (!steps->calls.list->len && !steps_are_agents_account(steps) && !steps->is_agent)
		add_whole(steps);
	*ret = g_steal_pointer(&steps);
	return 0;
}

const struct step *steps_find(const struct steps *steps, const char *number, struct error *err)
{
	const GPtrArray *list = steps->calls.list;
	guint64 n;

	if (list->len && g_ascii_string_to_unsigned(number, 10, 1, list->len, &n, NULL))
		return list->pdata[n - 1];
	error_set(err, -ENOENT, "session %s has %u step%s, and \"%s\" is not the number of one",
		  steps->session->id, list->len, text_plural(list->len), number);
	error_hint(err, -ENOENT, "`agenttrace report` lists the steps");
	return NULL;
}

/* Whether an agent would not do that for its own sake, as it calls its model or keeps its state. */
static bool is_for_the_user(const struct event *event, const struct dirs *dirs)
{
	const char *in_home = event->path ? path_after(event->path, dirs->home) : NULL;

	return (event->flags & EVENT_FLAGGED) ||
	       (event->path && path_is_within(event->path, dirs->project)) ||
	       (in_home && *in_home && in_home[1] != '.');
}

static int explain_by_account(const struct steps *steps, const struct origin *origin,
			      const struct event *event)
{
	const struct dirs *dirs = &steps->session->dirs;
	int step = calls_naming(&steps->calls, origin->writer, event, dirs);

	if (!step && origin->role == ROLE_ITSELF && is_for_the_user(event, dirs))
		step = calls_running(&steps->calls, origin->writer, event->time);
	return step ?: origin->step;
}

static int explain_redirection(const struct steps *steps, const struct event *event)
{
	int forked = GPOINTER_TO_INT(
		g_hash_table_lookup(steps->shells, GSIZE_TO_POINTER(event->process)));

	if (forked || !event->path || !op_changes_files(event->op))
		return forked;

	int next = (int)calls_count_begun(&steps->calls, event->time) + 1;

	return streq(g_hash_table_lookup(steps->outputs, GINT_TO_POINTER(next)), event->path) ? next
											      : 0;
}

int steps_explain(const struct steps *steps, const struct event *event)
{
	const struct origin *origin = origin_of(
		steps, has(steps->origins, event->started) ? event->started : event->program);

	if (origin->role == ROLE_COMMAND || origin->role == ROLE_HOUSEKEEPING ||
	    (origin->role == ROLE_HELPER && origin->step))
		return origin->step;
	if (steps_are_agents_account(steps))
		return explain_by_account(steps, origin, event);
	return explain_redirection(steps, event);
}

int steps_explain_edit(const struct steps *steps, const struct change_row *before)
{
	g_autofree char *path = g_build_filename(steps->session->dirs.project, before->path, NULL);

	return steps_explain(steps, &(struct event){ .time = before->time,
						     .process = before->process,
						     .program = before->program,
						     .op = OP_WRITE,
						     .path = path });
}

int64_t steps_top_of(const struct steps *steps, int64_t program)
{
	return origin_of(steps, program)->top;
}
