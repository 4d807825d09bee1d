/* Recognising files by their bytes. Sizes rule most out, so few are ever hashed. */
#pragma once

#include "agenttrace/common/util.h"

struct contents;

struct contents *contents_new(void);
void contents_free(struct contents *contents);
/* Ignores all but regular files that have content. Unless @now, it is hashed when first needed. */
void contents_add(struct contents *contents, const char *path, bool now);
/* The path of an added file with the same SHA-256 as @fd, or NULL. */
const char *contents_find(struct contents *contents, int fd);
