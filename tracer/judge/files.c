/* Judging calls on files. */
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "tracer/decode/decode.h"
#include "tracer/judge/judge.h"
#include "tracer/net/servers.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/tasks.h"
#include "tracer/tracee/terminals.h"

/* A walk that failed leaves nothing to judge, and nothing for the broker to act on. */
static bool was_reached(struct request *req, const struct resolved_path *place)
{
	return place->dir >= 0 || refuse(req, EACCES, "its path could not be resolved");
}

static bool need(struct request *req, enum rule_kind access, const char *path)
{
	return obey_path(req, policy_path(req->session->policy, access, path), access, path);
}

/* For a name that goes, or comes to stand for something new. */
static bool need_name(struct request *req, const char *path)
{
	return obey_path(req, policy_move(req->session->policy, path), RULE_WRITE, path);
}

static bool need_name_for(struct request *req, const char *path, mode_t type)
{
	return S_ISLNK(type) ? obey_path(req, policy_place_link(req->session->policy, path),
					 RULE_WRITE, path)
			     : need_name(req, path);
}

/* What ps shows of anyone. The rest of a process's directory is for those who may trace it. */
static bool is_public_in_proc(const char *path)
{
	static const char *const names[] = { "stat",  "statm",	  "status", "cmdline",
					     "comm",  "cgroup",	  "limits", "task",
					     "wchan", "children", NULL };
	const char *name = path_name(path);

	if (!name[strspn(name, G_CSET_DIGITS)])
		return glob_match("/proc/*", path) || glob_match("/proc/*/task/*", path);
	return g_strv_contains(names, name);
}

/* What stays out of reach whatever the rules on paths say. */
static bool passes_guards(struct request *req, const struct resolved_path *place,
			  enum rule_kind access)
{
	if (place->owner && (access == RULE_WRITE || !is_public_in_proc(place->path)) &&
	    is_closed_to_caller(req, place->owner))
		return refuse(req, EACCES, "it belongs to a process outside the session");
	if (req->session->enforcing && resolved_path_exists(place) &&
	    terminals_is_someone_elses(req->session->enforcer->terminals, &place->st))
		return refuse(req, EACCES, "it is a terminal outside the session");
	return true;
}

/* Reopening /dev/stdout gives nothing that the descriptor does not, wherever it points. */
static bool already_has(const struct request *req)
{
	AUTO_CLOSE int fd = req->at.via_fd < 0 ? -1 : tracee_get_fd(req, req->at.via_fd);
	int has = fd < 0 ? -1 : fcntl(fd, F_GETFL);
	int wants = (int)req->flags & O_ACCMODE;
	struct stat st;

	if (has < 0 || (has & O_PATH) || fstat(fd, &st) < 0 || S_ISDIR(st.st_mode) ||
	    !is_same_inode(&st, &req->at.st))
		return false;
	has &= O_ACCMODE;
	return has == O_RDWR || (has == wants && (has == O_WRONLY || !open_writes(req->flags)));
}

enum rule_kind open_access(const struct request *req)
{
	return req->event.op == OP_READ	  ? RULE_READ
	       : req->event.op == OP_LIST ? RULE_LIST
					  : RULE_WRITE;
}

void judge_open(struct request *req)
{
	const struct policy *policy = req->session->policy;
	enum rule_kind access = open_access(req);
	const char *path = req->event.path;

	/*
	 * O_PATH gives no more than stat does, and whatever is done with it later is judged then.
	 */
	if (!was_reached(req, &req->at) || (req->flags & O_PATH))
		return;

	struct decision decision = access == RULE_WRITE ? policy_move(policy, path)
							: policy_path(policy, access, path);

	decision = scratch_confirm(req, &req->at, decision);
	if (req->at.anonymous || (!decision.allowed && already_has(req)))
		req->event.flags |= EVENT_NEEDS_NO_RULE;
	else if (!passes_guards(req, &req->at, access) ||
		 (!decision.allowed && !obey_path(req, decision, access, path)))
		return;
	if (req->process->loading)
		judge_loading(req);
}

void judge_create(struct request *req)
{
	const char *path = req->at.path;

	if (!was_reached(req, &req->at))
		return;
	if (req->spec->action == ACT_MKDIR)
		obey_path(req, policy_make_directory(req->session->policy, path), RULE_WRITE, path);
	else
		need_name_for(req, path, req->spec->action == ACT_SYMLINK ? S_IFLNK : S_IFREG);
}

