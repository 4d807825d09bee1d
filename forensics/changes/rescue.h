/* Keeping what an undo replaces or removes, in a directory beside the record. */
#pragma once

#include "forensics/changes/change.h"

struct rescue {
	char *path;
	int root;
	bool has_something;
	int64_t bytes;
	char *last_directory; /* below it, which is open as last_fd */
	int last_fd;
};

/* Makes the directory. Call rescue_end() even if this fails. */
int rescue_begin(struct rescue *ret, const char *files);
/* With @may_move, the file may be gone from @dir afterwards. Returns -errno on failure. */
int rescue_file(struct rescue *rescue, const struct change *change, int dir, bool may_move);
/* Returns the directory's path, to g_free(); or NULL if it stayed empty. */
char *rescue_end(struct rescue *rescue);
