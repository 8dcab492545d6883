package op

import "time"

// Limits that no flag changes.
const (
	MaxKeyBytes     = 64 << 10
	MaxTextBytes    = 64 << 10 // of a text field whose tag sets no other
	MaxNameBytes    = 128
	MaxJSONDepth    = 100
	MaxListBytes    = 1 << 20
	MaxListItems    = 1000 // of a list in an input, and of a page
	MaxSubjectBytes = 256
	MaxTTL          = 100 * 365 * 24 * time.Hour
	MaxWait         = 24 * time.Hour
	// HipaaIdle is how long a connection or session may be idle under the hipaa profile.
	HipaaIdle = 15 * time.Minute

	defaultPageItems = 100
	maxPageLabels    = 2000 // which its audit record inherits
	maxPageBytes     = 8 << 20
)

// Limits are those that an operator can set.
type Limits struct {
	ValueBytes  int
	Connections int // at each door
}

// DefaultLimits hold unless a flag says otherwise.
var DefaultLimits = Limits{ValueBytes: 16 << 20, Connections: 10_000}

// InputBytes bounds the JSON input of a native operation.
func (l Limits) InputBytes() int { return l.ValueBytes + 1<<20 }

// EffectBytes bounds a Redis command's words together, and all that one operation writes.
func (l Limits) EffectBytes() int { return max(4*l.ValueBytes, 64<<20) }

// ReplyBytes bounds the stored values that one Redis command may read.
func (l Limits) ReplyBytes() int { return 4 * l.EffectBytes() }
