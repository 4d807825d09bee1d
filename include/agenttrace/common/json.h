/* Any bytes as JSON strings. */
#pragma once

#include <jansson.h>

#include "agenttrace/common/util.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* JSON cannot carry bytes that are not UTF-8, so those become \xNN. NULL gives null. */
json_t *json_bytes(const char *bytes);
json_t *json_words(char *const *words);
/* Sets @key unless @bytes is NULL. If they are not UTF-8, KEY_hex has them exactly. */
void json_set_bytes(json_t *object, const char *key, const char *bytes);
