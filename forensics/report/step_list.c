/* What each step did, and what was done that no step explains. */
#include "agenttrace/common/path.h"
#include "forensics/labels.h"
#include "forensics/report/parts.h"
#include "forensics/report/paths.h"
#include "forensics/report/touched.h"

enum {
	MOST_PATHS = 50000, /* that are followed, in all steps */
	MOST_LISTED = 100,  /* in each list of a step */
	MOST_ROUTINE_STEPS = 2000,
	MOST_STEPS = 6000, /* but for those with a finding, or something unusual */
	MOST_APART = 1000,
};

struct effects {
	int64_t events;
	GHashTable *fates; /* these are made on first need */
	json_t *hosts;
	json_t *refusals;
	json_t *findings;
	bool is_apart;
	bool is_unusual;
	bool is_cut;
};

struct step_list {
	struct report *report;
	struct effects *of_steps; /* from 1 */
	GTree *apart;		  /* top-level program -> struct effects */
	int64_t room;
	struct effects *current; /* those that the event in hand adds to */
};

static void effects_clear(struct effects *effects)
{
	g_clear_pointer(&effects->fates, g_hash_table_unref);
	json_decref(effects->hosts);
	json_decref(effects->refusals);
	json_decref(effects->findings);
}

static void effects_free(void *effects)
{
	effects_clear(effects);
	g_free(effects);
}

static int compare_programs(const void *a, const void *b, void *unused)
{
	return (a > b) - (a < b);
}

static void *start(struct report *report)
{
	struct step_list list = { report,
				  g_new0(struct effects, steps_list(report->steps)->len + 1),
				  g_tree_new_full(compare_programs, NULL, NULL, effects_free),
				  MOST_PATHS };

	return g_memdup2(&list, sizeof(list));
}

static struct effects *effects_apart(struct step_list *list, int64_t program)
{
	void *top = GSIZE_TO_POINTER(steps_top_of(list->report->steps, program));
	struct effects *effects = g_tree_lookup(list->apart, top);

	if (!effects)
		g_tree_insert(list->apart, top, effects = g_new0(struct effects, 1));
	effects->is_apart = true;
	return effects;
}

/* An agent and its helpers keep their state in hidden folders, and git notes things in its own. */
static bool is_housekeeping(const struct dirs *dirs, const char *path)
{
	if (path_is_within(path, dirs->project))
		return strstr(path, "/.git/");
	return g_str_has_prefix(path_after(path, dirs->home) ?: "", "/.") ||
	       path_is_within(path, "/run");
}

static void note_change(const char *path, struct fate touch, void *data)
{
	struct step_list *list = data;
	const struct report *report = list->report;
	const struct dirs *dirs = &report->session->dirs;
	struct effects *effects = list->current;

	if (dirs_is_temporary(dirs, path))
		return;
	/* For a step, the kept copies tell better what became of the project's files. */
	if (effects->is_apart ? is_housekeeping(dirs, path)
			      : report->step_edits && path_is_within(path, dirs->project))
		return;
	effects->fates = effects->fates ?: string_table_new(g_free);
	effects->is_cut |= !fates_note(effects->fates, path, touch, &list->room);
}

static void add_text(struct effects *effects, json_t **texts, char *text)
{
	*texts = *texts ?: json_array();
	effects->is_cut |= !json_add_once(*texts, text, MOST_LISTED);
	g_free(text);
}

static void add(void *state, const struct event *event, int step)
{
	struct step_list *list = state;
	const struct dirs *dirs = &list->report->session->dirs;
	struct effects *effects = list->current =
		step ? &list->of_steps[step]
		     : effects_apart(list, event->started ?: event->program);

	effects->events++;
	if (event->verdict != VERDICT_ALLOW && !(event->flags & EVENT_PROBE))
		add_text(effects, &effects->refusals, event_describe(dirs, event));
	if (event->op == OP_CONNECT && event->addr && event->verdict != VERDICT_DENY &&
	    event_reaches_out(event) && !(event->flags & EVENT_NEEDS_NO_RULE))
		add_text(effects, &effects->hosts, event_target(dirs, event));
	if (event->op != OP_READ)
		event_each_touch(event, note_change, list);
}

static void add_changed(const char *path, int64_t amount, const void *unused, void *changed)
{
	json_array_append_new(changed, json_bytes(path));
}

static json_t *list_changed(const struct dirs *dirs, const struct effects *effects,
			    const json_t *edits)
{
	json_t *changed = json_array();

	JSON_EACH(file, json_object_get(edits, "files")) {
		json_array_append(changed, json_object_get(file, "old_path"));
		json_array_append(changed, json_object_get(file, "path"));
	}
	json_array_extend(changed, json_object_get(edits, "ignored"));
	for (int in_project = true; effects->fates && in_project >= 0; in_project--) {
		g_autoptr(GArray) paths = g_array_new(FALSE, FALSE, sizeof(struct listed));
		GHashTableIter each;
		void *path, *fate;

		for (g_hash_table_iter_init(&each, effects->fates);
		     g_hash_table_iter_next(&each, &path, &fate);)
			if (path_is_within(path, dirs->project) == in_project &&
			    !fate_is_temporary(fate, path, dirs))
				g_array_append_vals(paths, &(struct listed){ path, 1 }, 1);
		paths_fold(paths, in_project ? dirs->project : dirs->home,
			   in_project ? MOST_LISTED : MOST_LISTED / 10, add_changed, changed);
	}
	return changed;
}

