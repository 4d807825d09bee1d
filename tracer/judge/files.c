/* Judging calls on files. */
#include "agenttrace/common/files.h"
#include "tracer/decode/predict.h"
#include "tracer/judge/judge.h"
#include "tracer/net/servers.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/terminals.h"

/* A walk that failed leaves nothing to judge, and nothing for the broker to act on. */
static bool was_reached(struct trial *trial, const struct resolved_path *place)
{
	return place->dir >= 0 || refuse(trial, EACCES, "its path could not be resolved");
}

/* A request for @path, with the facts about call->at that put a file out of every rule's reach. */
static struct request request_on_target(const struct trial *trial, enum rule_kind kind,
					const char *path)
{
	const struct resolved_path *at = &trial->call->at;
	struct terminals *terminals = trial->judge->terminals;

	return (struct request){
		kind,
		path,
		.is_unshared = resolved_path_exists(at) && !(at->st.st_mode & S_IROTH),
		.is_other_process = at->owner && is_closed_to(&trial->call->caller, at->owner),
		.is_other_terminal = terminals && resolved_path_exists(at) &&
				     terminals_is_someone_elses(terminals, &at->st),
	};
}

/* For a name that goes, or comes to stand for a file of @type. */
static bool require_name(struct trial *trial, const char *path, mode_t type,
			 const struct resolved_path *place)
{
	enum write_kind write = S_ISLNK(type) ? WRITE_SYMLINK : WRITE_NAME;

	return require(trial, (struct request){ RULE_WRITE, path, .write = write }, place);
}

/* Reopening /dev/stdout gives nothing that the descriptor does not, wherever it points. */
static bool already_has(const struct call *call)
{
	AUTO_CLOSE int fd =
		call->at.via_fd < 0 ? -1 : tracee_get_fd(&call->caller, call->at.via_fd);
	int has = fd < 0 ? -1 : fcntl(fd, F_GETFL);
	int wants = (int)call->flags & O_ACCMODE;
	struct stat st;

	if (has < 0 || (has & O_PATH) || fstat(fd, &st) < 0 || S_ISDIR(st.st_mode) ||
	    !is_same_inode(&st, &call->at.st))
		return false;
	has &= O_ACCMODE;
	return has == O_RDWR || (has == wants && (has == O_WRONLY || !open_writes(call->flags)));
}

static enum rule_kind kind_of_open(const struct call *call)
{
	return call->op == OP_READ ? RULE_READ : call->op == OP_LIST ? RULE_LIST : RULE_WRITE;
}

static bool may_open(struct trial *trial)
{
	const struct call *call = trial->call;
	g_autofree char *unnamed = call_is_tmpfile(call) ? call_tmpfile_path(call) : NULL;
	struct request request =
		request_on_target(trial, kind_of_open(call), unnamed ?: call->at.path);

	request.write = request.kind == RULE_WRITE ? WRITE_NAME : WRITE_ATTRIBUTES;

	/* An unnamed file directly in /tmp is the session's, whoever owns the directory. */
	const struct resolved_path *place =
		unnamed && dirs_is_scratch_entry(unnamed) ? NULL : &call->at;
	struct decision decision = decide_on_file(trial, request, place);

	trial->verdict.needs_no_rule =
		call->at.anonymous || (!decision.allowed && already_has(call));
	return trial->verdict.needs_no_rule ||
	       refuse_unless(trial, decision, &(struct need){ request.kind, request.path });
}

struct verdict judge_open(const struct judge *judge, const struct call *call)
{
	struct trial trial = { judge, call };

	/* O_PATH gives no more than stat does. Whatever is done with it later is judged then. */
	if (!was_reached(&trial, &call->at) || (call->flags & O_PATH) || !may_open(&trial))
		return trial.verdict;
	/*
	 * Whatever its arguments seemed to say, the first ELF file that a loader opens is its
	 * program.
	 */
	trial.verdict.must_broker = call->by_loader;
	if (call->opens_elf && require_exec(&trial, &call->at))
		trial.verdict.ends_loading = true;
	return trial.verdict;
}

struct verdict judge_create(const struct judge *judge, const struct call *call)
{
	struct trial trial = { judge, call };
	enum write_kind write = call->action == ACT_MKDIR ? WRITE_DIRECTORY
				: call->action == ACT_SYMLINK && !call_is_gits_probe(call)
					? WRITE_SYMLINK
					: WRITE_NAME;

	if (was_reached(&trial, &call->at))
		require(&trial, (struct request){ RULE_WRITE, call->at.path, .write = write },
			&call->at);
	return trial.verdict;
}

struct verdict judge_unlink(const struct judge *judge, const struct call *call)
{
	struct trial trial = { judge, call };
	const struct program *program = call->caller.program;

