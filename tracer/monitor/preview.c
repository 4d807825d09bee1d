#include "tracer/monitor/preview.h"

#include <fcntl.h>

#include "agenttrace/common/path.h"
#include "tracer/monitor/facts.h"
#include "tracer/tracee/image.h"
#include "tracer/tracee/stack.h"

enum {
	KNOWN_PROGRAMS = 256,
};

struct previews {
	atomic_bool saw_download;
	GMutex lock;
	struct file_version known[KNOWN_PROGRAMS]; /* programs that the recorder has looked into */
};

struct previews *previews_new(void)
{
	return g_new0(struct previews, 1);
}

/* Returns whether @program was known, and with @add makes it so. */
static bool knows_program(struct previews *previews, const struct file_version *program, bool add)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&previews->lock);
	struct file_version *slot = &previews->known[program->inode % KNOWN_PROGRAMS];
	bool known = memcmp(slot, program, sizeof(*slot)) == 0;

	if (add)
		*slot = *program;
	return known;
}

static bool touches_sensitive_file(const struct session *session, const struct event *event)
{
	const char *changed = event->new_path ?: event->path;

	if (session_is_sensitive(session, SENSITIVE_SECRET, event->path) ||
	    session_is_sensitive(session, SENSITIVE_OURS, event->path))
		return true;
	return op_changes_files(event->op) &&
	       (session_is_sensitive(session, SENSITIVE_RUNS_LATER, changed) ||
		session_is_sensitive(session, SENSITIVE_OURS, event->new_path));
}

static bool may_run_download(struct previews *previews, const struct event_message *message)
{
	const struct facts *facts = &message->facts;
	const char *given = message->event.raw_path;

	if (facts->started.downloads)
		previews->saw_download = true;
	return previews->saw_download &&
	       (facts->started.downloads || facts->started.runs_stdin ||
		(facts->caller.script && given &&
		 streq(path_name(given), path_name(facts->caller.script))));
}

/* A miss here costs only the stack: the rules see every event in any case. */
static bool may_be_flagged(const struct session *session, const struct call *call,
			   const struct event_message *message)
{
	const struct event *event = &message->event;
	const struct facts *facts = &message->facts;

	if (!call->spec || event->result == ENOENT)
		return false;
	if (event->verdict != VERDICT_ALLOW || facts->via_proc_root ||
	    facts->relation != RELATION_NONE || facts->runs_loader || facts->fileless ||
	    facts->setuid || facts->preload || (facts->runs_later && facts->part != PART_DRAFT))
		return true;
	if (event->flags & (EVENT_NEEDS_NO_RULE | EVENT_FOREIGN | EVENT_MASKED))
		return false;
	return call->action == ACT_CONNECT || may_run_download(session->previews, message) ||
	       (event->op != OP_CONNECT && touches_sensitive_file(session, event));
}

/*
 * Closing any descriptor of a file drops the process's POSIX locks on it, so the recorder must
 * never be handed its own database.
 */
static bool may_be_the_record(const struct session *session, const char *path)
{
	return path_is_within(path, session->setup->dirs.state);
}

static int open_for_recorder(const struct session *session, const struct resolved_path *place)
{
	return may_be_the_record(session, place->path) ? -1 : image_open(place);
}

/* Returns whether the recorder needs to see the call for the sake of a file. */
static bool attach_files(const struct session *session, const struct call *call,
			 struct preview_message *preview)
{
	const struct facts *facts = &preview->call.facts;
	const struct event *event = &preview->call.event;

	if (call->action == ACT_EXEC &&
	    (event->verdict != VERDICT_ALLOW ||
	     (facts->program.inode && !knows_program(session->previews, &facts->program, false))))
		preview->program = open_for_recorder(session, facts_program_file(call, facts));
	/* Agents save their settings by renaming, so the new content is there to be read. */
	if (call->action == ACT_RENAME && !call_saves_harmlessly(call) &&
	    session_is_sensitive(session, SENSITIVE_RUNS_LATER, call->to.path)) {
		preview->renamed = open_for_recorder(session, &call->at);
		preview->replaced = open_for_recorder(session, &call->to);
	}
	return preview->program >= 0 || preview->renamed >= 0;
}

static const char *reason_not_to_restart(const struct caller *caller, bool may_restart)
{
	if (caller->word_size != sizeof(void *))
		return "32-bit programs are not unwound";
	if (!caller->program)
		return "it is the command's own start";
	return may_restart ? NULL : "starting the call again would have asked again";
}

bool preview_call(const struct session *session, const struct call *call,
		  struct event_message *message, bool may_restart)
{
	bool is_suspect = may_be_flagged(session, call, message);

	if (!is_suspect && call->action != ACT_EXEC && !op_changes_files(call->op))
		return false;

	struct preview_message preview = { *message, -1, -1, -1 };
	struct advice advice = { 0 };

	if (!attach_files(session, call, &preview) && !is_suspect)
		return false;
	message->no_stack = preview.call.no_stack =
		reason_not_to_restart(&call->caller, may_restart);

	AUTO_CLOSE int conversation = outbox_start_conversation(session->outbox);

	if (conversation >= 0 && wire_send(conversation, MESSAGE_PREVIEW, &preview) == 0 &&
	    recv(conversation, &advice, sizeof(advice), MSG_WAITALL) == sizeof(advice)) {
		if (preview.program >= 0)
			knows_program(session->previews, &message->facts.program, true);
	}
	wire_close_fds(MESSAGE_PREVIEW, &preview);
	message->facts.adds_command = advice.adds_command;
	if (advice.stack == STACK_OVER_RATE)
		message->no_stack = "too many were taken in a short time";
	if (advice.stack != STACK_WANTED || message->no_stack)
		return false;
	if (stack_send(&call->caller, conversation))
		return true;
	message->no_stack = "ptrace is not allowed here, or a debugger is attached";
	return false;
}
