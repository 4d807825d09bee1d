/* The judges: each looks at a decoded call, and refuses it or leaves it alone. */
#pragma once

#include "tracer/decode/call.h"
#include "tracer/monitor/actions.h"

/*
 * Refuses the call for a @reason that no rule can change. A call that was bound to fail keeps its
 * own errno instead, and is no refusal. Returns false, for the judge to return.
 */
bool refuse(struct request *req, int error, const char *reason);
/* Returns whether @decision allows, and else refuses. @target would go into the missing rule. */
bool obey(struct request *req, struct decision decision, struct need need);
bool obey_path(struct request *req, struct decision decision, enum rule_kind kind,
	       const char *path);

/* files.c */
enum rule_kind open_access(const struct request *req);
void judge_open(struct request *req);
void judge_create(struct request *req);
void judge_unlink(struct request *req);
void judge_rename(struct request *req);
void judge_link(struct request *req);
void judge_attribute(struct request *req);
void judge_peek(struct request *req);

/* programs.c */
void judge_exec(struct request *req);
/* For an open by a loader that was run directly. */
void judge_loading(struct request *req);
/* Checks what an exec really started, and kills it if need be. Returns whether it may go on. */
bool judge_running_program(struct request *req);

/* network.c */
void judge_socket(struct request *req);
void judge_socket_option(struct request *req);
void judge_connect(struct request *req);
void judge_listen(struct request *req);

/* processes.c */
void judge_sandbox(struct request *req);
void judge_inspect(struct request *req);
void judge_signal(struct request *req);
/* Whether @pid is outside the session, or asked to be closed to others. */
bool is_closed_to_caller(const struct request *req, pid_t pid);
