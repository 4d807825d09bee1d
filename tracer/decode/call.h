/*
 * One call, decoded: our own copy of its arguments, and where they lead. A decoder fills it in, and
 * intake.c and sharing.c in monitor/ add to it. From the judge on it is constant, and nothing that
 * is judged is read from the caller's memory again.
 */
#pragma once

#include "agenttrace/schema/event.h"
#include "agenttrace/schema/review.h"
#include "tracer/decode/parts.h"
#include "tracer/net/sockaddr.h"
#include "tracer/tracee/program.h"
#include "tracer/tracee/walk.h"
#include "tracer/transport/messages.h"
#include "tracer/transport/syscalls.h"

enum {
	MOST_INTERPRETERS = 6, /* scripts may nest five deep, and then comes the loader */
};

struct glob_index;

/* An exec, and the files that the kernel opens for it without a call that we could see. */
struct exec_call {
	char **argv;
	char **environment;
	struct resolved_path *interpreters; /* in the order in which they are opened */
	size_t interpreter_count;
	size_t script_count; /* how many of them were named by a #! line */
	bool is_loader;
	bool is_glibc_loader;
	struct resolved_path *loaded; /* what a loader run directly is asked to load, or NULL */
	struct program *program;
};

struct net_call {
	int socket; /* our copy; -1 if we have none */
	int domain;
	int type;
	struct endpoint to;
	/*
	 * It names a peer or a place to listen. A send on a connected socket does not, nor netlink.
	 */
	bool has_address;
	bool is_foreign;       /* the caller has a network namespace of its own */
	bool is_this_machine;  /* it is one of our own addresses */
	bool is_own_server;    /* a server that the session started listens there */
	bool is_live_page;     /* `agenttrace watch --web` listens there */
	bool is_unserved;      /* it is localhost, and no socket would get a datagram there */
	bool is_too_late;      /* it sends to such a port, which may just have been the session's */
	bool is_lookup_daemon; /* it is to look absent, so that the caller asks a DNS server */
	bool is_probe;	       /* a UDP connect that only asks for a route */
	bool is_lookup;	       /* it goes to port 53 */
	bool is_resolver;      /* and there to a server that /etc/resolv.conf names */
	bool is_relayed;       /* the relay is to carry it, and read the names in it */
	enum peer_role role;
	char **names;	  /* the host names that lead to it; may be NULL */
	const char *host; /* the one of those that the caller most likely meant */
};

/* What a DNS question asks. Its server is in net.to. */
struct dns_call {
	const char *name; /* NULL if the bytes are no query */
	char *short_name; /* without the search domain that a resolver appended; may be NULL */
	bool is_reverse;
	struct ip address; /* that a reverse lookup asks about */
	bool is_known_address;
	bool is_for_proxy;
};

/* What the relay has read in a connection. Where that would lead is in net.to. */
struct request_call {
	const struct request_message *message;
	struct ip server; /* that the connection has reached, which may be a proxy */
};

/* New content for a guarded file, which a rename brings, or a stand-in that has been closed. */
struct save {
	GBytes *content; /* that was reviewed; NULL if it could not be read */
	struct stat st;	 /* of the file that had it */
	bool is_same;
	struct review review; /* its text is empty if the file has no keys */
};

/* What a call brings under the guards, beside its own name. monitor/intake.h finds it. */
struct intake {
	char *objection; /* names the first file that is not harmless; else NULL */

	/* What the broker must do first. */
	GHashTable *reviewed;	/* path -> GBytes: files to replace by our own copy */
	GHashTable *pointed_to; /* entries of /tmp */
	GHashTable *work_trees; /* a submodule's -> the one around it */
};

/* A guarded file, and what a program writes in its place. */
struct stand_in {
	int dir;
	char *name;
	int content;
	bool is_new; /* the file is an empty one that we made */
};

/* What the decoders look things up in. */
struct decoder {
	bool is_brokered; /* under `run`, where the broker will act on what is decoded */
	int64_t began;	  /* the session, by the clock that stamps files */
	struct host_names *host_names;
	struct servers *servers;
	char *const *roles; /* for purpose_of(); may be NULL */
	struct throwaways throwaways;
	const GPtrArray *peers; /* see net/peers.h */
};

struct call {
	/* As it arrived. */
	const struct decoder *decoder;
	struct caller caller;
	enum action action;
	const struct syscall_spec *spec; /* NULL unless it is a system call with a row */
	uint64_t args[6];
	bool indirect; /* args came from memory, so the kernel might read others */
	int64_t time;
	const struct stand_in *stand_in; /* for ACT_CLOSED */

