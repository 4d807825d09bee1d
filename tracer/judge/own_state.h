/*
 * Which entries of an agent's state were made by sessions in this project, where their names do not
 * tell. Each has a mark beside the records, for that very file. Any thread may call these.
 */
#pragma once

#include "agenttrace/common/dirs.h"

bool own_state_is_claimed_or_free(const struct dirs *dirs, const char *entry);
void own_state_claim(const struct dirs *dirs, const char *entry);
