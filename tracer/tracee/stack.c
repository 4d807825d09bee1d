#include "tracer/tracee/stack.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "tracer/recorder/unwind.h"
#include "tracer/transport/notify.h"

enum {
	STOP_POLLS = 10000,
	POLL_MICROSECONDS = 100,
};

struct job {
	int listener;
	uint64_t id;
	pid_t tid;
	struct stack *stack;
	bool answered;
};

/*
 * Sets the frame's module, and its offset unless it has a function, from a text like
 * /proc/PID/maps.
 */
static void locate(struct stack *stack, const char *maps, uint64_t address, struct frame *frame)
{
	for (const char *line = maps; line && *line;
	     line = strchrnul(line, '\n'), line += *line != '\0') {
		char *at;
		uint64_t start = strtoull(line, &at, 16), end = strtoull(at + 1, &at, 16);

		if (address < start || address >= end)
			continue;

		uint64_t file_offset = strtoull(at + strlen(" rwxp "), NULL, 16);
		size_t length = strcspn(line, "\n"), name = strcspn(line, "/[\n");

		if (name < length)
			frame->module = g_string_chunk_insert_len(stack->strings, line + name,
								  (gssize)(length - name));
		if (!frame->function)
			frame->offset = (int64_t)(address - start + file_offset);
		return;
	}
}

static void unwind(pid_t tid, struct stack *stack)
{
	g_autofree char *maps_path = g_strdup_printf("/proc/%d/maps", tid);
	g_autofree char *maps = NULL;
	struct unwound_frame frames[MOST_FRAMES];
	size_t count = unwind_thread(tid, frames);

	g_file_get_contents(maps_path, &maps, NULL, NULL);
	for (const struct unwound_frame *found = frames; found < frames + count; found++) {
		struct frame frame = { .offset = (int64_t)found->offset };

		if (*found->function)
			frame.function = g_string_chunk_insert(stack->strings, found->function);
		locate(stack, maps, found->address, &frame);
		g_array_append_val(stack->frames, frame);
	}
}

/*
 * Returns the stop's code, or -1. It reaps nothing: the thread's exit status is not ours to take.
 */
static int await_stop(pid_t tid)
{
	for (int i = 0; i < STOP_POLLS; i++, g_usleep(POLL_MICROSECONDS)) {
		siginfo_t info = { 0 };

		if (waitid(P_PID, (id_t)tid, &info,
			   WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
			return -1;
		if (info.si_pid)
			return info.si_code == CLD_TRAPPED ? info.si_status : -1;
	}
	return -1;
}

static void *trace(void *data)
{
	struct job *job = data;

	if (ptrace(PTRACE_SEIZE, job->tid, 0, 0) < 0) {
		job->stack->problem = "ptrace is not allowed here, or a debugger is attached";
		return NULL;
	}
	/* Without the pending stop, the kernel would hand our answer to the program as an errno. */
	if (ptrace(PTRACE_INTERRUPT, job->tid, 0, 0) < 0)
		return NULL;
	job->answered = true;
	notify_return(job->listener, job->id, -KERNEL_ERESTARTNOINTR);

	int stop = await_stop(job->tid);

	if (stop < 0)
		return NULL;
	unwind(job->tid, job->stack);
	/* If it stopped for a signal before it did for us, that signal is still due. */
	ptrace(PTRACE_DETACH, job->tid, 0, (long)(stop >> 8 ? 0 : stop));
	return NULL;
}

bool stack_take(int listener, uint64_t id, pid_t tid, struct stack **ret)
{
	struct job job = { listener, id, tid, g_new0(struct stack, 1) };
	pthread_t thread;

	job.stack->frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
	job.stack->strings = g_string_chunk_new(1024);
	/* On a thread of its own, whose end lets go of the tracee whatever went wrong. */
	if (pthread_create(&thread, NULL, trace, &job) == 0)
		pthread_join(thread, NULL);
	if (!job.stack->frames->len && !job.stack->problem)
		job.stack->problem = "it could not be unwound";
	*ret = job.stack;
	return job.answered;
}

void stack_free(struct stack *stack)
{
	g_string_chunk_free(stack->strings);
	g_array_unref(stack->frames);
	g_free(stack);
}
