/* The judges, on made-up calls over a small tree. No call is carried out, and nothing is sent. */
#include <fcntl.h>
#include <linux/netlink.h>
#include <signal.h>
#include <stdio.h>
#include <sys/shm.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "agenttrace/schema/tmp_owners.h"
#include "tests/unit/unit.h"
#include "tracer/judge/denied_copies.h"
#include "tracer/judge/landlock.h"
#include "tracer/judge/own_objects.h"
#include "tracer/monitor/actions.h"
#include "tracer/net/servers.h"
#include "tracer/tracee/tasks.h"
#include "tracer/tracee/terminals.h"

static const char rules[] = "version 1\n"
			    "read ~/r/**\n"
			    "write ~/w/**\n"
			    "exec ~/bin/**\n"
			    "write $SCRATCH/**\n"
			    "deny read ~/w/**/.env\n"
			    "deny exec ~/bin/curl\n"
			    "deny exec ~/w/tool\n"
			    "connect api.example.com:443\n"
			    "connect 192.0.2.53:53\n"
			    "connect unix:~/r/app.sock\n"
			    "deny connect bad.example.com:*\n"
			    "listen 127.0.0.1:8000\n"
			    "listen localhost:8001\n"
			    "listen unix:~/r/mine.sock\n";

/* Each holds its own name, but for the copy of curl. */
static const char *const files[] = { "secret",	 "r/f",		"w/f",
				     "w/tool",	 "w/clean/a/f", "w/dirty/a/.env",
				     "bin/tool", "bin/curl" };

static struct dirs dirs;
static struct profile *profile;
static struct policy *policy;
static struct tasks *tasks;
static struct judge judge;
static struct call call;
static struct verdict verdict; /* the latest */

static char *in_home(const char *name)
{
	return *name == '/' ? g_strdup(name) : g_build_filename(dirs.home, name, NULL);
}

static void put(const char *name, const char *content)
{
	g_autofree char *path = in_home(name);
	g_autofree char *parent = g_path_get_dirname(path);

	assert_int_equal(g_mkdir_with_parents(parent, 0700), 0);
	assert_true(g_file_set_contents_full(path, content, -1, 0, 0700, NULL));
}

static struct resolved_path place_of(const char *name)
{
	struct resolved_path place = RESOLVED_PATH_INIT;

	place.path = in_home(name);
	place.name = g_path_get_basename(place.path);

	g_autofree char *parent = g_path_get_dirname(place.path);

	place.dir = open(parent, O_PATH | O_CLOEXEC);
	place.error = lstat(place.path, &place.st) < 0 ? errno : 0;
	return place;
}

/* Begins a new call, by this process. @path may be NULL. */
static void begin(const char *syscall, enum op op, const char *path)
{
	const struct syscall_spec *spec = syscall_table;

	while (spec->name && !streq(spec->name, syscall))
		spec++;
	assert_non_null(spec->name);
	call_clear(&call);
	call = call_new(NULL, &(struct caller){ -1, 0, getpid(), getpid(), .tasks = tasks },
			spec->action);
	call.spec = spec;
	call.op = op;
	if (path)
		call.at = place_of(path);
}

/* The verdict on the call, in words. It lasts until the next. */
static const char *judged(void)
{
	static char words[PATH_MAX];
	const struct need *need = &verdict.missing;

	verdict_clear(&verdict);
	verdict = judge_call(&judge, &call, action_table[call.action].judge);
	if (verdict.outcome == OUTCOME_ALLOW)
		return need_is_set(need) || verdict.guard || verdict.error ? "inconsistent" : "ok";

	g_autoptr(GString) text = g_string_new(verdict.outcome == OUTCOME_PRETEND ? "just " : "");

	g_string_append(text, verdict.error ? strerrorname_np(verdict.error) : "0");
	if (verdict.rule)
		g_string_append_printf(text, " by %s",
				       verdict.rule->reason ? "a built-in" : verdict.rule->pattern);
	if (verdict.guard)
		g_string_append_printf(text, ": %s", verdict.guard);
	if (need_is_set(need))
		g_string_append_printf(text, " needs %s %s", rule_kind_name(need->kind),
				       need->path ?: need->host);
	if (need->host)
		g_string_append_printf(text, ":%d", need->port);
	g_string_replace(text, dirs.home, "~", 0);
	g_strlcpy(words, text->str, sizeof(words));
	return words;
}