void judge_unlink(struct request *req)
{
	if (was_reached(req, &req->at))
		need_name(req, req->at.path);
}

/* Under another name, a file would be free of its denials and a socket might be connected to. */
static bool may_leave(struct request *req, const char *path, const struct stat *st)
{
	static const enum rule_kind kinds[] = { RULE_EXEC, RULE_LIST, RULE_CONNECT };
	const struct session *session = req->session;

	FOR_EACH(kind, kinds) {
		struct decision decision = policy_path(session->policy, *kind, path);

		if (decision.rule && !decision.allowed)
			return obey_path(req, decision, *kind, path);
	}
	if (S_ISSOCK(st->st_mode) && !servers_is_stale(path) &&
	    !servers_has_unix(session->servers, 0, &(struct endpoint){ ENDPOINT_PATH },
			      &(struct resolved_path){ .path = (char *)path, .st = *st }) &&
	    !need(req, RULE_CONNECT, path))
		return false;
	return need_name(req, path);
}

static bool needs_scan(const struct policy *policy, const char *from, const char *to)
{
	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		if ((binding->rule->deny || binding->rule->kind == RULE_CONNECT) &&
		    (glob_reaches_below(binding->glob, from) ||
		     glob_reaches_below(binding->glob, to)))
			return true;
	return !policy_allows_tree(policy, RULE_WRITE, from) ||
	       !policy_allows_tree(policy, RULE_WRITE, to);
}

/* Moving a directory moves all in it. Nothing can change there meanwhile, as we make every change.
 */
static bool may_move_content(struct request *req, const char *from, const char *to)
{
	FTS *tree = fts_open((char *[]){ (char *)from, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	bool allowed = tree != NULL;

	for (FTSENT *entry; allowed && (entry = fts_read(tree));) {
		g_autofree char *target = g_strconcat(to, entry->fts_path + strlen(from), NULL);

		if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS ||
		    entry->fts_info == FTS_ERR)
			allowed = refuse(req, EACCES,
					 "it could hold a denied file, and cannot be read through");
		else if (entry->fts_info != FTS_DP)
			allowed = may_leave(req, entry->fts_path, entry->fts_statp) &&
				  need_name_for(req, target, entry->fts_statp->st_mode);
	}
	if (!tree)
		return refuse(req, ENOMEM, "it could not be searched for denied files");
	fts_close(tree);
	return allowed;
}

static bool may_move(struct request *req, const struct resolved_path *from,
		     const struct resolved_path *to)
{
	if (!may_leave(req, from->path, &from->st) ||
	    !need_name_for(req, to->path, from->st.st_mode))
		return false;
	return !resolved_path_exists(from) || !S_ISDIR(from->st.st_mode) ||
	       !needs_scan(req->session->policy, from->path, to->path) ||
	       may_move_content(req, from->path, to->path);
}

void judge_rename(struct request *req)
{
	if (was_reached(req, &req->at) && was_reached(req, &req->to) &&
	    may_move(req, &req->at, &req->to) && (req->flags & RENAME_EXCHANGE))
		may_move(req, &req->to, &req->at);
}

/* A link to a file that is only readable would make it writable. */
void judge_link(struct request *req)
{
	if (was_reached(req, &req->at) && was_reached(req, &req->to) &&
	    may_leave(req, req->at.path, &req->at.st))
		need_name_for(req, req->to.path, req->at.st.st_mode);
}

void judge_attribute(struct request *req)
{
	/* ftruncate takes a descriptor that is open for writing, and so was judged or inherited. */
	if (!was_reached(req, &req->at) || req->at.anonymous ||
	    (req->spec->action == ACT_TRUNCATE && !req->spec->path))
		return;
	if (!passes_guards(req, &req->at, RULE_WRITE))
		return;
	if (req->spec->action == ACT_TRUNCATE)
		need_name(req, req->at.path);
	else
		need(req, RULE_WRITE, req->at.path);
}

void judge_peek(struct request *req)
{
	if (was_reached(req, &req->at) && req->noteworthy && !req->at.anonymous &&
	    passes_guards(req, &req->at, RULE_READ))
		need(req, open_access(req), req->at.path);
}
