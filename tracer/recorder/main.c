/*
 * agenttrace-recorder: turns the monitor's messages into the record. It runs SQLite, masks secrets,
 * makes the findings, and parses the command's files. It can write only to the directory of
 * records, read only system programs and what it is handed, and has no network.
 */
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "agenttrace/common/confine.h"
#include "agenttrace/common/helpers.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/probes.h"
#include "agenttrace/policy/secrets.h"
#include "tracer/recorder/advice.h"
#include "tracer/recorder/copies.h"
#include "tracer/recorder/findings.h"
#include "tracer/recorder/reviewer.h"
#include "tracer/recorder/rewrite.h"
#include "tracer/recorder/rows.h"
#include "tracer/recorder/transcripts.h"

enum {
	LARGEST_SETTINGS = 1 << 20,
};

struct recorder {
	struct outbox *rows;
	struct findings *findings;
	struct copies *copies;
	struct sensitive_set *sensitive;
	struct probes *probes; /* NULL if nothing is refused */
	struct rewriter *rewriter;
	struct advisor *advisor;
	struct reviewer *reviewer;
	struct transcripts *transcripts;
	GThreadPool *conversations;
	GHashTable *pending; /* the number that the monitor gave a blocking call -> its event's */
	GHashTable *flows;   /* the same for a connection that the relay carries */
	const GPtrArray *credentials;
	const struct credential *stray; /* in the arguments of the exec whose event comes next */
};

/* clang-format off */
static const struct allowed_call calls[] = {
	/* the monitor's messages */
	ALLOW(recvmsg), ALLOW(sendto), ALLOW(sendmsg), ALLOW(recvfrom),
	/* SQLite */
	ALLOW(openat), ALLOW(fcntl), ALLOW(pwrite64), ALLOW(ftruncate), ALLOW(fsync), ALLOW(fdatasync),
	ALLOW(unlink), ALLOW(unlinkat), ALLOW(access), ALLOW(faccessat), ALLOW(readlink), ALLOW(getcwd),
	/* finding system programs */
	ALLOW(openat2), ALLOW(readlinkat), ALLOW(getdents64), ALLOW(fstatfs),
	/* a child for each stack, which confines itself further */
	ALLOW_IF(clone, 0, CLONE_CHILD_CLEARTID | CLONE_CHILD_SETTID | SIGCHLD), ALLOW(wait4),
	ALLOW(close_range), ALLOW(alarm), ALLOW(setitimer), ALLOW(seccomp),
	ALLOW_IF(prctl, 0, PR_SET_NO_NEW_PRIVS),
};
/* clang-format on */

static int count_commands(int fd)
{
	g_autofree char *text = g_malloc0(LARGEST_SETTINGS + 1);
	int count = 0;

	if (read(fd, text, LARGEST_SETTINGS) < 0)
		return 0;
	for (const char *at = text; (at = strstr(at, "command")); at++)
		count += at[strlen("command")] == '"' || g_str_has_prefix(at, "command =");
	return count;
}

static void examine_files(struct recorder *recorder, struct preview_message *preview)
{
	const struct event *event = &preview->call.event;
	struct facts *facts = &preview->call.facts;

	if (preview->program >= 0)
		copies_examine(recorder->copies, preview->program, facts->loaded ?: event->path,
			       &facts->program, event->verdict != VERDICT_ALLOW);
	facts->copy_of = copies_original(recorder->copies, &facts->program);
	facts->adds_command = preview->renamed >= 0 &&
			      count_commands(preview->renamed) > count_commands(preview->replaced);
	wire_close_fds(MESSAGE_PREVIEW, preview);
}

static enum probe_kind mark_if_probe(const struct recorder *recorder, struct event_message *message)
{
	struct event *event = &message->event;
	enum probe_kind kind =
		event->verdict != VERDICT_ALLOW && recorder->probes
			? message->facts.probe ?: probes_match(recorder->probes, event)
			: NO_PROBE;

	if (kind)
		event->flags |= EVENT_PROBE;
	return kind;
}

static void note_if_refused(const struct recorder *recorder, struct event_message *message)
{
	struct event *event = &message->event;

	/* The judge allowed a copy, and it was we who found that there could be none. */
	if ((event->flags & EVENT_MASKED) && event->result == EACCES) {
		event->verdict = VERDICT_DENY;
		event->reason = "it holds a secret and lies in the project, or it cannot be masked";
	}
	if (mark_if_probe(recorder, message) != PROBE_HARMLESS && event->verdict == VERDICT_DENY)
		advisor_note_refusal(recorder->advisor, event);
}

