#include "forensics/changes/git.h"

#include "agenttrace/common/path.h"

static bool is_in_a_new_git_folder(const struct changes *changes, const struct change *change)
{
	while (change && !streq(path_name(change->path), "objects"))
		change = change_parent(changes, change);

	/* git-lfs has such a directory too. */
	g_autofree char *folder = change ? g_path_get_dirname(change->path) : NULL;
	g_autofree char *name = folder ? g_build_filename(folder, "HEAD", NULL) : NULL;
	const struct change *head = name ? change_at(changes, name) : NULL;

	return head && !head->before->state.mode;
}

static bool is_object(const struct change *change)
{
	return git_path_matches(change, "/**/objects/*/**") &&
	       !git_path_matches(change, "/**/refs/**") &&
	       !g_str_has_suffix(change->path, "alternates");
}

bool git_needs_object(const struct changes *changes, const struct change *change)
{
	return !change->before->state.mode && is_object(change) &&
	       !is_in_a_new_git_folder(changes, change);
}

bool git_notes_in_passing(const struct change *change)
{
	static const char *const notes[] = { "/**/FETCH_HEAD",	   "/**/ORIG_HEAD",
					     "/**/COMMIT_EDITMSG", "/**/info/refs",
					     "/**/logs/**",	   "/**/gc.log" };

	/* The log of the stash is the list of its entries. */
	if (git_path_matches(change, "/**/logs/refs/stash"))
		return false;
	FOR_EACH(note, notes)
		if (git_path_matches(change, *note))
			return !git_ref_name(change);
	return is_object(change);
}

static const struct change *folder_of(const struct changes *changes, const struct change *change)
{
	while (change && git_holds(change) && !streq(path_name(change->path), ".git"))
		change = change_parent(changes, change);
	return change && git_holds(change) ? change : NULL;
}

bool git_folder_goes(const struct changes *changes, const struct change *change)
{
	const struct change *folder = folder_of(changes, change);

	return folder && folder->to_undo && !folder->target->state.mode;
}

bool git_folder_stays(const struct changes *changes, const struct change *change)
{
	const struct change *folder = folder_of(changes, change);

	return folder && folder->selected && !folder->to_undo && !folder->before->state.mode &&
	       S_ISDIR(folder->after->state.mode);
}

struct outer_search {
	const char *project;
	bool found;
};

static void note_outer_ref(const struct event *event, void *data)
{
	struct outer_search *search = data;

	search->found |= event->op == OP_RENAME && event_succeeded(event) && event->new_path &&
			 strstr(event->new_path, "/refs/heads/") &&
			 !path_is_within(event->new_path, search->project);
}

int git_note_outer_folder(struct record *record, struct changes *changes, struct error *err)
{
	AUTO_FILE_STATE struct file_state pointer = file_state_at(changes->shelf.project, ".git");
	struct outer_search search = { changes->session->dirs.project };
	int r = S_ISREG(pointer.mode) ? record_each_event(record, note_outer_ref, &search, err) : 0;

	if (search.found)
		g_ptr_array_add(
			changes->journal.losses,
			g_strdup(
				"its commits and branches lie outside this work tree, and only git can take them back"));
	return r;
}
