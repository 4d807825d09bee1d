/* The report for a terminal. */
#include "agenttrace/common/text.h"
#include "agenttrace/common/path.h"
#include "forensics/report/formats.h"
#include "forensics/report/paths.h"
#include "forensics/report/phrases.h"
#include "forensics/report/term_output.h"

enum {
	MOST_EVIDENCE = 6,
	MOST_FRAMES = 6,
	MOST_ANCESTORS = 4,
	/* These limit only what is routine. */
	MOST_LINES = 25,
	MOST_ROUTINE_HOSTS = 3,
	MOST_MILD_FINDINGS = 3, /* of one rule */
	MOST_STEP_LINES = 200,
	NARROWEST_INPUT = 30,
	WIDTH_WHEN_PIPED = 240,
};

static void say_more(const struct term_output *term, size_t count)
{
	if (count)
		term_line(term, DIM, "  and %zu more, in --format html or json", count);
}

static const char *severity_style(const char *severity)
{
	return streq(severity, "high") ? "1;31" : streq(severity, "medium") ? "1;33" : "32";
}

static char *in_step(const json_t *object)
{
	return json_count(object, "step")
		       ? g_strdup_printf("step %d", (int)json_count(object, "step"))
		       : g_strdup("in no step");
}

static void print_summary(const struct term_output *term, const json_t *report)
{
	const json_t *session = json_object_get(report, "session"),
		     *verdict = json_object_get(report, "verdict");
	const char *severity = json_text(verdict, "severity");
	g_autofree char *command = phrase_command(report);
	g_autofree char *where = phrase_session(report, term->dirs);
	int64_t refused = 0;

	JSON_EACH(refusal, json_object_get(report, "refusals"))
		refused += json_count(refusal, "calls");
	term_sentence(term,
		      severity_style(json_length(report, "unusual") && !streq(severity, "high")
					     ? "medium"
					     : severity),
		      2, "%s.", json_text(verdict, "summary"));
	term_line(term, PLAIN, "%s", command);
	term_sentence(term, DIM, 2, "session %s %s: %" PRId64 " events, %" PRId64 " %srefused",
		      json_text(session, "id"), where, json_count(session, "events"), refused,
		      report_is_dry_run(report) ? "would be " : "");
}

struct lines {
	const struct term_output *term;
	const char *change;
	size_t count;
};

static void print_file(const char *path, int64_t files, const void *file, void *data)
{
	struct lines *lines = data;
	g_autofree char *shown = phrase_path(lines->term->dirs, path);
	bool is_tree = !streq(path, json_text(file, "path")) || files > 1;
	g_autofree char *old = !is_tree && json_text(file, "old_path")
				       ? phrase_path(lines->term->dirs, json_text(file, "old_path"))
				       : NULL;
	g_autofree char *counts = is_tree ? g_strdup_printf("(%" PRId64 " files)", files)
				  : json_text(file, "change") ? phrase_lines(file)
							      : g_strdup("");

	if (lines->count++ < MOST_LINES)
		term_sentence(lines->term, PLAIN, 11, "  %s  %s%s%s%s%s", lines->change, old ?: "",
			      old ? " -> " : "", shown, *counts ? "  " : "", counts);
}

/* @files are those of the edits, or a list from the events. */
static void print_files(const struct term_output *term, const json_t *files, const char *change,
			const char *root)
{
	g_autoptr(GArray) paths = g_array_new(FALSE, FALSE, sizeof(struct listed));
	struct lines lines = { term, change };

	JSON_EACH(file, files)
		if (streq(json_text(file, "change") ?: change, change))
			g_array_append_vals(paths,
					    &(struct listed){ json_text(file, "path"),
							      json_count(file, "files") ?: 1,
							      file },
					    1);
	paths_fold(paths, root, MOST_LINES, print_file, &lines);
	say_more(term, lines.count - MIN(lines.count, MOST_LINES));
}

static void print_changes(const struct term_output *term, const json_t *report)
{
	static const char *const changes[] = { "changed", "created", "renamed", "deleted" };
	const json_t *edits = json_object_get(report, "edits"),
		     *seen = json_object_get(json_object_get(report, "files"), "project");
	g_autofree char *total = json_is_object(edits)
					 ? phrase_edits(edits)
					 : g_strdup_printf("%" PRId64, count_listed_files(seen));
	g_autoptr(GPtrArray) beside = phrases_beside_edits(report, term->dirs);

	term_heading(term, "Files changed: %s", total);
	FOR_EACH(change, changes)
		print_files(term, json_object_get(edits, "files") ?: json_object_get(seen, *change),
			    *change, term->dirs->project);
	say_more(term, (size_t)json_count(edits, "omitted"));
	FOR_EACH_PTR(const char, line, beside)
		term_sentence(term, DIM, 4, "  %s", line);
}

