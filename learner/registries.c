#include "learner/registries.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "agenttrace/common/address.h"
#include "agenttrace/common/files.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/places.h"
#include "agenttrace/policy/project.h"

enum {
	PATIENCE_SECONDS = 20,
	LONGEST_ANSWER = 1 << 20,
};

/* A "registry" line of a tool that is installed. */
struct source {
	const struct fact *fact;
	GPid asked; /* 0 unless a program is working out the answer */
	int answer;
};

static bool is_on_path(char *const *path, const char *command)
{
	for (; *path; path++) {
		g_autofree char *file = g_build_filename(*path, command, NULL);

		if (g_file_test(file, G_FILE_TEST_IS_EXECUTABLE))
			return true;
	}
	return false;
}

static void limit_time(void *unused)
{
	signal(SIGALRM, SIG_DFL);
	alarm(PATIENCE_SECONDS);
}

static void ask(struct source *source, char **path)
{
	g_autofree char *joined = g_strjoinv(":", path);
	g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "PATH", joined, TRUE);

	source->answer = memfd_create("answer", MFD_CLOEXEC);
	if (source->answer < 0 ||
	    !g_spawn_async_with_fds("/", source->fact->words + 4, environment,
				    G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_DO_NOT_REAP_CHILD |
					    G_SPAWN_STDERR_TO_DEV_NULL,
				    limit_time, NULL, &source->asked, -1, source->answer, -1, NULL))
		source->asked = 0;
}

static GPtrArray *read_answer(struct source *source)
{
	if (source->asked)
		waitpid(source->asked, NULL, 0);

	g_autoptr(GBytes) answer = file_read(source->answer, LONGEST_ANSWER);
	g_autoptr(GRegex) regex = packs_regex(source->fact->words[3], NULL);
	GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
	size_t size = 0;
	const char *bytes = answer ? g_bytes_get_data(answer, &size) : NULL;
	g_autofree char *text = g_strndup(size ? bytes : "", size);

	close_fd(&source->answer);
	packs_add_matches(regex, text, texts);
	return texts;
}

/* Texts that hold URLs. */
static GPtrArray *texts_of(struct source *source, struct places *places)
{
	char **words = source->fact->words;

	if (streq(words[2], "ask"))
		return read_answer(source);
	if (streq(words[2], "file"))
		return places_search(places, words[3], words + 4);

	GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);

	for (char **word = words + 3; *word; word++)
		g_ptr_array_add(texts,
				g_strdup(streq(words[2], "default") ? *word : g_getenv(*word) ?: ""));
	return texts;
}

struct visit {
	registry_visitor *visit;
	void *data;
};

static void visit_host(const struct visit *visit, const struct fact *fact, const char *host,
		       int port)
{
	const GPtrArray *companions = packs_facts(FACT_REGISTRY_FILES);
	g_autofree char *endpoint = endpoint_format(host, port);
	g_autofree char *why =
		g_strdup_printf("%s: where %s gets packages", fact->pack->name, fact->words[1]);

	visit->visit(endpoint, why, visit->data);
	FOR_EACH_PTR(const struct fact, files, companions) {
		for (char **other = files->words + 2; streq(files->words[1], host) && *other;
		     other++) {
			g_autofree char *beside = endpoint_format(*other, HTTPS_PORT);

			visit->visit(beside, why, visit->data);
		}
	}
}

/* Returns whether @text holds any. */
static bool visit_urls(const struct visit *visit, const struct fact *fact, const char *text)
{
	g_autoptr(GRegex) regex = packs_regex("https?://(?:[^/\\s]*@)?[\\w.:\\[\\]-]*\\w", NULL);
	g_autoptr(GPtrArray) urls = g_ptr_array_new_with_free_func(g_free);

	packs_add_matches(regex, text, urls);
	FOR_EACH_PTR(const char, url, urls) {
		g_autofree char *host = NULL;
		int port;

		if (!g_uri_split_network(url, G_URI_FLAGS_PARSE_RELAXED, NULL, &host, &port, NULL))
			continue;
		visit_host(visit, fact, host,
			   port > 0			    ? port
			   : g_str_has_prefix(url, "https") ? HTTPS_PORT
							    : HTTP_PORT);
	}
	return urls->len;
}

void registries_each(const GPtrArray *packs, const struct dirs *dirs, registry_visitor *visitor,
		     void *data)
{
	g_auto(GStrv) path = dirs_trusted_path(dirs);
	g_autoptr(Places) places = places_new(dirs, NULL);
	g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(struct source));
	g_autoptr(GHashTable) answered = g_hash_table_new(g_str_hash, g_str_equal);

	/* Some take half a second to answer, so all are asked at once. */
	FOR_EACH_PTR(const struct pack, pack, packs) {
		FOR_EACH_PTR(const struct fact, fact, pack->facts) {
			struct source source = { fact, 0, -1 };

			if (fact->kind != FACT_REGISTRY || !is_on_path(path, fact->words[1]))
				continue;
			if (streq(fact->words[2], "ask"))
				ask(&source, path);
			g_array_append_val(sources, source);
		}
	}
	for (guint i = 0; i < sources->len; i++) {
		struct source *source = &g_array_index(sources, struct source, i);
		char *tool = source->fact->words[1];
		g_autoptr(GPtrArray) texts = texts_of(source, places);

		if (streq(source->fact->words[2], "default") &&
		    g_hash_table_contains(answered, tool))
			continue;
		FOR_EACH_PTR(const char, text, texts)
			if (visit_urls(&(struct visit){ visitor, data }, source->fact, text))
				g_hash_table_add(answered, tool);
	}
}
