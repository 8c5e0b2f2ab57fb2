/* Parses the text that the demangler prints, by recursive descent. */
#include "names/syntax.h"

#include <stdlib.h>

enum {
    BLOCK_CELLS = 96,
    DEPTH_MAX = 24, /* limits the recursion; nothing deeper is ever shown in a label */
};

union cell {
    struct node node;
    struct part part;
};

struct syntax_block {
    struct syntax_block *next;
    size_t used;
    union cell cells[BLOCK_CELLS];
};

struct parser {
    struct syntax *syntax;
    const char *at;
    const char *end;
    int depth;
};

static union cell *new_cell(struct parser *parser)
{
    struct syntax_block *block = parser->syntax->blocks;
    if (!block || block->used == BLOCK_CELLS) {
        block = malloc(sizeof *block);
        if (!block) {
            parser->syntax->failed = true;
            parser->at = parser->end;
            return NULL;
        }
        block->next = parser->syntax->blocks;
        block->used = 0;
        parser->syntax->blocks = block;
    }
    return memset(&block->cells[block->used++], 0, sizeof(union cell));
}

static char peek(const struct parser *parser)
{
    if (parser->at >= parser->end)
        return '\0';
    return *parser->at;
}

static bool accept(struct parser *parser, const char *expected)
{
    if (!span_starts_with(span_between(parser->at, parser->end), expected))
        return false;
    parser->at += strlen(expected);
    return true;
}

/* Moves past the current bracket and its closing bracket, and returns the text between them. */
static struct span skip_brackets(struct parser *parser, char open, char close)
{
    const char *start = ++parser->at;
    for (size_t depth = 1; parser->at < parser->end; parser->at++) {
        depth += *parser->at == open;
        depth -= *parser->at == close;
        if (depth == 0)
            return span_between(start, parser->at++);
    }
    return span_between(start, parser->end);
}

static struct span read_while(struct parser *parser, bool (*belongs)(char))
{
    const char *start = parser->at;
    while (belongs(peek(parser)))
        parser->at++;
    return span_between(start, parser->at);
}

static unsigned read_number(struct parser *parser)
{
    unsigned number = 0;
    while (is_digit(peek(parser)))
        number = (10 * number + (unsigned)(*parser->at++ - '0')) % 1000000;
    return number;
}

static struct part *add_part(struct parser *parser, struct node *node, struct span name)
{
    union cell *cell = new_cell(parser);
    if (!cell)
        return NULL;
    cell->part.name = name;
    cell->part.outer = node->part;
    node->part = &cell->part;
    return node->part;
}

static bool is_operator_char(char c)
{
    return c && strchr("<>=!+-*/%&|^~,", c);
}

static void parse_name(struct parser *parser, struct node *node, bool after_space)
{
    if (accept(parser, "$_")) { /* Clang's lambda, counted from 0 */
        struct part *part = add_part(parser, node, span_of(""));
        if (part)
            part->lambda = read_number(parser) + 1;
        return;
    }
    struct span name = read_while(parser, is_name_char);
    struct part *last = node->part;
    if (span_is(name, "const") || span_is(name, "volatile") || span_is(name, "restrict")) {
        if (last)
            last->is_const = true;
        return;
    }
    if (span_is(name, "operator") && !accept(parser, "()") && !accept(parser, "[]"))
        read_while(parser, is_operator_char);
    if (after_space && last) {
        /* A built-in type such as "unsigned long long" has several words. */
        if (span_end(last->name) + 1 == name.start &&
            span_is_one_of(name, "int long char short double __int128 _Complex")) {
            last->name.length += 1 + name.length;
            return;
        }
        node->part = NULL; /* that was a return type */
        node->pointers = 0;
    }
    add_part(parser, node, name);
}

