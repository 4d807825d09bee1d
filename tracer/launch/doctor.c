/* Trying, one by one, what a session needs from this machine. */
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "agenttrace/common/helpers.h"
#include "agenttrace/common/text.h"
#include "agenttrace/policy/project.h"
#include "agenttrace/schema/record.h"
#include "agenttrace/tracer/doctor.h"
#include "tracer/launch/filter.h"
#include "tracer/launch/limits.h"
#include "tracer/launch/probe.h"
#include "tracer/launch/ruleset.h"
#include "tracer/net/servers.h"
#include "tracer/tracee/proc.h"

enum {
	LITTLE_SPACE = 500 << 20,
};

#define FOUND(check, ...) g_snprintf((check)->found, sizeof((check)->found), __VA_ARGS__)

static void lack(struct check *check, enum health health, const char *cost, const char *cure)
{
	check->health = health;
	check->cost = cost;
	g_strlcpy(check->cure, cure, sizeof(check->cure));
}

static void lack_from(struct check *check, enum health health, const char *cost,
		      const struct error *err)
{
	g_strlcpy(check->found, err->message, sizeof(check->found));
	lack(check, health, cost, err->hint);
}

static void check_kernel(struct check *check)
{
	struct utsname system;
	struct error err;

	uname(&system);
	FOUND(check, "Linux %s on %s", system.release, system.machine);
	if (strverscmp(system.release, "5.19") < 0)
		lack(check, HEALTH_BROKEN, "nothing can be recorded",
		     "upgrade to Linux 5.19 or later");
	else if (proc_check(&err) < 0)
		lack_from(check, HEALTH_BROKEN, "nothing can be recorded", &err);
}

static void check_helpers(struct check *check)
{
	struct error err;

	FOUND(check, "the monitor, the recorder and the relay are installed");
	for (enum helper helper = 0; helper < HELPER_COUNT; helper++) {
		g_autofree char *path = helper_find(helper, &err);

		if (!path)
			lack_from(check, HEALTH_BROKEN, "no session can start", &err);
	}
}

static void check_listener(struct check *check)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	struct error err;
	int status = 0;
	pid_t pid = fork();

	if (pid == 0)
		_exit(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
				      filter_load(&(struct sock_fprog){ 1, &allow }) < 0
			      ? errno
			      : 0);
	waitpid(pid, &status, 0);
	FOUND(check, "available, and no other is in the way");
	if (status && filter_explain(-(WEXITSTATUS(status) ?: EPERM), &err))
		lack_from(check, HEALTH_BROKEN, "nothing can be recorded", &err);
}

static void check_landlock(struct check *check)
{
	int abi = landlock_version();
	struct error err;

	FOUND(check, "version %d", abi);
	if (ruleset_check_version(abi, &err) < 0)
		lack_from(check, HEALTH_BROKEN,
			  "`run` does not start; record, learn and export work", &err);
	else if (abi < ABI_SCOPES)
		lack(check, HEALTH_LIMITED,
		     "the same rules hold, but agenttrace makes every sendmsg and group signal itself, and F_SETOWN_EX fails",
		     "Linux 6.12 takes over signals");
	else if (abi < ABI_UDP)
		lack(check, HEALTH_LIMITED,
		     "the same rules hold, but agenttrace makes every sendmsg itself, which is slower",
		     "a kernel with Landlock 10 takes that over");
}

static void check_yama(struct check *check)
{
	g_autofree char *scope = NULL;

	g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL);
	if (scope)
		FOUND(check, "ptrace_scope is %c", *scope);
	else
		FOUND(check, "not in use");
	if (scope && *scope >= '2')
		lack(check, HEALTH_BROKEN,
		     "the command's calls cannot be read, so nothing can be recorded",
		     *scope == '2' ? "sudo sysctl kernel.yama.ptrace_scope=1"
				   : "set kernel.yama.ptrace_scope=1 in /etc/sysctl.d, and reboot");
}

static void check_reach(struct check *check)
{
	struct error warning = { 0 }, err;
	int ready[2];
	char byte;

	if (pipe2(ready, O_CLOEXEC) < 0)
		return;

	pid_t pid = fork();

	if (pid == 0) {
		close(ready[1]);
		_exit((int)read(ready[0], &byte, 1));
	}
	FOUND(check, "process_vm_readv and pidfd_getfd work");
	if (probe_access(pid, STDIN_FILENO, &warning, &err) < 0)
		lack_from(check, HEALTH_BROKEN, "nothing can be recorded", &err);
	else if (warning.message[0])
		lack_from(check, HEALTH_BROKEN, "`run` does not start, and records lack host names",
			  &warning);
	close(ready[0]);
	close(ready[1]);
	waitpid(pid, NULL, 0);
}

