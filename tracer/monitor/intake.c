#include "tracer/monitor/intake.h"

#include <fcntl.h>
#include <stdio.h>

#include "agenttrace/common/files.h"
#include "agenttrace/common/path.h"
#include "tracer/judge/pointers.h"
#include "tracer/judge/saves.h"
#include "tracer/monitor/review.h"
#include "tracer/monitor/stock.h"
#include "tracer/tracee/image.h"

struct examination {
	const struct session *session;
	struct intake *intake;
	GQueue unsearched; /* of intake->pointed_to */

	/* The tree that is being searched. */
	struct view view;
	const char *cause; /* for the reason */
	bool is_pointed_to;
};

static const struct throwaways *throwaways_of(const struct examination *exam)
{
	return &exam->session->decoder.throwaways;
}

static bool point_to(const char *path, void *data)
{
	struct examination *exam = data;
	char *entry = throwaway_entry(throwaways_of(exam), path);

	if (entry && !g_hash_table_contains(exam->intake->pointed_to, entry)) {
		g_hash_table_add(exam->intake->pointed_to, entry);
		g_queue_push_tail(&exam->unsearched, entry);
	} else {
		g_free(entry);
	}
	return true;
}

static void follow(struct examination *exam, const char *from, const char *text)
{
	g_autofree char *path = g_build_filename(*text == '/' ? "/" : from, text, NULL);
	g_autofree char *real = path_resolve(path, point_to, exam);

	if (real)
		point_to(real, exam);
}

static void follow_symlink(struct examination *exam, const char *path, const char *text)
{
	g_autofree char *directory = g_path_get_dirname(path);

	if (text)
		follow(exam, directory, text);
}

/* git starts at the top of the work tree, and also tries the name with ".git" added. */
static void follow_urls(struct examination *exam, const char *config, const char *lines)
{
	const char *git = g_strrstr(config, "/.git/");
	g_autofree char *top =
		git ? g_strndup(config, (size_t)(git - config)) : g_path_get_dirname(config);
	g_auto(GStrv) urls = g_strsplit(lines, "\n", -1);

	for (char **url = urls; *url && **url; url++) {
		const char *path =
			*url + (g_str_has_prefix(*url, "file://") ? strlen("file://") : 0);
		g_autofree char *other = g_strconcat(path, ".git", NULL);

		follow(exam, top, path);
		follow(exam, top, other);
	}
}

static struct review objection(const char *text)
{
	struct review review = { REVIEW_OBJECTION };

	g_strlcpy(review.text, text, sizeof(review.text));
	return review;
}

static struct review review_pointer(struct examination *exam, enum part_kind kind, const char *path,
				    GBytes *content)
{
	size_t size;
	const char *bytes = g_bytes_get_data(content, &size);
	g_autofree char *text =
		g_strndup(size ? bytes : "", size - (size && bytes[size - 1] == '\n'));
	const struct policy *policy = exam->session->policy;
	const char *why = size > PATH_MAX ? "is too long for a path"
			  : policy	  ? pointer_objection(policy, kind, path, text)
					  : NULL;

	if (!why && kind == PART_WORKTREE)
		follow_symlink(exam, path, g_strchomp(text));
	return why ? objection(why) : (struct review){ REVIEW_HARMLESS };
}

static bool keeps_work_tree(struct examination *exam, const char *path, const char *value)
{
	char *top = NULL;
	char *work_tree = pointer_work_tree(exam->session->setup->dirs.project, path, value, &top);

	if (work_tree)
		g_hash_table_insert(exam->intake->work_trees, work_tree, top);
	return work_tree != NULL;
}

/* With @has_moved, what is relative to @path has a new meaning. */
static struct review review_content(struct examination *exam, enum part_kind kind, const char *path,
				    GBytes *before, GBytes *after, bool has_moved)
{
	if (kind >= PART_GIT_FILE)
		return after ? review_pointer(exam, kind, path, after)
			     : objection("cannot be read");

	struct review review =
		review_versions(exam->session, (struct save_message){ path, kind }, before, after);

	if (review.outcome == REVIEW_OBJECTION)
		return review;
	if (*review.work_tree && (has_moved || review.moves_work_tree) &&
	    !keeps_work_tree(exam, path, review.work_tree))
		return objection("leads to a work tree that is no submodule's");
	follow_urls(exam, path, review.repositories);
	return review;
}

