/* OpenSSL reads the message as a server would, and is stopped before it answers. */
#include "tracer/relay/hello.h"

#include "tracer/relay/sniff.h"
#include "tracer/relay/tls.h"

enum {
	NAME_AT = 5, /* after the list's length, the name's type and its length */
	MOST_BYTES = 1 << 20,
};

struct hello {
	SSL *ssl;
	size_t size;
	char *name;
};

static int take_name(SSL *ssl, int *alert, void *unused)
{
	struct hello *hello = SSL_get_app_data(ssl);
	const uint8_t *list;
	size_t size;

	/* Of several names, servers might take any. */
	if (SSL_client_hello_get0_ext(ssl, TLSEXT_TYPE_server_name, &list, &size) &&
	    size > NAME_AT && (size_t)(list[0] << 8 | list[1]) == size - 2 &&
	    list[2] == TLSEXT_NAMETYPE_host_name &&
	    (size_t)(list[3] << 8 | list[4]) == size - NAME_AT)
		hello->name = sniff_host((const char *)list + NAME_AT, size - NAME_AT);
	return SSL_CLIENT_HELLO_RETRY;
}

struct hello *hello_new(void)
{
	static SSL_CTX *context;
	struct hello *hello = g_new0(struct hello, 1);

	if (g_once_init_enter(&context)) {
		SSL_CTX *reading = tls_new_context(TLS_server_method());

		SSL_CTX_set_client_hello_cb(reading, take_name, NULL);
		g_once_init_leave(&context, reading);
	}
	hello->ssl = SSL_new(context);
	SSL_set_app_data(hello->ssl, hello);
	SSL_set_bio(hello->ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_null()));
	return hello;
}

void hello_free(struct hello *hello)
{
	if (!hello)
		return;
	SSL_free(hello->ssl);
	g_free(hello->name);
	g_free(hello);
}

bool hello_read(struct hello *hello, const uint8_t *bytes, size_t size, char **ret_name)
{
	BIO_write(SSL_get_rbio(hello->ssl), bytes, (int)size);
	hello->size += size;

	int status = SSL_get_error(hello->ssl, SSL_accept(hello->ssl));

	ERR_clear_error();
	*ret_name = g_steal_pointer(&hello->name);
	return status != SSL_ERROR_WANT_READ || hello->size > MOST_BYTES;
}
