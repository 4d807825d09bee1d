#include "tracer/recorder/reviewer.h"

#include "agenttrace/common/files.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "agenttrace/policy/places.h"
#include "agenttrace/policy/repository.h"
#include "agenttrace/policy/settings.h"

enum {
	PATIENCE_SECONDS = 4,
	SHA1_BYTES = 20,
	SHA256_BYTES = 32,
};

struct reviewer {
	const struct session_info *info;
	const struct sensitive_set *sensitive;
	char *projects[4];     /* what an agent may call this project */
	GHashTable *templates; /* the name of a hook -> GBytes */
	bool has_sha256;
	GMutex lock;
	int history;
};

static void add_template(const char *path, void *templates)
{
	g_autofree char *real = path_resolve(path, NULL, NULL);
	GBytes *content = real ? file_read_path(real, LARGEST_REVIEWED_FILE) : NULL;

	if (content)
		g_hash_table_insert(templates, g_strdup(path_name(path)), content);
}

/* In a linked worktree, agents note their trust for the main checkout. */
static void look_at_project(struct reviewer *reviewer)
{
	const struct session_info *info = reviewer->info;
	AUTO_REPOSITORY struct repository repository = repository_of(&info->dirs);
	g_autofree char *format = repository_setting(repository.common, "extensions.objectformat");
	char **next = reviewer->projects;

	reviewer->has_sha256 = streq(format, "sha256");
	*next++ = info->dirs.project;
	if (path_is_within(info->cwd ?: "", info->dirs.project))
		*next++ = info->cwd;
	*next = repository_main_checkout(&info->dirs);
}

struct reviewer *reviewer_new(const struct session_message *session,
			      const struct sensitive_set *sensitive)
{
	struct reviewer *reviewer = g_new0(struct reviewer, 1);
	g_autoptr(Places) places = places_new(&session->info.dirs, NULL);
	g_autoptr(GPtrArray) hooks =
		places_expand(places, "$GIT_TEMPLATE_DIR/hooks/*", WHERE_IT_IS);
	struct timeval patience = { PATIENCE_SECONDS };

	*reviewer = (struct reviewer){ &session->info, sensitive,
				       .templates = string_table_new((GDestroyNotify)g_bytes_unref),
				       .history = session->history };
	if (session->info.dirs.project)
		look_at_project(reviewer);
	FOR_EACH_PTR(const char, glob, hooks)
		glob_expand(glob, add_template, reviewer->templates);
	/* The command must not start before the refs have been noted. */
	setsockopt(reviewer->history, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (recv(reviewer->history, &(char){ 0 }, 1, 0) != 1)
		close_fd(&reviewer->history);
	return reviewer;
}

static struct settings_file file_of(const struct reviewer *reviewer,
				    const struct save_message *save)
{
	const struct sensitive *saved =
		sensitive_find(reviewer->sensitive, SENSITIVE_SAVED, save->path);
	const struct sensitive *checked =
		sensitive_find(reviewer->sensitive, SENSITIVE_CHECKED, save->path);

	if (save->part == PART_CONFIG)
		return (struct settings_file){ "git", "git-config" };
	if (saved)
		return (struct settings_file){ saved->what, saved->users[0], reviewer->projects };
	if (checked && checked->users[0] && save->is_final)
		return (struct settings_file){ checked->users[0], checked->users[1],
					       reviewer->projects };
	return (struct settings_file){ 0 };
}

/* One file can be an index for both kinds of hash, with other paths. So no session may choose the
 * kind. */
static struct review review_index(const struct reviewer *reviewer, int file)
{
	g_autoptr(GBytes) index = file_read(file, LARGEST_INDEX);

	if (index && (git_index_is_harmless(index, SHA1_BYTES) ||
		      (reviewer->has_sha256 && git_index_is_harmless(index, SHA256_BYTES))))
		return (struct review){ REVIEW_HARMLESS };
	return (struct review){ REVIEW_OBJECTION,
				"has a path outside its work tree, or cannot be read" };
}

static struct review compare(const struct reviewer *reviewer, const struct save_message *save)
{
	g_autoptr(GBytes) before = file_read(save->before, LARGEST_REVIEWED_FILE);
	g_autoptr(GBytes) after = file_read(save->after, LARGEST_REVIEWED_FILE);
	GBytes *template = save->part == PART_HOOK
				   ? g_hash_table_lookup(reviewer->templates, path_name(save->path))
				   : NULL;
	struct settings_file file = file_of(reviewer, save);

	if (!before || !after)
		return (struct review){ REVIEW_OBJECTION,
					"cannot be read, or has more than 32 MiB" };
	if (template && g_bytes_equal(template, after) && !g_bytes_get_size(before))
		return (struct review){ REVIEW_HARMLESS };
	if (save->part == PART_HOOK && !g_bytes_get_size(before) &&
	    settings_review(&(struct settings_file){ "git-hook", "lines" }, before, after)
			    .outcome == REVIEW_HARMLESS)
		return (struct review){ REVIEW_HARMLESS };
	return file.keys ? settings_review(&file, before, after)
			 : (struct review){ REVIEW_OBJECTION };
}

static bool was_committed(struct reviewer *reviewer, const struct save_message *save)
{
	const char *below = path_after(save->path, reviewer->info->dirs.project);
	struct committed_message question = { below ?: save->path, save->after,
					      S_ISLNK(save->type) };
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reviewer->lock);
	uint8_t answer = 0;

	if (reviewer->history >= 0 &&
	    (wire_send(reviewer->history, MESSAGE_COMMITTED, &question) < 0 ||
	     recv(reviewer->history, &answer, 1, 0) != 1))
		close_fd(&reviewer->history);
	return answer == 1;
}

