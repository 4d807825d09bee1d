/* One call in the broker's hands, and the steps that its ways of acting share. */
#pragma once

#include "tracer/judge/verdict.h"
#include "tracer/transport/outbox.h"

/* What the broker needs, and the tables in which it notes what it has made. */
struct broker {
	struct servers *servers;
	struct dns_listeners *dns;
	struct flows *flows;
	struct tmp_owners *tmp_owners; /* NULL without a profile */

	const struct landlock *landlock; /* NULL except under `run` */
	struct terminals *terminals;	 /* NULL except under `run` */
	struct own_objects *own_objects; /* NULL except under `run` and `learn` */
	struct outbox *outbox;
	const struct glob_index *swapped; /* the files that name a cache */
	const char *project;

	/* These are set only where a refusal is a real one: under `run` and `learn`. */
	struct teller *teller;
	const struct tasks *tasks;
	const struct glob_index *logs; /* those that all projects share */
	struct own_objects *own_names;
	struct staging *staging;
	struct policy *policy; /* to which it adds guards */
	bool has_credentials;
};

struct job;
typedef void broker_function(struct job *job);

struct answer {
	enum {
		ANSWER_CONTINUE, /* the kernel makes the call */
		ANSWER_RETURN,	 /* with value, or -errno */
		/* A name changed after it was judged. Decode again, or else return value. */
		ANSWER_RETRY,
		/* It may wait for ever. resume() does that and sets another answer. */
		ANSWER_BLOCKS,
		ANSWER_ABANDONED, /* the caller has gone, and nothing was done for it */
	} kind;
	int64_t value;
	broker_function *resume;
};

struct job {
	const struct broker *broker;
	const struct call *call;
	const struct verdict *verdict;
	struct answer answer; /* starts as "continue" */

	int file; /* what was opened for the caller; -1 if nothing */

	/* How far a connect or a send has got. */
	int socket; /* the call's, or own_socket */
	int own_socket;
	int socket_type;
	struct endpoint send_to; /* means for us what the call's address meant for the caller */
	unsigned sent_messages;
	size_t sent_bytes;
	uint64_t flow; /* as which the relay gets the connection, or 0 */
};

struct job job_new(const struct broker *broker, const struct call *call,
		   const struct verdict *verdict);
void job_clear(struct job *job);
#define AUTO_JOB __attribute__((cleanup(job_clear)))

/* Each sets the answer. @value is the call's result, or -errno. */
void job_return(struct job *job, int64_t value);
void job_retry(struct job *job, int value);
void job_block(struct job *job, broker_function *resume);
/* Connects job->socket to job->send_to. */
void job_connect(struct job *job);
/* Takes over @fd, which may be -errno, and answers with the caller's copy of it. */
void job_return_fd(struct job *job, int fd, bool close_on_exec);

/* Whether the caller still waits, so that what we read is its own. If not, answers. */
bool job_may_act(struct job *job);
/* Whether the call is bound to fail. If so, answers with the predicted error. */
bool job_gives_up(struct job *job);
/* After both those checks, an O_PATH descriptor of the very file that was judged. Else answers. */
int job_open_target(struct job *job);
/* Carries out verdict->loopback_only on the call's socket. Returns -errno on failure. */
int job_keep_to_loopback(const struct job *job);
/* Sets job->socket, if the decoder took none. Returns -errno on failure. */
int job_take_socket(struct job *job);
/* Gives the caller @address, as getpeername would. Returns -errno on failure. */
int job_write_address(const struct job *job, uint64_t at, uint64_t length_at,
		      const struct endpoint *address);

/*
 * Gives this thread the caller's umask, and lets it change its directory, until job_leave_fs().
 * Returns -errno on failure; leave even then.
 */
int job_enter_fs(const struct job *job);
void job_leave_fs(void);
