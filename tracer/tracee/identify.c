/*
 * Looking at a process can block, as its memory may be mapped from a slow file system. So that is
 * done under the process's own mutex, `identifying`. Its program and attempts change only under
 * both that and programs->lock, and can be read under either.
 */
#include "tracer/tracee/identify.h"

#include <elf.h>
#include <signal.h>

#include "agenttrace/common/path.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/proc.h"

enum {
	RECENT_SLOTS = 4096,
};

struct programs {
	struct outbox *outbox;
	atomic_int_least64_t last_id;
	GMutex lock;
	/* By layout, to recognise a forked child even if its parent has gone or moved on. */
	struct recent {
		uint64_t layout;
		struct program *program;
	} recent[RECENT_SLOTS];
};

/* What /proc shows of a process at one moment. */
struct snapshot {
	struct fingerprint print;
	struct stat exe;
};

struct programs *programs_new(struct outbox *outbox)
{
	struct programs *programs = g_new0(struct programs, 1);

	programs->outbox = outbox;
	return programs;
}

static void assign(struct program **slot, struct program *program)
{
	struct program *old = *slot;

	*slot = program_ref(program);
	program_unref(old);
}

static struct fingerprint take_fingerprint(const struct caller *caller)
{
	struct fingerprint print = { 0 };
	uint8_t vector[1024];
	ssize_t length = proc_read(caller->tid, "auxv", vector, sizeof(vector));
	size_t word = caller->word_size;

	for (size_t at = 0; (ssize_t)(at + 2 * word) <= length; at += 2 * word) {
		uint64_t type = 0, value = 0;

		memcpy(&type, vector + at, word);
		memcpy(&value, vector + at + word, word);
		print.layout = (print.layout ^ value ^ print.layout >> 29) * 0x9e3779b97f4a7c15;
		if (type == AT_RANDOM)
			tracee_read(caller->tid, value, print.random, sizeof(print.random));
	}
	return print;
}

static struct recent *recent_slot(struct programs *programs, const struct fingerprint *print)
{
	return &programs->recent[(print->layout >> 32) % RECENT_SLOTS];
}

static void set_program(struct programs *programs, struct process *process, struct program *program,
			const struct fingerprint *print)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&programs->lock);
	struct recent *slot = recent_slot(programs, print);

	assign(&process->program, program);
	assign(&slot->program, program);
	slot->layout = print->layout;
	process->hidden = false;
}

/* A program that we did not see asked for: its path was swapped, or binfmt_misc stepped in. */
static struct program *describe_running(struct programs *programs, const struct caller *caller,
					const struct stat *exe)
{
	const struct process *process = caller->process;
	g_autofree char *link = g_strdup_printf("%d/exe", caller->tid);
	char *path = path_read_link(proc_root(), link) ?: g_strdup("?");
	struct program *program = program_new(&(struct program){
		++programs->last_id, path, g_strdup(path_name(path)), exe->st_dev, exe->st_ino });
	char line[4096] = "";
	ssize_t length = proc_read(caller->tid, "cmdline", line, sizeof(line) - 1);
	g_autoptr(GPtrArray) argv = g_ptr_array_new();

	for (char *word = line; word < line + length; word += strlen(word) + 1)
		g_ptr_array_add(argv, word);
	g_ptr_array_add(argv, NULL);
	outbox_put(programs->outbox, MESSAGE_PROGRAM,
		   &(struct program_row){ program->id, process->id,
					  process->program ? process->program->id : 0,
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

/* Returns the program that an attempt started, and drops all attempts whose outcome is known. */
static struct program *conclude_attempts(struct programs *programs, const struct caller *caller,
					 const struct snapshot *now, bool *ret_replaced)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&programs->lock);
	struct program *started = NULL;

	for (GSList **link = &caller->process->attempts; *link;) {
		struct exec_attempt *attempt = (*link)->data;
		bool replaced = memcmp(&attempt->before, &now->print, sizeof(now->print)) != 0;

		/*
		 * Another thread's exec is under way for as long as that thread is there. And if an
		 * exec has killed the caller meanwhile, the snapshot is of the program before it.
		 */
		if ((attempt->tid != caller->tid && tgkill(caller->pid, attempt->tid, 0) == 0) ||
		    !caller_is_waiting(caller)) {
			link = &(*link)->next;
			continue;
		}

		bool won = replaced && !started && is_file(attempt->program, &now->exe);

		outbox_put(programs->outbox, MESSAGE_STARTED,
			   &(struct started_message){ attempt->program->id,
						      won ? START_SEEN : START_FAILED });
		if (won)
			started = g_steal_pointer(&attempt->program);
		*ret_replaced |= replaced;
		*link = g_slist_delete_link(*link, *link);
		exec_attempt_free(attempt);
	}
	return started;
}

/* For a process's first call: it runs what the process that forked it ran then. */
static void inherit(struct programs *programs, const struct caller *caller,
		    const struct snapshot *now)
{
	g_autoptr(Process) parent = tasks_peek(caller->tasks, caller->process->parent_pid);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&programs->lock);
	const struct recent *slot = recent_slot(programs, &now->print);
	const struct exec_attempt *attempt =
		parent && parent->attempts ? parent->attempts->data : NULL;
	struct program *program = parent ? parent->program : NULL;

	if (slot->layout == now->print.layout && is_file(slot->program, &now->exe))
		program = slot->program;
	else if (attempt && attempt->before.layout != now->print.layout &&
		 is_file(attempt->program, &now->exe))
		program = attempt->program;
	assign(&caller->process->program, program);
}

static void look_again(struct programs *programs, const struct caller *caller)
{
	struct process *process = caller->process;
	struct snapshot now = { take_fingerprint(caller) };
	bool replaced = false;

	if (proc_stat(caller->tid, "exe", &now.exe) == -ENOENT)
		return;

	struct program *started = conclude_attempts(programs, caller, &now, &replaced);

	if (!process->identified)
		inherit(programs, caller, &now);
	if (!started && (process->program || replaced || !process->identified) &&
	    !is_file(process->program, &now.exe))
		started = describe_running(programs, caller, &now.exe);
	if (started)
		set_program(programs, process, started, &now.print);
	program_unref(started);
	process->identified = true;
}

struct program *programs_identify(struct programs *programs, const struct caller *caller)
{
	struct process *process = caller->process;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&process->identifying);

	/* Until its first exec the command's process is a copy of agenttrace. */
	if (process->id == 1)
		process->identified = true;
	if (!process->identified || process->attempts)
		look_again(programs, caller);
	return program_ref(process->program);
}

void programs_expect(struct programs *programs, const struct caller *caller,
		     struct program *program)
{
	struct exec_attempt attempt = { caller->tid, program_ref(program),
					take_fingerprint(caller) };
	struct process *process = caller->process;
	g_autoptr(GMutexLocker) own = g_mutex_locker_new(&process->identifying);
	g_autoptr(GMutexLocker) shared = g_mutex_locker_new(&programs->lock);

	program->id = ++programs->last_id;
	process->attempts =
		g_slist_prepend(process->attempts, g_memdup2(&attempt, sizeof(attempt)));
}

bool programs_is_shared(struct programs *programs, const struct caller *caller, pid_t pid)
{
	g_autoptr(Process) other = tasks_peek(caller->tasks, pid);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&programs->lock);

	return other && other->program == caller->program;
}
