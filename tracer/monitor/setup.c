#include "tracer/monitor/setup.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/schema/tmp_owners.h"
#include "tracer/backup/backup.h"
#include "tracer/broker/staging.h"
#include "tracer/broker/tell.h"
#include "tracer/judge/denied_copies.h"
#include "tracer/judge/landlock.h"
#include "tracer/judge/own_objects.h"
#include "tracer/monitor/ask.h"
#include "tracer/monitor/dispatch.h"
#include "tracer/monitor/grants.h"
#include "tracer/monitor/name_lock.h"
#include "tracer/monitor/preview.h"
#include "tracer/monitor/sharing.h"
#include "tracer/monitor/stock.h"
#include "tracer/net/dns_listeners.h"
#include "tracer/net/flows.h"
#include "tracer/net/host_names.h"
#include "tracer/net/peers.h"
#include "tracer/net/servers.h"
#include "tracer/tracee/identify.h"
#include "tracer/tracee/mount_ns.h"
#include "tracer/tracee/terminals.h"

enum {
	BATCH_BYTES = 1 << 17, /* fits a socket's buffer, so that sending it does not wait */
};

static void add_rule(struct policy *policy, const struct rule_message *message)
{
	if (message->glob)
		policy_add_binding(policy, &message->rule, message->glob);
	else if (message->pinned)
		policy_pin(policy, message->pinned, &message->rule);
	else
		policy_add_rule(policy, &message->rule);
}

static void read_parts(struct wire_reader *reader, struct session *session,
		       struct landlock *landlock)
{
	enum message_type type;

	for (void *message; (message = wire_read(reader, &type));) {
		const struct sensitive_message *path = message;

		if (type == MESSAGE_RULE)
			add_rule(session->policy, message);
		else if (type == MESSAGE_LANDLOCK_RULE)
			landlock_note(landlock, message);
		else if (type == MESSAGE_SENSITIVE)
			glob_index_add(session->sensitive[path->kind], path->glob, path);
		else if (type == MESSAGE_PEER)
			g_ptr_array_add(session->peers, message);
	}
}

int setup_read(int fd, struct session *session, struct error *err)
{
	static struct wire_reader reader; /* the session points into its bytes for good */

	reader = wire_reader_of_file(fd);

	struct setup_message *setup = wire_expect(&reader, MESSAGE_SETUP);

	if (!setup)
		return error_set(err, -EINVAL, "the monitor cannot read its setup");

	struct landlock *landlock = setup->landlock_abi ? landlock_new(setup->landlock_abi) : NULL;

	/* The reader has room for one list at a time. */
	setup->roles = g_strdupv(setup->roles);
	session->setup = setup;
	session->enforcing = setup->mode == TRACE_RUN;
	session->refuses = trace_mode_refuses(setup->mode);
	if (session->refuses || setup->mode == TRACE_DRY_RUN)
		session->policy = policy_empty(&setup->dirs, setup->ignores_case);
	FOR_EACH(index, session->sensitive)
		*index = glob_index_new();
	session->peers = g_ptr_array_new();
	read_parts(&reader, session, landlock);
	if (landlock)
		landlock->broker_all_opens = setup->broker_all_opens;
	session->judge.landlock = landlock;
	/* A rule that went missing could have been a deny. */
	return reader.at == reader.bytes->len
		       ? 0
		       : error_set(err, -EINVAL, "the monitor's setup is cut short");
}

/* If the recorder has gone, the main thread hears of it and ends the session. */
static void send_to_recorder(struct wire_batch *batch, void *data)
{
	const struct session *session = data;

	wire_send_batch(session->setup->channels[PROCESS_RECORDER], batch);
}

static bool dispatch_closed(const void *session, const struct call *call)
{
	return dispatch_call(session, call);
}

static void make_judge_and_broker(struct session *session)
{
	const struct setup_message *setup = session->setup;
	struct judge *judge = &session->judge;

	judge->servers = session->decoder.servers;
	judge->policy = session->policy;
	if (session->policy) {
		judge->tmp_owners = tmp_owners_new(setup->dirs.state, setup->profile);
		judge->denied_copies = denied_copies_new(session->policy);
	}
	if (session->enforcing)
		judge->terminals = terminals_new(setup->terminals);
	if (session->refuses) {
		judge->own_objects = own_objects_new();
		judge->own_names = own_objects_new();
	}
	session->broker = (struct broker){
		judge->servers,
		dns_listeners_new(setup->channels[PROCESS_RELAY]),
		flows_new(setup->channels[PROCESS_RELAY]),
		judge->tmp_owners,
		judge->landlock,
		judge->terminals,
		judge->own_objects,
		session->outbox,
		session->sensitive[SENSITIVE_SWAPPED],
		setup->dirs.project,
	};
	if (session->refuses) {
		session->broker.tasks = session->tasks;
		session->broker.teller = teller_new(setup);
		session->broker.staging = staging_new(dispatch_closed, session);
		session->broker.logs = session->sensitive[SENSITIVE_LOG];
		session->broker.own_names = judge->own_names;
		session->broker.policy = session->policy;
		session->broker.has_credentials =
			peers_have(session->peers, PEER_WITH_CREDENTIAL, NULL);
	}
}

int setup_finish(struct session *session, struct error *err)
{
	const struct setup_message *setup = session->setup;
	struct timespec now;

	session->outbox = outbox_new(send_to_recorder, session, BATCH_BYTES);
	session->mount_ns = session->outbox ? mount_ns_new() : NULL;
	if (!session->mount_ns)
		return error_errno(err, -errno, "cannot start the monitor");
	session->tasks = tasks_new(session->outbox);
	session->programs = programs_new(session->outbox);
	session->decoder = (struct decoder){ session->enforcing, setup->began,
					     host_names_new(),	 servers_new(session->enforcing),
					     setup->roles,	 .peers = session->peers };
	session->name_lock = name_lock_new(setup->ignores_case);
	session->previews = previews_new();
	session->backup = backup_new(setup, session->sensitive[SENSITIVE_OURS], session->tasks,
				     session->outbox);
	session->stock = stock_new();
	session->sharing = sharing_new();
	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	session->began = time_of(&now);
	make_judge_and_broker(session);
	session->decoder.throwaways = (struct throwaways){
		&setup->dirs, { setup->private[0], setup -> private[1] }, session->judge.tmp_owners
	};

	int r = setup->ask_seconds ? asker_new(session->policy, setup, &session->asker, err) : 0;

	if (session->enforcing)
		grants_listen(&(struct grants){ session->policy,
						session->asker ? asker_release_allowed : NULL,
						session->asker },
			      setup->record);
	return r;
}