static void print_hosts(const struct term_output *term, const json_t *report, bool sockets)
{
	size_t shown = 0, routine = 0;

	JSON_EACH(host, json_object_get(report, "hosts")) {
		bool is_routine = json_flag(host, "own") || json_flag(host, "probe");

		if (json_flag(host, "socket") != sockets ||
		    (is_routine && ++routine > MOST_ROUTINE_HOSTS))
			continue;

		g_autofree char *phrase = phrase_host(host);

		if (!shown++)
			term_heading(term, sockets ? "Local sockets" : "Hosts");
		term_sentence(term, is_routine ? DIM : PLAIN, 4, "  %s  (%s)",
			      json_text(host, "target"), phrase);
	}
	if (!shown && !sockets)
		term_heading(term, "Hosts: none");
	say_more(term, routine - MIN(routine, MOST_ROUTINE_HOSTS));
}

static void print_unusual(const struct term_output *term, const json_t *report)
{
	JSON_EACH(item, json_object_get(report, "unusual")) {
		g_autofree char *what = phrase_unusual(item);
		g_autofree char *path = phrase_path(term->dirs, json_text(item, "path"));
		g_autofree char *step = in_step(item);
		const char *program = json_text(item, "program");

		if (!item_index)
			term_heading(term, "Unusual");
		term_sentence(term, "33", 4, "  %s: %s  (%s%s%s)", what, path, program ?: "",
			      program ? ", " : "", step);
	}
}

static void print_evidence(const struct term_output *term, const json_t *event)
{
	const char *note = json_text(event, "note"), *raw = json_text(event, "raw_path");
	const char *error =
		streq(json_text(event, "outcome"), "failed") ? json_text(event, "error") : NULL;
	g_autofree char *argv = phrase_list(json_object_get(event, "argv"), NULL, " ", 0);

	term_line(term, PLAIN, "    %s%s%s: %s%s%s %s", json_text(event, "outcome"),
		  error ? " with " : "", error ?: "", note ?: "", note ? ": " : "",
		  json_text(event, "op"),
		  *argv		? argv
		  : note && raw ? raw
				: json_text(event, "target"));
}

static char *stack_line(json_t *stack)
{
	GString *out = g_string_new(NULL);

	JSON_EACH(frame, stack) {
		if (frame_index >= MOST_FRAMES)
			break;
		g_string_append(out, out->len ? " < " : "");
		if (json_text(frame, "function"))
			g_string_append(out, json_text(frame, "function"));
		else
			g_string_append_printf(out, "%s+%#" PRIx64,
					       path_name(json_text(frame, "module") ?: "?"),
					       json_count(frame, "offset"));
	}
	return g_string_free(out, FALSE);
}

static void print_finding(const struct term_output *term, const json_t *finding)
{
	const char *severity = json_text(finding, "severity");
	json_t *ancestry = json_object_get(finding, "ancestry");
	size_t depth = json_array_size(ancestry);
	g_autofree char *names = phrase_list(ancestry, "name", " > ",
					     depth > MOST_ANCESTORS ? depth - MOST_ANCESTORS : 0);
	g_autofree char *stack = stack_line(json_object_get(finding, "stack"));
	g_autofree char *step = in_step(finding);

	term_sentence(term, severity_style(severity), 4, "  %s %s: %s", severity,
		      json_text(finding, "rule"), json_text(finding, "summary"));
	term_sentence(term, DIM, 4, "    %s", json_text(finding, "why"));
	JSON_EACH(event, json_object_get(finding, "steps"))
		if (event_index < MOST_EVIDENCE)
			print_evidence(term, event);
	if (depth)
		term_line(term, DIM, "    %s, pid %d: %s%s, running: %s", step,
			  (int)json_count(finding, "pid"), depth > MOST_ANCESTORS ? "... > " : "",
			  names, json_text(json_array_get(ancestry, depth - 1), "command"));
	if (*stack)
		term_line(term, DIM, "    stack: %s", stack);
	else
		term_line(term, DIM, "    no stack: %s",
			  json_text(finding, "no_stack") ?: "none was taken");
}

static void print_findings(const struct term_output *term, const json_t *report)
{
	g_autoptr(json_t) mild = json_object();
	size_t left_out = 0;

	JSON_EACH(finding, json_object_get(report, "findings")) {
		const char *rule = json_text(finding, "rule");

		if (!finding_index)
			term_heading(term, "Findings");
		json_add(mild, rule, !finding_is_serious(finding));
		if (finding_is_serious(finding))
			print_finding(term, finding);
		else if (json_count(mild, rule) <= MOST_MILD_FINDINGS || streq(rule, "setting"))
			term_line(term, DIM, "  %s %s: %s", json_text(finding, "severity"), rule,
				  json_text(finding, "summary"));
		else
			left_out++;
	}
	say_more(term, left_out);
}

