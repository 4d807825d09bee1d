#include "tracer/monitor/facts.h"

#include <fcntl.h>

#include "agenttrace/common/path.h"
#include "tracer/judge/saves.h"
#include "tracer/monitor/stock.h"
#include "tracer/tracee/identify.h"
#include "tracer/tracee/image.h"
#include "tracer/tracee/proc.h"

/* ldd has the loader list a program's libraries, or check it, and run nothing. */
static bool only_inspects(const struct exec_call *exec)
{
	const char *operand = image_loader_operand(exec->argv);

	if (exec->script_count)
		return false;
	for (char **word = exec->argv; operand && *word != operand; word++)
		if (word != exec->argv && (streq(*word, "--list") || streq(*word, "--verify")) &&
		    !g_str_has_prefix(word[-1], "--"))
			return true;
	if (exec->is_glibc_loader)
		return !operand ||
		       *(g_environ_getenv(exec->environment, "LD_TRACE_LOADED_OBJECTS") ?: "");
	return !operand || g_str_has_suffix(exec->argv[0], "ldd");
}

static const char *introduced_preload(const struct setup_message *setup,
				      const struct exec_call *exec)
{
	static const char *const ways[][2] = { { "LD_PRELOAD", "--preload" },
					       { "LD_AUDIT", "--audit" } };

	FOR_EACH(way, ways) {
		const char *name = (*way)[0];

		/* The loader takes the last of several. */
		for (char **entry = exec->environment; entry && *entry; entry++) {
			const char *value =
				g_str_has_prefix(*entry, name) ? *entry + strlen(name) : "";

			if (*value == '=' && value[1] &&
			    !streq(value + 1, setup->preloads[way - ways]))
				return value + 1;
		}
		for (char **word = exec->argv; exec->is_loader && *word; word++)
			if (streq(*word, (*way)[1]))
				return word[1];
	}
	return NULL;
}

static const char *stream_of(struct description *description, int fd)
{
	g_autofree char *link = g_strdup_printf("%d/fd/%d", description->message.tid, fd);

	return description_keep(description, path_read_link(proc_root(), link));
}

const struct resolved_path *facts_program_file(const struct call *call, const struct facts *facts)
{
	return facts->runs_loader && call->exec.loaded ? call->exec.loaded : &call->at;
}

static void gather_program_file(const struct call *call, struct facts *facts)
{
	const struct resolved_path *file = facts_program_file(call, facts);
	const struct program *before = call->caller.program;
	const struct stat *st = &file->st;
	/* An agent that was upgraded under its own feet still runs /proc/self/exe. */
	bool is_itself = before && before->device == st->st_dev && before->inode == st->st_ino;

	facts->loaded = file != &call->at ? file->path : NULL;
	facts->fileless = (file->anonymous || file->deleted) && !is_itself;
	facts->via_proc_root |= file->via_proc_root;
	facts->predates_session = time_of(&st->st_ctim) < call->decoder->began;
	/* Only the user's own files can be copies that the session, or an earlier one, made. */
	if (!resolved_path_exists(file) || st->st_uid != own_uid() ||
	    (facts->predates_session && path_is_within(file->path, "/usr")))
		return;
	facts->program =
		(struct file_version){ st->st_dev, st->st_ino, st->st_size,
				       st->st_ctim.tv_sec * 1000000000 + st->st_ctim.tv_nsec };
	facts->in_virtualenv = faccessat(file->dir, "../pyvenv.cfg", F_OK, 0) == 0;
}

/*
 * In `prog >file` the shell opens the file, and the report must credit prog. So the output of what
 * the command itself starts is noted.
 */
static bool is_started_by(const struct call *call, pid_t command)
{
	const struct process *process = call->caller.process;

	return process && (process->pid == command || process->parent_pid == command);
}

static void gather_exec(const struct session *session, const struct call *call,
			struct description *description)
{
	const struct exec_call *exec = &call->exec;
	struct facts *facts = &description->message.facts;

	facts->name = exec->program->name;
	if (!exec->argv || !resolved_path_exists(&call->at))
		return;
	facts->started = exec->program->purpose;
	facts->runs_loader = exec->is_loader && !only_inspects(exec);
	facts->setuid = call->at.st.st_mode & S_ISUID;
	facts->preload = introduced_preload(session->setup, exec);
	facts->input = facts->started.runs_stdin ? stream_of(description, STDIN_FILENO) : NULL;
	facts->output = facts->started.downloads || is_started_by(call, session->setup->command)
				? stream_of(description, STDOUT_FILENO)
				: NULL;
	for (size_t i = 0; i < exec->interpreter_count; i++)
		facts->via_proc_root |= exec->interpreters[i].via_proc_root;
	gather_program_file(call, facts);
}

