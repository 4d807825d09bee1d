/*
 * The monitor's parts. These pointers never change once the command runs, and each part locks
 * itself.
 */
#pragma once

#include "agenttrace/common/glob.h"
#include "tracer/broker/job.h"
#include "tracer/transport/outbox.h"

struct session {
	const struct setup_message *setup;
	bool refuses;	       /* a refusal is a real one */
	bool enforcing;	       /* and no race gets past it, as under `run` */
	struct policy *policy; /* NULL unless calls are judged */
	struct glob_index *sensitive[SENSITIVE_OURS + 1];
	GPtrArray *peers; /* see net/peers.h */

	struct tasks *tasks;
	struct programs *programs;
	struct mount_ns *mount_ns;

	struct decoder decoder;
	struct name_lock *name_lock;
	struct judge judge;
	struct asker *asker; /* NULL without --ask */
	struct previews *previews;
	struct stock *stock;
	struct sharing *sharing;
	int64_t began;	       /* by the clock that files get their times from */
	struct backup *backup; /* NULL if no copies are kept */
	struct broker broker;
	struct outbox *outbox; /* to the recorder */
};

/* Whether a pack lists @path, which may be NULL, as being of @kind. */
static inline bool session_is_sensitive(const struct session *session, enum sensitivity kind,
					const char *path)
{
	return path && glob_index_has_match(session->sensitive[kind], path);
}
