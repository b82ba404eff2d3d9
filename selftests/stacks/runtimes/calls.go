// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Calls getppid 300 times from one function, and 200 times from another in a goroutine.
package main

import "syscall"

//go:noinline
func callOften() {
	for i := 0; i < 300; i++ {
		syscall.Getppid()
	}
}

type worker struct{ done chan bool }

//go:noinline
func (w *worker) callSeldom() {
	for i := 0; i < 200; i++ {
		syscall.Getppid()
	}
	w.done <- true
}

func main() {
	w := worker{make(chan bool)}
	go w.callSeldom()
	callOften()
	<-w.done
}
