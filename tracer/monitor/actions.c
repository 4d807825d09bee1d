#include "tracer/monitor/actions.h"

/* Where `run` continues a call, a comment says why that is safe. NULL fails the call. */
/* clang-format off */
const struct action_row action_table[ACT_COUNT] = {
	[ACT_UNKNOWN]         = { decode_nothing, judge_unknown, NULL, broker_continue },
	[ACT_OPEN]            = { decode_open, judge_open, broker_open, broker_continue },
	/* A chdir gives nothing: each later path is resolved from where it really is. */
	[ACT_CHDIR]           = { decode_chdir, judge_harmless, broker_continue, broker_continue },
	/* An exec cannot be brokered. Landlock limits it, and ACT_STARTED checks what ran. */
	[ACT_EXEC]            = { decode_exec, judge_exec, broker_continue, broker_continue },
	[ACT_STARTED]         = { decode_started, judge_started, broker_continue, broker_continue },
	[ACT_CLOSED]          = { decode_closed, judge_create, broker_save, broker_continue },
	[ACT_MKDIR]           = { decode_create, judge_create, broker_create, broker_continue },
	[ACT_MKNOD]           = { decode_create, judge_create, broker_create, broker_continue },
	[ACT_SYMLINK]         = { decode_create, judge_create, broker_create, broker_continue },
	[ACT_UNLINK]          = { decode_unlink, judge_unlink, broker_unlink, broker_continue },
	[ACT_RENAME]          = { decode_rename, judge_rename, broker_rename, broker_continue },
	[ACT_LINK]            = { decode_link, judge_link, broker_link, broker_continue },
	[ACT_TRUNCATE]        = { decode_attribute, judge_attribute, broker_attribute, broker_continue },
	[ACT_CHMOD]           = { decode_attribute, judge_attribute, broker_attribute, broker_continue },
	[ACT_CHOWN]           = { decode_attribute, judge_attribute, broker_attribute, broker_continue },
	[ACT_UTIME]           = { decode_attribute, judge_attribute, broker_attribute, broker_continue },
	[ACT_SETXATTR]        = { decode_attribute, judge_attribute, broker_attribute, broker_continue },
	[ACT_REMOVEXATTR]     = { decode_attribute, judge_attribute, broker_attribute, broker_continue },
	[ACT_GETXATTR]        = { decode_getxattr, judge_watch_or_getxattr, broker_getxattr, broker_continue },
	[ACT_WATCH]           = { decode_watch, judge_watch_or_getxattr, broker_watch, broker_continue },
	/* Whoever holds the master has the terminal. */
	[ACT_TERMINAL_PEER]   = { decode_nothing, judge_harmless, broker_terminal_peer, broker_continue },
	/* Getting an object's id gives nothing; each use of it is judged. */
	[ACT_IPC_GET]         = { decode_nothing, judge_harmless, broker_ipc_get, broker_continue },
	[ACT_IPC_USE]         = { decode_nothing, judge_ipc_use, broker_ipc_use, broker_continue },
	/* All that is left of 32-bit x86's ipc is shmdt, which only lets go. */
	[ACT_IPC_OTHER]       = { decode_nothing, judge_harmless, broker_continue, broker_continue },
	[ACT_SOCKET]          = { decode_nothing, judge_socket, broker_socket, broker_continue },
	/* The option's number is in a register. A socketcall's is not, so the broker makes that. */
	[ACT_SOCKET_OPTION]   = { decode_nothing, judge_socket_option, broker_socket_option, broker_continue },
	[ACT_CONNECT]         = { decode_connect, judge_connect, broker_connect, broker_relay },
	[ACT_SEND]            = { decode_send, judge_connect, broker_send, broker_relay },
	[ACT_BIND]            = { decode_bind, judge_listen, broker_bind, broker_continue },
	[ACT_LISTEN]          = { decode_listen, judge_listen, broker_listen, broker_continue },
	/* Receiving reaches nobody. */
	[ACT_RECEIVE]         = { decode_nothing, judge_harmless, broker_dns_reply, broker_dns_reply },
	[ACT_PEER_NAME]       = { decode_nothing, judge_harmless, broker_peer_name, broker_peer_name },
	[ACT_REQUEST]         = { decode_request, judge_request, broker_continue, broker_continue },
	[ACT_DNS_QUESTION]    = { decode_dns_question, judge_dns_question, broker_continue, broker_continue },
	/* The judge allows no mount. */
	[ACT_MOUNT]           = { decode_mount, judge_sandbox, NULL, broker_continue },
	/* clone's flags are in a register. clone3's are not, and under `run` the filter fails it. */
	[ACT_NAMESPACE]       = { decode_namespace, judge_sandbox, broker_continue, broker_continue },
	/* Landlock refuses whichever process outside the session it comes to name. */
	[ACT_INSPECT]         = { decode_target, judge_inspect, broker_continue, broker_continue },
	[ACT_SIGNAL]          = { decode_target, judge_signal, broker_signal, broker_continue },
	/* These concern only the caller itself. */
	[ACT_RESTART_REPAIR]  = { decode_nothing, judge_harmless, repair_restart, repair_restart },
	[ACT_DUMPABLE_REPAIR] = { decode_nothing, judge_harmless, repair_dumpable, repair_dumpable },
	[ACT_FIRST_CALL]      = { decode_nothing, judge_harmless, broker_continue, broker_continue },
	[ACT_EXIT]            = { decode_nothing, judge_harmless, broker_exit, broker_continue },
};
/* clang-format on */
