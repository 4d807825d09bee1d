/* A program's command line, without the wrapping that agents put around what they run. */
#pragma once

#include "agenttrace/schema/record.h"

enum {
	LONGEST_LABEL = 600,
};

char *command_label(const struct program_row *program);
/* The same by the program's id; NULL if there is none. */
char *command_label_of(struct record *record, int64_t program);

/* What a shell is given with -c, wrapping and all; NULL for any other program. */
const char *command_script(const struct program_row *program);
/* Whether an agent runs it to prepare the shell for its commands. */
bool command_sets_shell_up(const struct program_row *program);
