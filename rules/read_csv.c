/* Reads the CSV files of NCCL's example tuner, also after a trip through a spreadsheet. */
#include "reader.h"

#include <limits.h>
#include <string.h>

enum {
    COLLECTIVE,
    MIN_BYTES,
    MAX_BYTES,
    ALGORITHM,
    PROTOCOL,
    CHANNELS,
    NODES,
    RANKS,
    REQUIRED_COLUMNS,
    PIPE_OPS = REQUIRED_COLUMNS,
    REGISTERED,
    COLUMNS
};

static const char *const column_names[] = {"collective_type", "min_bytes", "max_bytes", "algorithm",
                                           "protocol",        "channels",  "nNodes",    "nRanks",
                                           "numPipeOps",      "regBuff",   NULL};

typedef struct {
    size_t count; /* up to the last one that is not empty; may be more than are kept */
    size_t filled;
    rules_text_t fields[COLUMNS + 1]; /* the last stays empty, for columns that a file lacks */
} row_t;

/* Which field holds each column. */
typedef struct {
    bool from_header;
    size_t width;
    size_t field[COLUMNS];
} layout_t;

/* The one that occurs most outside quotes. Blanks separate a line that has none. */
static const char *separator(rules_text_t line)
{
    static const char *const candidates[] = {";", "|", ",", "\t"};
    const char *best = " ";
    size_t most = 0;
    for (size_t c = 0; c < sizeof candidates / sizeof *candidates; c++) {
        size_t count = 0;
        bool quoted = false;
        for (size_t i = 0; i < line.length; i++) {
            quoted ^= '"' == line.start[i];
            count += !quoted && *candidates[c] == line.start[i];
        }
        /* Tabs may only be padding around another separator. */
        if (count > most && most < REQUIRED_COLUMNS - 1) {
            most = count;
            best = candidates[c];
        }
    }
    return best;
}

static rules_text_t take_field(rules_text_t *line, const char *stop)
{
    if (' ' == *stop) {
        *line = rules_trim(*line);
    }
    rules_text_t ahead = *line;
    rules_text_t field = rules_trim(rules_take_until(line, stop));
    if (field.length > 0 && '"' == *field.start) {
        rules_take(&ahead, (size_t) (field.start - ahead.start) + 1);
        rules_text_t quoted = rules_take_until(&ahead, "\"");
        rules_take(&ahead, 1);
        if (0 == rules_trim(rules_take_until(&ahead, stop)).length) {
            field = rules_trim(quoted);
            *line = ahead;
        }
    }
    if (' ' != *stop) {
        rules_take(line, 1);
    }
    return field;
}

static row_t split(rules_text_t line)
{
    row_t row = {0};
    const char *stop = separator(line);
    for (size_t i = 0; line.length > 0; i++) {
        rules_text_t field = take_field(&line, stop);
        if (field.length > 0) {
            row.count = i + 1;
            row.filled++;
        }
        if (i < COLUMNS) {
            row.fields[i] = field;
        }
    }
    return row;
}

static int find_column(rules_text_t name)
{
    static const char *const plain_names[] = {"collective", "minbytes",   "maxbytes", "algo",
                                              "proto",      "nchannels",  "nodes",    "ranks",
                                              "pipeops",    "registered", NULL};
    int column = rules_find(name, column_names);
    return column >= 0 ? column : rules_find(name, plain_names);
}

static bool read_header(rules_reader_t *reader, const row_t *row, layout_t *layout)
{
    *layout = (layout_t){.from_header = true, .width = row->count};
    for (size_t column = 0; column < COLUMNS; column++) {
        layout->field[column] = COLUMNS;
    }
    for (size_t i = 0; i < row->count; i++) {
        int column = find_column(row->fields[i]);
        if (column < 0) {
            return rules_read_name(reader, row->fields[i], "column", column_names, &column);
        }
        if (COLUMNS != layout->field[column]) {
            return rules_fail(reader, "the header has %s twice", column_names[column]);
        }
        layout->field[column] = i;
    }
    for (size_t column = 0; column < REQUIRED_COLUMNS; column++) {
        if (COLUMNS == layout->field[column]) {
            return rules_fail(reader, "the header has no %s column", column_names[column]);
        }
    }
    return true;
}

/* Spreadsheets add ".0" or ".00". Three zeros could be thousands, so they stay and are refused. */
static rules_text_t without_zero_fraction(rules_text_t text)
{
    rules_text_t fraction = text;
    rules_text_t integer = rules_take_until(&fraction, ".,");
    rules_take(&fraction, 1);
    return rules_is(fraction, "0") || rules_is(fraction, "00") ? integer : text;
}

/* Leaves `value` alone for -1, and for an optional column that is empty. */
static bool read_setting(rules_reader_t *reader, const rules_text_t *cells, int column,
                         rules_range_t allowed, int *value)
{
    rules_text_t text = without_zero_fraction(cells[column]);
    uint64_t number = 0;
    if ((2 == text.length && 0 == memcmp(text.start, "-1", 2)) ||
        (0 == text.length && column >= REQUIRED_COLUMNS)) {
        return true;
    }
    if (!rules_read_number(reader, text, column_names[column], allowed, &number)) {
        return false;
    }
    *value = (int) number;
    return true;
}

static rules_range_t exactly_or_every(int count)
{
    return RULES_ANY == count ? RULES_EVERY_COUNT
                              : (rules_range_t){(uint64_t) count, (uint64_t) count};
}

