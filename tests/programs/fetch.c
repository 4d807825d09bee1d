/* Prints the greeting of HOST PORT. Built with each resolver: glibc's, musl's and c-ares. */
#include <netdb.h>
#include <stdio.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <unistd.h>

static int greet(int family, const struct sockaddr *address, socklen_t size)
{
	char text[99];
	int fd = socket(family, SOCK_STREAM, 0);
	ssize_t length = connect(fd, address, size) < 0 ? -1 : read(fd, text, sizeof(text));

	return length < 0 || printf("%.*s\n", (int)length, text) < 0;
}

#ifdef WITH_CARES
#include <ares.h>

static void resolved(void *failed, int status, int timeouts, struct ares_addrinfo *found)
{
	if (status == ARES_SUCCESS)
		*(int *)failed = greet(found->nodes->ai_family, found->nodes->ai_addr,
				       found->nodes->ai_addrlen);
}

int main(int argc, char **argv)
{
	ares_channel channel;
	int failed = 1;

	if (argc != 3 || ares_init(&channel) != ARES_SUCCESS)
		return 2;
	ares_getaddrinfo(channel, argv[1], argv[2], NULL, resolved, &failed);
	for (;;) {
		fd_set readers = { 0 }, writers = { 0 };
		struct timeval wait;
		int count = ares_fds(channel, &readers, &writers);

		if (!count)
			return failed;
		select(count, &readers, &writers, NULL, ares_timeout(channel, NULL, &wait));
		ares_process(channel, &readers, &writers);
	}
}
#else
int main(int argc, char **argv)
{
	struct addrinfo *found;

	if (argc != 3 || getaddrinfo(argv[1], argv[2], NULL, &found) != 0)
		return 1;
	return greet(found->ai_family, found->ai_addr, found->ai_addrlen);
}
#endif
