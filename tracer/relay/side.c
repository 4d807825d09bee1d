#include "tracer/relay/side.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

enum {
	SMALLEST_GULP = 1 << 14,
	LARGEST_GULP = 1 << 18,
	TLS_GULP = 1 << 17,
	HANDSHAKE_MILLISECONDS = 60000,
};

struct side side_new(int fd)
{
	/* The two ends have chosen how to group their bytes. */
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	fcntl(fd, F_SETFL, O_NONBLOCK);
	return (struct side){ fd, NULL, g_byte_array_new(), g_byte_array_new(),
			      .gulp = SMALLEST_GULP };
}

void side_clear(struct side *side)
{
	SSL_free(side->ssl);
	close_fd(&side->fd);
	g_byte_array_unref(side->in);
	g_byte_array_unref(side->out);
}

/* Returns what the system call would have: a count, 0 at the end, -EAGAIN or another -errno. */
static int tls_result(struct side *side, int result)
{
	int status = SSL_get_error(side->ssl, result);

	ERR_clear_error();
	if (status == SSL_ERROR_WANT_READ || status == SSL_ERROR_WANT_WRITE) {
		side->wants |= status == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
		return -EAGAIN;
	}
	return status == SSL_ERROR_NONE ? result : status == SSL_ERROR_ZERO_RETURN ? 0 : -EPROTO;
}

static int plain_result(struct side *side, ssize_t result, short event)
{
	if (result < 0 && errno == EAGAIN)
		side->wants = (short)(side->wants | event);
	return or_errno(result);
}

bool side_read(struct side *side)
{
	if (side->has_ended)
		return false;

	guint kept = side->in->len;
	uint8_t *room = g_byte_array_set_size(side->in, kept + (guint)side->gulp)->data + kept;
	int r = side->ssl ? tls_result(side, SSL_read(side->ssl, room, (int)side->gulp))
			  : plain_result(side, read(side->fd, room, side->gulp), POLLIN);

	g_byte_array_set_size(side->in, kept + (guint)MAX(r, 0));
	side->bytes_in += MAX(r, 0);
	if (r == (int)side->gulp && !side->ssl)
		side->gulp = MIN(2 * side->gulp, LARGEST_GULP);
	side->has_ended = r <= 0 && r != -EAGAIN;
	side->was_reset = side->has_ended && r < 0;
	return r != -EAGAIN;
}

bool side_write(struct side *side)
{
	size_t left = side->out->len - side->written;

	if (!left)
		return false;

	const uint8_t *bytes = side->out->data + side->written;
	int r = side->is_shut ? -EPIPE
		: side->ssl
			? tls_result(side, SSL_write(side->ssl, bytes, (int)left))
			: plain_result(side, send(side->fd, bytes, left, MSG_NOSIGNAL), POLLOUT);

	if (r == -EAGAIN)
		return false;
	side->is_shut = side->has_failed = r <= 0;
	side->bytes_out += MAX(r, 0);
	side->written += r > 0 ? (size_t)r : left;
	if (side->written == side->out->len)
		side->written = g_byte_array_set_size(side->out, 0)->len;
	return true;
}

bool side_shut(struct side *side, bool abruptly)
{
	if (side->is_shut || side->out->len)
		return false;
	if (side->ssl && !abruptly) {
		int r = SSL_shutdown(side->ssl);

		if (r < 0 && tls_result(side, r) == -EAGAIN)
			return false;
	}
	shutdown(side->fd, SHUT_WR);
	side->is_shut = true;
	return true;
}

const char *side_shake_hands(struct side *side, SSL *ssl, int interrupter)
{
	side->ssl = ssl;
	if (!ssl || !SSL_set_fd(ssl, side->fd))
		return "it could not be set up";
	SSL_set_default_read_buffer_len(ssl, TLS_GULP);

	BIO *earlier = side->in->len ? BIO_new(BIO_s_mem()) : NULL;

	if (earlier) {
		BIO_write(earlier, side->in->data, (int)side->in->len);
		SSL_set0_rbio(ssl, earlier);
		g_byte_array_set_size(side->in, 0);
	}
	for (int r; (r = SSL_do_handshake(ssl)) != 1;) {
		const char *why = ERR_reason_error_string(ERR_peek_error());
		long verdict = SSL_get_verify_result(ssl);

		side->wants = 0;
		if (tls_result(side, r) != -EAGAIN)
			return verdict != X509_V_OK ? X509_verify_cert_error_string(verdict) : why ?: "it hung up";
		if (earlier && BIO_eof(earlier)) {
			SSL_set_rfd(ssl, side->fd);
			earlier = NULL;
		}

		struct pollfd waits[] = { { side->fd, side->wants }, { interrupter, POLLIN } };

		if (poll(waits, G_N_ELEMENTS(waits), HANDSHAKE_MILLISECONDS) <= 0 ||
		    !waits[0].revents)
			return "it took too long";
	}
	SSL_set_read_ahead(ssl, 1);
	return earlier ? "it did not wait for an answer" : NULL;
}
