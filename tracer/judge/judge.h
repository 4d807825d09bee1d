/*
 * The judges, one for each family of calls. Each gathers the facts that decide() needs, and returns
 * a verdict. They may look at files and processes, and have no effects.
 */
#pragma once

#include "tracer/judge/verdict.h"

typedef struct verdict judge_function(const struct judge *judge, const struct call *call);

/* Refuses what could not be decoded, or leads through an outside process; else asks @function. */
struct verdict judge_call(const struct judge *judge, const struct call *call,
			  judge_function *function);

/* judge.c */
judge_function judge_harmless, judge_unknown;

/* files.c */
judge_function judge_open, judge_create, judge_unlink, judge_rename, judge_link, judge_attribute;
judge_function judge_watch_or_getxattr;

/* exec.c */
judge_function judge_exec, judge_started;
bool require_exec(struct trial *trial, const struct resolved_path *place);

/* network.c */
judge_function judge_socket, judge_socket_option, judge_connect, judge_listen;

/* lookups.c */
judge_function judge_dns_question, judge_request;

/* processes.c */
judge_function judge_sandbox, judge_inspect, judge_signal;
/* Whether @pid is outside the session, or asked to be closed to others. */
bool is_closed_to(const struct caller *caller, pid_t pid);

/* ipc.c */
judge_function judge_ipc_use;
/* The command of a shmctl, msgctl or semctl; else -1. */
int ipc_command(const struct call *call);
