/* The benchmark's small workloads. usage: work opens|paths|programs|sockets|interruptions COUNT */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static bool open_one(long round)
{
	return close(open("src/0.c", O_RDONLY)) == 0;
}

/* Every tenth path is new, which is hard on whatever remembers paths. */
static bool open_many(long round)
{
	char path[64];

	snprintf(path, sizeof(path), "src/absent-%ld", round);
	return round % 10 ? open_one(round) : open(path, O_RDONLY) < 0;
}

static bool run_program(long round)
{
	int status;
	pid_t pid;

	return posix_spawn(&pid, "/usr/bin/true", NULL, NULL, (char *[]){ "true", NULL },
			   environ) == 0 &&
	       waitpid(pid, &status, 0) == pid && status == 0;
}

/* One loopback connection, and ten messages over a UNIX socket. */
static bool use_sockets(long round)
{
	static struct sockaddr_in address = { AF_INET };
	static int server, pair[2];
	socklen_t size = sizeof(address);
	struct msghdr message = { .msg_iov = &(struct iovec){ (char[1]){ 0 }, 1 },
				  .msg_iovlen = 1 };
	bool ok = true;

	if (!round) {
		address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		server = socket(AF_INET, SOCK_STREAM, 0);
		ok = bind(server, &address, size) == 0 && listen(server, 9) == 0 &&
		     getsockname(server, &address, &size) == 0 &&
		     socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0;
	}

	int client = socket(AF_INET, SOCK_STREAM, 0);

	ok = ok && connect(client, &address, size) == 0 && close(accept(server, NULL, NULL)) == 0;
	for (int i = 0; ok && i < 10; i++)
		ok = sendmsg(pair[0], &message, 0) == 1 && recvmsg(pair[1], &message, 0) == 1;
	return close(client) == 0 && ok;
}

static volatile sig_atomic_t signals;

static void count_signal(int signal)
{
	signals++;
}

/* Opens files without a pause, under a timer whose handler lacks SA_RESTART. */
static int count_interruptions(long count)
{
	long failures = 0;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = count_signal }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
	for (long i = 0; i < count; i++) {
		int fd = open("src/0.c", O_RDONLY);

		failures += fd < 0 && errno == EINTR;
		close(fd);
	}
	printf("%ld %d\n", failures, signals);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	if (!strcmp(argv[1], "interruptions"))
		return count_interruptions(strtol(argv[2], NULL, 10));

	bool (*step)(long round) = !strcmp(argv[1], "opens")	  ? open_one
				   : !strcmp(argv[1], "paths")	  ? open_many
				   : !strcmp(argv[1], "programs") ? run_program
								  : use_sockets;
	long count = strtol(argv[2], NULL, 10), done = 0;

	while (done < count && step(done))
		done++;
	printf("%ld\n", done);
	return done != count;
}
