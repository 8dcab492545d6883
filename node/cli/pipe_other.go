//go:build !linux

package cli

import "os"

// pipeState knows nothing here, where only a write to a pipe that is already closed fails.
func pipeState(*os.File) (unread, abandoned bool) { return false, false }
