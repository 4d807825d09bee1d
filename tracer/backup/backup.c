/* Which names a call is about to edit, and how. */
#include "tracer/backup/backup.h"

#include <fcntl.h>
#include <sys/inotify.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "tracer/backup/edits.h"
#include "tracer/backup/turns.h"

enum {
	MOST_LINKED_OUT = 100000,
};

struct backup {
	const char *project;
	int project_fd;
	const struct glob_index *ours;
	struct outbox *outbox;
	struct versions *versions;
	struct edits *edits;
	GMutex lock;
	GHashTable *linked_out; /* inode -> path, of files that got a name outside the project */
	struct turns turns;
};

struct backup *backup_new(const struct setup_message *setup, const struct glob_index *ours,
			  struct tasks *tasks, struct outbox *outbox)
{
	const char *project = setup->dirs.project;

	if (!project || !setup->backups)
		return NULL;

	int fd = open(project, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct versions *versions = versions_new(fd, setup->backups, setup->room);

	return g_memdup2(
		&(struct backup){ project, fd, ours, outbox, versions,
				  edits_new(versions, tasks, outbox),
				  .linked_out = g_hash_table_new_full(NULL, NULL, NULL, g_free) },
		sizeof(struct backup));
}

/* @path from the project, or NULL if it is no name that we keep. */
static const char *relative(const struct backup *backup, const char *path)
{
	const char *below = path_after(path, backup->project);

	return below && *below && !glob_index_has_match(backup->ours, path) ? below + 1 : NULL;
}

static struct subject subject_of(const struct backup *backup, const struct call *call, int dir,
				 const char *path)
{
	return (struct subject){ dir, path_name(path), versions_worth(backup->versions, path),
				 call->caller.program ? call->caller.program->id : 0 };
}

static struct edit_plan plan_for(const struct backup *backup, const struct call *call,
				 uint32_t events)
{
	return (struct edit_plan){
		.row = { edits_new_id(backup->edits), .time = call->time,
			 .process = call->caller.process_id },
		.flight = flight_of(call),
		.is_doubtful = call_is_bound_to_fail(call),
		.events = events,
		.event_count = events != 0,
	};
}

/* @place is where @path leads, or NULL. */
static void begin(struct backup *backup, const struct call *call, const char *path,
		  const struct resolved_path *place, struct edit_plan *plan)
{
	if (!path)
		return;

	bool has_parent = place && place->last == LAST_NAME && *place->name;
	AUTO_CLOSE int parent = has_parent ? -1 : open_parent_below(backup->project_fd, path);

	plan->row.path = path;
	plan->subject = subject_of(backup, call, has_parent ? place->dir : parent, path);
	if (plan->subject.dir >= 0)
		edits_begin(backup->edits, plan);
}

static const char *path_of(const struct backup *backup, const struct resolved_path *place)
{
	return place->deleted ? NULL : relative(backup, place->path);
}

struct crossing {
	struct backup *backup;
	const struct call *call;
	int64_t part_of;
	size_t top_length;
};

static bool note_crossing(const struct moved_name *name, void *data)
{
	const struct crossing *crossing = data;
	struct backup *backup = crossing->backup;
	const char *leaves = relative(backup, name->from);
	const char *path = leaves ?: relative(backup, name->to);

	if (!path || !name->from[crossing->top_length])
		return true;

	g_autofree char *directory = g_path_get_dirname(name->from);
	AUTO_CLOSE int dir = open_without_symlinks(AT_FDCWD, directory, O_PATH | O_DIRECTORY, 0, 0);
	struct subject subject = subject_of(backup, crossing->call, dir, path);
	struct change_row before = { edits_new_id(backup->edits), .path = path,
				     .time = crossing->call->time, .program = subject.program,
				     .part_of = crossing->part_of };
	struct change_row after = { before.id, true };
	struct content_hash hash;

	if (leaves)
		versions_take_before(backup->versions, &subject, FATE_REMOVED, &before, &hash);
	else
		versions_take_after(backup->versions, &subject, &(struct making){ 0 }, &after,
				    &hash);
	outbox_put(backup->outbox, MESSAGE_CHANGE, &before);
	outbox_put(backup->outbox, MESSAGE_CHANGE, &after);
	file_state_clear(&before.state);
	file_state_clear(&after.state);
	return true;
}

/* A directory that leaves the project, or enters it, takes all its names along. */
static void note_tree(struct backup *backup, const struct call *call,
		      const struct resolved_path *from, const struct resolved_path *to,
		      const struct edit_plan *inner_end)
{
	if (resolved_path_exists(from) && S_ISDIR(from->st.st_mode))
		tree_each_moved(from->path, to->path, note_crossing,
				&(struct crossing){ backup, call,
						    inner_end->row.path ? inner_end->row.id : 0,
						    strlen(from->path) });
}

static bool moves_directory(const struct call *call)
{
	return call->op == OP_RENAME && (S_ISDIR(call->at.st.st_mode) ||
					 (call_is_exchange(call) && S_ISDIR(call->to.st.st_mode)));
}

static void begin_rename(struct backup *backup, const struct call *call)
{
	const struct resolved_path *at = &call->at, *to = &call->to;
	const char *old = path_of(backup, at), *new = path_of(backup, to);
	bool exchange = call_is_exchange(call);
	/* The broker may put a reviewed copy in its place, and delete it. */
	struct edit_plan source = plan_for(backup, call, IN_MOVED_FROM | IN_DELETE);
	struct edit_plan target = plan_for(backup, call, IN_MOVED_TO);

	if (resolved_path_exists(to) && is_same_inode(&at->st, &to->st))
		return;
	if (path_is_within(backup->project, at->path))
		outbox_put(backup->outbox, MESSAGE_CHANGE,
			   &(struct change_row){ edits_new_id(backup->edits), .path = "",
						 .why_not = "the project's folder was moved" });
	source.fate = new ? FATE_SURVIVES : FATE_REMOVED;
	source.removes = !exchange;
	target.fate = exchange && old ? FATE_SURVIVES : FATE_REPLACED;
	source.found = file_state_of(&at->st);
	target.found = file_state_of(&to->st);
	target.arriving = &source.found;
	source.moves_directory = target.moves_directory = moves_directory(call);
	target.row.source = old ? source.row.id : 0;
	if (exchange) {
		source.events = target.events = IN_MOVE;
		source.event_count = target.event_count = 2;
		source.arriving = &target.found;
		source.row.source = new ? target.row.id : 0;
	}
	begin(backup, call, old, at, &source);
	target.writers = source.had_writers;
	target.is_deaf = at->st.st_nlink > 1;
	if (!call->save || !call->save->is_same)
		begin(backup, call, new, to, &target);
	if (path_is_within(at->path, backup->project) == path_is_within(to->path, backup->project))
		return;
	if (exchange && new)
		note_tree(backup, call, to, at, &target);
	note_tree(backup, call, at, to, old ? &source : &target);
	if (exchange && old)
		note_tree(backup, call, to, at, &source);
}

/* The old name is noted too, as a write through the new one changes it without naming it. */
static void begin_link(struct backup *backup, const struct call *call)
{
	const char *old = path_of(backup, &call->at), *new = path_of(backup, &call->to);
	struct edit_plan source = plan_for(backup, call, 0);
	struct edit_plan target = plan_for(backup, call, IN_CREATE);

	source.is_in_place = true;
	source.found = file_state_of(&call->at.st);
	target.arriving = &source.found;
	begin(backup, call, old, &call->at, &source);
	/* A file that has no name yet is open. */
	target.writers = call->at.deleted ? 1 : source.had_writers;
	target.is_deaf = true;
	begin(backup, call, new, &call->to, &target);

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&backup->lock);

