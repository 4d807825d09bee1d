#include "agenttrace/forensics/report.h"

#include "forensics/report/formats.h"

const char *const report_format_names[REPORT_FORMAT_COUNT] = { "text", "json", "html", "markdown" };

int report_print(struct record *record, enum report_format format, struct error *err)
{
	const struct dirs *dirs = &record_info(record)->dirs;
	g_autoptr(json_t) report = NULL;
	int r = report_build(record, format == REPORT_HTML, &report, err);

	if (r < 0)
		return r;
	if (format == REPORT_TEXT) {
		report_print_text(report, dirs);
	} else if (format == REPORT_MARKDOWN) {
		report_print_markdown(report, dirs);
	} else if (format == REPORT_HTML) {
		report_print_html(report, stdout);
	} else {
		json_dumpf(report, stdout, JSON_INDENT(1) | JSON_ENSURE_ASCII);
		putchar('\n');
	}
	return 0;
}