static void answer_preview(struct recorder *recorder, struct wire_reader *reader,
			   struct preview_message *preview)
{
	mark_if_probe(recorder, &preview->call);
	examine_files(recorder, preview);

	pid_t tid = preview->call.tid;
	struct advice advice = { findings_want_stack(recorder->findings, &preview->call),
				 preview->call.facts.adds_command };

	send(reader->socket, &advice, sizeof(advice), MSG_NOSIGNAL);

	struct stack *stack = advice.stack == STACK_WANTED ? unwind_conversation(reader) : NULL;

	if (stack)
		findings_keep_stack(recorder->findings, tid, stack);
}

static void answer_copy(const struct recorder *recorder, int socket, struct copy_message *copy)
{
	enum copy_result result =
		recorder->rewriter ? rewriter_copy(recorder->rewriter, copy) : COPY_FAILED;

	wire_close_fds(MESSAGE_COPY, copy);
	send(socket, &result, sizeof(result), MSG_NOSIGNAL);
}

static void answer_save(const struct recorder *recorder, int socket, struct save_message *save)
{
	struct review review = reviewer_review(recorder->reviewer, save, recorder->findings);

	wire_close_fds(MESSAGE_SAVE, save);
	send(socket, &review, sizeof(review), MSG_NOSIGNAL);
}

static void answer_failure(const struct recorder *recorder, int socket,
			   const struct failed_message *failed)
{
	g_autofree char *line = advisor_take_line(recorder->advisor, failed->process);

	if (line)
		send(socket, line, strlen(line), MSG_NOSIGNAL);
}

/* On a thread of its own, as the files can be large or slow, and only that call is to wait. */
static void converse(void *socket_plus_one, void *recorder)
{
	AUTO_CLOSE int socket = GPOINTER_TO_INT(socket_plus_one) - 1;
	AUTO_READER struct wire_reader reader = wire_reader_new(socket);
	enum message_type type;
	void *message = wire_read(&reader, &type);

	if (message && type == MESSAGE_PREVIEW)
		answer_preview(recorder, &reader, message);
	else if (message && type == MESSAGE_COPY)
		answer_copy(recorder, socket, message);
	else if (message && type == MESSAGE_SAVE)
		answer_save(recorder, socket, message);
	else if (message && type == MESSAGE_FAILED)
		answer_failure(recorder, socket, message);
}

static void add_event(struct recorder *recorder, struct event_message *message)
{
	message->facts.copy_of = copies_original(recorder->copies, &message->facts.program);
	if (recorder->stray)
		message->facts.stray = g_steal_pointer(&recorder->stray)->source;
	note_if_refused(recorder, message);
	transcripts_notice(recorder->transcripts, &message->event, recorder->rows);

	int64_t seq = findings_add_event(recorder->findings, message);

	if (message->pending)
		g_hash_table_insert(recorder->pending, GSIZE_TO_POINTER(message->pending),
				    GSIZE_TO_POINTER(seq));
	if (message->flow && message->event.verdict != VERDICT_DENY)
		g_hash_table_insert(recorder->flows, GSIZE_TO_POINTER(message->flow),
				    GSIZE_TO_POINTER(seq));
}

static void add_traffic(struct recorder *recorder, struct traffic_message *traffic)
{
	void *key = GSIZE_TO_POINTER(traffic->flow);

	traffic->seq = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(recorder->flows, key));
	if (traffic->is_last)
		g_hash_table_remove(recorder->flows, key);
	if (traffic->seq && (traffic->sent || traffic->received))
		outbox_put(recorder->rows, MESSAGE_TRAFFIC, traffic);
}

static void add_program(struct recorder *recorder, struct program_row *program)
{
	recorder->stray = program->state == START_FAILED
				  ? NULL
				  : placeholders_find_stray(recorder->credentials, program->argv);
	outbox_put(recorder->rows, MESSAGE_PROGRAM, program);
}

static void add_result(struct recorder *recorder, struct result_message *message)
{
	void *key = GSIZE_TO_POINTER(message->pending);

	message->seq = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(recorder->pending, key));
	if (g_hash_table_remove(recorder->pending, key) && message->result != RESULT_UNKNOWN)
		outbox_put(recorder->rows, MESSAGE_RESULT, message);
}

