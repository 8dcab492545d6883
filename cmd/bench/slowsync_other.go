//go:build !linux

package main

import (
	"errors"
	"time"
)

func withSlowSyncs(time.Duration, func() error) error {
	return errors.New("only Linux can slow another program's syncs; choose other scenarios with --only")
}
