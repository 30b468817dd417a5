// Command execonly is the benchmarks' baseline: a Go program that does nothing but execve.
package main

import (
	"os"
	"syscall"
)

func main() { panic(syscall.Exec(os.Getenv("TARGET"), os.Args, os.Environ())) }