static const char *on_file(const char *syscall, enum op op, const char *path)
{
	begin(syscall, op, path);
	return judged();
}

static const char *opening(enum op op, const char *path)
{
	return on_file("openat", op, path);
}

static const char *renaming(const char *from, const char *to, unsigned flags)
{
	begin("renameat2", OP_RENAME, from);
	call.to = place_of(to);
	call.flags = flags;
	return judged();
}

#define expect assert_string_equal
#define UNSEEN "EACCES: agenttrace could not see what the call was for"
#define UNRESOLVED "EACCES: its path could not be resolved"
#define UNUSUAL "EACCES: only TCP, UDP and UNIX sockets can be held to a profile"
#define OUT_OF_REACH "EPERM: processes outside the session are out of reach"
#define UNKNOWN "ENOSYS: agenttrace does not know how to judge this call"

static void an_open_needs_the_right_that_it_uses(void **state)
{
	expect(opening(OP_READ, "r/f"), "ok");
	expect(verdict.rule->pattern, "~/r/**");
	expect(opening(OP_READ, "secret"), "EACCES needs read ~/secret");
	expect(opening(OP_LIST, "r"), "ok");
	expect(opening(OP_LIST, dirs.home), "EACCES needs list ~");
	expect(opening(OP_WRITE, "w/f"), "ok");
	expect(opening(OP_WRITE, "r/f"), "EACCES needs write ~/r/f");
	expect(opening(OP_CREATE, "w/new"), "ok");
	expect(opening(OP_CREATE, "r/new"), "EACCES needs write ~/r/new");
	expect(opening(OP_READ, "w/dirty/a/.env"), "EACCES by ~/w/**/.env");

	begin("openat", OP_READ, "secret");
	call.flags = O_PATH;
	expect(judged(), "ok");

	begin("openat", OP_CREATE, "r");
	call.flags = O_TMPFILE | O_RDWR;
	expect(judged(), "EACCES needs write ~/r/#unnamed");

	begin("openat", OP_READ, "secret");
	call.at.anonymous = true;
	expect(judged(), "ok");
	assert_true(verdict.needs_no_rule);
}

static void a_call_that_is_bound_to_fail_is_no_refusal(void **state)
{
	expect(opening(OP_READ, "absent"), "EACCES needs read ~/absent");
	call.predicted = 0;
	expect(judged(), "EACCES needs read ~/absent");
	call.predicted = ENOENT;
	expect(judged(), "just ENOENT");

	expect(opening(OP_READ, "r/absent/f"), UNRESOLVED);
	call.predicted = ENOENT;
	expect(judged(), "just ENOENT");

	begin("mkdirat", OP_CREATE, "r");
	call.predicted = EEXIST;
	expect(judged(), "just EEXIST");
}

static void a_gap_or_an_outsider_refuses_what_a_rule_allows(void **state)
{
	static const char outside[] = "EACCES: it leads through a process outside the session";

	expect(renaming("w/f", "w/g", 0), "ok");
	call.to.outsider = 1;
	expect(judged(), outside);
	expect(opening(OP_READ, "r/f"), "ok");
	call.at.outsider = 1;
	expect(judged(), outside);

	for (enum action action = 0; action < ACT_COUNT; action++) {
		begin("openat", OP_READ, "r/f");
		call.action = action;
		call.gap = EPERM;
		expect(judged(), UNSEEN);
	}
}

static void other_processes_and_terminals_are_guarded(void **state)
{
	expect(opening(OP_READ, "r/f"), "ok");
	call.at.owner = getpid();
	expect(judged(), "EACCES: it belongs to a process outside the session");

	begin("openat", OP_WRITE, "w/f");
	call.at.st = (struct stat){ .st_mode = S_IFCHR, .st_rdev = makedev(136, 7) };
	expect(judged(), "ok");
	call.at.st.st_rdev = makedev(136, 8);
	expect(judged(), "EACCES: it is a terminal outside the session");
}

