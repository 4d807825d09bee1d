/* Changing a profile while leaving the user's own lines as they are. */
#include <fcntl.h>
#include <sys/stat.h>

#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "agenttrace/schema/profile.h"
#include "schema/profile/lines.h"

enum {
	TARGET_COLUMN = 8,
	COMMENT_COLUMN = 48,
};

#define FIRST_LINE "# An agenttrace profile. What no rule allows is refused, and deny wins."

static const char new_profile[] = FIRST_LINE
	"\n"
	"# Edit freely: learning again adds lines, and respects the rules you comment out.\n"
	"version 2\n";

struct profile_edit {
	int lock;
	char *lock_path;
	char *file; /* past any symlinks, so that one into a dotfiles directory stays a symlink */
	struct profile *base;
	GPtrArray *lines;
	GHashTable *mentioned[2]; /* in force, and commented out */
	bool is_new;
	bool changed;
};

static void note_mention(struct profile_edit *edit, const char *line)
{
	g_autoptr(Rule) rule = NULL;
	struct error ignored;

	if (rule_parse(line + strspn(line, "# \t"), &rule, &ignored) == 0 && rule)
		g_hash_table_add(edit->mentioned[line[strspn(line, " \t")] == '#'],
				 rule_format(rule));
}

/*
 * Saving replaces the profile, so a lock on the profile itself would not last. Its directory cannot
 * be opened for writing, which NFS demands for an exclusive lock. So the lock is on a file of its
 * own, which the holder removes when done: a waiter that gets a removed file starts again.
 */
static int take_lock(const char *path)
{
	for (;;) {
		AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
		struct stat locked, named;

		if (fd < 0 || fcntl(fd, F_OFD_SETLKW, &(struct flock){ .l_type = F_WRLCK }) < 0)
			return -errno;
		if (fstat(fd, &locked) < 0 || lstat(path, &named) < 0) {
			if (errno != ENOENT && errno != ESTALE)
				return -errno;
		} else if (is_same_inode(&locked, &named)) {
			return take_fd(&fd);
		}
	}
}

static int lock_directory(struct profile_edit *edit)
{
	g_autofree char *directory = g_path_get_dirname(edit->file);

	edit->lock_path = g_build_filename(directory, ".agenttrace-lock", NULL);
	return or_errno(g_mkdir_with_parents(directory, 0700)) ?: take_lock(edit->lock_path);
}

int profile_edit_open(const char *path, struct profile_edit **ret, struct error *err)
{
	g_autoptr(ProfileEdit) edit = g_new0(struct profile_edit, 1);

	edit->file = path_resolve(path, NULL, NULL);
	edit->lock = edit->file ? lock_directory(edit) : -ELOOP;
	if (edit->lock < 0) {
		error_errno(err, edit->lock, "cannot write the profile %s", path);
		return error_hint(err, edit->lock,
				  "make its folder writable, or give -p another path");
	}

	int r = profile_load(path, &edit->base, err);

	edit->is_new = r == -ENOENT;
	if (edit->is_new)
		r = profile_parse(path, new_profile, &edit->base, err);
	if (r < 0)
		return r;
	edit->lines = lines_split(edit->base->text);
	FOR_EACH(set, edit->mentioned)
		*set = string_table_new(NULL);
	FOR_EACH_PTR(const char, line, edit->lines)
		note_mention(edit, line);
	*ret = g_steal_pointer(&edit);
	return 0;
}

void profile_edit_free(struct profile_edit *edit)
{
	if (!edit)
		return;
	FOR_EACH(set, edit->mentioned)
		g_clear_pointer(set, g_hash_table_unref);
	g_clear_pointer(&edit->lines, g_ptr_array_unref);
	profile_free(edit->base);
	if (edit->lock >= 0)
		unlink(edit->lock_path);
	close_fd(&edit->lock);
	g_free(edit->lock_path);
	g_free(edit->file);
	g_free(edit);
}

bool profile_was_generated(const struct profile *profile)
{
	return strstr(profile->text, FIRST_LINE);
}

const struct profile *profile_edit_base(const struct profile_edit *edit)
{
	return edit->base;
}

bool profile_edit_is_new(const struct profile_edit *edit)
{
	return edit->is_new;
}

bool profile_edit_mentions(const struct profile_edit *edit, const char *line,
			   bool even_commented_out)
{
	return g_hash_table_contains(edit->mentioned[0], line) ||
	       (even_commented_out && g_hash_table_contains(edit->mentioned[1], line));
}

