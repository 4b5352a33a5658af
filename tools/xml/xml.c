#include "tools/xml/xml.h"

#include <limits.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>

void xml_write_text(FILE *out, const char *text) {
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t previous = uselocale(utf8);
    while (*text) {
        wchar_t code = 0;
        int length = (int)mbrtowc(&code, text, strnlen(text, MB_LEN_MAX), &(mbstate_t){0});
        if (strchr("<>&\"\t\n", *text))
            fprintf(out, "&#%d;", *text);
        else if (length < 0 || code < ' ' || code == 0xFFFE || code == 0xFFFF || code > 0x10FFFF)
            fputs("&#xFFFD;", out);
        else
            fwrite(text, 1, (size_t)length, out);
        text += length > 0 ? length : 1;
    }
    uselocale(previous);
    if (utf8)
        freelocale(utf8);
}
