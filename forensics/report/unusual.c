/* The user's own files, and other projects, that the session read or changed. */
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/folders.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/project.h"
#include "agenttrace/policy/repository.h"
#include "agenttrace/policy/sensitive.h"
#include "forensics/report/parts.h"
#include "forensics/report/paths.h"
#include "forensics/report/touched.h"

enum {
	MOST_FOLLOWED = 20000, /* paths; after that, whole directories */
	MOST_LINES = 100,      /* of each kind and each fate, before directories are folded */
	MOST_REMEMBERED = 20000,
};

enum kind {
	KIND_UNKNOWN,
	KIND_ROUTINE,
	KIND_PERSONAL,
	KIND_OTHER_PROJECT,
};

struct item {
	enum kind kind;
	bool is_changed;
	struct fate fate;
	int64_t files;
	int step;
	const char *program; /* interned */
	bool is_whole;	     /* a directory, with all that was in it */
};

struct unusual {
	struct report *report;
	const struct dirs *dirs;
	GPtrArray *classes;
	GPtrArray *globs;
	struct glob_index *installed, *personal;
	struct sensitive_set *sensitive; /* made on first need */
	struct repository repository;
	GHashTable *kinds;	  /* by directory */
	GHashTable *repositories; /* the work trees that the session made */
	GHashTable *programs;	  /* that were run; an interpreter reads its script */
	GHashTable *items;	  /* by path */
	const struct event *event;
	int step;
};

static void *start(struct report *report)
{
	const struct dirs *dirs = &report->session->dirs;
	struct unusual unusual = { report,
				   dirs,
				   path_classes_new(dirs),
				   g_ptr_array_new_with_free_func(g_free),
				   glob_index_new(),
				   glob_index_new(),
				   .repository = repository_find(dirs),
				   string_table_new(NULL),
				   string_table_new(NULL),
				   string_table_new(NULL),
				   string_table_new(g_free) };

	FOR_EACH_PTR(const struct path_class, class, unusual.classes) {
		char *tree = g_strconcat(class->glob, glob_is_tree(class->glob) ? "" : "/**", NULL);

		g_ptr_array_add(unusual.globs, tree);
		if (class->nature <= NATURE_PERSONAL)
			glob_index_add(class->nature == NATURE_PERSONAL ? unusual.personal
									: unusual.installed,
				       tree, class);
	}
	return g_memdup2(&unusual, sizeof(unusual));
}

static bool is_a_cache(struct unusual *unusual, const char *directory)
{
	unusual->sensitive = unusual->sensitive ?: sensitive_set_new(unusual->dirs);
	return sensitive_find(unusual->sensitive, SENSITIVE_CACHE, directory) ||
	       sensitive_find(unusual->sensitive, SENSITIVE_UNCHECKED, directory);
}

static bool is_in_a_virtualenv(const char *directory, const char *home)
{
	g_autofree char *at = g_strdup(directory);

	do {
		g_autofree char *mark = g_build_filename(at, "pyvenv.cfg", NULL);

		if (!streq(at, home) && g_file_test(mark, G_FILE_TEST_EXISTS))
			return true;
	} while (path_to_parent(at));
	return false;
}

/* What is hidden in the home folder is some tool's. A secret there is left to the findings. */
static bool belongs_to_software(const struct unusual *unusual, const char *directory)
{
	const char *in_home = path_after(directory, unusual->dirs->home);

	return (in_home ? g_str_has_prefix(in_home, "/.")
			: path_is_within(directory, "/etc") || paths_system_tree(directory)) ||
	       glob_index_has_match(unusual->installed, directory);
}

static enum kind kind_of_directory(struct unusual *unusual, const char *directory)
{
	const char *home = unusual->dirs->home;
	bool is_personal = glob_index_has_match(unusual->personal, directory);

	if (path_is_within(directory, unusual->repository.common) ||
	    (!is_personal && belongs_to_software(unusual, directory)))
		return KIND_ROUTINE;

	g_autofree char *work_tree = dirs_work_tree_of(home, directory);
	enum kind kind = work_tree ? KIND_OTHER_PROJECT : KIND_PERSONAL;

