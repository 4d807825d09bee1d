/* Writing shell scripts in which paths stay data. */
#pragma once

#include "learner/export/export_model.h"

/* Appends a space and @text as one word. */
void shell_word(GString *out, const char *text);
/*
 * Appends a space and @glob as one word, with "$home" or "$project" for those directories, and with
 * its stars left to the shell.
 */
void shell_glob(GString *out, const struct dirs *dirs, const char *glob);
void shell_path(GString *out, const struct dirs *dirs, const char *path);
/* Appends comments that say where the export is from, and what @launcher loses. */
void shell_heading(GString *out, const struct export_model *model, const char *launcher);
