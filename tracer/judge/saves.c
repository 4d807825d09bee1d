#include "tracer/judge/saves.h"

#include <fcntl.h>

#include "agenttrace/common/glob.h"
#include "tracer/judge/own_objects.h"
#include "tracer/judge/own_state.h"

#define ABANDONED_AFTER (10 * G_TIME_SPAN_MINUTE)
#define GUARD(what, steps)                                                                         \
	{                                                                                          \
		RULE_WRITE, TARGET_PATH, true, "", .guards = (what), .runs_later = true,           \
						   .save_steps = (steps)                           \
	}
#define OR_REMOVE(steps) ((steps) | SAVE_BIT(SAVE_REMOVE))

static const struct rule guards[PART_KIND_COUNT] = {
	[PART_HOOK] = GUARD("git hooks", OR_REMOVE(BY_REVIEW)),
	[PART_STATUS_HOOK] = GUARD("a hook that git status runs", OR_REMOVE(BY_REVIEW)),
	[PART_REMOTE] = GUARD("a git remote's address", OR_REMOVE(0)),
	[PART_SYMLINK] = GUARD("git would write through a symlink there", OR_REMOVE(0)),
	[PART_DRAFT] = GUARD("another program's draft", SAVE_BIT(SAVE_DRAFT)),
	[PART_SETTINGS] =
		GUARD("an agent's settings", SAVE_BIT(SAVE_REVIEWED) | SAVE_BIT(SAVE_CHECKOUT)),
	[PART_CONFIG] = GUARD("git's configuration", OR_REMOVE(BY_REVIEW)),
	[PART_INDEX] = GUARD("git's index", OR_REMOVE(BY_REVIEW)),
	[PART_GIT_FILE] = GUARD("where git finds its hooks", OR_REMOVE(BY_REVIEW)),
	[PART_COMMONDIR] = GUARD("where git finds its hooks", OR_REMOVE(BY_REVIEW)),
	[PART_WORKTREE] = GUARD("which folder a worktree is", OR_REMOVE(BY_REVIEW)),
	[PART_ALTERNATES] = GUARD("where git finds more objects", OR_REMOVE(BY_REVIEW)),
};

const char *part_what(enum part_kind kind)
{
	return guards[kind].guards;
}

struct decision decide_with_part(const struct policy *policy, struct request request,
				 struct part part)
{
	g_autofree char *glob = part_is_guarded(part) ? glob_quote(request.path) : NULL;
	struct binding guard = { &guards[part.kind], glob, .base = (char *)request.path };

	/* A rule on a tree names none of these, but for one on the hooks' own directory. */
	const char *hooks =
		glob && part.kind <= PART_STATUS_HOOK ? g_strrstr(glob, "/hooks/") : NULL;
	g_autofree char *tree =
		hooks ? g_strdup_printf("%.*s/hooks/**", (int)(hooks - glob), glob) : NULL;

	guard.tree = tree;
	request.found_guard = glob ? &guard : NULL;
	return decide(policy, &request);
}

/* One that has lain there for long is what a crash left. */
static bool is_abandoned(const struct call *call, const struct resolved_path *draft)
{
	return call->time - time_of(&draft->st.st_ctim) > ABANDONED_AFTER;
}

static bool handles_own_draft(const struct call *call, const struct resolved_path *place,
			      struct own_objects *own)
{
	if (call->action == ACT_LINK || call_is_exchange(call) || call_is_tmpfile(call) ||
	    !S_ISREG(call_new_type(call)) || call->action == ACT_MKNOD)
		return false;
	return !own || !resolved_path_exists(place) ||
	       own_objects_has_file(own, place->dir, place->name) ||
	       (call->op == OP_DELETE && is_abandoned(call, place));
}

/* Anyone can pass for git, so each file that it changes must be one that can be checked by name. */
static bool checks_out(const struct call *call)
{
	return call_is_by_git(call) && call->spec && call->action != ACT_LINK &&
	       call->action != ACT_MKNOD &&
	       (call->action != ACT_RENAME ||
		(!S_ISDIR(call->at.st.st_mode) && !call_is_exchange(call)));
}

/* Where no content could pass, an error at the open tells the program more. */
static bool could_pass_review(const struct call *call)
{
	enum part_kind kind = call->parts[0].kind;

	if (call->action != ACT_OPEN || (call->flags & O_APPEND) || call_is_tmpfile(call) ||
	    call->at.deleted)
		return false;
	if (resolved_path_exists(&call->at))
		return S_ISREG(call->at.st.st_mode);
	/* git copies the user's own templates, and git-lfs has hooks that a pack knows. */
	return call->has_keys || call->has_twin || part_is_judged_by_content(kind) ||
	       (kind == PART_HOOK && call_is_by_git(call));
}

/* In a dry run nothing is claimed, so there the session's entries are known by their age. */
static bool is_own_state(const struct call *call, const char *entry, const struct own_objects *own)
{
	int64_t born = 0;

	if (entry && !own)
		g_free(file_identity(AT_FDCWD, entry, &born));
	return entry && ((born && born >= call->decoder->began) ||
			 own_state_is_claimed_or_free(call->decoder->throwaways.dirs, entry));
}

bool call_can_be(const struct call *call, const struct resolved_path *place, enum save_step step,
		 struct own_objects *own)
{
	switch (step) {
	case SAVE_REVIEWED:
		return call_changes_nothing(call) || call->action == ACT_MKDIR ||
		       (place == call_destination(call) && call_saves_harmlessly(call));
	case SAVE_MODE:
		/* `git init` tries out chmod on its config. Settings that cannot be read would be
		 * skipped. */
		return call->action == ACT_CHMOD &&
		       (call_value(call, 0) & (S_IRUSR | S_IWOTH)) == S_IRUSR;
	case SAVE_DRAFT:
		return handles_own_draft(call, place, own);
	case SAVE_REMOVE:
		return call->op == OP_DELETE ||
		       (call->op == OP_RENAME && place == &call->at && !call_is_exchange(call));
	case SAVE_CHECKOUT:
		return checks_out(call);
	case SAVE_STAGE:
		return could_pass_review(call);
	case SAVE_OWN:
		return is_own_state(call, call->owned[place == &call->to], own);
	case SAVE_UNSEEN:
		return (call->op == OP_ATTR && call->action != ACT_TRUNCATE) ||
		       (call->action == ACT_OPEN && (call->flags & O_ACCMODE) == O_WRONLY);
	default:
		return false;
	}
}
