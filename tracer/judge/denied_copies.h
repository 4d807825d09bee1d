/*
 * The contents of the programs that `deny exec` names, so that a copy is refused like the original.
 */
#pragma once

#include "agenttrace/policy/policy.h"

struct banned;

struct banned *banned_new(const struct policy *policy);
bool banned_is_empty(const struct banned *banned);
/* The path of the denied program that has the same bytes as @fd, or NULL. */
const char *banned_find(struct banned *banned, int fd);
