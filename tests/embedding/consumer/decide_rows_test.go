// Tests the Go example, beside which it is copied.
package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"testing"
)

// Each goroutine puts infinity in a row of its own, so an error tells whose it is.
func TestEachGoroutineGetsItsOwnError(t *testing.T) {
	const goroutines, calls = 64, 3000
	rule, err := Load(os.Getenv("RULE_FILE"))
	if err != nil {
		t.Fatal(err)
	}
	defer rule.Close()
	var group sync.WaitGroup
	for own := 0; own < goroutines; own++ {
		group.Add(1)
		go func(own int) {
			defer group.Done()
			// The rule has one feature.
			values := make([]float64, goroutines)
			values[own] = math.Inf(1)
			for call := 0; call < calls; call++ {
				_, err := rule.Decide(values)
				if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("row %d,", own)) {
					t.Errorf("goroutine %d got %v", own, err)
					return
				}
			}
		}(own)
	}
	group.Wait()
}