static char *cure(const struct session_info *info, const char *path)
{
	g_autofree char *word = text_shell_word(path);

	if (!info->keeps_copies || !path_is_within(path, info->dirs.project))
		return g_strdup("look at it before you go on");
	return g_strdup_printf("to take that back: agenttrace undo %s %s", info->id, word);
}

static void flag_left_behind(const struct reviewer *reviewer, const struct save_message *save,
			     const char *how, struct findings *findings)
{
	const struct sensitive *row =
		sensitive_find(reviewer->sensitive, SENSITIVE_RUNS_LATER, save->path)
			?: sensitive_find(reviewer->sensitive, SENSITIVE_CHECKED, save->path);
	g_autofree char *brief = dirs_abbreviate(&reviewer->info->dirs, save->path);
	g_autofree char *rest = cure(reviewer->info, save->path);
	g_autofree char *summary = g_strdup_printf("%s (%s) %s; %s", brief,
						   row ? row->what : "it runs later", how, rest);

	findings_add_late(findings, save->type ? FINDING_PERSISTENCE : FINDING_SETTING,
			  save->type ? SEVERITY_HIGH : SEVERITY_LOW, summary, save->path);
}

static void take_stock(struct reviewer *reviewer, const struct save_message *save,
		       struct findings *findings)
{
	if (!save->type || save->has_other_names) {
		flag_left_behind(reviewer, save,
				 save->type ? "can be changed under another name" : "is gone",
				 findings);
		return;
	}

	struct review review = S_ISLNK(save->type)
				       ? (struct review){ REVIEW_OBJECTION, "is a symlink" }
				       : compare(reviewer, save);

	if (review.outcome == REVIEW_HARMLESS || was_committed(reviewer, save))
		return;

	g_autofree char *brief = dirs_abbreviate(&reviewer->info->dirs, save->path);
	g_autofree char *now = g_strconcat("now ", review.text, NULL);
	g_autofree char *summary = g_strconcat(brief, " ", now, NULL);

	if (review.outcome == REVIEW_OBJECTION)
		flag_left_behind(reviewer, save,
				 *review.text ? now : "has content that you had not committed",
				 findings);
	else if (!streq(reviewer->info->mode, "record"))
		findings_add_late(findings, FINDING_SETTING, SEVERITY_LOW, summary, save->path);
}

struct review reviewer_review(struct reviewer *reviewer, const struct save_message *save,
			      struct findings *findings)
{
	if (save->part == PART_INDEX)
		return review_index(reviewer, save->after);
	if (!save->is_final)
		return compare(reviewer, save);
	take_stock(reviewer, save, findings);
	return (struct review){ REVIEW_NONE };
}
