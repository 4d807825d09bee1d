/* Finding the server's name in a TLS client's first message, however that is cut up. */
#pragma once

#include "agenttrace/common/util.h"

struct hello *hello_new(void);
void hello_free(struct hello *hello); /* Accepts NULL. */

/*
 * Takes the next bytes. Returns false while it needs more. Then *@ret_name is the name, to
 * g_free(); or NULL if it has none, or cannot be read.
 */
bool hello_read(struct hello *hello, const uint8_t *bytes, size_t size, char **ret_name);
