/* A shell script that runs any command under bubblewrap. Its own part is bwrap.sh. */
#include <sys/ioctl.h>

#include "agenttrace/common/bpf.h"
#include "learner/export/script.h"

EMBED(bwrap_runtime, "learner/export/bwrap.sh");

/*
 * With TIOCSTI a command can type into the user's shell. bwrap's --new-session prevents that, but
 * also cuts off the terminal's resize and Ctrl-C signals, so we use a seccomp filter. It covers
 * every architecture that we support, so that the script can be copied to another machine.
 */
static int terminal_filter(GArray *program)
{
	static const uint32_t arches[] = { SCMP_ARCH_X86_64, SCMP_ARCH_X86, SCMP_ARCH_X32,
					   SCMP_ARCH_AARCH64, SCMP_ARCH_ARM };
	static const uint32_t requests[] = { TIOCSTI, TIOCLINUX };
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int r = filter ? 0 : -ENOMEM;

	FOR_EACH(arch, arches)
		if (r == 0 && *arch != seccomp_arch_native())
			r = seccomp_arch_add(filter, *arch);
	FOR_EACH(request, requests)
		if (r == 0)
			r = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
					     SCMP_A1_64(SCMP_CMP_MASKED_EQ, UINT32_MAX, *request));
	r = r ?: bpf_append(program, filter);
	seccomp_release(filter);
	return r;
}

static int write_terminal_filter(GString *out, struct error *err)
{
	g_autoptr(GArray) program = g_array_new(FALSE, FALSE, sizeof(struct sock_filter));
	int r = terminal_filter(program);

	if (r < 0)
		return error_errno(err, r, "cannot build the filter against TIOCSTI");
	g_string_append(
		out, "\n# A seccomp filter that refuses TIOCSTI and TIOCLINUX, which type into the "
		     "terminal.\nterminal_filter() {");
	for (size_t i = 0; i < program->len * sizeof(struct sock_filter); i++)
		g_string_append_printf(out, "%s\\%o",
				       i == 0	? "\n\tprintf '"
				       : i % 32 ? ""
						: "'\n\tprintf '",
				       (unsigned char)program->data[i]);
	g_string_append(out, "'\n}\n");
	return 0;
}

static int write_script(const struct export_model *model, GString *out, struct error *err)
{
	script_begin(out, model, "bubblewrap");

	int r = write_terminal_filter(out, err);

	script_append_part(out, bwrap_runtime);
	return r;
}

const struct format format_bwrap = {
	.name = "bwrap",
	.write = write_script,
	.unsupported = { &unsupported_by_scripts, &unsupported_by_mounts,
			 &unsupported_by_shared_network },
	.general_warnings = { WARNING_SOCKETS },
};
