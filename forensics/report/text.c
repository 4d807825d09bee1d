/* The report for a terminal. */
#include <inttypes.h>

#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "forensics/report/model.h"
#include "forensics/report/sheet.h"

enum {
	MOST_FINDINGS = 30,
	MOST_STEPS = 6,
	MOST_FRAMES = 6,
	MOST_ANCESTORS = 4,
	MOST_LINES = 25,
	MOST_COMMAND_LINES = 80,
	WIDTH_WHEN_PIPED = 240,
};

static void say_more(const struct sheet *sheet, size_t total, size_t shown)
{
	if (total > shown)
		sheet_line(sheet, DIM, "  and %zu more, in --format html or json", total - shown);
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

static void print_summary(const struct sheet *sheet, const json_t *report)
{
	const json_t *session = json_object_get(report, "session"),
		     *verdict = json_object_get(report, "verdict");
	g_autofree char *command = joined(json_object_get(session, "command"), NULL, " ", 0);
	g_autofree char *where = dirs_abbreviate(&(struct dirs){ sheet->dirs->home },
						 json_text(session, "cwd") ?: "?");
	g_autofree char *ending =
		json_text(session, "ended")
			? g_strdup_printf("exit %d", (int)json_count(session, "status"))
			: g_strdup(json_text(session, "state"));
	int64_t refused = 0;

	JSON_EACH(refusal, json_object_get(report, "refusals"))
		refused += json_count(refusal, "calls");
	sheet_sentence(sheet, severity_style(json_text(verdict, "severity")), 2, "%s.",
		       json_text(verdict, "summary"));
	sheet_line(sheet, PLAIN, "%s -- %s", json_text(session, "mode"), command);
	sheet_sentence(
		sheet, DIM, 2, "session %s in %s: %s, %" PRId64 " events, %" PRId64 " refused",
		json_text(session, "id"), where, ending, json_count(session, "events"), refused);
}

static void print_step(const struct sheet *sheet, const json_t *step, size_t number)
{
	const char *verdict = json_text(step, "verdict"), *note = json_text(step, "note");
	const char *outcome = streq(verdict, "deny")	? "refused"
			      : streq(verdict, "allow") ? json_text(step, "error")
							: "would be refused";
	g_autofree char *argv = joined(json_object_get(step, "argv"), NULL, " ", 0);
	const char *raw = json_text(step, "raw_path");

	sheet_line(sheet, PLAIN, "    %zu. %s%s%s %s%s%s%s", number, note ?: "", note ? ": " : "",
		   json_text(step, "op"),
		   *argv	 ? argv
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

static void print_finding(const struct sheet *sheet, const json_t *finding)
{
	const char *severity = json_text(finding, "severity");
	json_t *ancestry = json_object_get(finding, "ancestry"),
	       *steps = json_object_get(finding, "steps");
	size_t depth = json_array_size(ancestry);

	if (streq(severity, "low") || streq(severity, "info")) {
		sheet_line(sheet, DIM, "  %s %s: %s", severity, json_text(finding, "rule"),
			   json_text(finding, "summary"));
		return;
	}
	sheet_sentence(sheet, severity_style(severity), 4, "  %s %s: %s", severity,
		       json_text(finding, "rule"), json_text(finding, "summary"));
	sheet_sentence(sheet, DIM, 4, "    %s", json_text(finding, "why"));
	JSON_EACH(step, steps)
		if (step_index < MOST_STEPS)
			print_step(sheet, step, step_index + 1);

	g_autofree char *names = joined(ancestry, "name", " > ",
					depth > MOST_ANCESTORS ? depth - MOST_ANCESTORS : 0);
	g_autofree char *stack = stack_line(json_object_get(finding, "stack"));

	if (depth)
		sheet_line(sheet, DIM, "    pid %d: %s%s, running: %s",
			   (int)json_count(finding, "pid"), depth > MOST_ANCESTORS ? "... > " : "",
			   names, json_text(json_array_get(ancestry, depth - 1), "command"));
	sheet_line(sheet, DIM, "    %s: %s", *stack ? "stack" : "no stack", *stack ? stack : json_text(finding, "no_stack") ?: "none was taken");
}

static void print_findings(const struct sheet *sheet, json_t *findings)
{
	if (json_array_size(findings))
		sheet_heading(sheet, "Findings");
	JSON_EACH(finding, findings)
		if (finding_index < MOST_FINDINGS)
			print_finding(sheet, finding);
	say_more(sheet, json_array_size(findings), MOST_FINDINGS);
}

static void print_refusals(const struct sheet *sheet, json_t *refusals, const char *mode)
{
	if (json_array_size(refusals))
		sheet_heading(sheet,
			      streq(mode, "dry-run") ? "Would have been refused" : "Refused");
	JSON_EACH(refusal, refusals) {
		const char *rule = json_text(refusal, "rule"),
			   *reason = json_text(refusal, "reason");

		if (refusal_index >= MOST_LINES)
			break;

		g_autofree char *programs =
			joined(json_object_get(refusal, "programs"), NULL, ", ", 0);

		sheet_line(sheet, PLAIN, "  %s%s (%s: %" PRId64 " call%s)",
			   json_text(refusal, "example"),
			   json_is_true(json_object_get(refusal, "others")) ? " and others" : "",
			   programs, json_count(refusal, "calls"),
			   text_plural(json_count(refusal, "calls")));
		sheet_line(sheet, DIM, "      %s%s%s%s", rule ? "rule: " : "", rule ?: "",
			   rule && reason ? "  # " : "", reason ?: "");
	}
	say_more(sheet, json_array_size(refusals), MOST_LINES);
}

static size_t count_nodes(json_t *nodes, int depth)
{
	size_t count = json_array_size(nodes);

	JSON_EACH(node, depth > 1 ? nodes : NULL)
		count += count_nodes(json_object_get(node, "children"), depth - 1);
	return count;
}

static void print_tree(const struct sheet *sheet, json_t *nodes, int level, int depth,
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
		sheet_line(sheet, PLAIN, "%*s%s%s%s%s%s", 2 + 2 * level, "", times ?: "",
			   json_text(node, "command"), *folded ? "  (+ " : "", folded,
			   *folded ? ")" : "");
		print_tree(sheet, json_object_get(node, "children"), level + 1, depth, printed);
	}
}

/* What the agent itself ran matters most, so a long tree loses its depth before its breadth. */
static void print_commands(const struct sheet *sheet, const json_t *report)
{
	json_t *roots = json_object_get(report, "commands");
	size_t total = count_nodes(roots, G_MAXINT), printed = 0;
	int depth = 2;

	while (count_nodes(roots, depth) < total &&
	       count_nodes(roots, depth + 1) <= MOST_COMMAND_LINES)
		depth++;
	sheet_heading(sheet, "Commands");
	print_tree(sheet, roots, 0, depth, &printed);
	say_more(sheet, total + (size_t)json_count(report, "commands_omitted"), printed);
}

/* The first @depth names of the entry's path, abbreviated, with stars for the rest. */
static char *shown_path(const struct sheet *sheet, const json_t *entry, int depth)
{
	g_autofree char *path = dirs_abbreviate(sheet->dirs, json_text(entry, "path"));
	const char *start = g_str_has_prefix(path, "$PROJECT/") ? path + strlen("$PROJECT/") : path;
	const char *at = start;

	while (*at && depth-- > 0)
		at = strchrnul(at + 1, '/');
	return g_strdup_printf("%.*s%s", (int)(at - start), start, *at ? "/**" : "");
}

/* Prints @entries with runs of one directory as one line, or with @dry only counts those lines. */
static size_t print_runs(const struct sheet *sheet, const char *label, json_t *entries,
			 const char *unit, int depth, bool dry)
{
	size_t lines = 0, count = json_array_size(entries);

	for (size_t first = 0, next; first < count; first = next, lines++) {
		g_autofree char *path = shown_path(sheet, json_array_get(entries, first), depth);
		int64_t amount = 0;

		for (next = first; next < count; next++) {
			g_autofree char *other =
				shown_path(sheet, json_array_get(entries, next), depth);

			if (!streq(path, other))
				break;
			amount += json_count(json_array_get(entries, next), unit);
		}

		g_autofree char *alone =
			shown_path(sheet, json_array_get(entries, first), G_MAXINT);
		const char *shown = next - first == 1 ? alone : path;

		if (dry || lines >= MOST_LINES)
			continue;
		if (g_str_has_suffix(shown, "/**"))
			sheet_line(sheet, PLAIN, "  %s%s (%" PRId64 " %.*s%s)", label, shown,
				   amount, (int)strlen(unit) - 1, unit, text_plural(amount));
		else
			sheet_line(sheet, PLAIN, "  %s%s", label, shown);
	}
	return lines;
}

static void print_paths(const struct sheet *sheet, const char *label, json_t *entries,
			const char *unit)
{
	int depth = 8;

	while (depth > 2 && print_runs(sheet, label, entries, unit, depth, true) > MOST_LINES)
		depth--;
	say_more(sheet, print_runs(sheet, label, entries, unit, depth, false), MOST_LINES);
}

static void print_changes(const struct sheet *sheet, const char *title, json_t *changes)
{
	static const char *const kinds[][2] = { { "changed", "changed  " },
						{ "created", "created  " },
						{ "deleted", "deleted  " } };
	size_t count = 0;

	FOR_EACH(kind, kinds)
		count += json_array_size(json_object_get(changes, (*kind)[0]));
	if (count)
		sheet_heading(sheet, title);
	FOR_EACH(kind, kinds)
		print_paths(sheet, (*kind)[1], json_object_get(changes, (*kind)[0]), "files");
}

static void print_hosts(const struct sheet *sheet, json_t *hosts)
{
	sheet_heading(sheet, "Hosts and sockets");
	JSON_EACH(host, hosts) {
		g_autofree char *programs =
			joined(json_object_get(host, "programs"), NULL, ", ", 0);
		const char *verdict = json_text(host, "verdict");

		if (host_index < MOST_LINES)
			sheet_line(sheet, PLAIN, "  %-7s  %s (%s: %" PRId64 " call%s)%s",
				   json_text(host, "op"), json_text(host, "target"), programs,
				   json_count(host, "calls"),
				   text_plural(json_count(host, "calls")),
				   streq(verdict, "deny")     ? ", refused"
				   : !streq(verdict, "allow") ? ", would be refused"
				   : json_is_true(json_object_get(host, "own")) ? ", its own"
										: "");
	}
	if (!json_array_size(hosts))
		sheet_line(sheet, DIM, "  none");
	say_more(sheet, json_array_size(hosts), MOST_LINES);
}

void report_print_text(const json_t *report, const struct dirs *dirs)
{
	size_t width = render_terminal_width();
	const struct sheet *sheet =
		&(struct sheet){ dirs, width ? MAX(width, 20) : WIDTH_WHEN_PIPED, width > 0,
				 text_wants_colour() };
	json_t *files = json_object_get(report, "files"), *gaps = json_object_get(report, "gaps");
	int64_t temporary = json_count(files, "temporary");

	print_summary(sheet, report);
	print_findings(sheet, json_object_get(report, "findings"));
	print_refusals(sheet, json_object_get(report, "refusals"),
		       json_text(json_object_get(report, "session"), "mode"));
	print_commands(sheet, report);
	print_changes(sheet, "Files in the project", json_object_get(files, "project"));
	print_changes(sheet, "Files elsewhere", json_object_get(files, "elsewhere"));
	if (temporary)
		sheet_line(sheet, DIM, "  (%" PRId64 " temporary file%s not listed)", temporary,
			   temporary == 1 ? " is" : "s are");
	sheet_heading(sheet, "Read outside the project");
	print_paths(sheet, "", json_object_get(report, "reads"), "calls");
	print_hosts(sheet, json_object_get(report, "hosts"));
	if (json_array_size(gaps))
		sheet_heading(sheet, "Gaps");
	JSON_EACH(gap, gaps)
		sheet_sentence(sheet, PLAIN, 2, "  %s", json_text(gap, "message"));
}
