#include "agenttrace/common/progress.h"

#include <stdio.h>

enum {
	QUIET_MICROSECONDS = 400000,
	INTERVAL_MICROSECONDS = 100000,
	STEPS = 500,
};

static int64_t due;
static bool shown;

void progress_show(const char *doing, int64_t done, int64_t total)
{
	if (due && done % (total / STEPS + 1))
		return;

	int64_t now = g_get_monotonic_time();

	due = due ?: now + QUIET_MICROSECONDS;
	if (now < due || total <= 0 || !isatty(STDERR_FILENO))
		return;
	fprintf(stderr, "\ragenttrace: %s: %d%%", doing,
		(int)(100.0 * (double)done / (double)total));
	due = now + INTERVAL_MICROSECONDS;
	shown = true;
}

void progress_end(void)
{
	if (shown)
		fputs("\r\033[K", stderr);
	due = 0;
	shown = false;
}
