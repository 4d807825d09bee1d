/* Guessing what a mistyped word was meant to be. */
#include "cli/cli.h"

enum {
	LONGEST_WORD = 32,
};

/* The edits between two words, with a swap of neighbours as one. */
static size_t distance(const char *a, const char *b)
{
	size_t d[LONGEST_WORD + 1][LONGEST_WORD + 1];
	size_t m = strnlen(a, LONGEST_WORD), n = strnlen(b, LONGEST_WORD);

	for (size_t i = 0; i <= m; i++) {
		for (size_t j = 0; j <= n; j++) {
			if (!i || !j) {
				d[i][j] = i + j;
				continue;
			}
			d[i][j] = MIN(d[i - 1][j], d[i][j - 1]) + 1;
			d[i][j] = MIN(d[i][j], d[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				d[i][j] = MIN(d[i][j], d[i - 2][j - 2] + 1);
		}
	}
	return d[m][n];
}

const char *cli_suggest(const char *word, const char *const *known, size_t count)
{
	size_t best = strlen(word) < 5 ? 2 : 3;
	const char *found = NULL;

	for (size_t i = 0; i < count; i++) {
		size_t edits =
			*word && g_str_has_prefix(known[i], word) ? 1 : distance(word, known[i]);

		if (edits < best) {
			best = edits;
			found = known[i];
		}
	}
	return found;
}

int cli_choose(const char *what, const char *word, const char *const *names, int count,
	       struct error *err)
{
	int index = name_index(names, count, word);
	g_autoptr(GString) all = g_string_new(NULL);

	if (index >= 0)
		return index;
	for (int i = 0; i < count; i++)
		g_string_append_printf(all, "%s%s", i ? ", " : "", names[i]);

	const char *meant = cli_suggest(word, names, (size_t)count);

	if (meant)
		error_set(err, -EINVAL, "unknown %s \"%s\"; did you mean \"%s\"?", what, word,
			  meant);
	else
		error_set(err, -EINVAL, "unknown %s \"%s\"", what, word);
	return error_hint(err, -EINVAL, "choose one of: %s", all->str);
}
