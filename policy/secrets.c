#include "agenttrace/policy/secrets.h"

#include "policy/secret_search.h"

#define MASK "***"

enum {
	/*
	 * Shorter values ("1", "true") occur by chance, and masking them would garble the record.
	 */
	SHORTEST_KNOWN_VALUE = 8,
};

static void add_if_secret(const struct assignment *assignment, void *spans)
{
	if (assignment->is_secret)
		g_array_append_val(spans, assignment->value_at);
}

static int compare_spans(const void *a, const void *b)
{
	return ((const struct span *)a)->start - ((const struct span *)b)->start;
}

GArray *secret_spans_in(const char *text, size_t size)
{
	GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct span));

	if (!secret_shapes_find(text, size, spans))
		g_array_append_vals(spans, &(struct span){ 0, (int)size }, 1);
	secret_assignments_each(text, size, &(struct assignment_visitor){ add_if_secret, spans });
	g_array_sort(spans, compare_spans);
	return spans;
}

bool secrets_looks_secret(const char *name, const char *value)
{
	if (variable_is_secret(name, value))
		return true;

	/* Most variables are a word or a path, which is not worth compiling the patterns for. */
	bool could_hold_one = *value == '/' ? strpbrk(value, "=@ ") != NULL
					    : strlen(value) >= SHORTEST_KNOWN_VALUE;
	g_autoptr(GArray) spans = could_hold_one ? secret_spans_in(value, strlen(value)) : NULL;

	return spans && spans->len;
}

char **secrets_in_environment(char *const *environment)
{
	GPtrArray *names = g_ptr_array_new();

	for (; *environment; environment++) {
		const char *equals = strchrnul(*environment, '=');
		g_autofree char *name = g_strndup(*environment, (size_t)(equals - *environment));

		if (*equals && secrets_looks_secret(name, equals + 1))
			g_ptr_array_add(names, g_steal_pointer(&name));
	}
	g_ptr_array_sort(names, compare_strings);
	g_ptr_array_add(names, NULL);
	return (char **)g_ptr_array_free(names, FALSE);
}

static void mask_known_values(GString *word)
{
	static char **names;

	if (g_once_init_enter(&names))
		g_once_init_leave(&names, secrets_in_environment(environ));
	for (char **name = names; *name; name++) {
		const char *value = g_getenv(*name);

		/* A path says where a secret is, and is none itself. */
		if (value && strlen(value) >= SHORTEST_KNOWN_VALUE && *value != '/')
			g_string_replace(word, value, MASK, 0);
	}
}

static GString *join_with_gaps(char *const *argv)
{
	GString *joined = g_string_new(NULL);

	for (; *argv; argv++) {
		g_autoptr(GString) word = g_string_new(*argv);

		mask_known_values(word);
		g_string_append_len(joined, word->str, (gssize)word->len + 1);
	}
	return joined;
}

char **secrets_mask(char *const *argv)
{
	g_autoptr(GString) joined = join_with_gaps(argv);
	g_autoptr(GArray) spans = secret_spans_in(joined->str, joined->len);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autoptr(GString) word = g_string_new(NULL);
	guint next = 0;

	for (int at = 0, hidden_to = 0; at < (int)joined->len; at++) {
		bool was_hidden = word->len && at < hidden_to;

		for (; next < spans->len && g_array_index(spans, struct span, next).start <= at;
		     next++)
			hidden_to = MAX(hidden_to, g_array_index(spans, struct span, next).end);
		if (!joined->str[at]) {
			g_strv_builder_add(words, word->str);
			g_string_truncate(word, 0);
		} else if (at >= hidden_to) {
			g_string_append_c(word, joined->str[at]);
		} else if (!was_hidden) {
			g_string_append(word, MASK);
		}
	}
	return g_strv_builder_end(words);
}
