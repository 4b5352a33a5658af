#include "tools/harness/walk.h"

#include <errno.h>
#include <fts.h>
#include <string.h>

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

void walk_files(const char *path, const char *suffix,
                void (*visit)(void *state, const Found *found), void *state) {
    char *roots[] = {(char *)path, NULL};
    FTS *walk = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!walk) {
        visit(state, &(Found){path, true, errno});
        return;
    }
    for (FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk)) {
        bool was_named = entry->fts_level == FTS_ROOTLEVEL;
        bool is_folder = entry->fts_info == FTS_D || entry->fts_info == FTS_DP;
        const char *dot = strrchr(entry->fts_name, '.');
        if (!was_named && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
            visit(state, &(Found){entry->fts_path, was_named, entry->fts_errno});
        else if (!is_folder && (was_named || (dot && strcasecmp(dot, suffix) == 0)))
            visit(state, &(Found){entry->fts_path, was_named, 0});
    }
    fts_close(walk);
}
