#include "tracer/recorder/rewrite.h"

#include "agenttrace/common/json.h"
#include "agenttrace/common/text.h"
#include "agenttrace/policy/agents.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/places.h"
#include "agenttrace/policy/secrets.h"

struct swap {
	char *usual;
	char *private;
};

struct rewriter {
	GArray *swaps;
	struct mask_variables variables;
	GRegex *own_line; /* NULL without a project */
	char *home;
	char *command;
	const GPtrArray *credentials;
	const char *authority;
	char **trusted;
};

/* In JSON, as a value of its own. Within a prompt, the quotes would have backslashes. */
static GRegex *line_naming(const char *project)
{
	json_auto_t *string = json_bytes(project);
	g_autofree char *quoted = json_dumps(string, JSON_ENCODE_ANY);
	g_autofree char *start = g_regex_escape_string(quoted, (int)strlen(quoted) - 1);
	g_autofree char *pattern = g_strconcat("^.*\"project\": ?", start, "[/\"].*\n?", NULL);

	return packs_regex(pattern, NULL);
}

struct rewriter *rewriter_new(const struct session_message *session, const GPtrArray *credentials)
{
	const struct session_info *info = &session->info;
	struct rewriter rewriter = { g_array_new(FALSE, FALSE, sizeof(struct swap)),
				     { g_strsplit(session->variables[0], " ", -1),
				       g_strsplit(session->variables[1], " ", -1),
				       g_strsplit(session->variables[2], " ", -1) } };
	g_autoptr(Places) places = places_new(&info->dirs, info->profile);
	const GPtrArray *facts = packs_facts(FACT_SWAP);

	FOR_EACH_PTR(const struct fact, fact, facts) {
		g_autofree char *usual = places_path(places, fact->words[2]);
		g_autofree char *private = places_path(places, fact->words[3]);

		if (usual && private)
			g_array_append_vals(rewriter.swaps,
					    &(struct swap){ g_steal_pointer(&usual),
							    g_steal_pointer(&private) },
					    1);
	}
	rewriter.own_line = info->dirs.project ? line_naming(info->dirs.project) : NULL;
	rewriter.credentials = credentials;
	rewriter.authority = session->authority;
	rewriter.trusted = text_split(session->trusted ?: "");
	rewriter.home = g_strdup(info->dirs.home);
	rewriter.command = command_name(info->command);
	return g_memdup2(&rewriter, sizeof(rewriter));
}

static GBytes *swap_paths(const struct rewriter *rewriter, GBytes *content, bool for_session)
{
	size_t size;
	const char *bytes = g_bytes_get_data(content, &size);
	GString *text = g_string_new_len(bytes, (gssize)size);

	for (guint i = 0; i < rewriter->swaps->len; i++) {
		const struct swap *swap = &g_array_index(rewriter->swaps, struct swap, i);

		g_string_replace(text, for_session ? swap->usual : swap->private,
				 for_session ? swap->private : swap->usual, 0);
	}
	return g_string_free_to_bytes(text);
}

static GBytes *own_lines(const struct rewriter *rewriter, GBytes *content)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *text =
		g_strndup(g_bytes_get_data(content, NULL) ?: "", g_bytes_get_size(content));
	GString *kept = g_string_new(NULL);

	if (rewriter->own_line)
		packs_add_matches(rewriter->own_line, text, lines);
	FOR_EACH_PTR(const char, line, lines)
		g_string_append(kept, line);
	return g_string_free_to_bytes(kept);
}

static void blank_out(char *text, size_t size)
{
	const GPtrArray *facts = packs_facts(FACT_BLANK);

	FOR_EACH_PTR(const struct fact, fact, facts) {
		g_autoptr(GRegex) regex = packs_regex(fact->words[1], NULL);
		g_autoptr(GMatchInfo) match = NULL;
		int start, end;

		for (g_regex_match_full(regex, text, (gssize)size, 0, 0, &match, NULL);
		     g_match_info_matches(match) && g_match_info_fetch_pos(match, 0, &start, &end);
		     g_match_info_next(match, NULL))
			memset(text + start, ' ', (size_t)(end - start));
	}
}

static GBytes *mask(const struct rewriter *rewriter, GBytes *content, const char *path)
{
	GBytes *masked = secrets_mask_file(content, &rewriter->variables);
	size_t size = 0;
	g_autofree char *text = masked ? g_bytes_unref_to_data(masked, &size) : NULL;

	if (!masked || !placeholders_put_in(rewriter->credentials, path, content, text))
		return NULL;
	if (size)
		blank_out(text, size);
	return g_bytes_new_take(g_steal_pointer(&text), size);
}

static GBytes *add_authority(const struct rewriter *rewriter, GBytes *content)
{
	GString *text = g_string_new_len(g_bytes_get_data(content, NULL),
					 (gssize)g_bytes_get_size(content));

	g_string_append_printf(text, "\n%s", rewriter->authority);
	return g_string_free_to_bytes(text);
}

static GBytes *rewrite(const struct rewriter *rewriter, GBytes *content, enum copy_kind kind,
		       const char *path)
{
	if (kind == COPY_FOR_SESSION && path &&
	    g_strv_contains((const char *const *)rewriter->trusted, path))
		return add_authority(rewriter, content);
	if (kind == COPY_OWN_LINES)
		return own_lines(rewriter, content);
	if (kind == COPY_MASKED || credentials_come_from(rewriter->credentials, path))
		return mask(rewriter, content, path);
	if (kind != COPY_UNLESS_SECRET)
		return swap_paths(rewriter, content, kind == COPY_FOR_SESSION);

	struct mask_variables variables = rewriter->variables;

	variables.kept = (char *[]){ NULL };

	g_autoptr(GBytes) masked = secrets_mask_file(content, &variables);

	return masked && g_bytes_equal(masked, content) ? g_bytes_ref(content) : NULL;
}

enum copy_result rewriter_copy(const struct rewriter *rewriter, const struct copy_message *message)
{
	if (message->kind == COPY_NONE)
		return message->path &&
				       !secrets_belong_to(rewriter->home, message->path,
							  rewriter->command) &&
				       secrets_may_be_in(rewriter->home, message->path,
							 message->from)
			       ? COPY_FAILED
			       : COPY_IS_SAME;

	g_autoptr(GBytes) content =
		file_read(message->from, message->kind == COPY_OWN_LINES ? LARGEST_REVIEWED_FILE
									 : LARGEST_MASKED_FILE);

	if (!content)
		return COPY_FAILED;

	g_autoptr(GBytes) copy = rewrite(rewriter, content, message->kind, message->path);

	if (!copy || file_write(message->to, copy) < 0)
		return COPY_FAILED;
	return g_bytes_equal(content, copy) ? COPY_IS_SAME : COPY_DIFFERS;
}
