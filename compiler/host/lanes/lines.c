// The builder jumps between functions, but LLVM wants each place to name its own. So places first
// name a stand-in for their file, and are given their functions at the end.
#include "compiler/host/lanes/lines.h"

#include "compiler/base/source.h"
#include "compiler/base/table.h"

#include <limits.h>
#include <llvm-c/DebugInfo.h>
#include <string.h>
#include <unistd.h>

enum {
    DWARF_VERSION = 4, // which more tools read than 5
    DWARF_BOOLEAN = 2,
};

struct Lines {
    LLVMDIBuilderRef builder;
    Table stand_ins; // by source
    Span span;
};

static LLVMMetadataRef file_of(const Lines *lines, const Source *source) {
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder))
        *folder = '\0';
    return LLVMDIBuilderCreateFile(lines->builder, source->path, strlen(source->path), folder,
                                   strlen(folder));
}

static LLVMMetadataRef new_function(const Lines *lines, const char *name, LLVMMetadataRef file,
                                    unsigned line) {
    LLVMMetadataRef type =
        LLVMDIBuilderCreateSubroutineType(lines->builder, file, NULL, 0, LLVMDIFlagZero);
    return LLVMDIBuilderCreateFunction(lines->builder, file, name, strlen(name), "", 0, file, line,
                                       type, false, true, line, LLVMDIFlagZero, true);
}

static void add_flag(Lanes *lanes, const char *name, unsigned value) {
    LLVMValueRef number = LLVMConstInt(LLVMInt32TypeInContext(lanes->llvm), value, false);
    LLVMAddModuleFlag(lanes->module, LLVMModuleFlagBehaviorWarning, name, strlen(name),
                      LLVMValueAsMetadata(number));
}

void lines_begin(Lanes *lanes, const Source *main) {
    Lines *lines = lanes->lines = ARENA_NEW(&lanes->context->arena, Lines);
    lines->builder = LLVMCreateDIBuilder(lanes->module);
    LLVMDIBuilderCreateCompileUnit(lines->builder, LLVMDWARFSourceLanguageC11, file_of(lines, main),
                                   "tilec", strlen("tilec"), true, "", 0, 0, "", 0,
                                   LLVMDWARFEmissionFull, 0, false, false, "", 0, "", 0);
    add_flag(lanes, "Debug Info Version", LLVMDebugMetadataVersion());
    add_flag(lanes, "Dwarf Version", DWARF_VERSION);
}

Span lines_locate(Lanes *lanes, Span span) {
    Lines *lines = lanes->lines;
    Span before = lines ? lines->span : span;
    if (!lines || !span.source)
        return before;
    lines->span = span;
    LLVMMetadataRef stand_in = table_get(&lines->stand_ins, &span.source, sizeof(Source *));
    if (!stand_in) {
        stand_in = new_function(lines, "", file_of(lines, span.source), 1);
        table_put(&lanes->context->arena, &lines->stand_ins, &span.source, sizeof(Source *),
                  stand_in);
    }
    unsigned line = (unsigned)source_line(span.source, span.begin);
    LLVMSetCurrentDebugLocation2(
        lanes->builder, LLVMDIBuilderCreateDebugLocation(lanes->llvm, line, 0, stand_in, NULL));
    return before;
}

static LLVMMetadataRef file_at(LLVMMetadataRef place) {
    return LLVMDIScopeGetFile(LLVMDILocationGetScope(place));
}

// gdb stops at a line once in each scope, but a loop has several copies: whole vectors, and tails.
// So each block is a scope. One that has no variable would be dropped.
static LLVMMetadataRef new_scope(const Lines *lines, LLVMMetadataRef function,
                                 LLVMMetadataRef file) {
    LLVMMetadataRef scope = LLVMDIBuilderCreateLexicalBlock(lines->builder, function, file, 0, 0);
    LLVMMetadataRef type = LLVMDIBuilderCreateBasicType(lines->builder, "bool", strlen("bool"), 8,
                                                        DWARF_BOOLEAN, LLVMDIFlagZero);
    LLVMDIBuilderCreateAutoVariable(lines->builder, scope, "_", 1, file, 0, type, true,
                                    LLVMDIFlagArtificial, 0);
    return scope;
}

// The entry block gathers what later statements ask for, so all of it takes the function's line.
static void place_function(Lanes *lanes, LLVMValueRef function) {
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(function);
    LLVMMetadataRef first = LLVMInstructionGetDebugLoc(LLVMGetBasicBlockTerminator(entry));
    size_t length;
    LLVMMetadataRef own = new_function(lanes->lines, LLVMGetValueName2(function, &length),
                                       file_at(first), LLVMDILocationGetLine(first));
    LLVMSetSubprogram(function, own);
    for (LLVMBasicBlockRef block = entry; block; block = LLVMGetNextBasicBlock(block)) {
        LLVMMetadataRef outer = block == entry ? own : new_scope(lanes->lines, own, file_at(first));
        for (LLVMValueRef step = LLVMGetFirstInstruction(block); step;
             step = LLVMGetNextInstruction(step)) {
            LLVMMetadataRef place = LLVMInstructionGetDebugLoc(step);
            place = place && block != entry ? place : first;
            LLVMMetadataRef scope = file_at(place) == file_at(first)
                                        ? outer
                                        : LLVMDIBuilderCreateLexicalBlockFile(
                                              lanes->lines->builder, outer, file_at(place), 0);
            LLVMInstructionSetDebugLoc(
                step, LLVMDIBuilderCreateDebugLocation(lanes->llvm, LLVMDILocationGetLine(place), 0,
                                                       scope, NULL));
        }
    }
}

void lines_finish(Lanes *lanes) {
    if (!lanes->lines)
        return;
    for (LLVMValueRef function = LLVMGetFirstFunction(lanes->module); function;
         function = LLVMGetNextFunction(function))
        if (!LLVMIsDeclaration(function) &&
            LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(function)))
            place_function(lanes, function);
    LLVMDIBuilderFinalize(lanes->lines->builder);
    LLVMDisposeDIBuilder(lanes->lines->builder);
}
