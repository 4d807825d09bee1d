/*
 * agenttrace-history: says whether the user had committed a file's content before the session. It
 * reads git's objects with libgit2, can read nothing but the git folder, and has no network. The
 * session can have changed any object, but libgit2 checks each against its id.
 */
#include <git2.h>
#include <signal.h>

#include "agenttrace/common/confine.h"
#include "agenttrace/common/files.h"
#include "agenttrace/common/helpers.h"
#include "agenttrace/policy/repository.h"
#include "tracer/transport/wire.h"

enum {
	LARGEST_REFS = 256 << 20,
	SEARCH_SECONDS = 3,  /* for one question */
	LONGEST_SECONDS = 4, /* should an object be a FIFO */
	ID_DIGITS = 40,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_object, git_object_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree, git_tree_free)

static const struct allowed_call calls[] = {
	ALLOW(recvmsg), ALLOW(sendto),	  ALLOW(openat), ALLOW(fcntl),	   ALLOW(getdents64),
	ALLOW(access),	ALLOW(faccessat), ALLOW(alarm),	 ALLOW(setitimer),
};

struct history {
	git_odb *objects;
	git_repository *repository;
	GArray *commits;  /* git_oid: the refs' first, and then their ancestors as far as we have
			     gone */
	GHashTable *seen; /* those, in hex */
};

static void add_commit(struct history *history, const git_oid *id)
{
	if (g_hash_table_add(history->seen, g_strdup(git_oid_tostr_s(id))))
		g_array_append_vals(history->commits, id, 1);
}

static void add_refs(struct history *history, const char *text)
{
	git_oid id;

	for (size_t length; *text; text += MAX(length, 1)) {
		length = strspn(text, G_CSET_DIGITS "abcdef");
		if (length == ID_DIGITS && git_oid_fromstrn(&id, text, length) == 0)
			add_commit(history, &id);
	}
}

static void add_objects(const char *folder, void *history)
{
	g_autofree char *path = g_build_filename(folder, "objects", NULL);

	git_odb_add_disk_alternate(((struct history *)history)->objects, path);
}

/* The tree that @id is or stands for, or NULL. */
static git_tree *tree_of(const struct history *history, const git_oid *id)
{
	g_autoptr(git_object) object = NULL;
	git_object *tree = NULL;

	if (git_object_lookup(&object, history->repository, id, GIT_OBJECT_ANY) == 0)
		git_object_peel(&tree, object, GIT_OBJECT_TREE);
	return (git_tree *)tree;
}

/* A submodule's commit is one that the user committed too. */
static bool holds(const struct history *history, const git_tree *tree, char *const *names,
		  const git_oid *blob, bool is_symlink)
{
	const git_tree_entry *entry = tree ? git_tree_entry_byname(tree, *names) : NULL;

	if (!entry)
		return false;
	if (!names[1])
		return git_oid_equal(git_tree_entry_id(entry), blob) &&
		       (git_tree_entry_filemode(entry) == GIT_FILEMODE_LINK) == is_symlink;

	g_autoptr(git_tree) inner = tree_of(history, git_tree_entry_id(entry));

	return holds(history, inner, names + 1, blob, is_symlink);
}

static void add_parents(struct history *history, git_oid id)
{
	g_autoptr(git_object) object = NULL;
	g_autoptr(git_object) commit = NULL;

	if (git_object_lookup(&object, history->repository, &id, GIT_OBJECT_ANY) == 0 &&
	    git_object_peel(&commit, object, GIT_OBJECT_COMMIT) == 0)
		for (unsigned i = 0; i < git_commit_parentcount((git_commit *)commit); i++)
			add_commit(history, git_commit_parent_id((git_commit *)commit, i));
}

/* The file may lie in a worktree or an exported copy, so any tail of its path counts. */
static bool was_committed(struct history *history, const struct committed_message *question)
{
	g_autoptr(GBytes) content = file_read(question->content, LARGEST_REVIEWED_FILE);
	g_auto(GStrv) names = g_strsplit(question->path + 1, "/", -1);
	int64_t deadline = g_get_monotonic_time() + SEARCH_SECONDS * G_TIME_SPAN_SECOND;
	git_oid blob;

	if (!content ||
	    git_odb_hash(&blob, g_bytes_get_data(content, NULL) ?: "", g_bytes_get_size(content),
			 GIT_OBJECT_BLOB) < 0 ||
	    !git_odb_exists(history->objects, &blob))
		return false;
	for (guint i = 0; i < history->commits->len && g_get_monotonic_time() < deadline; i++) {
		git_oid id = g_array_index(history->commits, git_oid, i);
		g_autoptr(git_tree) tree = tree_of(history, &id);

		for (char **tail = names; *tail; tail++)
			if (holds(history, tree, tail, &blob, question->is_symlink))
				return true;
		add_parents(history, id);
	}
	return false;
}

static bool open_history(struct history *history)
{
	g_autoptr(GBytes) refs = file_read(STDIN_FILENO, LARGEST_REFS);
	size_t size = 0;
	const char *folder = refs ? g_bytes_get_data(refs, &size) : NULL;
	size_t start = size ? strnlen(folder, size) + 1 : 1;
	struct error err;

	confine_detach("agenttrace-git");
	if (start > size || git_libgit2_init() < 0 ||
	    confine_files(NULL, (const char *[]){ folder, NULL }, &err) < 0 ||
	    confine_calls(calls, G_N_ELEMENTS(calls), &err) < 0 ||
	    git_odb_new(&history->objects) < 0 ||
	    git_repository_wrap_odb(&history->repository, history->objects) < 0)
		return false;

	g_autofree char *text = g_strndup(folder + start, size - start);

	add_refs(history, text);
	add_objects(folder, history);
	repository_each_submodule(folder, add_objects, history);
	return true;
}

int main(int argc, char **argv)
{
	int channel = helper_read_arguments(argc, argv);
	struct history history = { .commits = g_array_new(FALSE, FALSE, sizeof(git_oid)),
				   .seen = string_table_new(NULL) };
	struct wire_reader reader = wire_reader_new(channel);
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGALRM, SIG_DFL);
	if (!open_history(&history))
		_exit(EXIT_TROUBLE);
	for (struct committed_message *question;
	     (question = wire_expect(&reader, MESSAGE_COMMITTED));) {
		alarm(LONGEST_SECONDS);
		send(channel, &(uint8_t){ was_committed(&history, question) }, 1, MSG_NOSIGNAL);
		alarm(0);
		wire_close_fds(MESSAGE_COMMITTED, question);
	}
	_exit(0);
}
