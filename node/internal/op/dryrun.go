package op

import "encoding/json"

// WithDryRun lets a native write run as a read when its input has dry_run, so that it holds up no writer.
func WithDryRun(row *Row) *Row {
	read := *row
	read.Writes, row.dryRun = false, &read
	return row
}

// PreferRead makes a dry run a call of its row's read. One with a request_id stays a write, since its result is stored.
func (c *Call) PreferRead() {
	if c.Row.dryRun == nil {
		return
	}
	var in struct {
		DryRun    bool `json:"dry_run"`
		RequestID any  `json:"request_id"`
	}
	if json.Unmarshal(c.input(), &in) == nil && in.DryRun && in.RequestID == nil {
		c.Row = c.Row.dryRun
	}
}
