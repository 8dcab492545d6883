package replicate

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/hashicorp/raft"
)

func newBoltLog(t *testing.T) *boltLog {
	log, err := openBoltLog(filepath.Join(t.TempDir(), logFile))
	must(t, err)
	t.Cleanup(func() { must(t, log.Close()) })
	return log
}

func TestALargeEntryIsWrittenOnce(t *testing.T) {
	const entries, entryBytes = 10, 100 << 10
	log := newBoltLog(t)
	for index := range uint64(entries) {
		must(t, log.store(&raft.Log{Index: index + 1, Data: make([]byte, entryBytes)}))
	}
	stats := log.db.Stats()
	if written := stats.TxStats.GetPageAlloc(); written > entries*entryBytes*3/2 {
		t.Errorf("%d bytes of pages were written for %d", written, entries*entryBytes)
	}
}

func TestSmallAndLargeEntriesReplaceEachOtherAndAreCutAlike(t *testing.T) {
	const entries = 300
	log := newBoltLog(t)
	data := func(index, term uint64) []byte {
		return bytes.Repeat([]byte{byte(index)}, 1+int((index+term)%2)*maxSharedEntryBytes)
	}
	for term := range uint64(2) {
		var batch []*raft.Log
		for index := uint64(1); index <= entries; index++ {
			batch = append(batch, &raft.Log{Index: index, Term: term, Data: data(index, term)})
		}
		must(t, log.store(batch...))
	}
	must(t, errors.Join(log.DeleteRange(1, 100), log.DeleteRange(201, entries)))

	for index := uint64(1); index <= entries; index++ {
		var got raft.Log
		switch err := log.GetLog(index, &got); {
		case index <= 100 || index > 200:
			if !errors.Is(err, raft.ErrLogNotFound) {
				t.Errorf("entry %d was cut, and gives %v", index, err)
			}
		case err != nil || got.Term != 1 || !bytes.Equal(got.Data, data(index, 1)):
			t.Errorf("entry %d has term %d and %d bytes: %v", index, got.Term, len(got.Data), err)
		}
	}
}

func TestAnAppendToAFileThatWasCutShortIsOnlyAnError(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a file that is mapped cannot be cut there")
	}
	for pages := range 3 {
		log := newBoltLog(t)
		must(t, os.Truncate(log.db.Path(), int64(pages*os.Getpagesize())))
		for range 2 { // the first failure leaves nothing locked
			if err := survive(func() error { return log.store(&raft.Log{Index: 1}) }); !errors.Is(err, errBadPage) {
				t.Errorf("with %d pages left, got %v", pages, err)
			}
		}
	}
}
