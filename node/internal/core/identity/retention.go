package identity

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/codec/duration"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// keepForGood is the retention that removes nothing.
const keepForGood = "none"

// retentionInput has a duration for each kind of record that is to change. Zero is for good.
type retentionInput struct{ byKind map[string]time.Duration }

// UnmarshalJSON implements json.Unmarshaler.
func (in *retentionInput) UnmarshalJSON(data []byte) error {
	var given map[string]json.RawMessage
	if json.Unmarshal(data, &given) != nil {
		return errors.New(`write it as an object with a duration for each kind of record, such as {"mail":"90d"}`)
	}
	in.byKind = map[string]time.Duration{}
	for _, kind := range slices.Sorted(maps.Keys(given)) {
		if err := checkRetainable(kind); err != nil {
			return err
		}
		keep, err := duration.Parse(given[kind])
		if !strings.EqualFold(string(given[kind]), `"`+keepForGood+`"`) && (err != nil || keep < time.Second || keep > op.MaxTTL) {
			return fmt.Errorf(`%s needs a duration from a second to 100 years, such as "90d", or %q to keep them`, kind, keepForGood)
		}
		in.byKind[kind] = keep
	}
	return nil
}

func checkRetainable(kind string) error {
	switch kinds := table.RetainableKinds(); {
	case slices.Contains(kinds, kind):
		return nil
	case kind == "audit":
		return errors.New("the audit trail has no retention, since only what has been exported may leave it; use `folkmoot audit prune FILE`")
	default:
		return fmt.Errorf("%.40q has no retention; the kinds are %s", kind, strings.Join(kinds, ", "))
	}
}

// over returns a policy's retention after the change.
func (in retentionInput) over(was map[string]string) map[string]string {
	now := map[string]string{}
	maps.Copy(now, was)
	for kind, keep := range in.byKind {
		switch day := 24 * time.Hour; {
		case keep == 0:
			delete(now, kind)
		case keep%day == 0:
			now[kind] = fmt.Sprintf("%dd", keep/day)
		default:
			now[kind] = keep.String()
		}
	}
	return now
}

func (in retentionInput) apply(tx *op.Tx) {
	for kind, keep := range in.byKind {
		table.Retain(tx, kind, keep)
	}
}

// longerRetention returns the change that keeps each kind for as long as either of two policies does.
func longerRetention(was, later map[string]string) retentionInput {
	longer := retentionInput{map[string]time.Duration{}}
	for kind, text := range was {
		keep, _ := duration.Parse(op.Encode(text))
		if laterText, bounded := later[kind]; !bounded {
			longer.byKind[kind] = 0
		} else if laterKeep, _ := duration.Parse(op.Encode(laterText)); laterKeep > keep {
			longer.byKind[kind] = laterKeep
		}
	}
	return longer
}

// outlived is what a retention would remove now.
type outlived struct {
	Kind    string `json:"kind"`
	Removes int    `json:"removes"`
	Held    int    `json:"held" help:"how many more a legal hold keeps"`
}

func (in retentionInput) count(tx *op.Tx) (counts []outlived) {
	for _, kind := range slices.Sorted(maps.Keys(in.byKind)) {
		if keep := in.byKind[kind]; keep != 0 {
			removed, held := table.CountOutlived(tx, kind, keep)
			counts = append(counts, outlived{kind, removed, held})
		}
	}
	return counts
}
