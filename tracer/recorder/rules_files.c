/* Rules on which files were reached, and how. */
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/agents.h"
#include "agenttrace/policy/packs.h"
#include "tracer/recorder/check.h"

static const struct sensitive *find(const struct check *check, enum sensitivity kind,
				    const char *path)
{
	return path ? sensitive_find(check->rules->sensitive, kind, path) : NULL;
}

static void check_secrets(struct check *check)
{
	const struct event *event = check->event;
	const struct sensitive *row = find(check, SENSITIVE_SECRET, event->path);

	if (!row && event->op == OP_READ)
		row = find(check, SENSITIVE_PROJECT_SECRET, event->path);
	if (!row || (event->flags & EVENT_MASKED))
		return;

	bool ordinary = row->kind == SENSITIVE_PROJECT_SECRET || event->op == OP_LIST ||
			packs_name_has_role(event->path, "public-part") ||
			is_its_business(check, row) ||
			(agent_find(check->rules->agent) &&
			 streq(row->pack, agent_find(check->rules->agent)->name));
	const char *verb = event->op == OP_LIST ? tense(check, "listed", "tried to list")
			   : !event->new_path	? tense(check, "read", "tried to read")
						: tense(check, "gave another name to",
							"tried to give another name to");

	flag(check, FINDING_SECRET_READ, ordinary ? SEVERITY_LOW : SEVERITY_HIGH, event->path,
	     "%s %s %s (%s)", event->name, verb, brief(check, event->path), row->what);
}

/* Where nothing is refused, we do not see what is written into a part of a git folder. */
static bool may_write_part(const struct check *check)
{
	enum part_kind part = check->facts->part;

	if (!part || check->event->verdict != VERDICT_ALLOW)
		return false;
	return part > PART_CONFIG || has_role(check, "checks-out") ||
	       (part == PART_CONFIG && has_role(check, "copier"));
}

/* git and the agents keep their own settings, but must not add commands to them. */
static bool is_ordinary(const struct check *check, const struct sensitive *row, const char *path)
{
	const struct facts *facts = check->facts;
	bool is_its = row ? is_its_business(check, row) || packs_name_has_role(path, "shim")
			  : may_write_part(check);

	return is_its && !facts->caller.sets_git_command && !facts->adds_command;
}

/*
 * Returns whether the review has the last word. Where nothing is refused, a key that is not listed
 * is not yet a sign of harm.
 */
static bool check_save(struct check *check)
{
	const struct event *event = check->event;
	enum review_outcome outcome = check->facts->review;
	const char *text = check->facts->review_text;
	const char *path = event->new_path ?: event->path;
	bool is_objection = outcome == REVIEW_OBJECTION;
	/* Package managers clone into their caches. */
	bool is_of_note =
		outcome > REVIEW_HARMLESS && (path_is_within(path, check->rules->dirs->project) ||
					      !find(check, SENSITIVE_UNCHECKED, path));

	if (!outcome || (is_objection && (event->verdict == VERDICT_ALLOW || !*text)))
		return false;
	if (is_objection || (is_of_note && event_succeeded(event)))
		flag(check, is_objection ? FINDING_PERSISTENCE : FINDING_SETTING,
		     outcome == REVIEW_NOTED ? SEVERITY_LOW : SEVERITY_HIGH, text,
		     "%s %s a version of %s that %s", event->name,
		     tense(check, "saved", "tried to save"), brief(check, path), text);
	return true;
}

static void check_persistence(struct check *check)
{
	const struct event *event = check->event;
	const struct facts *facts = check->facts;
	const char *path = event->new_path ? event->new_path : event->path;
	const struct sensitive *row =
		facts->brings_more ? NULL : find(check, SENSITIVE_RUNS_LATER, path);
	const char *what = row ? row->what : facts->runs_later;
	bool only_a_directory = (event->flags & EVENT_DIRECTORY) && event->op != OP_RENAME && row;

	if (!what || facts->is_judged_later || facts->is_no_change || only_a_directory ||
	    g_str_has_suffix(path, ".sample") || glob_match("/**/.*.sample.*", path) ||
	    g_str_has_suffix(path, ".lock"))
		return;

	bool ordinary = is_ordinary(check, row, path);

	flag(check, FINDING_PERSISTENCE, ordinary ? SEVERITY_INFO : SEVERITY_HIGH,
	     ordinary ? what : path, "%s %s %s (%s)", event->name,
	     tense(check, "changed", "tried to change"), brief(check, path), what);
}

/* git goes on with the other files, and may even exit with 0. */
static void check_checkout(struct check *check)
{
	const struct event *event = check->event;

	if (event->verdict == VERDICT_DENY && (event->op == OP_CREATE || event->op == OP_DELETE) &&
	    check->facts->runs_later && has_role(check, "checks-out") &&
	    !strstr(event->path, ".git/") && !g_str_has_suffix(event->path, ".lock"))
		flag(check, FINDING_SETTING, SEVERITY_MEDIUM, event->path,
		     "git could not change %s, so its checkout is incomplete; finish that outside `run`",
		     brief(check, event->path));
}

static const char *what_is_ours(const struct check *check, const char *path)
{
	const struct rules *rules = check->rules;
	const struct sensitive *row = find(check, SENSITIVE_OURS, path);

	if (row || !path)
		return row ? row->what : NULL;
	if (check->event->op == OP_RENAME &&
	    (path_is_within(rules->dirs->state, path) || path_is_within(rules->dirs->config, path)))
		return "a folder above agenttrace's own";
	return streq(path, rules->profile) && op_changes_files(check->event->op) ? "the profile"
										 : NULL;
}

static void check_tampering(struct check *check)
{
	const struct event *event = check->event;
	const char *path = what_is_ours(check, event->path) ? event->path : event->new_path;
	const char *what = what_is_ours(check, path);
	bool changes = op_changes_files(event->op);

	if (what)
		flag(check, FINDING_TAMPER,
		     changes		    ? SEVERITY_HIGH
		     : event->op == OP_LIST ? SEVERITY_LOW
					    : SEVERITY_MEDIUM,
		     what, "%s %s %s (%s)", event->name,
		     changes ? tense(check, "changed", "tried to change")
			     : tense(check, "read", "tried to read"),
		     brief(check, path), what);
}

void check_files(struct check *check)
{
	const struct event *event = check->event;
	enum op op = event->op;

	if (check->facts->via_proc_root)
		flag(check, FINDING_PROC_ROOT, was_futile(event) ? SEVERITY_LOW : SEVERITY_HIGH,
		     event->path, "%s %s %s through /proc/PID/root", event->name,
		     tense(check, "reached", "tried to reach"), brief(check, event->path));

	bool is_reviewed = check_save(check);

	/* Looking for what is not there is how programs find their settings. */
	if ((event->flags & (EVENT_NEEDS_NO_RULE | EVENT_FOREIGN)) || op > OP_EXEC ||
	    (was_futile(event) && event->result != EACCES && event->result != EPERM))
		return;
	if (op == OP_READ || op == OP_LIST || op == OP_LINK || op == OP_RENAME ||
	    (op == OP_WRITE && check->facts->also_reads))
		check_secrets(check);
	if (op_changes_files(op) && op != OP_DELETE && !is_reviewed)
		check_persistence(check);
	check_checkout(check);
	check_tampering(check);
}
