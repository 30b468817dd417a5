//go:build !linux

package procfs

import (
	"errors"
	"time"
)

// kernelUptime is not needed where there is no /proc to find a process in.
func kernelUptime() (time.Duration, error) { return 0, errors.ErrUnsupported }
