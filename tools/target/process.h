// Signals, and other programs.
#ifndef TILEC_TARGET_PROCESS_H
#define TILEC_TARGET_PROCESS_H

#include <signal.h>

// Puts off the signals that would end tilec, while it has temporary files to remove.
sigset_t interrupts_hold(void);
void interrupts_allow(const sigset_t *previous);

// Runs a command from the PATH with this signal mask, or the caller's for null. Returns its wait
// status, or -1 with errno set.
int process_run(const char *const *command, const sigset_t *signals);

#endif
