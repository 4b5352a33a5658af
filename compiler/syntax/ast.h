// The syntax tree of one file. Every node keeps its span, and the file keeps its comments, so the
// text can be printed again from the tree.
#ifndef TILEC_SYNTAX_AST_H
#define TILEC_SYNTAX_AST_H

#include "compiler/ir/ir.h"

enum {
    // Of expressions, and of blocks. A chain such as `a + b + c` does not nest, however long it
    // is, so whoever walks a tree follows the `left` of an operator with a loop.
    SYNTAX_MAX_NESTING = 200,
    SYNTAX_MAX_TOKENS = 4000000, // of a file, whose tree takes over 100 bytes for each
};

typedef struct {
    const char *text; // null where a name is optional and absent
    Span span;
} Name;

typedef LIST(Name) NameList;

typedef enum {
    EXPR_INT,      // integer
    EXPR_REAL,     // real
    EXPR_STRING,   // name.text, with escapes resolved
    EXPR_NAME,     // name
    EXPR_UNARY,    // op left
    EXPR_NOT,      // !left
    EXPR_BINARY,   // left op right
    EXPR_MATMUL,   // left @ right
    EXPR_AND,      // left && right
    EXPR_OR,       // left || right
    EXPR_RANGE,    // left..right step step
    EXPR_SLICE,    // left:right:step, each optional
    EXPR_ELLIPSIS, // ... among indices
    EXPR_CALL,     // left(items)
    EXPR_NAMED,    // name = left, among arguments
    EXPR_INDEX,    // left[items]; a tensor type has this form too
    EXPR_FIELD,    // left.name
    EXPR_TUPLE,    // (items)
    EXPR_LIST,     // [items]
} ExprKind;

typedef struct Expr Expr;
typedef LIST(Expr *) ExprList;

struct Expr {
    ExprKind kind;
    Op op;
    Span span;
    Name name; // for an operator, only the span is set
    union {
        uint64_t integer;
        double real;
    };
    Expr *left;
    Expr *right;
    Expr *step;
    ExprList items;
    int depth;
    bool parenthesized;
};

static inline bool expr_is_infix(const Expr *expr) {
    return expr->kind >= EXPR_BINARY && expr->kind <= EXPR_OR;
}

typedef enum {
    STMT_BLOCK,    // statements
    STMT_LET,      // let target: type = value; the target is a name or a tuple of targets
    STMT_VAR,      // var target: type = value
    STMT_CONST,    // const target: type = value
    STMT_ASSIGN,   // target = value
    STMT_UPDATE,   // target op= value
    STMT_EXPR,     // value
    STMT_IF,       // if value body else otherwise
    STMT_FOR,      // for items body; each item is an EXPR_NAMED, for `name in left`
    STMT_PARALLEL, // parallel items body
    STMT_WHILE,    // while value body
    STMT_BREAK,
    STMT_CONTINUE,
    STMT_RETURN, // return value
    STMT_QUEUE,  // queue target: position type, items
    STMT_BUFFER, // buffer target: position type, items
} StmtKind;

typedef struct Stmt Stmt;
typedef LIST(Stmt *) StmtList;

struct Stmt {
    StmtKind kind;
    Op op;
    Span span;
    Span mark; // the keyword or the assignment operator
    Expr *target;
    Expr *type;
    Expr *value;
    ExprList items;
    Name position;
    StmtList statements;
    Stmt *body;
    Stmt *otherwise;
    int depth;
    bool has_return; // it is, or holds, a `return`
};

typedef enum {
    ROLE_PLAIN,
    ROLE_OUT,
    ROLE_INOUT,
    ROLE_CONST,
} Role;

// In parentheses, or a compile-time one in angle brackets.
typedef struct {
    Name name;
    Role role;
    Expr *type;
    Expr *default_value;
} Parameter;

typedef LIST(Parameter) ParameterList;

typedef enum {
    DECL_IMPORT, // import name;
    DECL_CONST,  // const name: type = value;
    DECL_EXPORT, // export name = value;
    DECL_FN,
    DECL_KERNEL,
    DECL_GRAPH,
} DeclKind;

typedef struct {
    DeclKind kind;
    Span span;
    Name name;
    Expr *type;
    Expr *value;
    ParameterList generics;
    ParameterList parameters;
    NameList attributes;
    ExprList requirements;
    Stmt *body;
} Decl;

typedef struct {
    const Source *source;
    LIST(Decl *) declarations;
    LIST(Span) comments;
} SyntaxTree;

// Null after errors, which have been reported.
const SyntaxTree *syntax_parse(Context *context, const Source *source);

// Adds the names whose values an expression reads; the name of a called function is not one.
void expr_collect_names(Arena *arena, const Expr *expr, NameList *names);

#endif
