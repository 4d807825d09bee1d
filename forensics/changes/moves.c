#include "forensics/changes/moves.h"

#include <dirent.h>
#include <fcntl.h>

#define SAVED "moved"
/* A name, and its mode, size, inode, time, target, attributes and hash. */
#define ENTRY "(ayuxxxayayay)"
#define LISTINGS "a(aya" ENTRY ")"

enum {
	LARGEST_SAVED = 1 << 30,
};

/* A name, at the point that the walk back through the edits has reached. */
struct node {
	GHashTable *children;
	struct version *version; /* NULL if it is not known yet */
	char *live;		 /* where that directory is today, if it is */
	bool is_listed;
	GSList *moves; /* the edits that say that it came along, since its last own one */
};

struct expansion {
	struct journal *journal;
	struct shelf *shelf;
	GPtrArray *nodes;
	GPtrArray *reversed;
	GPtrArray *removals; /* of the move in hand */
	GHashTable *placed;  /* the sources of moves, which the walk is done with */
};

static void node_free(void *data)
{
	struct node *node = data;

	g_clear_pointer(&node->children, g_hash_table_unref);
	g_slist_free(node->moves);
	g_free(node->live);
	g_free(node);
}

static char *join(const char *directory, const char *name)
{
	return g_strconcat(directory, *directory ? "/" : "", name, NULL);
}

static struct node *child_of(struct expansion *expansion, struct node *parent, const char *name)
{
	parent->children = parent->children ?: string_table_new(NULL);

	struct node *child = g_hash_table_lookup(parent->children, name);

	if (!child) {
		child = g_new0(struct node, 1);
		child->live = parent->live ? join(parent->live, name) : NULL;
		g_ptr_array_add(expansion->nodes, child);
		g_hash_table_insert(parent->children, g_strdup(name), child);
	}
	return child;
}

static struct node *find(struct expansion *expansion, const char *path)
{
	g_autofree char *names = g_strdup(path);
	struct node *node = expansion->nodes->pdata[0];

	for (char *rest = names; rest;)
		node = child_of(expansion, node, strsep(&rest, "/"));
	return node;
}

/* A table from names to versions, or NULL. */
static GHashTable *list_now(struct shelf *shelf, const char *path)
{
	int fd = open_below(shelf->project, path, O_RDONLY | O_DIRECTORY);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (!dir)
		return NULL;

	GHashTable *entries = string_table_new(NULL);

	for (const struct dirent *entry; (entry = readdir(dir));) {
		AUTO_FILE_STATE struct file_state state = file_state_at(fd, entry->d_name);

		g_hash_table_insert(entries, g_strdup(entry->d_name), version_new(shelf, &state));
	}
	closedir(dir);
	return entries;
}

/* Returns false if the directory has gone. */
static bool list(struct expansion *expansion, struct node *node)
{
	GHashTable *listings = expansion->journal->listings;
	GHashTable *entries = g_hash_table_lookup(listings, node->live);
	GHashTableIter each;
	void *name, *version;

	if (!entries && (entries = list_now(expansion->shelf, node->live)))
		g_hash_table_insert(listings, g_strdup(node->live), entries);
	if (!entries)
		return false;
	for (g_hash_table_iter_init(&each, entries);
	     g_hash_table_iter_next(&each, &name, &version);) {
		struct node *child =
			is_plain_relative(name) ? child_of(expansion, node, name) : NULL;

		if (child && !child->version)
			child->version = version;
	}
	return true;
}

