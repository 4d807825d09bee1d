/* A session's changes as a patch, or as counts of lines. */
#include "agenttrace/common/text.h"
#include "forensics/changes/changes.h"
#include "forensics/changes/patch.h"

enum {
	WIDEST_BAR = 40,
};

struct side {
	mode_t mode; /* as git has it, or 0 */
	GBytes *content;
};

struct line_counts {
	char *name;
	int added;
	int removed;
	bool binary;
};

struct differ {
	struct changes *changes;
	struct diff_style style;
	FILE *out;
	GArray *counted_files;
	GHashTable *secrets; /* what the files that hold them held, which may have been moved or
				copied */
};

static void side_clear(struct side *side)
{
	g_clear_pointer(&side->content, g_bytes_unref);
}

#define AUTO_SIDE __attribute__((cleanup(side_clear)))

static mode_t git_mode(mode_t mode)
{
	return S_ISLNK(mode)	? S_IFLNK
	       : !S_ISREG(mode) ? 0
				: S_IFREG | (mode & S_IXUSR ? 0755 : 0644);
}

/* Returns why that version cannot be shown, or NULL. */
static const char *read_side(const struct changes *changes, const struct change *change, bool after,
			     struct side *ret)
{
	const struct version *version = after ? &change->after : &change->before;

	ret->mode = git_mode(version->state.mode);
	if (S_ISLNK(ret->mode))
		ret->content = g_bytes_new(version->state.target ?: "",
					   strlen(version->state.target ?: ""));
	if (!S_ISREG(ret->mode))
		return NULL;
	if (!version->stored && !after)
		return version->why_not ?: "?";
	if (version->state.size > KEPT_FILE_LIMIT)
		return "it is larger than 64 MiB";
	if (!version->stored && !change_is_now(changes, change, true))
		return "it has changed since the session";

	AUTO_CLOSE int fd = version->stored ? change_open_kept(changes, change, after)
					    : change_open_now(changes, change);
	g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);

	ret->content = file ? g_mapped_file_get_bytes(file) : NULL;
	return file ? NULL : "it cannot be read";
}

static bool is_binary(GBytes *content)
{
	size_t size = 0;
	const void *data = content ? g_bytes_get_data(content, &size) : NULL;

	return bytes_are_binary(data, size);
}

static void print_line(const struct differ *differ, const char *style, const char *line,
		       size_t length)
{
	if (differ->style.colour && style)
		fprintf(differ->out, "\033[%sm", style);
	if (differ->style.for_terminal) {
		g_autofree char *raw = g_strndup(line, length);
		g_auto(GStrv) cells = g_strsplit(raw, "\t", -1);

		for (char **cell = cells; *cell; cell++) {
			g_autofree char *printable = text_printable(*cell);

			fprintf(differ->out, "%s%s", cell == cells ? "" : "\t", printable);
		}
	} else {
		fwrite(line, 1, length, differ->out);
	}
	fputs(differ->style.colour && style ? "\033[m\n" : "\n", differ->out);
}

static void print_patch(struct differ *differ, const GString *patch, size_t header_length,
			struct line_counts *counts)
{
	for (const char *line = patch->str, *end; line < patch->str + patch->len; line = end + 1) {
		bool in_header = line < patch->str + header_length;

		end = rawmemchr(line, '\n');
		counts->added += !in_header && !counts->binary && *line == '+';
		counts->removed += !in_header && !counts->binary && *line == '-';
		if (!differ->style.stat)
			print_line(differ,
				   in_header	  ? "1"
				   : *line == '+' ? "32"
				   : *line == '-' ? "31"
				   : *line == '@' ? "36"
						  : NULL,
				   line, (size_t)(end - line));
	}
}

static int diff_sides(struct differ *differ, const char *path, const struct side *old,
		      const struct side *now, struct line_counts *counts, struct error *err)
{
	g_autofree char *a = patch_name("a/", path);
	g_autofree char *b = patch_name("b/", path);
	g_autoptr(GString) patch = g_string_new(NULL);
	g_autoptr(GString) body = g_string_new(NULL);
	const char *tab = strchr(path, ' ') ? "\t" : "";
	bool same = old->content && now->content && g_bytes_equal(old->content, now->content);
	int r = 0;

	g_string_printf(patch, "diff --git %s %s\n", a, b);
	if (!old->mode || !now->mode)
		g_string_append_printf(patch, "%s file mode %o\n", now->mode ? "new" : "deleted",
				       old->mode | now->mode);
	else if (old->mode != now->mode)
		g_string_append_printf(patch, "old mode %o\nnew mode %o\n", old->mode, now->mode);
	counts->binary = !same && (is_binary(old->content) || is_binary(now->content));
	if (counts->binary && (differ->style.for_terminal || differ->style.stat))
		g_string_printf(body, "Binary files %s and %s differ\n",
				old->mode ? a : "/dev/null", now->mode ? b : "/dev/null");
	else if (counts->binary)
		patch_append_binary(body, old->content, now->content);
	else if (!same)
		r = patch_append_hunks(body, old->content, now->content, err);
	if (body->len && !counts->binary)
		g_string_append_printf(patch, "--- %s%s\n+++ %s%s\n", old->mode ? a : "/dev/null",
				       old->mode ? tab : "", now->mode ? b : "/dev/null",
				       now->mode ? tab : "");

	size_t header_length = patch->len;

	print_patch(differ, g_string_append_len(patch, body->str, (gssize)body->len), header_length,
		    counts);
	return r;
}

