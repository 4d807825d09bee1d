#include "forensics/report/phrases.h"

#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"

enum {
	MOST_NAMED = 3,
	LONGEST_LIST = 200,
};

char *phrase_list(const json_t *array, const char *key, const char *separator, size_t first)
{
	GString *out = g_string_new(NULL);

	JSON_EACH(item, array)
		if (item_index >= first)
			g_string_append_printf(out, "%s%s", out->len ? separator : "",
					       key ? json_text(item, key)
						   : json_string_value(item));
	return g_string_free(out, FALSE);
}

char *phrase_path(const struct dirs *dirs, const char *path)
{
	const char *rest = path_after(path, dirs->project);

	return rest ? g_strdup(*rest ? rest + 1 : ".") : dirs_abbreviate(dirs, path);
}

static char *duration(int64_t microseconds)
{
	int64_t seconds = microseconds / G_USEC_PER_SEC;

	if (seconds < 60)
		return g_strdup_printf("%.1f s", (double)microseconds / G_USEC_PER_SEC);
	if (seconds < 3600)
		return g_strdup_printf("%d min %d s", (int)seconds / 60, (int)seconds % 60);
	return g_strdup_printf("%" PRId64 " h %d min", seconds / 3600, (int)(seconds % 3600) / 60);
}

char *phrase_command(const json_t *report)
{
	const json_t *session = json_object_get(report, "session");
	GString *line = g_string_new(json_text(session, "mode"));

	g_string_append(line, " --");
	JSON_EACH(word, json_object_get(session, "command")) {
		const char *text =
			word_index ? json_string_value(word) : path_name(json_string_value(word));

		g_string_append_printf(line, strpbrk(text, " \n;") || !*text ? " '%s'" : " %s",
				       text);
	}
	return g_string_free(line, FALSE);
}

char *phrase_session(const json_t *report, const struct dirs *dirs)
{
	const json_t *session = json_object_get(report, "session");
	const char *folder = json_text(session, "project") ?: json_text(session, "cwd") ?: "?";
	g_autofree char *where = dirs_abbreviate(&(struct dirs){ dirs->home }, folder);
	g_autoptr(GDateTime) began =
		g_date_time_new_from_iso8601(json_text(session, "began") ?: "", NULL);
	g_autoptr(GDateTime) ended =
		g_date_time_new_from_iso8601(json_text(session, "ended") ?: "", NULL);
	g_autofree char *start = render_time(
		began ? g_date_time_to_unix(began) * G_USEC_PER_SEC : 0, "%Y-%m-%d %H:%M");
	g_autofree char *length =
		began && ended ? duration(g_date_time_difference(ended, began)) : NULL;

	if (!length)
		return g_strdup_printf("in %s, %s, %s", where, start, json_text(session, "state"));
	return g_strdup_printf("in %s, %s, %s, exit %d", where, start, length,
			       (int)json_count(session, "status"));
}

char *phrase_edits(const json_t *edits)
{
	int64_t added = 0, removed = 0,
		files = (int64_t)json_length(edits, "files") + json_count(edits, "omitted");
	bool is_partial = json_count(edits, "omitted");

	JSON_EACH(file, json_object_get(edits, "files")) {
		added += json_count(file, "added");
		removed += json_count(file, "removed");
		is_partial |= json_text(file, "hidden") != NULL;
	}
	if (!files)
		return g_strdup("none");
	return g_strdup_printf("%" PRId64 " file%s, %s+%" PRId64 " -%" PRId64, files,
			       text_plural(files), is_partial ? "at least " : "", added, removed);
}

int64_t count_listed_files(const json_t *lists)
{
	int64_t count = 0;
	const char *change;
	json_t *files;

	json_object_foreach((json_t *)lists, change, files)
		JSON_EACH(file, files)
			count += json_count(file, "files");
	return count;
}

