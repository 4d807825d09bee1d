#include "agenttrace/common/confine.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "agenttrace/common/landlock_abi.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#include <sanitizer/common_interface_defs.h>

/* Asking for the log's path opens it. A child of a confined process must not try that again. */
static void open_sanitizer_log(void)
{
	static bool is_open;

	if (!is_open)
		__sanitizer_get_report_path();
	is_open = true;
}
#else
#define open_sanitizer_log()
#endif

/* clang-format off */
static const struct allowed_call runtime_calls[] = {
	/* memory */
	ALLOW(brk), ALLOW(mmap), ALLOW(munmap), ALLOW(mremap), ALLOW(mprotect), ALLOW(madvise),
	/* time */
	ALLOW(clock_gettime), ALLOW(gettimeofday), ALLOW(clock_nanosleep), ALLOW(nanosleep),
	/* threads; clone3 fails, and the C library then uses clone, whose flags we can see */
	{ SCMP_SYS(clone), { 0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD } },
	ALLOW(futex), ALLOW(set_robust_list), ALLOW(rseq), ALLOW(sched_yield),
	ALLOW(sched_getaffinity), ALLOW(getcpu), ALLOW(gettid), ALLOW(getpid), ALLOW(geteuid),
	ALLOW(getrandom), ALLOW_IF(prctl, 0, PR_SET_NAME), ALLOW(exit), ALLOW(exit_group),
	/* our own signals */
	ALLOW(rt_sigaction), ALLOW(rt_sigprocmask), ALLOW(rt_sigreturn), ALLOW(sigaltstack),
	ALLOW(restart_syscall),
	/* descriptors that we have */
	ALLOW(read), ALLOW(write), ALLOW(pread64), ALLOW(lseek), ALLOW(close), ALLOW(fstat),
	ALLOW(newfstatat), ALLOW(poll), ALLOW(ppoll),
};
/* clang-format on */

static int allow_all(scmp_filter_ctx filter, const struct allowed_call *calls, size_t count)
{
	int r = 0;

	/* A negative number stands for a call that this architecture lacks. */
	for (const struct allowed_call *call = calls; r == 0 && call < calls + count; call++)
		if (call->number >= 0)
			r = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, call->number,
						   call->when.op != 0, &call->when);
	return r;
}

int confine_calls(const struct allowed_call *calls, size_t count, struct error *err)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int r = filter ? seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1) : -ENOMEM;

	open_sanitizer_log();
	r = r ?: allow_all(filter, runtime_calls, G_N_ELEMENTS(runtime_calls));
	r = r ?: allow_all(filter, calls, count);
	r = r ?: seccomp_load(filter);
	seccomp_release(filter);
	return r < 0 ? error_errno(err, r, "cannot confine agenttrace itself with seccomp") : 0;
}

static int grant_if_there(int ruleset, const char *directory, uint64_t rights)
{
	AUTO_CLOSE int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? 0 : landlock_grant(ruleset, fd, rights);
}

int confine_files(const char *writable, const char *const *readable, struct error *err)
{
	int abi = landlock_version();

	open_sanitizer_log();
	if (abi < ABI_OLDEST)
		return 0;

	AUTO_CLOSE int ruleset = landlock_new_ruleset(abi, NET_BIND_TCP);
	int r = MIN(ruleset, 0) ?: or_errno(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));

	if (r == 0 && writable)
		r = grant_if_there(ruleset, writable,
				   FS_READING | LANDLOCK_ACCESS_FS_WRITE_FILE |
					   LANDLOCK_ACCESS_FS_MAKE_REG |
					   LANDLOCK_ACCESS_FS_REMOVE_FILE |
					   (abi >= ABI_TRUNCATE ? FS_TRUNCATE : 0));
	for (; r == 0 && readable && *readable; readable++)
		r = grant_if_there(ruleset, *readable, FS_READING);
	r = r ?: landlock_apply(ruleset);
	return r < 0 ? error_errno(err, r, "cannot confine agenttrace itself with Landlock") : 0;
}

void confine_detach(const char *name)
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct rlimit files;

	prctl(PR_SET_DUMPABLE, 0);
	prctl(PR_SET_NAME, name);
	setsid();
	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
	if (!g_getenv("AGENTTRACE_DEBUG"))
		dup2(nothing, STDERR_FILENO);
	umask(077);
	if (chdir("/") == 0 && getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

int confine_drop_capabilities(struct error *err)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	/* Without no_new_privs, root would get them back at its next exec. */
	if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return error_errno(err, -errno, "cannot give up capabilities");
	return 0;
}

static int compare_fds(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

void confine_close_others(int *kept, size_t count)
{
	int next = STDERR_FILENO + 1;

	qsort(kept, count, sizeof(*kept), compare_fds);
	for (size_t i = 0; i < count; i++) {
		if (kept[i] > next)
			close_range((unsigned)next, (unsigned)kept[i] - 1, 0);
		next = MAX(next, kept[i] + 1);
	}
	close_range((unsigned)next, ~0U, 0);
}