static int diff_change(struct differ *differ, const struct change *change, GPtrArray *notes,
		       struct error *err)
{
	static const struct side nothing;
	AUTO_SIDE struct side old = { 0 };
	AUTO_SIDE struct side now = { 0 };
	const char *problem = read_side(differ->changes, change, false, &old)
				      ?: read_side(differ->changes, change, true, &now);

	if (change->is_secret ||
	    (now.content && g_hash_table_contains(differ->secrets, now.content)))
		problem = old.mode || now.mode ? "it holds secrets" : NULL;
	if (problem) {
		g_ptr_array_add(notes,
				g_strdup_printf("%s is not shown: %s", change->path, problem));
		return 0;
	}
	if (old.mode == now.mode && (!old.mode || g_bytes_equal(old.content, now.content)))
		return 0;

	struct line_counts counts = { patch_name("", change->path) };
	int r;

	/* git has a change of type as a deletion and a creation. */
	if (old.mode && now.mode && S_ISLNK(old.mode) != S_ISLNK(now.mode))
		r = diff_sides(differ, change->path, &old, &nothing, &counts, err)
			    ?: diff_sides(differ, change->path, &nothing, &now, &counts, err);
	else
		r = diff_sides(differ, change->path, &old, &now, &counts, err);
	g_array_append_val(differ->counted_files, counts);
	return r;
}

static GHashTable *read_secrets(const struct changes *changes)
{
	GHashTable *secrets = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						    (GDestroyNotify)g_bytes_unref, NULL);

	FOR_EACH_PTR(const struct change, change, changes->list) {
		AUTO_SIDE struct side old = { 0 };

		if (change->is_secret && change->before.state.size &&
		    !read_side(changes, change, false, &old) && old.content)
			g_hash_table_add(secrets, g_steal_pointer(&old.content));
	}
	return secrets;
}

static void print_bar(const struct differ *differ, int count, int largest, char sign,
		      const char *style)
{
	int length = largest > WIDEST_BAR
			     ? (int)(((int64_t)count * WIDEST_BAR + largest - 1) / largest)
			     : count;
	g_autofree char *bar = g_strnfill((size_t)length, sign);

	fprintf(differ->out, "%s%s%s", differ->style.colour ? style : "", bar,
		differ->style.colour ? "\033[m" : "");
}

static void print_stat(const struct differ *differ)
{
	const struct line_counts *counted_files =
		(const struct line_counts *)differ->counted_files->data;
	int count = (int)differ->counted_files->len, width = 0, largest = 0, added = 0, removed = 0;

	for (const struct line_counts *counts = counted_files; counts < counted_files + count;
	     counts++) {
		width = MAX(width, MIN((int)strlen(counts->name), 60));
		largest = MAX(largest, counts->added + counts->removed);
		added += counts->added;
		removed += counts->removed;
	}
	for (const struct line_counts *counts = counted_files; counts < counted_files + count;
	     counts++) {
		fprintf(differ->out, counts->binary ? " %-*s |  Bin" : " %-*s | %4d ", width,
			counts->name, counts->added + counts->removed);
		print_bar(differ, counts->added, largest, '+', "\033[32m");
		print_bar(differ, counts->removed, largest, '-', "\033[31m");
		fputc('\n', differ->out);
	}
	fprintf(differ->out, " %d file%s changed, %d insertion%s(+), %d deletion%s(-)\n", count,
		text_plural(count), added, text_plural(added), removed, text_plural(removed));
}

static void line_counts_clear(void *counts)
{
	g_free(((struct line_counts *)counts)->name);
}

static bool is_in_git(const char *path)
{
	g_autofree char *marked = g_strconcat("/", path, "/", NULL);

	return strstr(marked, "/.git/");
}

/*
 * A patch cannot hold changes in .git, so they are only counted. But config and hooks make git run
 * commands, so a change to one gets a note of its own.
 */
static bool is_obeyed_by_git(const struct change *change)
{
	return change_is_in_git_at(change, "/**/config") ||
	       (change_is_in_git_at(change, "/**/hooks/*") &&
		!g_str_has_suffix(change->path, ".sample"));
}

int changes_diff(struct changes *changes, struct diff_style style, FILE *out, GPtrArray *notes,
		 struct error *err)
{
	g_autoptr(GArray) counted_files = g_array_new(FALSE, FALSE, sizeof(struct line_counts));
	g_autoptr(GHashTable) secrets = read_secrets(changes);
	struct differ differ = { changes, style, out, counted_files, secrets };
	int in_git = 0, r = 0;

	g_array_set_clear_func(counted_files, line_counts_clear);
	FOR_EACH_PTR(const struct change, change, changes->list) {
		if (r < 0 || ferror(out) || !change->selected || change_is_void(changes, change))
			continue;
		if (!is_in_git(change->path))
			r = diff_change(&differ, change, notes, err);
		else if (is_obeyed_by_git(change) && change->after.state.mode)
			g_ptr_array_add(
				notes, g_strdup_printf(
					       "%s changed, and can make git run commands: read it",
					       change->path));
		else
			in_git += !S_ISDIR(change->before.state.mode | change->after.state.mode);
	}
	if (style.stat && counted_files->len)
		print_stat(&differ);
	if (in_git)
		g_ptr_array_add(
			notes,
			g_strdup_printf("%d file%s in .git also changed, which a patch cannot hold",
					in_git, text_plural(in_git)));
	if (changes->lost_track)
		g_ptr_array_add(notes, g_strconcat("later changes were not kept: ",
						   changes->lost_track, NULL));
	if (!changes->session->closed)
		g_ptr_array_add(
			notes,
			g_strdup(
				"the record is not closed, so this compares with the files as they are now"));
	return r;
}