	/* What decoding found, as far as it applies. */
	int gap;       /* the errno that kept us from seeing what it is for, or 0 */
	int predicted; /* the errno that it is bound to fail with, 0, or RESULT_UNKNOWN */
	enum op op;
	unsigned flags;
	mode_t mode;
	uint64_t resolve;
	char *raw_path;
	char *text; /* a symlink's target, an attribute's name, or a mount's source */
	struct resolved_path at;
	struct resolved_path to;
	bool by_descriptor; /* at.dir is a copy of the caller's own open file */
	bool is_metadata;   /* a watch or a getxattr that tells no more than stat does */
	bool by_loader;	    /* an open by a loader that was run directly, and has no program yet */
	bool opens_elf;	    /* and this may be its program */
	bool is_sandboxing; /* it makes or enters a namespace, or mounts */
	uint64_t namespaces;
	pid_t target;
	struct exec_call exec;
	struct net_call net;
	struct dns_call dns;
	struct request_call request;
	struct part parts[2]; /* what at and to are, or become */
	char *new_git_folder; /* a directory that it makes into one, or NULL */
	bool is_shared;	      /* it changes a file that may have a name outside the profile */
	bool counted_names;   /* the project must be searched to tell that */
	bool has_all_names;   /* the search found every name of its file, and all may be written */
	char *owned[2]; /* the entries of an agent's divided state that at and to lie in, or NULL */
	bool has_keys;	/* a pack says which changes to the file that it writes are harmless */
	bool has_twin;	/* the user had a file like the one that it makes; see monitor/stock.h */
	struct save *save; /* NULL unless it is one */
	struct intake intake;

	/* The next message of a sendmmsg that goes elsewhere, as a call of its own; or NULL. */
	struct call *next;
};

/* A call that has yet to be decoded. It borrows all that @caller points to. */
struct call call_new(const struct decoder *decoder, const struct caller *caller,
		     enum action action);
/* The same for a system call, whose row and arguments it finds. */
struct call call_from_syscall(const struct decoder *decoder, const struct caller *caller,
			      const struct seccomp_data *data);
/* Releases what decoding added. */
void call_clear(struct call *call);
#define AUTO_CALL __attribute__((cleanup(call_clear)))

/* The argument at @position, which is ARG(n). */
static inline uint64_t call_arg(const struct call *call, unsigned position)
{
	return position ? call->args[position - 1] : 0;
}

/* The action's own argument number @n. */
static inline uint64_t call_value(const struct call *call, unsigned n)
{
	return call_arg(call, call->spec->value + n);
}

static inline bool call_is_bound_to_fail(const struct call *call)
{
	return call->predicted > 0;
}

/* We are not sure enough of a refusal by permissions to give it without trying. */
static inline bool call_is_tried_anyway(const struct call *call)
{
	int error = call->predicted;

	return call->at.dir >= 0 && (error == EACCES || error == EPERM || error == EROFS);
}

static inline bool call_saves_harmlessly(const struct call *call)
{
	return call->save && call->save->review.outcome >= REVIEW_HARMLESS &&
	       call->save->review.outcome < REVIEW_OBJECTION;
}

/* The name that it makes, or whose content it changes; NULL if there is none. */
const struct resolved_path *call_destination(const struct call *call);
/* The type of what that name then stands for. */
mode_t call_new_type(const struct call *call);
/* Whether it sets only a time, or the mode that its file has. */
bool call_changes_nothing(const struct call *call);
/* As far as the caller's name says. */
bool call_is_by_git(const struct call *call);
/* `git init` tries out whether it can make a symlink. That one leads only to its neighbour. */
bool call_is_gits_probe(const struct call *call);
/* Sets owned. @divided has the patterns of such entries. */
void call_find_owned(struct call *call, const struct glob_index *divided);
/* Sets parts and new_git_folder. */
void call_find_parts(struct call *call);

/* Whether a socket call reaches nobody outside the session that is not judged later. */
bool call_address_is_harmless(const struct call *call);
/* Whether it binds a socket's file by a path with a symlink or a ".." in it. */
bool call_binds_by_detour(const struct call *call);
bool call_is_exchange(const struct call *call);
bool call_is_ftruncate(const struct call *call);
/* Whether it makes a file without a name, in the directory call->at. */
bool call_is_tmpfile(const struct call *call);
/* The path that rules and events have for an O_TMPFILE, to g_free(). */
char *call_tmpfile_path(const struct call *call);
/* The file that an exec makes the process's exe: the program, or a script's last interpreter. */
const struct resolved_path *call_mapped_file(const struct call *call);
