/* The forensic report. */
#pragma once

#include "agenttrace/schema/record.h"

enum report_format {
	REPORT_TEXT,
	REPORT_JSON,
	REPORT_HTML,
	REPORT_MARKDOWN,
	REPORT_FORMAT_COUNT,
};

extern const char *const report_format_names[REPORT_FORMAT_COUNT];

/* Prints it on stdout. */
int report_print(struct record *record, enum report_format format, struct error *err);
