/*
 * agenttrace-compare: compares and merges texts for diff and undo, with libgit2. The texts are the
 * session's, so it has no network, and can open no file but git's objects if it is asked about
 * those.
 */
#include <git2.h>
#include <signal.h>
#include <stdio.h>

#include "agenttrace/common/confine.h"
#include "agenttrace/common/helpers.h"
#include "forensics/compare/protocol.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_patch, git_patch_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(git_buf, git_buf_dispose)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(git_merge_file_result, git_merge_file_result_free)

enum {
	LONGEST_LOOK_SECONDS = 5, /* should an object be a FIFO */
};

static const struct allowed_call calls_on_objects[] = {
	ALLOW(openat),	  ALLOW(fcntl), ALLOW(getdents64), ALLOW(access),
	ALLOW(faccessat), ALLOW(alarm), ALLOW(setitimer),
};

static git_odb *objects;

static bool reply(FILE *out, bool conflicts, const char *text, size_t size)
{
	fwrite(&(struct compare_reply){ conflicts, size }, sizeof(struct compare_reply), 1, out);
	fwrite(size ? text : "", 1, size, out);
	return fflush(out) == 0;
}

static bool compare(FILE *out, const git_merge_file_input *texts)
{
	git_diff_options options = { GIT_DIFF_OPTIONS_VERSION,
				     GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC,
				     .context_lines = 3 };
	g_autoptr(git_patch) patch = NULL;
	g_auto(git_buf) text = { 0 };

	if (git_patch_from_buffers(&patch, texts[0].ptr, texts[0].size, "a", texts[1].ptr,
				   texts[1].size, "a", &options) < 0 ||
	    git_patch_to_buf(&text, patch) < 0)
		return false;

	const char *hunks = memmem(text.ptr, text.size, "\n@@ ", strlen("\n@@ "));
	size_t start = hunks ? (size_t)(hunks + 1 - text.ptr) : text.size;

	return reply(out, false, text.ptr + start, text.size - start);
}

static bool merge(FILE *out, const git_merge_file_input *texts)
{
	g_auto(git_merge_file_result) result = { 0 };

	return git_merge_file(&result, &texts[0], &texts[1], &texts[2], NULL) == 0 &&
	       reply(out, !result.automergeable, result.ptr, result.len);
}

static bool is_an_object(const char *text, size_t size)
{
	git_oid id;

	return git_odb_hash(&id, text, size, GIT_OBJECT_BLOB) == 0 && git_odb_exists(objects, &id);
}

/* git may keep a file with other line ends than it has in the work tree. */
static bool look_up(FILE *out, const git_merge_file_input *texts)
{
	g_autoptr(GString) plain = g_string_sized_new(texts->size);

	for (size_t i = 0; i < texts->size; i++)
		if (texts->ptr[i] != '\r' || i + 1 == texts->size || texts->ptr[i + 1] != '\n')
			g_string_append_c(plain, texts->ptr[i]);
	alarm(LONGEST_LOOK_SECONDS);

	bool found = is_an_object(texts->ptr, texts->size) ||
		     (plain->len < texts->size && is_an_object(plain->str, plain->len));

	alarm(0);
	return reply(out, !found, NULL, 0);
}

static bool confine(const char *folder)
{
	struct error err;

	if (!folder)
		return confine_calls(NULL, 0, &err) == 0;
	signal(SIGALRM, SIG_DFL);
	return confine_files(NULL, (const char *[]){ folder, NULL }, &err) == 0 &&
	       confine_calls(calls_on_objects, G_N_ELEMENTS(calls_on_objects), &err) == 0 &&
	       git_odb_open(&objects, folder) == 0;
}

static bool serve(FILE *in, FILE *out)
{
	g_autoptr(GPtrArray) buffers = g_ptr_array_new_with_free_func(g_free);
	git_merge_file_input texts[3];
	struct compare_request request;

	if (fread(&request, sizeof(request), 1, in) != 1)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		char *text = g_malloc(request.sizes[i] + 1);

		g_ptr_array_add(buffers, text);
		texts[i] = (git_merge_file_input){ GIT_MERGE_FILE_INPUT_VERSION, text,
						   request.sizes[i] };
		if (fread(text, 1, request.sizes[i], in) != request.sizes[i])
			return false;
	}
	return (request.count == 1 ? look_up : request.count == 2 ? compare : merge)(out, texts);
}

int main(int argc, char **argv)
{
	int channel = helper_read_arguments(argc, argv);
	FILE *in = fdopen(channel, "r"), *out = fdopen(dup(channel), "w");

	confine_detach("agenttrace-cmp");
	if (!in || !out || git_libgit2_init() < 0 || !confine(g_getenv(OBJECTS_VARIABLE)))
		_exit(EXIT_TROUBLE);
	while (serve(in, out))
		;
	_exit(0);
}
