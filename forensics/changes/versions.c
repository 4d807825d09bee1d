#include "forensics/changes/versions.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "agenttrace/common/path.h"
#include "agenttrace/schema/kept.h"

static void version_free(void *data)
{
	struct version *version = data;

	file_state_clear(&version->state);
	g_free(version->hash);
	g_free(version->copy);
	g_free(version->why_not);
	g_clear_pointer(&version->merged, g_bytes_unref);
	g_free(version);
}

struct shelf shelf_new(int project, int files)
{
	struct shelf shelf = { project, files, g_ptr_array_new_with_free_func(version_free),
			       g_new0(struct version, 1) };

	g_ptr_array_add(shelf.versions, shelf.nothing);
	return shelf;
}

void shelf_clear(struct shelf *shelf)
{
	close_fd(&shelf->project);
	close_fd(&shelf->files);
	g_ptr_array_unref(shelf->versions);
}

struct version *version_new(struct shelf *shelf, const struct file_state *state)
{
	if (!state->mode)
		return shelf->nothing;

	struct version *version = g_new0(struct version, 1);

	version->state = *state;
	version->seen = G_MAXINT64;
	version->state.target = g_strdup(state->target);
	version->state.attributes = g_strdup(state->attributes);
	g_ptr_array_add(shelf->versions, version);
	return version;
}

struct version *version_of_row(struct shelf *shelf, const struct change_row *row)
{
	struct version *version = version_new(shelf, &row->state);

	if (!S_ISREG(row->state.mode))
		return version;
	version->why_not = g_strdup(row->why_not);
	version->hash = g_strdup(row->hash);
	if (row->stored)
		version->copy = row->hash ? g_strdup(row->hash)
					  : g_strdup_printf("%" PRId64 "%s", row->id,
							    row->after ? ".after" : "");
	return version;
}

struct version *version_now(struct shelf *shelf, const char *path)
{
	AUTO_CLOSE int dir = open_parent_below(shelf->project, path);
	AUTO_FILE_STATE struct file_state state = file_state_at(dir, path_name(path));
	struct version *version = version_new(shelf, &state);

	version_set_live(version, path);
	return version;
}

void version_set_live(struct version *version, const char *path)
{
	if (!S_ISREG(version->state.mode))
		return;
	content_of(version)->live_path = path;
	content_of(version)->live_state = &version->state;
}

struct version *content_of(struct version *version)
{
	while (version->same_as) {
		version->same_as = version->same_as->same_as ?: version->same_as;
		version = version->same_as;
	}
	return version;
}

void content_share(struct version *a, struct version *b)
{
	a = content_of(a);
	b = content_of(b);
	if (a == b || !S_ISREG(a->state.mode) || !S_ISREG(b->state.mode) ||
	    (a->hash && b->hash && !streq(a->hash, b->hash)))
		return;
	if (!a->copy && b->copy)
		a->same_as = b;
	else
		b->same_as = a;
	if (!a->why_not)
		a->why_not = g_strdup(b->why_not);
	if (!a->hash)
		a->hash = g_strdup(b->hash);
}

/*
 * For a copy that has been verified already, or one of record format 1, which has no hashes. That
 * may be longer than its size, if the file grew meanwhile.
 */
static int open_old_copy(const struct shelf *shelf, const struct version *content)
{
	AUTO_CLOSE int fd = open_below(shelf->files, content->copy, O_RDONLY | O_NONBLOCK);
	struct stat st;

	if (fd < 0 || content->is_verified)
		return take_fd(&fd);
	return fstat(fd, &st) == 0 && st.st_size >= content->state.size ? take_fd(&fd) : -EBADMSG;
}

static int open_copy(const struct shelf *shelf, struct version *content)
{
	if (!content->copy)
		return -ENOENT;

	int fd = streq(content->copy, content->hash) && !content->is_verified
			 ? kept_open(shelf->files, content->hash)
			 : open_old_copy(shelf, content);

	content->is_verified = fd >= 0;
	if (fd < 0) {
		g_clear_pointer(&content->copy, g_free);
		g_free(content->why_not);
		content->why_not = g_strdup(fd == -EBADMSG ? "its copy is damaged or cut short"
							   : "its copy is not beside the record");
	}
	return fd;
}

