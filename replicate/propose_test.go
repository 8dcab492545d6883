package replicate

import (
	"reflect"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/hashicorp/raft"
)

func TestFuturesThatCannotBeAbandonedAreReported(t *testing.T) {
	type renamed struct {
		raft.Future
		Shutdown chan struct{}
	}
	type retyped struct {
		raft.Future
		ShutdownCh chan bool
	}
	for raftType, want := range map[reflect.Type]string{
		reflect.TypeFor[struct{ Apply chan *renamed }](): "renamed has no channel ShutdownCh",
		reflect.TypeFor[struct{ Apply chan *retyped }](): "retyped has no channel ShutdownCh",
		reflect.TypeFor[struct{ Apply chan int }]():      "cannot find the types",
	} {
		if err := checkFutures(raftType); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", raftType, err, want)
		}
	}
	if err := checkFutures(reflect.TypeFor[raft.Raft]()); err != nil {
		t.Error(err)
	}
}

// Renaming a field in Go must not change the member file, nor what members of two versions say to each other.
func TestAReplacementKeepsItsEncodedName(t *testing.T) {
	for _, value := range []any{identity{Replacement: []byte("key")}, repairRequest{Replacement: "id"}} {
		encoded, err := cbor.Marshal(value)
		var fields map[string]any
		if err != nil || cbor.Unmarshal(encoded, &fields) != nil || fields["Heir"] == nil {
			t.Errorf("%T is encoded as %v (%v)", value, fields, err)
		}
	}
}