	/* It is about to write the hook again, which passes only with the same bytes. */
	if (was_reached(&trial, &call->at) && !require_name(&trial, call->at.path, 0, &call->at) &&
	    trial.verdict.veto && trial.verdict.outcome == OUTCOME_REFUSE && program &&
	    program->purpose.renews_hooks) {
		verdict_clear(&trial.verdict);
		pretend(&trial, 0);
	}
	return trial.verdict;
}

/* Under another name, a file would be free of its denials and a socket might be connected to. */
static bool may_leave(struct trial *trial, const char *path, const struct stat *st,
		      const struct resolved_path *place)
{
	static const enum rule_kind kinds[] = { RULE_EXEC, RULE_LIST, RULE_CONNECT };
	const struct judge *judge = trial->judge;

	FOR_EACH(kind, kinds) {
		struct decision decision = decide_path(judge->policy, *kind, path);

		if (decision.rule && !decision.allowed)
			return refuse_unless(trial, decision, &(struct need){ *kind, path });
	}
	if (S_ISSOCK(st->st_mode) && !servers_is_stale(path) &&
	    !servers_has_unix(judge->servers, 0, &(struct endpoint){ ENDPOINT_PATH },
			      &(struct resolved_path){ .path = (char *)path, .st = *st }) &&
	    !require(trial, (struct request){ RULE_CONNECT, path }, place))
		return false;
	return require_name(trial, path, 0, place);
}

static bool is_plainly_writable(struct trial *trial, const char *directory, const char *other_end)
{
	struct request tree = { RULE_WRITE, directory, .whole_tree = true, .other_end = other_end };

	return !policy_has_exceptions_below(trial->judge->policy, directory) &&
	       decide_on_file(trial, tree, NULL).allowed;
}

static bool may_move_along(const struct moved_name *name, void *trial)
{
	if (!name->type)
		return refuse(trial, EACCES,
			      "it could hold a denied file, and cannot be read through");
	return may_leave(trial, name->from, name->st, NULL) &&
	       require_name(trial, name->to, name->type, NULL);
}

static bool may_get_name(struct trial *trial, const struct resolved_path *from,
			 const struct resolved_path *to)
{
	return was_reached(trial, from) && was_reached(trial, to) &&
	       may_leave(trial, from->path, &from->st, from) &&
	       require_name(trial, to->path, from->st.st_mode, to);
}

/* Moving a directory moves all in it. The name lock keeps the session from adding to it meanwhile.
 */
static bool may_move(struct trial *trial, const struct resolved_path *from,
		     const struct resolved_path *to)
{
	if (!may_get_name(trial, from, to))
		return false;
	return !resolved_path_exists(from) || !S_ISDIR(from->st.st_mode) ||
	       (is_plainly_writable(trial, from->path, to->path) &&
		is_plainly_writable(trial, to->path, from->path)) ||
	       tree_each_moved(from->path, to->path, may_move_along, trial);
}

struct verdict judge_rename(const struct judge *judge, const struct call *call)
{
	struct trial trial = { judge, call };

	if (may_move(&trial, &call->at, &call->to) && call_is_exchange(call))
		may_move(&trial, &call->to, &call->at);
	return trial.verdict;
}

/* The old name must be writable too, or a hard link would make a readable file writable. */
struct verdict judge_link(const struct judge *judge, const struct call *call)
{
	struct trial trial = { judge, call };

	if (may_get_name(&trial, &call->at, &call->to) || trial.verdict.veto ||
	    !streq(trial.verdict.missing.path, call->at.path))
		return trial.verdict;

	struct decision to_read = decide_path(judge->policy, RULE_READ, call->at.path);

	/* git and package managers then copy the file, as they would from another disk. */
	if (to_read.allowed && !to_read.masked && trial.verdict.missing.kind == RULE_WRITE) {
		verdict_clear(&trial.verdict);
		pretend(&trial, EXDEV);
	}
	return trial.verdict;
}

struct verdict judge_attribute(const struct judge *judge, const struct call *call)
{
	struct trial trial = { judge, call };

	/* ftruncate takes a descriptor that is open for writing, and so was judged or inherited. */
	if (!was_reached(&trial, &call->at) || call->at.anonymous || call_is_ftruncate(call))
		return trial.verdict;

	struct request request = request_on_target(&trial, RULE_WRITE, call->at.path);

	request.write = call->action == ACT_TRUNCATE ? WRITE_NAME : WRITE_ATTRIBUTES;
	require(&trial, request, &call->at);
	return trial.verdict;
}

struct verdict judge_watch_or_getxattr(const struct judge *judge, const struct call *call)
{
	struct trial trial = { judge, call };

	if (was_reached(&trial, &call->at) && !call->is_metadata && !call->at.anonymous)
		require(&trial, request_on_target(&trial, kind_of_open(call), call->at.path),
			&call->at);
	return trial.verdict;
}
