#include "tracer/decode/predict.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "agenttrace/common/path.h"
#include "tracer/tracee/descriptor.h"
#include "tracer/tracee/proc.h"

static int check_access(const struct resolved_path *place, const char *name, int mode)
{
	if (faccessat(place->dir, name, mode, AT_EACCESS | AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) ==
	    0)
		return 0;
	/* It has gone since the walk, so what the call will find is not known. */
	if (errno == ENOENT)
		return 0;
	/* In a user namespace of its own, the caller can override the modes of the user's files. */
	if (errno == EACCES && place->other_view && place->st.st_uid == own_uid() && !place->error)
		return 0;
	return errno;
}

static int check_file(const struct resolved_path *place, int mode)
{
	const mode_t all_read = S_IRUSR | S_IRGRP | S_IROTH;

	if (mode == R_OK && (place->st.st_mode & all_read) == all_read)
		return 0;
	return check_access(place, place->name, mode);
}

static int check_directory(const struct resolved_path *place)
{
	return check_access(place, "", W_OK | X_OK);
}

/* The error of reaching something that must exist. */
static int lookup(const struct resolved_path *place)
{
	if (place->error || place->dir < 0)
		return place->error ?: ENOENT;
	return place->slash && !S_ISDIR(place->st.st_mode) ? ENOTDIR : 0;
}

int predict_open(const struct resolved_path *place, unsigned flags)
{
	mode_t type = place->st.st_mode;

	if (place->dir < 0)
		return lookup(place);
	if ((flags & O_CREAT) && place->slash && place->last == LAST_NAME)
		return EISDIR;
	if ((flags & O_CREAT) && place->error == ENOENT)
		return check_directory(place);
	if (lookup(place))
		return lookup(place);
	if ((flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL))
		return EEXIST;
	if ((flags & O_DIRECTORY) && !S_ISDIR(type))
		return ENOTDIR;
	if (flags & O_PATH)
		return 0;
	if (open_is_tmpfile(flags))
		return check_file(place, W_OK | X_OK);
	if (S_ISLNK(type))
		return ELOOP;
	if (S_ISDIR(type) && (open_writes(flags) || (flags & O_CREAT)))
		return EISDIR;

	int mode = (open_writes(flags) ? W_OK : 0) | ((flags & O_ACCMODE) != O_WRONLY ? R_OK : 0);

	return check_file(place, mode) ?: S_ISSOCK(type) ? ENXIO : 0;
}

int predict_exec(const struct resolved_path *place)
{
	if (lookup(place))
		return lookup(place);
	if (!S_ISREG(place->st.st_mode))
		return S_ISLNK(place->st.st_mode) ? ELOOP : EACCES;
	return check_file(place, X_OK);
}

int predict_create(const struct resolved_path *place, bool directory)
{
	if (resolved_path_exists(place))
		return EEXIST;
	if (place->dir < 0 || place->error != ENOENT)
		return lookup(place);
	return place->slash && !directory ? ENOENT : check_directory(place);
}

static bool has_entries(const struct resolved_path *place)
{
	DIR *dir = fdopendir(resolved_path_open(place, O_RDONLY | O_DIRECTORY, 0));
	int count = 0;

	if (!dir)
		return false;
	while (count <= 2 && readdir(dir))
		count++;
	closedir(dir);
	return count > 2;
}

/* In a sticky directory, only the owner of a name or of the directory may remove it. */
static int check_removal(const struct resolved_path *place)
{
	uid_t user = own_uid();
	struct stat directory;
	int error = check_directory(place);

	if (error || !user || place->st.st_uid == user || fstat(place->dir, &directory) < 0)
		return error;
	return (directory.st_mode & S_ISVTX) && directory.st_uid != user ? EPERM : 0;
}

int predict_unlink(const struct resolved_path *place, bool directory)
{
	static const int rmdir_errors[] = {
		[LAST_DOT] = EINVAL,
		[LAST_DOT_DOT] = ENOTEMPTY,
		[LAST_ROOT] = EBUSY,
	};

	if (place->dir >= 0 && place->last != LAST_NAME)
		return directory ? rmdir_errors[place->last] : EISDIR;

	int error = lookup(place) ?: check_removal(place);

	if (error)
		return error;
	if (directory != S_ISDIR(place->st.st_mode))
		return directory ? ENOTDIR : EISDIR;
	return directory && has_entries(place) ? ENOTEMPTY : 0;
}

