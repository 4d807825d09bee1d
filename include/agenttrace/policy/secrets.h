/* Recognising secrets in the environment, on command lines and in settings files. */
#pragma once

#include "agenttrace/common/util.h"

bool secrets_looks_secret(const char *name, const char *value);
/* The sorted names of the variables in @environment that look secret. */
char **secrets_in_environment(char *const *environment);

/* A copy of @argv with tokens, passwords and the values of our own secret variables masked. */
char **secrets_mask(char *const *argv);

/* masking.c */

enum {
	LARGEST_MASKED_FILE = 4 << 20,
	LARGEST_CREDENTIALS = 64 << 10,
};

/* Lists of patterns for the variables that a file may assign to. */
struct mask_variables {
	char **passed; /* the command gets these anyway, so their values stay */
	char **denied; /* unless one of these matches too */
	char **kept;   /* the session has its own values, so a file's are given another name */
};

/*
 * @content with each secret replaced by a placeholder of its length, or NULL if it could not be
 * searched. @variables may be NULL.
 */
GBytes *secrets_mask_file(GBytes *content, const struct mask_variables *variables);

/* secret_files.c */

/* Whether @path is a text file, not too large, in which masking would hide something. */
bool secrets_are_in_file(const char *path);

/*
 * Whether @path is a small file in @home that looks like credentials, by its name or its content.
 * @fd is the file, or -1 to have it opened.
 */
bool secrets_may_be_in(const char *home, const char *path, int fd);
/* Whether @path lies in a directory of @home that is named after @command. */
bool secrets_belong_to(const char *home, const char *path, const char *command);
