#include "learner/export/saves.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "agenttrace/common/confine.h"
#include "agenttrace/common/files.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/places.h"
#include "agenttrace/policy/settings.h"
#include "learner/export/copies.h"
#include "learner/export/inside.h"

enum {
	PATIENCE_SECONDS = 20,
};

struct saved {
	char *path;
	char *copy; /* its path outside the sandbox */
	char *link; /* the path of the symlink to it, inside */
	GBytes *before;
	const struct fact *fact;
};

struct saves {
	const struct export_model *model;
	GPtrArray *files;
};

static void saved_free(void *data)
{
	struct saved *saved = data;

	g_bytes_unref(saved->before);
	g_free(saved->link);
	g_free(saved->copy);
	g_free(saved->path);
	g_free(saved);
}

struct search {
	struct saves *saves;
	const struct mount_list *mounts;
	const struct policy *under_run;
	const struct fact *fact;
	const char *outside, *inside;
};

/* In the work tree, git would take the symlink for a change, and commit it. */
static bool may_be_linked(const struct search *search, const char *path)
{
	const struct mount_list *mounts = search->mounts;
	const char *in_project = path_after(path, search->under_run->dirs->project);
	struct request save = { RULE_WRITE, path, .write = WRITE_ATTRIBUTES,
				.save_step = SAVE_REVIEWED };

	FOR_EACH_PTR(const struct saved, other, search->saves->files)
		if (streq(other->path, path))
			return false;
	return (!in_project || g_str_has_prefix(in_project, "/.git/")) &&
	       mount_list_shows(mounts, path) &&
	       (!any_holds(mounts->writable, path) || any_holds(mounts->frozen, path)) &&
	       !any_holds(mounts->masked, path) && !any_holds(mounts->hidden, path) &&
	       decide(search->under_run, &save).allowed;
}

static void add_file(const char *spelled, void *data)
{
	const struct search *search = data;
	g_autofree char *path = path_resolve(spelled, NULL, NULL);
	g_autoptr(GBytes) before = path && may_be_linked(search, path)
					   ? file_read_path(path, LARGEST_REVIEWED_FILE)
					   : NULL;

	if (!before)
		return;

	guint number = search->saves->files->len;
	g_autofree char *directory = g_strdup_printf("%s/%u", search->outside, number);
	g_autofree char *copy = g_build_filename(directory, path_name(path), NULL);
	g_autofree char *link = g_strconcat(directory, ".link", NULL);
	g_autofree char *target = g_strconcat(search->inside, copy + strlen(search->outside), NULL);

	/* If this fails, the file stays read-only. */
	if (g_mkdir_with_parents(directory, 0700) < 0 || copies_write(copy, path, before) < 0 ||
	    symlink(target, link) < 0)
		return;

	struct saved saved = { g_steal_pointer(&path), g_steal_pointer(&copy),
			       g_strconcat(search->inside, link + strlen(search->outside), NULL),
			       g_steal_pointer(&before), search->fact };

	g_ptr_array_add(search->saves->files, g_memdup2(&saved, sizeof(saved)));
}

struct saves *saves_new(const struct export_model *model, const struct mount_list *mounts,
			const char *outside, const char *inside)
{
	const struct policy *policy = model->policy;
	g_autoptr(Policy) under_run = policy_new(policy->profile, policy->dirs);
	g_autoptr(Places) places = places_new(policy->dirs, NULL);
	const GPtrArray *facts = packs_facts(FACT_SAVES);
	struct saves saves = { model, g_ptr_array_new_with_free_func(saved_free) };

	FOR_EACH_PTR(const struct fact, fact, facts) {
		g_autoptr(GPtrArray) globs = places_expand(places, fact->words[1], WHERE_IT_IS);

		FOR_EACH_PTR(const char, glob, globs)
			if (glob_is_literal(glob))
				glob_expand(glob, add_file,
					    &(struct search){ &saves, mounts, under_run, fact,
							      outside, inside });
	}
	if (saves.files->len)
		return g_memdup2(&saves, sizeof(saves));
	g_ptr_array_unref(saves.files);
	return NULL;
}

