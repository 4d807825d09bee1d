#include "tracer/recorder/unwind.h"

#include <fcntl.h>
#include <libunwind-ptrace.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "tracer/tracee/proc.h"

enum {
	REGISTER_COUNT = 34, /* the general ones of arm64, which has the most */
	LONGEST_SECONDS = 3,
};

/* The child is no ptracer, so it gets the thread's registers and memory from us. */
static unw_word_t registers[REGISTER_COUNT];
static int memory;

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes,
			 void *context)
{
	if (writes || number < 0 || number >= REGISTER_COUNT)
		return -UNW_EBADREG;
	*value = registers[number];
	return 0;
}

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
		       void *context)
{
	if (writes || pread(memory, value, sizeof(*value), (off_t)address) != sizeof(*value))
		return -UNW_EINVAL;
	return 0;
}

static int confine_to_reading(void)
{
	static const int calls[] = {
		SCMP_SYS(read),	      SCMP_SYS(pread64), SCMP_SYS(lseek),
		SCMP_SYS(close),      SCMP_SYS(fstat),	 SCMP_SYS(newfstatat),
		SCMP_SYS(brk),	      SCMP_SYS(mmap),	 SCMP_SYS(munmap),
		SCMP_SYS(mincore),    SCMP_SYS(madvise), SCMP_SYS(rt_sigprocmask),
		SCMP_SYS(exit_group),
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
				 SCMP_A2_32(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, 0));

	FOR_EACH(call, calls)
		r = r ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, *call, 0);
	return r ?: seccomp_load(filter);
}

/* In a stripped file libunwind gives the nearest symbol before, which is another function's. */
static void name_frame(unw_cursor_t *cursor, struct unwound_frame *frame)
{
	unw_word_t offset = 0;
	unw_proc_info_t function;
	int r = unw_get_proc_name(cursor, frame->function, sizeof(frame->function), &offset);

	/* The second means that a long name was cut short. */
	if ((r != 0 && r != -UNW_ENOMEM) ||
	    (unw_get_proc_info(cursor, &function) == 0 && function.end_ip > function.start_ip + 1 &&
	     frame->address - offset < function.start_ip))
		frame->function[0] = '\0';
	frame->offset = offset;
}

static G_NORETURN void unwind_in_child(void *context, struct unwound_frame *frames)
{
	unw_accessors_t accessors = _UPT_accessors;
	unw_cursor_t cursor;
	sigset_t none;

	accessors.access_reg = read_register;
	accessors.access_mem = read_memory;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGALRM, SIG_DFL);
	alarm(LONGEST_SECONDS);
	close_range(0, (unsigned)memory - 1, 0);
	close_range((unsigned)memory + 1, ~0U, 0);

	unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
	bool more =
		space && confine_to_reading() == 0 && unw_init_remote(&cursor, space, context) == 0;

	for (size_t i = 0; more && i < MOST_FRAMES; i++) {
		unw_word_t address = 0;

		unw_get_reg(&cursor, UNW_REG_IP, &address);
		frames[i].address = address;
		name_frame(&cursor, &frames[i]);
		more = unw_step(&cursor) > 0;
	}
	_exit(0);
}

size_t unwind_thread(pid_t tid, struct unwound_frame ret[MOST_FRAMES])
{
	size_t size = MOST_FRAMES * sizeof(*ret), count = 0;
	struct unwound_frame *shared =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		return 0;

	void *context = _UPT_create(tid);

	memory = proc_open(tid, "mem", O_RDONLY);
	for (int i = 0; context && i < REGISTER_COUNT; i++)
		_UPT_access_reg(NULL, i, &registers[i], false, context);

	pid_t child = context && memory >= 0 ? fork() : -1;

	if (child == 0)
		unwind_in_child(context, shared);
	if (child > 0)
		waitpid(child, NULL, 0);
	for (; count < MOST_FRAMES && shared[count].address; count++) {
		ret[count] = shared[count];
		ret[count].function[sizeof(ret->function) - 1] = '\0';
	}
	close_fd(&memory);
	g_clear_pointer(&context, _UPT_destroy);
	munmap(shared, size);
	return count;
}
