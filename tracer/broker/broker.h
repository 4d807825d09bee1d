/*
 * The broker acts on allowed calls. "Continue" never grants: the kernel reads a continued call's
 * arguments again, and another thread may have changed them. So under `run` a call is continued
 * only if Landlock refuses every form of it that the profile does not allow. The broker makes every
 * other call itself, by descriptor, from the decoded copy.
 */
#pragma once

#include "tracer/broker/job.h"

/* Runs @function on @job, and notes what that made in /tmp. Without one, the call fails. */
void broker_act(struct job *job, broker_function *function);
/* Goes on with a job whose answer is ANSWER_BLOCKS. A signal to this thread interrupts it. */
void broker_resume(struct job *job);

/* Leaves the call to the kernel. */
broker_function broker_continue;

/* open.c */
broker_function broker_open;
/* Why Landlock is, or is not, enough for this open to be continued. */
struct continue_rule {
	bool (*applies)(const struct job *job);
	bool continues;
	const char *reason;
};
const struct continue_rule *open_continue_rule(const struct job *job);

/* terminal.c */
broker_function broker_terminal_peer;

/* names.c */
broker_function broker_create, broker_unlink, broker_rename, broker_link;

/* save.c */
broker_function broker_save;
/* Puts a new file at @name, with the bytes of @content or else of the file @from, and the mode and
 * times of @like. */
int broker_install(int dir, const char *name, GBytes *content, int from, const struct stat *like,
		   unsigned flags);
/* Does what call->intake asks for. Returns -errno on failure. */
int broker_take_in(const struct job *job);

/* links.c */
/* Gives the name of a shared file a copy of its own, and has the call go round again. */
broker_function broker_unshare;
/* Call it before the job acts. */
void broker_note_names(const struct job *job);

/* staging.c */
broker_function broker_stage;

/* attributes.c */
broker_function broker_attribute;

/* watch_xattr.c */
broker_function broker_watch, broker_getxattr;

/* sockets.c */
broker_function broker_socket, broker_socket_option, broker_connect, broker_send, broker_listen;

/* bind.c */
broker_function broker_bind;

/* signals.c */
broker_function broker_signal;

/* tell.c */
broker_function broker_exit;

/* ipc.c */
broker_function broker_ipc_get, broker_ipc_use;

/* The rest act in every mode. */

/* dns_redirect.c: these answer a call that is part of a name lookup, and leave any other alone. */
broker_function broker_dns_query, broker_dns_reply;

/* relayed.c: these answer a call that is the relay's business, a lookup too, and leave any other
 * alone. */
broker_function broker_relay, broker_peer_name;

/* repairs.c */
broker_function repair_restart, repair_dumpable;