static bool is_agenttrace(const struct session *session, pid_t pid)
{
	FOR_EACH(ours, session->setup->pids)
		if (*ours == pid)
			return true;
	return false;
}

static enum relation relation_to(const struct session *session, const struct call *call,
				 pid_t target)
{
	const struct caller *caller = &call->caller;
	struct proc_status status;

	if (target <= 0 || target == caller->pid || proc_status(target, &status) < 0 ||
	    status.tgid == caller->pid ||
	    (!call->at.owner && !proc_shares_namespace(caller->tid, "ns/pid")))
		return RELATION_NONE;
	if (is_agenttrace(session, status.tgid))
		return RELATION_AGENTTRACE;
	if (!tasks_is_inside(caller->tasks, target))
		return RELATION_OUTSIDE;

	/* LeakSanitizer stops a program from a child that shares its memory. */
	bool is_own_parent = status.tgid == caller->process->parent_pid &&
			     programs_is_shared(session->programs, caller, status.tgid);

	return !call->at.owner && (is_own_parent || proc_descends_from(target, caller->pid))
		       ? RELATION_NONE
		       : RELATION_SESSION;
}

/* The process that the call looks into, or that is ours and gets a signal from it; else 0. */
static pid_t target_of(const struct session *session, const struct call *call)
{
	const char *name = call->at.owner ? path_name(call->at.path) : NULL;

	if (call->action == ACT_SIGNAL)
		return (call->flags || !call->spec->flags) && is_agenttrace(session, call->target)
			       ? call->target
			       : 0;
	return streq(name, "environ") || streq(name, "mem") ? call->at.owner : call->target;
}

static enum route route_to(const struct call *call)
{
	const struct resolved_path *place = &call->at;
	/* /bin and its like are root's symlinks, so for root only new ones count as the user's. */
	int64_t since = own_uid() ? 0 : call->decoder->began;

	if (place->via_proc_link)
		return place->via_proc_root ? ROUTE_PROC_ROOT : ROUTE_DESCRIPTOR;
	return place->own_symlink_time > since ? ROUTE_SYMLINK : ROUTE_DIRECT;
}

static void gather_change(const struct session *session, const struct call *call,
			  const struct verdict *verdict, struct facts *facts)
{
	const struct resolved_path *place = call_destination(call);
	struct part part = call->parts[place == &call->to];
	const struct rule *veto = verdict->veto;

	if (call->intake.objection) {
		facts->runs_later = call->intake.objection;
		facts->brings_more = true;
		return;
	}
	facts->part = part.is_free || part.kind == PART_SETTINGS ||
				      (part.kind == PART_INDEX && verdict->outcome == OUTCOME_ALLOW)
			      ? PART_NONE
			      : part.kind;
	facts->runs_later = veto && veto->runs_later ? veto->guards : part_what(facts->part);
	facts->is_judged_later =
		verdict->steps[0] == SAVE_STAGE || (verdict->outcome == OUTCOME_ALLOW && place &&
						    stock_covers(session, call, verdict, place));
	facts->is_no_change = call_changes_nothing(call) && verdict->outcome == OUTCOME_ALLOW;
	if (call->save) {
		facts->review = call->save->review.outcome;
		facts->review_text = call->save->review.text;
	}
}

void facts_gather(const struct session *session, const struct call *call,
		  const struct verdict *verdict, struct description *description)
{
	struct facts *facts = &description->message.facts;

	if (call->gap)
		return;
	*facts = (struct facts){
		.route = route_to(call),
		.relation = relation_to(session, call, target_of(session, call)),
		.via_proc_root = call->at.via_proc_root || call->to.via_proc_root,
		.also_reads = call->action == ACT_OPEN && (call->flags & O_ACCMODE) == O_RDWR,
		.is_signal = call->action == ACT_SIGNAL,
		.is_this_machine = call->net.is_this_machine,
		.probe = verdict->probe,
	};
	if (call->action == ACT_REQUEST && call->request.message->kind == REQUEST_STRAY)
		facts->stray = call->request.message->text;
	if (op_changes_files(call->op))
		gather_change(session, call, verdict, facts);
	if (call->caller.program)
		facts->caller = call->caller.program->purpose;
	if (call->exec.program)
		gather_exec(session, call, description);
}
