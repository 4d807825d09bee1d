#include "learner/export/saves.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "agenttrace/common/confine.h"
#include "agenttrace/common/files.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/places.h"
#include "agenttrace/policy/settings.h"

enum {
	PATIENCE_SECONDS = 20,
};

struct saved {
	char *path;
	const struct fact *fact;
};

struct saves {
	const struct export_model *model;
	const struct mount_list *mounts;
	GPtrArray *files;
};

static void saved_free(void *data)
{
	struct saved *saved = data;

	g_free(saved->path);
	g_free(saved);
}

struct search {
	struct saves *saves;
	const struct policy *under_run;
	const struct fact *fact;
};

static void add_file(const char *spelled, void *data)
{
	const struct search *search = data;
	g_autofree char *path = path_resolve(spelled, NULL, NULL);
	const struct mount_list *mounts = search->saves->mounts;
	struct request save = { RULE_WRITE, path, .write = WRITE_ATTRIBUTES,
				.save_step = SAVE_REVIEWED };

	if (path && (!any_holds(mounts->writable, path) || any_holds(mounts->frozen, path)) &&
	    decide(search->under_run, &save).allowed) {
		struct saved saved = { g_steal_pointer(&path), search->fact };

		g_ptr_array_add(search->saves->files, g_memdup2(&saved, sizeof(saved)));
	}
}

struct saves *saves_new(const struct export_model *model, const struct mount_list *mounts)
{
	const struct policy *policy = model->policy;
	g_autoptr(Policy) under_run = policy_new(policy->profile, policy->dirs);
	g_autoptr(Places) places = places_new(policy->dirs, NULL);
	const GPtrArray *facts = packs_facts(FACT_SAVES);
	struct saves saves = { model, mounts, g_ptr_array_new_with_free_func(saved_free) };

	FOR_EACH_PTR(const struct fact, fact, facts) {
		g_autoptr(GPtrArray) globs = places_expand(places, fact->words[1], WHERE_IT_IS);

		FOR_EACH_PTR(const char, glob, globs)
			if (glob_is_literal(glob))
				glob_expand(glob, add_file,
					    &(struct search){ &saves, under_run, fact });
	}
	return g_memdup2(&saves, sizeof(saves));
}

void saves_free(struct saves *saves)
{
	g_ptr_array_unref(saves->files);
	g_free(saves);
}

const struct saved *saves_find(const struct saves *saves, const struct stat *seen)
{
	struct stat st;

	FOR_EACH_PTR(const struct saved, saved, saves->files)
		if (lstat(saved->path, &st) == 0 && st.st_dev == seen->st_dev &&
		    st.st_ino == seen->st_ino)
			return saved;
	return NULL;
}

/* The command wrote these bytes, so they are parsed in a child that can open nothing. */
static struct review review_apart(const struct saves *saves, const struct saved *saved,
				  GBytes *before, GBytes *after)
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
			review = settings_review(&file, before, after);
		_exit(write(pair[1], &review, sizeof(review)) < 0);
	}
	close(pair[1]);
	if (read(pair[0], &review, sizeof(review)) != sizeof(review))
		review.outcome = REVIEW_OBJECTION;
	close(pair[0]);
	waitpid(pid, NULL, 0);
	review.text[sizeof(review.text) - 1] = '\0';
	review.repositories[sizeof(review.repositories) - 1] = '\0';
	return review;
}

static bool is_beyond_reach(const char *path, void *data)
{
	const struct mount_list *mounts = data;

	FOR_EACH_PTR(const char, writable, mounts->writable)
		if (path_is_within(path, writable) || path_is_within(writable, path))
			return false;
	return true;
}

/*
 * git runs the hooks of a remote on this machine. `run` guards them from then on, and a mount
 * cannot. git tries each of these endings.
 */
static bool may_be_remote(const struct saves *saves, const char *url)
{
	static const char *const endings[] = { "", "/.git", ".git", ".git/.git" };
	const char *name = url + (g_str_has_prefix(url, "file://") ? strlen("file://") : 0);
	g_autofree char *path = g_build_filename(
		*name == '/' ? "/" : saves->model->policy->dirs->project, name, NULL);
	bool exists = false;

	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
		path[--length] = '\0';
	FOR_EACH(ending, endings) {
		g_autofree char *tried = g_strconcat(path, *ending, NULL);
		g_autofree char *real = path_resolve(tried, is_beyond_reach, (void *)saves->mounts);

		if (!real || !is_beyond_reach(real, (void *)saves->mounts))
			return false;
		exists |= g_file_test(real, G_FILE_TEST_IS_DIR);
	}
	return exists;
}

static const char *objection_to(const struct saves *saves, const struct review *review)
{
	g_auto(GStrv) urls = g_strsplit(review->repositories, "\n", -1);

	if (review->outcome == REVIEW_OBJECTION)
		return review->text;
	for (char **url = urls; *url && **url; url++)
		if (!may_be_remote(saves, *url))
			return "names a repository that the command could write or make";
	return review->moves_work_tree ? "moves the work tree" : NULL;
}

/* Until the file is cut to its new size, a reader finds blank lines there, and not the old text. */
static int write_in_place(int fd, GBytes *content, size_t old_size)
{
	size_t size;
	const char *bytes = g_bytes_get_data(content, &size);
	GString *text = g_string_new_len(bytes, (gssize)size);

	while (text->len < old_size)
		g_string_append_c(text, '\n');

	g_autoptr(GBytes) padded = g_string_free_to_bytes(text);

	return file_write(fd, padded) ?: or_errno(ftruncate(fd, (off_t)size));
}

/* The file is not replaced, as its mount would not outlast that. */
int saves_write(const struct saves *saves, const struct saved *saved, GBytes *after, mode_t mode)
{
	AUTO_CLOSE int fd = open_without_symlinks(AT_FDCWD, saved->path, O_RDWR, 0, 0);
	g_autoptr(GBytes) before = fd < 0 ? NULL : file_read(fd, LARGEST_REVIEWED_FILE);
	struct stat st;

	if (!before || fstat(fd, &st) < 0)
		return -errno;
	if (st.st_nlink > 1) {
		say("the sandbox refused to save %s, as its other hard links would change too",
		    saved->path);
		return -EACCES;
	}

	struct review review = review_apart(saves, saved, before, after);
	const char *objection = objection_to(saves, &review);

	if (objection) {
		say("the sandbox refused to save %s: only harmless settings can be, and this %s",
		    saved->path, objection);
		return -EACCES;
	}

	int r = or_errno(fchmod(fd, st.st_mode & (mode | S_IRWXU) & ALLPERMS))
			?: write_in_place(fd, after, g_bytes_get_size(before));

	if (r < 0)
		file_write(fd, before);
	else if (review.outcome != REVIEW_HARMLESS)
		say("%s: the command %s", saved->path, review.text);
	return r;
}

int saves_chmod(const struct saved *saved, mode_t mode)
{
	AUTO_CLOSE int fd = open_without_symlinks(AT_FDCWD, saved->path, O_RDONLY, 0, 0);

	return fd < 0 ? fd : or_errno(fchmod(fd, mode));
}
