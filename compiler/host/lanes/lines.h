// Line tables, so that debuggers and profilers show the `.tile` source.
#ifndef TILEC_HOST_LANES_LINES_H
#define TILEC_HOST_LANES_LINES_H

#include "compiler/host/lanes/lanes.h"

// Without this, the other two do nothing. `main` is the file that is being compiled.
void lines_begin(Lanes *lanes, const Source *main);
// Gives the instructions that follow their place, and returns the one before.
Span lines_locate(Lanes *lanes, Span span);
void lines_finish(Lanes *lanes);

#endif
