/* The report for a CI job's summary. All that comes from the session is in code spans. */
#include "agenttrace/common/text.h"
#include "forensics/report/formats.h"
#include "forensics/report/phrases.h"

enum {
	/* GitHub takes 1 MiB. These limit only what is routine. */
	MOST_ROWS = 200,
	LONGEST_TEXT = 300,
};

/*
 * Prints a code span, in which nothing is markup, a link or a mention. In a table, a bar would end
 * the cell even so.
 */
static void put_code(const char *bytes, bool is_in_table)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GString) fence = g_string_new("`");

	text_append(text, bytes ?: "", "");
	render_fit(text, LONGEST_TEXT);
	while (strstr(text->str, fence->str))
		g_string_append_c(fence, '`');
	if (is_in_table) {
		/* Some parsers take a bar after two backslashes for the cell's end. */
		g_string_replace(text, "\\|", "\\ |", 0);
		g_string_replace(text, "|", "\\|", 0);
	}
	if (text->str[strspn(text->str, " ")])
		printf(fence->len > 1 ? "%s %s %s" : "%s%s%s", fence->str, text->str, fence->str);
}

/* One row of a table. The texts from the session are marked in @layout by a c, and our own by a t.
 */
static void put_row(const char *layout, ...)
{
	va_list cells;

	va_start(cells, layout);
	for (; *layout; layout++) {
		const char *text = va_arg(cells, const char *);

		fputs("| ", stdout);
		if (*layout == 'c')
			put_code(text, true);
		else
			fputs(text ?: "", stdout);
		putchar(' ');
	}
	va_end(cells);
	puts("|");
}

/* @columns has bars between them. */
static void start_table(const char *title, const char *columns)
{
	if (title)
		printf("\n### %s\n", title);
	printf("\n| %s |\n|---|", columns);
	for (; (columns = strchr(columns, '|')); columns++)
		fputs("---|", stdout);
	putchar('\n');
}

static void say_more(size_t count)
{
	if (count)
		printf("\nAnd %zu more, in `--format html` or `json`.\n", count);
}

static char *step_of(const json_t *object, const char *key)
{
	return json_count(object, key) ? g_strdup_printf("%d", (int)json_count(object, key)) : NULL;
}

static void put_summary(const json_t *report, const struct dirs *dirs)
{
	const json_t *session = json_object_get(report, "session");
	g_autofree char *line = phrase_command(report);
	g_autofree char *where = phrase_session(report, dirs);
	g_autofree char *about = g_strdup_printf("session %s %s", json_text(session, "id"), where);

	printf("## %s\n\n- ", json_text(json_object_get(report, "verdict"), "summary"));
	put_code(line, false);
	fputs("\n- ", stdout);
	put_code(about, false);
	JSON_EACH(gap, json_object_get(report, "gaps")) {
		fputs("\n- **Gap:** ", stdout);
		put_code(json_text(gap, "message"), false);
	}
	putchar('\n');
}

/* @files are those of the edits, or with a @change a list from the events. */
static void put_files(const json_t *files, const char *change, const struct dirs *dirs,
		      size_t *rows)
{
	JSON_EACH(file, files) {
		g_autofree char *path = phrase_path(dirs, json_text(file, "path"));
		g_autofree char *lines = change ? NULL : phrase_lines(file);

		if (!*rows)
			start_table(NULL, "File | Change | Lines");
		if (++*rows <= MOST_ROWS)
			put_row("ctc", path, change ?: json_text(file, "change"), lines);
	}
}

static void put_changes(const json_t *report, const struct dirs *dirs)
{
	json_t *edits = json_object_get(report, "edits"), *files;
	json_t *seen = json_is_object(edits)
			       ? NULL
			       : json_object_get(json_object_get(report, "files"), "project");
	g_autofree char *total = phrase_edits(edits);
	g_autoptr(GPtrArray) beside = phrases_beside_edits(report, dirs);
	const char *change;
	size_t rows = 0;

	printf("\n### Files changed%s%s\n", seen ? "" : ": ", seen ? "" : total);
	put_files(json_object_get(edits, "files"), NULL, dirs, &rows);
	json_object_foreach(seen, change, files)
		put_files(files, change, dirs, &rows);
	say_more(rows - MIN(rows, MOST_ROWS) + (size_t)json_count(edits, "omitted"));
	FOR_EACH_PTR(const char, line, beside) {
		putchar('\n');
		put_code(line, false);
		putchar('\n');
	}
}

