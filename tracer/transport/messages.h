/*
 * All that our processes say to each other. wire.h encodes these; from struct advice on, they are
 * sent as plain bytes.
 *
 * A conversation is a socket pair for one exchange, whose far end is passed over the main channel.
 * Whoever starts one waits on that alone, so a slow exchange holds up no other.
 */
#pragma once

#include <sys/socket.h>
#include <sys/user.h>

#include "agenttrace/policy/credentials.h"
#include "agenttrace/policy/sensitive.h"
#include "agenttrace/schema/event.h"
#include "agenttrace/schema/profile.h"
#include "agenttrace/tracer/mode.h"
#include "tracer/transport/facts.h"

enum message_type {
	MESSAGE_CONVERSATION,

	/* To the monitor as it starts. MESSAGE_SETUP precedes the others. */
	MESSAGE_SETUP,
	MESSAGE_RULE,
	MESSAGE_LANDLOCK_RULE,
	MESSAGE_SENSITIVE,
	MESSAGE_PEER,

	/* From the foreground to the recorder, as it starts. */
	MESSAGE_SESSION,

	/* From the foreground to the relay, as it starts. The second is in a file, for the recorder
	 * too. */
	MESSAGE_RELAY,
	MESSAGE_CREDENTIAL, /* struct credential */

	/* From the monitor to the recorder. */
	MESSAGE_EVENT,
	MESSAGE_RESULT,
	MESSAGE_PROCESS, /* struct process_row */
	MESSAGE_PROGRAM, /* struct program_row */
	MESSAGE_STARTED,
	MESSAGE_CHANGE, /* struct change_row */
	MESSAGE_LIMIT_HIT,
	MESSAGE_ENDED,
	MESSAGE_SYNC,

	/* In a conversation with the recorder. */
	MESSAGE_PREVIEW,
	MESSAGE_MODULE,
	MESSAGE_STACK,
	MESSAGE_COPY,
	MESSAGE_SAVE,
	MESSAGE_FAILED,

	/* From the recorder to the reader of git's history. */
	MESSAGE_COMMITTED,

	/* From the recorder to the reader of transcripts, and back. MESSAGE_SYNC ends each turn. */
	MESSAGE_TRANSCRIPT,
	MESSAGE_ACCOUNT, /* struct account_row */
	MESSAGE_BUSY,	 /* it has more to read */

	/* From the recorder's rules to its writer. */
	MESSAGE_FINDING,  /* struct finding_row */
	MESSAGE_EVIDENCE, /* struct evidence_row */
	MESSAGE_FRAME,

	/* From the monitor to the relay, and back in a conversation. */
	MESSAGE_DNS_LISTENER,
	MESSAGE_DNS_QUESTION,
	MESSAGE_DNS_ADDRESS, /* struct dns_message too */
	MESSAGE_FLOW,
	MESSAGE_REQUEST,
	MESSAGE_TRAFFIC,   /* and on to the recorder */
	MESSAGE_AUTHORITY, /* struct conversation_message; the answer is its certificate, as PEM */
	MESSAGE_ENDING,

	MESSAGE_TYPE_COUNT,
};

/* Where a struct has pointers and descriptors. Each list holds offsets plus 1, and ends with 0. */
struct message_layout {
	size_t size;
	uint16_t strings[26];
	uint16_t list[2]; /* a char ** that is never NULL */
	uint16_t fds[5];
};

extern const struct message_layout message_layouts[MESSAGE_TYPE_COUNT];

struct conversation_message {
	int socket;
};

enum our_process {
	PROCESS_FOREGROUND,
	PROCESS_RECORDER,
	PROCESS_RELAY,
	PROCESS_MONITOR,
	OUR_PROCESS_COUNT,
};

struct setup_message {
	enum trace_mode mode;
	int ask_seconds;
	struct dirs dirs;
	const char *record;
	const char *backups; /* the directory for them; NULL if none are kept */
	int64_t room;	     /* the bytes that are left of the budget for records and copies */
	const char *profile;
	const char
		*private[2]; /* the command's TMPDIR and cache, which are throwaway; may be NULL */
	const char *main_checkout; /* if the project is a linked worktree; else NULL */
	const char *preloads[2];   /* LD_PRELOAD and LD_AUDIT, as the user set them */
	char **roles;		   /* "ROLE=PATTERN", from the packs; see purpose.h */
	int64_t began;		   /* by the clock that stamps files, which lags */
	dev_t terminals[4];	   /* of stdin, stdout and stderr, and the controlling one */

