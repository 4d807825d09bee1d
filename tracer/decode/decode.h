/*
 * The decoders, one for each family of calls. They read the caller's memory and look at files, and
 * change nothing but the call. Each returns 0, or -errno if it is we who failed to see: the
 * caller's own mistakes become the call's predicted result.
 */
#pragma once

#include "tracer/decode/call.h"

typedef int decode_function(struct call *call);

/* open.c */
decode_function decode_open, decode_closed;

/* paths.c */
decode_function decode_chdir, decode_create, decode_unlink, decode_rename, decode_link;
decode_function decode_attribute, decode_getxattr, decode_watch;

/* exec.c */
decode_function decode_exec, decode_started;
/* Follows call->at to the interpreters that running it takes, and predicts the result. */
decode_function decode_interpreters;

/* sockets.c */
decode_function decode_connect, decode_send, decode_bind, decode_listen, decode_dns_question,
	decode_request;

/* others.c */
decode_function decode_mount, decode_namespace, decode_target;
/* For a call that has all its arguments in registers. */
decode_function decode_nothing;

/* What the decoders share; in paths.c. */

/* Resolves @path as the caller would. */
int decode_walk(const struct call *call, int dirfd, const char *path, unsigned walk_flags,
		struct resolved_path *ret);
/*
 * Reads and resolves the call's first path into call->at. A bad pointer becomes call->at's error.
 */
int decode_path(struct call *call, unsigned walk_flags);
/* Sorts the result of reading the caller's memory into its mistake and our failure. */
int decode_read_result(struct call *call, int r);
/* The walk flags that AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH stand for. */
unsigned decode_at_flags(unsigned flags);
