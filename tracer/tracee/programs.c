#include "tracer/tracee/programs.h"

#include <elf.h>
#include <signal.h>

#include "agenttrace/common/path.h"
#include "tracer/decode/call.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/proc.h"
#include "tracer/tracee/tasks.h"

enum {
	RECENT_SLOTS = 4096,
	RANDOM_BYTES = 16,
};

/* What every exec changes and no fork does. */
struct fingerprint {
	uint64_t layout; /* a hash of the auxiliary vector */
	uint8_t random[RANDOM_BYTES];
};

struct attempt {
	pid_t tid;
	struct program *program;
	struct fingerprint before;
};

struct programs {
	struct queue *queue;
	int64_t last_id;
	/* By layout, to recognise a forked child even if its parent has gone or moved on. */
	struct recent {
		uint64_t layout;
		struct program *program;
	} recent[RECENT_SLOTS];
};

struct programs *programs_new(struct queue *queue)
{
	struct programs *programs = g_new0(struct programs, 1);

	programs->queue = queue;
	return programs;
}

static void program_clear(void *data)
{
	struct program *program = data;

	g_free(program->exe);
	g_free(program->name);
	g_free(program->purpose.script);
}

void program_unref(struct program *program)
{
	if (program)
		g_rc_box_release_full(program, program_clear);
}

static void program_assign(struct program **slot, struct program *program)
{
	struct program *old = *slot;

	*slot = program ? g_rc_box_acquire(program) : NULL;
	program_unref(old);
}

static void attempt_free(void *data)
{
	struct attempt *attempt = data;

	program_unref(attempt->program);
	g_free(attempt);
}

void programs_forget(struct process *process)
{
	g_slist_free_full(g_steal_pointer(&process->attempts), attempt_free);
	program_assign(&process->program, NULL);
}

static struct fingerprint take_fingerprint(const struct request *req)
{
	struct fingerprint print = { 0 };
	uint8_t vector[1024];
	ssize_t length = proc_read(req->tid, "auxv", vector, sizeof(vector));
	size_t word = req->word_size;

	for (size_t at = 0; (ssize_t)(at + 2 * word) <= length; at += 2 * word) {
		uint64_t type = 0, value = 0;

		memcpy(&type, vector + at, word);
		memcpy(&value, vector + at + word, word);
		print.layout = (print.layout ^ value ^ print.layout >> 29) * 0x9e3779b97f4a7c15;
		if (type == AT_RANDOM)
			tracee_read(req->tid, value, print.random, sizeof(print.random));
	}
	return print;
}

static struct recent *recent_slot(struct programs *programs, const struct fingerprint *print)
{
	return &programs->recent[(print->layout >> 32) % RECENT_SLOTS];
}

static void settle(struct programs *programs, struct process *process, struct program *program,
		   const struct fingerprint *print)
{
	struct recent *slot = recent_slot(programs, print);

	program_assign(&process->program, program);
	program_assign(&slot->program, program);
	slot->layout = print->layout;
}

/* A program that we did not see asked for: its path was swapped, or binfmt_misc stepped in. */
static struct program *describe_running(struct programs *programs, const struct request *req,
					const struct stat *exe, int64_t parent)
{
	g_autofree char *link = g_strdup_printf("%d/exe", req->tid);
	struct program *program = g_rc_box_new0(struct program);
	char line[4096] = "";
	ssize_t length = proc_read(req->tid, "cmdline", line, sizeof(line) - 1);
	g_autoptr(GPtrArray) argv = g_ptr_array_new();

	for (char *word = line; word < line + length; word += strlen(word) + 1)
		g_ptr_array_add(argv, word);
	g_ptr_array_add(argv, NULL);
	program->id = ++programs->last_id;
	program->exe = path_read_link(proc_root(), link) ?: g_strdup("?");
	program->name = g_strdup(path_name(program->exe));
	program->device = exe->st_dev;
	program->inode = exe->st_ino;
	queue_program(programs->queue,
		      &(struct program_row){ program->id, req->process->id, parent,
					     g_get_real_time(), START_SEEN, program->exe,
					     program->name, (char **)argv->pdata });
	return program;
}

static bool is_file(const struct program *program, const struct stat *exe)
{
	/* A program that we may not read is closed to us once it runs. Take it at its word. */
	return program &&
	       (!exe->st_ino || (program->device == exe->st_dev && program->inode == exe->st_ino));
}

