#include "agenttrace/forensics/report.h"
#include "cli/cli.h"

static char *format_name;
static char *fail_on;

static const GOptionEntry options[] = {
	OPTION_TEXT("format", 'f', &format_name, "FORMAT",
		    "text (the default), markdown, json or html"),
	OPTION_TEXT("fail-on", 0, &fail_on, "SEVERITY",
		    "Exit 1 if a finding is this bad: info, low, medium, high"),
	{ 0 },
};

static int run(char **operands)
{
	g_autoptr(Record) record = NULL;
	struct error err;
	int format = cli_choose("format", format_name ?: "text", report_format_names,
				REPORT_FORMAT_COUNT, &err);
	int threshold = fail_on && format >= 0 ? cli_choose("severity", fail_on, severity_names,
							    SEVERITY_COUNT, &err)
					       : SEVERITY_COUNT;

	if (format < 0 || threshold < 0 || cli_open_record(*operands, &record, &err) < 0 ||
	    report_print(record, (enum report_format)format, &err) < 0)
		return cli_fail(&err);
	for (int severity = threshold; severity < SEVERITY_COUNT; severity++)
		if (record_info(record)->findings[severity])
			return 1;
	return 0;
}

const struct command command_report = {
	.name = "report",
	.operands = "[SESSION]",
	.summary = "Say what a session did, and what looked wrong",
	.examples = "  agenttrace report\n"
		    "  agenttrace report --format html > report.html\n"
		    "  agenttrace report --fail-on medium",
	.options = options,
	.run = run,
	.most_operands = 1,
};