	if (is_personal)
		return kind;
	if ((!work_tree && !path_after(directory, home)) || is_a_cache(unusual, directory) ||
	    is_in_a_virtualenv(directory, home) ||
	    (work_tree && g_hash_table_contains(unusual->repositories, work_tree)))
		return KIND_ROUTINE;
	return kind;
}

static enum kind kind_of(struct unusual *unusual, const char *path, bool is_read)
{
	if (*path != '/' || path_is_within(path, unusual->dirs->project) ||
	    (!path_is_within(path, unusual->dirs->home) && paths_system_tree(path)))
		return KIND_ROUTINE;

	const char *name = path_name(path);
	g_autofree char *directory = g_strndup(path, MAX((size_t)(name - path), 2) - 1);
	enum kind kind = GPOINTER_TO_INT(g_hash_table_lookup(unusual->kinds, directory));

	if (!kind) {
		if (g_hash_table_size(unusual->kinds) >= MOST_REMEMBERED)
			g_hash_table_remove_all(unusual->kinds);
		kind = kind_of_directory(unusual, directory);
		g_hash_table_insert(unusual->kinds, g_strdup(directory), GINT_TO_POINTER(kind));
	}
	if (kind == KIND_ROUTINE || (*name == '.' && streq(directory, unusual->dirs->home)))
		return KIND_ROUTINE;

	/* Tools look for their settings in each folder above the project. */
	bool is_inherited = is_read && unusual->dirs->project &&
			    path_is_within(unusual->dirs->project, directory) &&
			    (*name == '.' || packs_name_has_role(name, "project-file") ||
			     packs_name_has_role(name, "inherited"));

	return is_inherited ? KIND_ROUTINE : kind;
}

/*
 * A flood must not push anything out, so the more there is, the wider is the tree that stands for
 * it. A closing slash keeps a tree's changes apart from its reads.
 */
static char *tree_for(const struct unusual *unusual, const char *path, bool is_changed)
{
	const char *at = path_after(path, unusual->dirs->home) ?: path;

	for (int depth = 3 - (int)g_hash_table_size(unusual->items) / MOST_FOLLOWED;
	     *at && depth > 0; depth--)
		at = strchrnul(at + 1, '/');
	return g_strdup_printf("%.*s/*%s", (int)((*at ? at : path_name(path) - 1) - path), path,
			       is_changed ? "*/" : "*");
}

static void note(struct unusual *unusual, const char *path, const struct fate *touch)
{
	enum kind kind = kind_of(unusual, path, !touch);

	if (kind == KIND_ROUTINE || (!touch && g_hash_table_contains(unusual->programs, path)))
		return;

	struct item *item = g_hash_table_lookup(unusual->items, path);
	g_autofree char *tree = !item && g_hash_table_size(unusual->items) >= MOST_FOLLOWED
					? tree_for(unusual, path, touch)
					: NULL;

	item = tree ? g_hash_table_lookup(unusual->items, tree) : item;
	if (!item)
		g_hash_table_insert(unusual->items, g_strdup(tree ?: path),
				    item = g_new0(struct item, 1));
	if (!item->kind || (touch && !item->is_changed))
		*item = (struct item){
			kind,  touch,	      touch && !tree ? *touch : (struct fate){ true, true },
			!tree, unusual->step, g_intern_string(unusual->event->name)
		};
	if (tree)
		item->files++;
	else if (touch)
		item->fate.exists = touch->exists;
}

static void note_change(const char *path, struct fate touch, void *data)
{
	struct unusual *unusual = data;

	if (!touch.existed && streq(path_name(path), ".git") &&
	    !path_is_within(path, unusual->dirs->home))
		g_hash_table_add(unusual->repositories, g_path_get_dirname(path));
	note(unusual, path, &touch);
}