static void move_content(struct expansion *expansion, struct node *node, const char *from,
			 const char *to)
{
	struct version *nothing = expansion->shelf->nothing;
	GHashTableIter each;
	void *name, *value;

	if (node->live && !node->is_listed && !list(expansion, node))
		g_ptr_array_add(
			expansion->journal->losses,
			g_strdup_printf(
				"what %s/ held was moved to %s/, which has gone or cannot be read",
				from, node->live));
	node->is_listed = true;
	if (!node->children)
		return;
	for (g_hash_table_iter_init(&each, node->children);
	     g_hash_table_iter_next(&each, &name, &value);) {
		struct node *child = value;

		if (child->version == nothing)
			continue;

		g_autofree char *old = join(from, name);
		g_autofree char *new = join(to, name);

		if (!child->version || S_ISDIR(child->version->state.mode))
			move_content(expansion, child, old, new);
		if (!child->version)
			continue;

		struct edit *removal = edit_new(g_steal_pointer(&old), child->version, nothing);
		struct edit *arrival = edit_new(g_steal_pointer(&new), nothing, child->version);

		arrival->came_from = removal;
		child->moves = g_slist_prepend(child->moves, arrival);
		g_ptr_array_add(expansion->removals, removal);
		g_ptr_array_add(expansion->reversed, arrival);
	}
}

/* What is still in a directory as the session makes it is others' work, and never had that name. */
static void leave_in_place(const struct node *directory)
{
	GHashTableIter each;
	void *value;

	if (!directory->children)
		return;
	for (g_hash_table_iter_init(&each, directory->children);
	     g_hash_table_iter_next(&each, NULL, &value);) {
		const struct node *child = value;

		for (const GSList *move = child->moves; move; move = move->next) {
			struct edit *arrival = move->data;

			arrival->after = arrival->came_from->before = arrival->before;
		}
		leave_in_place(child);
	}
}

static void step_back(struct node *node, const struct edit *edit)
{
	node->version = edit->before;
	g_clear_pointer(&node->moves, g_slist_free);
	if (!S_ISDIR(edit->before->state.mode) || !S_ISDIR(edit->after->state.mode))
		g_clear_pointer(&node->live, g_free);
	if (S_ISDIR(edit->before->state.mode))
		return;
	leave_in_place(node);
	g_clear_pointer(&node->children, g_hash_table_unref);
}

static bool brings_directory(const struct edit *edit)
{
	return edit->source && S_ISDIR(edit->source->before->state.mode);
}

static bool is_move(const struct edit *edit)
{
	return brings_directory(edit) ||
	       (edit->source && edit->source->source == edit && brings_directory(edit->source));
}

static void move_back(struct expansion *expansion, const struct edit *edit)
{
	const struct edit *source = edit->source;
	struct node *old = find(expansion, source->path), *new = find(expansion, edit->path);
	struct node left = *old;
	guint first = expansion->reversed->len;

	if (brings_directory(edit))
		move_content(expansion, new, source->path, edit->path);
	if (brings_directory(source))
		move_content(expansion, old, edit->path, source->path);
	g_ptr_array_extend(expansion->reversed, expansion->removals, NULL, NULL);
	g_ptr_array_set_size(expansion->removals, 0);
	for (guint i = first; i < expansion->reversed->len; i++) {
		struct edit *along = expansion->reversed->pdata[i];

		along->step = edit->step;
		along->time = edit->time;
	}
	*old = *new;
	*new = left;
	g_clear_pointer(&old->moves, g_slist_free);
	g_clear_pointer(&new->moves, g_slist_free);
	old->version = source->before;
	new->version = edit->before;
	if (!brings_directory(source)) {
		g_clear_pointer(&new->live, g_free);
		g_clear_pointer(&new->children, g_hash_table_unref);
	}
	g_hash_table_add(expansion->placed, (void *)source);
}

static char *unless_empty(char *text)
{
	return *text ? text : NULL;
}

static GHashTable *load_entries(struct shelf *shelf, GVariant *saved)
{
	GHashTable *entries = string_table_new(NULL);
	struct file_state state = { 0 };
	GVariantIter each;
	char *name, *hash;

	g_variant_iter_init(&each, saved);
	while (g_variant_iter_next(&each, "(^ayuxxx^&ay^&ay^&ay)", &name, &state.mode, &state.size,
				   &state.inode, &state.modified, &state.target, &state.attributes,
				   &hash)) {
		state.target = unless_empty(state.target);
		state.attributes = unless_empty(state.attributes);

		struct version *version = version_new(shelf, &state);

		if (S_ISREG(state.mode))
			version->hash = g_strdup(unless_empty(hash));
		g_hash_table_insert(entries, name, version);
	}
	return entries;
}

