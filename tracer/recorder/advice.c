#include "tracer/recorder/advice.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "agenttrace/policy/project.h"
#include "tracer/transport/messages.h"

enum {
	MOST_PROCESSES = 10000,
};

struct advisor {
	const struct session_info *info;
	const struct sensitive_set *sensitive;
	char *profile; /* as -p takes it */
	GMutex lock;
	GHashTable *refusals; /* by process */
};

struct refused {
	char *what; /* "read ~/notes", perhaps with a reason */
	char *path; /* that a rule would have to allow, or NULL */
	char *rule; /* the words after "allow" for just that, or NULL if they would not do */
	bool is_curable;
};

static void refused_free(void *data)
{
	struct refused *refused = data;

	g_free(refused->what);
	g_free(refused->path);
	g_free(refused->rule);
	g_free(refused);
}

struct advisor *advisor_new(const struct session_info *info, const struct sensitive_set *sensitive)
{
	struct advisor *advisor = g_new0(struct advisor, 1);
	g_autofree char *name = info->profile ? profile_name(info->profile) : NULL;

	advisor->info = info;
	advisor->sensitive = sensitive;
	advisor->profile = text_shell_word(name ?: "");
	advisor->refusals = g_hash_table_new_full(NULL, NULL, NULL, refused_free);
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
	/*
	 * How much of a directory to open is for the learner to say, and a random name will not
	 * recur.
	 */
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

void advisor_note_refusal(struct advisor *advisor, const struct event *event)
{
	const struct dirs *dirs = &advisor->info->dirs;
	const struct need *need = &event->missing;
	const struct sensitive *row = find_sensitive(advisor, need);
	const char *guarded = row	   ? row->what
			      : need->path ? sensitive_as_project_secret(need->path)
					   : NULL;
	const char *reason = event->reason ?: need_is_set(need) ? guarded : "no rule can allow it";
	g_autofree char *what = event_describe(dirs, event);
	struct refused refused = {
		reason ? g_strdup_printf("%s (%s)", what, reason) : g_strdup(what),
		g_strdup(need->path),
		/* What is guarded is left to `allow -s`, which warns of each rule. */
		reason ? NULL : rule_words(dirs, event),
		need_is_set(need),
	};
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&advisor->lock);

	if (g_hash_table_size(advisor->refusals) >= MOST_PROCESSES)
		g_hash_table_remove_all(advisor->refusals);
	g_hash_table_insert(advisor->refusals, GSIZE_TO_POINTER(event->process),
			    g_memdup2(&refused, sizeof(refused)));
}

static char *cure(const struct advisor *advisor, const struct refused *refused)
{
	const struct session_info *info = advisor->info;
	/* One file of a repository is never enough, and `allow` would offer all of it. */
	g_autofree char *repository = refused->rule && refused->path
					      ? dirs_in_work_tree(info->dirs.home, refused->path)
					      : NULL;

	if (!refused->is_curable)
		return g_strconcat("see more with: agenttrace report ", info->id, NULL);
	if (refused->rule && !repository && strlen(refused->rule) < LONGEST_TOLD_LINE / 8)
		return g_strdup_printf("allow it with: agenttrace allow -p %s %s", advisor->profile,
				       refused->rule);
	return g_strconcat("review that with: agenttrace allow -s ", info->id, NULL);
}

static struct refused *take_refusal(struct advisor *advisor, int64_t process)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&advisor->lock);
	void *refused = NULL;

	g_hash_table_steal_extended(advisor->refusals, GSIZE_TO_POINTER(process), NULL, &refused);
	return refused;
}

char *advisor_take_line(struct advisor *advisor, int64_t process)
{
	struct refused *refused = take_refusal(advisor, process);

	if (!refused)
		return NULL;

	g_autofree char *rest = cure(advisor, refused);
	/* An escape takes four bytes, and the line must fit whole. */
	g_autofree char *line =
		g_strdup_printf("agenttrace: the sandbox refused: %.*s. The user can %s",
				LONGEST_TOLD_LINE / 16, refused->what, rest);
	g_autofree char *printable = text_printable(line);

	refused_free(refused);
	return g_strconcat(printable, "\n", NULL);
}
