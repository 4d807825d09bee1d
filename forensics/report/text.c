/* The report for a terminal. */
#include <inttypes.h>

#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "forensics/report/model.h"
#include "forensics/report/term_output.h"

enum {
	MOST_FINDINGS = 30,
	MOST_STEPS = 6,
	MOST_FRAMES = 6,
	MOST_ANCESTORS = 4,
	MOST_LINES = 25,
	MOST_COMMAND_LINES = 80,
	WIDTH_WHEN_PIPED = 240,
};

static void say_more(const struct term_output *term, size_t total, size_t shown)
{
	if (total > shown)
		term_line(term, DIM, "  and %zu more, in --format html or json", total - shown);
}

static const char *severity_style(const char *severity)
{
	return streq(severity, "high") ? "1;31" : streq(severity, "medium") ? "1;33" : "32";
}

static char *joined(json_t *texts, const char *key, const char *separator, size_t first)
{
	GString *out = g_string_new(NULL);

	JSON_EACH(item, texts)
		if (item_index >= first)
			g_string_append_printf(out, "%s%s", out->len ? separator : "",
					       key ? json_text(item, key)
						   : json_string_value(item));
	return g_string_free(out, FALSE);
}

static void print_summary(const struct term_output *term, const json_t *report)
{
	const json_t *session = json_object_get(report, "session"),
		     *verdict = json_object_get(report, "verdict");
	g_autofree char *command = joined(json_object_get(session, "command"), NULL, " ", 0);
	g_autofree char *where = dirs_abbreviate(&(struct dirs){ term->dirs->home },
						 json_text(session, "cwd") ?: "?");
	g_autofree char *ending =
		json_text(session, "ended")
			? g_strdup_printf("exit %d", (int)json_count(session, "status"))
			: g_strdup(json_text(session, "state"));
	int64_t refused = 0;

	JSON_EACH(refusal, json_object_get(report, "refusals"))
		refused += json_count(refusal, "calls");
	term_sentence(term, severity_style(json_text(verdict, "severity")), 2, "%s.",
		      json_text(verdict, "summary"));
	term_line(term, PLAIN, "%s -- %s", json_text(session, "mode"), command);
	term_sentence(term, DIM, 2, "session %s in %s: %s, %" PRId64 " events, %" PRId64 " refused",
		      json_text(session, "id"), where, ending, json_count(session, "events"),
		      refused);
}

static void print_step(const struct term_output *term, const json_t *step, size_t number)
{
	const char *verdict = json_text(step, "verdict"), *note = json_text(step, "note");
	const char *outcome = streq(verdict, "deny")	? "refused"
			      : streq(verdict, "allow") ? json_text(step, "error")
							: "would be refused";
	g_autofree char *argv = joined(json_object_get(step, "argv"), NULL, " ", 0);
	const char *raw = json_text(step, "raw_path");

	term_line(term, PLAIN, "    %zu. %s%s%s %s%s%s%s", number, note ?: "", note ? ": " : "",
		  json_text(step, "op"),
		  *argv		? argv
		  : note && raw ? raw
				: json_text(step, "target"),
		  outcome ? " (" : "", outcome ?: "", outcome ? ")" : "");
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
	json_t *ancestry = json_object_get(finding, "ancestry"),
	       *steps = json_object_get(finding, "steps");
	size_t depth = json_array_size(ancestry);

	if (streq(severity, "low") || streq(severity, "info")) {
		term_line(term, DIM, "  %s %s: %s", severity, json_text(finding, "rule"),
			  json_text(finding, "summary"));
		return;
	}
	term_sentence(term, severity_style(severity), 4, "  %s %s: %s", severity,
		      json_text(finding, "rule"), json_text(finding, "summary"));
	term_sentence(term, DIM, 4, "    %s", json_text(finding, "why"));
	JSON_EACH(step, steps)
		if (step_index < MOST_STEPS)
			print_step(term, step, step_index + 1);

	g_autofree char *names = joined(ancestry, "name", " > ",
					depth > MOST_ANCESTORS ? depth - MOST_ANCESTORS : 0);
	g_autofree char *stack = stack_line(json_object_get(finding, "stack"));

	if (depth)
		term_line(term, DIM, "    pid %d: %s%s, running: %s",
			  (int)json_count(finding, "pid"), depth > MOST_ANCESTORS ? "... > " : "",
			  names, json_text(json_array_get(ancestry, depth - 1), "command"));
	term_line(term, DIM, "    %s: %s", *stack ? "stack" : "no stack", *stack ? stack : json_text(finding, "no_stack") ?: "none was taken");
}

