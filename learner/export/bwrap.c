/* bubblewrap: the script, and the options for `bwrap --args`, each ended by a NUL. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "agenttrace/common/bpf.h"
#include "agenttrace/common/files.h"
#include "agenttrace/common/path.h"
#include "learner/export/caveats.h"
#include "learner/export/copies.h"
#include "learner/export/launch.h"

#define ENV "/usr/bin/env"

static void add_mount(struct launch_plan *plan, const struct mount *mount)
{
	const char *path = mount->path;
	g_autofree char *source = mount->kind == MOUNT_SYMLINK ? path_read_link(AT_FDCWD, path)
				  : mount->kind == MOUNT_MASKED
					  ? copies_of_masked(plan->list, plan->scratch, path)
					  : g_strdup(mount->source);

	if (mount->kind == MOUNT_DIRECTORY)
		PLAN_ADD(plan, "--dir", path);
	else if (mount->kind == MOUNT_SYMLINK)
		PLAN_ADD(plan, "--symlink", source ?: ".", path);
	else if (mount->kind == MOUNT_PRIVATE)
		PLAN_ADD(plan, "--tmpfs", path);
	else if (mount->kind == MOUNT_HIDDEN && g_file_test(path, G_FILE_TEST_IS_DIR))
		PLAN_ADD(plan, "--tmpfs", path, "--remount-ro", path);
	else if (mount->kind == MOUNT_HIDDEN)
		PLAN_ADD(plan, "--ro-bind", "/dev/null", path);
	else if (path_is_within(path, "/dev"))
		PLAN_ADD(plan, "--dev-bind", path, path);
	else
		PLAN_ADD(plan, mount_is_writable(mount) ? "--bind" : "--ro-bind", source, path);
}

static void add_options(struct launch_plan *plan)
{
	const struct mount *mounts = (void *)plan->mounts->data;
	guint i = 0;

	PLAN_ADD(plan, "--unshare-all", "--die-with-parent");
	if (plan->model->uses_network)
		PLAN_ADD(plan, "--share-net");
	if (streq(mounts->path, "/"))
		add_mount(plan, &mounts[i++]);
	PLAN_ADD(plan, "--proc", "/proc", "--dev", "/dev");
	while (i < plan->mounts->len)
		add_mount(plan, &mounts[i++]);
}

static void append_words(GString *out, const GPtrArray *words)
{
	FOR_EACH_PTR(const char, word, words)
		g_string_append_len(out, word, (gssize)strlen(word) + 1);
}

static int write_arguments(const struct export_model *model, struct mount_list *list, GString *out,
			   struct error *err)
{
	g_autoptr(GArray) mounts = mount_list_in_order(list);
	g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
	g_auto(GStrv) withheld = export_model_withheld_variables(model);
	struct launch_plan plan = { model, list, mounts, .words = words };

	FOR_EACH_PTR(const char, path, list->hidden) {
		if (g_file_test(path, G_FILE_TEST_EXISTS))
			continue;
		error_set(
			err, -EINVAL,
			"%s must stay hidden, and nothing can be mounted there while it is absent",
			path);
		return error_hint(err, -EINVAL, "create that folder, and export again");
	}
	/*
	 * Without --as-pid-1, process 1 is bwrap itself. --unsetenv does not change its
	 * /proc/1/environ, where the command could read the withheld variables.
	 */
	PLAN_ADD(&plan, "--new-session", "--as-pid-1");
	for (char **name = withheld; *name; name++)
		PLAN_ADD(&plan, "--unsetenv", *name);
	add_options(&plan);
	append_words(out, words);
	return 0;
}