static GVariant *save_entries(GHashTable *entries)
{
	GVariantBuilder saved;
	GHashTableIter each;
	void *name, *version;

	g_variant_builder_init(&saved, G_VARIANT_TYPE("a" ENTRY));
	for (g_hash_table_iter_init(&each, entries);
	     g_hash_table_iter_next(&each, &name, &version);) {
		const struct file_state *state = &((struct version *)version)->state;

		if (is_plain_relative(name))
			g_variant_builder_add(&saved, "(^ayuxxx^ay^ay^ay)", name, state->mode,
					      state->size, state->inode, state->modified,
					      state->target ?: "", state->attributes ?: "",
					      content_of(version)->hash ?: "");
	}
	return g_variant_builder_end(&saved);
}

/* Only a directory itself has an entry for ".". */
bool moves_listing_was_saved(GHashTable *listing)
{
	return !g_hash_table_contains(listing, ".");
}

static GHashTable *load_listings(struct shelf *shelf)
{
	GHashTable *listings = string_table_new((GDestroyNotify)g_hash_table_unref);
	AUTO_CLOSE int fd = open_below(shelf->files, SAVED, O_RDONLY | O_NONBLOCK);
	g_autoptr(GBytes) bytes = fd < 0 ? NULL : file_read(fd, LARGEST_SAVED);
	g_autoptr(GVariant) saved =
		bytes ? g_variant_new_from_bytes(G_VARIANT_TYPE(LISTINGS), bytes, FALSE) : NULL;

	for (size_t i = 0; saved && i < g_variant_n_children(saved); i++) {
		g_autoptr(GVariant) entries = NULL;
		char *path;

		g_variant_get_child(saved, i, "(^ay@a" ENTRY ")", &path, &entries);
		g_hash_table_insert(listings, path, load_entries(shelf, entries));
	}
	return listings;
}

static gboolean is_a_move(const void *edit, const void *unused)
{
	return is_move(edit);
}

void moves_expand(struct journal *journal, struct shelf *shelf)
{
	g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(node_free);
	g_autoptr(GPtrArray) reversed = g_ptr_array_new();
	g_autoptr(GPtrArray) removals = g_ptr_array_new();
	g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
	struct expansion expansion = { journal, shelf, nodes, reversed, removals, placed };

	if (!g_ptr_array_find_with_equal_func(journal->edits, NULL, is_a_move, NULL))
		return;
	journal->listings = load_listings(shelf);
	g_ptr_array_add(nodes,
			g_memdup2(&(struct node){ .live = g_strdup("") }, sizeof(struct node)));
	while (journal->edits->len) {
		struct edit *edit =
			g_ptr_array_steal_index(journal->edits, journal->edits->len - 1);

		g_ptr_array_add(reversed, edit);
		if (g_hash_table_contains(placed, edit))
			continue;
		if (is_move(edit))
			move_back(&expansion, edit);
		else
			step_back(find(&expansion, edit->path), edit);
	}
	for (guint i = reversed->len; i-- > 0;)
		g_ptr_array_add(journal->edits, reversed->pdata[i]);
}

int moves_save_listings(const struct journal *journal, const char *files, struct error *err)
{
	g_autofree char *file = g_build_filename(files, SAVED, NULL);
	g_autoptr(GError) failure = NULL;
	GVariantBuilder listings;
	GHashTableIter each;
	void *path, *entries;

	if (!journal->listings)
		return 0;
	g_variant_builder_init(&listings, G_VARIANT_TYPE(LISTINGS));
	for (g_hash_table_iter_init(&each, journal->listings);
	     g_hash_table_iter_next(&each, &path, &entries);)
		g_variant_builder_add(&listings, "(^ay@a" ENTRY ")", path, save_entries(entries));

	g_autoptr(GVariant) all = g_variant_ref_sink(g_variant_builder_end(&listings));

	if (g_file_set_contents_full(
		    file, g_variant_get_data(all) ?: "", (gssize)g_variant_get_size(all),
		    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, &failure))
		return 0;
	return error_set(err, -EIO, "%s", failure->message);
}