static void a_grant_covers_one_need_and_no_denial(void **state)
{
	g_autoptr(GArray) granted = g_array_new(FALSE, FALSE, sizeof(struct need));
	g_autofree char *secret = in_home("secret");
	g_autofree char *denied = in_home("w/dirty/a/.env");
	const struct need needs[] = { { RULE_READ, secret }, { RULE_READ, denied } };

	judge.granted = g_array_append_vals(granted, needs, G_N_ELEMENTS(needs));
	expect(opening(OP_READ, "secret"), "ok");
	expect(opening(OP_WRITE, "secret"), "EACCES needs write ~/secret");
	expect(opening(OP_READ, "secret2"), "EACCES needs read ~/secret2");
	expect(opening(OP_READ, denied), "EACCES by ~/w/**/.env");

	begin("openat", OP_READ, "secret");
	call.at.owner = getpid();
	expect(judged(), "EACCES: it belongs to a process outside the session");

	judge.granted = NULL;
	expect(opening(OP_READ, "secret"), "EACCES needs read ~/secret");
}

static void scratch_is_what_is_free_or_claimed(void **state)
{
	g_autofree char *entry = g_strconcat(dirs.home, "-entry", NULL);
	g_autofree char *below = g_strconcat(entry, "/f", NULL);

	expect(opening(OP_CREATE, entry), "ok");
	assert_true(verdict.must_be_new);
	expect(opening(OP_WRITE, entry), "EACCES needs write ~-entry");
	expect(renaming("w/f", entry, 0), "ok");
	assert_true(verdict.must_be_new);
	expect(renaming("w/f", entry, RENAME_EXCHANGE), "EACCES needs write ~-entry");
	expect(opening(OP_CREATE, "w/new"), "ok");
	assert_false(verdict.must_be_new);

	put(below, "");
	expect(opening(OP_READ, below), "EACCES needs read ~-entry/f");
	expect(renaming("w/f", entry, 0), "EACCES needs write ~-entry");

	AUTO_CLOSE int fd = open(entry, O_PATH | O_CLOEXEC);

	tmp_claim(judge.tmp_owners, entry, fd);
	expect(opening(OP_WRITE, below), "ok");
	expect(renaming("w/f", entry, 0), "ok");
	assert_false(verdict.must_be_new);

	/* A deleted file counts only if the session deleted it. */
	begin("openat", OP_READ, below);
	call.at.deleted = true;
	expect(judged(), "EACCES needs read ~-entry/f");
	own_objects_add_file(judge.own_objects, call.at.dir, call.at.name);
	expect(judged(), "ok");
	remove_tree(entry);
}

static void names_are_made_and_removed_where_it_may_write(void **state)
{
	static const char *const makers[] = { "mkdirat", "mknodat", "symlinkat" };

	FOR_EACH(name, makers) {
		expect(on_file(*name, OP_CREATE, "w/new"), "ok");
		expect(on_file(*name, OP_CREATE, "r/new"), "EACCES needs write ~/r/new");
		expect(on_file(*name, OP_CREATE, "w/absent/new"), UNRESOLVED);
	}
	/* Only a directory can lead to what a rule allows. */
	expect(on_file("mkdirat", OP_CREATE, dirs.home), "ok");
	expect(on_file("mknodat", OP_CREATE, dirs.home), "EACCES needs write ~");

	expect(on_file("unlinkat", OP_DELETE, "w/f"), "ok");
	expect(on_file("unlinkat", OP_DELETE, "r/f"), "EACCES needs write ~/r/f");
	expect(on_file("unlinkat", OP_DELETE, "w/dirty/a/.env"), "EACCES by ~/w/**/.env");
}

static const char *linking(const char *from, const char *to)
{
	begin("linkat", OP_LINK, from);
	call.to = place_of(to);
	return judged();
}

