// The language's words as a page of the manual, and as a grammar for editors.
#include "tools/manual/manual.h"

#include "compiler/base/join.h"
#include "compiler/check/words.h"
#include "tools/json/json.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static int by_name(const void *a, const void *b) {
    return strcmp(((const Word *)a)->name, ((const Word *)b)->name);
}

static void print_rows(const WordList *words, WordKind kind, FILE *out) {
    fputs("| Function | Meaning |\n|---|---|\n", out);
    for (const Word *word = words->items; word < words->items + words->count; word++) {
        if (word->kind != kind)
            continue;
        fputs("| `", out);
        const char *strides = strstr(word->form, "repeat?,");
        strides = strides ? strides + strlen("repeat?") : NULL;
        for (const char *at = word->form; *at && at != strides; at++)
            if (!isspace((unsigned char)at[0]) || !isspace((unsigned char)at[1]))
                fputc(*at, out);
        fprintf(out, "%s` | %s |\n", strides ? ", strides...)" : "", word->summary);
    }
}

void print_functions_page(Context *context, FILE *out) {
    WordList words = language_words(context);
    qsort(words.items, (size_t)words.count, sizeof(Word), by_name);
    fputs("# Functions\n\n`tilec help functions` prints this page. Any argument may be given by "
          "name, and one "
          "with `?` may be\nleft out. A type converts, as in `f32(x)`. Functions of several tiles "
          "broadcast them. There is more on\n[numerics](numerics.md), [sorting and "
          "scattering](sorting.md) and [low-bit formats](formats.md).\n\n",
          out);
    print_rows(&words, WORD_FUNCTION, out);
    fputs("\n## At the queue level\n\n[Queues](queues.md) explains the operands.\n\n", out);
    print_rows(&words, WORD_INSTRUCTION, out);
}

static const char *any_word(Arena *arena, const WordList *words, WordKind kind, const char *then) {
    LIST(const char *) names = {0};
    for (int i = 0; i < words->count; i++)
        if (words->items[i].kind == kind)
            LIST_PUSH(arena, &names, words->items[i].name);
    return arena_printf(arena, "\\b(?:%s)\\b%s", arena_join(arena, names.items, names.count, "|"),
                        then);
}

void print_textmate_grammar(Context *context, FILE *out) {
    Arena *arena = &context->arena;
    WordList words = language_words(context);
    static const char called[] = "(?=\\s*\\()";
    const char *const patterns[][2] = {
        {"comment.line.double-slash", "//.*"},
        {"string.quoted.double", "\"(?:[^\"\\\\]|\\\\.)*\"?"},
        {"constant.numeric",
         "\\b(?:0[xX][\\h_]+|0[bB][01_]+|\\d[\\d_]*(?:\\.\\d[\\d_]*)?(?:[eE][-+]?\\d+)?)"},
        {"entity.name.function", "(?<=\\bfn |\\bkernel |\\bgraph |\\bexport )\\w+"},
        {"support.function", any_word(arena, &words, WORD_FUNCTION, called)},
        {"support.function.instruction", any_word(arena, &words, WORD_INSTRUCTION, called)},
        {"keyword.control", any_word(arena, &words, WORD_KEYWORD, "")},
        {"storage.modifier", "\\b(?:per_block|manual_sync|vecin|vecout)\\b"},
        {"storage.type", any_word(arena, &words, WORD_TYPE, "")},
        {"constant.language", any_word(arena, &words, WORD_CONSTANT, "")},
        {"variable.language", "\\bblock_(?:idx|num)\\b"},
        {"entity.name.function", arena_printf(arena, "\\b\\w+%s", called)},
        {"keyword.operator", "\\.\\.\\.?|[-+*/%@&|^~!<>=]"},
    };
    fputs("{\n  \"name\": \"Tile\",\n  \"scopeName\": \"source.tile\",\n  \"fileTypes\": "
          "[\"tile\"],\n"
          "  \"patterns\": [\n"
          "    {\"name\": \"comment.block.tile\", \"begin\": \"/\\\\*\", \"end\": \"\\\\*/\"}",
          out);
    for (int i = 0; i < COUNT_OF(patterns); i++) {
        fprintf(out, ",\n    {\"name\": \"%s.tile\", \"match\": ", patterns[i][0]);
        json_write_string(patterns[i][1], out);
        fputc('}', out);
    }
    fputs("\n  ]\n}\n", out);
}