static void add(void *state, const struct event *event, int step)
{
	struct unusual *unusual = state;

	unusual->event = event;
	unusual->step = step;
	if (event->op == OP_EXEC && event->path && event_succeeded(event) &&
	    g_hash_table_size(unusual->programs) < MOST_REMEMBERED)
		g_hash_table_add(unusual->programs, g_strdup(event->path));
	else if (event->op != OP_READ)
		event_each_touch(event, note_change, unusual);
	else if (event->path && event_succeeded(event) &&
		 !(event->flags &
		   (EVENT_FOREIGN | EVENT_NEEDS_NO_RULE | EVENT_DIRECTORY | EVENT_INTERPRETER)))
		note(unusual, event->path, NULL);
}

static const char *what_befell(const struct item *item)
{
	return item->is_changed ? fate_name(&item->fate) : "read";
}

static void add_line(const char *path, int64_t files, const void *data, void *list)
{
	const struct item *item = data;
	g_autofree char *shown =
		item->is_whole && !glob_is_tree(path)
			? g_strconcat(path, "/**", NULL)
			: g_strndup(path, strlen(path) - g_str_has_suffix(path, "/"));
	json_t *entry = json_pack("{ss ss sI so so}", "kind",
				  item->kind == KIND_PERSONAL ? "personal" : "other-project",
				  "what", what_befell(item), "files", (json_int_t)files, "step",
				  json_step(item->step), "program", json_bytes(item->program));

	json_set_bytes(entry, "path", shown);
	json_array_append_new(list, entry);
}

/* The topmost directory above @path that came or went with it, or NULL. */
static struct item *whole_of(const struct unusual *unusual, const char *path,
			     const struct item *item)
{
	g_autofree char *at = g_strdup(path);
	struct item *whole = NULL;

	while (item->is_changed && item->fate.existed != item->fate.exists && path_to_parent(at)) {
		struct item *above = g_hash_table_lookup(unusual->items, at);

		whole = above && streq(what_befell(above), what_befell(item)) ? above : whole;
	}
	return whole;
}

/* A directory that was made or deleted is one item. */
static void fold_into_wholes(const struct unusual *unusual)
{
	GHashTableIter each;
	void *path, *value;

	for (g_hash_table_iter_init(&each, unusual->items);
	     g_hash_table_iter_next(&each, &path, &value);) {
		struct item *whole = whole_of(unusual, path, value);

		if (!whole)
			continue;
		whole->files += ((struct item *)value)->files - !whole->is_whole;
		whole->is_whole = true;
		whole->kind = streq(path_name(path), ".git") ? KIND_OTHER_PROJECT : whole->kind;
		((struct item *)value)->kind = KIND_ROUTINE;
	}
}

static void list_items(const struct unusual *unusual, enum kind kind, const char *what)
{
	g_autoptr(GArray) paths = g_array_new(FALSE, FALSE, sizeof(struct listed));
	GHashTableIter each;
	void *path, *value;

	for (g_hash_table_iter_init(&each, unusual->items);
	     g_hash_table_iter_next(&each, &path, &value);) {
		const struct item *item = value;

		if (item->kind == kind && streq(what_befell(item), what) &&
		    !fate_is_temporary(&item->fate, path, unusual->dirs))
			g_array_append_vals(paths, &(struct listed){ path, item->files, item }, 1);
	}
	paths_fold(paths, unusual->dirs->home, MOST_LINES, add_line,
		   json_object_get(unusual->report->json, "unusual"));
}

static void finish(void *state)
{
	static const char *const fates[] = { "deleted", "changed", "created", "read" };
	g_autofree struct unusual *unusual = state;

	fold_into_wholes(unusual);
	FOR_EACH(what, fates) {
		list_items(unusual, KIND_PERSONAL, *what);
		list_items(unusual, KIND_OTHER_PROJECT, *what);
	}
	g_hash_table_unref(unusual->items);
	g_hash_table_unref(unusual->programs);
	g_hash_table_unref(unusual->repositories);
	g_hash_table_unref(unusual->kinds);
	repository_clear(&unusual->repository);
	sensitive_set_free(unusual->sensitive);
	glob_index_free(unusual->personal);
	glob_index_free(unusual->installed);
	g_ptr_array_unref(unusual->globs);
	g_ptr_array_unref(unusual->classes);
}

const struct event_part unusual_part = { start, add, finish };