static void a_new_name_needs_both_ends_and_sheds_no_denial(void **state)
{
	expect(renaming("w/f", "w/g", 0), "ok");
	expect(renaming("r/f", "w/g", 0), "EACCES needs write ~/r/f");
	expect(renaming("w/f", "r/g", 0), "EACCES needs write ~/r/g");
	expect(renaming("w/f", "w/.env", 0), "EACCES by ~/w/**/.env");
	expect(renaming("w/tool", "w/g", 0), "EACCES by ~/w/tool");
	expect(renaming("w/f", "w/absent/g", 0), UNRESOLVED);

	expect(linking("w/f", "w/g"), "ok");
	expect(linking("r/f", "w/g"), "just EXDEV");
	expect(linking("w/f", "r/g"), "EACCES needs write ~/r/g");
	expect(linking("w/tool", "w/g"), "EACCES by ~/w/tool");
}

static void a_directory_moves_only_if_all_in_it_may(void **state)
{
	g_autofree char *inner = in_home("w/clean/a");

	expect(renaming("w/clean", "w/moved", 0), "ok");
	expect(renaming("w/dirty", "w/moved", 0), "EACCES by ~/w/**/.env");
	expect(renaming("w/clean", "w/dirty", 0), "ok");
	expect(renaming("w/clean", "w/dirty", RENAME_EXCHANGE), "EACCES by ~/w/**/.env");

	assert_int_equal(chmod(inner, 0), 0);

	const char *unreadable = renaming("w/clean", "w/moved", 0);

	assert_int_equal(chmod(inner, 0700), 0);
	expect(unreadable, "EACCES: it could hold a denied file, and cannot be read through");
}

static void a_live_socket_cannot_be_moved_into_reach(void **state)
{
	g_autofree char *path = in_home("w/clean/s");
	struct endpoint name = endpoint_make_unix(path);
	AUTO_CLOSE int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	assert_int_equal(bind(server, &name.raw.any, name.length), 0);
	expect(renaming(path, "w/s", 0), "EACCES needs connect ~/w/clean/s");
	expect(renaming("w/clean", "w/moved", 0), "EACCES needs connect ~/w/clean/s");
	close_fd(&server);
	expect(renaming(path, "w/s", 0), "ok");
}

static void attributes_are_written_and_watches_read(void **state)
{
	static const char *const writers[] = { "truncate",  "fchmodat", "fchownat",
					       "utimensat", "setxattr", "removexattr" };
	static const char *const readers[] = { "getxattr", "inotify_add_watch" };

	FOR_EACH(name, writers) {
		expect(on_file(*name, OP_ATTR, "w/f"), "ok");
		expect(on_file(*name, OP_ATTR, "r/f"), "EACCES needs write ~/r/f");
	}
	expect(on_file("ftruncate", OP_WRITE, "r/f"), "ok");
	expect(on_file("fchmod", OP_ATTR, "r/f"), "EACCES needs write ~/r/f");
	FOR_EACH(name, readers) {
		expect(on_file(*name, OP_READ, "r/f"), "ok");
		expect(on_file(*name, OP_LIST, dirs.home), "EACCES needs list ~");
		expect(on_file(*name, OP_READ, "secret"), "EACCES needs read ~/secret");
		call.is_metadata = true;
		expect(judged(), "ok");
	}
}

