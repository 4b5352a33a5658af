// Users' text within XML.
#ifndef TILEC_XML_XML_H
#define TILEC_XML_XML_H

#include <stdio.h>

// For an element or a quoted attribute. Whatever is not a character of XML becomes U+FFFD.
void xml_write_text(FILE *out, const char *text);

#endif