static json_t *or_empty(json_t *list)
{
	return json_incref(list) ?: json_array();
}

/* Returns NULL if it had no effects, unless @is_wanted anyway. */
static json_t *describe_effects(struct report *report, const struct effects *effects, json_t *edits,
				bool is_wanted)
{
	g_autoptr(json_t) changed = list_changed(&report->session->dirs, effects, edits);

	if (!is_wanted && !json_array_size(changed) && !effects->hosts && !effects->refusals &&
	    !effects->findings)
		return NULL;
	report->omitted += effects->is_cut;
	return json_pack("{sO so so so sI}", "changed", changed, "hosts", or_empty(effects->hosts),
			 "refusals", or_empty(effects->refusals), "findings",
			 or_empty(effects->findings), "events", (json_int_t)effects->events);
}

static void note_finding(struct effects *effects, size_t index)
{
	effects->findings = effects->findings ?: json_array();

	const json_t *last =
		json_array_get(effects->findings, json_array_size(effects->findings) - 1);

	if (!last || json_integer_value(last) != (json_int_t)index)
		json_array_append_new(effects->findings, json_integer((json_int_t)index));
}

static void note_findings(struct step_list *list)
{
	JSON_EACH(finding, json_object_get(list->report->json, "findings"))
		JSON_EACH(event, json_object_get(finding, "steps"))
			note_finding(&list->of_steps[json_count(event, "step")], finding_index);
	JSON_EACH(item, json_object_get(list->report->json, "unusual"))
		list->of_steps[json_count(item, "step")].is_unusual = true;
}

static json_t *describe_step(const struct step *step)
{
	return json_pack("{si so so so so so so so sb}", "n", step->n, "turn",
			 json_step(step->turn), "prompt", json_bytes(step->prompt), "tool",
			 json_bytes(step->tool), "input", json_bytes(step->input), "began",
			 json_time(step->began), "ended", json_time(step->ended), "status",
			 step->status < 0 ? json_null() : json_integer(step->status), "failed",
			 step->failed);
}

static void list_steps(struct step_list *list)
{
	struct report *report = list->report;
	const GPtrArray *steps = steps_list(report->steps);
	json_t *listed = json_array();

	FOR_EACH_PTR(const struct step, step, steps) {
		const struct effects *effects = &list->of_steps[step->n];
		json_t *edits = json_array_get(report->step_edits, (size_t)step->n);
		bool matters = effects->findings || effects->is_unusual;
		json_t *done = matters || json_array_size(listed) < MOST_STEPS
				       ? describe_effects(report, effects, edits,
							  matters || step->n <= MOST_ROUTINE_STEPS)
				       : NULL;
		json_t *entry = done ? describe_step(step) : NULL;

		if (!entry)
			continue;
		json_object_update_new(entry, done);
		json_object_set(entry, "edits", edits ?: json_null());
		json_array_append_new(listed, entry);
	}
	json_object_set_new(report->json, "steps", listed);
	json_object_set_new(report->json, "steps_omitted",
			    json_integer((json_int_t)(steps->len - json_array_size(listed))));
}

static void take_name(const struct program_row *program, void *names)
{
	json_add_name(names, program->name);
}

static void list_apart(const struct step_list *list)
{
	struct report *report = list->report;
	json_t *apart = json_array(),
	       *routine = json_pack("{si si s[]}", "commands", 0, "events", 0, "programs");

	for (GTreeNode *node = g_tree_node_first(list->apart); node;
	     node = g_tree_node_next(node)) {
		int64_t top = (int64_t)GPOINTER_TO_SIZE(g_tree_node_key(node));
		const struct effects *effects = g_tree_node_value(node);
		g_autoptr(json_t) entry = describe_effects(report, effects, NULL, false);
		g_autofree char *command = entry ? command_label_of(report->record, top) : NULL;

		if (!entry) {
			json_add(routine, "commands", top != 0);
			json_add(routine, "events", effects->events);
			record_program(report->record, top, take_name,
				       json_object_get(routine, "programs"));
		} else if (json_array_size(apart) < MOST_APART) {
			json_object_set_new(entry, "command", json_bytes(command));
			json_object_del(entry, "findings");
			json_array_append(apart, entry);
		} else {
			report->omitted++;
		}
	}
	json_object_set_new(report->json, "apart", apart);
	json_object_set_new(report->json, "housekeeping", routine);
}

static void finish(void *state)
{
	g_autofree struct step_list *list = state;

	note_findings(list);
	list_steps(list);
	list_apart(list);
	for (guint n = 0; n <= steps_list(list->report->steps)->len; n++)
		effects_clear(&list->of_steps[n]);
	g_free(list->of_steps);
	g_tree_unref(list->apart);
}

const struct event_part steps_part = { start, add, finish };