static void each_file_of_an_exec_needs_a_rule(void **state)
{
	expect(on_file("execve", OP_EXEC, "bin/tool"), "ok");
	expect(on_file("execve", OP_EXEC, "r/f"), "EACCES needs exec ~/r/f");
	expect(on_file("execve", OP_EXEC, "bin/curl"), "EACCES by ~/bin/curl");
	expect(on_file("execve", OP_EXEC, "bin/copy"), "EACCES by ~/bin/curl");
	expect(on_file("execve", OP_EXEC, "bin/absent"), UNRESOLVED);

	begin("execve", OP_EXEC, "bin/tool");
	call.at.anonymous = true;
	expect(judged(), "EACCES: a program in memory has no path that a rule could allow");

	begin("execve", OP_EXEC, "bin/tool");
	call.exec.interpreters = g_new(struct resolved_path, 2);
	call.exec.interpreters[call.exec.interpreter_count++] = place_of("bin/tool");
	expect(judged(), "ok");
	call.exec.interpreters[call.exec.interpreter_count++] = place_of("r/f");
	expect(judged(), "EACCES needs exec ~/r/f");

	begin("execve", OP_EXEC, "bin/tool");
	call.exec.loaded = g_new(struct resolved_path, 1);
	*call.exec.loaded = place_of("r/f");
	expect(judged(), "EACCES needs exec ~/r/f");

	begin("execve", OP_EXEC, "bin/tool");
	assert_int_equal(chmod(call.at.path, 0100), 0);
	expect(judged(), "EACCES: a program that you may not read cannot be watched");
}

static void an_exec_must_be_one_that_landlock_grants(void **state)
{
	struct landlock *landlock = landlock_new(ABI_TRUNCATE);

	judge.landlock = landlock;
	expect(on_file("execve", OP_EXEC, "bin/tool"),
	       "EACCES: it was installed or allowed after this session began, "
	       "and can be run in the next");
	landlock_note(landlock, &(struct landlock_rule){ call.at.path, FS_RUNNING,
							 call.at.st.st_dev, call.at.st.st_ino });
	expect(judged(), "ok");
	landlock_free(landlock);
}

static void what_started_or_is_loaded_is_judged_as_an_exec(void **state)
{
	begin("execve", OP_EXEC, "bin/tool");
	call.action = ACT_STARTED;
	expect(judged(), "ok");
	begin("execve", OP_EXEC, "r/f");
	call.action = ACT_STARTED;
	expect(judged(), "EACCES needs exec ~/r/f");

	begin("openat", OP_READ, "r/f");
	call.by_loader = true;
	expect(judged(), "ok");
	assert_true(verdict.must_broker && !verdict.ends_loading);
	call.opens_elf = true;
	expect(judged(), "EACCES needs exec ~/r/f");
	begin("openat", OP_READ, "bin/tool");
	call.by_loader = call.opens_elf = true;
	expect(judged(), "ok");
	assert_true(verdict.must_broker && verdict.ends_loading);
}

static const char *with_args(const char *syscall, int a, int b, int c, int fifth)
{
	begin(syscall, OP_OTHER, NULL);
	memcpy(call.args, (uint64_t[6]){ a, b, c, 0, fifth }, sizeof(call.args));
	call.flags = (unsigned)call_arg(&call, call.spec->flags);
	return judged();
}

static void only_ordinary_sockets_and_routes_pass(void **state)
{
	static const char routes[] = "EPERM: source routes cannot be held to a profile";

	expect(with_args("socket", AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0, 0), "ok");
	expect(with_args("socket", AF_INET, SOCK_RAW, 0, 0), UNUSUAL);
	expect(with_args("socket", AF_INET6, SOCK_DGRAM, IPPROTO_UDP, 0), "ok");
	expect(with_args("socket", AF_INET6, SOCK_DGRAM, IPPROTO_ICMPV6, 0), UNUSUAL);
	expect(with_args("socket", AF_NETLINK, SOCK_RAW, NETLINK_ROUTE, 0), "ok");
	expect(with_args("socket", AF_NETLINK, SOCK_RAW, NETLINK_AUDIT, 0), UNUSUAL);
	expect(with_args("socket", AF_UNIX, SOCK_SEQPACKET, 0, 0), "ok");
	expect(with_args("socket", AF_VSOCK, SOCK_STREAM, 0, 0), UNUSUAL);
	expect(with_args("socket", AF_INET, SOCK_STREAM, IPPROTO_MPTCP, 0), "just EPROTONOSUPPORT");

	expect(with_args("setsockopt", 3, IPPROTO_IP, IP_OPTIONS, 8), routes);
	expect(with_args("setsockopt", 3, IPPROTO_IP, IP_OPTIONS, 0), "ok");
	expect(with_args("setsockopt", 3, IPPROTO_TCP, IP_OPTIONS, 8), "ok");
	expect(with_args("setsockopt", 3, IPPROTO_IPV6, IPV6_RTHDR, 8), routes);
	expect(with_args("setsockopt", 3, IPPROTO_IPV6, IPV6_2292PKTOPTIONS, 8), routes);
	expect(with_args("setsockopt", 3, IPPROTO_IPV6, IPV6_V6ONLY, 4), "ok");
}

