#include "tracer/tracee/stack.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>

#include "agenttrace/common/path.h"
#include "tracer/tracee/descriptor.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/proc.h"
#include "tracer/transport/wire.h"

#ifdef __x86_64__
#define STACK_POINTER rsp
#else
#define STACK_POINTER sp
#endif

enum {
	STOP_POLLS = 10000,
	POLL_MICROSECONDS = 100,
	STACK_BYTES = 1 << 20,
	MOST_MODULES = 512,
};

struct capture {
	const struct caller *caller;
	int conversation;
	bool answered;
};

static void send_module(int conversation, pid_t tid, struct module_message *module)
{
	/*
	 * In a mount namespace of its own, the path is from the thread's root. After a chroot it is
	 * from ours.
	 */
	AUTO_CLOSE int root = proc_open(tid, "root", O_PATH);
	int theirs = open_without_symlinks(root, module->path, O_PATH, 0, RESOLVE_IN_ROOT);
	AUTO_CLOSE int file =
		theirs >= 0 ? theirs : open_without_symlinks(AT_FDCWD, module->path, O_PATH, 0, 0);
	struct stat st;

	/* The name may stand for a FIFO or a device by now. */
	module->file = fstat(file, &st) == 0 && S_ISREG(st.st_mode)
			       ? open(descriptor_link(file).path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
			       : -1;
	wire_send(conversation, MESSAGE_MODULE, module);
	close_fd(&module->file);
}

/* A module is a run of mappings of one file, of which at least one is executable. */
static void send_modules(int conversation, pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", tid);
	g_autofree char *maps = NULL;
	struct module_message module = { 0 };
	bool is_code = false;
	int count = 0;

	g_file_get_contents(path, &maps, NULL, NULL);
	for (char *rest = maps, *line; count < MOST_MODULES && (line = strsep(&rest, "\n"));) {
		char *name = strchr(line, '/'), *at;

		if (*line && !name)
			continue;
		if (!streq(name, module.path)) {
			if (is_code)
				send_module(conversation, tid, &module);
			count += is_code;
			module = (struct module_message){ name, strtoull(line, NULL, 16) };
			is_code = false;
		}
		if (name) {
			module.end = strtoull(strchr(line, '-') + 1, &at, 16);
			is_code |= at[strlen(" rw")] == 'x';
		}
	}
}

static void send_stack(int conversation, pid_t tid)
{
	struct stack_message stack = { .memory = memfd_create("stack", MFD_CLOEXEC) };
	struct iovec registers = { &stack.registers, sizeof(stack.registers) };
	char page[4096];

	if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &registers) == 0) {
		stack.start = stack.registers.STACK_POINTER & ~(sizeof(page) - 1);
		for (size_t at = 0; at < STACK_BYTES; at += sizeof(page))
			if (tracee_read(tid, stack.start + at, page, sizeof(page)) < 0 ||
			    write(stack.memory, page, sizeof(page)) < 0)
				break;
		send_modules(conversation, tid);
		if (wire_send(conversation, MESSAGE_STACK, &stack) == 0)
			recv(conversation, page, 1, 0);
	}
	close_fd(&stack.memory);
}

/*
 * The main thread reaps all children, and may take this stop's status too. So we do not wait for
 * it, but ask something that only a stopped thread answers.
 */
static bool await_stop(const struct caller *caller, siginfo_t *ret)
{
	for (int i = 0; i < STOP_POLLS && tgkill(caller->pid, caller->tid, 0) == 0; i++) {
		if (ptrace(PTRACE_GETSIGINFO, caller->tid, 0, ret) == 0)
			return true;
		g_usleep(POLL_MICROSECONDS);
	}
	return false;
}

static void *trace(void *data)
{
	struct capture *capture = data;
	const struct caller *caller = capture->caller;
	siginfo_t stop;

	/* Without the pending stop, the kernel would hand our answer to the program as an errno. */
	if (ptrace(PTRACE_SEIZE, caller->tid, 0, 0) < 0 || !caller_is_waiting(caller) ||
	    ptrace(PTRACE_INTERRUPT, caller->tid, 0, 0) < 0)
		return NULL;
	capture->answered = true;
	notify_return(caller->listener, caller->id, -KERNEL_ERESTARTNOINTR);
	if (!await_stop(caller, &stop))
		return NULL;
	send_stack(capture->conversation, caller->tid);
	/* If it stopped for a signal before it did for us, that signal is still due. */
	ptrace(PTRACE_DETACH, caller->tid, 0,
	       (long)(stop.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : stop.si_signo));
	return NULL;
}

bool stack_send(const struct caller *caller, int conversation)
{
	struct capture capture = { caller, conversation };
	pthread_t thread;

	/* On a thread of its own, whose end lets go of the tracee whatever went wrong. */
	if (pthread_create(&thread, NULL, trace, &capture) == 0)
		pthread_join(thread, NULL);
	return capture.answered;
}
