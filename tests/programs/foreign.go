// A goroutine recurses until its stack has to move, while the collector runs.
package main

import (
	"fmt"
	"runtime"
)

//go:noinline
func churn(value uint64) uint64 {
	for turn := 0; turn < 4000000; turn++ {
		value = value*31 + 7
	}
	return value
}

//go:noinline
func descend(depth int) uint64 {
	var padding [16]uint64
	if depth == 0 {
		return churn(1)
	}
	padding[depth%16] = descend(depth - 1)
	return padding[depth%16] + 1
}

func main() {
	results := make(chan uint64)
	var sum uint64
	for round := 0; round < 300; round++ {
		go func() { results <- descend(100) }()
		if round%10 == 0 {
			runtime.GC()
		}
		sum += <-results
	}
	fmt.Println("sum", sum)
}
