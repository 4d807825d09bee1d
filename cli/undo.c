#include "agenttrace/forensics/changes.h"
#include "cli/cli.h"

enum {
	MOST_LINES = 40,
};

static gboolean yes;
static gboolean force;
static char *step_number;

static const GOptionEntry options[] = {
	OPTION_FLAG("yes", 'y', &yes, "Do not ask"),
	OPTION_STEP(&step_number, "Only this step of the report, and the later ones"),
	OPTION_FLAG("force", 0, &force,
		    "Undo the files that conflict too, and keep what they held"),
	{ 0 },
};

static bool has_conflicts(const struct undo_plan *plan, const struct session_info *session)
{
	if (!plan->conflicts->len)
		return false;
	say("nothing was undone, because %s:",
	    session->closed ? "something else has changed these too, and the changes do not merge"
			    : "the record was never closed, and these may hold later work");
	cli_say_some(plan->conflicts, plan->conflicts->len, "");
	say("hint: name the paths to undo, or give --force, which keeps what it replaces");
	return true;
}

static int carry_out(struct changes *changes, const struct session_info *session,
		     struct undo_plan *plan)
{
	g_autofree char *kept = NULL;
	struct error err;

	/* Plan again, as files may have changed while we waited for the user's answer. */
	if (!yes && changes_plan_undo(changes, force, plan, &err) < 0)
		return cli_fail(&err);
	if (has_conflicts(plan, session))
		return 1;

	int r = changes_undo(changes, &kept, &err);

	if (kept)
		say("what was replaced is in %s", kept);
	if (r < 0)
		return cli_fail(&err);
	say(plan->not_kept->len ? "undone, but for the files named above" : "undone");
	return 0;
}

static int run(char **operands)
{
	g_autoptr(Record) record = NULL;
	g_autoptr(Changes) whole = NULL;
	const struct step *first = NULL;
	struct error err;

	if (cli_open_record_among(&operands, false, &record, &err) < 0 ||
	    changes_read_with_step(record, step_number, &whole, &first, &err) < 0)
		return cli_fail(&err);

	const struct session_info *session = record_info(record);

	if (session->running) {
		say("nothing was undone: session %s is still running", session->id);
		return 1;
	}

	if (first && changes_undone_from(whole) && first->n > changes_undone_from(whole)) {
		say("nothing to undo: the steps from %d on have been undone already",
		    changes_undone_from(whole));
		return 0;
	}

	g_autoptr(Changes) changes = changes_to_undo(whole, first);
	g_autofree char *from = first ? g_strdup_printf(" from step %d on", first->n) : NULL;
	AUTO_UNDO_PLAN struct undo_plan plan = { 0 };

	if (changes_select(changes, operands, &err) < 0 ||
	    changes_plan_undo(changes, force, &plan, &err) < 0)
		return cli_fail(&err);
	if (has_conflicts(&plan, session))
		return 1;
	say(plan.steps->len ? "to undo session %s%s in %s:"
			    : "nothing to undo of session %s%s in %s",
	    session->id, from ?: "", session->dirs.project);
	cli_say_some(plan.steps, MOST_LINES, "`agenttrace diff --stat`");
	if (plan.not_kept->len)
		say("this cannot be undone:");
	cli_say_some(plan.not_kept, MOST_LINES, "`agenttrace diff`");
	if (!plan.steps->len)
		return 0;
	if (yes || cli_confirm("Go ahead?"))
		return carry_out(changes, session, &plan);
	say("nothing was undone");
	return 1;
}

const struct command command_undo = {
	.name = "undo",
	.operands = "[SESSION] [PATH...]",
	.summary = "Take back what a session changed in its project",
	.examples = "  agenttrace undo\n"
		    "  agenttrace undo --step 3\n"
		    "  agenttrace undo --yes src/main.c",
	.options = options,
	.run = run,
	.most_operands = ANY_NUMBER,
};
