/* One trapped call, from its arguments to its answer and its event. */
#pragma once

#include <linux/seccomp.h>

#include "agenttrace/schema/event.h"
#include "tracer/decode/exec.h"
#include "tracer/decode/sockets.h"
#include "tracer/monitor/session.h"
#include "tracer/tracee/walk.h"
#include "tracer/transport/syscalls.h"

enum answer {
	ANSWER_CONTINUE, /* the kernel makes the call */
	ANSWER_RETURN,	 /* with value, or -errno */
	ANSWER_FD,	 /* with a copy of our descriptor value */
	ANSWER_LATER,	 /* with what slow() gives, on a thread of its own */
};

struct request {
	struct session *session;
	uint64_t id;
	pid_t tid;
	pid_t pid;
	struct process *process; /* NULL if it has gone; not for use on another thread */
	bool fresh;		 /* its process may have started a new program */

	const struct syscall_spec *spec; /* NULL if the call has no row */
	uint64_t args[6];
	size_t word_size; /* 4 in a 32-bit program */
	bool indirect;	  /* args came from memory, so the kernel might read others */

	/* What decoding found, as far as it applies. */
	unsigned flags;
	mode_t mode;
	uint64_t resolve;
	bool by_descriptor; /* at.dir is a copy of the caller's own open file */
	pid_t target;
	struct resolved_path at;
	struct resolved_path to;
	struct exec_call exec;
	struct net_call net;

	bool noteworthy; /* it goes into the record */
	struct event event;
	GPtrArray *strings; /* what event points to */

	char *const *granted; /* missing rules that the user allowed this one call; may be NULL */
	bool must_broker;     /* its content was judged, so it must get that very file */
	bool must_be_new;     /* the name was allowed only because it was free */
	bool ends_loading;
	enum answer answer;
	int64_t value;
	bool close_on_exec;
	void (*slow)(struct request *req); /* sets another answer; may be interrupted by a signal */
};

struct request *request_new(struct session *session, const struct seccomp_notif *notification);
void request_free(struct request *req);
typedef struct request Request;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)

/* The argument at @position, which is ARG(n). */
static inline uint64_t request_arg(const struct request *req, unsigned position)
{
	return position ? req->args[position - 1] : 0;
}

/* The action's own argument number @n. */
static inline uint64_t request_value(const struct request *req, unsigned n)
{
	return request_arg(req, req->spec->value + n);
}

struct caller request_caller(const struct request *req);
bool request_is_pending(const struct request *req);
/* Takes over @string, which may be NULL, for as long as the request lasts. */
const char *request_keep(struct request *req, char *string);

/* Reads the arguments, resolves them, and fills in the event with the result that we expect. */
void request_decode(struct request *req);

/* Sets the answer to @value, or -errno, and the event's result with it. */
void request_return(struct request *req, int64_t value);
/* The same with a descriptor, which it takes over, or -errno. */
void request_return_fd(struct request *req, int fd, bool close_on_exec);
void request_defer(struct request *req, void (*slow)(struct request *req));

/* Sends the answer. Returns false if the caller went away and nothing was done for it. */
bool request_answer(struct request *req);
/* Queues the call's events. */
void request_record(struct request *req);
