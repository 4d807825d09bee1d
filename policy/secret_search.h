/* Finding the secrets in a settings file, a variable's value, or a command's arguments. */
#pragma once

#include "agenttrace/common/util.h"

/* The bytes from start up to end. */
struct span {
	int start, end;
};

struct assignment {
	const char *name;
	const char *value;
	int name_at;
	struct span value_at;
	bool is_secret;
};

/*
 * Adds the struct span of each secret that its shape or its surroundings give away to @spans.
 * Arguments are searched with a NUL after each, and no span takes one in. Returns false if the text
 * could not be searched.
 */
bool secret_shapes_find(const char *text, size_t size, GArray *spans);

struct assignment_visitor {
	void (*visit)(const struct assignment *assignment, void *data);
	void *data;
	bool (*wants)(const char *name, void *data); /* may be NULL */
};

/* Visits each NAME=VALUE, and its kin, whose name is meant for a secret or is wanted. */
void secret_assignments_each(const char *text, size_t size,
			     const struct assignment_visitor *visitor);

/* By its name alone, unless the value is plainly none. */
bool variable_is_secret(const char *name, const char *value);

/*
 * In secrets.c. The struct span of each secret that either search finds, in order of their starts;
 * they may overlap. Text that cannot be searched counts as one secret.
 */
GArray *secret_spans_in(const char *text, size_t size);
