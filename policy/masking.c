/* Hiding the secrets in a settings file, so that the rest of it can still be used. */
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/secrets.h"
#include "policy/secret_search.h"

#define PLACEHOLDER 'x'

struct masking {
	const char *text;
	char *copy;
	const struct mask_variables *variables;
};

static void hide(const struct masking *masking, struct span span)
{
	for (int i = span.start; i < span.end; i++)
		if (!strchr("\r\n", masking->text[i]))
			masking->copy[i] = PLACEHOLDER;
}

/*
 * A start-up file that sets GOPATH, say, would point the tool back at the user's cache. A
 * function's own variable of that name, or one that a command's output fills, is left alone.
 */
static void disarm(const struct masking *masking, const struct assignment *assignment)
{
	const char *name = masking->text + assignment->name_at;
	const char *line =
		(char *)memrchr(masking->text, '\n', (size_t)assignment->name_at) ?: masking->text;
	g_autofree char *before = g_strndup(line, (size_t)(name - line));

	if (!strstr(assignment->value, "$(") && !strchr(assignment->value, '`') &&
	    !g_regex_match_simple("\\b(local|alias|function)\\b|\\(\\)|\\bset -l|\\{$", before,
				  G_REGEX_RAW, 0))
		masking->copy[assignment->name_at] = '_';
}

static bool is_kept_or_passed(const char *name, void *data)
{
	const struct mask_variables *variables = ((const struct masking *)data)->variables;

	return variables && (packs_any_matches(variables->kept, name) ||
			     packs_any_matches(variables->passed, name));
}

static void mask_assignment(const struct assignment *assignment, void *data)
{
	const struct masking *masking = data;
	const struct mask_variables *variables = masking->variables;
	struct span value = assignment->value_at;

	if (variables && packs_any_matches(variables->kept, assignment->name))
		disarm(masking, assignment);
	if (variables && packs_any_matches(variables->passed, assignment->name) &&
	    !packs_any_matches(variables->denied, assignment->name))
		memcpy(masking->copy + value.start, masking->text + value.start,
		       (size_t)(value.end - value.start));
	else if (assignment->is_secret)
		hide(masking, value);
}

GBytes *secrets_mask_file(GBytes *content, const struct mask_variables *variables)
{
	g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct span));
	size_t size;
	const char *text = g_bytes_get_data(content, &size);

	if (!size)
		return g_bytes_ref(content);
	if (!secret_shapes_find(text, size, spans))
		return NULL;

	struct masking masking = { text, g_memdup2(text, size), variables };

	for (guint i = 0; i < spans->len; i++)
		hide(&masking, g_array_index(spans, struct span, i));
	secret_assignments_each(
		text, size,
		&(struct assignment_visitor){ mask_assignment, &masking, is_kept_or_passed });
	return g_bytes_new_take(masking.copy, size);
}
