package procfs

import (
	"time"

	"golang.org/x/sys/unix"
)

// kernelUptime returns the time since boot, on the clock that a process's start is counted on.
// /proc/uptime will not do: under lxcfs it counts from the start of the container.
func kernelUptime() (time.Duration, error) {
	var now unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &now)
	return time.Duration(now.Nano()), err
}
