#include "tracer/launch/filter.h"

#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "agenttrace/common/bpf.h"
#include "tracer/transport/syscalls.h"

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

#if defined(__x86_64__)
#define ARCH_32 SCMP_ARCH_X86
#elif defined(__aarch64__)
#define ARCH_32 SCMP_ARCH_ARM
#else
#error "agenttrace supports x86-64 and arm64"
#endif

enum {
	/* 32-bit Arm's calls for its caches and thread pointer, far above the table. */
	ARM_PRIVATE_FIRST = 0xf0001,
	ARM_PRIVATE_LAST = 0xf0006,
};

static bool is_wanted(const struct syscall_spec *row, enum trace_mode mode)
{
	/* A dry run judges the same calls, but the filter must not refuse on its own. */
	return !row->confining || mode == TRACE_RUN || (mode == TRACE_DRY_RUN && !row->refuse) ||
	       (mode == TRACE_LEARN && row->action == ACT_EXIT);
}

static int add_row(scmp_filter_ctx filter, const struct syscall_spec *row, enum trace_mode mode)
{
	int error = row->refuse ?: mode == TRACE_RUN ? row->refuse_confined : 0;
	uint32_t action = error ? SCMP_ACT_ERRNO((uint32_t)error) : SCMP_ACT_NOTIFY;
	int call = seccomp_syscall_resolve_name(row->name);
	unsigned arg = row->when.arg - 1U;
	int r = 0;

	switch (row->when.test) {
	case WHEN_NONZERO:
		return seccomp_rule_add(filter, action, call, 1, SCMP_CMP64(arg, SCMP_CMP_NE, 0));
	case WHEN_EQUAL:
		/* The kernel ignores an int's upper half, so we must too. */
		return seccomp_rule_add(
			filter, action, call, 1,
			SCMP_CMP64(arg, SCMP_CMP_MASKED_EQ, ~row->when.ignored, row->when.value));
	case WHEN_ANY_BIT:
		for (uint32_t bit = 1; bit && r == 0; bit <<= 1)
			if (row->when.value & bit)
				r = seccomp_rule_add(filter, action, call, 1,
						     SCMP_CMP64(arg, SCMP_CMP_MASKED_EQ, bit, bit));
		return r;
	default:
		return seccomp_rule_add(filter, action, call, 0);
	}
}

static int add_rows(scmp_filter_ctx filter, enum trace_mode mode)
{
	int r = seccomp_arch_add(filter, ARCH_32);

	for (const struct syscall_spec *row = syscall_table; r == 0 && row->name; row++) {
		if (row->number || !is_wanted(row, mode))
			continue;
		/* socketcall has the arguments in memory, where no condition can see them. */
		if (row->socketcall && row->when.test != WHEN_ALWAYS)
			r = seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(socketcall), 1,
					     SCMP_A0_32(SCMP_CMP_EQ, row->socketcall));
		if (r == 0)
			r = add_row(filter, row, mode);
	}
	return r;
}

#define EMIT(program, ...)                                                                         \
	do {                                                                                       \
		const struct sock_filter code[] = { __VA_ARGS__ };                                 \
		g_array_append_vals(program, code, G_N_ELEMENTS(code));                            \
	} while (0)

static bool sends_signal_to_pid(const struct syscall_spec *row)
{
	return row->action == ACT_SIGNAL && row->flags && row->form != FORM_PIDFD;
}

/* The range starts out empty. The call is tested first, so the kernel can still cache its answer
 * for the others. */
static void emit_signal_pass(GArray *program, enum trace_mode mode)
{
	g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (const struct syscall_spec *row = syscall_table; row->name; row++)
		if (sends_signal_to_pid(row))
			g_array_append_vals(numbers,
					    &(int){ seccomp_syscall_resolve_name(row->name) }, 1);

	uint8_t count = (uint8_t)numbers->len;

	/* Signal 0 asks whether a lock's owner lives, and Landlock would give the wrong answer. */
	if (mode == TRACE_RUN)
		EMIT(program, BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_kill, 0, 2),
		     BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
		     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, count + 7, 0));
	EMIT(program, BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
	     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, seccomp_arch_native(), 0, count + 5),
	     BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)));
	for (uint8_t i = 0; i < count; i++)
		EMIT(program,
		     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, g_array_index(numbers, uint32_t, i),
			      count - 1 - i, i + 1 < count ? 0 : 4));
	EMIT(program, BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
	     BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 0, 0, 2),
	     BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 0, 1, 0),
	     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
}

void filter_pass_signals(struct sock_fprog *filter, pid_t first, pid_t end)
{
	struct sock_filter *range = filter->filter;

	while (BPF_OP(range->code) != BPF_JGE || BPF_CLASS(range->code) != BPF_JMP)
		range++;
	range[0].k = (uint32_t)first;
	range[1].k = (uint32_t)end;
}

/*
 * What libseccomp cannot say: a range of numbers, and calls newer than itself. Both are the same on
 * every architecture. The range also takes in x32, whose numbers have a high bit set.
 */
static void emit_prefix(GArray *program)
{
	EMIT(program, BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)));
	if (ARCH_32 == SCMP_ARCH_ARM)
		EMIT(program, BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, ARM_PRIVATE_LAST, 2, 0),
		     BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, ARM_PRIVATE_FIRST, 0, 1),
		     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
	EMIT(program, BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, SYSCALL_HIGHEST, 0, 1),
	     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS));
	for (const struct syscall_spec *row = syscall_table; row->name; row++)
		if (row->number)
			EMIT(program,
			     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)row->number, 0, 1),
			     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF));
}

int filter_build(enum trace_mode mode, struct sock_fprog *ret)
{
	g_autoptr(GArray) program = g_array_new(FALSE, FALSE, sizeof(struct sock_filter));
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	if (!filter)
		return -ENOMEM;
	emit_signal_pass(program, mode);
	emit_prefix(program);

	int r = add_rows(filter, mode) ?: bpf_append(program, filter);

	seccomp_release(filter);
	if (r < 0)
		return r;
	ret->len = (unsigned short)program->len;
	ret->filter = g_array_steal(program, NULL);
	return 0;
}

long filter_load(const struct sock_fprog *filter)
{
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
		       SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
		       filter);
}

int filter_explain(int code, struct error *err)
{
	if (code == -EBUSY) {
		error_set(
			err, code,
			"another seccomp listener already supervises this process, and Linux allows only one");
		return error_hint(err, code,
				  "start agenttrace outside the other agenttrace or sandbox; "
				  "on WSL2, set networkingMode=nat in .wslconfig");
	}
	error_errno(err, code, "cannot install the seccomp filter");
	return error_hint(err, code, "agenttrace needs Linux 5.19 or later, with seccomp allowed");
}
