/* Control data of either word size is rebuilt so that the kernel finds only what we put there. */
#include "tracer/broker/cmsg.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "tests/fuzz/fuzz.h"

enum {
	CALLER = 0x7fffff01, /* above any real pid */
	MOST_PASSED_FDS = 253,
};

/* The caller has the even numbers. */
static int get_fd(int number, const void *handed_out)
{
	int fd = number % 2 ? -EBADF : open("/dev/null", O_PATH | O_CLOEXEC);

	if (fd >= 0)
		g_array_append_val((GArray *)handed_out, fd);
	return fd;
}

static void check(const struct cmsg_source *source, const GByteArray *bytes, const GArray *fds)
{
	struct msghdr message = { .msg_control = bytes->data, .msg_controllen = bytes->len };
	size_t word = source->word_size, given = 0, rebuilt = 0, passed = 0;

	for (struct cmsghdr *at = CMSG_FIRSTHDR(&message); at; at = CMSG_NXTHDR(&message, at)) {
		int level = at->cmsg_level, type = at->cmsg_type;
		size_t size = at->cmsg_len - CMSG_LEN(0);
		const int *numbers = (const int *)CMSG_DATA(at);
		const char *original = source->bytes + given + word + 2 * sizeof(int);

		REQUIRE(!memcmp(&at->cmsg_level, source->bytes + given + word, 2 * sizeof(int)));
		REQUIRE(level != IPPROTO_IP || type != IP_RETOPTS);
		REQUIRE(level != IPPROTO_IPV6 || (type != IPV6_RTHDR && type != IPV6_2292RTHDR));
		if (level == SOL_SOCKET && type == SCM_RIGHTS)
			for (size_t i = 0; i < size / sizeof(int); i++, passed++)
				REQUIRE(passed < fds->len &&
					numbers[i] == g_array_index(fds, int, passed));
		else if (level == SOL_SOCKET && type == SCM_CREDENTIALS && size >= sizeof(pid_t) &&
			 !memcmp(original, &source->pid, sizeof(pid_t)))
			REQUIRE(numbers[0] == getpid());
		else
			REQUIRE(!memcmp(numbers, original, size));
		given += (word + 2 * sizeof(int) + size + word - 1) / word * word;
		rebuilt += CMSG_SPACE(size);
	}
	/* The walk has left no room for another header, on either side. */
	REQUIRE(rebuilt == bytes->len && given + word + 2 * sizeof(int) > source->size);
	REQUIRE(passed == fds->len && passed <= MOST_PASSED_FDS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (size_t word = 4; word <= 8; word += 4) {
		g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
		struct cmsg_source source = { (const char *)data, size, word, CALLER, get_fd, fds };
		struct cmsg_data control;
		int r = cmsg_translate(&source, &control);

		REQUIRE(r == 0 || r == -EINVAL || r == -EBADF || r == -EPERM);
		if (r == 0)
			check(&source, control.bytes, fds);
		cmsg_clear(&control);
		for (guint i = 0; i < fds->len; i++)
			REQUIRE(fcntl(g_array_index(fds, int, i), F_GETFD) < 0);
	}
	return 0;
}
