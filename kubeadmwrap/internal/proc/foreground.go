package proc

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// Foreground runs a program as nearly as possible in this process's place, while this process
// stays to clean up: with its standard streams, in its process group, and with its signals passed on.
func Foreground(path string, args, env []string) (int, error) {
	cmd := exec.Command(path, args...)
	cmd.Env = env
	cmd.SysProcAttr = attributes(false, true)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr

	signals := make(chan os.Signal, 4)
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)

	exited := make(chan struct{})
	if err := start(cmd, exited); err != nil {
		return 0, err
	}
	for {
		select {
		case s := <-signals:
			_ = cmd.Process.Signal(s)
		case <-exited:
			return exitCode(cmd.ProcessState), nil
		}
	}
}
