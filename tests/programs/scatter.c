/*
 * Sends three datagrams with each sendmmsg, to the three ports from FIRST on, on loopback. Once a
 * call is over it changes the addresses to the next port, to which nothing is ever sent.
 *
 * usage: scatter CALLS FIRST
 */
#include <arpa/inet.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	MESSAGES = 3,
};

static struct sockaddr_in addresses[MESSAGES];
static struct mmsghdr messages[MESSAGES];

static void aim(int message, long port)
{
	addresses[message] =
		(struct sockaddr_in){ AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };
	messages[message].msg_hdr = (struct msghdr){ &addresses[message], sizeof(*addresses) };
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	long first = strtol(argv[2], NULL, 10);

	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		for (int i = 0; i < MESSAGES; i++)
			aim(i, first + i);
		if (sendmmsg(fd, messages, MESSAGES, 0) != MESSAGES)
			return 1;
		for (int i = 0; i < MESSAGES; i++)
			aim(i, first + MESSAGES);
		usleep(100);
	}
	return 0;
}