bool content_is_kept(const struct shelf *shelf, struct version *version)
{
	struct version *content = content_of(version);
	AUTO_CLOSE int fd = content->is_verified ? -1 : open_copy(shelf, content);

	return content->is_verified || content->merged;
}

static int open_live(const struct shelf *shelf, const struct version *content)
{
	AUTO_CLOSE int fd = content->live_path ? open_below(shelf->project, content->live_path,
							    O_RDONLY | O_NONBLOCK | O_NOCTTY)
					       : -ENOENT;
	struct stat st;
	int r = MIN(fd, 0) ?: or_errno(fstat(fd, &st));

	if (r < 0)
		return r;

	struct file_state now = file_state_of(&st);

	return file_state_is_untouched(&now, content->live_state) ? take_fd(&fd) : -ESTALE;
}

static char *saved_name(const struct version *content)
{
	return g_strdup_printf("live-%" PRId64 "-%" PRId64, content->state.inode,
			       content->state.modified);
}

int content_save_live(const struct shelf *shelf, struct version *version)
{
	const struct version *content = content_of(version);
	AUTO_CLOSE int from =
		content_is_kept(shelf, version) || version->state.size > KEPT_FILE_LIMIT
			? -ENOENT
			: open_live(shelf, content);

	if (from < 0)
		return 0;

	g_autofree char *name = saved_name(content);
	AUTO_CLOSE int to = or_errno(openat(
		shelf->files, "live", O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600));
	int r = MIN(to, 0) ?: file_copy(from, to) ?: or_errno(fsync(to));

	return r ?: or_errno(renameat(shelf->files, "live", shelf->files, name));
}

int content_open(const struct shelf *shelf, struct version *version)
{
	struct version *content = content_of(version);
	int fd = content->merged ? file_in_memory(content->merged) : open_copy(shelf, content);

	if (fd < 0)
		fd = open_live(shelf, content);

	g_autofree char *name = fd < 0 ? saved_name(content) : NULL;

	return name ? open_below(shelf->files, name, O_RDONLY | O_NONBLOCK) : fd;
}

GBytes *content_read(const struct shelf *shelf, struct version *version)
{
	AUTO_CLOSE int fd = content_open(shelf, version);

	return fd < 0 ? NULL : file_read(fd, KEPT_FILE_LIMIT);
}

bool content_is_binary(GBytes *bytes)
{
	return bytes && bytes_are_binary(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

const char *content_hash(const struct shelf *shelf, struct version *version)
{
	struct version *content = content_of(version);
	AUTO_CLOSE int fd = content->hash || content->state.size > KEPT_FILE_LIMIT
				    ? -1
				    : content_open(shelf, content);
	struct content_hash hash;

	if (fd >= 0 && kept_hash(fd, &hash) == 0)
		content->hash = g_strdup(hash.text);
	return content->hash;
}

static bool is_the_same_file(struct version *a, struct version *b)
{
	const struct file_state *last = content_of(b)->live_state;

	return file_state_is_untouched(&a->state, &b->state) ||
	       (last && file_state_is_untouched(&a->state, last));
}

bool contents_are_equal(const struct shelf *shelf, struct version *a, struct version *b)
{
	const struct version *first = content_of(a), *second = content_of(b);
	bool has_copy = first->copy || first->merged || second->copy || second->merged;

	if (first == second)
		return true;
	if (a->state.size != b->state.size)
		return false;
	/* Times are coarse, so where there is a copy they do not decide. */
	if (!has_copy && (is_the_same_file(a, b) || is_the_same_file(b, a)))
		return true;
	if (content_hash(shelf, a) && content_hash(shelf, b))
		return streq(first->hash, second->hash);
	return is_the_same_file(a, b) || is_the_same_file(b, a);
}
