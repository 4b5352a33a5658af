#include "tools/lsp/server.h"

#include "compiler/base/source.h"
#include "tools/json/json.h"
#include "tools/lsp/document.h"
#include "tools/manual/usage.h"
#include "tools/target/capture.h"

#include <cjson/cJSON.h>
#include <stdlib.h>

enum {
    PARSE_ERROR = -32700,
    METHOD_NOT_FOUND = -32601,
};

// Each change brings the whole text.
static const char CAPABILITIES[] =
    "{\"serverInfo\":{\"name\":\"tilec\",\"version\":\"" TILEC_VERSION "\"},\"capabilities\":{"
    "\"textDocumentSync\":{\"openClose\":true,\"change\":1,\"save\":true},"
    "\"hoverProvider\":true,\"definitionProvider\":true,\"documentFormattingProvider\":true,"
    "\"completionProvider\":{\"triggerCharacters\":[\".\"]}}}";

static const struct {
    const char *method;
    void (*answer)(Context *scratch, Document *document, uint32_t offset, FILE *out);
} queries[] = {
    {"textDocument/hover", answer_hover},
    {"textDocument/definition", answer_definition},
    {"textDocument/completion", answer_completion},
    {"textDocument/formatting", answer_formatting},
};

typedef struct {
    FILE *out;
    Context scratch; // for one message
    Document *documents;
    bool is_shut_down;
    bool has_exited;
} Server;

static const cJSON *member(const cJSON *object, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static const char *text_member(const cJSON *object, const char *key) {
    const char *text = cJSON_GetStringValue(member(object, key));
    return text ? text : "";
}

static int int_member(const cJSON *object, const char *key) {
    return member(object, key) ? member(object, key)->valueint : 0;
}

static bool begin_message(Server *server, Capture *message) {
    return capture_begin(&server->scratch, message) &&
           fputs("{\"jsonrpc\":\"2.0\",", message->stream) >= 0;
}

static void send_message(Server *server, Capture *message) {
    if (capture_end(&server->scratch, message))
        fprintf(server->out, "Content-Length: %zu\r\n\r\n%s}", message->size + 1, message->bytes);
    fflush(server->out);
}

// The link to it, or the null that ends the list.
static Document **find_document(Server *server, const char *uri) {
    Document **link = &server->documents;
    while (*link && strcmp((*link)->uri, uri) != 0)
        link = &(*link)->next;
    return link;
}

static void publish(Server *server, Document *document) {
    Capture message;
    if (begin_message(server, &message)) {
        fputs("\"method\":\"textDocument/publishDiagnostics\",\"params\":{\"uri\":",
              message.stream);
        json_write_string(document->uri, message.stream);
        fputs(",\"diagnostics\":", message.stream);
        write_diagnostics(&server->scratch, document, message.stream);
        fputc('}', message.stream);
    }
    send_message(server, &message);
}

static void update(Server *server, const char *uri, const char *text) {
    Document **link = find_document(server, uri);
    *link = *link ? *link : calloc(1, sizeof **link);
    if (*link) {
        document_analyse(*link, uri, text);
        publish(server, *link);
    }
}

static void forget(Document **link) {
    Document *document = *link;
    *link = document->next;
    arena_release(&document->context.arena);
    free(document);
}

static void heed(Server *server, const char *method, const cJSON *params) {
    const cJSON *named = member(params, "textDocument");
    const char *uri = text_member(named, "uri");
    Document **link = find_document(server, uri);
    if (strcmp(method, "exit") == 0) {
        server->has_exited = true;
    } else if (strcmp(method, "textDocument/didOpen") == 0) {
        update(server, uri, text_member(named, "text"));
    } else if (strcmp(method, "textDocument/didChange") == 0) {
        const cJSON *changes = member(params, "contentChanges");
        const cJSON *last = cJSON_GetArrayItem(changes, cJSON_GetArraySize(changes) - 1);
        if (last)
            update(server, uri, text_member(last, "text"));
    } else if (strcmp(method, "textDocument/didSave") == 0) { // others may import it
        for (Document *other = server->documents; other; other = other->next)
            if (other != *link)
                update(server, other->uri, other->source->text);
    } else if (strcmp(method, "textDocument/didClose") == 0 && *link) {
        (*link)->context.diagnostics.count = 0;
        publish(server, *link);
        forget(link);
    }
}

static void write_outcome(Server *server, const char *method, const cJSON *params, FILE *out) {
    for (int i = 0; i < COUNT_OF(queries); i++) {
        if (strcmp(method, queries[i].method) != 0)
            continue;
        Document *document =
            *find_document(server, text_member(member(params, "textDocument"), "uri"));
        const cJSON *at = member(params, "position");
        fputs(document ? "\"result\":" : "\"result\":null", out);
        if (document)
            queries[i].answer(&server->scratch, document,
                              offset_of_position(document->source, int_member(at, "line"),
                                                 int_member(at, "character")),
                              out);
        return;
    }
    if (strcmp(method, "initialize") == 0) {
        fprintf(out, "\"result\":%s", CAPABILITIES);
    } else if (strcmp(method, "shutdown") == 0) {
        server->is_shut_down = true;
        fputs("\"result\":null", out);
    } else {
        fprintf(out, "\"error\":{\"code\":%d,\"message\":\"tilec has no such method\"}",
                METHOD_NOT_FOUND);
    }
}

// `request` is null if it was not JSON.
static void reply(Server *server, const cJSON *request) {
    Capture message;
    char *id = request ? cJSON_PrintUnformatted(member(request, "id")) : NULL;
    if (begin_message(server, &message)) {
        fprintf(message.stream, "\"id\":%s,", id ? id : "null");
        if (request)
            write_outcome(server, text_member(request, "method"), member(request, "params"),
                          message.stream);
        else
            fprintf(message.stream, "\"error\":{\"code\":%d,\"message\":\"this is not JSON\"}",
                    PARSE_ERROR);
    }
    cJSON_free(id);
    send_message(server, &message);
}

// Null when the input ends, or after reporting that it is not the protocol's.
static const char *receive(Context *context, Arena *arena, FILE *in) {
    static const char key[] = "Content-Length:";
    long length = -1;
    char line[256] = "";
    while (fgets(line, sizeof line, in) && line[strspn(line, "\r\n")])
        if (strncasecmp(line, key, strlen(key)) == 0)
            length = strtol(line + strlen(key), NULL, 10);
    if (feof(in) || ferror(in))
        return NULL;
    if (length < 0 || length > SOURCE_MAX_BYTES) {
        diag_error(context, (Span){0}, "a message needs a Content-Length of at most %d",
                   SOURCE_MAX_BYTES);
        return NULL;
    }
    char *body = arena_alloc(arena, (size_t)length + 1, 1);
    return fread(body, 1, (size_t)length, in) == (size_t)length ? body : NULL;
}

bool lsp_serve(Context *context, FILE *in, FILE *out) {
    Server server = {.out = out};
    while (!server.has_exited) {
        const char *body = receive(context, &server.scratch.arena, in);
        cJSON *message = cJSON_Parse(body);
        if (!body)
            server.has_exited = true;
        else if (!message || (member(message, "id") && member(message, "method")))
            reply(&server, message);
        else
            heed(&server, text_member(message, "method"), member(message, "params"));
        cJSON_Delete(message);
        arena_release(&server.scratch.arena);
        server.scratch = (Context){0};
    }
    while (server.documents)
        forget(&server.documents);
    return server.is_shut_down;
}
