// A script for bash. Where it offers nothing, bash offers files.
#include "tools/manual/manual.h"

#include "compiler/base/join.h"

void print_bash_completion(Context *context, FILE *out) {
    Arena *arena = &context->arena;
    const char *commands = arena_join(arena, command_names, COMMAND_VERSION, " ");
    fputs("_tilec() {\n"
          "    local word=$2 previous=$3 words=\n"
          "    if [[ $word == = ]]; then word=; fi\n"
          "    if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi\n"
          "    case $previous in\n",
          out);
    for (Flag flag = 0; flag < FLAG_COUNT; flag++)
        if (flag_choices(arena, flag, " "))
            fprintf(out, "    %s) words='%s' ;;\n", flag_table[flag].name,
                    flag_choices(arena, flag, " "));
    fprintf(out,
            "    help) words='%s %s' ;;\n    esac\n"
            "    if [[ $COMP_CWORD == 1 ]]; then\n"
            "        words='%s --help --version'\n"
            "    elif [[ $word == -* ]]; then\n"
            "        case ${COMP_WORDS[1]} in\n",
            commands, manual_topics(arena), commands);
    for (int command = COMMAND_VERSION - 1; command >= 0; command--) {
        fprintf(out, "        %s) words='--help",
                command == COMMAND_BUILD ? "*" : command_names[command]);
        for (Flag flag = 0; flag < FLAG_COUNT; flag++)
            if (command_takes(command, flag))
                fprintf(out, " %s", flag_table[flag].name);
        fputs("' ;;\n", out);
    }
    fputs("        esac\n    fi\n"
          "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
          "}\ncomplete -o default -F _tilec tilec\n",
          out);
}
