/* What the monitor's threads share. */
#pragma once

#include <pthread.h>

#include "agenttrace/policy/sensitive.h"
#include "agenttrace/schema/event.h"
#include "agenttrace/tracer/tracer.h"

struct session {
	/* These never change once the command runs. */
	const struct trace_options *options;
	bool enforcing; /* judged, and not a dry run */
	int listener;
	struct sensitive_set *sensitive;

	/* Held while a call is handled. It guards everything below. */
	pthread_mutex_t lock;
	struct policy *policy; /* NULL unless calls are judged; answers to questions add to it */
	struct asker *asker;   /* NULL without --ask */
	struct backup *backup;
	struct queue *queue;
	struct tasks *tasks;
	struct programs *programs;
	struct mount_ns *mount_ns;
	struct names *names;
	struct relay *relay;
	struct servers *servers;
	struct observer *observer;
	struct enforcer *enforcer; /* NULL unless calls are judged */
};

static inline struct session *session_lock(struct session *session)
{
	pthread_mutex_lock(&session->lock);
	return session;
}

static inline void session_unlock(struct session **session)
{
	pthread_mutex_unlock(&(*session)->lock);
}

/* Holds the lock until the end of the scope. */
#define SESSION_LOCKED(which)                                                                      \
	__attribute__((cleanup(session_unlock), unused)) struct session *locked =                  \
		session_lock(which)