/* Returns whether the search goes on, which it does if a rule names the file. */
static bool object(struct examination *exam, const char *path, enum part_kind kind,
		   const char *text)
{
	const struct session *session = exam->session;
	struct part part = { kind };
	struct request request = { RULE_WRITE, path, .is_own_tmp = true };

	if (session->policy && decide_with_part(session->policy, request, part).allowed)
		return true;

	g_autofree char *brief = dirs_abbreviate(&session->setup->dirs, path);

	exam->intake->objection =
		text ? g_strdup_printf("%s %s, which %s", exam->cause, brief, text)
		     : g_strdup_printf("%s %s: %s", exam->cause, brief, part_what(kind));
	return false;
}

/* What was guarded as the same part before is the user's own, or has been reviewed. */
static bool examine_part(struct examination *exam, const struct moved_name *name,
			 enum part_kind kind)
{
	struct part was = part_at(throwaways_of(exam), &(struct view){ .needs_proof = true },
				  name->from, name->type);
	bool is_trusted = was.kind == kind && !was.is_free;
	bool has_content =
		S_ISREG(name->type) && (part_is_judged_by_content(kind) || kind == PART_HOOK);

	if (is_trusted && (!part_is_judged_by_content(kind) || kind == PART_INDEX || !has_content ||
			   streq(name->from, name->to)))
		return true;
	if (!has_content)
		return object(exam, name->to, kind, NULL);

	g_autoptr(GBytes) content = file_read_path(name->from, part_largest(kind));
	g_autoptr(GBytes) none = g_bytes_new(NULL, 0);
	struct review review =
		review_content(exam, kind, name->to, is_trusted ? content : none, content, true);

	if (review.outcome == REVIEW_OBJECTION)
		return object(exam, name->to, kind, *review.text ? review.text : NULL);
	if (!is_trusted)
		g_hash_table_insert(exam->intake->reviewed, g_strdup(name->from),
				    g_steal_pointer(&content));
	return true;
}

/* What has been under the guards all along needs no look, unless it comes into a git folder. */
static bool may_stay_closed(const struct examination *exam, const struct moved_name *name)
{
	const struct throwaways *throwaways = throwaways_of(exam);

	return !is_throwaway(throwaways, name->from) &&
	       !stock_would_gain(exam->session, name->from, name->to) &&
	       !streq(name->to, exam->view.git_folder) &&
	       !part_at(throwaways, &exam->view, name->to, S_IFREG).kind &&
	       !part_at(throwaways, &exam->view, name->to, S_IFLNK).kind;
}

static bool examine_name(const struct moved_name *name, void *data)
{
	struct examination *exam = data;

	if (!name->type)
		return may_stay_closed(exam, name) ||
		       object(exam, name->to, PART_CONFIG, "cannot be searched for git folders");

	struct part part = part_at(throwaways_of(exam), &exam->view, name->to, name->type);
	g_autofree char *text = S_ISLNK(name->type) ? path_read_link(AT_FDCWD, name->from) : NULL;

	follow_symlink(exam, name->to, text);
	return !part.kind || (part.is_free && !exam->is_pointed_to) ||
	       examine_part(exam, name, part.kind);
}

static void search(struct examination *exam, const char *cause, struct view view)
{
	struct stat st;

	exam->cause = cause;
	exam->view = view;
	if (!exam->intake->objection && (lstat(view.from, &st) == 0 || errno != ENOENT))
		tree_each_moved(view.from, view.to, examine_name, exam);
}

static void examine_move(struct examination *exam, const struct call *call,
			 const struct resolved_path *from, const struct resolved_path *to)
{
	g_autofree char *text =
		S_ISLNK(from->st.st_mode) ? path_read_link(from->dir, from->name) : NULL;
	/* Where nothing is refused, only the plainest case is worth the time. */
	bool matters = exam->session->policy || streq(to->name, ".git");

	if (!matters || (!text && !S_ISDIR(from->st.st_mode)) ||
	    is_throwaway(throwaways_of(exam), to->path))
		return;
	if (text)
		follow_symlink(exam, to->path, text);
	else
		search(exam, "it would bring",
		       (struct view){ from->path, to->path, call->new_git_folder });
}

static GBytes *content_of(const struct resolved_path *place, size_t limit)
{
	if (place->error == ENOENT)
		return g_bytes_new(NULL, 0);

	AUTO_CLOSE int file = image_open(place);

	return file < 0 ? NULL : file_read(file, limit);
}

