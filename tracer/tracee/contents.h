/* Recognising files by their bytes. Sizes rule most out, so few are hashed. Any thread may ask. */
#pragma once

#include "agenttrace/common/util.h"

struct contents *contents_new(void);
void contents_free(struct contents *contents);

/* These ignore all but regular files that have content. The first reads it when first needed. */
void contents_add_path(struct contents *contents, const char *path);
void contents_add_file(struct contents *contents, const char *path, int fd);

/* The path of an added file with the same SHA-256 as @fd, or NULL. */
const char *contents_find(struct contents *contents, int fd);
