#include <signal.h>
#include <stdlib.h>

#include "agenttrace/common/text.h"
#include "agenttrace/forensics/changes.h"
#include "cli/cli.h"

static gboolean show_stat;
static gboolean no_pager;
static char *colour;
static char *step_number;

static const GOptionEntry options[] = {
	OPTION_FLAG("stat", 0, &show_stat, "Count the changed lines of each file"),
	OPTION_STEP(&step_number, "Only what this step of the report changed"),
	OPTION_FLAG("no-pager", 0, &no_pager, "Do not page the output"),
	OPTION_TEXT("color", 0, &colour, "WHEN", "auto (the default), always or never"),
	{ 0 },
};

static FILE *open_pager(void)
{
	const char *pager = g_getenv("GIT_PAGER") ?: g_getenv("PAGER");
	g_autofree char *less = pager ? NULL : g_find_program_in_path("less");

	if (no_pager || !isatty(STDOUT_FILENO) || !*(pager ?: less ?: ""))
		return NULL;
	setenv("LESS", "FRX", false);
	/* NOLINTNEXTLINE(cert-env33-c): the user's own shell command, as with git */
	FILE *pipe = popen(pager ?: "less", "w");

	signal(SIGPIPE, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	return pipe;
}

static int run(char **operands)
{
	static const char *const whens[] = { "auto", "always", "never" };
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(Record) record = NULL;
	g_autoptr(Changes) whole = NULL;
	const struct step *step = NULL;
	struct error err;
	int when = cli_choose("--color", colour ?: "auto", whens, G_N_ELEMENTS(whens), &err);

	if (when < 0 || cli_open_record_among(&operands, true, &record, &err) < 0 ||
	    changes_read_with_step(record, step_number, &whole, &step, &err) < 0)
		return cli_fail(&err);

	g_autoptr(Changes) part = step ? changes_of_step(whole, step->n) : NULL;
	struct changes *changes = part ?: whole;

	if (changes_select(changes, operands, &err) < 0)
		return cli_fail(&err);

	struct diff_style style = { show_stat, when == 1 || (when == 0 && text_wants_colour()),
				    isatty(STDOUT_FILENO) };
	FILE *pager = open_pager();
	int r = changes_diff(changes, style, pager ?: stdout, notes, &err);

	if (pager)
		pclose(pager);
	fflush(stdout);
	if (step && !changes_has_step(whole, step->n))
		say("step %d changed nothing in the project", step->n);
	if (changes_undone_from(whole) > 1)
		say("this is what the session did; its steps from %d on have been undone since",
		    changes_undone_from(whole));
	FOR_EACH_PTR(const char, note, notes)
		say("%s", note);
	return r < 0 ? cli_fail(&err) : 0;
}

const struct command command_diff = {
	.name = "diff",
	.operands = "[SESSION] [PATH...]",
	.summary = "Show what a session changed in its project, as a patch",
	.examples = "  agenttrace diff --stat\n"
		    "  agenttrace diff --step 3\n"
		    "  agenttrace diff src > changes.patch",
	.options = options,
	.run = run,
	.most_operands = ANY_NUMBER,
};
