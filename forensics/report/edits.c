/* The project's files with their counts of lines, for the session and for each step. */
#include "agenttrace/common/text.h"
#include "agenttrace/forensics/changes.h"
#include "forensics/report/parts.h"

enum {
	MOST_ROWS = 150000, /* in the record; each takes about 400 bytes here */
	MOST_LISTED = 5000, /* for the session, and as many for all its steps */
	COMPARED_BYTES = 32 << 20,
	MASKED_BYTES = 8 << 20, /* the first of those */
	LONGEST_PATCH = 128 << 10,
	PATCH_BYTES = 1 << 20,
};

struct listing {
	struct report *report;
	struct comparison comparison;
	json_t *files;
	int left_out;
	/* What is left of the limits. */
	int64_t listed, compared, patches;
};

static char *whole_path(const struct report *report, const char *path)
{
	return g_strconcat(report->session->dirs.project, "/", path,
			   g_str_has_suffix(path, "/") ? "**" : "", NULL);
}

static void set_path(const struct report *report, json_t *entry, const char *key, const char *path)
{
	g_autofree char *whole = whole_path(report, path);

	json_set_bytes(entry, key, whole);
}

/* Only the page has patches. It gets passed on to others, so each is masked. */
static bool has_room_for_patches(const struct listing *listing)
{
	return listing->report->is_for_page && listing->patches > 0 &&
	       listing->compared > COMPARED_BYTES - MASKED_BYTES;
}

static void add_file(const struct file_diff *file, void *data)
{
	static const char *const fates[] = { "changed", "created", "deleted", "renamed" };
	struct listing *listing = data;
	const GString *patch = file->patch;

	if (listing->listed-- <= 0) {
		listing->left_out++;
		return;
	}

	json_t *entry = json_pack("{ss}", "change", fates[file->fate]);

	set_path(listing->report, entry, "path", file->path);
	if (file->old_path)
		set_path(listing->report, entry, "old_path", file->old_path);
	if (file->hidden)
		json_set_bytes(entry, "hidden", file->hidden);
	else if (file->is_binary)
		json_object_set_new(entry, "binary", json_true());
	else
		json_object_update_new(entry, json_pack("{si si}", "added", file->added, "removed",
							file->removed));
	if (listing->comparison.is_masked && !file->hidden && patch->len <= LONGEST_PATCH) {
		g_autofree char *valid = g_utf8_make_valid(patch->str, (gssize)patch->len);

		json_object_set_new(entry, "patch", json_string(valid));
		listing->patches -= (int64_t)patch->len;
	}
	listing->comparison.is_masked = has_room_for_patches(listing);
	json_array_append_new(listing->files, entry);
}

static int list_changes(struct listing *listing, struct changes *changes, json_t **ret,
			struct error *err)
{
	g_autoptr(GPtrArray) ignored = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(json_t) names = json_array();
	g_autoptr(json_t) files = listing->files = json_array();

	listing->comparison =
		(struct comparison){ add_file, listing, .is_masked = has_room_for_patches(listing),
				     &listing->compared, .ignored = ignored };
	listing->left_out = 0;

	int r = changes_compare(changes, &listing->comparison, err);

	FOR_EACH_PTR(const char, name, ignored) {
		g_autofree char *path = whole_path(listing->report, name);

		if (listing->listed-- > 0)
			json_array_append_new(names, json_bytes(path));
		else
			listing->left_out++;
	}
	if (r == 0)
		*ret = json_pack("{sO sO si si}", "files", files, "ignored", names, "in_git",
				 listing->comparison.in_git, "omitted", listing->left_out);
	return r;
}

static void add_loss(const char *path, const char *how, int step, void *data)
{
	const struct report *report = data;
	json_t *entry = json_pack("{ss ss si so sn}", "kind", "lost-work", "what", how, "files", 1,
				  "step", json_step(step), "program");

	set_path(report, entry, "path", path);
	json_array_append_new(json_object_get(report->json, "unusual"), entry);
}

static int list_all(struct report *report, struct changes *whole, struct error *err)
{
	const struct listing fresh = { report, .listed = MOST_LISTED, COMPARED_BYTES, PATCH_BYTES };
	const GPtrArray *steps = steps_list(report->steps);
	g_autoptr(json_t) by_step = json_array();
	struct listing listing = fresh;
	json_t *edits = NULL;
	int r = list_changes(&listing, whole, &edits, err);

	if (r == 0)
		json_object_set_new(report->json, "edits", edits);
	listing = fresh;
	for (int n = 0; r == 0 && n <= (int)steps->len; n++) {
		g_autoptr(Changes) part =
			n && changes_has_step(whole, n) ? changes_of_step(whole, n) : NULL;

		edits = json_null();
		r = part ? list_changes(&listing, part, &edits, err) : 0;
		json_array_append_new(by_step, edits);
	}
	if (r == 0)
		report->step_edits = json_incref(by_step);
	return r;
}

void report_add_edits(struct report *report)
{
	g_autoptr(Changes) whole = NULL;
	g_autofree char *note = NULL;
	struct error err;
	int r = record_count_changes(report->record) > MOST_ROWS
			? error_set(
				  &err, -E2BIG,
				  "too many files were changed; `agenttrace diff --stat` has them")
			: changes_read(report->record, report->steps, &whole, &err);

	if (r < 0 || list_all(report, whole, &err) < 0)
		note = g_strdup_printf(
			"Lines are not counted, and lost work is not looked for: %s.", err.message);
	else if (changes_find_lost_work(whole, report->record, add_loss, report, &err) < 0)
		note = g_strdup_printf("The search for lost work was not finished: %s.",
				       err.message);
	else if (changes_undone_from(whole))
		note = g_strdup_printf("The steps from %d on have been undone since.",
				       changes_undone_from(whole));
	json_object_set_new(report->json, "edits_note", json_bytes(note));
}