static void print_findings(const struct term_output *term, json_t *findings)
{
	if (json_array_size(findings))
		term_heading(term, "Findings");
	JSON_EACH(finding, findings)
		if (finding_index < MOST_FINDINGS)
			print_finding(term, finding);
	say_more(term, json_array_size(findings), MOST_FINDINGS);
}

static void print_refusals(const struct term_output *term, json_t *refusals, int64_t probes,
			   const char *mode)
{
	if (json_array_size(refusals))
		term_heading(term, streq(mode, "dry-run") ? "Would have been refused" : "Refused");
	JSON_EACH(refusal, refusals) {
		const char *rule = json_text(refusal, "rule"),
			   *reason = json_text(refusal, "reason");

		if (refusal_index >= MOST_LINES)
			break;

		g_autofree char *programs =
			joined(json_object_get(refusal, "programs"), NULL, ", ", 0);

		term_line(term, PLAIN, "  %s%s (%s: %" PRId64 " call%s)",
			  json_text(refusal, "example"),
			  json_is_true(json_object_get(refusal, "others")) ? " and others" : "",
			  programs, json_count(refusal, "calls"),
			  text_plural(json_count(refusal, "calls")));
		term_line(term, DIM, "      %s%s%s%s", rule ? "rule: " : "", rule ?: "",
			  rule && reason ? "  # " : "", reason ?: "");
	}
	say_more(term, json_array_size(refusals), MOST_LINES);
	if (probes)
		term_line(term, DIM, "%s%" PRId64 " harmless probe%s refused",
			  json_array_size(refusals) ? "  and " : "", probes, text_plural(probes));
}

static size_t count_nodes(json_t *nodes, int depth)
{
	size_t count = json_array_size(nodes);

	JSON_EACH(node, depth > 1 ? nodes : NULL)
		count += count_nodes(json_object_get(node, "children"), depth - 1);
	return count;
}

static void print_tree(const struct term_output *term, json_t *nodes, int level, int depth,
		       size_t *printed)
{
	JSON_EACH(node, level < depth ? nodes : NULL) {
		g_autofree char *folded = joined(json_object_get(node, "folded"), NULL, ", ", 0);
		g_autofree char *times =
			json_count(node, "count") > 1
				? g_strdup_printf("%" PRId64 "x ", json_count(node, "count"))
				: NULL;

		if (*printed >= MOST_COMMAND_LINES)
			return;
		++*printed;
		term_line(term, PLAIN, "%*s%s%s%s%s%s", 2 + 2 * level, "", times ?: "",
			  json_text(node, "command"), *folded ? "  (+ " : "", folded,
			  *folded ? ")" : "");
		print_tree(term, json_object_get(node, "children"), level + 1, depth, printed);
	}
}

/* What the agent itself ran matters most, so a long tree loses its depth before its breadth. */
static void print_commands(const struct term_output *term, const json_t *report)
{
	json_t *roots = json_object_get(report, "commands");
	size_t total = count_nodes(roots, G_MAXINT), printed = 0;
	int depth = 2;

	while (count_nodes(roots, depth) < total &&
	       count_nodes(roots, depth + 1) <= MOST_COMMAND_LINES)
		depth++;
	term_heading(term, "Commands");
	print_tree(term, roots, 0, depth, &printed);
	say_more(term, total + (size_t)json_count(report, "commands_omitted"), printed);
}

/* The first @depth names of the entry's path, abbreviated, with stars for the rest. */
static char *shown_path(const struct term_output *term, const json_t *entry, int depth)
{
	g_autofree char *path = dirs_abbreviate(term->dirs, json_text(entry, "path"));
	const char *start = g_str_has_prefix(path, "$PROJECT/") ? path + strlen("$PROJECT/") : path;
	const char *at = start;

	while (*at && depth-- > 0)
		at = strchrnul(at + 1, '/');
	return g_strdup_printf("%.*s%s", (int)(at - start), start, *at ? "/**" : "");
}