GPtrArray *phrases_beside_edits(const json_t *report, const struct dirs *dirs)
{
	const json_t *edits = json_object_get(report, "edits");
	int64_t in_git = json_count(edits, "in_git"),
		elsewhere = count_listed_files(
			json_object_get(json_object_get(report, "files"), "elsewhere"));
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) names = g_string_new(NULL);

	JSON_EACH(path, json_object_get(edits, "ignored")) {
		g_autofree char *shown = phrase_path(dirs, json_string_value(path));

		g_string_append_printf(names, "%s%s", names->len ? ", " : "", shown);
	}
	text_shorten(names->str, LONGEST_LIST);
	if (names->len)
		g_ptr_array_add(lines, g_strconcat("also what git ignores: ", names->str, NULL));
	if (in_git)
		g_ptr_array_add(lines, g_strdup_printf("also %" PRId64 " in .git", in_git));
	if (elsewhere)
		g_ptr_array_add(lines,
				g_strdup_printf("also %" PRId64 " outside the project", elsewhere));
	if (json_text(report, "edits_note"))
		g_ptr_array_add(lines, g_strdup(json_text(report, "edits_note")));
	return lines;
}

char *phrase_lines(const json_t *file)
{
	if (json_text(file, "hidden"))
		return g_strdup_printf("(%s)", json_text(file, "hidden"));
	if (json_flag(file, "binary") || json_text(file, "old_path"))
		return g_strdup(json_flag(file, "binary") ? "(binary)" : "");
	return g_strdup_printf("+%" PRId64 " -%" PRId64, json_count(file, "added"),
			       json_count(file, "removed"));
}

char *phrase_host(const json_t *host)
{
	g_autofree char *programs = phrase_list(json_object_get(host, "programs"), NULL, ", ", 0);
	g_autofree char *sent = text_size((uint64_t)json_count(host, "sent"));
	g_autofree char *received = text_size((uint64_t)json_count(host, "received"));
	const char *verdict = json_text(host, "verdict"), *op = json_text(host, "op");
	int64_t calls = json_count(host, "calls"), failed = json_count(host, "failed");
	GString *out = g_string_new(streq(verdict, "deny")     ? "refused; "
				    : !streq(verdict, "allow") ? "would be refused; "
							       : "");

	if (failed == calls)
		g_string_append_printf(out, "failed (%s); ", json_text(host, "error") ?: "?");
	g_string_append_printf(out, "%s: %" PRId64 " %s%s", programs, calls,
			       streq(op, "dns")	     ? "lookup"
			       : streq(op, "listen") ? "listener"
						     : "connection",
			       text_plural(calls));
	if (failed && failed < calls)
		g_string_append_printf(out, ", %" PRId64 " failed (%s)", failed,
				       json_text(host, "error") ?: "?");
	if (json_object_get(host, "sent"))
		g_string_append_printf(out, ", sent %s, received %s", sent, received);
	g_string_append(out, json_flag(host, "own")	? ", its own"
			     : json_flag(host, "probe") ? ", a harmless probe"
							: "");
	return g_string_free(out, FALSE);
}

char *phrase_unusual(const json_t *item)
{
	const char *kind = json_text(item, "kind"), *what = json_text(item, "what");
	int64_t files = json_count(item, "files");
	g_autofree char *count = files == 1 ? g_strdup("") : g_strdup_printf("%" PRId64 " ", files);

	if (streq(kind, "lost-work"))
		return g_strdup_printf("uncommitted work %s", what);
	return g_strdup_printf(streq(kind, "personal") ? "%spersonal file%s %s"
						       : "%sfile%s of another project %s",
			       count, text_plural(files), what);
}

char *phrase_ending(const json_t *step)
{
	if (json_count(step, "status"))
		return g_strdup_printf("exit %d", (int)json_count(step, "status"));
	return g_strdup(json_flag(step, "failed") ? "failed" : "");
}

bool report_is_dry_run(const json_t *report)
{
	return streq(json_text(json_object_get(report, "session"), "mode"), "dry-run");
}

bool finding_is_serious(const json_t *finding)
{
	return streq(json_text(finding, "severity"), "high") ||
	       streq(json_text(finding, "severity"), "medium");
}

/* Adds "VERB a, b, c and 2 more", and empties @names. */
static void add_clause(GString *out, const char *verb, GPtrArray *names, size_t count)
{
	for (guint i = 0; i < MIN(names->len, MOST_NAMED); i++)
		g_string_append_printf(out, "%s%s%s%s",
				       i	  ? ", "
				       : out->len ? "; "
						  : "",
				       i ? "" : verb, i ? "" : " ", (char *)names->pdata[i]);
	if (count > MOST_NAMED)
		g_string_append_printf(out, " and %zu more", count - MOST_NAMED);
	g_ptr_array_set_size(names, 0);
}

