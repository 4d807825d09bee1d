/* The words that the text and the Markdown share. Each result is to g_free(), and not yet escaped.
 */
#pragma once

#include "forensics/report/model.h"

/* The texts of an array, or each element's @key, from the element @first on. */
char *phrase_list(const json_t *array, const char *key, const char *separator, size_t first);
/* From the project if it is in there, and else with ~. */
char *phrase_path(const struct dirs *dirs, const char *path);

/* "run -- claude" */
char *phrase_command(const json_t *report);
/* "in ~/code/app, 2027-01-02 08:17, 4.2 s, exit 0" */
char *phrase_session(const json_t *report, const struct dirs *dirs);
/* "2 files, +4 -1" */
char *phrase_edits(const json_t *edits);
/* Lines on the changes that the list of edits leaves out. */
GPtrArray *phrases_beside_edits(const json_t *report, const struct dirs *dirs);
/* "+1 -1", "(binary)", or why there is no count. */
char *phrase_lines(const json_t *file);
/* "curl: 2 connections, 1 failed (ECONNREFUSED), sent 1.0 kB, received 3.0 kB" */
char *phrase_host(const json_t *host);
/* "personal file read" */
char *phrase_unusual(const json_t *item);
/* "exit 2", "failed", or "". */
char *phrase_ending(const json_t *step);
/* "changed a.c +1 -1; contacted a.test:443", for a step or a command that is apart. */
char *phrase_effects(const json_t *report, const json_t *step, const struct dirs *dirs);
/* A step's input, with a path in the project made short. */
char *phrase_input(const json_t *step, const struct dirs *dirs);
/* "12 commands that changed nothing of note (git, bash)"; NULL if there are none. */
char *phrase_housekeeping(const json_t *report);

/* Of the report's files.project or files.elsewhere. */
int64_t count_listed_files(const json_t *lists);
bool report_is_dry_run(const json_t *report);
bool finding_is_serious(const json_t *finding);
/* Whether a step did something that must be shown, however long the list is. */
bool step_stands_out(const json_t *report, const json_t *step);
