/* Following a session as it runs. */
#pragma once

#include "agenttrace/common/error.h"

/*
 * Prints the session from its start until it ends. If stdin is a terminal, it also puts the
 * session's questions to the user.
 */
int watch_session(const char *record, struct error *err);
/* Serves its page, and prints the address. It goes on after the session, until it is interrupted.
 */
int watch_on_the_web(const char *record, struct error *err);