	const char *limits[RESOURCE_COUNT]; /* such as "memory 8G"; NULL if there is none */
	bool ignores_case;
	int landlock_abi; /* 0 if the command is under no ruleset */
	bool broker_all_opens;

	pid_t pids[OUR_PROCESS_COUNT];
	pid_t command;
	pid_t job; /* the foreground's process group */

	/* The numbers of descriptors that the monitor inherits. */
	int channels[PROCESS_MONITOR];
	int listener;
	int exec_error; /* a pipe that has an errno if the command's exec failed */
	int cgroup;	/* the directory of the command's; -1 if it has no limits */
};

/* A part of the bound policy. With neither path, the rule is one on hosts or the like. */
struct rule_message {
	struct rule rule; /* a denial's reason is filled in */
	const char *glob; /* of a binding */
	const char *pinned;
};

/* A rule of the Landlock ruleset. It stays with the inode, which the path may cease to name. */
struct landlock_rule {
	char *path;
	uint64_t rights;
	dev_t device;
	ino_t inode;
	bool is_unstable; /* its file system may give the same path a new inode at any time */
};

struct sensitive_message {
	enum sensitivity kind;
	const char *glob;
};

/* A server that is special to the relay. */
struct peer_message {
	enum peer_role {
		PEER_ORDINARY,
		PEER_WITH_CREDENTIAL,
		PEER_PROXY,
		PEER_OTHER_PROXY, /* SOCKS, or one that is reached over TLS */
		PEER_AGENT,	  /* an ssh-agent; host is its socket's path */
	} role;
	const char *host;
	int port;
};

/* Each is a memfd, or -1. */
struct relay_message {
	int credentials;
	int roots; /* the certificates that the user's tools trust */
	int known_hosts;
};

/* A connection of the command's that the relay is to carry. */
struct flow_message {
	uint64_t flow;
	enum peer_role role;
	int far;    /* to the server; it may still be connecting */
	int near;   /* to be connected to the client, unless that is -1 */
	int client; /* the command's own socket, which is trying to reach near's port */
	struct ip ip;
	int port;
	bool is_inward;	  /* the server is on this machine or this site */
	const char *name; /* that the client most likely meant, or NULL */
	bool name_is_allowed;
};

/* What the relay has read in a flow. The monitor records it, and answers with one byte: 1 to go on.
 */
struct request_message {
	uint64_t flow;
	enum request_kind {
		/* These are judged by the name. */
		REQUEST_TLS,
		REQUEST_HTTP,
		REQUEST_TUNNEL,
		REQUEST_UNREADABLE, /* it has no name; text says why */
		/* The relay has decided these. */
		REQUEST_STRAY, /* the placeholder for the credential text goes to another host */
		REQUEST_SIGNATURE, /* text says for what */
		REQUEST_FAILED,	   /* from here on they are refusals, and text says why */
		REQUEST_ABANDONED, /* the client hung up, which may or may not be our doing */
		REQUEST_TO_AGENT,
		REQUEST_KIND_COUNT,
	} kind;
	const char *name; /* a host's, or an address */
	int port;
	const char *via; /* the host that a proxy has been asked for; NULL if there is no proxy */
	const char *text;
};

/* The bytes since the last such message. */
struct traffic_message {
	uint64_t flow;
	int64_t sent;
	int64_t received;
	bool is_last;
	int64_t seq; /* filled in by the recorder */
};

struct session_message {
	struct session_info
		info; /* without the names of secret variables, which the recorder finds */
	const char *record;
	int history;	       /* the channel to the reader of git's history; -1 if there is none */
	int credentials;       /* as in struct relay_message */
	const char *authority; /* the session's certificate, as PEM; NULL if it has none */
	const char *trusted;   /* the files that get it added, as text_join() writes them */
	const char *variables[3]; /* those of a struct mask_variables, separated by spaces */
};

struct event_message {
	struct event event;
	struct facts facts;
	pid_t tid;
	uint64_t pending;     /* not 0 if a result_message with this number will follow */
	uint64_t flow;	      /* not 0 if that flow's traffic is this event's from now on */
	const char *no_stack; /* why none was taken, should the call be flagged */
};

struct result_message {
	uint64_t pending;
	int result;
	int64_t seq; /* filled in by the recorder */
};

struct started_message {
	int64_t program;
	enum start_state state;
};

struct limit_message {
	const char *summary;
};

struct ended_message {
	int64_t time;
	int status;
};