/*
 * With TIOCSTI a command can type into the user's shell. bwrap's --new-session prevents that, but
 * also cuts off the terminal's resize and Ctrl-C signals, so we use a seccomp filter.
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

static int add_descriptor(struct launch_plan *plan, const char *option, const void *data,
			  size_t size)
{
	g_autoptr(GBytes) content = g_bytes_new_static(data, size);
	int fd = file_in_memory(content);

	if (fd < 0)
		return fd;
	g_array_append_val(plan->kept_fds, fd);
	PLAN_ADD(plan, option);
	plan_add_format(plan, "%d", fd);
	return or_errno(lseek(fd, 0, SEEK_SET));
}

static void add_variables(struct launch_plan *plan)
{
	for (char **entry = plan->outer; *entry; entry++) {
		g_autofree char *name = g_strndup(*entry, strcspn(*entry, "="));

		if (!g_environ_getenv(plan->inner, name) && export_model_is_identifier(name))
			PLAN_ADD(plan, "--unsetenv", name);
	}
	for (char **entry = plan->inner; *entry; entry++) {
		g_autofree char *name = g_strndup(*entry, strcspn(*entry, "="));

		if (!g_strv_contains((const char *const *)plan->outer, *entry))
			PLAN_ADD(plan, "--setenv", name, *entry + strlen(name) + 1);
	}
}

/*
 * Ctrl-C reaches bwrap too, and would kill it before the command could handle it. So bwrap ignores
 * it, and env restores the default for the command. env would take a name with "=" for a variable.
 */
static void spare_from_interrupts(struct launch_plan *plan)
{
	g_autofree char *version =
		plan_shows_program(plan, ENV) && !strchr(*plan->command, '=')
			? plan_ask(plan, (const char *[]){ ENV, "--default-signal=INT", "--version",
							   NULL })
			: NULL;

	plan->ignores_interrupts = version;
	if (version)
		PLAN_ADD(plan, ENV, "--default-signal=INT,QUIT", "--");
}

/* The options go by a descriptor, so that other users cannot read them with ps. */
static int pass_options(struct launch_plan *plan)
{
	g_autoptr(GArray) filter = g_array_new(FALSE, FALSE, sizeof(struct sock_filter));
	g_autoptr(GString) options = g_string_new(NULL);

	append_words(options, plan->words);
	g_ptr_array_set_size(plan->words, 0);

	int r = terminal_filter(filter)
			?: add_descriptor(plan, "--args", options->str, options->len);

	return r
		       ?: add_descriptor(plan, "--seccomp", filter->data,
					 filter->len * sizeof(struct sock_filter));
}

/* A filter would keep such a bwrap from becoming root. */
static bool is_setuid(const char *program)
{
	struct stat st;

	return stat(program, &st) == 0 && (st.st_mode & S_ISUID);
}

static int prepare(struct launch_plan *plan, const char *program, struct error *err)
{
	add_options(plan);
	plan->takes_saves = !is_setuid(program);
	add_variables(plan);
	PLAN_ADD(plan, "--chdir", plan->here);

	int r = plan->is_preview ? 0 : pass_options(plan);

	if (r < 0)
		return error_errno(err, r, "cannot pass bwrap its options");
	PLAN_ADD(plan, "--");
	spare_from_interrupts(plan);
	plan_add_words(plan, (const char *const *)plan->command);
	return 0;
}

static pid_t first_child(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/children", pid, pid);
	g_autofree char *list = NULL;

	return g_file_get_contents(path, &list, NULL, NULL) ? (pid_t)strtol(list, NULL, 10) : 0;
}

/* bwrap's child is the sandbox's process 1, which starts the command once the mounts are made. */
static pid_t find_command(const struct launch_plan *plan, const char *program, pid_t launcher)
{
	return first_child(first_child(launcher));
}

static const struct launcher bwrap = { "bwrap", "bubblewrap", NULL, prepare, find_command };
static const struct unsupported unsupported_by_bwrap = { {
	[FEATURE_LIMIT] = CAVEAT_NO_LIMITS,
	[FEATURE_REVIEW] =
		"Only harmless settings can be saved, in files that exist already, and none in a submodule",
} };

const struct format format_bwrap = {
	.name = "bwrap",
	.write = script_write,
	.launcher = &bwrap,
	.has_comments = true,
	.unsupported = { &unsupported_by_bwrap, &unsupported_by_scripts, &unsupported_by_mounts,
			 &unsupported_by_shared_network },
	.general_caveats = { CAVEAT_LOST, CAVEAT_SOCKETS },
};

const struct format format_bwrap_args = {
	.name = "bwrap-args",
	.write = write_arguments,
	.unsupported = { &unsupported_by_snapshots, &unsupported_by_mounts,
			 &unsupported_by_shared_network },
	.general_caveats = { CAVEAT_LOST, CAVEAT_SOCKETS, CAVEAT_SNAPSHOT, CAVEAT_VARIABLES,
			     "The command is process 1, and has no controlling terminal" },
};
