#include <stdio.h>

#include "agenttrace/common/text.h"
#include "agenttrace/tracer/doctor.h"
#include "cli/cli.h"

static const GOptionEntry options[] = {
	{ 0 },
};

static void print_check(const struct check *check, void *broken)
{
	static const char *const marks[] = { "ok", "limited", "FAILS" };
	g_autofree char *found = text_printable(check->found);

	printf("%-8s %-17s %s\n", marks[check->health], check->name, found);
	if (check->health != HEALTH_GOOD)
		printf("%9scost: %s\n%9scure: %s\n", "", check->cost, "", check->cure);
	fflush(stdout);
	*(bool *)broken |= check->health == HEALTH_BROKEN;
}

static int run(char **operands)
{
	bool broken = false;

	doctor_examine(print_check, &broken);
	return broken;
}

const struct command command_doctor = {
	.name = "doctor",
	.summary = "Check what this machine supports, and say how to cure each lack",
	.examples = "  agenttrace doctor",
	.options = options,
	.run = run,
};
