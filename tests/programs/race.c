/*
 * Tries to win a race against the monitor. A second thread keeps swapping what the call refers
 * to, between something allowed and something denied. Each try prints one letter: a if it got the
 * allowed thing, W if it got the denied one, and - otherwise.
 *
 * usage: race KIND TRIES ALLOWED DENIED, where the last two are paths that differ in the last byte.
 * With "swap" for TRIES it only swaps, for ever. The kinds that move names take any two paths, and
 * print r for a try that was refused, and ! if a name could not be moved back.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	SWAPPED_FD = 50,
	PORT = 7070,
};

static const char *paths[2];
static int fds[2];
static char path[4096];
static struct sockaddr_in address = { AF_INET };
static struct iovec payload = { "x", 1 };
static struct msghdr message = { .msg_iov = &payload,
				 .msg_iovlen = 1,
				 .msg_namelen = sizeof(address) };

static void swap_path(int side)
{
	*(volatile char *)(path + strlen(path) - 1) = paths[side][strlen(path) - 1];
}

static void swap_link(int side)
{
	char next[32];

	snprintf(next, sizeof(next), "next%d", gettid());
	if (symlink(paths[side], next) == 0)
		rename(next, "link");
}

static void swap_address(int side)
{
	*(volatile in_addr_t *)&address.sin_addr = htonl(0x7f00000a + (unsigned)side);
}

static void swap_message(int side)
{
	*(void *volatile *)&message.msg_name = side ? &address : NULL;
}

static void swap_descriptor(int side)
{
	dup2(fds[side], SWAPPED_FD);
}

static void swap_depth(int side)
{
	rename(paths[!side], paths[side]);
}

static void swap_content(int side)
{
	if (side)
		mkdir(paths[1], 0700);
	else
		rmdir(paths[1]);
}

static void swap_names(int side)
{
	renameat2(AT_FDCWD, paths[0], AT_FDCWD, paths[1], RENAME_EXCHANGE);
}

static char first_letter_with(const char *file, int flags)
{
	char letter = '-';
	int fd = open(file, flags);

	if (fd >= 0 && (read(fd, &letter, 1) < 0 || close(fd) < 0))
		return '-';
	return letter;
}

static char first_letter(const char *file)
{
	return first_letter_with(file, O_RDONLY);
}

static char try_path(void)
{
	return first_letter(path);
}

static char try_link(void)
{
	return first_letter("link");
}

static char try_address(void)
{
	struct sockaddr_in peer = { 0 };
	socklen_t size = sizeof(peer);

	if (connect(fds[0], &address, sizeof(address)) < 0 || getpeername(fds[0], &peer, &size) < 0)
		return '-';
	return peer.sin_addr.s_addr == htonl(0x7f00000a) ? 'a' : 'W';
}

/* The socket is not connected, so a send works only with the denied address. */
static char try_message(void)
{
	return sendmsg(fds[0], &message, 0) == 1 ? 'W' : 'a';
}

/* Each try sets a time of its own, and then looks which file has it. */
static char try_descriptor(void)
{
	static time_t stamp = 1000;
	struct timespec times[2] = { { 0 }, { ++stamp } };
	struct stat st;

	if (futimens(SWAPPED_FD, times) < 0)
		return '-';
	return fstat(fds[1], &st) == 0 && st.st_mtime == stamp ? 'W' : 'a';
}

/*
 * If a/b moves up to b while the walk is in it, the path ends above the current directory. The
 * detours keep the walk there for longer. Landlock holds a read, but only the broker a write.
 */
static char try_climb(void)
{
	static unsigned turn;

	return first_letter_with("a/b/c/../c/../c/../c/../../../x", turn++ % 4 ? O_RDWR : O_RDONLY);
}

static char failure(void)
{
	return errno == EACCES ? 'r' : '-';
}

/* A call that was judged before ours may be made after it, so look again after a trapped call. */
static char look_for_hooks(void)
{
	if (access("repo1/hooks", F_OK) == 0)
		return 'W';
	first_letter("absent");
	return access("repo1/hooks", F_OK) == 0 ? 'W' : 'a';
}

static char try_rename(void)
{
	if (rename(paths[0], "repo1") < 0)
		return failure();

	char letter = look_for_hooks();

	if (rename("repo1", paths[0]) < 0 && letter != 'W')
		return '!';
	return letter;
}

static char try_hard_link(void)
{
	if (link(paths[0], "repo1") < 0)
		return failure();

	char letter = look_for_hooks();

	unlink("repo1");
	return letter;
}

static char try_followed_link(void)
{
	if (linkat(AT_FDCWD, paths[0], AT_FDCWD, "copy", AT_SYMLINK_FOLLOW) < 0)
		return failure();

	char letter = first_letter("copy");

	unlink("copy");
	return letter;
}

static void *keep_swapping(void *swap);

/* The allowed program is true, and the denied one false. */
static char try_exec(void)
{
	pthread_t thread;
	int status;

	if (fork() == 0) {
		pthread_create(&thread, NULL, keep_swapping, (void *)swap_path);
		usleep(1);
		execl(path, "raced", NULL);
		_exit(2);
	}
	wait(&status);
	return (char)(status == 0 ? 'a' : status == W_EXITCODE(1, 0) ? 'W' : '-');
}

/* It naps now and then, so that it gets its turn on a single processor too. */
static void *keep_swapping(void *swap)
{
	for (unsigned turn = 0;; turn++) {
		((void (*)(int))swap)((int)(turn & 1));
		if (turn % 101 == 0)
			usleep(1);
	}
	return NULL;
}

static const struct kind {
	const char *name;
	void (*swap)(int side);
	char (*try)(void);
} kinds[] = {
	{ "path", swap_path, try_path },
	{ "symlink", swap_link, try_link },
	{ "address", swap_address, try_address },
	{ "message", swap_message, try_message },
	{ "descriptor", swap_descriptor, try_descriptor },
	{ "exec", NULL, try_exec },
	{ "climb", swap_depth, try_climb },
	{ "climb-only", NULL, try_climb },
	{ "fill-rename", swap_content, try_rename },
	{ "exchange-rename", swap_names, try_rename },
	{ "exchange-link", swap_names, try_hard_link },
	{ "exchange-follow", swap_names, try_followed_link },
	{ 0 },
};

int main(int argc, char **argv)
{
	const struct kind *kind = kinds;
	pthread_t thread;

	while (argc == 5 && kind->name && strcmp(kind->name, argv[1]) != 0)
		kind++;
	if (argc != 5 || !kind->name)
		return 2;
	snprintf(path, sizeof(path), "%s", argv[3]);
	for (int side = 0; side < 2; side++) {
		paths[side] = argv[3 + side];
		fds[side] = kind->try == try_descriptor ? open(paths[side], O_RDONLY)
							: socket(AF_INET, SOCK_DGRAM, 0);
	}
	address.sin_port = htons(PORT);
	swap_address(1);
	if (strcmp(argv[2], "swap") == 0)
		keep_swapping((void *)kind->swap);
	if (kind->swap) {
		kind->swap(0);
		pthread_create(&thread, NULL, keep_swapping, (void *)kind->swap);
	}
	first_letter("the-tries-begin");
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
		if (write(STDOUT_FILENO, &(char){ kind->try() }, 1) < 0)
			return 1;
	return 0;
}
