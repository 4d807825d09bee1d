#include "tracer/transport/messages.h"

#include <stddef.h>

#define AT(type, field) (offsetof(struct type, field) + 1)
#define EVENT(field) AT(event_message, event.field)
#define FACT(field) AT(event_message, facts.field)
#define EVENT_STRINGS                                                                              \
	EVENT(call), EVENT(path), EVENT(raw_path), EVENT(new_path), EVENT(links), EVENT(addr),     \
		EVENT(host), EVENT(detail), EVENT(missing.path), EVENT(missing.host),              \
		EVENT(reason), EVENT(exe), EVENT(name), FACT(caller.script), FACT(started.script), \
		FACT(runs_later), FACT(review_text), FACT(name), FACT(loaded), FACT(copy_of),      \
		FACT(preload), FACT(input), FACT(output), AT(event_message, no_stack)

_Static_assert(offsetof(struct preview_message, call) == 0, "it shares EVENT_STRINGS");

const struct message_layout message_layouts[MESSAGE_TYPE_COUNT] = {
	[MESSAGE_CONVERSATION] = { sizeof(struct conversation_message),
				   .fds = { AT(conversation_message, socket) } },
	[MESSAGE_SETUP] = { sizeof(struct setup_message),
			    .strings = { AT(setup_message, dirs.home),
					 AT(setup_message, dirs.project),
					 AT(setup_message, dirs.state),
					 AT(setup_message, dirs.config), AT(setup_message, record),
					 AT(setup_message, backups), AT(setup_message, profile),
					 AT(setup_message, tmpdir), AT(setup_message, preloads[0]),
					 AT(setup_message, preloads[1]) },
			    .list = { AT(setup_message, roles) } },
	[MESSAGE_RULE] = { sizeof(struct rule_message),
			   .strings = { AT(rule_message, rule.pattern),
					AT(rule_message, rule.reason),
					AT(rule_message, rule.only_in), AT(rule_message, rule.pack),
					AT(rule_message, rule.guards), AT(rule_message, glob),
					AT(rule_message, pinned) } },
	[MESSAGE_LANDLOCK_RULE] = { sizeof(struct landlock_rule),
				    .strings = { AT(landlock_rule, path) } },
	[MESSAGE_SENSITIVE] = { sizeof(struct sensitive_message),
				.strings = { AT(sensitive_message, glob) } },
	[MESSAGE_SESSION] = { sizeof(struct session_message),
			      .strings = { AT(session_message, info.id),
					   AT(session_message, info.mode),
					   AT(session_message, info.cwd),
					   AT(session_message, info.dirs.home),
					   AT(session_message, info.dirs.project),
					   AT(session_message, info.dirs.state),
					   AT(session_message, info.dirs.config),
					   AT(session_message, info.profile),
					   AT(session_message, info.kernel),
					   AT(session_message, record),
					   AT(session_message, variables[0]),
					   AT(session_message, variables[1]),
					   AT(session_message, variables[2]) },
			      .list = { AT(session_message, info.command) },
			      .fds = { AT(session_message, history) } },
	[MESSAGE_EVENT] = { sizeof(struct event_message), .strings = { EVENT_STRINGS } },
	[MESSAGE_RESULT] = { sizeof(struct result_message) },
	[MESSAGE_PROCESS] = { sizeof(struct process_row) },
	[MESSAGE_PROGRAM] = { sizeof(struct program_row),
			      .strings = { AT(program_row, exe), AT(program_row, name) },
			      .list = { AT(program_row, argv) } },
	[MESSAGE_STARTED] = { sizeof(struct started_message) },
	[MESSAGE_CHANGE] = { sizeof(struct change_row),
			     .strings = { AT(change_row, path), AT(change_row, state.target),
					  AT(change_row, why_not) } },
	[MESSAGE_ENDED] = { sizeof(struct ended_message) },
	[MESSAGE_SYNC] = { sizeof(struct sync_message), .fds = { AT(sync_message, reply) } },
	[MESSAGE_PREVIEW] = { sizeof(struct preview_message), .strings = { EVENT_STRINGS },
			      .fds = { AT(preview_message, program), AT(preview_message, renamed),
				       AT(preview_message, replaced) } },
	[MESSAGE_MODULE] = { sizeof(struct module_message), .strings = { AT(module_message, path) },
			     .fds = { AT(module_message, file) } },
	[MESSAGE_STACK] = { sizeof(struct stack_message), .fds = { AT(stack_message, memory) } },
	[MESSAGE_COPY] = { sizeof(struct copy_message),
			   .fds = { AT(copy_message, from), AT(copy_message, to) } },
	[MESSAGE_SAVE] = { sizeof(struct save_message), .strings = { AT(save_message, path) },
			   .fds = { AT(save_message, before), AT(save_message, after) } },
	[MESSAGE_COMMITTED] = { sizeof(struct committed_message),
				.strings = { AT(committed_message, path) },
				.fds = { AT(committed_message, content) } },
	[MESSAGE_FAILED] = { sizeof(struct failed_message) },
	[MESSAGE_FINDING] = { sizeof(struct finding_row),
			      .strings = { AT(finding_row, rule), AT(finding_row, summary),
					   AT(finding_row, no_stack) } },
	[MESSAGE_STEP] = { sizeof(struct step_row), .strings = { AT(step_row, note) } },
	[MESSAGE_FRAME] = { sizeof(struct frame_message),
			    .strings = { AT(frame_message, frame.function),
					 AT(frame_message, frame.module) } },
	[MESSAGE_DNS_LISTENER] = { sizeof(struct dns_listener_message),
				   .fds = { AT(dns_listener_message, socket) } },
	[MESSAGE_DNS_QUESTION] = { sizeof(struct dns_message),
				   .strings = { AT(dns_message, name) } },
	[MESSAGE_DNS_ADDRESS] = { sizeof(struct dns_message),
				  .strings = { AT(dns_message, name) } },
};
