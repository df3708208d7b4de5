/* Loads a rule that Python saved, and prints an action for each record on standard input.
 *
 * Records are lines of tab-separated text without quoting, under a line of column names. Columns
 * are found by name, and others are skipped. An empty cell is a gap. */
#include <fastbayes/fastbayes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LINE_BYTES = 1 << 16, MOST_COLUMNS = 1024 };

static void stop(const char* problem, const char* detail) {
  fprintf(stderr, "%s%s\n", problem, detail);
  exit(1);
}

/* Cuts the next line into cells, and returns their number, which is 0 at the end of the input. */
static size_t read_cells(char* cells[MOST_COLUMNS]) {
  static char line[MOST_LINE_BYTES];
  if (fgets(line, sizeof line, stdin) == NULL) return 0;
  if (strchr(line, '\n') == NULL && !feof(stdin)) stop("a line is too long", "");
  line[strcspn(line, "\r\n")] = 0;
  size_t count = 0;
  for (char* cell = line; cell != NULL; ++count) {
    if (count == MOST_COLUMNS) stop("a line has too many cells", "");
    cells[count] = cell;
    cell = strchr(cell, '\t');
    if (cell != NULL) *cell++ = 0;
  }
  return count;
}

static size_t column_named(const char* name, char* const* header, size_t columns) {
  if (name == NULL) stop("the rule's features have no names", "");
  for (size_t column = 0; column < columns; ++column) {
    if (strcmp(header[column], name) == 0) return column;
  }
  stop("the records lack the column ", name);
  return 0;
}

/* What a row holds for a cell: the place of a text level, or else the number itself. */
static double number_of(const fastbayes_rule* rule, size_t feature, const char* cell) {
  double number = NAN;
  if (*cell == 0 || fastbayes_level_number(rule, feature, cell, &number) == FASTBAYES_OK)
    return number;
  char* end = NULL;
  number = strtod(cell, &end);
  if (*end != 0) stop("this is not a number: ", cell);
  return number;
}

int main(int argc, char** argv) {
  static char* cells[MOST_COLUMNS];
  static size_t column_of[MOST_COLUMNS];
  static double row[MOST_COLUMNS];
  fastbayes_rule* rule = NULL;
  if (argc != 2) stop("usage: decide_records RULE_FILE < RECORDS", "");
  if (fastbayes_rule_load(argv[1], &rule) != FASTBAYES_OK) stop(fastbayes_last_error(), "");

  const size_t columns = read_cells(cells);
  const size_t features = fastbayes_feature_count(rule);
  if (features > columns) stop("the records have fewer columns than the rule has features", "");
  for (size_t j = 0; j < features; ++j)
    column_of[j] = column_named(fastbayes_feature_name(rule, j), cells, columns);

  for (size_t count = read_cells(cells); count != 0; count = read_cells(cells)) {
    int32_t action = 0;
    if (count != columns) stop("a record has another number of cells than the header", "");
    for (size_t j = 0; j < features; ++j) row[j] = number_of(rule, j, cells[column_of[j]]);
    if (fastbayes_decide_row_f64(rule, row, features, &action) != FASTBAYES_OK)
      stop(fastbayes_last_error(), "");
    puts(fastbayes_action_name(rule, (size_t)action));
  }
  fastbayes_rule_free(rule);
  return 0;
}
