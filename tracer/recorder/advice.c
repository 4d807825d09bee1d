#include "tracer/recorder/advice.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "agenttrace/policy/packs.h"
#include "tracer/transport/messages.h"

enum {
	MOST_PROCESSES = 10000,
};

struct advisor {
	const struct session_info *info;
	const struct sensitive_set *sensitive;
	char *profile; /* as -p takes it */
	GMutex lock;
	GHashTable *lines; /* by process */
};

struct advisor *advisor_new(const struct session_info *info, const struct sensitive_set *sensitive)
{
	struct advisor *advisor = g_new0(struct advisor, 1);
	g_autofree char *name = info->profile ? profile_name(info->profile) : NULL;

	advisor->info = info;
	advisor->sensitive = sensitive;
	advisor->profile = text_shell_word(name ?: "");
	advisor->lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return advisor;
}

/* The command chose these bytes, and the user may paste them into a shell. */
static char *shell_path(const struct dirs *dirs, const char *glob)
{
	const char *rest = path_after(glob, dirs->home);
	g_autofree char *quoted = text_shell_word(rest && *rest ? rest + 1 : glob);

	return g_strconcat(rest && *rest ? "~/" : "", quoted, NULL);
}

/* The words after "allow", or NULL if they would not be of use next time. */
static char *rule_words(const struct dirs *dirs, const struct event *event)
{
	const struct need *need = &event->missing;
	bool is_directory = event->flags & EVENT_DIRECTORY;

	if (!need->path) {
		g_autofree char *endpoint = endpoint_format(
			need->host,
			need->port < 0 && need->kind == RULE_CONNECT ? HTTPS_PORT : need->port);
		g_autofree char *quoted = text_shell_word(endpoint);

		return g_strconcat(rule_kind_name(need->kind), " ", quoted, NULL);
	}
	/* How much of a directory to open is for the learner to say, and a random name will not
	 * recur. */
	if (need->kind == RULE_LIST || ((event->flags & EVENT_EXCLUSIVE) && !is_directory))
		return NULL;

	g_autofree char *glob =
		glob_join(need->path, is_directory && event->op == OP_CREATE ? "/" : "");
	g_autofree char *target = shell_path(dirs, glob);

	return g_strconcat(rule_kind_name(need->kind), " ", target, NULL);
}

static const struct sensitive *find_sensitive(const struct advisor *advisor,
					      const struct need *need)
{
	static const enum sensitivity kinds[] = { SENSITIVE_CACHE, SENSITIVE_SECRET,
						  SENSITIVE_RUNS_LATER, SENSITIVE_WAY_OUT };

	FOR_EACH(kind, kinds) {
		bool concerns = *kind == SENSITIVE_WAY_OUT
					? need->kind == RULE_CONNECT
					: *kind != SENSITIVE_RUNS_LATER || need->kind == RULE_WRITE;
		const struct sensitive *row =
			concerns && need->path
				? sensitive_find(advisor->sensitive, *kind, need->path)
				: NULL;

		if (row)
			return row;
	}
	return NULL;
}

/* For what is guarded, the user is sent to where each rule comes with its warning. */
static char *cure(const struct advisor *advisor, const struct event *event)
{
	const struct need *need = &event->missing;
	const struct sensitive *row = find_sensitive(advisor, need);
	const char *guarded = row	   ? row->what
			      : need->path ? sensitive_as_project_secret(need->path)
					   : NULL;

	if (!need_is_set(need))
		return g_strdup_printf(" (%s). The user can see more with: agenttrace report %s",
				       event->reason ?: "no rule can allow it", advisor->info->id);

	g_autofree char *words = guarded ? NULL : rule_words(&advisor->info->dirs, event);

	if (words)
		return g_strdup_printf(". The user can allow it with: agenttrace allow -p %s %s",
				       advisor->profile, words);
	return g_strdup_printf("%s%s%s. The user can review that with: agenttrace allow -s %s",
			       guarded ? " (" : "", guarded ?: "", guarded ? ")" : "",
			       advisor->info->id);
}

void advisor_note_refusal(struct advisor *advisor, const struct event *event)
{
	g_autofree char *what = event_describe(&advisor->info->dirs, event);
	g_autofree char *rest = cure(advisor, event);
	g_autofree char *line = g_strconcat(what, rest, NULL);
	g_autofree char *printable = text_printable(line);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&advisor->lock);

	/* Cut short, a command would name another path. */
	if (strlen(printable) > LONGEST_TOLD_LINE / 2) {
		g_free(printable);
		printable =
			g_strconcat("a call. The user can review that with: agenttrace allow -s ",
				    advisor->info->id, NULL);
	}
	if (g_hash_table_size(advisor->lines) >= MOST_PROCESSES)
		g_hash_table_remove_all(advisor->lines);
	g_hash_table_insert(
		advisor->lines, GSIZE_TO_POINTER(event->process),
		g_strconcat("agenttrace: the sandbox refused: ", printable, "\n", NULL));
}

char *advisor_take_line(struct advisor *advisor, int64_t process)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&advisor->lock);
	void *line = NULL;

	g_hash_table_steal_extended(advisor->lines, GSIZE_TO_POINTER(process), NULL, &line);
	return line;
}