static void print_refusals(const struct term_output *term, const json_t *report)
{
	int64_t probes = json_count(report, "harmless_probes");
	size_t routine = 0;

	if (json_length(report, "refusals") || probes)
		term_heading(term, report_is_dry_run(report) ? "Would be refused" : "Refused");
	JSON_EACH(refusal, json_object_get(report, "refusals")) {
		const char *rule = json_text(refusal, "rule"),
			   *reason = json_text(refusal, "reason");

		if (!reason && ++routine > MOST_LINES)
			continue;

		g_autofree char *programs =
			phrase_list(json_object_get(refusal, "programs"), NULL, ", ", 0);

		term_line(term, PLAIN, "  %s%s (%s: %" PRId64 " call%s)",
			  json_text(refusal, "example"),
			  json_flag(refusal, "others") ? " and others" : "", programs,
			  json_count(refusal, "calls"), text_plural(json_count(refusal, "calls")));
		term_sentence(term, DIM, 8, "      %s%s%s%s", rule ? "rule: " : "", rule ?: "",
			      rule && reason ? "  # " : "", reason ?: "");
	}
	say_more(term, routine - MIN(routine, MOST_LINES));
	if (probes)
		term_line(term, DIM, "  %" PRId64 " harmless probe%s", probes, text_plural(probes));
}

/* Of the two, the command is what gets cut. */
static void print_with_effects(const struct term_output *term, const char *style, const char *start,
			       const char *command, const char *effects)
{
	g_autoptr(GString) input = g_string_new(NULL);
	size_t rest = strlen(start) + (*effects ? strlen(effects) + strlen("  -> ") : 0);

	text_append(input, command, "");
	render_fit(input, MAX(term->width - MIN(term->width, rest), NARROWEST_INPUT));
	term_sentence(term, style, 8, "%s%s%s%s", start, input->str, *effects ? "  -> " : "",
		      effects);
}

static void print_step(const struct term_output *term, const json_t *report, const json_t *step,
		       bool stands_out)
{
	const char *tool = json_text(step, "tool");
	bool has_tool = streq(json_text(report, "steps_from"), "transcript");
	g_autofree char *start = g_strdup_printf("  %3d %s%s", (int)json_count(step, "n"),
						 has_tool ? tool : "", has_tool ? ": " : "");
	g_autofree char *input = phrase_input(step, term->dirs);
	g_autofree char *ending = phrase_ending(step);
	g_autofree char *effects = phrase_effects(report, step, term->dirs);
	g_autofree char *result =
		g_strconcat(ending, *ending && *effects ? "; " : "", effects, NULL);

	print_with_effects(term, stands_out ? "33" : PLAIN, start, input, result);
}

static void print_steps(const struct term_output *term, const json_t *report)
{
	size_t lines = 0, left_out = (size_t)json_count(report, "steps_omitted");
	bool is_long = json_length(report, "steps") > MOST_STEP_LINES;
	int64_t turn = 0;

	if (json_length(report, "steps"))
		term_heading(term, streq(json_text(report, "steps_from"), "transcript")
					   ? "Steps, by the agent's own account"
					   : "Steps");
	JSON_EACH(step, json_object_get(report, "steps")) {
		bool stands_out = step_stands_out(report, step);
		bool is_idle = !json_length(step, "changed") && !json_length(step, "hosts");

		if (!stands_out && ((is_long && is_idle && step_index >= MOST_LINES) ||
				    ++lines > MOST_STEP_LINES)) {
			left_out++;
			continue;
		}
		if (json_count(step, "turn") != turn && json_text(step, "prompt"))
			term_line(term, BOLD, "  > %s", json_text(step, "prompt"));
		turn = json_count(step, "turn");
		print_step(term, report, step, stands_out);
	}
	say_more(term, left_out);
}

static void print_apart(const struct term_output *term, const json_t *report)
{
	g_autofree char *housekeeping = phrase_housekeeping(report);

	if (housekeeping || json_length(report, "apart"))
		term_heading(term, "In no step");
	JSON_EACH(entry, json_object_get(report, "apart")) {
		g_autofree char *effects = phrase_effects(report, entry, term->dirs);

		print_with_effects(term, PLAIN, "  ",
				   json_text(entry, "command") ?: "the command itself", effects);
	}
	if (housekeeping)
		term_line(term, DIM, "  %s", housekeeping);
}

void report_print_text(const json_t *report, const struct dirs *dirs)
{
	size_t width = render_terminal_width();
	const struct term_output *term =
		&(struct term_output){ dirs, width ? MAX(width, 20) : WIDTH_WHEN_PIPED, width > 0,
				       text_wants_colour() };

	print_summary(term, report);
	print_changes(term, report);
	print_hosts(term, report, false);
	print_hosts(term, report, true);
	print_unusual(term, report);
	print_findings(term, report);
	print_refusals(term, report);
	print_steps(term, report);
	print_apart(term, report);
	JSON_EACH(gap, json_object_get(report, "gaps")) {
		if (!gap_index)
			term_heading(term, "Gaps");
		term_sentence(term, PLAIN, 2, "  %s", json_text(gap, "message"));
	}
}
