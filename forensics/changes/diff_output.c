/* Printing patches, or their counts of lines. */
#include "agenttrace/common/text.h"
#include "agenttrace/forensics/changes.h"
#include "forensics/changes/patch.h"

enum {
	WIDEST_BAR = 40,
};

struct line_counts {
	char *name;
	int added;
	int removed;
	bool binary;
};

struct diff_output {
	struct comparison comparison;
	struct diff_style style;
	FILE *out;
	GArray *counted_files;
};

static void print_line(const struct diff_output *output, const char *style, const char *line,
		       size_t length)
{
	if (output->style.colour && style)
		fprintf(output->out, "\033[%sm", style);
	if (output->style.for_terminal) {
		for (const char *at = line, *end = line + length; at < end; at++) {
			g_autofree char *raw =
				g_strndup(at, MIN(strcspn(at, "\t\n"), (size_t)(end - at)));
			g_autofree char *printable = text_printable(raw);

			at += strlen(raw);
			fprintf(output->out, "%s%s", printable,
				at == end ? ""
				: *at	  ? "\t"
					  : "\\x00");
		}
	} else {
		fwrite(line, 1, length, output->out);
	}
	fputs(output->style.colour && style ? "\033[m\n" : "\n", output->out);
}

static void print_patch(const struct file_diff *file, void *data)
{
	struct diff_output *output = data;
	const GString *patch = file->patch;
	bool in_header = false;

	for (const char *line = patch->str, *end; line < patch->str + patch->len; line = end + 1) {
		end = rawmemchr(line, '\n');
		in_header = strncmp(line, "diff --git ", strlen("diff --git ")) == 0 ||
			    (in_header && !strchr("@BG", *line));
		print_line(output,
			   in_header	  ? "1"
			   : *line == '+' ? "32"
			   : *line == '-' ? "31"
			   : *line == '@' ? "36"
					  : NULL,
			   line, (size_t)(end - line));
	}
	output->comparison.is_over = ferror(output->out);
}

static void count_file(const struct file_diff *file, void *data)
{
	struct diff_output *output = data;
	g_autofree char *old = file->old_path ? patch_name("", file->old_path) : NULL;
	g_autofree char *name = patch_name("", file->path);

	if (file->patch->len)
		g_array_append_vals(output->counted_files,
				    &(struct line_counts){
					    g_strconcat(old ?: "", old ? " => " : "", name, NULL),
					    file->added, file->removed, file->is_binary },
				    1);
}

static void print_bar(const struct diff_output *output, int count, int largest, char sign,
		      const char *style)
{
	int length = largest > WIDEST_BAR
			     ? (int)(((int64_t)count * WIDEST_BAR + largest - 1) / largest)
			     : count;
	g_autofree char *bar = g_strnfill((size_t)length, sign);

	fprintf(output->out, "%s%s%s", output->style.colour ? style : "", bar,
		output->style.colour ? "\033[m" : "");
}

static void print_stat(const struct diff_output *output)
{
	const struct line_counts *counted_files =
		(const struct line_counts *)output->counted_files->data;
	int count = (int)output->counted_files->len, width = 0, largest = 0, added = 0, removed = 0;

	for (const struct line_counts *counts = counted_files; counts < counted_files + count;
	     counts++) {
		width = MAX(width, MIN((int)strlen(counts->name), 60));
		largest = MAX(largest, counts->added + counts->removed);
		added += counts->added;
		removed += counts->removed;
	}
	for (const struct line_counts *counts = counted_files; counts < counted_files + count;
	     counts++) {
		fprintf(output->out, counts->binary ? " %-*s |  Bin" : " %-*s | %4d ", width,
			counts->name, counts->added + counts->removed);
		print_bar(output, counts->added, largest, '+', "\033[32m");
		print_bar(output, counts->removed, largest, '-', "\033[31m");
		fputc('\n', output->out);
	}
	fprintf(output->out, " %d file%s changed, %d insertion%s(+), %d deletion%s(-)\n", count,
		text_plural(count), added, text_plural(added), removed, text_plural(removed));
}

static void line_counts_clear(void *counts)
{
	g_free(((struct line_counts *)counts)->name);
}

int changes_diff(struct changes *changes, struct diff_style style, FILE *out, GPtrArray *notes,
		 struct error *err)
{
	g_autoptr(GArray) counted_files = g_array_new(FALSE, FALSE, sizeof(struct line_counts));
	struct diff_output output = { { style.stat ? count_file : print_patch, &output,
					!style.stat && !style.for_terminal, .notes = notes },
				      style,
				      out,
				      counted_files };

	g_array_set_clear_func(counted_files, line_counts_clear);

	int r = changes_compare(changes, &output.comparison, err);

	if (counted_files->len)
		print_stat(&output);
	return r;
}