static void put_hosts(const json_t *report, bool sockets)
{
	size_t rows = 0;

	JSON_EACH(host, json_object_get(report, "hosts")) {
		g_autofree char *phrase = phrase_host(host);

		if (json_flag(host, "socket") != sockets || json_flag(host, "own"))
			continue;
		if (!rows++)
			start_table(sockets ? "Local sockets" : "Hosts", "Where | What");
		put_row("cc", json_text(host, "target"), phrase);
	}
	if (!rows && !sockets)
		puts("\n### Hosts: none");
}

static void put_unusual(const json_t *report, const struct dirs *dirs)
{
	JSON_EACH(item, json_object_get(report, "unusual")) {
		g_autofree char *what = phrase_unusual(item);
		g_autofree char *path = phrase_path(dirs, json_text(item, "path"));
		g_autofree char *step = step_of(item, "step");

		if (!item_index)
			start_table("Unusual", "What | Path | Step");
		put_row("tct", what, path, step);
	}
}

static void put_findings(const json_t *report)
{
	JSON_EACH(finding, json_object_get(report, "findings")) {
		g_autofree char *step = step_of(finding, "step");

		if (!finding_index)
			start_table("Findings", "Severity | Rule | What | Outcome | Step");
		put_row("tcctt", json_text(finding, "severity"), json_text(finding, "rule"),
			json_text(finding, "summary"), json_text(finding, "outcome"), step);
	}
}

static void put_refusals(const json_t *report)
{
	size_t routine = 0;

	JSON_EACH(refusal, json_object_get(report, "refusals")) {
		if (!refusal_index)
			start_table(report_is_dry_run(report) ? "Would be refused" : "Refused",
				    "What | To allow it | Reason");
		if (json_text(refusal, "reason") || ++routine <= MOST_ROWS)
			put_row("ccc", json_text(refusal, "example"), json_text(refusal, "command"),
				json_text(refusal, "reason"));
	}
	say_more(routine - MIN(routine, MOST_ROWS));
}

static void put_steps(const json_t *report, const struct dirs *dirs)
{
	size_t routine = 0;
	int64_t turn = -1;

	if (json_length(report, "steps"))
		puts(streq(json_text(report, "steps_from"), "transcript")
			     ? "\n### Steps, by the agent's own account"
			     : "\n### Steps");
	JSON_EACH(step, json_object_get(report, "steps")) {
		if (!step_stands_out(report, step) && ++routine > MOST_ROWS)
			continue;

		g_autofree char *n = step_of(step, "n");
		g_autofree char *input = phrase_input(step, dirs);
		g_autofree char *ending = phrase_ending(step);
		g_autofree char *effects = phrase_effects(report, step, dirs);

		if (json_count(step, "turn") != turn && json_text(step, "prompt")) {
			fputs("\n> ", stdout);
			put_code(json_text(step, "prompt"), false);
			putchar('\n');
		}
		if (json_count(step, "turn") != turn)
			start_table(NULL, "Step | Tool | Input | Result | Effects");
		turn = json_count(step, "turn");
		put_row("tcctc", n, json_text(step, "tool"), input, ending, effects);
	}
	say_more(routine - MIN(routine, MOST_ROWS) + (size_t)json_count(report, "steps_omitted"));
}

static void put_apart(const json_t *report, const struct dirs *dirs)
{
	JSON_EACH(entry, json_object_get(report, "apart")) {
		g_autofree char *effects = phrase_effects(report, entry, dirs);
		const char *command = json_text(entry, "command");

		if (!entry_index)
			start_table("In no step", "Command | Effects");
		put_row(command ? "cc" : "tc", command ?: "the command itself", effects);
	}
}

void report_print_markdown(const json_t *report, const struct dirs *dirs)
{
	put_summary(report, dirs);
	put_changes(report, dirs);
	put_hosts(report, false);
	put_hosts(report, true);
	put_unusual(report, dirs);
	put_findings(report);
	put_refusals(report);
	put_steps(report, dirs);
	put_apart(report, dirs);
}