/* Prints @entries with runs of one directory as one line, or with @dry only counts those lines. */
static size_t print_runs(const struct term_output *term, const char *label, json_t *entries,
			 const char *unit, int depth, bool dry)
{
	size_t lines = 0, count = json_array_size(entries);

	for (size_t first = 0, next; first < count; first = next, lines++) {
		g_autofree char *path = shown_path(term, json_array_get(entries, first), depth);
		int64_t amount = 0;

		for (next = first; next < count; next++) {
			g_autofree char *other =
				shown_path(term, json_array_get(entries, next), depth);

			if (!streq(path, other))
				break;
			amount += json_count(json_array_get(entries, next), unit);
		}

		g_autofree char *alone = shown_path(term, json_array_get(entries, first), G_MAXINT);
		const char *shown = next - first == 1 ? alone : path;

		if (dry || lines >= MOST_LINES)
			continue;
		if (g_str_has_suffix(shown, "/**"))
			term_line(term, PLAIN, "  %s%s (%" PRId64 " %.*s%s)", label, shown, amount,
				  (int)strlen(unit) - 1, unit, text_plural(amount));
		else
			term_line(term, PLAIN, "  %s%s", label, shown);
	}
	return lines;
}

static void print_paths(const struct term_output *term, const char *label, json_t *entries,
			const char *unit)
{
	int depth = 8;

	while (depth > 2 && print_runs(term, label, entries, unit, depth, true) > MOST_LINES)
		depth--;
	say_more(term, print_runs(term, label, entries, unit, depth, false), MOST_LINES);
}

static void print_changes(const struct term_output *term, const char *title, json_t *changes)
{
	static const char *const kinds[][2] = { { "changed", "changed  " },
						{ "created", "created  " },
						{ "deleted", "deleted  " } };
	size_t count = 0;

	FOR_EACH(kind, kinds)
		count += json_array_size(json_object_get(changes, (*kind)[0]));
	if (count)
		term_heading(term, title);
	FOR_EACH(kind, kinds)
		print_paths(term, (*kind)[1], json_object_get(changes, (*kind)[0]), "files");
}

static void print_hosts(const struct term_output *term, json_t *hosts)
{
	term_heading(term, "Hosts and sockets");
	JSON_EACH(host, hosts) {
		g_autofree char *programs =
			joined(json_object_get(host, "programs"), NULL, ", ", 0);
		const char *verdict = json_text(host, "verdict");
		g_autofree char *sent = text_size((uint64_t)json_count(host, "sent"));
		g_autofree char *received = text_size((uint64_t)json_count(host, "received"));
		g_autofree char *traffic =
			json_object_get(host, "sent")
				? g_strdup_printf(", sent %s, received %s", sent, received)
				: NULL;

		if (host_index < MOST_LINES)
			term_line(term, PLAIN, "  %-7s  %s (%s: %" PRId64 " call%s)%s%s",
				  json_text(host, "op"), json_text(host, "target"), programs,
				  json_count(host, "calls"), text_plural(json_count(host, "calls")),
				  traffic ?: "",
				  streq(verdict, "deny")     ? ", refused"
				  : !streq(verdict, "allow") ? ", would be refused"
				  : json_is_true(json_object_get(host, "own")) ? ", its own"
									       : "");
	}
	if (!json_array_size(hosts))
		term_line(term, DIM, "  none");
	say_more(term, json_array_size(hosts), MOST_LINES);
}

void report_print_text(const json_t *report, const struct dirs *dirs)
{
	size_t width = render_terminal_width();
	const struct term_output *term =
		&(struct term_output){ dirs, width ? MAX(width, 20) : WIDTH_WHEN_PIPED, width > 0,
				       text_wants_colour() };
	json_t *files = json_object_get(report, "files"), *gaps = json_object_get(report, "gaps");
	int64_t temporary = json_count(files, "temporary");

	print_summary(term, report);
	print_findings(term, json_object_get(report, "findings"));
	print_refusals(term, json_object_get(report, "refusals"),
		       json_count(report, "harmless_probes"),
		       json_text(json_object_get(report, "session"), "mode"));
	print_commands(term, report);
	print_changes(term, "Files in the project", json_object_get(files, "project"));
	print_changes(term, "Files elsewhere", json_object_get(files, "elsewhere"));
	if (temporary)
		term_line(term, DIM, "  (%" PRId64 " temporary file%s not listed)", temporary,
			  temporary == 1 ? " is" : "s are");
	term_heading(term, "Read outside the project");
	print_paths(term, "", json_object_get(report, "reads"), "calls");
	print_hosts(term, json_object_get(report, "hosts"));
	if (json_array_size(gaps))
		term_heading(term, "Gaps");
	JSON_EACH(gap, gaps)
		term_sentence(term, PLAIN, 2, "  %s", json_text(gap, "message"));
}
