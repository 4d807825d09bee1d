/* Reads the record again and again, and prints what is new. Routine work is only counted. */
#include "agenttrace/forensics/watch.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "forensics/labels.h"
#include "forensics/render.h"
#include "forensics/watch/prompt.h"

enum {
	POLL_MILLISECONDS = 100,
	MOST_REMEMBERED = 10000,
	FOLD_MICROSECONDS = 2 * G_USEC_PER_SEC,
};

struct new_finding {
	int64_t seq;
	char line[1024];
};

struct watcher {
	struct record *record;
	int64_t seq;
	int64_t last_finding;
	GHashTable *findings; /* new ones, by id */
	GHashTable *due;      /* seq -> the lines of the findings that follow that event */
	GHashTable *said;     /* lines that need not be said again */
	int64_t reads;
	int64_t routine_writes;
	int64_t folded_since;
};

static void print(int64_t time, const char *style, const char *text)
{
	g_autofree char *clock = render_time(time, "%H:%M:%S ");
	g_autoptr(GString) line = g_string_new(clock);

	text_append(line, text, "");
	render_fit(line, render_terminal_width());
	if (style && text_wants_colour())
		printf("\033[%sm%s\033[m\n", style, line->str);
	else
		puts(line->str);
}

static void unfold(struct watcher *w, int64_t time)
{
	g_autofree char *text = g_strdup_printf("(%" PRId64 " reads, %" PRId64 " routine writes)",
						w->reads, w->routine_writes);

	if (w->reads || w->routine_writes)
		print(time, "2", text);
	w->reads = w->routine_writes = 0;
	w->folded_since = time;
}

static bool is_routine_write(const struct dirs *dirs, const char *path)
{
	if (path_is_within(path, dirs->project))
		return strstr(path, "/.git/");
	return !path || *path != '/' || path_is_within(path, "/dev") ||
	       path_is_within(path, "/proc") || dirs_is_temporary(dirs, path);
}

static void show(struct watcher *w, const struct event *event)
{
	const struct dirs *dirs = &record_info(w->record)->dirs;
	bool refused = event->verdict != VERDICT_ALLOW;
	char *label = refused ? NULL : command_label_of(w->record, event->started);

	/*
	 * A flagged exec is shown by the path that the caller gave, as the finding may be about
	 * that very spelling, such as one through /proc/self/root.
	 */
	g_autofree char *spelled = (event->flags & EVENT_FLAGGED) && event->op == OP_EXEC
					   ? g_strdup(event->raw_path)
					   : NULL;
	g_autofree char *target = label ?: g_steal_pointer(&spelled) ?: event_target(dirs, event);
	char *text = g_strdup_printf("%s%-7s %s  (%s)",
				     !refused			      ? ""
				     : event->verdict == VERDICT_DENY ? "REFUSED "
								      : "WOULD REFUSE ",
				     op_names[event->op], target, event->name);

	if (g_hash_table_size(w->said) > MOST_REMEMBERED)
		g_hash_table_remove_all(w->said);
	if (!g_hash_table_add(w->said, text) && (!label || refused))
		return;
	if (event->time - w->folded_since > FOLD_MICROSECONDS)
		unfold(w, event->time);
	print(event->time, refused ? "33" : label ? "1" : NULL, text);
}

static void show_findings(const struct watcher *w, int64_t seq, int64_t time)
{
	const GPtrArray *findings = g_hash_table_lookup(w->due, GSIZE_TO_POINTER(seq));

	for (guint i = 0; findings && i < findings->len; i++)
		print(time, "1;31", findings->pdata[i]);
}

static void on_event(const struct event *event, void *data)
{
	struct watcher *w = data;
	const struct dirs *dirs = &record_info(w->record)->dirs;
	bool allowed = event->verdict == VERDICT_ALLOW;

	w->seq = event->seq;
	w->folded_since = w->folded_since ?: event->time;
	if (allowed && (event->op == OP_READ || event->op == OP_LIST))
		w->reads++;
	else if (allowed && op_changes_files(event->op) &&
		 (event->op == OP_ATTR || is_routine_write(dirs, event->new_path ?: event->path)))
		w->routine_writes++;
	else if (!allowed ||
		 (event->result <= 0 && event->op != OP_DNS &&
		  !(event->flags & (EVENT_NEEDS_NO_RULE | EVENT_FOREIGN | EVENT_SANDBOX))))
		show(w, event);
	show_findings(w, event->seq, event->time);
}