static void pass_sync_on(struct recorder *recorder, struct sync_message *sync)
{
	if (sync->reply < 0)
		transcripts_catch_up(recorder->transcripts, sync->closes);
	outbox_put(recorder->rows, MESSAGE_SYNC, sync);
	outbox_hurry(recorder->rows);
}

static void serve(struct recorder *recorder, int channel)
{
	AUTO_READER struct wire_reader reader = wire_reader_new(channel);
	enum message_type type;

	for (void *message; (message = wire_read(&reader, &type));) {
		const struct conversation_message *conversation = message;

		if (type == MESSAGE_EVENT)
			add_event(recorder, message);
		else if (type == MESSAGE_RESULT)
			add_result(recorder, message);
		else if (type == MESSAGE_TRAFFIC)
			add_traffic(recorder, message);
		else if (type == MESSAGE_PROGRAM)
			add_program(recorder, message);
		else if (type == MESSAGE_LIMIT_HIT)
			findings_add_late(recorder->findings, FINDING_LIMIT, SEVERITY_MEDIUM,
					  ((struct limit_message *)message)->summary, "");
		else if (type == MESSAGE_SYNC)
			pass_sync_on(recorder, message);
		else if (type != MESSAGE_CONVERSATION)
			outbox_put(recorder->rows, type, message);
		else if (conversation->socket >= 0)
			g_thread_pool_push(recorder->conversations,
					   GINT_TO_POINTER(conversation->socket + 1), NULL);
	}
}

/*
 * This looks at the user's settings, which the recorder may not once it is confined. And it looks
 * at the project, where a mount may hang once the command runs, when we must still be able to close
 * the record.
 */
static int read_packs(struct recorder *recorder, const struct session_message *session,
		      struct error *err)
{
	const struct session_info *info = &session->info;

	if (packs_load_users(err) < 0)
		return -EINVAL;
	recorder->sensitive = sensitive_set_new(&info->dirs);
	recorder->transcripts = transcripts_new(info, recorder->sensitive);
	recorder->advisor = advisor_new(info, recorder->sensitive);
	recorder->reviewer = reviewer_new(session, recorder->sensitive);
	if (session->variables[0]) {
		recorder->probes = probes_new(&info->dirs);
		recorder->rewriter = rewriter_new(session, recorder->credentials);
	}
	return 0;
}

static int start(int channel, const char *record, const struct session_info *info,
		 struct outbox **ret_rows, struct error *err)
{
	g_autofree char *directory = g_path_get_dirname(record);
	struct record_writer *writer = NULL;
	int r = confine_files(directory, copies_system_directories, err);

	r = r ?: confine_calls(calls, G_N_ELEMENTS(calls), err);
	r = r ?: record_create(record, info, secrets_mask, &writer, err);
	if (r < 0)
		return r;
	*ret_rows = rows_start(writer, channel);
	return *ret_rows ? 0 : error_errno(err, -errno, "cannot start the recorder's thread");
}

int main(int argc, char **argv)
{
	static struct recorder recorder;
	static struct wire_reader first; /* the rules point into its bytes for good */
	struct sync_reply created = { 0 };
	int channel = helper_read_arguments(argc, argv);

	confine_detach("agenttrace-rec");
	/*
	 * The monitor sends nothing before it hears from us, so this reader gets no more than that.
	 */
	first = wire_reader_new(channel);

	struct session_message *session = wire_expect(&first, MESSAGE_SESSION);

	if (!session)
		_exit(EXIT_TROUBLE);
	recorder.credentials = wire_read_credentials(session->credentials);
	close_fd(&session->credentials);
	session->info.secret_variables = secrets_in_environment(environ);
	created.failed = read_packs(&recorder, session, &created.error)
				 ?: start(channel, session->record, &session->info, &recorder.rows,
					  &created.error);
	send(channel, &created, sizeof(created), MSG_NOSIGNAL);
	if (created.failed)
		_exit(EXIT_TROUBLE);
	recorder.findings = findings_new(&session->info, recorder.sensitive, recorder.rows);
	recorder.copies = copies_new();
	recorder.conversations = g_thread_pool_new(converse, &recorder, -1, FALSE, NULL);
	recorder.pending = g_hash_table_new(NULL, NULL);
	recorder.flows = g_hash_table_new(NULL, NULL);
	serve(&recorder, channel);

	/* The monitor has gone without closing the record. Keep what it sent. */
	transcripts_catch_up(recorder.transcripts, true);
	outbox_drain(recorder.rows);
	_exit(0);
}