static bool read_region(rules_reader_t *reader, const rules_text_t *cells, rules_rule_t *rule)
{
    rules_range_t bytes = {0};
    int nodes = RULES_ANY;
    int ranks = RULES_ANY;
    if (!rules_read_number(reader, without_zero_fraction(cells[MIN_BYTES]), "min_bytes",
                           (rules_range_t){0, RULES_MAX_BYTES}, &bytes.first) ||
        !rules_read_number(reader, without_zero_fraction(cells[MAX_BYTES]), "max_bytes",
                           (rules_range_t){bytes.first, UINT64_MAX}, &bytes.last) ||
        !read_setting(reader, cells, NODES, RULES_EVERY_COUNT, &nodes) ||
        !read_setting(reader, cells, RANKS, RULES_EVERY_COUNT, &ranks)) {
        return false;
    }
    /* These files say "no upper end" with a huge number. */
    bytes.last = bytes.last < RULES_MAX_BYTES ? bytes.last : RULES_MAX_BYTES;
    rule->filter.nodes = exactly_or_every(nodes);
    rules_polygon_rectangle(&rule->polygon, bytes, exactly_or_every(ranks));
    return true;
}

static bool read_rule(rules_reader_t *reader, const row_t *row, const layout_t *layout)
{
    if (row->count < REQUIRED_COLUMNS || row->count > layout->width) {
        return rules_fail(reader,
                          "%zu fields, where a row of NCCL's CSV has %d to %zu: collective, "
                          "min_bytes, max_bytes, algorithm, protocol, channels, nodes, ranks, ...",
                          row->count, REQUIRED_COLUMNS, layout->width);
    }
    rules_text_t cells[COLUMNS];
    for (size_t column = 0; column < COLUMNS; column++) {
        rules_text_t cell = row->fields[layout->from_header ? layout->field[column] : column];
        cells[column] = cell.length > 0 ? cell : (rules_text_t){"", 0};
    }

    rules_rule_t *rule = rules_add_rule(reader);
    int collective = 0;
    int algorithm = 0;
    int protocol = 0;
    if (NULL == rule || !rules_read_collective(reader, cells[COLLECTIVE], &collective) ||
        !rules_read_name(reader, cells[ALGORITHM], "algorithm", rules_algorithm_names,
                         &algorithm) ||
        !rules_read_name(reader, cells[PROTOCOL], "protocol", rules_protocol_names, &protocol)) {
        return false;
    }
    rules_choice_t *choice = &rule->choice;
    rule->collectives = 1U << collective;
    choice->user = RULES_FOR_NCCL;
    choice->algorithm = (rules_algorithm_t) algorithm;
    choice->protocol = (rules_protocol_t) protocol;
    return read_region(reader, cells, rule) &&
           read_setting(reader, cells, CHANNELS, (rules_range_t){0, RULES_MAX_CHANNELS},
                        &choice->channels) &&
           read_setting(reader, cells, PIPE_OPS, (rules_range_t){0, INT_MAX}, &choice->pipe_ops) &&
           read_setting(reader, cells, REGISTERED, (rules_range_t){0, 1}, &choice->registered);
}

static bool is_size(rules_text_t text)
{
    rules_error_t ignored;
    uint64_t size = 0;
    return rules_read_number(&(rules_reader_t){.error = &ignored}, text, "",
                             (rules_range_t){0, UINT64_MAX}, &size);
}

/* As a rule does, whatever separates its words: a collective and a size, or a name and two. */
static bool starts_like_a_rule(rules_text_t line)
{
    rules_text_t words[3] = {{"", 0}, {"", 0}, {"", 0}};
    for (size_t count = 0; count < 3 && line.length > 0; rules_take(&line, 1)) {
        words[count] = rules_take_until(&line, " ,;|:\"");
        count += words[count].length > 0;
    }
    return is_size(words[1]) && (rules_find_collective(words[0]) >= 0 || is_size(words[2]));
}

/* Neither a rule nor a header, and no sign of being a damaged one. */
static bool is_title(const row_t *row, rules_text_t line)
{
    for (size_t i = 0; i < COLUMNS; i++) {
        if (rules_find(row->fields[i], rules_algorithm_names) >= 0 &&
            rules_find(row->fields[i + 1], rules_protocol_names) >= 0) {
            return false;
        }
    }
    const bool is_prose = ' ' == *separator(line);
    return !starts_like_a_rule(line) &&
           (is_prose || (row->filled < REQUIRED_COLUMNS && find_column(row->fields[1]) < 0));
}

bool rules_read_csv(rules_reader_t *reader)
{
    layout_t layout = {.width = COLUMNS};
    int title_line = 0;
    for (rules_text_t line; (line = rules_next_line(reader)).length > 0;) {
        row_t row = split(line);
        if (0 == row.count) {
            continue;
        }
        bool ok = true;
        if (row.count >= REQUIRED_COLUMNS && find_column(row.fields[0]) >= 0) {
            ok = row.count <= COLUMNS
                     ? read_header(reader, &row, &layout)
                     : rules_fail(reader, "the header has more than %d columns", COLUMNS);
        } else if (0 == reader->set->count && !layout.from_header && is_title(&row, line)) {
            title_line = 0 == title_line ? reader->line : title_line;
        } else {
            ok = read_rule(reader, &row, &layout);
        }
        if (!ok) {
            return false;
        }
    }
    if (0 != title_line && 0 == reader->set->count && !layout.from_header) {
        reader->line = title_line;
        return rules_fail(reader, "not a rule file: expected '%s 1' or rows of NCCL's tuner CSV",
                          RULES_MAGIC);
    }
    return true;
}