	if (old && !new &&g_hash_table_size(backup->linked_out) < MOST_LINKED_OUT)
		g_hash_table_insert(backup->linked_out, GSIZE_TO_POINTER(call->at.st.st_ino),
				    g_strdup(old));
}

/* The name in the project of the file at @place, which is outside it. To g_free(), or NULL. */
static char *find_inner_name(struct backup *backup, const struct resolved_path *place)
{
	struct stat st;

	if (!resolved_path_exists(place) || !S_ISREG(place->st.st_mode) || place->st.st_nlink < 2)
		return NULL;
	g_mutex_lock(&backup->lock);

	g_autofree char *path = g_strdup(
		g_hash_table_lookup(backup->linked_out, GSIZE_TO_POINTER(place->st.st_ino)));

	g_mutex_unlock(&backup->lock);
	return path && fstatat(backup->project_fd, path, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
			       is_same_inode(&st, &place->st)
		       ? g_steal_pointer(&path)
		       : NULL;
}

static void begin_in_place(struct backup *backup, const struct call *call)
{
	const struct resolved_path *at = &call->at;
	bool opens = call->action == ACT_OPEN;
	const char *path = path_of(backup, at);
	g_autofree char *inner = path ? NULL : find_inner_name(backup, at);
	/* The broker first replaces a file that is shared. */
	struct edit_plan plan =
		plan_for(backup, call,
			 (opens ? 0 : IN_ATTRIB | IN_MODIFY) | (call->is_shared ? IN_MOVED_TO : 0));

	if (opens && resolved_path_exists(at) && !S_ISREG(at->st.st_mode))
		return;
	plan.fate = call->op == OP_ATTR ? FATE_SURVIVES : FATE_REPLACED;
	plan.writers = opens;
	plan.reaches_other_names =
		resolved_path_exists(at) && S_ISREG(at->st.st_mode) && at->st.st_nlink > 1;
	plan.is_in_place = true;
	begin(backup, call, path ?: inner, path ? at : NULL, &plan);
}

static void begin_whole(struct backup *backup, const struct call *call, uint32_t event)
{
	struct edit_plan plan = plan_for(backup, call, event);

	plan.removes = event == IN_DELETE;
	plan.fate = plan.removes ? FATE_REMOVED : FATE_REPLACED;
	begin(backup, call, path_of(backup, &call->at), &call->at, &plan);
}

uint64_t backup_ticket(struct backup *backup)
{
	return backup ? edits_count_moves(backup->edits) : 0;
}

static bool fails_by_its_names(const struct call *call)
{
	int error = call->predicted;

	return !call->at.other_view && !call->gap &&
	       (error == ENOENT || error == EEXIST || error == ENOTEMPTY || error == ENOTDIR ||
		error == EISDIR);
}

static void begin_call(struct backup *backup, const struct call *call)
{
	if (call->op == OP_RENAME || call->op == OP_LINK) {
		if (call->to.dir >= 0)
			(call->op == OP_RENAME ? begin_rename : begin_link)(backup, call);
	} else if (call->action == ACT_CLOSED) {
		begin_whole(backup, call, call->save && call->save->is_same ? 0 : IN_MOVED_TO);
	} else if (call->action == ACT_OPEN || call->op == OP_WRITE || call->op == OP_ATTR) {
		begin_in_place(backup, call);
	} else {
		begin_whole(backup, call, call->op == OP_DELETE ? IN_DELETE : IN_CREATE);
	}
}

int backup_before(struct backup *backup, const struct call *call, uint64_t ticket)
{
	struct flight flight = flight_of(call);

	flight_note_call(call);
	if (!backup || (!op_changes_files(call->op) && call->op != OP_LISTEN))
		return 0;

	bool is_inside = relative(backup, call->at.path) || relative(backup, call->to.path);

	if (is_inside && fails_by_its_names(call))
		return call->predicted;
	/* A predicted EACCES may be wrong, so it does not count as bound to fail here. */
	if (call->at.dir < 0 || (call_is_bound_to_fail(call) && call->predicted != EACCES))
		return 0;
	if (!is_inside) {
		begin_call(backup, call);
		return 0;
	}

	uint64_t turn = turns_take(&backup->turns);

	edits_await(backup->edits, &flight, moves_directory(call));

	bool is_stale = edits_count_moves(backup->edits) != ticket;

	if (!is_stale)
		begin_call(backup, call);
	turns_end(&backup->turns, turn);
	return is_stale ? -EAGAIN : 0;
}

void backup_finish(struct backup *backup, atomic_uint *progress)
{
	if (!backup)
		return;
	edits_finish(backup->edits, progress);
	versions_finish(backup->versions);
}