static bool is_a_save(const struct session *session, const struct call *call)
{
	const char *path = call->to.path;

	if (call->action != ACT_RENAME || (call->flags & ~RENAME_NOREPLACE) ||
	    !S_ISREG(call->at.st.st_mode))
		return call->action == ACT_CLOSED;
	if (call->parts[1].kind == PART_DRAFT ||
	    (call->parts[1].kind == PART_INDEX && !session->policy))
		return false;
	return call->has_keys || part_is_guarded(call->parts[1]) ||
	       (path_is_within(path, session->setup->dirs.project) &&
		session_is_sensitive(session, SENSITIVE_RUNS_LATER, path));
}

static void examine_save(struct examination *exam, struct call *call)
{
	const struct resolved_path *file = call_destination(call);
	const struct stand_in *stand_in = call->stand_in;
	enum part_kind kind = call->parts[file == &call->to].kind;
	size_t limit = part_largest(kind);
	/* An index is judged by itself, and git must get a new time for it. */
	bool is_new =
		kind == PART_INDEX || !resolved_path_exists(file) || (stand_in && stand_in->is_new);
	g_autoptr(GBytes) before =
		kind == PART_INDEX ? g_bytes_new(NULL, 0) : content_of(file, limit);
	struct save *save = call->save = g_new0(struct save, 1);

	save->st = call->at.st;
	if (stand_in)
		fstat(stand_in->content, &save->st);
	save->content =
		stand_in ? file_read(stand_in->content, limit) : content_of(&call->at, limit);
	save->is_same = !is_new && before && save->content && g_bytes_equal(before, save->content);
	if (save->is_same || (is_new && !kind && save->content &&
			      stock_has_twin(exam->session, file->path, save->content)))
		save->review.outcome = REVIEW_HARMLESS;
	else
		save->review = review_content(exam, kind, file->path, before, save->content, false);
}

void intake_prepare(const struct session *session, struct call *call)
{
	if (session->policy)
		call_find_owned(call, session->sensitive[SENSITIVE_DIVIDED]);
	if (call->gap || (!op_changes_files(call->op) && call->op != OP_LISTEN))
		return;
	call_find_parts(call);

	const struct resolved_path *place = call_destination(call);

	call->has_keys = place && session_is_sensitive(session, SENSITIVE_SAVED, place->path);
	call->has_twin = place && call->op == OP_CREATE && session->policy &&
			 !call->parts[0].kind &&
			 session_is_sensitive(session, SENSITIVE_RUNS_LATER, place->path) &&
			 stock_has_twin(session, place->path, NULL);
	/* Settings in any directory can be written in place, by tar too, and are checked at the
	 * end. */
	if (call->has_keys && call->action == ACT_RENAME && !call->parts[1].kind &&
	    stock_is_checked(session, place->path))
		call->parts[1].kind = PART_SETTINGS;
}

void intake_examine(const struct session *session, struct call *call)
{
	const struct resolved_path *place = call_destination(call);
	bool moves = place == &call->to && resolved_path_exists(&call->at);
	bool saves = place && (moves || call->stand_in) && is_a_save(session, call);
	bool links = place && session->policy && call->action == ACT_SYMLINK;
	struct intake *intake = &call->intake;
	struct examination exam = { session, intake };

	if ((!saves && !links && !call->new_git_folder &&
	     !(moves && !S_ISREG(call->at.st.st_mode)) && !call_is_exchange(call)) ||
	    !place ||
	    (call_is_bound_to_fail(call) && call->op == OP_CREATE && !call_is_tried_anyway(call)))
		return;
	*intake = (struct intake){ .reviewed = string_table_new((GDestroyNotify)g_bytes_unref),
				   .pointed_to = string_table_new(NULL),
				   .work_trees = string_table_new(g_free) };
	if (saves)
		examine_save(&exam, call);
	if (links && !is_throwaway(throwaways_of(&exam), place->path))
		follow_symlink(&exam, place->path, call->text);
	if (moves)
		examine_move(&exam, call, &call->at, &call->to);
	if (moves && call_is_exchange(call) && resolved_path_exists(&call->to))
		examine_move(&exam, call, &call->to, &call->at);

	const char *folder = call->new_git_folder;

	if (folder && !is_throwaway(throwaways_of(&exam), folder))
		search(&exam, "it would make a git folder with",
		       (struct view){ folder, folder, folder });
	exam.is_pointed_to = true;
	for (const char *entry; (entry = g_queue_pop_head(&exam.unsearched));)
		if (session->policy)
			search(&exam, "it would lead to", (struct view){ entry, entry });
}
