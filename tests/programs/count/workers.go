// Goroutines that grow their stacks and make garbage, one that only a signal can preempt, a fault, and a child.
package main

import (
	"os"
	"os/exec"
	"runtime"
	"strconv"
)

type node struct{ left, right *node }

//go:noinline
func grow(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{grow(depth - 1), grow(depth - 1)}
}

//go:noinline
func descend(depth int) int {
	var padding [16]int
	if depth == 0 {
		return size(grow(10))
	}
	padding[depth%16] = descend(depth - 1)
	return padding[depth%16] + 1
}

func size(tree *node) int {
	if tree == nil {
		return 0
	}
	return 1 + size(tree.left) + size(tree.right)
}

//go:noinline
func survivesFault(tree *node) (survived bool) {
	defer func() { survived = recover() != nil }()
	return tree.left != nil
}

func main() {
	runtime.GOMAXPROCS(2)
	go func() {
		for {
		}
	}()
	results := make(chan int)
	sum := 0
	for round := 0; round < 5; round++ {
		for worker := 0; worker < 8; worker++ {
			go func() { results <- descend(200) }()
		}
		runtime.GC()
		for worker := 0; worker < 8; worker++ {
			sum += <-results
		}
	}
	output, err := exec.Command("echo", strconv.Itoa(sum), strconv.FormatBool(survivesFault(nil))).Output()
	if err != nil {
		panic(err)
	}
	os.Stdout.Write(output)
}