static void add_texts(GString *out, const char *verb, const json_t *texts)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	JSON_EACH(text, texts)
		g_ptr_array_add(names, (char *)json_string_value(text));
	add_clause(out, verb, names, names->len);
}

static char *phrase_changed(const json_t *step, const char *path, const struct dirs *dirs)
{
	g_autofree char *shown = phrase_path(dirs, path);

	JSON_EACH(file, json_object_get(json_object_get(step, "edits"), "files")) {
		const char *change = json_text(file, "change");

		if (streq(json_text(file, "old_path"), path))
			return g_strconcat(shown, " (moved away)", NULL);
		if (!streq(json_text(file, "path"), path))
			continue;
		if (streq(change, "deleted") || streq(change, "renamed"))
			return g_strconcat(
				shown, streq(change, "deleted") ? " (deleted)" : " (moved here)",
				NULL);
		if (json_count(file, "added") || json_count(file, "removed"))
			return g_strdup_printf("%s +%" PRId64 " -%" PRId64, shown,
					       json_count(file, "added"),
					       json_count(file, "removed"));
	}
	return g_steal_pointer(&shown);
}

static void add_what_stands_out(GString *out, const json_t *report, const json_t *step,
				const struct dirs *dirs)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	JSON_EACH(index, json_object_get(step, "findings")) {
		const json_t *finding = json_array_get(json_object_get(report, "findings"),
						       (size_t)json_integer_value(index));

		if (finding_is_serious(finding))
			g_ptr_array_add(names, g_strdup(json_text(finding, "rule")));
	}
	add_clause(out, "FLAGGED", names, names->len);
	JSON_EACH(item, json_object_get(report, "unusual")) {
		g_autofree char *path =
			json_count(step, "n") && json_count(item, "step") == json_count(step, "n")
				? phrase_path(dirs, json_text(item, "path"))
				: NULL;

		if (path)
			g_ptr_array_add(names,
					g_strdup_printf("%s (%s)", path, json_text(item, "what")));
	}
	add_clause(out, "UNUSUAL", names, names->len);
	add_texts(out, report_is_dry_run(report) ? "would be refused:" : "refused:",
		  json_object_get(step, "refusals"));
}

bool step_stands_out(const json_t *report, const json_t *step)
{
	g_autoptr(GString) out = g_string_new(NULL);

	add_what_stands_out(out, report, step, &(struct dirs){ 0 });
	return out->len;
}

char *phrase_effects(const json_t *report, const json_t *step, const struct dirs *dirs)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	const json_t *edits = json_object_get(step, "edits");
	GString *out = g_string_new(NULL);

	add_what_stands_out(out, report, step, dirs);
	JSON_EACH(path, json_object_get(step, "changed"))
		if (path_index < MOST_NAMED)
			g_ptr_array_add(names, phrase_changed(step, json_string_value(path), dirs));
	if (json_count(edits, "in_git"))
		g_ptr_array_add(names, g_strdup(".git"));
	add_clause(out, "changed", names,
		   json_length(step, "changed") + (size_t)json_count(edits, "omitted") +
			   (json_count(edits, "in_git") > 0));
	add_texts(out, "contacted", json_object_get(step, "hosts"));
	return g_string_free(out, FALSE);
}

char *phrase_input(const json_t *step, const struct dirs *dirs)
{
	GString *input = g_string_new(json_text(step, "input"));
	g_autofree char *project = g_strconcat(dirs->project, "/", NULL);

	if (project && g_str_has_prefix(input->str, project) && !strchr(input->str, '\n'))
		g_string_replace(input, project, "", 0);
	return g_string_free(input, FALSE);
}

char *phrase_housekeeping(const json_t *report)
{
	const json_t *routine = json_object_get(report, "housekeeping");
	int64_t commands = json_count(routine, "commands");
	g_autofree char *programs =
		phrase_list(json_object_get(routine, "programs"), NULL, ", ", 0);

	return commands ? g_strdup_printf("%" PRId64 " command%s that changed nothing of note (%s)",
					  commands, text_plural(commands), programs)
			: NULL;
}
