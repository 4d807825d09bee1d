#include "tracer/monitor/sharing.h"

#include "agenttrace/common/files.h"
#include "agenttrace/common/path.h"
#include "tracer/judge/own_objects.h"

struct count {
	const struct stat *file;
	nlink_t names;
};

static bool count_name(const struct moved_name *name, void *data)
{
	struct count *count = data;

	count->names += S_ISREG(name->type) && is_same_inode(name->st, count->file);
	return count->names < count->file->st_nlink;
}

/* ftruncate has a descriptor that is open for writing already. */
static bool changes_file(const struct call *call)
{
	return (call->op == OP_WRITE || call->op == OP_ATTR) && !call_changes_nothing(call) &&
	       !call_is_ftruncate(call) && call->action != ACT_CHOWN;
}

void sharing_examine(const struct session *session, struct call *call)
{
	const struct resolved_path *at = &call->at;
	const char *project = session->setup->dirs.project;

	if (!session->refuses || !changes_file(call) || !resolved_path_exists(at) ||
	    !S_ISREG(at->st.st_mode) || at->anonymous || at->foreign ||
	    at->st.st_nlink <= !at->deleted ||
	    own_objects_has_file(session->judge.own_names, at->dir, at->name))
		return;

	const char *below = path_after(at->path, project);
	struct count count = { &at->st };

	/* A package's file is not worth the search. */
	call->counted_names =
		below && !at->deleted && !session_is_sensitive(session, SENSITIVE_UNCHECKED, below);
	call->is_shared =
		!call->counted_names || tree_each_moved(project, project, count_name, &count);
}