/* Parses "{lambda(int)#2}". Skips other text in braces: unnamed types and values. */
static void parse_braces(struct parser *parser, struct node *node)
{
    struct span inside = skip_brackets(parser, '{', '}');
    if (!span_starts_with(inside, "lambda"))
        return;
    struct part *part = add_part(parser, node, span_of(""));
    if (!part)
        return;
    struct parser lambda = {.at = inside.start, .end = span_end(inside)};
    while (peek(&lambda) && peek(&lambda) != '(')
        lambda.at++;
    if (peek(&lambda))
        part->parameters = skip_brackets(&lambda, '(', ')');
    part->lambda = accept(&lambda, "#") ? read_number(&lambda) : 1;
}

static void parse_value(struct parser *parser, struct node *node)
{
    const char *start = parser->at;
    accept(parser, "-");
    read_while(parser, is_digit);
    node->value = span_between(start, parser->at);
    read_while(parser, is_lower); /* the suffix of "4ul" */
}

static struct node *parse_list(struct parser *parser);

static void parse_parentheses(struct parser *parser, struct node *node, bool after_space)
{
    struct span inside = skip_brackets(parser, '(', ')');
    if (span_is(inside, "anonymous namespace")) {
        if (after_space)
            node->part = NULL; /* that was a return type */
    } else if (node->part && after_space) {
        node->is_function_type = true;
    } else if (node->part) {
        node->part->is_function = true;
        node->part->parameters = inside;
    } else if (node->is_address) { /* "&(void f<int>(int))" */
        struct parser nested = {parser->syntax, inside.start, span_end(inside), parser->depth};
        struct node *function = parser->depth < DEPTH_MAX ? parse_list(&nested) : NULL;
        node->part = function ? function->part : NULL;
    } else {
        node->cast = inside;
    }
}

static void parse_arguments(struct parser *parser, struct node *node)
{
    if (!node->part) {
        parser->at++; /* less-than, in an expression */
    } else if (parser->depth >= DEPTH_MAX) {
        skip_brackets(parser, '<', '>');
    } else {
        parser->at++;
        node->part->arguments = parse_list(parser);
        accept(parser, ">");
    }
}

static void parse_node(struct parser *parser, struct node *node)
{
    const char *start = parser->at;
    for (char c = peek(parser); c && c != ',' && c != '>'; c = peek(parser)) {
        bool after_space = parser->at > start && parser->at[-1] == ' ';
        if (is_digit(c) || c == '-') {
            parse_value(parser, node);
        } else if (is_name_char(c)) {
            parse_name(parser, node, after_space);
        } else if (c == '<') {
            parse_arguments(parser, node);
        } else if (c == '(') {
            parse_parentheses(parser, node, after_space);
        } else if (c == '{') {
            parse_braces(parser, node);
        } else if (c == '[') {
            skip_brackets(parser, '[', ']'); /* an ABI tag or an array's extent */
        } else {
            node->pointers += c == '*';
            node->is_address |= c == '&' && !node->part;
            parser->at++;
        }
    }
    const char *end = parser->at;
    while (end > start && end[-1] == ' ')
        end--;
    node->source = span_between(start, end);
}

static struct node *parse_list(struct parser *parser)
{
    struct node *first = NULL;
    struct node **link = &first;
    parser->depth++;
    do {
        accept(parser, " ");
        union cell *cell = new_cell(parser);
        if (!cell)
            break;
        parse_node(parser, &cell->node);
        if (cell->node.source.length > 0) { /* an empty pack leaves a gap */
            *link = &cell->node;
            link = &cell->node.next;
        }
    } while (accept(parser, ","));
    parser->depth--;
    return first;
}

struct node *syntax_parse(struct syntax *syntax, struct span source)
{
    if (source.length == 0)
        return NULL;
    struct parser parser = {syntax, source.start, span_end(source), 0};
    return parse_list(&parser);
}

void syntax_free(struct syntax *syntax)
{
    while (syntax->blocks) {
        struct syntax_block *block = syntax->blocks;
        syntax->blocks = block->next;
        free(block);
    }
}
