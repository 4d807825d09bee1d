#include "agenttrace/common/bpf.h"

#include <sys/mman.h>

int bpf_append(GArray *program, scmp_filter_ctx filter)
{
	AUTO_CLOSE int fd = memfd_create("filter", MFD_CLOEXEC);
	struct sock_filter code[BPF_MAXINSNS];
	int r = fd < 0 ? -errno : seccomp_export_bpf(filter, fd);

	if (r == 0)
		r = or_errno(pread(fd, code, sizeof(code), 0));
	if (r < 0)
		return r;
	g_array_append_vals(program, code, (guint)((size_t)r / sizeof(*code)));
	return 0;
}