static bool on_different_mounts(const struct resolved_path *a, const struct resolved_path *b)
{
	return descriptor_mount(a->dir) != descriptor_mount(b->dir);
}

static int predict_replacing(const struct resolved_path *from, const struct resolved_path *to)
{
	bool directory = S_ISDIR(from->st.st_mode);

	if (!resolved_path_exists(to) || is_same_inode(&from->st, &to->st))
		return 0;
	if (directory != S_ISDIR(to->st.st_mode))
		return directory ? ENOTDIR : EISDIR;
	return directory && has_entries(to) ? ENOTEMPTY : 0;
}

int predict_rename(const struct resolved_path *from, const struct resolved_path *to, unsigned flags)
{
	bool exchange = flags & RENAME_EXCHANGE;

	if ((flags & ~(unsigned)(RENAME_NOREPLACE | RENAME_EXCHANGE | RENAME_WHITEOUT)) ||
	    (exchange && flags != RENAME_EXCHANGE))
		return EINVAL;
	if (from->dir < 0 || to->dir < 0)
		return lookup(from->dir < 0 ? from : to);
	if (on_different_mounts(from, to))
		return EXDEV;
	if (from->last != LAST_NAME || to->last != LAST_NAME)
		return from->last == LAST_NAME && (flags & RENAME_NOREPLACE) ? EEXIST : EBUSY;
	if (from->error || (to->error && (exchange || to->error != ENOENT)))
		return from->error ?: to->error;
	if ((flags & RENAME_NOREPLACE) && !to->error)
		return EEXIST;
	if (lookup(from) || (to->slash && !S_ISDIR((exchange ? to : from)->st.st_mode)))
		return ENOTDIR;
	if (!streq(from->path, to->path) && (path_is_within(to->path, from->path) ||
					     (exchange && path_is_within(from->path, to->path))))
		return EINVAL;
	return check_removal(from) ?: check_directory(to) ?: exchange ? 0 : predict_replacing(from, to);
}

int predict_link(const struct resolved_path *from, const struct resolved_path *to)
{
	int error = lookup(from) ?: predict_create(to, false);

	if (error)
		return error;
	if (on_different_mounts(from, to))
		return EXDEV;
	return S_ISDIR(from->st.st_mode) ? EPERM : 0;
}

int predict_attribute(const struct resolved_path *place, enum action action, bool by_descriptor)
{
	int status = by_descriptor ? fcntl(place->dir, F_GETFL) : 0;
	uid_t user = own_uid();

	if (lookup(place))
		return lookup(place);
	if (status & O_PATH)
		return EBADF;
	if (action == ACT_TRUNCATE && by_descriptor)
		return S_ISREG(place->st.st_mode) && (status & O_ACCMODE) != O_RDONLY ? 0 : EINVAL;
	if (action == ACT_TRUNCATE && !S_ISREG(place->st.st_mode))
		return S_ISDIR(place->st.st_mode) ? EISDIR : EINVAL;
	if (action == ACT_TRUNCATE)
		return check_file(place, W_OK);
	if (!user || place->st.st_uid == user)
		return 0;
	return action == ACT_CHMOD || action == ACT_CHOWN ? EPERM : check_file(place, W_OK);
}

int predict_getxattr(const struct resolved_path *place, const char *name)
{
	AUTO_CLOSE int fd = resolved_path_open(place, O_PATH | O_NOFOLLOW, 0);

	return fd < 0 ? -fd : getxattr(descriptor_link(fd).path, name, NULL, 0) < 0 ? errno : 0;
}

int predict_unix_connect(const struct resolved_path *place)
{
	return lookup(place) ?: check_file(place, W_OK) ?: S_ISSOCK(place->st.st_mode) ? 0 : ECONNREFUSED;
}
