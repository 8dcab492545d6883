package ttlstore_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"folkmoot/ttlstore"
)

// writeGeneration gives every record and the journal the transaction's own Seq as their value.
func writeGeneration(tx *ttlstore.Tx) {
	seq := fmt.Append(nil, tx.Stamp().Seq+1)
	for _, name := range names {
		tx.Put(name, seq, 0, 1<<60)
	}
	tx.PutBlock(1, seq)
}

func oneGeneration(v *ttlstore.View) error {
	want := fmt.Sprint(v.Stamp().Seq)
	for r := range v.Ascend("", lastName) {
		if value, err := v.Value(r); string(value) != want {
			return errors.Join(fmt.Errorf("at %s, %q is %q", want, r.Name, value), err)
		}
	}
	if _, data, err := v.Block(0); string(data) != want || v.Count("", lastName) != len(names) {
		return errors.Join(fmt.Errorf("at %s, the block is %q among %d records", want, data, v.Count("", lastName)), err)
	}
	return nil
}

func TestReadersSeeOneStateDuringApplyCheckpointAndRestore(t *testing.T) {
	opts := options("key")
	opts.CheckpointBytes = 16 << 10
	s := open(t, newPath(t), opts)
	check(write(s, writeGeneration))

	var done atomic.Bool
	var others sync.WaitGroup
	meanwhile := func(step func() error) {
		others.Go(func() {
			for more := true; more; more = !done.Load() {
				if err := step(); err != nil {
					t.Error(err)
					return
				}
				runtime.Gosched()
			}
		})
	}
	for range 2 {
		meanwhile(func() error {
			v := must(s.View(0))
			defer v.Close()
			return oneGeneration(v)
		})
		meanwhile(func() error {
			tx := must(s.Begin(0))
			defer tx.Close()
			defer tx.Delete("a")
			return oneGeneration(tx.View)
		})
	}
	meanwhile(s.Checkpoint)

	for range 30 {
		// Going back reuses sequence numbers for other ids, which a stale cache would show.
		earlier, _ := snapshotOf(s)
		for range 5 {
			check(write(s, writeGeneration))
		}
		check(restore(s, earlier))
		check(write(s, writeGeneration))
	}
	done.Store(true)
	others.Wait()
}

// slowDisk holds up every checkpoint while it is stalled.
type slowDisk struct {
	gcm
	stalled atomic.Bool
	resume  chan struct{}
}

func (d *slowDisk) Seal(dst, plain, associated []byte) []byte {
	if d.stalled.Load() {
		<-d.resume
	}
	return d.gcm.Seal(dst, plain, associated)
}

func TestWritersWaitForACheckpointThatFallsBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const writes, valueBytes, checkpointBytes = 100, 10 << 10, 100 << 10
		disk := &slowDisk{gcm: newSealer("key"), resume: make(chan struct{})}
		s := open(t, newPath(t), ttlstore.Options{Sealer: disk, CacheBytes: 1 << 20, CheckpointBytes: checkpointBytes})
		value := strings.Repeat("v", valueBytes)

		disk.stalled.Store(true)
		go func() {
			for i := range writes {
				check(put(s, fmt.Sprint(i), value))
			}
		}()
		synctest.Wait()
		if held := s.Stamp().Seq * valueBytes; held < checkpointBytes || held > 2*checkpointBytes+valueBytes {
			t.Errorf("with the disk stalled, the store took %d bytes", held)
		}
		if got, err := get(s, "0"); got != value {
			t.Errorf("a reader meanwhile got %d bytes, %v", len(got), err)
		}

		close(disk.resume)
		synctest.Wait()
		if got := s.Stamp().Seq; got != writes {
			t.Errorf("once the disk went on, %d of %d writes were applied", got, writes)
		}
	})
}

func TestAQuietStoreIsCheckpointedInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, crashed, opts := newPath(t), newPath(t), options("key")
		check(put(open(t, path, opts), "a", "durable"))
		time.Sleep(opts.CheckpointEvery)
		synctest.Wait()
		copyFile(path, crashed)
		if value, err := get(open(t, crashed, opts), "a"); value != "durable" {
			t.Errorf("got %q, %v", value, err)
		}
	})
}
