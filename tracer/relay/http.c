#include "tracer/relay/http.h"

enum {
	LARGEST_HEAD = 1 << 20,
};

static void header_clear(void *data)
{
	g_free(((struct http_header *)data)->name);
	g_free(((struct http_header *)data)->value);
}

struct http_reader http_reader_new(void)
{
	struct http_reader reader = { .target = g_string_new(NULL),
				      .headers = g_array_new(FALSE, FALSE,
							     sizeof(struct http_header)) };

	g_array_set_clear_func(reader.headers, header_clear);
	return reader;
}

void http_reader_clear(struct http_reader *reader)
{
	g_string_free(reader->target, TRUE);
	g_array_unref(reader->headers);
}

static int on_target(llhttp_t *parser, const char *at, size_t length)
{
	g_string_append_len(((struct http_reader *)parser->data)->target, at, (gssize)length);
	return 0;
}

/* A head is parsed in one piece, so each name comes whole. Those after it are a body's trailers. */
static int on_name(llhttp_t *parser, const char *at, size_t length)
{
	struct http_reader *reader = parser->data;

	if (!reader->has_head)
		g_array_append_vals(reader->headers, &(struct http_header){ g_strndup(at, length) },
				    1);
	return length && at[length - 1] == ' ' && !reader->has_head ? -1 : 0;
}

static int on_value(llhttp_t *parser, const char *at, size_t length)
{
	struct http_reader *reader = parser->data;

	if (reader->has_head || !reader->headers->len)
		return 0;

	char **value =
		&g_array_index(reader->headers, struct http_header, reader->headers->len - 1).value;

	/* Servers disagree on a value that goes on in the next line. */
	if (*value)
		return -1;
	*value = g_strchomp(g_strndup(at, length));
	return 0;
}

static int on_head(llhttp_t *parser)
{
	struct http_reader *reader = parser->data;

	reader->has_head = reader->is_in_body = true;
	return reader->has_no_body;
}

static int on_end(llhttp_t *parser)
{
	((struct http_reader *)parser->data)->is_in_body = false;
	return HPE_PAUSED;
}

/* Empty lines may come before a head. */
static size_t find_head_end(struct http_reader *reader, const char *bytes, size_t size)
{
	for (size_t *at = &reader->searched; *at < size; ++*at) {
		size_t before = *at - (*at && bytes[*at - 1] == '\r');

		if (bytes[*at] != '\r' && bytes[*at] != '\n')
			reader->has_begun = true;
		else if (reader->has_begun && bytes[*at] == '\n' && before &&
			 bytes[before - 1] == '\n')
			return *at + 1;
	}
	return 0;
}

static ssize_t parse(struct http_reader *reader, const char *bytes, size_t size)
{
	llhttp_errno_t status = llhttp_execute(&reader->parser, bytes, size);

	if (status == HPE_PAUSED || status == HPE_PAUSED_UPGRADE)
		return llhttp_get_error_pos(&reader->parser) - bytes;
	return status == HPE_OK ? (ssize_t)size : -1;
}

ssize_t http_read_head(struct http_reader *reader, llhttp_type_t type, const char *bytes,
		       size_t size)
{
	static const llhttp_settings_t settings = { .on_url = on_target,
						    .on_header_field = on_name,
						    .on_header_value = on_value,
						    .on_headers_complete = on_head,
						    .on_message_complete = on_end };
	size_t length = find_head_end(reader, bytes, size);

	if (!length)
		return size > LARGEST_HEAD ? -1 : 0;
	reader->searched = 0;
	reader->has_begun = reader->has_head = false;
	g_string_truncate(reader->target, 0);
	g_array_set_size(reader->headers, 0);
	llhttp_init(&reader->parser, type, &settings);
	reader->parser.data = reader;
	if (parse(reader, bytes, length) != (ssize_t)length || !reader->has_head)
		return -1;
	FOR_EACH_HEADER(header, reader)
		header->value = header->value ?: g_strdup("");
	return (ssize_t)length;
}

ssize_t http_read_body(struct http_reader *reader, const char *bytes, size_t size)
{
	return parse(reader, bytes, size);
}

static void append(GByteArray *out, const char *text)
{
	g_byte_array_append(out, (const uint8_t *)text, (guint)strlen(text));
}

void http_write_head(const struct http_reader *reader, const char *bytes, size_t size,
		     GByteArray *out)
{
	const char *line = bytes + strspn(bytes, "\r\n");
	const char *end = memchr(line, '\n', size - (size_t)(line - bytes));

	g_byte_array_append(out, (const uint8_t *)bytes, (guint)(end + 1 - bytes));
	FOR_EACH_HEADER(header, reader) {
		g_autofree char *text =
			header->name ? g_strdup_printf("%s: %s\r\n", header->name, header->value)
				     : NULL;

		append(out, text ?: "");
	}
	append(out, "\r\n");
}
