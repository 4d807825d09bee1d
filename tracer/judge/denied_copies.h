/*
 * The contents of the programs that `deny exec` names, so that a copy is refused like the original.
 */
#pragma once

#include "agenttrace/policy/policy.h"

struct denied_copies;

struct denied_copies *denied_copies_new(const struct policy *policy);
bool denied_copies_is_empty(const struct denied_copies *denied_copies);
/* The path of the denied program that has the same bytes as @fd, or NULL. */
const char *denied_copies_find(struct denied_copies *denied_copies, int fd);
