// The files of a program and the names that each declares.
#ifndef TILEC_CHECK_PROGRAM_H
#define TILEC_CHECK_PROGRAM_H

#include "compiler/base/table.h"
#include "compiler/check/check.h"
#include "compiler/syntax/ast.h"

enum {
    MAX_FILES = 256
};

typedef struct Module Module;

typedef struct {
    const Decl *decl;
    const Module *module;
} Symbol;

struct Module {
    const SyntaxTree *tree;
    Table symbols;                // its own constants, functions, kernels and graphs
    LIST(const Module *) imports; // directly or not, each once
    bool loading;
};

struct Program {
    const Module *main;
    const Module *library;
    EntryList entries;
};

// What an Entry's `declaration` points to.
typedef struct {
    const Symbol *kernel;
    Name name;
    ExprList settings; // an export's `NAME = value`s
    NameList dimensions;
} Instance;

static inline const Decl *entry_routine(const Entry *entry) {
    return ((const Instance *)entry->declaration)->kernel->decl;
}

// The compile-time parameter that is the type of its elements, unless an export sets it; or null.
const char *entry_open_type(const Entry *entry, const Parameter *parameter);

const Symbol *module_own_symbol(const Module *module, const char *name);
// Its own symbol, or else an imported one. `rival` is set if a second import has the name too.
const Symbol *module_symbol(const Module *module, const char *name, const Symbol **rival);

// The place of `name` among `parameters`, or -1.
int parameter_position(const ParameterList *parameters, const char *name);
// Whether `name`, standing in one of a routine's shapes, is a run-time dimension.
bool routine_has_dimension(const Symbol *routine, const char *name);
// Each once, in order of appearance; no more than one past the limit.
NameList routine_dimensions(Arena *arena, const Symbol *routine);

#endif
