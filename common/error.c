#include "agenttrace/common/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "agenttrace/common/text.h"

#define FORMAT_INTO(buffer, format)                                                                \
	do {                                                                                       \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		g_vsnprintf(buffer, sizeof(buffer), format, args);                                 \
		va_end(args);                                                                      \
	} while (0)

int error_set(struct error *err, int code, const char *format, ...)
{
	FORMAT_INTO(err->message, format);
	err->hint[0] = '\0';
	return code;
}

int error_errno(struct error *err, int code, const char *format, ...)
{
	char what[sizeof(err->message)];

	FORMAT_INTO(what, format);
	return error_set(err, code, "%s: %s", what, strerror(-code));
}

int error_hint(struct error *err, int code, const char *format, ...)
{
	FORMAT_INTO(err->hint, format);
	return code;
}

int error_prefix(struct error *err, int code, const char *format, ...)
{
	char message[sizeof(err->message)];

	FORMAT_INTO(message, format);
	g_strlcat(message, err->message, sizeof(message));
	g_strlcpy(err->message, message, sizeof(err->message));
	return code;
}

void error_print(const struct error *err)
{
	say("%s", err->message);
	if (err->hint[0])
		say("hint: %s", err->hint);
}

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *line = g_strdup_vprintf(format, args);
	va_end(args);

	g_autofree char *printable = text_printable(line);

	fprintf(stderr, "agenttrace: %s\n", printable);
}