/* The recorder answers with a struct sync_reply once all before it is written. */
struct sync_message {
	int reply;   /* a socket for that; -1 for the channel itself */
	bool closes; /* the record is complete */
};

/*
 * A call that has not been answered yet, with files for the recorder to read before the call goes
 * on. Each is -1 unless it is of use. The recorder answers with a struct advice.
 */
struct preview_message {
	struct event_message call;
	int program;
	int renamed;
	int replaced;
};

/* An executable file that a thread has mapped. A stack_message follows the last. */
struct module_message {
	const char *path;
	uint64_t start;
	uint64_t end;
	int file;
};

struct stack_message {
	struct user_regs_struct registers;
	uint64_t start; /* the address of the memory's first byte */
	int memory;	/* a memfd with the top of the stack */
};

/*
 * The recorder writes a changed copy of one file into another, and answers with an enum
 * copy_result.
 */
struct copy_message {
	enum copy_kind {
		COPY_MASKED,
		COPY_UNLESS_SECRET, /* as it is, or not at all */
		COPY_FOR_SESSION,   /* it names the session's cache in place of the user's */
		COPY_FOR_USER,	    /* the reverse */
		COPY_OWN_LINES,	    /* only those that name this project */
		COPY_NONE, /* it only fails if the file looks like some tool's credentials */
	} kind;
	int from;
	int to;
	const char *path; /* may be NULL */
};

enum copy_result {
	COPY_FAILED,
	COPY_IS_SAME,
	COPY_DIFFERS,
};

/* Two versions of a file that runs later. The recorder answers with a struct review. */
struct save_message {
	const char *path;
	enum part_kind part;
	int before; /* -1 if it cannot be read */
	int after;

	/* The session has ended, and the recorder makes a finding of any objection. */
	bool is_final;
	mode_t type; /* 0 if it is gone */
	bool has_other_names;
};

/* Whether a commit from before the session has @content at @path. The answer is one byte, 1 or 0.
 */
struct committed_message {
	const char *path; /* its names below the project, or else all of them */
	int content;
	bool is_symlink;
};

/* A file in which the session writes an agent's transcript. */
struct transcript_message {
	const char *path;
	int64_t program;
};

enum {
	LONGEST_TOLD_LINE = 4096, /* PIPE_BUF, so that it is written in one piece */
};

/* A process exits with a failure. The recorder answers with a line for its stderr, or nothing. */
struct failed_message {
	int64_t process;
};

struct frame_message {
	int64_t finding;
	struct frame frame;
};

enum {
	MOST_DNS_LISTENERS = 256,
};

/* A socket on which queries for @server arrive. It replaces the one that had its slot. */
struct dns_listener_message {
	int socket;
	unsigned slot;
	int type;
	struct sockaddr_storage server;
	socklen_t server_length;
};

/*
 * The monitor answers a question with one byte, an enum dns_verdict. It acknowledges addresses by
 * closing the conversation.
 */
struct dns_message {
	int type;
	struct ip server;
	struct ip listener;
	struct ip client;
	int client_port;
	const char *name;  /* NULL if the bytes are no query */
	struct ip address; /* that the name has, or that a reverse lookup asks about */
	int is_reverse;
};

enum dns_verdict {
	DNS_DROP, /* the sender is no part of the session */
	DNS_REFUSE,
	DNS_FORWARD,
};

enum {
	STACK_UNWANTED,
	STACK_WANTED,
	STACK_OVER_RATE,
};

struct advice {
	uint8_t stack;
	uint8_t adds_command;
};

/* The first is sent unasked, once the record has been created. */
struct sync_reply {
	int failed;
	int closed;
	struct error error;
};

/* What the user is told when one of our processes has died. */
#define HINT_INCOMPLETE "the record is incomplete, but holds all up to its last second"

/* From the monitor to the foreground. */
struct status_message {
	enum {
		STATUS_WARNING,
		STATUS_READY, /* the command starts when the foreground answers */
		STATUS_STOPPED,
		STATUS_CONTINUED,
		STATUS_ENDED,
	} kind;
	int status;
	int exec_error;
	int leftovers;
	bool is_stuck;	    /* a thread waits in a file system, so the monitor may never be gone */
	bool relay_goes_on; /* it still has bytes of the command's to send */
	bool failed;	    /* error says how */
	struct error error;
};

/* From the foreground to the monitor. */
struct signal_message {
	int signal;
	bool to_job; /* the foreground's whole process group got it */
};
