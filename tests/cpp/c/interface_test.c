/* The C interface from C99. Two classes at -1 and 3 with variance 1 have the log-odds 4 (x - 1). */
#include <fastbayes/fastbayes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static int failures = 0;

static void check(int holds, int line) {
  if (holds) return;
  printf("line %d failed; the last error is: %s\n", line, fastbayes_last_error());
  ++failures;
}

#define CHECK(condition) check(condition, __LINE__)
#define OK(call) CHECK((call) == FASTBAYES_OK)
#define FAILS(call, status, text) \
  CHECK((call) == (status) && strstr(fastbayes_last_error(), text) != NULL)
#define REFUSES(call, text) FAILS(call, FASTBAYES_INVALID_ARGUMENT, text)
#define NEAR(value, expected) CHECK(fabs((value) - (expected)) < 1e-6)

static const char* const path = "r\303\250gle \346\250\241.fastbayes";
/* The second feature is noise, and the third number of each row is no feature. */
static const double values[] = {-2, 1, 9, 0, 1, 9, -1, -1, 9, 2, 1, 9, 4, 1, 9, 3, -1, 9};
static const char* const names[] = {
    "low", "low", "low", "\303\251lev\303\251", "\303\251lev\303\251", "\303\251lev\303\251"};

static fastbayes_rule* train(void) {
  const double weights[] = {1, 1, 0, 1, 1, 0};
  const fastbayes_rows_f64 rows = {values, 6, 1, 3, 1};
  const fastbayes_labels labels = {6, NULL, names, weights};
  fastbayes_moments* moments = NULL;
  fastbayes_rule* rule = NULL;
  OK(fastbayes_moments_new(FASTBAYES_FULL, 0, &moments));
  REFUSES(fastbayes_estimate(moments, 0, FASTBAYES_SHRINK_IF_NEEDED, 0, &rule), "no rows");
  OK(fastbayes_update_f64(moments, &rows, &labels, 0));
  OK(fastbayes_moments_save(moments, path));
  FAILS(fastbayes_rule_load(path, &rule), FASTBAYES_FILE_FORMAT, "Moments");
  fastbayes_moments_free(moments);
  OK(fastbayes_moments_load(path, &moments));
  OK(fastbayes_estimate(moments, 0, 0, 0, &rule));
  OK(fastbayes_rule_save(rule, path));
  fastbayes_rule_free(rule);
  fastbayes_moments_free(moments);
  OK(fastbayes_rule_load(path, &rule));
  return rule;
}

static void test_answers(const fastbayes_rule* rule) {
  const double x[] = {0.9, 1.25};
  const float narrow[] = {1.25F, 7, 0.9F};
  const fastbayes_rows_f64 rows = {x, 2, 1, 1, 1};
  const fastbayes_rows_f32 backwards = {narrow + 2, 2, 1, -2, 1};
  int32_t actions[2] = {-1, -1};
  double reals[4];
  float floats[4];
  CHECK(fastbayes_feature_count(rule) == 1 && fastbayes_class_count(rule) == 2);
  CHECK(fastbayes_action_count(rule) == 2 && fastbayes_risk_count(rule) == 2);
  CHECK(strcmp(fastbayes_class_name(rule, 0), "low") == 0);
  CHECK(strcmp(fastbayes_action_name(rule, 1), names[3]) == 0);
  CHECK(fastbayes_action_name(rule, 2) == NULL && fastbayes_feature_name(rule, 0) == NULL);
  OK(fastbayes_decide_row_f64(rule, x, 1, &actions[0]));
  OK(fastbayes_decide_row_f32(rule, narrow, 1, &actions[1]));
  CHECK(actions[0] == 0 && actions[1] == 1);
  actions[0] = actions[1] = -1;
  OK(fastbayes_decide_f32(rule, &backwards, actions, 2, 0));
  CHECK(actions[0] == 0 && actions[1] == 1);
  OK(fastbayes_posteriors_f64(rule, &rows, reals, 4, 1));
  OK(fastbayes_risks_f32(rule, &backwards, floats, 4, 2));
  NEAR(reals[3], 0.7310585786);
  NEAR(floats[2], 0.7310585786);
  OK(fastbayes_risks_f64(rule, &rows, reals, 4, 1));
  OK(fastbayes_posteriors_f32(rule, &backwards, floats, 4, 2));
  NEAR(reals[0], 0.4013123399);
  NEAR(floats[1], 0.4013123399);
}

