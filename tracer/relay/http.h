/* Cutting one direction of an HTTP/1 connection into heads and bodies, with llhttp. */
#pragma once

#include <llhttp.h>

#include "agenttrace/common/util.h"

struct http_header {
	char *name;
	char *value;
};

struct http_reader {
	llhttp_t parser;
	bool is_in_body;
	size_t searched; /* for the head's end */
	bool has_begun;

	/* Of the last head. */
	GString *target;
	GArray *headers;
	bool has_no_body; /* set it before a response's head, if the request calls for that */
	bool has_head;
};

struct http_reader http_reader_new(void);
void http_reader_clear(struct http_reader *reader);

/* Returns the length of the head at @bytes, 0 if it is not whole yet, or -1 if it is ill-formed. */
ssize_t http_read_head(struct http_reader *reader, llhttp_type_t type, const char *bytes,
		       size_t size);
/* Returns how many of these bytes are of the body, or -1 if that is ill-formed. */
ssize_t http_read_body(struct http_reader *reader, const char *bytes, size_t size);

#define FOR_EACH_HEADER(item, reader)                                                              \
	for (struct http_header *item = (struct http_header *)(reader)->headers->data;             \
	     item &&                                                                               \
	     item < (struct http_header *)(reader)->headers->data + (reader)->headers->len;        \
	     item++)

static inline bool http_header_is(const struct http_header *header, const char *name)
{
	return header->name && g_ascii_strcasecmp(header->name, name) == 0;
}

/* Appends the head at @bytes with its headers as they are now, but for those with no name. */
void http_write_head(const struct http_reader *reader, const char *bytes, size_t size,
		     GByteArray *out);