static const char *on_address(const char *syscall, const char *address, int port, const char *host)
{
	struct ip ip;

	assert_true(ip_parse(address, &ip));
	begin(syscall, OP_CONNECT, NULL);
	call.net.to = endpoint_make(&ip, port);
	call.net.has_address = true;
	call.net.host = host;
	call.net.names = g_strdupv((char *[]){ (char *)host, NULL });
	return judged();
}

static const char *on_socket_file(const char *syscall, enum op op, const char *path)
{
	begin(syscall, op, path);
	call.net.to = endpoint_make_unix(call.at.path);
	endpoint_parse(&call.net.to);
	call.net.has_address = true;
	return judged();
}

static void a_peer_needs_a_rule_unless_it_is_the_sessions_own(void **state)
{
	expect(on_address("connect", "192.0.2.1", 443, "api.example.com"), "ok");
	expect(on_address("connect", "192.0.2.1", 80, "api.example.com"),
	       "EACCES needs connect api.example.com:80");
	expect(on_address("connect", "192.0.2.1", 443, "bad.example.com"),
	       "EACCES by bad.example.com");
	/* The star would become a wildcard in the rule that is offered. */
	expect(on_address("connect", "192.0.2.1", 443, "*.example.com"),
	       "EACCES needs connect 192.0.2.1:443");
	expect(on_address("sendto", "192.0.2.1", 443, NULL), "EACCES needs connect 192.0.2.1:443");
	call.net.has_address = false;
	expect(judged(), "ok");

	expect(on_address("connect", "192.0.2.1", 9, NULL), "EACCES needs connect 192.0.2.1:9");
	call.net.is_own_server = true;
	expect(judged(), "ok");
	assert_false(verdict.route_only);
	call.net.is_own_server = false;
	call.net.is_probe = true;
	expect(judged(), "ok");
	assert_true(verdict.route_only);
	call.predicted = EBADF;
	expect(judged(), "just EBADF");

	expect(on_socket_file("connect", OP_CONNECT, "r/app.sock"), "ok");
	expect(on_socket_file("connect", OP_CONNECT, "w/s"), "EACCES needs connect ~/w/s");
	call.net.to = (struct endpoint){ ENDPOINT_ABSTRACT, .name = "@made-up" };
	expect(judged(), "EACCES needs connect @made-up");
	call.net.to.kind = ENDPOINT_OTHER;
	expect(judged(), UNUSUAL);
}

static void listening_needs_a_rule_or_a_writable_name(void **state)
{
	expect(on_address("bind", "127.0.0.1", 8000, NULL), "ok");
	assert_false(verdict.loopback_only);
	expect(on_address("bind", "0.0.0.0", 8001, NULL), "ok");
	assert_true(verdict.loopback_only);
	expect(on_address("bind", "0.0.0.0", 8000, NULL), "EACCES needs listen 0.0.0.0:8000");
	expect(on_address("bind", "127.0.0.1", 0, NULL), "ok");
	expect(on_address("listen", "127.0.0.1", 0, NULL), "EACCES needs listen 127.0.0.1:-1");

	expect(on_socket_file("bind", OP_LISTEN, "w/s"), "ok");
	expect(on_socket_file("bind", OP_LISTEN, "r/mine.sock"), "ok");
	expect(on_socket_file("bind", OP_LISTEN, "r/s"), "EACCES needs write ~/r/s");
	expect(on_socket_file("bind", OP_LISTEN, "w/.env"), "EACCES by ~/w/**/.env");
}

