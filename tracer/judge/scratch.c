#include "tracer/judge/scratch.h"

#include <fcntl.h>
#include <stdio.h>

#include "tracer/decode/decode.h"
#include "tracer/monitor/actions.h"

enum {
	ORPHANS_PER_GENERATION = 20000,
};

static void add_orphan(const struct request *req, int dir, const char *name)
{
	struct orphans *orphans = &req->session->enforcer->orphans;
	char *identity = file_identity(dir, name, NULL);

	if (g_hash_table_size(orphans->recent) >= ORPHANS_PER_GENERATION) {
		g_hash_table_unref(orphans->older);
		*orphans = (struct orphans){ string_table_new(NULL), orphans->recent };
	}
	if (identity)
		g_hash_table_add(orphans->recent, identity);
}

/* An O_PATH descriptor can hold on to anyone's file until its name is free. */
static bool is_own_orphan(const struct request *req, const struct resolved_path *place)
{
	const struct orphans *orphans = &req->session->enforcer->orphans;
	g_autofree char *identity = file_identity(place->dir, place->name, NULL);

	return S_ISDIR(place->st.st_mode) ||
	       (identity && (g_hash_table_contains(orphans->recent, identity) ||
			     g_hash_table_contains(orphans->older, identity)));
}

static bool is_exchange(const struct request *req)
{
	return req->event.op == OP_RENAME && (req->flags & RENAME_EXCHANGE);
}

/* Such a rename leaves both names. */
static bool is_onto_itself(const struct request *req)
{
	return resolved_path_exists(&req->to) && is_same_inode(&req->at.st, &req->to.st);
}

/* A free name is good only for making something new. */
static bool reserve(struct request *req, const struct resolved_path *place)
{
	req->must_be_new = true;
	if (place == &req->to)
		return !is_exchange(req);
	return req->event.op == OP_CREATE || req->event.op == OP_LISTEN;
}

/* Unless the call is about the name, the place becomes the very file that was found to be ours. */
static bool pin(struct request *req, const struct resolved_path *place)
{
	AUTO_CLOSE int file = resolved_path_open(place, O_PATH | O_NOFOLLOW, 0);
	enum op op = req->event.op;

	if (file < 0 || !policy_owns(req->session->policy, place->path, file))
		return false;
	if (place == &req->at && op != OP_DELETE && op != OP_RENAME && op != OP_EXEC &&
	    req->event.result <= 0) {
		close_fd(&req->at.dir);
		req->at.dir = take_fd(&file);
		*req->at.name = '\0';
	}
	return true;
}

static bool is_own(struct request *req, const struct resolved_path *place)
{
	g_autofree char *entry = dirs_scratch_entry(place->path);

	if (!entry)
		return true;
	if (place->deleted)
		return is_own_orphan(req, place);
	if (!streq(entry, place->path))
		return policy_owns(req->session->policy, entry, -1);
	return resolved_path_exists(place) ? pin(req, place) : reserve(req, place);
}

struct decision scratch_confirm(struct request *req, const struct resolved_path *place,
				struct decision decision)
{
	if (!req->session->enforcing || !decision.allowed || !decision.rule ||
	    !rule_is_on_scratch(decision.rule) || is_own(req, place))
		return decision;
	return (struct decision){ 0 };
}

static bool is_temporary(const char *path)
{
	g_autofree char *entry = dirs_scratch_entry(path);

	return entry != NULL;
}

int scratch_prepare(const struct request *req)
{
	const struct resolved_path *doomed = req->event.op == OP_DELETE ? &req->at : &req->to;

	if (resolved_path_exists(doomed) && !req->event.result && is_temporary(doomed->path))
		add_orphan(req, doomed->dir, doomed->name);
	if (req->to.dir >= 0)
		return policy_announce_claim(req->session->policy, req->to.path);
	return req->at.dir >= 0 && (req->event.op == OP_CREATE || req->event.op == OP_LISTEN)
		       ? policy_announce_claim(req->session->policy, req->at.path)
		       : -1;
}

/* @source is what was moved or linked to @place, or NULL if the call made something new. */
static void claim(const struct request *req, const struct resolved_path *place,
		  const struct resolved_path *source)
{
	struct policy *policy = req->session->policy;

	if (!is_temporary(place->path))
		return;
	if (!req->session->enforcing) {
		policy_claim_by_time(policy, place->path, req->event.time);
		return;
	}
	if (req->answer == ANSWER_FD) {
		policy_claim(policy, place->path, (int)req->value);
		return;
	}

	AUTO_CLOSE int file = resolved_path_open(place, O_PATH | O_NOFOLLOW, 0);
	struct stat st;

	/* Another program may have put a file of its own there already. */
	if (fstat(file, &st) == 0 &&
	    (source ? is_same_inode(&st, &source->st) : !S_ISREG(st.st_mode) || !st.st_size))
		policy_claim(policy, place->path, file);
}

void scratch_note_result(const struct request *req)
{
	const struct event *event = &req->event;

	if (event->verdict != VERDICT_ALLOW || event->result > 0 || req->at.dir < 0)
		return;
	if (req->spec->action == ACT_OPEN && open_is_tmpfile(req->flags)) {
		if (req->answer == ANSWER_FD)
			add_orphan(req, (int)req->value, "");
	} else if (event->op == OP_CREATE || event->op == OP_LISTEN || is_exchange(req)) {
		claim(req, &req->at, is_exchange(req) ? &req->to : NULL);
	} else if (event->op == OP_DELETE || (event->op == OP_RENAME && !is_onto_itself(req))) {
		policy_unclaim(req->session->policy, event->path);
	}
	if (req->to.dir >= 0)
		claim(req, &req->to, &req->at);
}