static void on_finding(const struct finding_row *finding, void *data)
{
	struct watcher *w = data;

	if (finding->id <= w->last_finding || finding->severity < SEVERITY_MEDIUM)
		return;

	struct new_finding *new = g_new0(struct new_finding, 1);

	g_snprintf(new->line, sizeof(new->line), "FINDING %s %s: %s",
		   severity_names[finding->severity], finding->rule, finding->summary);
	g_hash_table_insert(w->findings, GSIZE_TO_POINTER(finding->id), new);
}

/* A finding is shown after the last of its events so far. */
static void on_evidence(const struct evidence_row *step, void *data)
{
	struct watcher *w = data;
	struct new_finding *finding =
		g_hash_table_lookup(w->findings, GSIZE_TO_POINTER(step->finding));

	if (finding)
		finding->seq = MAX(step->seq, w->seq + 1);
}

static gboolean schedule(void *id, void *value, void *data)
{
	struct watcher *w = data;
	struct new_finding *finding = value;
	void *seq = GSIZE_TO_POINTER(finding->seq);

	if (!seq)
		return FALSE;
	if (!g_hash_table_contains(w->due, seq))
		g_hash_table_insert(w->due, seq, g_ptr_array_new_with_free_func(g_free));
	g_ptr_array_add(g_hash_table_lookup(w->due, seq), g_strdup(finding->line));
	w->last_finding = MAX(w->last_finding, (int64_t)GPOINTER_TO_SIZE(id));
	return TRUE;
}

static int catch_up(struct watcher *w, struct error *err)
{
	int r = record_each_finding(w->record, &(struct finding_visitor){ on_finding, on_evidence },
				    w, err);

	g_hash_table_foreach_remove(w->findings, schedule, w);
	return r ?: record_each_event_after(w->record, w->seq, on_event, w, err);
}

static void wait_for_input(struct prompt *prompt, struct record *record)
{
	struct pollfd fds[] = { { prompt->questions.control, POLLIN },
				{ prompt->questions.control < 0 ? -1 : STDIN_FILENO, POLLIN } };

	prompt_show(prompt, record);
	fflush(stdout);
	if (poll(fds, 2, POLL_MILLISECONDS) <= 0)
		return;
	if (fds[0].revents)
		prompt_receive(prompt);
	else
		prompt_read_key(prompt, record);
}

static void show_end(struct watcher *w, const struct session_info *session)
{
	int64_t time = session->ended ?: g_get_real_time();
	g_autofree char *ending =
		g_strdup_printf("the session ended with status %d", session->status);

	unfold(w, time);
	show_findings(w, w->seq + 1, time);
	print(time, "1",
	      session->closed ? ending : "the monitor has gone, and the record is incomplete");
}

static int follow(struct watcher *w, const char *path, struct prompt *prompt, struct error *err)
{
	for (bool first = true;; first = false) {
		g_autoptr(Record) record = NULL;
		int r = record_open(path, &record, err);

		if (r < 0)
			return r;

		const struct session_info *session = record_info(record);
		g_autofree char *command = first ? text_join(session->command) : NULL;
		g_autofree char *title =
			first ? g_strdup_printf("session %s: %s -- %s", session->id, session->mode,
						command)
			      : NULL;

		w->record = record;
		if (first)
			print(session->began, "1", title);
		if (session->running && !w->seq)
			prompt_open(prompt, path);
		/*
		 * New lines would scroll an open question out of sight, so they wait until it is
		 * answered.
		 */
		r = prompt->shown && session->running ? 0 : catch_up(w, err);
		if (r < 0 || ferror(stdout))
			return r;
		if (!session->running) {
			show_end(w, session);
			return 0;
		}
		wait_for_input(prompt, record);
	}
}

int watch_session(const char *record, struct error *err)
{
	g_autoptr(GHashTable) findings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) due =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GHashTable) said = string_table_new(NULL);
	struct prompt prompt = { { -1 } };
	int r = follow(&(struct watcher){ .findings = findings, .due = due, .said = said }, record,
		       &prompt, err);

	prompt_close(&prompt);
	return r;
}
