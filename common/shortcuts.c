#include "agenttrace/common/shortcuts.h"

#include <stdlib.h>

static bool are_on;

__attribute__((constructor)) static void read_setting(void)
{
	are_on = !getenv("AGENTTRACE_NO_SHORTCUTS");
}

bool shortcuts_are_on(void)
{
	return are_on;
}