/* Without a @server, it asks one that /etc/resolv.conf names. */
static const char *asking(const char *name, const char *short_name, const char *server)
{
	begin("sendto", OP_DNS, NULL);
	call.action = ACT_DNS_QUESTION;
	call.dns = (struct dns_call){ name, g_strdup(short_name) };
	call.net.is_resolver = !server;
	assert_true(!server || ip_parse(server, &call.net.to.ip));
	return judged();
}

static void a_question_needs_its_name_and_its_server_allowed(void **state)
{
	static const char no_name[] = "EACCES: it asks for no name that a rule could allow";

	expect(asking("api.example.com", NULL, NULL), "ok");
	expect(asking("x.example.com", NULL, NULL), "EACCES needs connect x.example.com:-1");
	expect(asking("bad.example.com", "api.example.com", NULL), "EACCES by bad.example.com");
	expect(asking("api.example.com.lan", "api.example.com", NULL), "ok");
	expect(asking("x.example.com.lan", "x.example.com", NULL),
	       "EACCES needs connect x.example.com:-1");
	expect(asking("api.example.com", NULL, "192.0.2.53"), "ok");
	expect(asking("api.example.com", NULL, "192.0.2.54"), "EACCES needs connect 192.0.2.54:53");
	expect(asking("*.example.com", NULL, NULL), no_name);
	expect(asking(NULL, NULL, NULL), no_name);

	call.dns = (struct dns_call){ "1.2.0.192.in-addr.arpa", .is_reverse = true };
	assert_true(ip_parse("192.0.2.1", &call.dns.address));
	expect(judged(), no_name);
	call.dns.is_known_address = true;
	expect(judged(), "ok");
	call.dns = (struct dns_call){ "1.0.0.10.in-addr.arpa", .is_reverse = true };
	assert_true(ip_parse("10.0.0.1", &call.dns.address));
	expect(judged(), "ok");
}

static void sandboxes_and_unknown_calls_are_refused(void **state)
{
	begin("unshare", OP_OTHER, NULL);
	expect(judged(), "ok");
	call.is_sandboxing = true;
	expect(judged(), "EPERM: mounts and namespaces cannot be used under a profile");

	expect(on_file("chdir", OP_OTHER, dirs.home), "ok");
	call.action = ACT_UNKNOWN;
	call.spec = NULL;
	expect(judged(), UNKNOWN);
	call.indirect = true;
	expect(judged(), "just EFAULT");
}

static const char *aiming(const char *syscall, pid_t target, int signal)
{
	begin(syscall, OP_OTHER, NULL);
	call.caller.pid = call.caller.tid = INT_MAX;
	call.target = target;
	call.flags = (unsigned)signal;
	return judged();
}

/* This process stands for the monitor: its child is in the session, and it is not. */
static void only_the_sessions_processes_are_in_reach(void **state)
{
	pid_t child = fork();

	if (child == 0)
		_exit(0);
	assert_true(child > 0);
	expect(aiming("kill", child, SIGTERM), "ok");
	expect(aiming("kill", getpid(), SIGTERM), OUT_OF_REACH);
	expect(aiming("kill", getpid(), 0), "just 0");
	expect(aiming("kill", 0, SIGTERM), "ok");
	expect(aiming("ptrace", child, 0), "ok");
	expect(aiming("ptrace", getpid(), 0), OUT_OF_REACH);

	expect(aiming("fcntl", child, 0), "ok");
	expect(aiming("fcntl", getpid(), 0), OUT_OF_REACH);
	call.target = child;
	call.spec = &(struct syscall_spec){ .form = FORM_MANY };
	expect(judged(), OUT_OF_REACH);

	assert_int_equal(waitpid(child, NULL, 0), child);
	expect(aiming("kill", child, SIGTERM), "just ESRCH");
	expect(aiming("ptrace", child, 0), "just ESRCH");
}

