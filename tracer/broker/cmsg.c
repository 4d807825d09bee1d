#include "tracer/broker/cmsg.h"

#include <netinet/in.h>
#include <sys/socket.h>

enum {
	MOST_PASSED_FDS = 253,
};

void cmsg_clear(struct cmsg_data *control)
{
	for (guint i = 0; control->fds && i < control->fds->len; i++)
		close(g_array_index(control->fds, int, i));
	g_clear_pointer(&control->fds, g_array_unref);
	g_clear_pointer(&control->bytes, g_byte_array_unref);
}

static int adopt_fds(const struct cmsg_source *source, GArray *fds, uint8_t *data, size_t size)
{
	for (size_t at = 0; at + sizeof(int) <= size; at += sizeof(int)) {
		int fd;

		memcpy(&fd, data + at, sizeof(fd));
		fd = fds->len < MOST_PASSED_FDS ? source->get_fd(fd, source->data) : -EINVAL;
		if (fd < 0)
			return fd;
		g_array_append_val(fds, fd);
		memcpy(data + at, &fd, sizeof(fd));
	}
	return 0;
}

/* As with setsockopt, the packet's first stop would be an address that was never judged. */
static bool is_source_route(const struct cmsghdr *header)
{
	return header->cmsg_level == IPPROTO_IP ? header->cmsg_type == IP_RETOPTS
						: header->cmsg_level == IPPROTO_IPV6 &&
							  (header->cmsg_type == IPV6_RTHDR ||
							   header->cmsg_type == IPV6_2292RTHDR);
}

static int append(const struct cmsg_source *source, struct cmsg_data *control,
		  const struct cmsghdr *header, const char *given, size_t size)
{
	guint start = control->bytes->len;
	uint8_t *room =
		g_byte_array_set_size(control->bytes, start + (guint)CMSG_SPACE(size))->data +
		start;
	uint8_t *data = mempcpy(memset(room, 0, CMSG_SPACE(size)), header, sizeof(*header));

	memcpy(data, given, size);
	if (header->cmsg_level != SOL_SOCKET)
		return is_source_route(header) ? -EPERM : 0;
	/* The kernel accepts only the sender's own pid, and the sender is us. */
	if (header->cmsg_type == SCM_CREDENTIALS && size >= sizeof(pid_t) &&
	    !memcmp(data, &source->pid, sizeof(pid_t)))
		memcpy(data, &(pid_t){ getpid() }, sizeof(pid_t));
	return header->cmsg_type == SCM_RIGHTS ? adopt_fds(source, control->fds, data, size) : 0;
}

int cmsg_translate(const struct cmsg_source *source, struct cmsg_data *ret)
{
	size_t word = source->word_size, header_size = word + 2 * sizeof(int);
	int r = 0;

	*ret = (struct cmsg_data){ g_byte_array_new(), g_array_new(FALSE, FALSE, sizeof(int)) };
	for (size_t at = 0, length = 0; r == 0 && at + header_size <= source->size;
	     at += (length + word - 1) / word * word) {
		const char *given = source->bytes + at;
		struct cmsghdr header = { 0 };

		memcpy(&length, given, word);
		memcpy(&header.cmsg_level, given + word, sizeof(int));
		memcpy(&header.cmsg_type, given + word + sizeof(int), sizeof(int));
		if (length < header_size || length > source->size - at)
			return -EINVAL;
		header.cmsg_len = CMSG_LEN(length - header_size);
		r = append(source, ret, &header, given + header_size, length - header_size);
	}
	return r;
}
