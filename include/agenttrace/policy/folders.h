/* What the packs say that directories are. */
#pragma once

#include "agenttrace/common/dirs.h"

/* Of two that match a path, the earlier counts. */
enum nature {
	NATURE_SOFTWARE, /* each match is the root of installed software */
	NATURE_SYSTEM,	 /* harmless to read as a whole; the pattern itself is the rule */
	NATURE_DEVICE,	 /* the same, for writing too */
	NATURE_PERSONAL, /* the user's own papers: neither it nor a directory in it is widened */
	NATURE_SHARED,	 /* it only holds others' files, and is never widened */
	NATURE_STATE,	 /* each match is one application's own directory */
	NATURE_COUNT,
};

struct path_class {
	enum nature nature;
	char glob[]; /* absolute */
};

/* A struct path_class for each path of the packs' "folder" lines. The array owns them. */
GPtrArray *path_classes_new(const struct dirs *dirs);