static void check_socket_lookup(struct check *check)
{
	bool works = servers_can_be_told_apart();

	FOUND(check, works ? "sock_diag answers" : "sock_diag does not answer");
	if (!works)
		lack(check, HEALTH_LIMITED,
		     "under `run`, the command needs connect rules even for its own servers",
		     "sudo modprobe -a tcp_diag udp_diag unix_diag");
}

void doctor_check_limits(struct check *check)
{
	const struct rule memory = { .resource = RESOURCE_MEMORY, .amount = 1 << 30 };
	const struct rule processes = { .resource = RESOURCE_PROCESSES, .amount = 1 };
	AUTO_DIRS struct dirs dirs = { 0 };
	struct limited limited = NOT_LIMITED;
	struct error err;

	FOUND(check, "cgroup v2 is delegated, for memory and processes");
	if (dirs_find(NULL, &dirs, &err) < 0 ||
	    limited_open((const struct rule *[]){ &memory, &processes }, &dirs, &limited, &err) < 0)
		lack_from(check, HEALTH_LIMITED,
			  "`run` does not start with a profile that has `limit` lines; others work",
			  &err);
	limited_close(&limited);
}

static void check_bwrap(struct check *check)
{
	static const char cost[] = "exported bwrap scripts do not run; nothing else needs it";
	char *argv[] = { "bwrap", "--unshare-all", "--ro-bind", "/", "/", "true", NULL };
	g_autofree char *complaint = NULL;
	int status = 0;

	if (!g_spawn_sync(NULL, argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &complaint,
			  &status, NULL)) {
		FOUND(check, "not installed");
		lack(check, HEALTH_LIMITED, cost, "install the package bubblewrap");
	} else if (status) {
		FOUND(check, "%s", g_strstrip(complaint));
		lack(check, HEALTH_LIMITED, cost,
		     "allow it user namespaces: on Ubuntu 24.04, with an AppArmor profile for bwrap");
	} else {
		FOUND(check, "installed, and makes namespaces");
	}
}

static void check_state_directory(struct check *check)
{
	static const char elsewhere[] =
		"set XDG_STATE_HOME to a local disk with room, or run `agenttrace prune`";
	g_autofree char *directory = records_directory();
	g_autofree char *path = g_build_filename(directory, "probe-XXXXXX", NULL);
	AUTO_CLOSE int fd = g_mkdir_with_parents(directory, 0700) < 0 ? -1 : g_mkstemp(path);
	struct statfs fs = { 0 };

	if (fd < 0 || unlink(path) < 0 || fstatfs(fd, &fs) < 0) {
		FOUND(check, "%s: %s", directory, strerror(errno));
		lack(check, HEALTH_BROKEN, "no session can start",
		     "make it writable, or set XDG_STATE_HOME to a folder that is");
		return;
	}

	uint64_t space = fs.f_bavail * (uint64_t)fs.f_bsize;
	g_autofree char *size = text_size(space);

	FOUND(check, "%s, %s free", directory, size);
	if (fs.f_type == NFS_SUPER_MAGIC || fs.f_type == V9FS_MAGIC)
		lack(check, HEALTH_LIMITED,
		     "SQLite cannot keep a record safely on a network file system", elsewhere);
	else if (space < LITTLE_SPACE)
		lack(check, HEALTH_LIMITED, "a long session may end with an incomplete record",
		     elsewhere);
}

void doctor_examine(void (*visit)(const struct check *check, void *data), void *data)
{
	static const struct {
		const char *name;
		void (*examine)(struct check *check);
	} checks[] = {
		{ "kernel", check_kernel },	   { "seccomp listener", check_listener },
		{ "Landlock", check_landlock },	   { "Yama", check_yama },
		{ "reaching in", check_reach },	   { "own servers", check_socket_lookup },
		{ "bwrap", check_bwrap },	   { "state folder", check_state_directory },
		{ "own programs", check_helpers }, { "limits", doctor_check_limits },
	};

	FOR_EACH(row, checks) {
		struct check check = { row->name };

		row->examine(&check);
		visit(&check, data);
	}
}
