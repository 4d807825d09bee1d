/* Showing a report. */
#pragma once

#include <stdio.h>

#include "forensics/report/model.h"

/* With @is_for_page it has the events and the patches too. */
int report_build(struct record *record, bool is_for_page, json_t **ret, struct error *err);

void report_print_text(const json_t *report, const struct dirs *dirs);
void report_print_markdown(const json_t *report, const struct dirs *dirs);
/* With no @report, the page asks its server for one. */
void report_print_html(const json_t *report, FILE *out);
