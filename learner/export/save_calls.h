/*
 * Programs save by renaming a draft over the file, which a mount forbids. So a filter hands us the
 * sandbox's renames, and we carry out those that are saves. Every other call goes on, and the
 * mounts still hold for it: nothing is gained by changing its arguments once we have looked.
 */
#pragma once

#include "learner/export/saves.h"

/*
 * In the process that will become the launcher: installs the filter, and sends its listener through
 * @socket. Where there can be no listener, settings stay read-only.
 */
void save_calls_trap(int socket);
/* The listener from the other end of that socket, or -1. */
int save_calls_receive(int socket);
/* Answers the call that is waiting. */
void save_calls_answer(const struct saves *saves, int listener);