static void test_misuse_of_a_rule(const fastbayes_rule* rule) {
  const double x[] = {0, NAN};
  fastbayes_rows_f64 rows = {x, 2, 1, 1, 1};
  fastbayes_rule* other = (fastbayes_rule*)&rows;
  int32_t out[2];
  FAILS(fastbayes_decide_f64(rule, &rows, out, 2, 0), FASTBAYES_NON_FINITE, "row 1");
  REFUSES(fastbayes_decide_f64(rule, &rows, out, 1, 0), "2");
  REFUSES(fastbayes_decide_f64(rule, &rows, out, 2, -1), "threads");
  REFUSES(fastbayes_decide_f64(NULL, &rows, out, 2, 0), "rule is null");
  REFUSES(fastbayes_decide_f64(rule, NULL, out, 2, 0), "rows is null");
  REFUSES(fastbayes_decide_f64(rule, &rows, NULL, 2, 0), "out is null");
  REFUSES(fastbayes_decide_row_f64(rule, x, 2, out), "2 features");
  REFUSES(fastbayes_decide_row_f64(rule, NULL, 1, out), "row is null");
  REFUSES(fastbayes_decide_row_f64(rule, x, 1, NULL), "action is null");
  rows.row_stride = 0;
  REFUSES(fastbayes_decide_f64(rule, &rows, out, 2, 0), "stride");
  rows.rows = (size_t)-1;
  REFUSES(fastbayes_decide_f64(rule, &rows, out, (size_t)-1, 0), "too large");
  rows.rows = 0;
  rows.data = NULL;
  OK(fastbayes_decide_f64(rule, &rows, NULL, 0, 0));
  FAILS(fastbayes_rule_load("no/such/file", &other), FASTBAYES_FILE_SYSTEM, "cannot load");
  CHECK(other == (fastbayes_rule*)&rows);
  FAILS(fastbayes_rule_from_bytes(x, sizeof x, &other), FASTBAYES_FILE_FORMAT, "not a fastbayes");
  REFUSES(fastbayes_rule_load(NULL, &other), "path is null");
  REFUSES(fastbayes_rule_load(path, NULL), "null");
  CHECK(fastbayes_class_count(NULL) == 0 && fastbayes_class_name(NULL, 0) == NULL);
}

static void test_hard_data_and_misuse_of_moments(void) {
  const float x[] = {0, 1, 5, 5};
  const int64_t numbers[] = {7, 7, -1, -1};
  const char* const latin[] = {"a", "a", "caf\xe9", "b"};
  const fastbayes_rows_f32 rows = {x, 4, 1, 1, 1};
  fastbayes_labels labels = {4, numbers, NULL, NULL};
  fastbayes_moments* moments = NULL;
  fastbayes_rule* rule = NULL;
  REFUSES(fastbayes_moments_new(3, 0, &moments), "covariance_type");
  OK(fastbayes_moments_new(FASTBAYES_DIAGONAL, 0, &moments));
  OK(fastbayes_update_f32(moments, &rows, &labels, 0));
  FAILS(fastbayes_estimate(moments, 0, 0, 0, &rule), FASTBAYES_SINGULAR, "singular");
  REFUSES(fastbayes_estimate(moments, 0, -3, 0, &rule), "shrinkage");
  OK(fastbayes_estimate(moments, 0, FASTBAYES_SHRINK_IF_NEEDED, 0, &rule));
  CHECK(strstr(fastbayes_warning(rule, 0), "shrinkage") != NULL &&
        fastbayes_warning(rule, 1) == NULL);
  CHECK(strcmp(fastbayes_class_name(rule, 0), "-1") == 0);
  labels.texts = names;
  REFUSES(fastbayes_update_f32(moments, &rows, &labels, 0), "either");
  labels.numbers = NULL;
  labels.texts = latin;
  REFUSES(fastbayes_update_f32(moments, &rows, &labels, 0), "UTF-8");
  labels.count = 3;
  REFUSES(fastbayes_update_f32(moments, &rows, &labels, 0), "count");
  REFUSES(fastbayes_update_f32(moments, &rows, NULL, 0), "labels is null");
  fastbayes_rule_free(rule);
  fastbayes_moments_free(moments);
}

static void test_levels(void) {
  fastbayes_rule* rule = NULL;
  /* The features are amount, age, income, debt, job, home, phone and region. */
  double row[] = {150, 40, 0, 0, 0, 0, 1, 10};
  double unseen = 0;
  int32_t action = -1;
  OK(fastbayes_rule_load(FASTBAYES_FIXTURES "/v3/tables/curves-rule.fastbayes", &rule));
  CHECK(fastbayes_level_count(rule, 0) == 0 && fastbayes_level_count(rule, 4) == 7);
  CHECK(strcmp(fastbayes_level_name(rule, 5, 1), "rent") == 0);
  CHECK(strcmp(fastbayes_level_name(rule, 7, 0), "-7") == 0);
  CHECK(fastbayes_level_name(rule, 5, 2) == NULL && fastbayes_level_name(rule, 8, 0) == NULL);
  OK(fastbayes_level_number(rule, 4, "nurse", &row[4]));
  OK(fastbayes_level_number(rule, 4, "pilot", &unseen));
  OK(fastbayes_level_number(rule, 5, "", &row[5]));
  CHECK(row[4] == 3 && unseen == -1 && isnan(row[5]));
  REFUSES(fastbayes_level_number(rule, 7, "10", &row[7]), "no text levels");
  REFUSES(fastbayes_level_number(rule, 4, NULL, &row[4]), "text is null");
  OK(fastbayes_decide_row_f64(rule, row, 8, &action));
  CHECK(action >= 0 && action < 3);
  row[1] = -9999;
  OK(fastbayes_decide_row_f64(rule, row, 8, &action));
  CHECK(strcmp(fastbayes_action_name(rule, (size_t)action), "outlier") == 0);
  row[4] = 7;
  REFUSES(fastbayes_decide_row_f64(rule, row, 8, &action), "column 'job' has the number 7");
  fastbayes_rule_free(rule);
}

int main(void) {
  fastbayes_rule* rule = train();
  if (rule == NULL) return 1;
  test_answers(rule);
  test_misuse_of_a_rule(rule);
  test_hard_data_and_misuse_of_moments();
  test_levels();
  fastbayes_rule_free(rule);
  fastbayes_rule_free(NULL);
  printf("%d failures\n", failures);
  return failures != 0;
}