static void only_the_sessions_ipc_objects_are_in_reach(void **state)
{
	static const char others[] =
		"EACCES: other programs' System V IPC objects are out of reach";
	int id = shmget(IPC_PRIVATE, 1, 0600);
	void *attached = shmat(id, NULL, 0);

	/* It goes with its last user, however the test ends. */
	assert_int_equal(shmctl(id, IPC_RMID, NULL), 0);
	expect(with_args("shmat", id, 0, 0, 0), others);
	expect(with_args("shmctl", id, IPC_RMID, 0, 0), others);
	expect(with_args("shmctl", id, IPC_STAT, 0, 0), "ok");
	own_objects_set_ipc(judge.own_objects, FORM_QUEUE, id, true);
	expect(with_args("shmat", id, 0, 0, 0), others);
	own_objects_set_ipc(judge.own_objects, FORM_SEGMENT, id, true);
	expect(with_args("shmat", id, 0, 0, 0), "ok");
	assert_int_equal(shmdt(attached), 0);
	expect(with_args("shmat", id, 0, 0, 0), "just EINVAL");
}

static int make_world(void **state)
{
	struct error err;

	dirs.home = g_mkdtemp(g_strdup("/tmp/judges.XXXXXX"));
	assert_non_null(dirs.home);
	dirs.state = in_home("state");
	dirs.config = in_home("config");
	assert_int_equal(mkdir(dirs.state, 0700), 0);
	FOR_EACH(name, files)
		put(*name, *name);
	put("bin/copy", "bin/curl");
	assert_int_equal(profile_parse("/nowhere/t", rules, &profile, &err), 0);
	policy = policy_new(profile, &dirs);
	tasks = tasks ?: tasks_new(NULL);
	judge = (struct judge){ policy,
				tmp_owners_new(dirs.state, "/nowhere/t"),
				denied_copies_new(policy),
				servers_new(true),
				.terminals = terminals_new((dev_t[4]){ makedev(136, 7) }),
				.own_objects = own_objects_new() };
	call = call_new(NULL, &(struct caller){ 0 }, ACT_UNKNOWN);
	verdict = (struct verdict){ 0 };
	return 0;
}

static int end_world(void **state)
{
	verdict_clear(&verdict);
	call_clear(&call);
	own_objects_free(judge.own_objects);
	terminals_free(judge.terminals);
	servers_free(judge.servers);
	denied_copies_free(judge.denied_copies);
	tmp_owners_free(judge.tmp_owners);
	policy_free(policy);
	profile_free(profile);
	remove_tree(dirs.home);
	dirs_clear(&dirs);
	return 0;
}

#define IN_WORLD(test) cmocka_unit_test_setup_teardown(test, make_world, end_world)

int test_judges(void)
{
	const struct CMUnitTest tests[] = {
		IN_WORLD(an_open_needs_the_right_that_it_uses),
		IN_WORLD(a_call_that_is_bound_to_fail_is_no_refusal),
		IN_WORLD(a_gap_or_an_outsider_refuses_what_a_rule_allows),
		IN_WORLD(other_processes_and_terminals_are_guarded),
		IN_WORLD(a_grant_covers_one_need_and_no_denial),
		IN_WORLD(scratch_is_what_is_free_or_claimed),
		IN_WORLD(names_are_made_and_removed_where_it_may_write),
		IN_WORLD(a_new_name_needs_both_ends_and_sheds_no_denial),
		IN_WORLD(a_directory_moves_only_if_all_in_it_may),
		IN_WORLD(a_live_socket_cannot_be_moved_into_reach),
		IN_WORLD(attributes_are_written_and_watches_read),
		IN_WORLD(each_file_of_an_exec_needs_a_rule),
		IN_WORLD(an_exec_must_be_one_that_landlock_grants),
		IN_WORLD(what_started_or_is_loaded_is_judged_as_an_exec),
		IN_WORLD(only_ordinary_sockets_and_routes_pass),
		IN_WORLD(a_peer_needs_a_rule_unless_it_is_the_sessions_own),
		IN_WORLD(listening_needs_a_rule_or_a_writable_name),
		IN_WORLD(a_question_needs_its_name_and_its_server_allowed),
		IN_WORLD(sandboxes_and_unknown_calls_are_refused),
		IN_WORLD(only_the_sessions_processes_are_in_reach),
		IN_WORLD(only_the_sessions_ipc_objects_are_in_reach),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
