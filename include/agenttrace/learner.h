/* From records to rules. */
#pragma once

#include "agenttrace/policy.h"
#include "agenttrace/record.h"

/* What a merge did, for the user. The lists hold lines of text. */
struct lesson {
	bool is_new;
	int rules;	     /* allowing rules in the profile now */
	GPtrArray *added;    /* rules */
	GPtrArray *left_out; /* "RULE: why" */
	GPtrArray *own_secrets;
	bool saw_sandbox;
	int64_t gaps;
};

#define AUTO_LESSON __attribute__((cleanup(lesson_clear)))
void lesson_clear(struct lesson *lesson);

/*
 * Adds to the profile at @path, or creates it, so that it allows what the session did and what
 * the next one will. Fails with -EPERM, and changes nothing, if that session wrote to the profile.
 */
int learn_from(struct record *record, const char *path, struct lesson *ret, struct error *err);