/* Where the section ends: at the first blank line after its heading. */
static guint section_end(GPtrArray *lines, const char *heading)
{
	g_autofree char *title = g_strconcat("# ", heading, NULL);
	guint at;

	if (!g_ptr_array_find_with_equal_func(lines, title, g_str_equal, &at)) {
		g_ptr_array_add(lines, g_strdup(""));
		g_ptr_array_add(lines, g_steal_pointer(&title));
		return lines->len;
	}
	while (at < lines->len && *(char *)lines->pdata[at])
		at++;
	return at;
}

static char *lay_out(const char *line, const char *comment)
{
	int keyword = (int)strcspn(line, " ");
	bool plain =
		*line != '#' && !g_str_has_prefix(line, "deny ") && !g_str_has_prefix(line, "in ");
	g_autofree char *rule = g_strdup_printf("%-*.*s%s", plain ? TARGET_COLUMN - 1 : 0, keyword,
						line, line + keyword);
	g_autofree char *remark = text_printable(comment);

	return g_strdup_printf("%-*s # %s", COMMENT_COLUMN - 1, rule, remark);
}

const char *profile_edit_line(const struct profile_edit *edit, int number)
{
	return edit->lines->pdata[number - 1];
}

static bool is_blank(const GPtrArray *lines, int index)
{
	return index < 0 || index >= (int)lines->len || !*(char *)lines->pdata[index];
}

void profile_edit_replace(struct profile_edit *edit, int number, const char *text)
{
	GPtrArray *lines = edit->lines;
	int at = number - 1;

	g_ptr_array_remove_index(lines, (guint)at);
	if (text)
		g_ptr_array_insert(lines, at, g_strdup(text));
	else if (at >= 2 && is_blank(lines, at) && *(char *)lines->pdata[at - 1] == '#' &&
		 is_blank(lines, at - 2))
		g_ptr_array_remove_range(lines, (guint)at - 2, 2);
	edit->changed = true;
}

/* Version 1 took such a rule literally, and version 2 wants that said. */
static void escape_shell_syntax(struct profile_edit *edit, int number)
{
	const char *line = profile_edit_line(edit, number);
	g_autoptr(Rule) rule = NULL;

	if (rule_parse(line, &rule, &(struct error){ 0 }) < 0 || !rule || rule->deny ||
	    !rule->has_shell_syntax)
		return;

	const char *comment = g_strrstr(line, " # ");
	g_autofree char *literal = rule_format(rule);
	g_autofree char *text = g_strconcat(literal, comment, NULL);

	profile_edit_replace(edit, number, text);
}

void profile_edit_upgrade(struct profile_edit *edit)
{
	for (guint i = 0; edit->base->version < PROFILE_VERSION && i < edit->lines->len; i++) {
		if (lines_read_version(edit->lines->pdata[i], &(struct error){ 0 }) > 0)
			profile_edit_replace(edit, (int)i + 1, "version 2");
		else
			escape_shell_syntax(edit, (int)i + 1);
	}
}

void profile_edit_add(struct profile_edit *edit, const char *heading, const char *line,
		      const char *comment)
{
	guint at = section_end(edit->lines, heading);

	g_ptr_array_insert(edit->lines, (int)at, lay_out(line, comment));
	note_mention(edit, line);
	edit->changed = true;
	if (g_str_has_prefix(line, "use ") || g_str_has_prefix(line, "in ") ||
	    g_str_has_prefix(line, "limit "))
		profile_edit_upgrade(edit);
}

int profile_edit_result(const struct profile_edit *edit, struct profile **ret, struct error *err)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const char *ending = lines_ending(edit->base->text);

	FOR_EACH_PTR(const char, line, edit->lines)
		g_string_append_printf(text, "%s%s", line, ending);

	if (text->len > PROFILE_MAX_BYTES)
		error_set(err, -EFBIG, "it would be too large");
	else if (profile_parse(edit->base->path, text->str, ret, err) == 0)
		return 0;
	error_prefix(err, -EINVAL, "the profile is left as it was: ");
	return -EINVAL;
}

int profile_edit_save(struct profile_edit *edit, struct error *err)
{
	g_autoptr(GError) failure = NULL;
	g_autoptr(Profile) result = NULL;

	if (!edit->changed && !edit->is_new)
		return 0;

	int r = profile_edit_result(edit, &result, err);

	if (r < 0)
		return r;
	if (!g_file_set_contents_full(edit->file, result->text, -1,
				      G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
				      0600, &failure))
		return error_set(err, -EIO, "the profile is left as it was: %s", failure->message);
	return 0;
}
