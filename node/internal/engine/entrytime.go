package engine

import (
	"time"

	"folkmoot/node/internal/codec"
)

// EntryTime returns when the leader made an entry of the log, as a wall time.
func EntryTime(data []byte) (time.Time, error) {
	var en entry
	err := codec.Decode(data, &en)
	return time.UnixMilli(en.Time - en.Offset).UTC(), err
}
