/* The judges of calls on files, and of execs. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "agenttrace/schema/tmp_owners.h"
#include "tests/unit/judge_world.h"
#include "tracer/judge/landlock.h"
#include "tracer/judge/own_objects.h"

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

int test_judge_files(void)
{
	const struct CMUnitTest tests[] = {
		IN_WORLD(an_open_needs_the_right_that_it_uses),
		IN_WORLD(other_processes_and_terminals_are_guarded),
		IN_WORLD(scratch_is_what_is_free_or_claimed),
		IN_WORLD(names_are_made_and_removed_where_it_may_write),
		IN_WORLD(a_new_name_needs_both_ends_and_sheds_no_denial),
		IN_WORLD(a_directory_moves_only_if_all_in_it_may),
		IN_WORLD(a_live_socket_cannot_be_moved_into_reach),
		IN_WORLD(attributes_are_written_and_watches_read),
		IN_WORLD(each_file_of_an_exec_needs_a_rule),
		IN_WORLD(an_exec_must_be_one_that_landlock_grants),
		IN_WORLD(what_started_or_is_loaded_is_judged_as_an_exec),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