/* mount(2) would follow the symlink, and these two calls do not. */
static int mount_symlinks(const void *data)
{
	const struct saves *saves = data;

	FOR_EACH_PTR(const struct saved, saved, saves->files) {
		AUTO_CLOSE int link = (int)syscall(SYS_open_tree, AT_FDCWD, saved->link,
						   OPEN_TREE_CLONE | AT_SYMLINK_NOFOLLOW);

		if (link < 0 || syscall(SYS_move_mount, link, "", AT_FDCWD, saved->path,
					MOVE_MOUNT_F_EMPTY_PATH) < 0)
			return -errno;
	}
	return 0;
}

int saves_link(const struct saves *saves, pid_t pid)
{
	return inside_call(pid, mount_symlinks, saves);
}

/* The command wrote these bytes, so they are parsed in a child that can open nothing. */
static struct review review_apart(const struct saves *saves, const struct saved *saved,
				  GBytes *after)
{
	char *projects[] = { saves->model->policy->dirs->project, NULL };
	struct settings_file file = { saved->fact->words[2], saved->fact->words[3], projects };
	struct review review = { REVIEW_OBJECTION, "could not be read" };
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return review;

	pid_t pid = fork();

	if (pid == 0) {
		sigset_t none;

		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		alarm(PATIENCE_SECONDS);
		confine_close_others(&pair[1], 1);
		if (confine_calls(NULL, 0, &(struct error){ 0 }) == 0)
			review = settings_review(&file, saved->before, after);
		_exit(write(pair[1], &review, sizeof(review)) < 0);
	}
	close(pair[1]);
	if (read(pair[0], &review, sizeof(review)) != sizeof(review))
		review.outcome = REVIEW_OBJECTION;
	close(pair[0]);
	waitpid(pid, NULL, 0);
	review.text[sizeof(review.text) - 1] = '\0';
	return review;
}

static int replace(const char *path, GBytes *content)
{
	g_autoptr(GError) failure = NULL;
	struct stat st;
	size_t size;
	const char *bytes = g_bytes_get_data(content, &size);

	if (stat(path, &st) < 0)
		return -errno;
	return g_file_set_contents_full(path, bytes ?: "", (gssize)size,
					G_FILE_SET_CONTENTS_CONSISTENT, (int)(st.st_mode & 0777),
					&failure)
		       ? 0
		       : -EIO;
}

static void save(const struct saves *saves, const struct saved *saved)
{
	g_autoptr(GBytes) after = file_read_path(saved->copy, LARGEST_REVIEWED_FILE);

	if (!after || g_bytes_equal(after, saved->before))
		return;

	g_autoptr(GBytes) now = file_read_path(saved->path, LARGEST_REVIEWED_FILE);
	struct review review = review_apart(saves, saved, after);

	if (!now || !g_bytes_equal(now, saved->before))
		say("the command's changes to %s were not saved, as it has been changed from outside too",
		    saved->path);
	else if (review.outcome == REVIEW_OBJECTION)
		say("the command's changes to %s were not saved: only harmless settings can be, and this %s",
		    saved->path, review.text);
	/* `run` guards the repository that such a path leads to, and a mount cannot. */
	else if (*review.repositories || review.moves_work_tree)
		say("the command's changes to %s were not saved, as they point to a folder on this machine",
		    saved->path);
	else if (replace(saved->path, after) < 0)
		say("the command's changes to %s could not be saved", saved->path);
	else if (review.outcome != REVIEW_HARMLESS)
		say("%s: the command %s", saved->path, review.text);
}

void saves_finish(struct saves *saves)
{
	if (!saves)
		return;
	FOR_EACH_PTR(const struct saved, saved, saves->files)
		save(saves, saved);
	g_ptr_array_unref(saves->files);
	g_free(saves);
}