/* Returns the attempt that started what now runs, and drops all whose outcome is known. */
static struct program *conclude_attempts(struct programs *programs, struct request *req,
					 const struct fingerprint *now, const struct stat *exe,
					 bool *ret_replaced)
{
	struct process *process = req->process;
	struct program *started = NULL;

	for (GSList **link = &process->attempts; *link;) {
		struct attempt *attempt = (*link)->data;
		bool replaced = memcmp(&attempt->before, now, sizeof(*now)) != 0;

		/* Another thread's exec may be under way. If that thread is gone, it is over. */
		if (attempt->tid != req->tid &&
		    (tgkill(process->pid, attempt->tid, 0) == 0 || !request_is_pending(req))) {
			link = &(*link)->next;
			continue;
		}

		bool won = replaced && !started && is_file(attempt->program, exe);

		queue_started(programs->queue, attempt->program->id,
			      won ? START_SEEN : START_FAILED);
		if (won)
			started = g_steal_pointer(&attempt->program);
		*ret_replaced |= replaced;
		*link = g_slist_delete_link(*link, *link);
		attempt_free(attempt);
	}
	return started;
}

/* For a process's first call: it runs what the process that forked it ran then. */
static struct program *inherit(struct programs *programs, const struct request *req,
			       const struct fingerprint *now, const struct stat *exe)
{
	const struct recent *slot = recent_slot(programs, now);
	const struct process *parent = tasks_peek(req->session->tasks, req->process->parent_pid);

	if (slot->layout == now->layout && is_file(slot->program, exe))
		return slot->program;
	if (parent && parent->attempts) {
		const struct attempt *attempt = parent->attempts->data;

		if (attempt->before.layout != now->layout && is_file(attempt->program, exe))
			return attempt->program;
	}
	return parent ? parent->program : NULL;
}

void programs_identify(struct programs *programs, struct request *req)
{
	struct process *process = req->process;
	struct stat exe = { 0 };
	bool replaced = false;

	/* Until its first exec the command's process is a copy of us. */
	if (process->id == 1)
		process->identified = true;
	if (process->identified && !process->attempts)
		return;

	struct fingerprint now = take_fingerprint(req);

	if (proc_stat(req->tid, "exe", &exe) == -ENOENT)
		return;

	struct program *started = conclude_attempts(programs, req, &now, &exe, &replaced);

	if (!process->identified)
		program_assign(&process->program, inherit(programs, req, &now, &exe));
	if (!started && (process->program || replaced || !process->identified) &&
	    !is_file(process->program, &exe))
		started = describe_running(programs, req, &exe,
					   process->program ? process->program->id : 0);
	if (started) {
		settle(programs, process, started, &now);
		process->hidden = false;
		program_unref(started);
	}
	process->identified = true;
	req->fresh = process->program != NULL;
}

void programs_expect(struct programs *programs, struct request *req)
{
	const struct program *caller = req->process->program;
	const struct resolved_path *mapped = exec_mapped_file(req);
	struct program *program = g_rc_box_new0(struct program);
	const char *given = req->event.raw_path;
	bool nameless = !given || !*given || g_str_has_prefix(given, "/proc/");

	program->id = ++programs->last_id;
	program->exe = g_strdup(req->at.path ?: "?");
	if (caller && (caller->through_env || (nameless && streq(caller->exe, program->exe))))
		program->name = g_strdup(caller->name);
	else
		program->name = g_strdup(path_name(nameless ? program->exe : given));
	program->device = mapped->st.st_dev;
	program->inode = mapped->st.st_ino;
	program->through_env = mapped != &req->at && streq(path_name(mapped->path), "env");
	req->exec.program = program;
	req->event.started = program->id;

	/* Even an exec that we expect to fail: another thread may yet change its path. */
	struct attempt *attempt = g_new0(struct attempt, 1);

	*attempt = (struct attempt){ req->tid, g_rc_box_acquire(program), take_fingerprint(req) };
	req->process->attempts = g_slist_prepend(req->process->attempts, attempt);
}

void programs_record(struct programs *programs, struct request *req)
{
	const struct program *program = req->exec.program;

	queue_program(programs->queue,
		      &(struct program_row){
			      .id = program->id,
			      .process = req->event.process,
			      .parent = req->event.program,
			      .time = req->event.time,
			      .state = event_succeeded(&req->event) ? START_UNKNOWN : START_FAILED,
			      .exe = program->exe,
			      .name = program->name,
			      .argv = req->exec.argv ?: (char *[]){ NULL },
		      });
}
