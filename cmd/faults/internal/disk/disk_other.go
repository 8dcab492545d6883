//go:build !linux

package disk

import (
	"errors"
	"math/rand/v2"
)

// Disk needs Linux.
type Disk struct{}

func Mount(string) (*Disk, error)                        { return nil, errors.ErrUnsupported }
func (*Disk) Set(State) bool                             { return false }
func (*Disk) LosePower(*rand.Rand, float64) (int, error) { return 0, errors.ErrUnsupported }
func (*Disk) Watch(func(Change))                         {}
func (*Disk) Close() error                               { return nil }
