// Decides rows from standard input through the C interface:
//
//	go build decide_rows.go && ./decide_rows rule.fastbayes < rows.txt
//
// Two things need care in Go, and the C functions below take care of both.
//
// The last error belongs to a thread, and a goroutine may move to another thread between two calls
// into C. So one C function makes the call and copies its error.
//
// Go may pass C a pointer to a slice's items, but not a pointer to a Go struct that holds such a
// pointer. So the struct of rows is built in C.
package main

/*
#cgo pkg-config: fastbayes
#include <fastbayes/fastbayes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  fastbayes_status status;
  char* error;
} outcome;

static outcome outcome_of(fastbayes_status status) {
  return (outcome){status, status == FASTBAYES_OK ? NULL : strdup(fastbayes_last_error())};
}

static outcome load(const char* path, fastbayes_rule** rule) {
  return outcome_of(fastbayes_rule_load(path, rule));
}

static outcome decide(const fastbayes_rule* rule, const double* values, size_t count,
                      size_t columns, int32_t* actions) {
  const fastbayes_rows_f64 rows = {values, count, columns, (ptrdiff_t)columns, 1};
  return outcome_of(fastbayes_decide_f64(rule, &rows, actions, count, 0));
}
*/
import "C"

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"strings"
	"unsafe"
)

func errorOf(outcome C.outcome) error {
	if outcome.status == C.FASTBAYES_OK {
		return nil
	}
	defer C.free(unsafe.Pointer(outcome.error))
	return errors.New(C.GoString(outcome.error))
}

// Rule decides rows. Any number of goroutines may share one, until it is closed.
type Rule struct{ handle *C.fastbayes_rule }

// Load reads a rule or a model that fastbayes saved.
func Load(path string) (*Rule, error) {
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	var handle *C.fastbayes_rule
	if err := errorOf(C.load(name, &handle)); err != nil {
		return nil, err
	}
	return &Rule{handle}, nil
}

// Close frees the rule.
func (rule *Rule) Close() {
	C.fastbayes_rule_free(rule.handle)
	rule.handle = nil
}

// Decide returns an action for each row. The values are whole rows, one after the other.
func (rule *Rule) Decide(values []float64) ([]string, error) {
	columns := int(C.fastbayes_feature_count(rule.handle))
	if len(values) == 0 || columns == 0 || len(values)%columns != 0 {
		return nil, fmt.Errorf("%d values are not one or more rows of %d", len(values), columns)
	}
	indices := make([]C.int32_t, len(values)/columns)
	outcome := C.decide(rule.handle, (*C.double)(&values[0]), C.size_t(len(indices)),
		C.size_t(columns), &indices[0])
	if err := errorOf(outcome); err != nil {
		return nil, err
	}
	actions := make([]string, len(indices))
	for row, index := range indices {
		actions[row] = C.GoString(C.fastbayes_action_name(rule.handle, C.size_t(index)))
	}
	return actions, nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: decide_rows RULE_FILE < ROWS")
	}
	rule, err := Load(os.Args[1])
	check(err)
	defer rule.Close()

	text, err := io.ReadAll(os.Stdin)
	check(err)
	var values []float64
	for _, word := range strings.Fields(string(text)) {
		value, err := strconv.ParseFloat(word, 64)
		check(err)
		values = append(values, value)
	}

	actions, err := rule.Decide(values)
	check(err)
	fmt.Println(strings.Join(actions, "\n"))
}
